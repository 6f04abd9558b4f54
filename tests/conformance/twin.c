/* Making twins, and the index arithmetic that their ops share. */
#include "tests/conformance/twin.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

const char *const layout_names[] = {"dense", "transposed", "reversed", "offset", "stepped", "padded"};

int64_t volume(wv_dims shape) {
  int64_t product = 1;
  for (int d = 0; d < shape.n; d++) product *= shape.at[d];
  return product;
}

bool same_dims(wv_dims a, wv_dims b) {
  return a.n == b.n && memcmp(a.at, b.at, (size_t)a.n * sizeof *a.at) == 0;
}

const char *dims_text(wv_dims dims) {
  if (dims.n <= 0) return dims.n ? "(all)" : "()";
  const size_t capacity = (size_t)dims.n * 22 + 2;
  char *text = scratch(1, capacity);
  size_t used = 0;
  for (int d = 0; d < dims.n; d++)
    used += (size_t)snprintf(text + used, capacity - used, "%c%" PRId64, d ? ',' : '(', dims.at[d]);
  text[used] = ')';
  return text;
}

wv_dims dense_strides(wv_dims shape) {
  wv_dims strides = {.n = shape.n};
  int64_t stride = 1;
  for (int d = shape.n - 1; d >= 0; d--) {
    strides.at[d] = stride;
    stride *= shape.at[d];
  }
  return strides;
}

int64_t *strided_places(wv_dims shape, int64_t first, wv_dims strides) {
  int64_t *places = scratch(volume(shape), sizeof *places), done = 1;
  if (volume(shape) == 0) return places;
  places[0] = first;
  for (int d = shape.n - 1; d >= 0; d--) {
    for (int64_t i = done; i < done * shape.at[d]; i++) places[i] = places[i - done] + strides.at[d];
    done *= shape.at[d];
  }
  return places;
}

bool broadcast_shapes(wv_dims a, wv_dims b, wv_dims *both) {
  const wv_dims shorter = a.n < b.n ? a : b;
  *both = a.n < b.n ? b : a;
  for (int d = 0; d < shorter.n; d++) {
    int64_t *size = &both->at[d + both->n - shorter.n];
    if (*size == 1) *size = shorter.at[d];
    if (shorter.at[d] != 1 && shorter.at[d] != *size) return false;
  }
  return true;
}

int64_t *broadcast_places(const twin *a, wv_dims shape) {
  const wv_dims own = dense_strides(a->shape);
  wv_dims strides = {.n = shape.n};
  for (int d = 0; d < own.n; d++) strides.at[d + shape.n - own.n] = a->shape.at[d] == 1 ? 0 : own.at[d];
  return strided_places(shape, 0, strides);
}

row_set rows_along(wv_dims shape, wv_dims axes) {
  row_set rows = {.kept = shape};
  wv_dims row = shape;
  for (int d = 0; d < shape.n; d++) {
    bool reduced = axes.n < 0;
    for (int i = 0; i < axes.n; i++) reduced = reduced || axes.at[i] == d || axes.at[i] == d - shape.n;
    (reduced ? &rows.kept : &row)->at[d] = 1;
    if (!reduced) rows.dropped.at[rows.dropped.n++] = shape.at[d];
  }
  rows.count = volume(rows.kept);
  rows.length = volume(row);
  rows.starts = strided_places(rows.kept, 0, dense_strides(shape));
  rows.steps = strided_places(row, 0, dense_strides(shape));
  return rows;
}

twin *twin_new(wv_dtype dtype, wv_dims shape, const char *what, ...) {
  static int count;
  twin *t = scratch(1, sizeof *t);
  *t = (twin){.dtype = dtype, .shape = shape, .size = volume(shape), .id = ++count};
  t->at = scratch(t->size, sizeof *t->at);
  va_list arguments;
  va_start(arguments, what);
  (void)vsnprintf(t->what, sizeof t->what, what, arguments);
  va_end(arguments);
  return t;
}

twin *twin_sampled(wv_dtype dtype, wv_dims shape, sampler *sample) {
  twin *t = twin_new(dtype, shape, "input");
  for (int64_t i = 0; i < t->size; i++) t->at[i].value = sample(dtype);
  return t;
}

