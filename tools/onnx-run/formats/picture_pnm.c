/* PBM, PGM, PPM and PAM, in binary or as text, through libnetpbm. */
#include "library.h"
#include "picture.h"

#ifdef ORUN_PNM
#include <netpbm/pam.h>
#include <setjmp.h>

#define FUNCTIONS(EACH)   \
    EACH(pm_freerow)      \
    EACH(pnm_readpaminit) \
    EACH(pnm_allocpamrow) EACH(pnm_readpamrow) EACH(pm_setusererrormsgfn) EACH(pm_setjmpbuf)

LOADED_LIBRARY(netpbm, ORUN_PNM, FUNCTIONS)

static struct task *reading; /* the library's handler of errors has no context */

static void on_error(const char *message) {
    set_message(reading, "the image is damaged: %s", escape(reading, message));
}

static void release_row(void *row) {
    netpbm.pm_freerow(row);
}

static orun_status read_pnm(struct task *task, struct bytes file, struct picture *picture) {
    struct pam pam;
    netpbm.pnm_readpaminit(open_bytes(task, file), &pam, PAM_STRUCT_SIZE(tuple_type));
    if (pam.depth > 4)
        return FAIL(task, "the image has %u channels", pam.depth);
    picture->height = pam.height;
    picture->width = pam.width;
    picture->channels = (int)pam.depth;
    picture->white = pam.maxval > BYTE_WHITE ? (unsigned)pam.maxval : BYTE_WHITE;
    TRY(allocate_samples(task, picture));
    tuple *row = own(task, netpbm.pnm_allocpamrow(&pam), release_row);
    size_t next = 0;
    for (int y = 0; y < pam.height; y++) {
        netpbm.pnm_readpamrow(&pam, row);
        for (int x = 0; x < pam.width; x++)
            for (unsigned c = 0; c < pam.depth; c++)
                set_sample(picture, next++,
                           (unsigned)((row[x][c] * picture->white + pam.maxval / 2) / pam.maxval));
    }
    return ORUN_OK;
}

orun_status decode_pnm(struct task *task, struct bytes file, struct picture *picture) {
    static jmp_buf failure;
    TRY(load_netpbm(task));
    reading = task;
    netpbm.pm_setusererrormsgfn(on_error);
    netpbm.pm_setjmpbuf(&failure);
    if (setjmp(failure))
        return ORUN_ERROR_INPUT;
    return read_pnm(task, file, picture);
}

#else

orun_status decode_pnm(struct task *task, struct bytes file, struct picture *picture) {
    (void)file, (void)picture;
    return FAIL_WITHOUT(task, "PNM", "libnetpbm", ORUN_PNM);
}

#endif
