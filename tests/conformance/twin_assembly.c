#include "tests/conformance/assembly.h"

#include <inttypes.h>

static wv_dims point_of(wv_dims shape, int64_t place) {
  wv_dims point = shape;
  for (int d = shape.n - 1; d >= 0; place /= shape.at[d--]) point.at[d] = place % shape.at[d];
  return point;
}

static answer *element(const twin *a, wv_dims point) {
  int64_t place = 0;
  for (int d = 0; d < a->shape.n; d++) place = place * a->shape.at[d] + point.at[d];
  return &a->at[place];
}

static twin *made_from(twin *result, wv_array *array, twin *a, twin *b) {
  result->array = array;
  result->inputs[0] = a;
  result->inputs[1] = b;
  return result;
}

static void paste(twin *result, twin *block, wv_dims start) {
  if (block->dtype != result->dtype) block = twin_astype(block, result->dtype);
  for (int64_t i = 0; i < block->size; i++) {
    wv_dims point = point_of(block->shape, i);
    for (int d = 0; d < point.n; d++) point.at[d] += start.at[d];
    *element(result, point) = block->at[i];
  }
}

static wv_array **arrays_of(twin *const *parts, int count) {
  wv_array **arrays = (wv_array **)scratch(count, sizeof(wv_array *));
  for (int i = 0; i < count; i++) arrays[i] = parts[i]->array;
  return arrays;
}

twin *twin_concatenate(twin *const *parts, int count, int axis) {
  twin common = *parts[0];
  for (int i = 1; i < count; i++) {
    common.dtype = twin_common_dtype(&common, parts[i]);
    common.shape.at[axis] += parts[i]->shape.at[axis];
  }
  twin *result = twin_new(common.dtype, common.shape, "concatenate(axis %d)", axis);
  wv_dims start = {.n = common.shape.n};
  for (int i = 0; i < count; start.at[axis] += parts[i++]->shape.at[axis]) paste(result, parts[i], start);
  return made_from(result, wv_concatenate(scope, arrays_of(parts, count), count, axis), parts[0],
                   parts[count - 1]);
}

twin *twin_stack(twin *const *parts, int count, int axis) {
  wv_dims shape = {.n = parts[0]->shape.n + 1};
  for (int d = 0, own = 0; d < shape.n; d++) shape.at[d] = d == axis ? 1 : parts[0]->shape.at[own++];
  twin **slabs = (twin **)scratch(count, sizeof(twin *));
  for (int i = 0; i < count; i++) slabs[i] = twin_reshape(parts[i], shape);
  return twin_claim("stack", wv_stack(scope, arrays_of(parts, count), count, axis),
                    twin_concatenate(slabs, count, axis));
}

twin *twin_slice_update(twin *a, twin *update, wv_dims start) {
  twin *result = twin_new(a->dtype, a->shape, "slice_update%s", dims_text(start));
  paste(result, a, (wv_dims){.n = start.n});
  paste(result, update, start);
  return made_from(result, wv_slice_update(scope, a->array, update->array, start), a, update);
}

twin *twin_pad(twin *a, wv_dims before, wv_dims after, twin *value) {
  wv_dims shape = a->shape;
  for (int d = 0; d < shape.n; d++) shape.at[d] += before.at[d] + after.at[d];
  twin *result = twin_new(a->dtype, shape, "pad%s", dims_text(before));
  for (int64_t i = 0; i < result->size; i++) result->at[i] = value->at[0];
  paste(result, a, before);
  return made_from(result, wv_pad(scope, a->array, before, after, value->array), a, value);
}

twin *twin_tile(twin *a, wv_dims counts) {
  wv_dims shape = {.n = a->shape.n > counts.n ? a->shape.n : counts.n};
  for (int back = 1; back <= shape.n; back++)
    shape.at[shape.n - back] = (back <= a->shape.n ? a->shape.at[a->shape.n - back] : 1) *
                               (back <= counts.n ? counts.at[counts.n - back] : 1);
  twin *result = twin_new(a->dtype, shape, "tile%s", dims_text(counts));
  for (int64_t i = 0; i < result->size; i++) {
    wv_dims point = point_of(shape, i);
    for (int d = 0; d < a->shape.n; d++) point.at[d] = point.at[d + shape.n - a->shape.n] % a->shape.at[d];
    result->at[i] = *element(a, point);
  }
  result->loose = a->loose;
  return made_from(result, wv_tile(scope, a->array, counts), a, NULL);
}

twin *twin_repeat(twin *a, int64_t count, int axis) {
  wv_dims shape = a->shape;
  shape.at[axis] *= count;
  twin *result = twin_new(a->dtype, shape, "repeat(axis %d)", axis);
  for (int64_t i = 0; i < result->size; i++) {
    wv_dims point = point_of(shape, i);
    point.at[axis] /= count;
    result->at[i] = *element(a, point);
  }
  result->loose = a->loose;
  return made_from(result, wv_repeat(scope, a->array, count, axis), a, NULL);
}

twin *twin_roll(twin *a, int64_t shift, int axis) {
  twin *result = twin_new(a->dtype, a->shape, "roll(axis %d by %" PRId64 ")", axis, shift);
  const int64_t size = a->shape.at[axis];
  for (int64_t i = 0; i < a->size; i++) {
    wv_dims point = point_of(a->shape, i);
    point.at[axis] = ((point.at[axis] + shift) % size + size) % size;
    *element(result, point) = a->at[i];
  }
  result->loose = a->loose;
  return made_from(result, wv_roll(scope, a->array, shift, axis), a, NULL);
}

twin *twin_triangle(bool lower, twin *a, int64_t diagonal) {
  twin *result = twin_new(a->dtype, a->shape, "tri%c(%" PRId64 ")", lower ? 'l' : 'u', diagonal);
  for (int64_t i = 0; i < a->size; i++) {
    const wv_dims point = point_of(a->shape, i);
    const int64_t edge = point.at[point.n - 2] + diagonal, column = point.at[point.n - 1];
    if (lower ? column <= edge : column >= edge) result->at[i] = a->at[i];
  }
  result->loose = a->loose || dtypes[a->dtype].kind == KIND_FLOAT;
  return made_from(result, (lower ? wv_tril : wv_triu)(scope, a->array, diagonal), a, NULL);
}

twin *twin_diagonal(twin *a, int64_t diagonal, int row_axis, int column_axis) {
  const int64_t row = diagonal < 0 ? -diagonal : 0, column = row + diagonal;
  wv_dims shape = {0};
  for (int d = 0; d < a->shape.n; d++)
    if (d != row_axis && d != column_axis) shape.at[shape.n++] = a->shape.at[d];
  int64_t *length = &shape.at[shape.n++];
  while (row + *length < a->shape.at[row_axis] && column + *length < a->shape.at[column_axis]) ++*length;
  twin *result = twin_new(a->dtype, shape, "diagonal(%" PRId64 ")", diagonal);
  for (int64_t i = 0; i < result->size; i++) {
    const wv_dims at = point_of(shape, i);
    wv_dims point = a->shape;
    for (int d = 0, own = 0; d < point.n; d++)
      point.at[d] = d == row_axis      ? row + at.at[at.n - 1]
                    : d == column_axis ? column + at.at[at.n - 1]
                                       : at.at[own++];
    result->at[i] = *element(a, point);
  }
  result->loose = a->loose;
  return made_from(result, wv_diagonal(scope, a->array, diagonal, row_axis, column_axis), a, NULL);
}
