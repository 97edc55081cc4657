/* What the operators on sequences share. */
#ifndef OPS_SEQUENCE_SEQUENCE_H
#define OPS_SEQUENCE_SEQUENCE_H

#include "graph/host.h"

#define SEQUENCE_TYPES TYPES({'T', CLASSIC_TYPES, 11}, {'I', INDEX_TYPES, 11})

extern const struct op op_sequence_empty;

/* States that a fact is of a sequence of tensors. */
orun_status rule_sequence(struct rule *rule, struct fact *fact);

/* What holds for each member of a sequence. */
static inline struct fact member_fact(const struct fact *sequence) {
    return (struct fact){.type = sequence->type, .shape = sequence->shape};
}

/* Makes an output a sequence, and gives its members to fill in. */
orun_status sequence_output(struct host *host, int index, orun_type type, size_t count, orun_value **members);

/* Whether a container may borrow an input's memory: that lasts the run, and the model gives out no container.
 */
bool input_outlasts_containers(const struct host *host, int input);

/* Makes a member of an input, which is a copy unless it can borrow. */
orun_status member_of_input(struct host *host, int input, orun_value *member);

/* Makes a member that is a copy of a tensor, whose own memory a later node may reuse. */
orun_status member_copy(struct host *host, const orun_value *tensor, orun_value *member);

#endif
