/* Ops that put blocks together. Each block is computed straight into its place in the result, or within the
 * kernel that reads it. */
#include <inttypes.h>

#include "core/ops/ops.h"
#include "core/ops/promote.h"

/* Puts a block into a box of an array whose elements there are undefined. */
static wv_array *fill_gap(wvi_call call, wv_array *so_far, const wv_array *like, const wvi_region *box,
                          wv_array *block) {
  if (so_far && wvi_is_error(so_far)) return so_far;
  wv_array *out = wvi_fill_region(call, so_far, like, box, block);
  if (!wvi_is_error(out)) out->flags = WVI_FILLS_GAP;
  return out;
}

/* Writes the next blocks along an axis of `like`, which stands for the result's shape and dtype. */
typedef struct {
  wv_array *like, *written;
  wvi_region place;
  int axis;
} joint;

static joint start_joint(wvi_call call, wv_dtype dtype, int rank, const int64_t *shape, int axis) {
  joint j = {.like = wvi_full(call, rank, shape, 0, dtype), .axis = axis};
  if (j.like->size == 0) /* or it is an error */
    j.written = j.like;
  else
    wvi_whole_region(j.like, &j.place);
  return j;
}

static void add_block(wvi_call call, joint *j, wv_array *block) {
  if (j->like->size == 0 || (j->written && wvi_is_error(j->written))) return;
  if (wvi_is_error(block)) j->written = block;
  if (block->size == 0) return;
  j->place.shape[j->axis] = wvi_shape(block)[j->axis];
  j->written = fill_gap(call, j->written, j->like, &j->place, block);
  j->place.first += j->place.shape[j->axis] * j->place.strides[j->axis];
}

static wv_status check_list(wv_array *const *arrays, size_t count) {
  if (count == 0) return WVI_FAIL(WV_ERR_ARGUMENT, "there are no arrays");
  return arrays ? WV_OK : WVI_FAIL(WV_ERR_ARGUMENT, "the list of %zu arrays is NULL", count);
}

/* That the shapes agree on every axis but one, or on all if that is -1. */
static wv_status check_shapes(wv_array *const *arrays, size_t count, int axis) {
  const wv_array *first = arrays[0];
  for (size_t i = 1; i < count; i++) {
    bool agree = arrays[i]->rank == first->rank;
    for (int d = 0; agree && d < first->rank; d++)
      agree = d == axis || wvi_shape(arrays[i])[d] == wvi_shape(first)[d];
    if (agree) continue;
    if (axis < 0)
      return WVI_FAIL(WV_ERR_SHAPE, "shapes %s and %s differ", WVI_SHAPE_TEXT(first),
                      WVI_SHAPE_TEXT(arrays[i]));
    return WVI_FAIL(WV_ERR_SHAPE, "shapes %s and %s differ in more than axis %d", WVI_SHAPE_TEXT(first),
                    WVI_SHAPE_TEXT(arrays[i]), axis);
  }
  return WV_OK;
}

wv_array *wv_concatenate(wv_scope *s, wv_array *const *arrays, size_t count, int axis) {
  const wvi_call call = {s, "concatenate"};
  WVI_REQUIRE(call, check_list(arrays, count));
  WVI_CHECK_LIST(call, arrays, count);
  WVI_REQUIRE(call, wvi_axis_index(axis, arrays[0]->rank, &axis));
  WVI_REQUIRE(call, check_shapes(arrays, count, axis));
  wv_dims shape = wv_shape(arrays[0]);
  for (size_t i = 1; i < count; i++)
    if (__builtin_add_overflow(shape.at[axis], wvi_shape(arrays[i])[axis], &shape.at[axis]))
      return WVI_REFUSE(call, WV_ERR_SHAPE, "the result is too large: axis %d has 2^63 elements or more",
                        axis);
  joint j = start_joint(call, wvi_promote_list(arrays, count), shape.n, shape.at, axis);
  for (size_t i = 0; i < count; i++) add_block(call, &j, arrays[i]);
  return j.written;
}

wv_array *wv_stack(wv_scope *s, wv_array *const *arrays, size_t count, int axis) {
  const wvi_call call = {s, "stack"};
  WVI_REQUIRE(call, check_list(arrays, count));
  WVI_CHECK_LIST(call, arrays, count);
  WVI_REQUIRE(call, check_shapes(arrays, count, -1));
  const int rank = arrays[0]->rank + 1;
  WVI_REQUIRE(call, wvi_rank_check(rank));
  WVI_REQUIRE(call, wvi_axis_index(axis, rank, &axis));
  int64_t shape[WV_MAX_DIMS];
  for (int d = 0; d < rank; d++) shape[d] = d == axis ? (int64_t)count : wvi_shape(arrays[0])[d - (d > axis)];
  const wv_dtype dtype = wvi_promote_list(arrays, count);
  joint j = start_joint(call, dtype, rank, shape, axis);
  shape[axis] = 1;
  for (size_t i = 0; i < count; i++)
    add_block(call, &j, wvi_reshape(call, wvi_convert(call, arrays[i], dtype), rank, shape));
  return j.written;
}

