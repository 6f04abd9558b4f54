/* The planner's working state. Its passes, in order:
 *
 * - order.c lists the nodes, inputs first. If cache.c knows the list, that is all.
 * - values.c turns nodes into values, merging equal ones and chains of views.
 * - partition.c goes back from the results, and puts each value into kernels (groups) or into memory. If
 *   refit.c has its guards for other sizes, they take its place.
 * - lower.c turns each group into a kernel description, or with routines.c into a call.
 * - schedule.c puts the tasks in order, with small ones that read the same array side by side.
 * - lifetimes.c says what is stored for good, what is freed when, and what is overwritten in place.
 *
 * A group reads only what newer ones write, so fusing can never make a cycle, and they can run from the
 * newest to the oldest. The pieces of a group count as being of its age. */
#ifndef WEAVE_PLAN_PLANNER_H
#define WEAVE_PLAN_PLANNER_H

#include "base/list.h"
#include "core/combining.h"
#include "core/plan/affine.h"
#include "core/plan/plan.h"
#include "core/readers.h"

typedef enum {
  WVI_VALUE_EMPTY,
  WVI_VALUE_MEMORY, /* dense in `slot`, from `first` on */
  WVI_VALUE_CONSTANT,
  WVI_VALUE_RANGE,
  WVI_VALUE_MAP,
  WVI_VALUE_FOLD,
  WVI_VALUE_VIEW,   /* of in[0], by `first` and `strides` */
  WVI_VALUE_COPY,   /* of in[0] from `first` on, which is on another device */
  WVI_VALUE_UPDATE, /* in[1], if any, with in[0] in the region of `first` and `strides` */
  WVI_VALUE_ROUTINE,
  WVI_VALUE_OUTPUT /* of a routine that has several. They follow it in the list of values */
} wvi_value_kind;

/* A fold by a combiner has an input for each part. */
#define WVI_MAX_VALUE_INPUTS WV_MAX_PARTS

/* A value of the graph. */
typedef struct {
  wv_array *node; /* gives the shape and the dtype */
  wvi_device *device;
  const int64_t *strides;
  int64_t first;
  uint32_t sources; /* a bit for each stored array that it is made from, modulo 32 */
  int32_t in[WVI_MAX_VALUE_INPUTS];
  int32_t more_inputs; /* where in the planner's list of that name a routine's others are */

  int32_t last_reader; /* the values whose newest input it is, as a list through `next_reader` */
  int32_t next_reader;
  int32_t requests; /* its uses, as a list */
  int32_t slot;     /* where it lies dense, if anywhere */
  int32_t updater;  /* the first update that may overwrite it, if any */
  int32_t barrier;  /* of a view: the value of the last barrier that it looks through, or 0 */
  int32_t fold;     /* a fold from which it follows element by element, if any */
  uint8_t effort;   /* what computing an element again would cost, up to 255 */
  uint8_t loads;    /* and how many full-size operands that would read */
  uint8_t leaves;   /* the inputs, of any size, of its formula at full size */
  uint8_t length;   /* and the most steps that this formula takes */
  uint8_t depth;    /* the most values on a way back to stored ones, up to 255 */
  uint8_t kind;     /* wvi_value_kind */
  uint8_t op, operand_dtype, input_count;
  bool wanted : 1;     /* a node that it stands for is to be stored */
  bool must_store : 1; /* its slot must be filled */
  bool is_due : 1;     /* and in its turn, not by a kernel that runs much later */
  bool aliased : 1;    /* a view that is needed in memory, and shares its base's */
  bool in_memory : 1;  /* a view for which that has been decided */
  bool copies_out : 1; /* a view that must not do so */
  bool used : 1;
  bool rounded : 1; /* it may not keep extra precision */
} wvi_value;

/* Whether a use of a value passes on that of its in[0] as it is. */
static inline bool wvi_only_moves(const wvi_value *value) {
  return value->kind == WVI_VALUE_VIEW || value->kind == WVI_VALUE_UPDATE;
}

