/* Every question of the partition whose answer depends on a size, a stride or an offset.
 *
 * The partition looks at no such number itself. So if other numbers give the same answers, they give the same
 * kernels, and a plan that has kept its questions, as guards, can be checked and refitted instead of made
 * again. The caller reserves room for the group and the maps that a question adds. */
#ifndef WEAVE_PLAN_GUARD_H
#define WEAVE_PLAN_GUARD_H

#include "core/plan/planner.h"

/* The most terms of a sum that is unrolled, and the most maps that placing one use makes. */
#define WVI_MAX_UNROLLED_TERMS 32
#define WVI_MAPS_PER_USE 5

typedef enum {
  /* About a value alone. */
  WVI_SHOWS_LITTLE_OF_BASE, /* wvi_is_small_part of a view */
  WVI_SHOWS_ALL_OF_BASE,    /* whether a view has as many elements as its base, or more */
  WVI_SUITS_A_STEP,         /* whether a scan's rows have a length at which a kernel does well to scan them */

  /* About a group. */
  WVI_START_SPACE,      /* gives it a point for each element of the value, in one dimension */
  WVI_MAP_OF_POINTS,    /* the map that counts its points */
  WVI_MAP_OF_ROWS,      /* or its rows */
  WVI_HAS_ROW_FOR_EACH, /* whether it has as many rows as the value has elements */
  WVI_TERMS_TO_UNROLL,  /* those of a sum, if they are few and the group's rows are many; else 0 */

  /* About a map to the value. Those that give a map may split the space, and give WVI_NONE if that does not
   * make it affine. */
  WVI_MAP_TO_INPUT,  /* number `detail`, through a view or a broadcast */
  WVI_MAP_TO_REGION, /* from the values of an update to their places */
  WVI_MAP_INTO_FOLD, /* to its input. A group without reduced dimensions gets some */
  WVI_MAP_TO_TERM,   /* to element `detail` of each of a fold's rows */
  WVI_MAP_TO_TABLE,  /* of a gather, for an index of 0; `detail` says whether that shares its base's memory */
  WVI_MAP_TO_INDICES, /* likewise */
  WVI_SIDE_OF_REGION, /* a wvi_side of an update's region; WVI_NONE if it is across, and cannot be cut there
                       */
  WVI_CUT_AT_SEAM, /* for one that is across: gives the next group the points beyond a seam, and copies of the
                      maps */
  WVI_MAP_TO_BLOCK,    /* for one that is inside: to the update's values */
  WVI_CAN_GATHER,      /* whether it visits each element of a gather once, by point or by row */
  WVI_GOES_ALONG_SCAN, /* wvi_map_along_scan, which may split the space and reduce a dimension */
  WVI_CAN_FOLD,        /* whether the group can compute a fold there; `detail` is the use's `in_row` */
  WVI_IS_WASTEFUL, /* whether it repeats the value's work so often that storing it first is better; likewise
                    */
  WVI_COVERS       /* whether it visits each element once for each point, or once for each row */
} wvi_question;

typedef enum { WVI_INSIDE, WVI_OUTSIDE, WVI_ACROSS } wvi_side;

/* `place` is the group or the map. */
int32_t wvi_ask(wvi_planner *p, wvi_question question, int32_t value, int32_t place, int detail);

/* Asks a guard's question again, of its group as that was before. Returns whether all comes out the same. */
bool wvi_guard_holds(wvi_planner *p, const wvi_guard *guard);

#endif
