/* Scans: each element of the result folds the elements of its axis up to it.
 *
 * `reverse` starts from the end of the axis. Unless `inclusive`, an element leaves out its own value, so the
 * first is the identity. float16 and bfloat16 are scanned in float32.
 *
 * The same calls on the same device give the same bits on every run, whatever the number of threads. Floats
 * are folded in a tree. That is more accurate than one by one, but neighbours may be rounded differently: a
 * sum of numbers that are not negative can fall by a rounding error. */
#ifndef WEAVE_SCAN_H
#define WEAVE_SCAN_H

#include <weave/operator.h>

WV_BEGIN_DECLS

/* bool and signed integers give int64, unsigned ones uint64. */
wv_array *wv_cumsum(wv_scope *s, wv_array *a, int axis, bool reverse, bool inclusive);
wv_array *wv_cumprod(wv_scope *s, wv_array *a, int axis, bool reverse, bool inclusive);

/* NaN propagates. The identities are the ends of the dtype's range: the infinities, for floats. */
wv_array *wv_cummax(wv_scope *s, wv_array *a, int axis, bool reverse, bool inclusive);
wv_array *wv_cummin(wv_scope *s, wv_array *a, int axis, bool reverse, bool inclusive);

/* The scan of any operator, which need not be commutative. See operator.h for `parts`. */
wv_array *wv_scan(wv_scope *s, wv_array *const *arrays, size_t count, int axis, bool reverse, bool inclusive,
                  const wv_operator *op, wv_array **parts);

WV_END_DECLS

#endif
