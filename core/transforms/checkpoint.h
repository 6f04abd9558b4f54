/* Checkpoints. A gradient that comes to one copies the nodes between its inputs and its output, and the rules
 * of those then read the copies. Nothing lazy reads the first values any more, so an evaluation frees them.
 */
#ifndef WEAVE_TRANSFORMS_CHECKPOINT_H
#define WEAVE_TRANSFORMS_CHECKPOINT_H

#include "core/ops/ops.h"
#include "core/transforms/tape.h"

/* What the checkpoints have made of a record. */
typedef struct {
  wv_array *copy;    /* the same node on copies; for a composite, its formula */
  wv_array *barrier; /* if copies start from it: its values, which they read through this */
  int32_t visitor;   /* the place of the last checkpoint that came to it, which is never 0 */
  bool is_new;       /* and whether that one made either */
} wvi_recomputed;

/* Fills in the list, which has an entry for each record, for the checkpoint at a place. Returns NULL, or an
 * error. */
wv_array *wvi_recompute(wvi_call call, const wvi_tape *tape, int32_t checkpoint, wvi_recomputed *list);

/* The array to read for a node's values. Unless it is wanted as an input, it is the same kind of node. */
static inline wv_array *wvi_recomputed_value(const wvi_recomputed *r, wv_array *node, bool as_input) {
  if (as_input && r->barrier) return r->barrier;
  return r->copy && (as_input || node->kind != WVI_NODE_COMPOSITE) ? r->copy : node;
}

/* A move with the role WVI_BARRIER. */
wv_array *wvi_barrier(wvi_call call, wv_array *a);

#endif
