/* Views. Each is a shape with strides over the row-major positions of its input; the planner composes them
 * with the input's real layout. */
#include <inttypes.h>

#include "core/ops/unrounded.h"
#include "core/readers.h"

void wvi_whole_region(const wv_array *a, wvi_region *out) {
  out->rank = a->rank;
  out->first = 0;
  for (int i = 0; i < a->rank; i++) out->shape[i] = wvi_shape(a)[i];
  wvi_row_major_strides(out->rank, out->shape, out->strides);
}

wv_array *wvi_view(wvi_call call, wv_array *a, const wvi_region *as) {
  wv_array *base = wvi_strong(call, a);
  if (wvi_is_error(base)) return base;
  wv_array *out = wvi_checked_node(call, WVI_NODE_VIEW, a->dtype, as->rank, as->shape, &base, 1);
  if (wvi_is_error(out)) return out;
  out->first = out->size > 0 ? as->first : 0;
  for (int i = 0; i < as->rank; i++) wvi_view_strides(out)[i] = as->strides[i];
  if (a->unrounded) return wvi_unrounded_view(call, out, a, as);
  wvi_reader_join(out);
  return out;
}

/* The same elements in the same order. Only the rank and the shape of `as` need be filled in. */
static wv_array *reshaped(wvi_call call, wv_array *a, wvi_region *as) {
  as->first = 0;
  wvi_row_major_strides(as->rank, as->shape, as->strides);
  return wvi_view(call, a, as);
}

wv_array *wvi_reshape(wvi_call call, wv_array *a, int rank, const int64_t *shape) {
  if (wvi_is_error(a)) return a;
  wvi_region as;
  as.rank = rank;
  for (int i = 0; i < rank; i++) as.shape[i] = shape[i];
  wv_array *out = reshaped(call, a, &as);
  if (wvi_is_error(out) || out->size == a->size) return out;
  return WVI_REFUSE(call, WV_ERR_SHAPE, "cannot turn shape %s into %s", WVI_SHAPE_TEXT(a),
                    WVI_SHAPE_TEXT(out));
}

wv_array *wvi_in_shape(wvi_call call, wv_array *a, int rank, const int64_t *shape) {
  return wvi_has_shape(a, rank, shape) ? a : wvi_reshape(call, a, rank, shape);
}

wv_array *wv_reshape(wv_scope *s, wv_array *a, wv_dims shape) {
  const wvi_call call = {s, "reshape"};
  WVI_CHECK_INPUTS(call, a);
  WVI_REQUIRE(call, wvi_rank_check(shape.n));
  wvi_region as;
  as.rank = shape.n;
  int unknown = -1;
  for (int i = 0; i < shape.n; i++) {
    if (shape.at[i] == -1 && unknown >= 0)
      return WVI_REFUSE(call, WV_ERR_SHAPE, "shape %s has more than one -1",
                        wvi_dims_format(shape.n, shape.at).text);
    if (shape.at[i] == -1) unknown = i;
    as.shape[i] = shape.at[i] == -1 ? 1 : shape.at[i];
  }
  const bool valid = wvi_shape_check(as.rank, as.shape, a->dtype) == WV_OK;
  const int64_t known = valid ? wvi_shape_size(as.rank, as.shape) : 0;
  if (!valid || (unknown < 0 ? known != a->size : known == 0 || a->size % known != 0))
    return WVI_REFUSE(call, WV_ERR_SHAPE, "cannot turn shape %s, of %" PRId64 " elements, into %s",
                      WVI_SHAPE_TEXT(a), a->size, wvi_dims_format(shape.n, shape.at).text);
  if (unknown >= 0) as.shape[unknown] = a->size / known;
  return reshaped(call, a, &as);
}

wv_array *wv_flatten(wv_scope *s, wv_array *a, int first, int last) {
  const wvi_call call = {s, "flatten"};
  WVI_CHECK_INPUTS(call, a);
  /* A scalar flattens like a vector of one element. */
  const int rank = a->rank > 0 ? a->rank : 1;
  const int64_t *shape = a->rank > 0 ? wvi_shape(a) : &a->size;
  int from = 0, to = 0;
  WVI_REQUIRE(call, wvi_axis_index(first, rank, &from));
  WVI_REQUIRE(call, wvi_axis_index(last, rank, &to));
  if (from > to)
    return WVI_REFUSE(call, WV_ERR_ARGUMENT, "axis %d comes after axis %d in shape %s", first, last,
                      WVI_SHAPE_TEXT(a));
  wvi_region as;
  as.rank = 0;
  for (int i = 0; i < rank; i++)
    if (i <= from || i > to)
      as.shape[as.rank++] = i == from ? wvi_shape_size(to - from + 1, shape + from) : shape[i];
  return reshaped(call, a, &as);
}

