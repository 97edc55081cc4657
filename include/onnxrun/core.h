/* What every part of the API shares: errors, the allocator, load options and facts about element types. */
#ifndef ONNXRUN_CORE_H
#define ONNXRUN_CORE_H

#include <onnxrun/types.h>

#ifdef __cplusplus
#define ORUN_API extern "C" __attribute__((visibility("default")))
#else
#define ORUN_API __attribute__((visibility("default")))
#endif

typedef enum orun_status {
    ORUN_OK = 0,
    ORUN_ERROR_MEMORY,      /* an allocation failed */
    ORUN_ERROR_FILE,        /* the system could not open, read or write a file */
    ORUN_ERROR_FORMAT,      /* the bytes are not ONNX, or are damaged */
    ORUN_ERROR_MODEL,       /* the model breaks a rule of ONNX, or cannot run whatever its inputs */
    ORUN_ERROR_UNSUPPORTED, /* valid ONNX that this build does not implement */
    ORUN_ERROR_INPUT,       /* an input is missing, or its type, shape or data does not suit the model */
    ORUN_ERROR_ARGUMENT,    /* a call's argument is wrong: an unknown name, a buffer that is too small */
    ORUN_ERROR_LIMIT,       /* past one of the engine's stated limits */
    ORUN_ERROR_STOPPED      /* the run was cancelled, or its time was up */
} orun_status;

/* A function that can fail returns its status and fills in its last argument, which may be NULL. The message
 * may span lines. Names from a model are escaped in it, so it is safe to print. */
typedef struct orun_error {
    orun_status status;
    char message[2048];
} orun_error;

/* Where memory comes from. `allocate` returns NULL on failure; `alignment` is a power of two. Sessions that
 * run at the same time call these at the same time. */
typedef struct orun_allocator {
    void *(*allocate)(void *context, size_t size, size_t alignment);
    void (*release)(void *context, void *block);
    void *context;
} orun_allocator;

/* Fixes a named dimension of the inputs, such as {"batch", 1}. */
typedef struct orun_dim_option {
    const char *symbol;
    int64_t size;
} orun_dim_option;

/* Replaces the declared shape of an input, such as {"image", "1,3,?,W"}. */
typedef struct orun_shape_option {
    const char *input;
    const char *dims;
} orun_shape_option;

/* A file of external weights, in memory. `location` is its name as the model gives it. */
typedef struct orun_data_file {
    const char *location;
    const void *bytes;
    size_t size;
} orun_data_file;

/* What a model may ask for. docs/limits.md gives the defaults, which a zero in any field stands for. */
typedef struct orun_limits {
    uint64_t nesting;        /* subgraphs and calls of functions within each other; at most 256 */
    uint64_t nodes;          /* with subgraphs, and with functions inlined */
    uint64_t expanded_bytes; /* for inlining all functions, and again for making all sparse tensors dense */
    uint64_t tensor_bytes;   /* any one weight or result */
    uint64_t total_bytes;    /* all weights; and again a run's arena, and its strings and containers */
    uint64_t folding_work;   /* operations and bytes spent on constants at load; the rest is left to runs */
} orun_limits;

/* How to load. A NULL pointer, or a zero in any field, gives the default. */
typedef struct orun_options {
    const orun_allocator *allocator; /* copied; the default is the C library's */
    const char *isa;  /* "scalar", "avx2", "avx512" or "neon"; by default $ORUN_ISA, else the best */
    bool no_optimize; /* run the nodes as they are written */
    /* ORUN_BFLOAT16 lets MatMul and Gemm with constant weights round their factors to bfloat16, on a CPU that
     * multiplies those faster. The default is ORUN_FLOAT32. */
    orun_type precision;
    const orun_dim_option *dims;
    size_t dim_count;
    const orun_shape_option *shapes;
    size_t shape_count;
    const struct orun_custom_op *custom_ops; /* see custom.h */
    size_t custom_op_count;
    /* Names of values in the main graph, to be given as outputs after the model's own. */
    const char *const *extra_outputs;
    size_t extra_output_count;
    /* For loads from memory: */
    const char *data_folder; /* where external weights are, unless they are in `data_files` */
    const orun_data_file *data_files;
    size_t data_file_count;
    /* The bytes of the model and of `data_files` outlive it and stay unchanged, so use weights in place. */
    bool borrow;
    orun_limits limits;
} orun_options;

/* The library's version, such as "0.1.0". */
ORUN_API const char *orun_version(void);

/* A type's name, such as "float32", or "?" for ORUN_DYN_TYPE and for numbers that are no type. */
ORUN_API const char *orun_type_name(orun_type type);

/* The type with this name, or ORUN_DYN_TYPE. */
ORUN_API orun_type orun_type_from_name(const char *name);

/* The bytes that one element takes in memory. */
ORUN_API size_t orun_type_size(orun_type type);

/* The number of elements in a shape, or -1 if a dimension is negative or the product overflows. */
ORUN_API int64_t orun_shape_count(const orun_shape *shape);

/* Converts `count` elements as ONNX's Cast does. Strings and complex numbers are refused. */
ORUN_API orun_status orun_convert(orun_type to_type, void *to, orun_type from_type, const void *from,
                                  size_t count, orun_error *error);

#endif
