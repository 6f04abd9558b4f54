/* Uses: asking for a value in a group, and computing it there. The caller reserves room for the
 * uses and maps that these add. */
#ifndef WEAVE_PLAN_USE_H
#define WEAVE_PLAN_USE_H

#include "core/plan/guard.h"

typedef struct {
  int operands, constant_words, steps;
} wvi_cost;

static inline int32_t wvi_group_of(const wvi_planner *p, const wvi_use *use) {
  return p->maps.at[use->map].group;
}

/* The number by which its group's age is compared. */
static inline int32_t wvi_age_of(const wvi_planner *p, const wvi_use *use) {
  return p->groups.at[wvi_group_of(p, use)].first_piece;
}

/* How many of its `in` a settled use has. */
static inline int wvi_use_inputs(const wvi_planner *p, const wvi_use *use) {
  const wvi_value *value = &p->values.at[use->value];
  return !use->computed ? 0 : use->partial_sum ? 2 : wvi_only_moves(value) ? 1 : value->input_count;
}

typedef struct {
  int all, in_one_group; /* the second is the most that any group has */
  int copies; /* of its work that computing the value at each would make. Pieces share theirs out */
} wvi_request_count;

wvi_request_count wvi_count_requests(wvi_planner *p, const wvi_value *value);

/* One that no one has asked for, and that its group has not counted. */
int32_t wvi_use_add(wvi_planner *p, int32_t value, int32_t map);

/* What computing a value adds to a group, besides the requests for its inputs. */
wvi_cost wvi_cost_of(const wvi_planner *p, const wvi_value *value);

/* Whether `copies` uses like this one fit its group, with `extra` more operands. If so, its `in` are the
 * maps to its inputs, for wvi_compute. For a fold, which has then changed the group, that must follow. */
bool wvi_can_compute(wvi_planner *p, wvi_use *use, wvi_cost c, int copies, int extra);

/* Of the parts of a fold by a combiner that the use's group computes at its map, the first; or NULL. */
const wvi_use *wvi_fellow_part(const wvi_planner *p, const wvi_use *use);

/* Decides that a use is computed, and asks for its inputs. */
void wvi_compute(wvi_planner *p, int32_t use, wvi_cost c);

/* Decides that a use is that of another value, through the map in its in[0]. */
void wvi_pass_on(wvi_planner *p, int32_t use, int32_t value);

/* Decides that a use is loaded. */
void wvi_settle(wvi_planner *p, int32_t use);

/* Has a new group, with a point for each of an update's values, store them in their region. */
void wvi_compute_update(wvi_planner *p, int32_t value, int32_t group);

/* Decides that a use of a gather is computed, if its group can. Its `in` are then uses of the
 * memory of its table and its indices, which are its alone and in no list. */
bool wvi_compute_gather(wvi_planner *p, int32_t use);

/* A short sum within the row of another fold cannot be a fold itself. If its terms are made from broadcasts
 * alone, as the distances between two sets of points are, this writes it out term by term rather than have
 * all the sums stored. Returns whether it did. */
bool wvi_unroll_sum(wvi_planner *p, int32_t use);

#endif
