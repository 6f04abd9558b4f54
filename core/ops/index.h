/* Gathers and scatters along an axis, for composite ops and gradient rules. */
#ifndef WEAVE_OPS_INDEX_H
#define WEAVE_OPS_INDEX_H

#include "backend/routines/scatter.h"
#include "core/ops/ops.h"

/* wv_take_along_axis. It makes one gather node, whose inputs are a and the indices, with one rank, and
 * whose parameters are a wvi_gather_params. wv_take is such a node between reshapes. */
wv_array *wvi_gather(wvi_call call, wv_array *a, wv_array *indices, int axis);

/* wv_take. */
wv_array *wvi_take(wvi_call call, wv_array *a, wv_array *indices, int axis);

/* The values of a, or WV_ERR_VALUE with a message that lasts for ever if a condition of the same size is
 * false anywhere. That is found while computing, as a bad index is. */
wv_array *wvi_required(wvi_call call, wv_array *a, wv_array *condition, const char *failure);

/* The inverse of wvi_gather, whose shape the updates must broadcast to. Unless they are empty, it makes one
 * scatter node, whose inputs are a, the indices and the updates, with one rank, and whose parameters are a
 * wvi_scatter_params. The updates there may still have another dtype, and axes of size 1 to broadcast. The op
 * is not WVI_SCATTER_CUSTOM. */
wv_array *wvi_scatter(wvi_call call, wvi_scatter_op op, wv_array *a, wv_array *indices, wv_array *updates,
                      int axis, wv_scatter_mode mode);

/* The inverse of wvi_take, by an operator with one part, or as wv_scatter if that is NULL. */
wv_array *wvi_scatter_slices(wvi_call call, const wv_operator *op, wv_array *a, wv_array *indices,
                             wv_array *updates, int axis, wv_scatter_mode mode);

/* A stable sort along an axis: the elements, or where they were. */
wv_array *wvi_sorted(wvi_call call, wv_array *a, int axis, bool indices, bool descending);

/* The checks that all these ops share, on sound arrays: it makes the axis one that is not negative. */
WVI_CHECKED wv_status wvi_indexing_check(const wv_array *a, const wv_array *indices, int *axis);

/* The shape of wv_take_along_axis, and that of wv_take, for checked arguments. */
WVI_CHECKED wv_status wvi_along_shape(const wv_array *a, const wv_array *indices, int axis, wv_dims *out);
WVI_CHECKED wv_status wvi_taken_shape(const wv_array *a, const wv_array *indices, int axis, wv_dims *out);

/* All the indices along one axis of an array of this rank. */
wv_array *wvi_indices_on_axis(wvi_call call, wv_array *indices, int rank, int axis);

#endif
