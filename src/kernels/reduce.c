/* Walks a reduction a slab at a time, and hands each to the loops of its compute type. */
#include "kernels/reduce.h"

#include "kernels/convert.h"
#include "kernels/copy.h"
#include "kernels/isa.h"

#include <string.h>

/* Makes a dense copy of a slab, and returns it. `step` is the stride along its width. */
static const char *gather_slab(const struct task *task, char *copy, const char *x, const struct slab *slab,
                               int64_t step) {
    const struct reduce_parameters *p = task->parameters;
    int64_t size = p->stored_size;
    struct plane rows = {slab->items, slab->length, slab->length, 1, slab->item_stride, slab->stride};
    struct plane columns = {slab->length, slab->width, slab->width, 1, slab->stride, step};
    for (int64_t i = 0; i < (p->rows ? 1 : slab->items); i++)
        copy_plane(task->isa, copy + i * slab->length * slab->width * size, x + i * slab->item_stride * size,
                   p->rows ? &rows : &columns, size);
    return copy;
}

/* Brings a slab into the scratch, dense and in the compute type. */
static const void *stage(const struct task *task, const char *x, struct slab *slab, int64_t step) {
    const struct reduce_parameters *p = task->parameters;
    enum { LONG_ROW = 128 /* elements, which pay for a call of their own */ };
    int64_t size = p->stored_size, item = slab->length * slab->width;
    bool converted = p->stored != p->computed;
    bool dense = step == 1 && slab->stride == slab->width && (slab->items == 1 || slab->item_stride == item);
    char *staged = (char *)task->scratch + p->staging;
    if (converted && !dense && step == 1 && slab->width >= LONG_ROW) {
        for (int64_t i = 0, done = 0; i < slab->items; i++)
            for (int64_t row = 0; row < slab->length; row++, done += slab->width)
                convert_with(task->isa, 0, p->computed, staged + done * p->computed_size, p->stored,
                             x + (i * slab->item_stride + row * slab->stride) * size, slab->width);
    } else {
        if (!dense || !converted)
            x = gather_slab(task, converted ? (char *)task->scratch + p->spare : staged, x, slab, step);
        if (converted)
            convert_with(task->isa, 0, p->computed, staged, p->stored, x, slab->items * item);
    }
    slab->item_stride = item;
    slab->stride = slab->width;
    return staged;
}

static const struct reduce_functions *loops_of(const struct isa *isa, orun_type type) {
    return IS_REACHED(fold_type, type, ORUN_FLOAT64)  ? isa->reduce_wide->float64
           : IS_REACHED(fold_type, type, ORUN_INT64)  ? isa->reduce_wide->int64
           : IS_REACHED(fold_type, type, ORUN_UINT64) ? isa->reduce_wide->uint64
                                                      : isa->reduce;
}

static void reduce_slab(const struct task *task, void *results, const void *x, const struct slab *slab) {
    const struct reduce_parameters *p = task->parameters;
    if (IS_REACHED(fold_type, p->computed, ORUN_INT8) || IS_REACHED(fold_type, p->computed, ORUN_UINT8)) {
        fold_bytes(p->fold, p->computed == ORUN_INT8, results, x, *slab);
        return;
    }
    const struct reduce_functions *loops = loops_of(task->isa, p->computed);
    void *guides = (char *)task->scratch + p->guides;
    int64_t count = slab->items * slab->width;

    /* Most exponentials are in range as they are. Where not, the slab is still in the cache for the sweep
     * that finds the largest elements, and the one that subtracts them. */
    if (p->fold == FOLD_SUM_EXP) {
        memset(guides, 0, (size_t)(count * p->computed_size));
        loops->folds[p->fold](results, x, guides, slab);
        if (loops->undo_exp(results, guides, count))
            return;
    }
    if (p->fold >= FOLD_SUM_EXP)
        loops->folds[p->guide](guides, x, guides, slab);
    loops->folds[p->fold](results, x, guides, slab);
    if (p->fold == FOLD_SUM_EXP)
        loops->undo_exp(results, guides, count);
    if (p->finish)
        loops->finish(p->finish, results, count, p->divisor);
}

KERNEL(reduce_axis) {
    const struct reduce_parameters *p = task->parameters;
    const struct loop *loop = &p->loop;
    int last = loop->rank - 1, item_axis = p->rows ? last : last - 1;
    const int64_t *item_strides = loop->axes[item_axis].strides;
    struct cursor cursor;
    cursor_seek(&cursor, loop, task->begin);
    for (int64_t unit = task->begin; unit < task->end; unit++, cursor_next(&cursor, loop)) {
        struct slab slab = {cursor_extent(&cursor, loop, item_axis), p->length,
                            p->rows ? 1 : cursor_extent(&cursor, loop, last), item_strides[1], p->stride};
        void *results = (char *)task->buffers[0] + cursor.offsets[0] * p->computed_size;
        const void *x = (const char *)task->buffers[1] + cursor.offsets[1] * p->stored_size;
        if (p->staging)
            x = stage(task, x, &slab, p->rows ? 1 : loop->axes[last].strides[1]);
        bool dense = slab.items == 1 || item_strides[0] == slab.width;
        reduce_slab(task, dense ? results : task->scratch, x, &slab);
        if (!dense)
            copy_plane(task->isa, results, task->scratch,
                       &(struct plane){slab.items, slab.width, item_strides[0], 1, slab.width, 1},
                       p->computed_size);
    }
    return FAULT_NONE;
}
