/* A group's space, and the maps from it. The partition comes here through guard.h. */
#ifndef WEAVE_PLAN_SPACE_H
#define WEAVE_PLAN_SPACE_H

#include "core/plan/planner.h"

/* Gives a group `points` points in one dimension, and no maps. */
void wvi_space_start(wvi_group *g, int64_t points);

/* The map that counts the points of some dimensions in row-major order. */
int32_t wvi_map_counting(wvi_planner *p, int32_t group, uint32_t dims);

/* A map followed by a layout, splitting the space where that helps; WVI_NONE if it is not affine. */
int32_t wvi_map_through(wvi_planner *p, int32_t map, const wvi_layout *layout);

/* The same, but it only gives the result, and makes it no map of the group. */
bool wvi_follow_map(wvi_planner *p, int32_t map, const wvi_layout *layout, wvi_affine *out);

/* Leaves a group the points before a place along an outer dimension, and gives `piece` the rest. */
void wvi_space_cut(wvi_planner *p, int32_t group, int32_t piece, int dim, int64_t at);

/* The dimensions along which a map does not move, and the product of their sizes. */
uint32_t wvi_map_still_dims(const wvi_planner *p, int32_t map, int64_t *out_repeats);

/* Whether the group can compute `fold` where `map` asks for its results. `in_row` is the use's. */
bool wvi_map_can_fold(const wvi_planner *p, int32_t map, const wvi_value *fold, bool in_row);

/* The map to the input of such a fold. It gives the group reduced dimensions if it has none. WVI_NONE, with
 * those as they were, if it is not affine or too large. */
int32_t wvi_map_into_fold(wvi_planner *p, int32_t map, const wvi_value *fold);

/* The map to element `term` of each of a fold's rows, where `map` asks for its results; or WVI_NONE. */
int32_t wvi_map_to_term(wvi_planner *p, int32_t map, const wvi_value *fold, int64_t term);

/* Whether a map goes along whole rows of a scan, in order and once each. If so, they become the group's rows.
 */
bool wvi_map_along_scan(wvi_planner *p, int32_t map, const wvi_value *scan);

#endif