/* Twice the exponent of a power that is multiplied out, and so has one input; else 0. */
static inline int wvi_halves_of(const wvi_value *value) {
  return value->kind == WVI_VALUE_MAP && value->op == WVI_OP_POWER ? value->node->halves : 0;
}

#define WVI_HALF_POWER_STEPS 7

/* The most steps that a value takes, with its rounding but without its inputs and their casts. */
static inline int wvi_steps_of(const wvi_value *value) {
  const int halves = wvi_halves_of(value);
  const unsigned bits = (unsigned)(halves < 0 ? -halves : halves) / 2;
  const int steps = !halves      ? 1
                    : halves & 1 ? WVI_HALF_POWER_STEPS
                                 : 30 - __builtin_clz(bits) + __builtin_popcount(bits) + (halves < 0);
  return steps + wvi_is_half((wv_dtype)value->node->dtype);
}

/* A gather is a routine, unless the partition makes it a step of the kernel that reads it. */
static inline bool wvi_is_gather(const wv_array *node) {
  return node->kind == WVI_NODE_ROUTINE && wvi_descriptor_of(node)->load_axis;
}

static inline int wvi_gather_axis(const wv_array *node) {
  return wvi_descriptor_of(node)->load_axis(node->params);
}

/* So is a scan of real floats along their last axis. This is its step, or WVI_OP_COUNT. */
static inline wvi_op wvi_scan_step(const wv_array *node) {
  if (node->kind != WVI_NODE_ROUTINE || !wvi_descriptor_of(node)->scan_step || node->input_count != 1 ||
      wvi_dtypes[node->dtype].kind != WVI_FLOAT || node->inputs[0]->dtype != node->dtype)
    return WVI_OP_COUNT;
  return wvi_descriptor_of(node)->scan_step(node->params, node->rank);
}

static inline bool wvi_is_row_scan(const wv_array *node) { return wvi_scan_step(node) != WVI_OP_COUNT; }

/* Upper bounds on what a kernel needs, in which a use not yet decided counts as a load. */
typedef struct {
  int operand_count, constant_words, step_count;
} wvi_budget;

/* A kernel in the making. Its space starts flat, and is split wherever a view or a broadcast needs it. */
typedef struct {
  wvi_device *device;
  int32_t root; /* the copy, the update or the routine that it is for, if any */
  int rank;
  uint32_t reduced; /* a bit for each reduced dimension */
  int64_t sizes[WV_MAX_DIMS];
  int64_t points, row_length;
  uint32_t sources;
  uint32_t fold_axes; /* of its first fold */
  int32_t maps;       /* a list */
  int32_t uses;       /* a list, inputs first */
  wvi_budget budget;
  /* The pieces that it has been cut into, as a list; see pieces.h. The first one counts them. */
  int32_t first_piece, next_piece, piece_count;
  int32_t requests, copies, most_copies; /* wvi_count_requests' own */
  bool gathers;
  bool scans; /* its one reduced dimension, which must stay whole */
} wvi_group;

/* Whether a kernel of this rank still holds the group with so much more. */
static inline bool wvi_group_fits(const wvi_group *g, int rank, int operands, int constant_words, int steps) {
  /* A space without outer dimensions gets one of size 1. */
  const int dims = rank + (g->reduced == (1U << g->rank) - 1);
  const int words = (g->budget.operand_count + operands) * (1 + dims) + 3 * dims + g->budget.constant_words +
                    constant_words;
  return rank <= WV_MAX_DIMS && words <= WVI_MAX_ARGUMENT_WORDS &&
         g->budget.step_count + steps <= WVI_MAX_STEPS;
}

/* A question of guard.h, with its answer and what it left of its group. */
typedef struct {
  uint8_t question, detail, rank;
  uint32_t reduced;
  int32_t value, place, group, answer;
  int32_t first_map, last_map; /* the number of maps before and after */
  wvi_budget budget;
} wvi_guard;

/* From a group's points to a value's row-major positions. A group has no two alike. */
typedef struct {
  int32_t group, next;
  wvi_affine to;
  int32_t copy; /* in the piece that was last cut off its group */
} wvi_map;

