/* Reading and writing elements at places that a key in text, or an array of indices, gives.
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

WV_END_DECLS

#endif
