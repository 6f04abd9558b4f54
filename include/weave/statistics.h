/* Describing data: quantiles, counts, covariances, differences and tables. */
#ifndef WEAVE_STATISTICS_H
#define WEAVE_STATISTICS_H

#include <weave/types.h>

WV_BEGIN_DECLS

/* What a quantile is where it falls between two elements, as in NumPy. */
typedef enum {
  WV_QUANTILE_LINEAR, /* the usual one */
  WV_QUANTILE_LOWER,
  WV_QUANTILE_HIGHER,
  WV_QUANTILE_NEAREST, /* of two that are as near, the one at an even place */
  WV_QUANTILE_MIDPOINT
} wv_quantile_method;

/* The values below which the fractions q of the elements lie, over some axes. q may have any shape, and its
 * axes come first in the result. One outside [0, 1] is WV_ERR_VALUE when the result is computed.
 *
 * A method that picks an element keeps a's dtype; otherwise integers and bool give float32. The result is NaN
 * if any element is, or if there is none; in an integer dtype that is WV_ERR_SHAPE. Not for complex. */
wv_array *wv_quantile(wv_scope *s, wv_array *a, wv_array *q, wv_dims axes, bool keepdims,
                      wv_quantile_method method);

/* The same, and the linear quantile at one half, of the elements that are not NaN. */
wv_array *wv_nanquantile(wv_scope *s, wv_array *a, wv_array *q, wv_dims axes, bool keepdims,
                         wv_quantile_method method);
wv_array *wv_nanmedian(wv_scope *s, wv_array *a, wv_dims axes, bool keepdims);

/* How often each of the numbers below `length` occurs along the last axis of integers or bools, as int64.
 * With weights, which broadcast to a and may be NULL, it gives their sums, in the dtype that wv_sum would.
 *
 * A length of WV_NONE is one more than the largest element, which the call then waits for. When the result is
 * computed, a negative element is WV_ERR_VALUE, and one beyond the length WV_ERR_INDEX. */
wv_array *wv_bincount(wv_scope *s, wv_array *a, wv_array *weights, int64_t length);

/* How many of all the elements lie from each edge up to the next; the last bin includes its upper edge.
 * Others, and NaN, are left out. Weights are as for wv_bincount. Edges that do not ascend are WV_ERR_VALUE.
 * Not for complex. */
wv_array *wv_histogram(wv_scope *s, wv_array *a, wv_array *edges, wv_array *weights);

/* The edges of so many equal bins from the least element to the greatest, as NumPy's histogram chooses them.
 * They are float32 for floats of up to 32 bits, and else float64. An element that is not finite is
 * WV_ERR_VALUE. For a range that is known, use wv_linspace. */
wv_array *wv_histogram_bin_edges(wv_scope *s, wv_array *a, int64_t bins);

/* The covariances of variables, and their correlations. Each row is a variable: (..., m, n) gives (..., m,
 * m), and a vector gives a scalar. Sums are divided by n - ddof, for which NumPy takes 1. Integers and bool
 * give float32. */
wv_array *wv_cov(wv_scope *s, wv_array *a, int ddof);
wv_array *wv_corrcoef(wv_scope *s, wv_array *a);

/* Each element less the one before it along an axis, n times over. Integers wrap, and bools give whether they
 * differ. */
wv_array *wv_diff(wv_scope *s, wv_array *a, int n, int axis);

/* The piecewise linear function through the points (xp[i], fp[i]), at each x. xp is an ascending vector. fp
 * may be complex, and may have leading axes, which come first in the result. Below and above xp, the result
 * is `left` and `right`, or if they are NULL, the ends of fp. Integers and bool give float32. */
wv_array *wv_interp(wv_scope *s, wv_array *x, wv_array *xp, wv_array *fp, wv_array *left, wv_array *right);

WV_END_DECLS

#endif
