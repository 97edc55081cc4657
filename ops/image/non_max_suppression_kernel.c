/* The loop of NonMaxSuppression. Candidates come off a heap, so only those that are reached are ever sorted.
 * It meets the first few selected boxes all at once. The rest lie in a tree by position, so it meets only
 * those near it. */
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

enum { LISTED = 128, BATCH = 16 };

/* Places that are not taken hold boxes with no area. */
struct box_list {
    float low[2][LISTED], high[2][LISTED];
    int count;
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

static bool any_above(const float *scores, float threshold) {
    int above = 0;
    for (int i = 0; i < BATCH; i++)
        above |= scores[i] > threshold;
    return above;
}

/* A score of NaN ranks last. */
static int64_t build_heap(const struct suppression *suppression, const float *scores,
                          struct candidate *heap) {
    const bool all = !suppression->has_score_threshold;
    int64_t count = 0;
    for (int64_t first = 0; first < suppression->count; first += BATCH) {
        int64_t end = min_i64(first + BATCH, suppression->count);
        if (!all && end - first == BATCH && !any_above(scores + first, suppression->score_threshold))
            continue;
        for (int64_t i = first; i < end; i++) {
            heap[count] = (struct candidate){isnan(scores[i]) ? -INFINITY : scores[i], i};
            count += all | (scores[i] > suppression->score_threshold);
        }
    }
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

static inline float area(struct box box) {
    return greater(box.high[0] - box.low[0], 0) * greater(box.high[1] - box.low[1], 0);
}

static inline float shared_area(struct box a, struct box b) {
    return area((struct box){{greater(a.low[0], b.low[0]), greater(a.low[1], b.low[1])},
                             {lesser(a.high[0], b.high[0]), lesser(a.high[1], b.high[1])}});
}

static inline bool overlaps(struct box a, struct box b, float threshold) {
    float shared = shared_area(a, b);
    return shared / (area(a) + area(b) - shared) > threshold;
}

static bool list_suppresses(const struct box_list *list, struct box box, float threshold) {
    int any = 0;
    for (int first = 0; first < list->count && !any; first += BATCH)
        for (int i = first; i < first + BATCH; i++)
            any |= overlaps(
                (struct box){{list->low[0][i], list->low[1][i]}, {list->high[0][i], list->high[1][i]}}, box,
                threshold);
    return any;
}

static void append(struct box_list *list, struct box box) {
    for (int axis = 0; axis < 2; axis++) {
        if (list->count % BATCH == 0) {
            memset(list->low[axis] + list->count, 0, BATCH * sizeof(float));
            memset(list->high[axis] + list->count, 0, BATCH * sizeof(float));
        }
        list->low[axis][list->count] = box.low[axis];
        list->high[axis][list->count] = box.high[axis];
    }
    list->count++;
}

static bool tree_suppresses(const struct branch *root, struct box box, float threshold) {
    /* No box can overlap by more than the threshold unless it covers that share of this one. The rest of the
     * factor allows for rounding. */
    float needed = area(box) * threshold * 0.99F;
    const struct branch *waiting[BRANCHING_LEVELS + 2] = {root};
    for (int count = root != NULL; count;) {
        const struct branch *branch = waiting[--count];
        if (shared_area(branch->bounds, box) <= needed)
            continue;
        if (overlaps(branch->box, box, threshold))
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
    struct box_list list;
    list.count = 0;
    int64_t count = 0;
    for (int64_t left = build_heap(suppression, scores, heap); left && count < suppression->limit;) {
        int64_t best = heap[0].index;
        heap[0] = heap[--left];
        sift_down(heap, left, 0);
        struct box box;
        if (suppression->iou_threshold < 1 && read_box(boxes + 4 * best, suppression->centered, &box)) {
            if (list_suppresses(&list, box, suppression->iou_threshold) ||
                tree_suppresses(root, box, suppression->iou_threshold))
                continue;
            if (list.count < LISTED)
                append(&list, box);
            else
                insert(&root, &branches[count], box);
        }
        selected[stride * count++] = best;
    }
    return count;
}
