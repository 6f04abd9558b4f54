/* Views, and changes of layout, type and device. A view of a stored array shares its memory. */
#ifndef WEAVE_VIEW_H
#define WEAVE_VIEW_H

#include <weave/types.h>

WV_BEGIN_DECLS

/* One size may be -1. It copies only where strides cannot express the new shape. */
wv_array *wv_reshape(wv_scope *s, wv_array *a, wv_dims shape);

/* Merges the axes from first to last, both included: (0, -1) gives a vector. */
wv_array *wv_flatten(wv_scope *s, wv_array *a, int first, int last);

/* Axis i of the result is axis order.at[i] of a. WV_ALL_AXES reverses the axes. */
wv_array *wv_transpose(wv_scope *s, wv_array *a, wv_dims order);
wv_array *wv_swapaxes(wv_scope *s, wv_array *a, int first, int second);
wv_array *wv_moveaxis(wv_scope *s, wv_array *a, int source, int destination);

/* Inserts axes of size 1, at these places of the result. */
wv_array *wv_expand_dims(wv_scope *s, wv_array *a, wv_dims axes);

/* Removes these axes, which must have size 1. WV_ALL_AXES removes all that have. */
wv_array *wv_squeeze(wv_scope *s, wv_array *a, wv_dims axes);

/* Python's a[start:stop:step] on one axis. WV_NONE leaves out a bound or the step. */
wv_array *wv_slice(wv_scope *s, wv_array *a, int axis, int64_t start, int64_t stop, int64_t step);

/* Reverses the order of the elements along these axes. */
wv_array *wv_flip(wv_scope *s, wv_array *a, wv_dims axes);

/* Repeats axes of size 1, and adds leading ones, to reach the shape. */
wv_array *wv_broadcast_to(wv_scope *s, wv_array *a, wv_dims shape);

/* The shape that all these broadcast to. */
wv_status wv_broadcast_shapes(const wv_dims *shapes, size_t count, wv_dims *result);

/* Each array in the shape that they all broadcast to. On an error, results holds count error arrays. */
wv_status wv_broadcast_arrays(wv_scope *s, wv_array *const *arrays, size_t count, wv_array **results);

/* Coordinates on a grid: grids[i] has the elements of vectors[i] along axis i, and repeats them along the
 * others. `xy`, which is NumPy's default, exchanges the first two axes. Errors are as for
 * wv_broadcast_arrays. */
wv_status wv_meshgrid(wv_scope *s, wv_array *const *vectors, size_t count, bool xy, wv_array **grids);

/* Cuts an axis into count equal parts. On an error, parts holds count error arrays. */
wv_status wv_split(wv_scope *s, wv_array *a, size_t count, int axis, wv_array **parts);

/* Cuts an axis before each of count indices, into count + 1 parts. Errors are as for wv_split. */
wv_status wv_split_at(wv_scope *s, wv_array *a, const int64_t *indices, size_t count, int axis,
                      wv_array **parts);

/* The slices along an axis, without that axis. count must be its size. Errors are as for wv_split. */
wv_status wv_unstack(wv_scope *s, wv_array *a, size_t count, int axis, wv_array **parts);

/* The same values, row-major without gaps once stored. */
wv_array *wv_contiguous(wv_scope *s, wv_array *a);

/* Converts each element. Floats round to nearest, ties to even. Float to integer truncates and saturates,
 * and NaN gives 0. Integers wrap. Complex to real drops the imaginary part. To bool means "is not zero". */
wv_array *wv_astype(wv_scope *s, wv_array *a, wv_dtype dtype);

/* The same bytes as another dtype. If the sizes differ, the last axis grows or shrinks. */
wv_array *wv_view(wv_scope *s, wv_array *a, wv_dtype dtype);

/* a on the device of s. An op copies an input from elsewhere in each evaluation; this copy lasts. */
wv_array *wv_to_device(wv_scope *s, wv_array *a);

WV_END_DECLS

#endif
