/* Sorting, and what follows from it. Every dtype can be sorted, and the order is NumPy's: -0 equals +0, and
 * all NaNs are equal and larger than any number. Complex numbers go by the real part, then by the imaginary
 * one; after them come those whose imaginary part is NaN, those whose real part is, and those with both.
 * Every device gives the same bits. */
#ifndef WEAVE_SORT_H
#define WEAVE_SORT_H

#include <weave/types.h>

WV_BEGIN_DECLS

/* The elements in ascending order along an axis. Equal ones keep their order, and all keep their bits. */
wv_array *wv_sort(wv_scope *s, wv_array *a, int axis);

/* The int64 indices along the axis that wv_sort takes its elements from. */
wv_array *wv_argsort(wv_scope *s, wv_array *a, int axis);

/* The elements, or their int64 indices, with the one that wv_sort puts at place `kth` there, none larger
 * before it and none smaller after it. A negative place counts from the end; one out of range is
 * WV_ERR_INDEX. */
wv_array *wv_partition(wv_scope *s, wv_array *a, int64_t kth, int axis);
wv_array *wv_argpartition(wv_scope *s, wv_array *a, int64_t kth, int axis);

/* The k largest elements along an axis, largest first; of equal ones, the first comes first. `indices` may be
 * NULL, or gets their int64 indices (an error array on an error). A k beyond the axis is WV_ERR_SHAPE. */
wv_array *wv_topk(wv_scope *s, wv_array *a, int64_t k, int axis, wv_array **indices);

/* The middle element over some axes, or the mean of the middle two. It is NaN if any element is, or if there
 * is none. Axes, keepdims and the result's dtype are as for wv_mean. */
wv_array *wv_median(wv_scope *s, wv_array *a, wv_dims axes, bool keepdims);

WV_END_DECLS

#endif
