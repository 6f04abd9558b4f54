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

/* The same with a's own elements, to any width. An empty axis cannot be padded. Beside each is what 1 2 3
 * becomes with 2 on each side. */
wv_array *wv_pad_edge(wv_scope *s, wv_array *a, wv_dims before, wv_dims after);      /* 1 1 1 2 3 3 3 */
wv_array *wv_pad_reflect(wv_scope *s, wv_array *a, wv_dims before, wv_dims after);   /* 3 2 1 2 3 2 1 */
wv_array *wv_pad_symmetric(wv_scope *s, wv_array *a, wv_dims before, wv_dims after); /* 2 1 1 2 3 3 2 */
wv_array *wv_pad_wrap(wv_scope *s, wv_array *a, wv_dims before, wv_dims after);      /* 2 3 1 2 3 1 2 */

/* Repeats the whole array along each axis. The shorter of `counts` and the shape gets leading ones. */
wv_array *wv_tile(wv_scope *s, wv_array *a, wv_dims counts);

/* Repeats each element along an axis. */
wv_array *wv_repeat(wv_scope *s, wv_array *a, int64_t count, int axis);

/* The same, as often as a vector of integers says for each element, or one integer for all. The call waits
 * for their sum, since the shape depends on it. A negative count is WV_ERR_VALUE. */
wv_array *wv_repeat_by(wv_scope *s, wv_array *a, wv_array *counts, int axis);

/* Moves the elements `shift` places up an axis; those that leave one end come in at the other. */
wv_array *wv_roll(wv_scope *s, wv_array *a, int64_t shift, int axis);

/* The matrices of the last two axes, with zeros above, or below, a diagonal. Diagonal 0 is the main one, and
 * positive ones lie above it. */
wv_array *wv_tril(wv_scope *s, wv_array *a, int64_t diagonal);
wv_array *wv_triu(wv_scope *s, wv_array *a, int64_t diagonal);

/* A view of a diagonal of two axes. They are removed, and the diagonal is the last axis. */
wv_array *wv_diagonal(wv_scope *s, wv_array *a, int64_t diagonal, int row_axis, int column_axis);

/* The reverse: for each row of a, a square matrix with that row on a diagonal, and zeros elsewhere. */
wv_array *wv_diag_embed(wv_scope *s, wv_array *a, int64_t diagonal);

/* As in NumPy: wv_diag_embed of a vector, and wv_diagonal of a matrix. */
wv_array *wv_diag(wv_scope *s, wv_array *a, int64_t diagonal);

WV_END_DECLS

#endif
