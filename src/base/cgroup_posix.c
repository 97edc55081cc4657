/* Reads the quotas of both versions of control groups. It avoids stdio's streams, which would allocate. */
#include "base/cgroup.h"

#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Version 1 repeats the group for each of a dozen controllers, and Kubernetes gives it a long name. */
enum { LONGEST = 2048, LONGEST_MEMBERSHIP = 8192 };

/* Empty if it cannot be read. */
static char *read_text(const char *path, char *text, size_t capacity) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = file < 0 ? 0 : read(file, text, capacity - 1);
    text[size > 0 ? size : 0] = 0;
    if (file >= 0)
        close(file);
    return text;
}

static char *read_setting(const char *mount, const char *group, bool old, const char *name,
                          char text[LONGEST]) {
    int length = snprintf(text, LONGEST, "%s%s%s/%s", mount, old ? "/cpu" : "", group, name);
    return read_text(length < LONGEST ? text : "", text, LONGEST);
}

/* Version 2 has "QUOTA PERIOD" in one file, and "max" for no quota. Version 1 has two files, and -1. */
static int quota_of(const char *mount, const char *group, bool old) {
    char text[LONGEST], *rest;
    long long quota =
        strtoll(read_setting(mount, group, old, old ? "cpu.cfs_quota_us" : "cpu.max", text), &rest, 10);
    if (quota <= 0)
        return INT_MAX;
    long long period =
        strtoll(old ? read_setting(mount, group, old, "cpu.cfs_period_us", text) : rest, NULL, 10);
    return period > 0 && quota / period < INT_MAX ? (int)((quota - 1) / period + 1) : INT_MAX;
}

static bool lists_cpu(char *controllers) {
    for (const char *name; (name = strsep(&controllers, ","));)
        if (strcmp(name, "cpu") == 0)
            return true;
    return false;
}

/* A line is "NUMBER:CONTROLLERS:GROUP", with no controllers in version 2. A container may see its own group
 * at the top of the mount, which the walk upwards reaches too. */
int cgroup_cpu_limit(const char *membership, const char *mount) {
    char text[LONGEST_MEMBERSHIP], *lines = read_text(membership, text, sizeof text);
    int least = INT_MAX;
    for (char *group; (group = strsep(&lines, "\n"));) {
        strsep(&group, ":");
        char *controllers = strsep(&group, ":");
        bool old = group && controllers[0];
        if (!group || (old && !lists_cpu(controllers)))
            continue;
        for (char *end = strchr(group, 0); end; end = strrchr(group, '/')) {
            *end = 0;
            int quota = quota_of(mount, group, old);
            least = quota < least ? quota : least;
        }
    }
    return least;
}
