/* What the ops that take a wv_operator share. */
#ifndef WEAVE_OPS_OPERATOR_H
#define WEAVE_OPS_OPERATOR_H

#include "core/ops/terms.h"

/* An operator, traced for the dtypes of one call. */
typedef struct {
  int parts, arity;
  wv_dtype dtypes[WV_MAX_PARTS]; /* of the results. The combiner has float32 for a 16-bit float. */
  wvi_folding folding;
  wvi_formula apply;
  bool takes_states; /* whether the values need only a cast to be states */
} wvi_traced;

/* A caller's list of arrays. */
typedef struct {
  wv_array *const *at;
  size_t count;
} wvi_arrays;

/* The first thing that such an op does. It checks the scope, the operator and the arrays, and traces the
 * operator; it returns NULL, or else the error array that the op must return. `target` is NULL for a
 * reduction or a scan. With WV_MERGE_FOLD the values are states, and `apply` is the fold. */
wv_array *wvi_trace(wvi_call call, const wv_operator *op, const wvi_arrays *target, wvi_arrays values,
                    wv_merge_form form, wvi_traced *out);

/* apply(identity, values) as ordinary nodes, which may be errors, with the shape that the values broadcast
 * to. The last cast is left out: each part has yet to be cast to its type in the combiner. */
void wvi_lift(wvi_call call, const wvi_traced *traced, wv_array *const *values, wv_array **out_parts);

/* Replaces each part of `state` by that of apply(state, values), with the results' dtypes. */
void wvi_apply(wvi_call call, const wvi_traced *traced, wv_array **state, wv_array *const *values);

/* The shape that sound arrays broadcast to. It returns NULL, or else an error array. */
wv_array *wvi_common_shape(wvi_call call, wv_array *const *arrays, int count, wv_dims *out);

/* The two ways for such an op to end: with an error, or with results, any of which may be one. Both fill the
 * caller's `parts`, if that is not NULL, and return what the op must. */
wv_array *wvi_give_error(const wv_operator *op, wv_array *error, wv_array **parts);
wv_array *wvi_give_parts(const wv_operator *op, wv_array *const *results, wv_array **parts);

#endif