/* A value as one group needs it. */
typedef struct {
  int32_t value, map;
  int32_t next_request, next_in_group;
  int32_t in[WVI_MAX_VALUE_INPUTS]; /* uses; WVI_NONE for a constant, which gets a slot at each use */
  int32_t copy;                     /* in the piece that was last cut off its group */
  bool settled : 1;                 /* it is no longer a request */
  bool computed : 1;                /* else it is loaded */
  bool stored : 1;
  bool in_row : 1;      /* it is needed at the elements of a row */
  bool term : 1;        /* it is for a later term of an unrolled sum, and so repeats no work */
  bool partial_sum : 1; /* of an unrolled sum: in[0] is a term, and in[1] the sum before it, if any */
  uint8_t step;         /* its value, perhaps with extra precision */
  uint8_t exact;        /* its value rounded to its dtype, once a step has needed that */
} wvi_use;

/* The most steps that a cast takes. */
#define WVI_CAST_STEPS 3

enum {
  WVI_STORED = 1,
  WVI_READS_INPUTS = 2,
  WVI_WANTED = 4,      /* it is to be stored */
  WVI_LOOSE = 8,       /* and then cut from its inputs */
  WVI_HAS_HANDLE = 16, /* something outside the evaluation refers to it */
  WVI_READ_LATER = 32, /* by lazy work outside the evaluation */
  WVI_OWNS_BUFFER = 64,
  WVI_IN_BODY = 128,     /* of a composite, and so has a value for each of its calls in turn */
  WVI_CACHES = 256,      /* it is stored only for the sake of later evaluations */
  WVI_HAS_NO_PAST = 512, /* it is stored, and has no inputs */
  /* It is stored, and can be had again if an update overwrites it: see undo.h and versions.c. */
  WVI_EXPENDABLE = 1024,
  WVI_COPIES_OUT = 2048, /* it is a wanted view, and gets memory of its own */
  WVI_MUCH_VIEWED = 4096 /* its small views are larger, all together, than it is: saving them would not pay */
};

/* So many times computed, a value is cached even where no new work reads it, and stays so. */
#define WVI_OFTEN 3

/* Whether it is a fold, or may end in one, and so small that a loop keeps it from every step. */
static inline bool wvi_is_kept_fold(const wv_array *node) {
  return (node->kind == WVI_NODE_FOLD || node->kind == WVI_NODE_COMPOSITE) &&
         node->size <= WVI_FEW_ELEMENTS && wvi_is_inexact(node->dtype);
}

/* A node of the evaluation. */
typedef struct {
  wv_array *node;
  uint32_t edges; /* references to it from the others */
  int32_t value;
  int32_t numbers_at; /* where its part of the planner's `numbers` starts */
  uint16_t facts;
  bool is_asked_for;
  bool is_found; /* among its input's known readers. The planner's reference is one of its edges */
  bool has_listed_readers;
  bool is_first_of_body;
  bool is_replaced;    /* by an update */
  bool is_superseded;  /* it is cached, and its next version takes its memory */
  bool is_passed_over; /* it is not kept for its later readers, which will compute it again */
  bool ends_undo;      /* it is the last update of an array that is restorable */
  bool has_gradient;   /* one may pass through it after this evaluation */
  bool stays_whole;    /* its value may be needed again through a reader, so nothing may overwrite it */

  /* reorder.c's own */
  int32_t base; /* the place of what it is a view of, or else its own */
  bool is_updated;
  /* reuse.c's own: the most values on a way to the results that are kept for later readers */
  uint8_t kept_ahead;
  /* repeatable.c's own */
  uint8_t folds_behind; /* the most folds to one number on a way back from it */
  bool may_recur;       /* a later evaluation may compute it again */
  /* versions.c's own */
  int32_t first_version;  /* of an update: where its chain starts */
  int32_t cached_version; /* 1 + the place of one that it is made from, or 0 */
  bool repeats_versions;  /* that chain has been computed before, in part */
  bool has_new_reader;    /* one that has not been computed before, perhaps through views */
  /* overwriting.c's own */
  uint8_t whole_readers; /* those that are not small views, up to 2 */
  int64_t viewed;        /* the elements of its small views */
} wvi_listed;

