/* Batching: a graph for one example is built again with a first axis on whatever depends on the example. */
#ifndef WEAVE_TRANSFORMS_VMAP_H
#define WEAVE_TRANSFORMS_VMAP_H

#include "core/transforms/rules.h"

static inline bool wvi_is_batch_of(const wv_array *batch, const wv_array *example) {
  return batch->rank && wvi_has_shape(example, batch->rank - 1, wvi_shape(batch) + 1);
}

/* A placeholder for one slice of a batch. Unlike a constant, no op looks at its value. */
wv_array *wvi_example_of(wvi_call call, const wv_array *batch);

/* wv_vmap of one output, which may be an error, for placeholders that have just been made, in this order. */
wv_array *wvi_vmap_of_new(wvi_call call, wv_array *output, wv_array *const *examples,
                          wv_array *const *batches, size_t count);

/* The rule for a node of any kind but an output. */
wvi_vmap_rule wvi_node_vmap;

/* For a sum of the products of a batched array and a shared one, which is how a matrix meets a vector. For a
 * batch of vectors that is a matrix product. NULL if this sum is none. */
wv_array *wvi_batched_contraction(const wvi_batching *product, const wv_array *sum);

#endif
