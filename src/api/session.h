/* What a session is made of. */
#ifndef API_SESSION_H
#define API_SESSION_H

#include "api/model.h"
#include "runtime/executor.h"

/* What the caller has set for a port. */
struct binding {
    bool set;
    orun_value value;    /* of an input */
    orun_value safe;     /* the same, as the current run reads it */
    struct block copy;   /* of an input that a run would overwrite, or a batch's rows */
    struct pool kept;    /* the strings or the container of an input that was a result */
    struct block buffer; /* the caller's, for an output */
    bool in_program;     /* of a default: the session's own program takes it as an input */
    struct tie *tie;     /* or NULL */
};

/* An output that becomes an input of the next run. */
struct tie {
    struct tie *next;
    size_t input, output;                  /* the positions of their ports */
    struct slot state;                     /* the last result, in memory that the tie owns */
    bool carried;                          /* the next run reads `state`, and not the input's own value */
    struct slot *input_slot, *output_slot; /* in the session's executor; NULL until a run finds them */
};

struct orun_session {
    const orun_model *model;
    struct pool pool;
    struct resources resources;
    struct pool run_pools[2]; /* in turn, as the results of one run may be inputs of the next */
    struct binding *bindings; /* by port */
    struct tie *ties;
    struct program own; /* while defaults are overridden */
    struct executor *executor;
    bool stale; /* the ties or the set of overridden defaults may have changed */
    bool has_results;
    bool threads_asked; /* their count is the caller's, so one that cannot start is an error */
};

orun_status find_port(const orun_model *model, bool input, const char *name, const orun_port **port,
                      orun_error *error);

/* Makes the other of the two the pool of the current run. */
void turn_run_pools(orun_session *session);

/* Before a run: puts a tie's state in the slot of the graph's input, and says where its output goes. */
orun_status tie_feed(orun_session *session, struct tie *tie, const struct value *input, orun_error *error);

/* After a run that succeeded: moves the tied outputs into their states. If it fails, none has moved. */
orun_status ties_carry(orun_session *session, orun_error *error);

#endif
