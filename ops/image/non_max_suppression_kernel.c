/* The loop of NonMaxSuppression. Candidates come off a heap, so only those that are reached are ever sorted.
 * The selected boxes lie in a tree by position, so a candidate meets only those near it. */
#include "ops/image/non_max_suppression_kernel.h"

#include "kernels/clamp_size.h"

#include <math.h>
#include <string.h>

struct candidate {
    float score;
    int64_t index;
};

struct box {
    float low[2], high[2];
};

/* Each level of the tree branches on one bit of a box's centre, of x and y in turn. Once the bits run out, it
 * goes on as a list. */
enum { BRANCHING_LEVELS = 64 };

struct branch {
    struct box box, bounds; /* of all that it leads to, and itself */
    struct branch *children[2];
};

size_t suppression_scratch_bytes(const struct suppression *suppression) {
    return clamp_size(suppression->count * sizeof(struct candidate) +
                      suppression->limit * sizeof(struct branch));
}

static bool is_better(struct candidate a, struct candidate b) {
    return a.score > b.score || (a.score == b.score && a.index < b.index);
}

static void sift_down(struct candidate *heap, int64_t count, int64_t at) {
    struct candidate sinking = heap[at];
    for (int64_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && is_better(heap[child + 1], heap[child]);
        if (!is_better(heap[child], sinking))
            break;
        heap[at] = heap[child];
    }
    heap[at] = sinking;
}

/* A score of NaN ranks last. */
static int64_t build_heap(const struct suppression *suppression, const float *scores,
                          struct candidate *heap) {
    int64_t count = 0;
    for (int64_t i = 0; i < suppression->count; i++)
        if (!suppression->has_score_threshold || scores[i] > suppression->score_threshold)
            heap[count++] = (struct candidate){isnan(scores[i]) ? -INFINITY : scores[i], i};
    for (int64_t at = count / 2; at--;)
        sift_down(heap, count, at);
    return count;
}

static float lesser(float a, float b) {
    return a < b ? a : b;
}

static float greater(float a, float b) {
    return a > b ? a : b;
}

/* Returns whether it has an area. One that has none neither suppresses nor is suppressed. */
static bool read_box(const float *numbers, bool centered, struct box *box) {
    for (int axis = 0; axis < 2; axis++) {
        float a = numbers[axis], b = numbers[axis + 2];
        box->low[axis] = centered ? a - b / 2 : lesser(a, b);
        box->high[axis] = centered ? a + b / 2 : greater(a, b);
    }
    return box->low[0] < box->high[0] && box->low[1] < box->high[1];
}

static float area(struct box box) {
    return greater(box.high[0] - box.low[0], 0) * greater(box.high[1] - box.low[1], 0);
}

static float shared_area(struct box a, struct box b) {
    return area((struct box){{greater(a.low[0], b.low[0]), greater(a.low[1], b.low[1])},
                             {lesser(a.high[0], b.high[0]), lesser(a.high[1], b.high[1])}});
}

static bool is_suppressed(const struct branch *root, struct box box, float threshold) {
    /* No box can overlap by more than the threshold unless it covers that share of this one. The rest of the
     * factor allows for rounding. */
    float own = area(box), needed = own * threshold * 0.99F;
    const struct branch *waiting[BRANCHING_LEVELS + 2] = {root};
    for (int count = root != NULL; count;) {
        const struct branch *branch = waiting[--count];
        if (shared_area(branch->bounds, box) <= needed)
            continue;
        float shared = shared_area(branch->box, box);
        if (shared / (own + area(branch->box) - shared) > threshold)
            return true;
        for (int side = 0; side < 2; side++)
            if (branch->children[side])
                waiting[count++] = branch->children[side];
    }
    return false;
}

static void insert(struct branch **place, struct branch *leaf, struct box box) {
    uint32_t bits[2];
    memcpy(bits, (float[]){box.low[0] + box.high[0], box.low[1] + box.high[1]}, sizeof bits);
    for (int turn = 0; *place; turn = !turn) {
        struct box *bounds = &(*place)->bounds;
        for (int axis = 0; axis < 2; axis++) {
            bounds->low[axis] = lesser(bounds->low[axis], box.low[axis]);
            bounds->high[axis] = greater(bounds->high[axis], box.high[axis]);
        }
        place = &(*place)->children[bits[turn] >> 31];
        bits[turn] <<= 1;
    }
    *leaf = (struct branch){box, box, {NULL, NULL}};
    *place = leaf;
}

int64_t suppress(const struct suppression *suppression, const float *boxes, const float *scores,
                 void *scratch, int64_t *selected, int64_t stride) {
    struct candidate *heap = scratch;
    struct branch *root = NULL, *branches = (struct branch *)(heap + suppression->count);
    int64_t count = 0;
    for (int64_t left = build_heap(suppression, scores, heap); left && count < suppression->limit;) {
        int64_t best = heap[0].index;
        heap[0] = heap[--left];
        sift_down(heap, left, 0);
        struct box box;
        if (suppression->iou_threshold < 1 && read_box(boxes + 4 * best, suppression->centered, &box)) {
            if (is_suppressed(root, box, suppression->iou_threshold))
                continue;
            insert(&root, &branches[count], box);
        }
        selected[stride * count++] = best;
    }
    return count;
}
