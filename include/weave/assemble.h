/* Making arrays from the pieces of others. */
#ifndef WEAVE_ASSEMBLE_H
#define WEAVE_ASSEMBLE_H

#include <weave/types.h>

WV_BEGIN_DECLS

/* Joins one or more arrays along an axis, in their common dtype. Their other axes must agree. */
wv_array *wv_concatenate(wv_scope *s, wv_array *const *arrays, size_t count, int axis);

/* Joins arrays of one shape along a new axis, at this place of the result. */
wv_array *wv_stack(wv_scope *s, wv_array *const *arrays, size_t count, int axis);

/* a with the block from `start` on replaced by `update`, which is cast to a's dtype. `start` has an entry for
 * each axis, which may count from the end; `update` may lack leading axes. A block that does not fit is
 * WV_ERR_INDEX. If no handle and no lazy node can reach a any more, only the block is written. */
wv_array *wv_slice_update(wv_scope *s, wv_array *a, wv_array *update, wv_dims start);

/* Adds elements before and after each axis. A list has an entry for each axis, or one for all. `value` is
 * cast to a's dtype and broadcast to the result. */
wv_array *wv_pad(wv_scope *s, wv_array *a, wv_dims before, wv_dims after, wv_array *value);

/* Repeats the whole array along each axis. The shorter of `counts` and the shape gets leading ones. */
wv_array *wv_tile(wv_scope *s, wv_array *a, wv_dims counts);

/* Repeats each element along an axis. */
wv_array *wv_repeat(wv_scope *s, wv_array *a, int64_t count, int axis);

/* Moves the elements `shift` places up an axis; those that leave one end come in at the other. */
wv_array *wv_roll(wv_scope *s, wv_array *a, int64_t shift, int axis);

/* The matrices of the last two axes, with zeros above, or below, a diagonal. Diagonal 0 is the main one, and
 * positive ones lie above it. */
wv_array *wv_tril(wv_scope *s, wv_array *a, int64_t diagonal);
wv_array *wv_triu(wv_scope *s, wv_array *a, int64_t diagonal);

/* A view of a diagonal of two axes. They are removed, and the diagonal is the last axis. */
wv_array *wv_diagonal(wv_scope *s, wv_array *a, int64_t diagonal, int row_axis, int column_axis);

WV_END_DECLS

#endif
