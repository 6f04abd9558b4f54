/* Reductions. keepdims leaves the reduced axes in the result, with size 1. WV_ALL_AXES reduces every axis
 * and WV_NO_DIMS none. float16 and bfloat16 reduce in float32. The same calls on the same device give the
 * same bits on every run, whatever the number of threads. */
#ifndef WEAVE_REDUCE_H
#define WEAVE_REDUCE_H

#include <weave/types.h>

WV_BEGIN_DECLS

/* bool and signed integers give int64, unsigned ones uint64. Over an empty axis they give 0 and 1. */
wv_array *wv_sum(wv_scope *s, wv_array *a, wv_dims axes, bool keepdims);
wv_array *wv_prod(wv_scope *s, wv_array *a, wv_dims axes, bool keepdims);

/* Integers and bool give float32. Over an empty axis it gives NaN. */
wv_array *wv_mean(wv_scope *s, wv_array *a, wv_dims axes, bool keepdims);

/* NaN propagates. An empty axis is WV_ERR_SHAPE. */
wv_array *wv_max(wv_scope *s, wv_array *a, wv_dims axes, bool keepdims);
wv_array *wv_min(wv_scope *s, wv_array *a, wv_dims axes, bool keepdims);

/* Whether every element, or any, is not zero. */
wv_array *wv_all(wv_scope *s, wv_array *a, wv_dims axes, bool keepdims);
wv_array *wv_any(wv_scope *s, wv_array *a, wv_dims axes, bool keepdims);

/* How many elements are not zero, as int64. */
wv_array *wv_count_nonzero(wv_scope *s, wv_array *a, wv_dims axes, bool keepdims);

/* The squared deviations from the mean over (count - ddof), and its root. Integers and bool give float32;
 * complex gives real. */
wv_array *wv_var(wv_scope *s, wv_array *a, wv_dims axes, bool keepdims, int ddof);
wv_array *wv_std(wv_scope *s, wv_array *a, wv_dims axes, bool keepdims, int ddof);

/* log(sum(exp(a))) without overflow. Integers and bool give float32. Not for complex. */
wv_array *wv_logsumexp(wv_scope *s, wv_array *a, wv_dims axes, bool keepdims);

/* The int64 index of the first extreme, or of the first NaN. An empty axis is WV_ERR_SHAPE. */
wv_array *wv_argmax(wv_scope *s, wv_array *a, int axis, bool keepdims);
wv_array *wv_argmin(wv_scope *s, wv_array *a, int axis, bool keepdims);

/* exp(a) / sum(exp(a)) along an axis without overflow, and its logarithm. Types are as for wv_logsumexp. */
wv_array *wv_softmax(wv_scope *s, wv_array *a, int axis);
wv_array *wv_log_softmax(wv_scope *s, wv_array *a, int axis);

/* The same reductions of the elements that are not NaN. Where there are none, a sum is 0, a product 1, an
 * index WV_ERR_VALUE when it is computed, and the others NaN; so is a variance where there are no more than
 * ddof. */
wv_array *wv_nansum(wv_scope *s, wv_array *a, wv_dims axes, bool keepdims);
wv_array *wv_nanprod(wv_scope *s, wv_array *a, wv_dims axes, bool keepdims);
wv_array *wv_nanmean(wv_scope *s, wv_array *a, wv_dims axes, bool keepdims);
wv_array *wv_nanmax(wv_scope *s, wv_array *a, wv_dims axes, bool keepdims);
wv_array *wv_nanmin(wv_scope *s, wv_array *a, wv_dims axes, bool keepdims);
wv_array *wv_nanvar(wv_scope *s, wv_array *a, wv_dims axes, bool keepdims, int ddof);
wv_array *wv_nanstd(wv_scope *s, wv_array *a, wv_dims axes, bool keepdims, int ddof);
wv_array *wv_nanargmax(wv_scope *s, wv_array *a, int axis, bool keepdims);
wv_array *wv_nanargmin(wv_scope *s, wv_array *a, int axis, bool keepdims);

WV_END_DECLS

#endif