wv_array *wv_expand_dims(wv_scope *s, wv_array *a, wv_dims axes) {
  const wvi_call call = {s, "expand_dims"};
  WVI_CHECK_INPUTS(call, a);
  if (axes.n < 0 || axes.n > WV_MAX_DIMS)
    return WVI_REFUSE(call, WV_ERR_ARGUMENT, "cannot insert %d axes", axes.n);
  wvi_region as;
  as.rank = a->rank + axes.n;
  uint32_t inserted = 0;
  WVI_REQUIRE(call, wvi_rank_check(as.rank));
  WVI_REQUIRE(call, wvi_axes_mask(&axes, as.rank, &inserted));
  for (int i = 0, next = 0; i < as.rank; i++) as.shape[i] = inserted >> i & 1 ? 1 : wvi_shape(a)[next++];
  return reshaped(call, a, &as);
}

wv_array *wv_squeeze(wv_scope *s, wv_array *a, wv_dims axes) {
  const wvi_call call = {s, "squeeze"};
  WVI_CHECK_INPUTS(call, a);
  uint32_t chosen = 0;
  WVI_REQUIRE(call, wvi_axes_mask(&axes, a->rank, &chosen));
  wvi_region as;
  as.rank = 0;
  for (int i = 0; i < a->rank; i++) {
    const int64_t size = wvi_shape(a)[i];
    if (chosen >> i & 1 && size == 1) continue;
    if (chosen >> i & 1 && axes.n >= 0)
      return WVI_REFUSE(call, WV_ERR_SHAPE, "axis %d of shape %s does not have size 1", i, WVI_SHAPE_TEXT(a));
    as.shape[as.rank++] = size;
  }
  return reshaped(call, a, &as);
}

static wv_array *permuted(wvi_call call, wv_array *a, const int *order) {
  wvi_region from, as;
  wvi_whole_region(a, &from);
  as.rank = from.rank;
  as.first = 0;
  for (int i = 0; i < as.rank; i++) {
    as.shape[i] = from.shape[order[i]];
    as.strides[i] = from.strides[order[i]];
  }
  return wvi_view(call, a, &as);
}

wv_array *wv_transpose(wv_scope *s, wv_array *a, wv_dims order) {
  const wvi_call call = {s, "transpose"};
  WVI_CHECK_INPUTS(call, a);
  const int rank = a->rank;
  uint32_t named = 0;
  WVI_REQUIRE(call, wvi_axes_mask(&order, rank, &named));
  if (order.n >= 0 && order.n != rank)
    return WVI_REFUSE(call, WV_ERR_ARGUMENT, "order %s does not name every axis of shape %s",
                      wvi_dims_format(order.n, order.at).text, WVI_SHAPE_TEXT(a));
  int axes[WV_MAX_DIMS] = {0};
  for (int i = 0; i < rank; i++) axes[i] = order.n < 0 ? rank - 1 - i : (int)(order.at[i] + rank) % rank;
  return permuted(call, a, axes);
}

wv_array *wv_swapaxes(wv_scope *s, wv_array *a, int first, int second) {
  const wvi_call call = {s, "swapaxes"};
  WVI_CHECK_INPUTS(call, a);
  WVI_REQUIRE(call, wvi_axis_index(first, a->rank, &first));
  WVI_REQUIRE(call, wvi_axis_index(second, a->rank, &second));
  int axes[WV_MAX_DIMS] = {0};
  for (int i = 0; i < a->rank; i++) axes[i] = i == first ? second : i == second ? first : i;
  return permuted(call, a, axes);
}

wv_array *wv_moveaxis(wv_scope *s, wv_array *a, int source, int destination) {
  const wvi_call call = {s, "moveaxis"};
  WVI_CHECK_INPUTS(call, a);
  WVI_REQUIRE(call, wvi_axis_index(source, a->rank, &source));
  WVI_REQUIRE(call, wvi_axis_index(destination, a->rank, &destination));
  int axes[WV_MAX_DIMS] = {0};
  for (int i = 0; i < a->rank; i++) {
    const int among_others = i - (i > destination);
    axes[i] = i == destination ? source : among_others + (among_others >= source);
  }
  return permuted(call, a, axes);
}

