/* Plans kept for graphs that come again, as the body of a loop does. The key is everything that the planner
 * looks at, which leaves out only the constants' values and where the buffers are. It has two parts: the
 * graph's form, and its numbers. Those unused for longest go first. The planning lock guards it. */
#ifndef WEAVE_PLAN_CACHE_H
#define WEAVE_PLAN_CACHE_H

#include "core/plan/planner.h"

/* A plan for the nodes listed that is not in use, or NULL. It leaves their key in the planner, for the calls
 * below. */
wvi_plan *wvi_plan_cache_find(wvi_planner *p);

/* The latest plan for their form, whatever its numbers, and if possible one that is not in use; or NULL. */
wvi_plan *wvi_plan_cache_find_form(const wvi_planner *p);

/* Offers a plan that has just been made or refitted for them. */
void wvi_plan_cache_keep(const wvi_planner *p, wvi_plan *plan);

/* For a plan of the cache that takes more memory than it did. */
void wvi_plan_cache_recount(wvi_plan *plan);

/* Frees a plan of the cache, as soon as it is not in use. */
void wvi_plan_cache_evict(wvi_plan *plan);

#endif
