/* Instances: asking for an entry in a group, and computing it there. The caller reserves room for the
 * instances and maps that these add. */
#ifndef WEAVE_PLAN_INSTANCE_H
#define WEAVE_PLAN_INSTANCE_H

#include "core/plan/guard.h"

typedef struct {
  int operands, constant_words, steps;
} wvi_cost;

static inline int32_t wvi_group_of(const wvi_planner *p, const wvi_instance *instance) {
  return p->maps.at[instance->map].group;
}

/* One that no one has asked for, and that its group has not counted. */
int32_t wvi_instance_add(wvi_planner *p, int32_t entry, int32_t map);

/* What computing an entry adds to a group, besides the requests for its inputs. */
wvi_cost wvi_cost_of(const wvi_planner *p, const wvi_entry *entry);

/* Whether `copies` instances like this one fit its group, with `extra` more operands. If so, its `in` are the
 * maps to its inputs, for wvi_compute. For a fold, which has then changed the group, that must follow. */
bool wvi_can_compute(wvi_planner *p, wvi_instance *instance, wvi_cost c, int copies, int extra);

/* Of the parts of a fold by a combiner that the instance's group computes at its map, the first; or NULL. */
const wvi_instance *wvi_fellow_part(const wvi_planner *p, const wvi_instance *instance);

/* Decides that an instance is computed, and asks for its inputs. */
void wvi_compute(wvi_planner *p, int32_t instance, wvi_cost c);

/* Decides that an instance is loaded. */
void wvi_settle(wvi_planner *p, int32_t instance);

/* Has a new group, with a point for each of an update's values, store them in their region. */
void wvi_compute_update(wvi_planner *p, int32_t entry, int32_t group);

/* Decides that an instance of a gather is computed, if its group can. Its `in` are then instances of the
 * memory of its table and its indices, which are its alone and in no list. */
bool wvi_compute_gather(wvi_planner *p, int32_t instance);

/* A short sum within the row of another fold cannot be a fold itself. If its terms are made from broadcasts
 * alone, as the distances between two sets of points are, this writes it out term by term rather than have
 * all the sums stored. Returns whether it did. */
bool wvi_unroll_sum(wvi_planner *p, int32_t instance);

#endif