wv_array *wv_roll(wv_scope *s, wv_array *a, int64_t shift, int axis) {
  const wvi_call call = {s, "roll"};
  WVI_CHECK_INPUTS(call, a);
  WVI_REQUIRE(call, wvi_axis_index(axis, a->rank, &axis));
  const int64_t size = wvi_shape(a)[axis];
  shift = size ? shift % size : 0;
  if (shift == 0) return wvi_reshape(call, a, a->rank, wvi_shape(a));
  if (shift < 0) shift += size;
  joint j = start_joint(call, a->dtype, a->rank, wvi_shape(a), axis);
  wvi_region part;
  wvi_whole_region(a, &part);
  part.first = (size - shift) * part.strides[axis];
  part.shape[axis] = shift;
  add_block(call, &j, wvi_view(call, a, &part));
  part.first = 0;
  part.shape[axis] = size - shift;
  add_block(call, &j, wvi_view(call, a, &part));
  return j.written;
}

wv_array *wv_slice_update(wv_scope *s, wv_array *a, wv_array *update, wv_dims start) {
  const wvi_call call = {s, "slice_update"};
  WVI_CHECK_INPUTS(call, a, update);
  if (start.n != a->rank)
    return WVI_REFUSE(call, WV_ERR_ARGUMENT, "the start has %d entries, but shape %s has %d axes", start.n,
                      WVI_SHAPE_TEXT(a), a->rank);
  if (update->rank > a->rank)
    return WVI_REFUSE(call, WV_ERR_SHAPE, "shape %s has more axes than %s", WVI_SHAPE_TEXT(update),
                      WVI_SHAPE_TEXT(a));
  wvi_region block;
  wvi_whole_region(a, &block);
  for (int d = 0, own = update->rank - a->rank; d < a->rank; d++, own++) {
    const int64_t size = wvi_shape(a)[d], from = start.at[d] < 0 ? start.at[d] + size : start.at[d];
    block.shape[d] = own < 0 ? 1 : wvi_shape(update)[own];
    if (from < 0 || from > size - block.shape[d])
      return WVI_REFUSE(call, WV_ERR_INDEX, "shape %s from %s on does not fit in shape %s",
                        WVI_SHAPE_TEXT(update), wvi_dims_format(start.n, start.at).text, WVI_SHAPE_TEXT(a));
    if (from < size) block.first += from * block.strides[d];
  }
  return wvi_update(call, a, &block, wvi_convert(call, update, a->dtype));
}

/* Spreads a single width over all the axes. */
static wv_status check_widths(wv_dims *widths, const wv_array *a) {
  if (widths->n != 1 && widths->n != a->rank)
    return WVI_FAIL(WV_ERR_ARGUMENT, "%d widths do not go with shape %s", widths->n, WVI_SHAPE_TEXT(a));
  for (int d = 0; d < a->rank; d++) {
    if (widths->n == 1) widths->at[d] = widths->at[0];
    if (widths->at[d] < 0) return WVI_FAIL(WV_ERR_ARGUMENT, "width %" PRId64 " is negative", widths->at[d]);
  }
  return WV_OK;
}

wv_array *wv_pad(wv_scope *s, wv_array *a, wv_dims before, wv_dims after, wv_array *value) {
  const wvi_call call = {s, "pad"};
  WVI_CHECK_INPUTS(call, a, value);
  WVI_REQUIRE(call, check_widths(&before, a));
  WVI_REQUIRE(call, check_widths(&after, a));
  wv_dims shape = wv_shape(a);
  for (int d = 0; d < shape.n; d++)
    if (__builtin_add_overflow(shape.at[d], before.at[d], &shape.at[d]) ||
        __builtin_add_overflow(shape.at[d], after.at[d], &shape.at[d]))
      return WVI_REFUSE(call, WV_ERR_SHAPE, "the result is too large: axis %d has 2^63 elements or more", d);
  WVI_REQUIRE(call, wvi_shape_check(shape.n, shape.at, a->dtype));
  wv_array *ground = wvi_broadcast(call, wvi_convert(call, value, a->dtype), shape.n, shape.at);
  if (wvi_is_error(ground) || a->size == 0) return ground;
  /* The border is two slabs for each axis, around what the axes before it have left. */
  wv_array *out = NULL;
  wvi_region rest;
  wvi_whole_region(ground, &rest);
  for (int d = 0; d < shape.n; d++) {
    wvi_region slab = rest;
    slab.shape[d] = before.at[d];
    if (before.at[d]) out = fill_gap(call, out, ground, &slab, wvi_view(call, ground, &slab));
    slab.first += (shape.at[d] - after.at[d]) * slab.strides[d];
    slab.shape[d] = after.at[d];
    if (after.at[d]) out = fill_gap(call, out, ground, &slab, wvi_view(call, ground, &slab));
    rest.first += before.at[d] * rest.strides[d];
    rest.shape[d] = wvi_shape(a)[d];
  }
  return fill_gap(call, out, ground, &rest, a);
}
