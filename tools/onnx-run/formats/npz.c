/* NumPy's .npz files, which are zip archives of .npy files, through libzip. */
#include "buffer.h"
#include "formats.h"
#include "library.h"

#ifdef ORUN_ZIP
#include <string.h>
#include <zip.h>

#define FUNCTIONS(EACH)            \
    EACH(zip_source_buffer_create) \
    EACH(zip_source_free)          \
    EACH(zip_open_from_source)     \
    EACH(zip_discard)              \
    EACH(zip_get_num_entries)      \
    EACH(zip_get_name)             \
    EACH(zip_fopen_index) EACH(zip_fread) EACH(zip_fclose) EACH(zip_strerror) EACH(zip_file_strerror)

LOADED_LIBRARY(zip, ORUN_ZIP, FUNCTIONS)

static void release_archive(void *archive) {
    zip.zip_discard(archive);
}

static void release_member(void *member) {
    zip.zip_fclose(member);
}

/* Reading to the end checks the CRC, and trusts no stated size. */
static orun_status inflate_member(struct task *task, zip_t *archive, zip_uint64_t index,
                                  struct bytes *bytes) {
    zip_file_t *member = zip.zip_fopen_index(archive, index, 0);
    if (!member)
        return FAIL(task, "%s", zip.zip_strerror(archive));
    own(task, member, release_member);
    struct buffer *all = new_buffer(task);
    for (zip_int64_t got = 1; got; all->size += (size_t)got) {
        buffer_reserve(all, BUFSIZ);
        got = zip.zip_fread(member, all->data + all->size, all->capacity - all->size);
        if (got < 0)
            return FAIL(task, "it is damaged: %s", zip.zip_file_strerror(member));
    }
    all->data[all->size] = 0;
    *bytes = (struct bytes){all->data, all->size};
    return ORUN_OK;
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
    zip_int64_t count = zip.zip_get_num_entries(archive, 0);
    bundle->members = allocate(task, (size_t)count, sizeof *bundle->members);
    for (zip_uint64_t i = 0; i < (zip_uint64_t)count; i++) {
        const char *name = zip.zip_get_name(archive, i, 0), *dot = name ? strrchr(name, '.') : NULL;
        if (!dot || strcmp(dot, ".npy") != 0)
            continue;
        struct source *member = &bundle->members[bundle->names.count];
        append_word(task, &bundle->names, format(task, "%.*s", (int)(dot - name), name));
        TRY(within(task, quote(task, name), inflate_member(task, archive, i, &member->bytes)));
    }
    return bundle->names.count ? ORUN_OK : FAIL(task, "the archive holds no .npy file");
}

#else

orun_status npz_unpack(struct task *task, const struct source *source, struct bundle *bundle) {
    (void)source, (void)bundle;
    return FAIL_WITHOUT(task, ".npz", "libzip", ORUN_ZIP);
}

#endif