/* What a node added to the planner's lists. Each part ends where the next node's starts. */
typedef struct {
  int32_t value; /* that stands for it */
  int32_t first_value, first_slot, first_input, first_merge;
} wvi_span;

/* A value that would have had this place in the list was given up for an equal one. */
typedef struct {
  int32_t place, twin;
} wvi_merge;

typedef struct {
  wvi_slot slot;
  int32_t newest_reader, newest_updater; /* groups; the second starts from its value, and may overwrite it */
} wvi_planned_slot;

/* What the listed nodes include. Most evaluations need none of the passes that look for these. */
typedef struct {
  bool has_updates; /* which may be in place */
  bool has_repeats; /* nodes that have been computed before */
  bool has_cached, has_barriers, has_passed_over;
  bool has_checks;      /* a node checks indices, or is stored with a pending check */
  int32_t read_later;   /* large values with that fact */
  int32_t scalar_folds; /* to be computed */
  int32_t stragglers;   /* nodes that the walk lists after others which were made much later */
  uint64_t newest_serial;
} wvi_graph_traits;

typedef struct {
  wvi_plan *plan;
  wvi_arena *arena; /* for what the plan keeps */
  bool keeps_guards;
  bool fuse;
  bool rounds_every_op; /* see repeatable.c */
  bool blocked;         /* a node is busy */
  wvi_graph_traits graph;
  WVI_LIST(wv_array *) path;
  WVI_LIST(wvi_listed) nodes;
  wvi_array_list readers;     /* with references: those that listed nodes know of */
  WVI_LIST(uint64_t) form;    /* the graph without its numbers; empty if it is too large to keep a plan for */
  WVI_LIST(uint64_t) numbers; /* its sizes, strides and offsets */
  uint64_t form_hash, hash;   /* of the form, and of both */
  WVI_LIST(wvi_value) values;
  WVI_LIST(int32_t) more_inputs;
  WVI_LIST(wvi_merge) merges;
  WVI_LIST(wvi_span) spans; /* for each node, and one more for the end */
  const wvi_span *remade;   /* NULL, except within wvi_remake_values */
  bool differs;             /* from what that span records */
  WVI_LIST(wvi_planned_slot) slots;
  WVI_LIST(wvi_group) groups;
  WVI_LIST(wvi_map) maps;
  WVI_LIST(wvi_use) uses;
  WVI_LIST(wvi_result) results;
  WVI_LIST(wvi_guard) guards;
} wvi_planner;

/* Whether its values may be needed again. That is known once wvi_keep_inputs_whole has been to all its
 * readers. */
static inline bool wvi_is_reachable(const wvi_listed *listed) {
  return listed->facts & WVI_HAS_HANDLE || listed->stays_whole ||
         (listed->has_gradient && (listed->facts & (WVI_STORED | WVI_HAS_NO_PAST)) == WVI_STORED);
}

/* overwriting.c: marks the inputs whose values may be needed through a node: to compute it again, or for its
 * gradient. */
void wvi_keep_inputs_whole(const wvi_planner *p, const wvi_listed *listed);

/* Input i of any value. */
static inline int32_t wvi_input_of(const wvi_planner *p, const wvi_value *value, int i) {
  return i < WVI_MAX_VALUE_INPUTS ? value->in[i]
                                  : p->more_inputs.at[value->more_inputs + i - WVI_MAX_VALUE_INPUTS];
}

/* A pass over a graph that is too large for the caches would wait for each node in turn. So it asks for the
 * one that it will come to later, going up or down a list of nodes or of values. */
#define WVI_CACHED_NODES 4096
#define WVI_PREFETCH_NODE(list, index, direction)                                                            \
  do {                                                                                                       \
    const int32_t later = (index) + 12 * (direction);                                                        \
    if ((list).count > WVI_CACHED_NODES && later >= 0 && later < (list).count)                               \
      for (size_t byte = 0; byte < sizeof(wv_array) + 64; byte += 64)                                        \
        __builtin_prefetch((const void *)((uintptr_t)(list).at[later].node + byte));                         \
  } while (0)

