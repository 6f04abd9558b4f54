/* What a WVI_NODE_FOLD by WVI_OP_COMBINE has beyond other folds.
 *
 * There is a node for each part of the result, and each has all the parts of the states as its inputs.
 * Those have the combiner's types and one shape, with two or more elements along the
 * axes. The first input is read by no other fold, so the graph alone tells which nodes belong together. */
#ifndef WEAVE_CORE_COMBINING_H
#define WEAVE_CORE_COMBINING_H

#include "backend/kernel/combiner.h"
#include "core/array.h"

/* The nodes share one. Unlike a routine's, its combiner is part of a plan; its constants are not. */
typedef struct {
  wvi_params base;
  wvi_folding folding;
} wvi_combining;

/* A node's part is in its flags. */
#define WVI_PART_SHIFT 4

static inline bool wvi_combines(const wv_array *a) {
  return a->kind == WVI_NODE_FOLD && a->op == WVI_OP_COMBINE;
}
static inline int wvi_node_part(const wv_array *a) { return a->flags >> WVI_PART_SHIFT & (WV_MAX_PARTS - 1); }
static inline const wvi_folding *wvi_node_folding(const wv_array *a) {
  return &((const wvi_combining *)a->params)->folding;
}

#endif
