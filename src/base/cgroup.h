/* The share of the CPUs that Linux's control groups allow, as in a container. */
#ifndef BASE_CGROUP_H
#define BASE_CGROUP_H

/* The tightest quota from a process's own group upwards, in CPUs rounded up; INT_MAX if there is none.
 * `membership` is a file like /proc/self/cgroup, and `mount` a folder like /sys/fs/cgroup. */
int cgroup_cpu_limit(const char *membership, const char *mount);

#endif