/* A slice's bound as Python takes it: from the end if negative, then clamped. */
static int64_t clamp_bound(int64_t bound, int64_t size, bool backward) {
  if (bound < 0) bound += size;
  const int64_t lowest = backward ? -1 : 0, highest = backward ? size - 1 : size;
  return bound < lowest ? lowest : bound > highest ? highest : bound;
}

/* Narrows one axis. The step is not 0 or WV_NONE, and both bounds are given. */
static void narrow(wvi_region *as, int axis, int64_t start, int64_t stop, int64_t step) {
  const bool backward = step < 0;
  start = clamp_bound(start, as->shape[axis], backward);
  stop = clamp_bound(stop, as->shape[axis], backward);
  const int64_t span = backward ? start - stop : stop - start;
  const int64_t length = span > 0 ? (span - 1) / (backward ? -step : step) + 1 : 0;
  as->shape[axis] = length;
  if (length > 0) as->first += start * as->strides[axis];
  /* A step that is never taken may be too large to multiply. */
  if (length > 1) as->strides[axis] *= step;
}

static wv_array *sliced(wvi_call call, wv_array *a, int axis, int64_t start, int64_t stop, int64_t step) {
  wvi_region as;
  wvi_whole_region(a, &as);
  narrow(&as, axis, start, stop, step);
  return wvi_view(call, a, &as);
}

wv_status wvi_slice_region(wvi_region *region, int axis, int64_t start, int64_t stop, int64_t step) {
  if (step == 0) return WVI_FAIL(WV_ERR_ARGUMENT, "the step is 0");
  if (step == WV_NONE) step = 1;
  if (start == WV_NONE) start = step > 0 ? INT64_MIN : INT64_MAX;
  if (stop == WV_NONE) stop = step > 0 ? INT64_MAX : INT64_MIN;
  narrow(region, axis, start, stop, step);
  return WV_OK;
}

wv_array *wv_slice(wv_scope *s, wv_array *a, int axis, int64_t start, int64_t stop, int64_t step) {
  const wvi_call call = {s, "slice"};
  WVI_CHECK_INPUTS(call, a);
  WVI_REQUIRE(call, wvi_axis_index(axis, a->rank, &axis));
  wvi_region as;
  wvi_whole_region(a, &as);
  WVI_REQUIRE(call, wvi_slice_region(&as, axis, start, stop, step));
  return wvi_view(call, a, &as);
}

wv_array *wv_flip(wv_scope *s, wv_array *a, wv_dims axes) {
  const wvi_call call = {s, "flip"};
  WVI_CHECK_INPUTS(call, a);
  uint32_t chosen = 0;
  WVI_REQUIRE(call, wvi_axes_mask(&axes, a->rank, &chosen));
  wvi_region as;
  wvi_whole_region(a, &as);
  for (int i = 0; i < as.rank; i++)
    if (chosen >> i & 1) narrow(&as, i, INT64_MAX, INT64_MIN, -1);
  return wvi_view(call, a, &as);
}

wv_array *wv_windows(wv_scope *s, wv_array *a, int axis, int64_t size, int64_t step) {
  const wvi_call call = {s, "windows"};
  WVI_CHECK_INPUTS(call, a);
  WVI_REQUIRE(call, wvi_axis_index(axis, a->rank, &axis));
  WVI_REQUIRE(call, wvi_rank_check(a->rank + 1));
  if (step < 1) return WVI_REFUSE(call, WV_ERR_ARGUMENT, "the step is %" PRId64 ", not 1 or more", step);
  if (size < 0 || size > wvi_shape(a)[axis])
    return WVI_REFUSE(call, WV_ERR_SHAPE, "a window of %" PRId64 " does not fit axis %d of shape %s", size,
                      axis, WVI_SHAPE_TEXT(a));
  wvi_region as;
  wvi_whole_region(a, &as);
  as.shape[as.rank] = size;
  as.strides[as.rank++] = as.strides[axis];
  as.shape[axis] = (as.shape[axis] - size) / step + 1;
  if (as.shape[axis] > 1) as.strides[axis] *= step;
  return wvi_view(call, a, &as);
}

