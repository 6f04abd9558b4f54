/* Numbers that are rounded only by the op that consumes them.
 *
 * A weak scalar keeps its value in int64, float64 or complex128, and so does the result of an op on such
 * scalars, which the host works out. A view of one, or a choice between two, is an ordinary node of its own
 * dtype that also has a palette: the few exact values that its elements stand for. An op of another dtype
 * looks them up there. */
#ifndef WEAVE_OPS_UNROUNDED_H
#define WEAVE_OPS_UNROUNDED_H

#include "core/ops/ops.h"

/* Takes the node of an elementwise op on exact scalars, and gives the exact scalar that stands for it. */
wv_array *wvi_exact_result(wvi_call call, wv_array *made, wv_array *const *inputs);

/* Each takes a node that the caller has just made from unrounded arrays, and gives it a palette. */
wv_array *wvi_unrounded_view(wvi_call call, wv_array *view, wv_array *a, const wvi_region *region);
wv_array *wvi_unrounded_choice(wvi_call call, wv_array *made, wv_array *condition, wv_array *a, wv_array *b);

/* Takes a node with the same values as `a`, and gives one that is as unrounded as that. */
wv_array *wvi_as_unrounded_as(wvi_call call, wv_array *made, wv_array *a);

/* The exact values of a float or complex array with a palette, each rounded once to the dtype. */
wv_array *wvi_round_palette(wvi_call call, wv_array *a, wv_dtype dtype);

#endif
