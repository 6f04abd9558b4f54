/* Plans kept for graphs that come again, as the body of a loop does. The key is everything that the planner
 * looks at, which leaves out only the constants' values and where the buffers are. The planning lock guards
 * it. */
#ifndef WEAVE_PLAN_CACHE_H
#define WEAVE_PLAN_CACHE_H

#include "core/plan/planner.h"

/* A plan for the nodes listed that is not in use, or NULL. It leaves their key in the planner. */
wvi_plan *wvi_plan_cache_find(wvi_planner *p);

/* Offers the plan just made, after a find that failed. */
void wvi_plan_cache_add(wvi_planner *p);

#endif