wv_array *wvi_broadcast(wvi_call call, wv_array *a, int rank, const int64_t *shape) {
  if (wvi_is_error(a)) return a;
  wvi_region from, as;
  wvi_whole_region(a, &from);
  as.rank = rank;
  as.first = 0;
  bool fits = from.rank <= as.rank;
  for (int i = 0; i < as.rank && fits; i++) {
    const int own = i - (as.rank - from.rank);
    const bool kept = own >= 0 && from.shape[own] == shape[i];
    fits = kept || own < 0 || from.shape[own] == 1;
    as.shape[i] = shape[i];
    as.strides[i] = kept ? from.strides[own] : 0;
  }
  if (fits) return wvi_view(call, a, &as);
  return WVI_REFUSE(call, WV_ERR_SHAPE, "shape %s does not broadcast to %s", WVI_SHAPE_TEXT(a),
                    wvi_dims_format(rank, shape).text);
}

wv_array *wv_broadcast_to(wv_scope *s, wv_array *a, wv_dims shape) {
  const wvi_call call = {s, "broadcast_to"};
  WVI_CHECK_INPUTS(call, a);
  WVI_REQUIRE(call, wvi_shape_check(shape.n, shape.at, a->dtype));
  return wvi_broadcast(call, a, shape.n, shape.at);
}

/* Makes count parts, cut at `indices`, or of equal length without them. Returns NULL, or the error. */
static wv_array *cut(wvi_call call, wv_array *a, const int64_t *indices, size_t count, int axis,
                     wv_array **parts) {
  WVI_CHECK_INPUTS(call, a);
  if (!parts) return WVI_REFUSE(call, WV_ERR_ARGUMENT, "the list for the parts is NULL");
  if (count == 0) return WVI_REFUSE(call, WV_ERR_ARGUMENT, "cannot cut an axis into 0 parts");
  WVI_REQUIRE(call, wvi_axis_index(axis, a->rank, &axis));
  const int64_t size = wvi_shape(a)[axis], length = (int64_t)((uint64_t)size / count);
  if (!indices && (uint64_t)size % count != 0)
    return WVI_REFUSE(call, WV_ERR_SHAPE, "axis %d of shape %s does not divide into %zu equal parts", axis,
                      WVI_SHAPE_TEXT(a), count);
  int64_t start = 0;
  for (size_t i = 0; i < count; i++) {
    const int64_t stop = i + 1 == count ? size : indices ? indices[i] : start + length;
    parts[i] = sliced(call, a, axis, start, stop, 1);
    if (wvi_is_error(parts[i])) return parts[i];
    start = stop;
  }
  return NULL;
}

wv_status wv_split(wv_scope *s, wv_array *a, size_t count, int axis, wv_array **parts) {
  const wvi_call call = {s, "split"};
  return wvi_report_list(cut(call, a, NULL, count, axis, parts), count, parts);
}

static wv_array *cut_at(wvi_call call, wv_array *a, const int64_t *indices, size_t count, int axis,
                        wv_array **parts) {
  WVI_CHECK_INPUTS(call, a);
  if (!indices && count > 0) return WVI_REFUSE(call, WV_ERR_ARGUMENT, "the list of indices is NULL");
  return cut(call, a, indices, count + 1, axis, parts);
}

wv_status wv_split_at(wv_scope *s, wv_array *a, const int64_t *indices, size_t count, int axis,
                      wv_array **parts) {
  const wvi_call call = {s, "split_at"};
  return wvi_report_list(cut_at(call, a, indices, count, axis, parts), count + 1, parts);
}

static wv_array *unstack(wvi_call call, wv_array *a, size_t count, int axis, wv_array **parts) {
  WVI_CHECK_INPUTS(call, a);
  if (!parts && count) return WVI_REFUSE(call, WV_ERR_ARGUMENT, "the list for the parts is NULL");
  WVI_REQUIRE(call, wvi_axis_index(axis, a->rank, &axis));
  if (count != (uint64_t)wvi_shape(a)[axis])
    return WVI_REFUSE(call, WV_ERR_SHAPE, "axis %d of shape %s does not have size %zu", axis,
                      WVI_SHAPE_TEXT(a), count);
  wvi_region as = {0};
  wvi_whole_region(a, &as);
  const int64_t stride = as.strides[axis];
  as.rank--;
  for (int d = axis; d < as.rank; d++) as.shape[d] = as.shape[d + 1], as.strides[d] = as.strides[d + 1];
  for (size_t i = 0; i < count; i++, as.first += stride) {
    parts[i] = wvi_view(call, a, &as);
    if (wvi_is_error(parts[i])) return parts[i];
  }
  return NULL;
}

wv_status wv_unstack(wv_scope *s, wv_array *a, size_t count, int axis, wv_array **parts) {
  return wvi_report_list(unstack((wvi_call){s, "unstack"}, a, count, axis, parts), count, parts);
}
