/* Reading and writing elements at places that a key in text, or an array of indices, gives; and finding
 * places.
 *
 * An array of indices may have any integer dtype, and a negative one counts from the end. One that is out of
 * range touches no memory: computing the result, or anything made from it, gives WV_ERR_INDEX with that index
 * and the axis's size. An axis of size 0 refuses any index at the call. A result that is empty for another
 * reason looks at no index. */
#ifndef WEAVE_INDEX_H
#define WEAVE_INDEX_H

#include <weave/operator.h>

WV_BEGIN_DECLS

/* A view by NumPy's basic indexing. The key is what stands between the brackets, as a printf format:
 * wv_index(s, a, "1:-1, ..., None, %d", i) is a[1:-1, ..., None, i]. An integer drops its axis, and one out
 * of range is WV_ERR_INDEX at the call. A bad key's message gives the column in the formatted key. */
wv_array *wv_index(wv_scope *s, wv_array *a, const char *key, ...) __attribute__((format(printf, 3, 4)));

/* a after a[key] = value. The value is cast to a's dtype and broadcast, and may be made from any part of a.
 * If no handle and no lazy node can reach a any more, only those elements are written. */
wv_array *wv_index_update(wv_scope *s, wv_array *a, wv_array *value, const char *key, ...)
    __attribute__((format(printf, 4, 5)));

/* The slices of a at these places of an axis, which the indices' axes replace in the result. With axis 0, it
 * looks up rows: (V,D) and (B,T) give (B,T,D). */
wv_array *wv_take(wv_scope *s, wv_array *a, wv_array *indices, int axis);

/* One element of a for each index: with axis 1, result[i][j] is a[i][indices[i][j]]. The two have one rank,
 * and broadcast against each other on the other axes. */
wv_array *wv_take_along_axis(wv_scope *s, wv_array *a, wv_array *indices, int axis);

/* NumPy's a[:, i, j]: `count` arrays of indices, for the axes from `first_axis` on. They broadcast against
 * each other, and their axes replace those axes in the result. For axes that are not neighbours, use
 * wv_moveaxis first. */
wv_array *wv_gather(wv_scope *s, wv_array *a, wv_array *const *indices, size_t count, int first_axis);

/* A view of the windows of `size` elements that start at every `step`-th place of an axis. That axis then
 * counts the windows, and a new last one runs through each: (T,C) gives ((T - size) / step + 1,C,size). A
 * window longer than the axis is WV_ERR_SHAPE. */
wv_array *wv_windows(wv_scope *s, wv_array *a, int axis, int64_t size, int64_t step);

/* What a scatter may assume about updates that go to the same element, and how it merges them. */
typedef enum {
  /* Targets may repeat. The bits are the same on every run, and 16-bit floats accumulate in float32. */
  WV_SCATTER_SHARED,
  /* The caller promises that no target repeats, and plain stores are used. A target that does repeat gets
   * some of its updates. */
  WV_SCATTER_EXCLUSIVE,
  /* Targets may repeat, and a GPU merges the updates with atomics, in any order. So floats may differ in
   * their last bits between runs, 16-bit ones are rounded at each update, and a card may take a subnormal
   * float32 for zero. What one atomic cannot hold (complex128, a tuple) runs as shared, as all does on the
   * CPU. */
  WV_SCATTER_ATOMIC
} wv_scatter_mode;

/* The inverse of wv_take: a, with the slices at these places replaced. The updates are converted to a's dtype
 * as by wv_astype, and broadcast to the shape that wv_take would give. Where a target repeats, the last
 * update in row-major order wins, in atomic mode too. a's memory is reused if nothing else can reach it. */
wv_array *wv_scatter(wv_scope *s, wv_array *a, wv_array *indices, wv_array *updates, int axis,
                     wv_scatter_mode mode);

/* The same, but each update is merged into its target as by wv_add, wv_multiply, wv_maximum or wv_minimum.
 * For a 16-bit float target, the updates are converted to float32. */
wv_array *wv_scatter_add(wv_scope *s, wv_array *a, wv_array *indices, wv_array *updates, int axis,
                         wv_scatter_mode mode);
wv_array *wv_scatter_prod(wv_scope *s, wv_array *a, wv_array *indices, wv_array *updates, int axis,
                          wv_scatter_mode mode);
wv_array *wv_scatter_max(wv_scope *s, wv_array *a, wv_array *indices, wv_array *updates, int axis,
                         wv_scatter_mode mode);
wv_array *wv_scatter_min(wv_scope *s, wv_array *a, wv_array *indices, wv_array *updates, int axis,
                         wv_scatter_mode mode);

/* The general form of those four: the updates are contributions, which an operator merges into a state. The
 * target's parts have one shape. See operator.h for what it returns. */
wv_array *wv_scatter_reduce(wv_scope *s, wv_array *const *target, size_t target_count, wv_array *indices,
                            wv_array *const *updates, size_t update_count, int axis, const wv_operator *op,
                            wv_scatter_mode mode, wv_array **parts);

/* The inverse of wv_take_along_axis, by the rules of wv_scatter in shared mode. */
wv_array *wv_put_along_axis(wv_scope *s, wv_array *a, wv_array *indices, wv_array *values, int axis);

/* The inverse of wv_gather: a[:, i, j] = updates, by the rules of wv_scatter if `op` is NULL. Otherwise the
 * updates are merged by an operator with one part, such as wv_sum_operator(). */
wv_array *wv_scatter_nd(wv_scope *s, wv_array *a, wv_array *const *indices, size_t count, wv_array *updates,
                        int first_axis, const wv_operator *op, wv_scatter_mode mode);

/* For each value, the int64 place where it would go in a vector that is in the order of wv_sort: before the
 * equal elements, or if `right` after them. Integers are compared by their exact values. If `sorted` has more
 * axes, each of its rows serves a row of values, and their leading axes broadcast. */
wv_array *wv_searchsorted(wv_scope *s, wv_array *sorted, wv_array *values, bool right);

/* Whether each element of a equals any of the candidates, which may have any shape. NaN equals none. */
wv_array *wv_isin(wv_scope *s, wv_array *a, wv_array *candidates);

/* The shapes of the rest depend on values. So each call computes a mask and waits for one count, which is all
 * that comes from a GPU to the host. A failure of that is the call's error. */

/* The int64 indices of the elements that are not zero, in row-major order: (count, ndim). */
wv_array *wv_argwhere(wv_scope *s, wv_array *a);

/* NumPy's a[mask]. The mask is bool, and has the shape of a or of its leading axes, which become one. */
wv_array *wv_masked_select(wv_scope *s, wv_array *a, wv_array *mask);

/* The distinct elements, as an ascending vector. Both zeros are one element, and so are all NaNs; the first
 * stands for them. Each of the others may be NULL, or gets int64 (an error array on an error): where in the
 * flattened a each element first is; which of them each element of a is, in a's shape; and how often each
 * occurs. */
wv_array *wv_unique(wv_scope *s, wv_array *a, wv_array **first, wv_array **inverse, wv_array **counts);

WV_END_DECLS

#endif
