/* NumPy's .npz files, which are zip archives of .npy files, through libzip. */
#include "formats.h"
#include "library.h"

#ifdef ORUN_ZIP
#include <inttypes.h>
#include <string.h>
#include <zip.h>

#define FUNCTIONS(EACH)            \
    EACH(zip_source_buffer_create) \
    EACH(zip_source_free)          \
    EACH(zip_open_from_source)     \
    EACH(zip_discard)              \
    EACH(zip_get_num_entries)      \
    EACH(zip_stat_index)           \
    EACH(zip_fopen_index) EACH(zip_fread) EACH(zip_fclose) EACH(zip_strerror) EACH(zip_file_strerror)

LOADED_LIBRARY(zip, ORUN_ZIP, FUNCTIONS)

enum { DEFAULT_EXPANDED_BYTES = 512 << 20 }; /* as for a model */

static void release_archive(void *archive) {
    zip.zip_discard(archive);
}

static void release_member(void *member) {
    zip.zip_fclose(member);
}

/* Reading to the end checks the CRC. A member may hold more than it states, so one more byte is asked for. */
static orun_status inflate_member(struct task *task, zip_t *archive, const zip_stat_t *about,
                                  struct bytes *bytes) {
    zip_file_t *member = zip.zip_fopen_index(archive, about->index, 0);
    if (!member)
        return FAIL(task, "%s", zip.zip_strerror(archive));
    own(task, member, release_member);
    *bytes = (struct bytes){allocate(task, (size_t)about->size + 1, 1), 0};
    for (zip_int64_t got = 1; got && bytes->size <= about->size; bytes->size += (size_t)got)
        if ((got = zip.zip_fread(member, bytes->data + bytes->size, about->size + 1 - bytes->size)) < 0)
            return FAIL(task, "it is damaged: %s", zip.zip_file_strerror(member));
    release_early(task, member);
    return bytes->size == about->size ? ORUN_OK
                                      : FAIL(task, "it is damaged: it does not have the size that it states");
}

/* Lists the arrays, which together may be larger than their file by no more than the limit. */
static orun_status list_arrays(struct task *task, const struct source *source, zip_t *archive,
                               zip_stat_t *arrays, struct words *names) {
    uint64_t limit = source->options->load.limits.expanded_bytes, total = 0;
    limit = limit ? limit : DEFAULT_EXPANDED_BYTES;
    for (zip_int64_t i = 0; i < zip.zip_get_num_entries(archive, 0); i++) {
        zip_stat_t *about = &arrays[names->count];
        if (zip.zip_stat_index(archive, (zip_uint64_t)i, 0, about) != 0)
            return FAIL(task, "%s", zip.zip_strerror(archive));
        const char *dot = strrchr(about->name, '.');
        if (!dot || strcmp(dot, ".npy") != 0)
            continue;
        if (__builtin_add_overflow(total, about->size, &total) || total >= SIZE_MAX ||
            (total > source->bytes.size && total - source->bytes.size > limit))
            return FAIL(task,
                        "with %s, of %" PRIu64
                        " bytes, the arrays expand past the limit `expanded_bytes`, which is %" PRIu64
                        "; --limit raises it",
                        quote(task, about->name), (uint64_t)about->size, limit);
        append_word(task, names, format(task, "%.*s", (int)(dot - about->name), about->name));
    }
    return names->count ? ORUN_OK : FAIL(task, "the archive holds no .npy file");
}

orun_status npz_unpack(struct task *task, const struct source *source, struct bundle *bundle) {
    TRY(load_zip(task));
    zip_source_t *memory = zip.zip_source_buffer_create(source->bytes.data, source->bytes.size, 0, NULL);
    zip_t *archive = memory ? zip.zip_open_from_source(memory, ZIP_RDONLY, NULL) : NULL;
    if (!archive) {
        zip.zip_source_free(memory);
        return FAIL(task, "not a .npz file, or one that is cut short");
    }
    own(task, archive, release_archive);
    zip_stat_t *arrays = allocate(task, (size_t)zip.zip_get_num_entries(archive, 0), sizeof *arrays);
    TRY(list_arrays(task, source, archive, arrays, &bundle->names));
    bundle->members = allocate(task, bundle->names.count, sizeof *bundle->members);
    for (size_t i = 0; i < bundle->names.count; i++)
        TRY(within(task, quote(task, arrays[i].name),
                   inflate_member(task, archive, &arrays[i], &bundle->members[i].bytes)));
    return ORUN_OK;
}

#else

orun_status npz_unpack(struct task *task, const struct source *source, struct bundle *bundle) {
    (void)source, (void)bundle;
    return FAIL_WITHOUT(task, ".npz", "libzip", ORUN_ZIP);
}

#endif
