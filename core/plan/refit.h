/* Plans that outlive their sizes: a slice that grows, or an offset that moves, needs no new plan.
 *
 * A blueprint is the planner's state after the partition, with its guards. For a graph of the same form with
 * other numbers, only what those reach is done again: their nodes' values are made, their groups' guards are
 * asked, and if all comes out as before, those groups' tasks are written. The plan is then the one that
 * planning afresh would give, unless that would merge two values which the new numbers happen to make equal.
 */
#ifndef WEAVE_PLAN_REFIT_H
#define WEAVE_PLAN_REFIT_H

#include "core/plan/planner.h"

/* After a partition that has kept its guards. If the host is out of memory, the plan gets no blueprint. */
void wvi_blueprint_make(const wvi_planner *p);

void wvi_blueprint_drop(wvi_plan *plan);
size_t wvi_blueprint_bytes(const wvi_plan *plan);

typedef enum {
  WVI_REFITTED,
  WVI_DOES_NOT_FIT, /* the plan still serves its old numbers, but has lost its blueprint */
  WVI_SPOILT        /* the host is out of memory, and the plan is of no more use */
} wvi_refit_result;

/* For the nodes just listed, which have the plan's form. */
wvi_refit_result wvi_plan_refit(const wvi_planner *p, wvi_plan *plan);

#endif
