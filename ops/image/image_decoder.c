/* ImageDecoder, through Leptonica. */
#include "base/library.h"
#include "graph/host.h"
#include "lower/lower.h"

enum pixel_format { PIXELS_RGB, PIXELS_BGR, PIXELS_GRAY };

static orun_status read_format(struct rule *rule, int *format) {
    return attribute_choice(rule->node, "pixel_format", "RGB BGR Grayscale", format, rule->error);
}

static orun_status infer(struct rule *rule) {
    int format;
    TRY(read_format(rule, &format));
    TRY(rule_rank(rule, rule->inputs[0], 1));
    rule->why_dyn = "it depends on the data";
    return rule_shape(rule, rule->outputs[0],
                      &(orun_shape){3, {DIM_DYN, DIM_DYN, format == PIXELS_GRAY ? 1 : 3}});
}

#ifdef ORUN_LEPTONICA

#include <allheaders.h>

#define FUNCTIONS(EACH)     \
    EACH(setMsgSeverity)    \
    EACH(pixReadMem)        \
    EACH(pixRemoveColormap) \
    EACH(pixConvertTo32) EACH(pixGetWidth) EACH(pixGetHeight) EACH(pixGetData) EACH(pixDestroy)

struct leptonica {
    FUNCTIONS(LIBRARY_POINTER)
};

static orun_status prepare(struct preparation *preparation) {
    struct leptonica *library = POOL_NEW(preparation->pool, struct leptonica, 1);
    if (!library)
        return FAIL_MEMORY(preparation->error);
    TRY(library_load(ORUN_LEPTONICA, FUNCTIONS(LIBRARY_NAME), library, preparation->error));
    library->setMsgSeverity(L_SEVERITY_NONE); /* or it would print its complaints about a file */
    preparation->node->prepared = library;
    return ORUN_OK;
}

/* A word is red, green, blue and alpha, from its highest byte down. */
static void store_pixels(uint8_t *to, const uint32_t *words, int64_t count, enum pixel_format format) {
    for (int64_t i = 0; i < count; i++) {
        uint8_t red = words[i] >> 24, green = words[i] >> 16, blue = words[i] >> 8;
        if (format == PIXELS_GRAY) { /* the luma of ITU-R BT.601, in 16-bit fixed point */
            *to++ = (uint8_t)((19595 * red + 38470 * green + 7471 * blue + (1 << 15)) >> 16);
            continue;
        }
        *to++ = format == PIXELS_RGB ? red : blue;
        *to++ = green;
        *to++ = format == PIXELS_RGB ? blue : red;
    }
}

/* What cannot be decoded is an empty image, as the specification says. */
static orun_status run(struct host *host) {
    const struct leptonica *library = host->node->prepared;
    int format;
    TRY(read_format(host->rule, &format));
    PIX *stored = library->pixReadMem(host->inputs[0]->data, tensor_bytes(host->inputs[0]));
    /* pixConvertTo32 would take a palette of two colours for black and white. */
    PIX *plain = stored ? library->pixRemoveColormap(stored, REMOVE_CMAP_TO_FULL_COLOR) : NULL;
    library->pixDestroy(&stored);
    PIX *image = plain ? library->pixConvertTo32(plain) : NULL;
    library->pixDestroy(&plain);
    orun_shape shape = host->rule->outputs[0]->shape;
    shape.dims[0] = image ? library->pixGetHeight(image) : 0;
    shape.dims[1] = image ? library->pixGetWidth(image) : 0;
    void *pixels;
    orun_status status = host_tensor(host, 0, ORUN_UINT8, &shape, &pixels);
    if (status == ORUN_OK && image)
        store_pixels(pixels, library->pixGetData(image), shape_product(&shape, 0, 2), format);
    library->pixDestroy(&image);
    return status;
}

#else

static orun_status prepare(struct preparation *preparation) {
    return FAIL_WITHOUT_LIBRARY(preparation->error, "Leptonica", "ORUN_LEPTONICA");
}

#endif

const struct op op_image_decoder = {
    .name = "ImageDecoder",
    .since = 20,
    .inputs = "T",
    .outputs = "T",
    .types = TYPES({'T', TYPE(UINT8), 1}),
    .attributes = "pixel_format:string",
    .infer = infer,
    .prepare = prepare,
#ifdef ORUN_LEPTONICA
    .run = run,
#endif
};
