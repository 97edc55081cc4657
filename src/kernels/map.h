/* The driver of all elementwise work. It walks the operands a tile at a time, brings each into a dense row of
 * its compute type (in place where it already is one), calls a row function, and puts the results back. */
#ifndef KERNELS_MAP_H
#define KERNELS_MAP_H

#include "kernels/loop.h"

/* Elements in a tile, unless all are bytes: few enough that every row of a long chain stays in the
 * first-level cache. */
enum { MAP_TILE = 1024, MAP_CONSTANTS = 4 };

/* A single input is one number in each tile. Its row has only this many bytes, which are read again and
 * again. */
enum { SINGLE_BYTES = 512 };

struct map_operand {
    uint8_t stored, computed; /* orun_type */
    uint8_t stored_size, computed_size;
    int32_t staging; /* the offset of its row in the scratch, or -1 if it is used in place */
};

/* The last two axes of the loop are tiled, and a unit is a tile. Buffers: the outputs, then the inputs. */
struct map_parameters {
    int16_t outputs;
    uint16_t singles; /* a set of operands, if the row function takes such */
    int32_t spare; /* the offset in the scratch of a row for an operand that is both strided and converted */
    struct map_operand operands[LOOP_OPERANDS];
    float constants[MAP_CONSTANTS]; /* attributes, such as alpha */
    struct loop loop;
};

/* `rows` are in the order of the buffers. */
typedef enum fault map_row(void *const *rows, int64_t count, const struct task *task);

/* The task's parameters must begin with a struct map_parameters. */
enum fault map_run(const struct task *task, map_row *row);

/* Defines name_row from an expression. It sees `a`, `b` and `c`, as many as there are inputs, and
 * `constants`. It may report a fault by setting `fault`. */
#define MAP_ROW(name, out_type, in_type, inputs, expression)                                  \
    static enum fault name##_row(void *const *rows, int64_t count, const struct task *task) { \
        const struct map_parameters *map = task->parameters;                                  \
        const float *constants = map->constants;                                              \
        const in_type *as = rows[1], *bs = rows[(inputs) > 1 ? 2 : 1], *cs = rows[inputs];    \
        const unsigned moving = ~(unsigned)map->singles;                                      \
        const int64_t block =                                                                 \
            (inputs) > 1 && map->singles ? SINGLE_BYTES / (int64_t)sizeof(in_type) : count;   \
        out_type *restrict results = rows[0]; /* NOLINT(bugprone-macro-parentheses) */        \
        enum fault fault = FAULT_NONE;                                                        \
        for (;; count -= block, results += block) {                                           \
            for (int64_t i = 0, end = min_i64(block, count); i < end; i++) {                  \
                in_type a = as[i], b = bs[i], c = cs[i];                                      \
                (void)b, (void)c, (void)constants;                                            \
                results[i] = (out_type)(expression);                                          \
            }                                                                                 \
            if (count <= block)                                                               \
                return fault;                                                                 \
            as += moving >> 1 & 1 ? block : 0;                                                \
            bs += moving >> 2 & 1 ? block : 0;                                                \
            cs += moving >> (inputs)&1 ? block : 0;                                           \
        }                                                                                     \
    }

/* For such an expression: the second and third inputs, if each is known to be one number. */
#define SINGLE_B (*bs)
#define SINGLE_C (*cs)

#define MAP_KERNEL(name, out_type, in_type, inputs, expression) \
    MAP_ROW(name, out_type, in_type, inputs, expression)        \
    KERNEL(name) {                                              \
        return map_run(task, name##_row);                       \
    }

#define UNARY_KERNEL(name, type, expression) MAP_KERNEL(name, type, type, 1, expression)
#define BINARY_KERNEL(name, type, expression) MAP_KERNEL(name, type, type, 2, expression)

/* Converts its one input, which must be computed as it is stored, to the output's compute type. The first
 * constant holds the flags of convert.h. */
extern const struct kernel map_convert;

#endif