static wv_dims backwards(wv_dims dims) {
  wv_dims result = {.n = dims.n};
  for (int d = 0; d < dims.n; d++) result.at[d] = dims.at[dims.n - 1 - d];
  return result;
}

/* Storage of another shape, with t's elements at these places and a byte pattern between them. */
static wv_array *scattered(const twin *t, wv_dims storage, int64_t first, wv_dims strides) {
  const int size = dtypes[t->dtype].size;
  const int64_t *places = strided_places(t->shape, first, strides);
  char *bytes = memset(scratch(volume(storage), (size_t)size), 0x5b, (size_t)(volume(storage) * size));
  for (int64_t i = 0; i < t->size; i++) number_store(t->dtype, bytes + places[i] * size, t->at[i].value);
  return wv_from_host(scope, bytes, storage, t->dtype);
}

static wv_array *with_gaps(const twin *t, int64_t step) {
  const int last = t->shape.n - 1;
  wv_dims storage = t->shape;
  storage.at[last] = storage.at[last] * step + 1;
  wv_dims strides = dense_strides(storage);
  strides.at[last] = step;
  return wv_slice(scope, scattered(t, storage, 1, strides), last, 1, WV_NONE, step);
}

static wv_array *laid_out(const twin *t, layout how) {
  wv_dims strides = dense_strides(t->shape);
  switch (how) {
  case TRANSPOSED:
    strides = backwards(dense_strides(backwards(t->shape)));
    return wv_transpose(scope, scattered(t, backwards(t->shape), 0, strides), WV_ALL_AXES);
  case REVERSED:
    for (int d = 0; d < strides.n; d++) strides.at[d] = -strides.at[d];
    return wv_flip(scope, scattered(t, t->shape, t->size - 1, strides), WV_ALL_AXES);
  case OFFSET:
    return wv_reshape(
        scope, wv_slice(scope, scattered(t, WV_DIMS(t->size + 1), 1, strides), 0, 1, WV_NONE, 1), t->shape);
  case STEPPED: return with_gaps(t, 3);
  case PADDED: return with_gaps(t, 1);
  default: return scattered(t, t->shape, 0, strides);
  }
}

twin *twin_upload(twin *t, layout how) {
  if (t->shape.n == 0 && how >= STEPPED) how = OFFSET;
  t->array = laid_out(t, how);
  (void)snprintf(t->what, sizeof t->what, "%s", layout_names[how]);
  return t;
}

twin *twin_input(wv_dtype dtype, wv_dims shape, sampler *sample, layout how) {
  return twin_upload(twin_sampled(dtype, shape, sample), how);
}

twin *twin_listed(wv_dtype dtype, wv_dims shape, const number *values) {
  twin *t = twin_new(dtype, shape, "input");
  for (int64_t i = 0; i < t->size; i++)
    t->at[i].value = is_inexact(dtype) ? rounded(dtype, values[i]) : values[i];
  return twin_upload(t, DENSE);
}

twin *twin_specials(wv_dtype dtype) {
  twin *t = twin_new(dtype, WV_DIMS(special_count(dtype)), "input");
  for (int i = 0; i < t->size; i++) t->at[i].value = special_value(dtype, i);
  return twin_upload(t, DENSE);
}

twin *twin_weak(dtype_kind kind, number value) {
  const bool wide = kind == KIND_INTEGER && (creall(value) < INT32_MIN || creall(value) > INT32_MAX);
  twin *t = twin_new(wide ? WV_INT64 : promoted_with_weak(WV_BOOL, kind), WV_NO_DIMS, "weak");
  t->weak = kind;
  t->at->value = kind == KIND_INTEGER ? value : rounded(WV_COMPLEX128, value);
  t->array = kind == KIND_INTEGER ? wv_int(scope, (int64_t)creall(value))
             : kind == KIND_FLOAT ? wv_float(scope, (double)creall(value))
                                  : wv_complex(scope, (double)creall(value), (double)cimagl(value));
  return t;
}

twin *twin_claim(const char *what, wv_array *array, twin *values) {
  twin *t = twin_new(values->dtype, WV_NO_DIMS, "claim");
  const int id = t->id;
  *t = *values;
  t->id = id;
  t->array = array;
  (void)snprintf(t->what, sizeof t->what, "%s", what);
  return t;
}
