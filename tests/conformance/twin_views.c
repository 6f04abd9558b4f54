#include "tests/conformance/twin.h"

#include <inttypes.h>

static twin *gathered(twin *result, wv_array *array, twin *a, const int64_t *places) {
  for (int64_t i = 0; i < result->size; i++) result->at[i] = a->at[places ? places[i] : i];
  result->array = array;
  result->inputs[0] = a;
  result->loose = a->loose;
  return result;
}

twin *twin_reshape(twin *a, wv_dims shape) {
  return gathered(twin_new(a->dtype, shape, "reshape"), wv_reshape(scope, a->array, shape), a, NULL);
}

twin *twin_contiguous(twin *a) {
  return gathered(twin_new(a->dtype, a->shape, "contiguous"), wv_contiguous(scope, a->array), a, NULL);
}

twin *twin_transpose(twin *a, wv_dims order) {
  const wv_dims own = dense_strides(a->shape);
  wv_dims shape = a->shape, strides = own;
  for (int d = 0; d < shape.n; d++) {
    const int64_t from = order.n < 0 ? shape.n - 1 - d : order.at[d];
    shape.at[d] = a->shape.at[from];
    strides.at[d] = own.at[from];
  }
  return gathered(twin_new(a->dtype, shape, "transpose%s", dims_text(order)),
                  wv_transpose(scope, a->array, order), a, strided_places(shape, 0, strides));
}

/* Python's rule: a negative bound counts from the end, and then it is held to where a walk can be. */
static int64_t slice_bound(int64_t bound, int64_t size, int64_t step, bool is_start) {
  const int64_t least = step < 0 ? -1 : 0, most = size + least;
  if (bound == WV_NONE) return is_start == (step > 0) ? least : most;
  if (bound < 0) bound += size;
  return bound < least ? least : bound > most ? most : bound;
}

twin *twin_slice(twin *a, int axis, int64_t start, int64_t stop, int64_t step) {
  wv_array *array = wv_slice(scope, a->array, axis, start, stop, step);
  if (axis < 0) axis += a->shape.n;
  if (step == WV_NONE) step = 1;
  start = slice_bound(start, a->shape.at[axis], step, true);
  stop = slice_bound(stop, a->shape.at[axis], step, false);
  wv_dims shape = a->shape, strides = dense_strides(shape);
  shape.at[axis] = 0;
  for (int64_t i = start; step > 0 ? i < stop : i > stop; i += step) shape.at[axis]++;
  const int64_t first = start * strides.at[axis];
  strides.at[axis] *= step;
  twin *result =
      twin_new(a->dtype, shape, "slice(axis %d from %" PRId64 " by %" PRId64 ")", axis, start, step);
  return gathered(result, array, a, strided_places(shape, first, strides));
}

twin *twin_flip(twin *a, int axis) {
  twin *result = twin_slice(a, axis, WV_NONE, WV_NONE, -1);
  result->array = wv_flip(scope, a->array, WV_DIMS(axis));
  return result;
}

twin *twin_broadcast(twin *a, wv_dims shape) {
  return gathered(twin_new(a->dtype, shape, "broadcast_to"), wv_broadcast_to(scope, a->array, shape), a,
                  broadcast_places(a, shape));
}

twin *twin_view(twin *a, wv_dtype dtype) {
  const int from = dtypes[a->dtype].size, to = dtypes[dtype].size;
  wv_dims shape = a->shape;
  if (from != to) shape.at[shape.n - 1] = shape.at[shape.n - 1] * from / to;
  char *bytes = scratch(a->size, (size_t)from);
  for (int64_t i = 0; i < a->size; i++) number_store(a->dtype, bytes + i * from, a->at[i].value);
  twin *result = twin_new(dtype, shape, "view");
  for (int64_t i = 0; i < result->size; i++) result->at[i].value = number_load(dtype, bytes + i * to);
  result->array = wv_view(scope, a->array, dtype);
  result->inputs[0] = a;
  return result;
}
