/* The same node on other inputs. */
#ifndef WEAVE_TRANSFORMS_REBUILD_H
#define WEAVE_TRANSFORMS_REBUILD_H

#include "core/ops/ops.h"

/* How each result's shape differs from the node's own. */
typedef struct {
  int64_t batch; /* the size of a new first axis; 0 if there is none */
  bool merged;   /* that axis and the old first one are made one */
} wvi_growth;

#define WVI_SAME_SHAPE ((wvi_growth){0, false})

/* For any node with inputs but a composite; a constant comes out as zeros. The inputs may be errors, and
 * otherwise have the dtypes of the node's own. With a new axis, a fold keeps it, and a view or an update
 * steps along it by the size of the array that its region lies in. */
wv_array *wvi_rebuild(wvi_call call, wv_array *node, wv_array *const *in, int count, wvi_growth growth);

/* Whether it is a block of a concatenation. Its second input has the blocks before it, and the planner takes
 * those together, so a transform builds them all again. */
static inline bool wvi_fills_gap(const wv_array *a) {
  return a->kind == WVI_NODE_UPDATE && a->flags & WVI_FILLS_GAP;
}

/* Gives a node that the caller has just made other parameters, and takes them over. */
void wvi_replace_params(wv_array *made, wvi_params *params);

#endif
