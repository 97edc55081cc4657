/* Passes symbolic elements through operators that only move them. */
#include "ops/movement/elements.h"

bool elements_can_pass(const struct fact *x, const struct fact *y) {
    return y && (x->data || x->elements) && fact_count(x) > 0 && fact_carries_elements(y) &&
           fact_count(y) > 0;
}

struct view view_of_fact(const struct fact *fact) {
    struct view view = {.type = fact->type, .shape = fact->shape};
    view_lay_out(&view, layout_row_major());
    return view;
}

orun_status pass_elements(struct rule *rule, const struct fact *x, struct fact *y) {
    if (!elements_can_pass(x, y))
        return ORUN_OK;
    struct view all = view_of_fact(x);
    return pass_viewed_elements(rule, x, &all, y);
}

orun_status pass_viewed_elements(struct rule *rule, const struct fact *x, const struct view *view,
                                 struct fact *y) {
    if (!elements_can_pass(x, y))
        return ORUN_OK;
    int64_t elements[MAX_ELEMENTS], count = fact_count(y);
    struct loop loop;
    struct cursor cursor = {0};
    loop_over(&loop, &view, 1);
    for (int64_t i = 0; i < count; i++, cursor_next(&cursor, &loop))
        elements[i] = fact_element(x, view->offset + cursor.offsets[0]);
    return rule_elements(rule, y, elements);
}
