/* Plans that outlive their sizes: a slice that grows, or an offset that moves, needs no new plan.
 *
 * A blueprint is what the partition made of a graph, with its guards. For a graph of the same form with other
 * numbers, the guards of the groups that those reach are asked again. If they hold, only those groups' tasks
 * are written anew, and the plan is then the very one that planning afresh would give. */
#ifndef WEAVE_PLAN_REFIT_H
#define WEAVE_PLAN_REFIT_H

#include "core/plan/planner.h"

/* These go before and after a partition that keeps its guards. If the host is out of memory, the plan gets no
 * blueprint. */
void wvi_blueprint_begin(wvi_planner *p);
void wvi_blueprint_end(wvi_planner *p);

void wvi_blueprint_drop(wvi_plan *plan);
size_t wvi_blueprint_bytes(const wvi_plan *plan);

typedef enum {
  WVI_REFITTED,
  WVI_DOES_NOT_FIT, /* the plan still serves its old numbers, but has lost its blueprint */
  WVI_SPOILT        /* the host is out of memory, and the plan is of no more use */
} wvi_refit_result;

/* For the values just made from a graph of the plan's form. Their strides are in `arena`, which the plan
 * takes over if it is refitted. */
wvi_refit_result wvi_plan_refit(wvi_planner *p, wvi_plan *plan, wvi_arena *arena);

#endif
