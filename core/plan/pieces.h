/* Reading a concatenation, a roll or a pad without storing it.
 *
 * Each of those is a chain of updates that fill gaps, and which block a point reads depends on the point. So
 * the group that needs it is cut at the seams, into pieces that each read one block through a plain affine
 * map. For `roll(a, 1) - a` they are `a[-1:] - a[:1]` and `a[:-1] - a[1:]`. The pieces write different parts
 * of the same results, and share a launch. */
#ifndef WEAVE_PLAN_PIECES_H
#define WEAVE_PLAN_PIECES_H

#include "core/plan/planner.h"

/* Has every group that asks for such an update ask for a block instead, if they all can. It may move the
 * lists of groups, maps and uses, and take the room that was reserved in them. */
bool wvi_read_blocks(wvi_planner *p, int32_t update);

#endif
