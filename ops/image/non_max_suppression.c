/* NonMaxSuppression. How many boxes it selects depends on the data, so it runs between plans. */
#include "graph/host.h"
#include "kernels/clamp_size.h"
#include "ops/image/non_max_suppression_kernel.h"

enum { BOXES, SCORES, LIMIT, IOU_THRESHOLD, SCORE_THRESHOLD, INPUTS };
enum { COLUMNS = 3 }; /* of the result: batch, class and box */

static orun_status infer(struct rule *rule) {
    struct fact *boxes = rule->inputs[BOXES], *scores = rule->inputs[SCORES];
    int64_t format = attribute_int(rule->node, "center_point_box", 0);
    if (format != 0 && format != 1)
        return RULE_FAIL(rule, "center_point_box is %" PRId64 ", but must be 0 or 1", format);
    TRY(rule_shape(rule, boxes, &(orun_shape){3, {DIM_DYN, DIM_DYN, 4}}));
    TRY(rule_rank(rule, scores, 3));
    TRY(rule_same_dim(rule, boxes, 0, scores, 0));
    TRY(rule_same_dim(rule, boxes, 1, scores, 2));
    for (int i = LIMIT; i < INPUTS; i++)
        if (rule_input(rule, i) && fact_count(rule->inputs[i]) > 0) /* an empty one counts as left out */
            TRY(rule_single(rule, rule->inputs[i]));
    rule->why_dyn = "it depends on the data";
    return rule_shape(rule, rule->outputs[0], &(orun_shape){2, {DIM_DYN, COLUMNS}});
}

/* NULL if it is left out. */
static const void *scalar_input(const struct host *host, int index) {
    const orun_value *input = host_input(host, index);
    return input && shape_count(&input->shape) ? input->data : NULL;
}

static orun_status read_suppression(struct host *host, struct suppression *suppression) {
    const int64_t *limit = scalar_input(host, LIMIT);
    const float *iou = scalar_input(host, IOU_THRESHOLD), *score = scalar_input(host, SCORE_THRESHOLD);
    int64_t count = host->inputs[BOXES]->shape.dims[1];
    *suppression = (struct suppression){.count = count,
                                        .limit = limit ? min_i64(max_i64(*limit, 0), count) : 0,
                                        .iou_threshold = iou ? *iou : 0,
                                        .score_threshold = score ? *score : 0,
                                        .has_score_threshold = score != NULL,
                                        .centered = attribute_int(host->node, "center_point_box", 0) != 0};
    if (iou && !(*iou >= 0 && *iou <= 1))
        return HOST_FAIL(host, "iou_threshold is %g, but must be from 0 to 1", *iou);
    return ORUN_OK;
}

static orun_status run(struct host *host) {
    const orun_shape *shape = &host->inputs[SCORES]->shape;
    const float *boxes = host->inputs[BOXES]->data, *scores = host->inputs[SCORES]->data;
    struct suppression suppression;
    TRY(read_suppression(host, &suppression));
    int64_t classes = shape->dims[1], lists = suppression.limit ? shape->dims[0] * classes : 0, count = 0;
    size_t working = lists ? suppression_scratch_bytes(&suppression) : 0;
    void *scratch;
    TRY(host_scratch(host, clamp_size(working + lists * suppression.limit * COLUMNS * sizeof(int64_t)),
                     &scratch));
    int64_t *rows = (int64_t *)((char *)scratch + working);
    for (int64_t list = 0; list < lists; list++) {
        int64_t batch = list / classes, class_index = list % classes;
        int64_t end =
            count + suppress(&suppression, boxes + batch * suppression.count * 4,
                             scores + list * suppression.count, scratch, rows + count * COLUMNS + 2, COLUMNS);
        for (; count < end; count++) {
            rows[count * COLUMNS] = batch;
            rows[count * COLUMNS + 1] = class_index;
        }
    }
    return host_output(host, 0,
                       &(orun_value){.type = ORUN_INT64, .shape = {2, {count, COLUMNS}}, .data = rows});
}

const struct op op_non_max_suppression = {
    .name = "NonMaxSuppression",
    .since = 10,
    .inputs = "ffl?f?f?",
    .outputs = "l",
    .attributes = "center_point_box:int",
    .infer = infer,
    .run = run,
};