/* Each returns false if the host is out of memory. */
bool wvi_plan_order(wvi_planner *p, wv_array *const *arrays, size_t count);
bool wvi_plan_values(wvi_planner *p);
bool wvi_plan_partition(wvi_planner *p);
bool wvi_plan_lower(wvi_planner *p);
bool wvi_plan_lifetimes(wvi_planner *p);

/* The parts of wvi_plan_order, in turn. They settle the order of the nodes, and their facts. */
bool wvi_put_readers_first(wvi_planner *p);     /* reorder.c */
void wvi_pass_over_old_steps(wvi_planner *p);   /* reuse.c */
bool wvi_choose_cached(wvi_planner *p);         /* reuse.c */
void wvi_cache_newest_versions(wvi_planner *p); /* versions.c */
void wvi_make_repeatable(wvi_planner *p);       /* repeatable.c */
void wvi_save_views_of_updated(wvi_planner *p); /* overwriting.c */

/* values.c: makes the values of a node again, in their places, with the same merges and without any effect on
 * their inputs. False if that cannot be done. */
bool wvi_remake_values(wvi_planner *p, int32_t node);

/* schedule.c: before the lifetimes, and after them. */
void wvi_plan_schedule(wvi_planner *p);
void wvi_plan_joins(wvi_planner *p);

static inline wvi_task *wvi_task_of(const wvi_planner *p, int32_t group) {
  return &p->plan->tasks[p->groups.count - 1 - group];
}

/* Plans as wvi_plan_get does, but afresh and only to show the result to `look`, which returns false if the
 * host is out of memory, as this does. The caller holds the planning lock. */
bool wvi_plan_inspect(wv_array *const *arrays, size_t count,
                      bool (*look)(const wvi_planner *p, void *argument), void *argument);

/* pending_checks.c: for each evaluation, and even if it fails, these go in pairs. */
bool wvi_plan_checks(const wvi_planner *p, wvi_plan *plan);
void wvi_plan_drop_checks(wvi_plan *plan);

/* routines.c: a routine's task. */
bool wvi_lower_routine(wvi_planner *p, const wvi_value *routine, wvi_task *task);

/* lower.c: writes the task of one group. */
bool wvi_lower_group(wvi_planner *p, int32_t group);

/* The memory at a position of a value that lies dense, and that of any value which is in memory. */
wvi_binding wvi_bind(const wvi_value *value, int64_t position, bool written);
wvi_binding wvi_bind_memory(const wvi_planner *p, const wvi_value *value);

/* Gives a task its last binding: what the one numbered `updated` starts from. */
void wvi_start_from(const wvi_planner *p, wvi_task *task, int updated, const wvi_value *root);

/* The value that an update or a routine starts from, if any. */
static inline wvi_value *wvi_initial_value(const wvi_planner *p, const wvi_value *value) {
  if (value->kind == WVI_VALUE_UPDATE) return value->input_count > 1 ? &p->values.at[value->in[1]] : NULL;
  return value->node->flags & WVI_UPDATES_FIRST ? &p->values.at[value->in[0]] : NULL;
}

/* The value whose slot has the values of one that is in memory. */
static inline wvi_value *wvi_holder(const wvi_planner *p, wvi_value *value) {
  return value->aliased ? &p->values.at[value->in[0]] : value;
}

static inline size_t wvi_bytes_of(const wvi_value *value) {
  return (size_t)value->node->size * wvi_dtypes[value->node->dtype].size;
}

/* The value's slot, made if it has none; the caller has reserved room for one. */
int32_t wvi_value_slot(wvi_planner *p, wvi_value *value);

/* The dtype that input i of a map or a fold is cast to. */
static inline wv_dtype wvi_input_dtype(const wvi_value *value, int i) {
  if (value->op == WVI_OP_COMBINE) return wvi_part_type(wvi_combiner_of(wvi_node_folding(value->node)), i);
  return wvi_operand_dtype((wvi_op)value->op, (wv_dtype)value->operand_dtype, i);
}

#endif
