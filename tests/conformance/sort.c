/* Sorts, compared bit for bit with the C library's qsort over the oracle's numbers. */
#include "tests/conformance/sort.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Any bits, with zeros, infinities and NaNs of either sign and any payload among them. */
static void sample_part(wv_dtype dtype, char *to) {
  uint64_t bits = (uint64_t)random_between(0, UINT32_MAX) << 32 | (uint64_t)random_between(0, UINT32_MAX);
  const int size = dtypes[dtype].size;
  if (dtype == WV_BOOL) bits &= 1;
  if (is_inexact(dtype) && one_in(8)) {
    const uint64_t sign = UINT64_C(1) << (8 * size - 1),
                   fraction = (UINT64_C(1) << (dtypes[dtype].digits - 1)) - 1;
    bits = one_in(2) ? bits & sign : bits | ((sign - 1) & ~fraction);
  }
  memcpy(to, &bits, (size_t)size);
  if (one_in(4)) number_store(dtype, to, one_in(2) ? sample_whole(dtype) : sample_any(dtype));
}

host_array sample_bits(wv_dtype dtype, wv_dims shape) {
  const wv_dtype part = dtypes[dtype].part;
  const host_array a = {dtype, shape, scratch(volume(shape), (size_t)dtypes[dtype].size)};
  for (int64_t at = 0; at < volume(shape) * dtypes[dtype].size; at += dtypes[part].size)
    sample_part(part, a.bytes + at);
  return a;
}

wv_array *upload_bits(host_array a, layout how) {
  const int64_t count = volume(a.shape), size = dtypes[a.dtype].size;
  if (how == DENSE) return wv_from_host(scope, a.bytes, a.shape, a.dtype);
  const int64_t step = how == REVERSED ? -1 : how == STEPPED ? 3 : 1, first = how == REVERSED ? count - 1 : 1;
  char *spread = scratch(3 * count + 1, (size_t)size);
  for (int64_t i = 0; i < count; i++)
    memcpy(spread + (first + i * step) * size, a.bytes + i * size, (size_t)size);
  wv_array *all = wv_from_host(scope, spread, WV_DIMS(3 * count + 1), a.dtype);
  return wv_reshape(scope, wv_slice(scope, all, 0, first, step < 0 ? WV_NONE : first + count * step, step),
                    a.shape);
}

typedef struct {
  number value;
  int64_t index;
} entry;

static int compare_parts(real a, real b) { return (a > b) - (a < b); }

int compare_values(number a, number b) {
  const int a_nans = 2 * !!isnan(creall(a)) + !!isnan(cimagl(a)),
            b_nans = 2 * !!isnan(creall(b)) + !!isnan(cimagl(b));
  if (a_nans != b_nans) return a_nans - b_nans;
  const int by_real = compare_parts(creall(a), creall(b));
  return by_real ? by_real : compare_parts(cimagl(a), cimagl(b));
}

static int compare_entries(const void *first, const void *second, void *direction) {
  const entry *a = first, *b = second;
  const int order = *(int *)direction * compare_values(a->value, b->value);
  return order ? order : a->index < b->index ? -1 : 1;
}

static void sort_row(host_array a, const row_set *rows, int64_t row, int direction, entry *out) {
  for (int64_t i = 0; i < rows->length; i++)
    out[i] = (entry){
        number_load(a.dtype, a.bytes + (rows->starts[row] + rows->steps[i]) * dtypes[a.dtype].size), i};
  qsort_r(out, (size_t)rows->length, sizeof *out, compare_entries, &direction);
}

static const char *result_bytes(const char *what, wv_array *result, wv_dtype dtype, wv_dims shape) {
  if (!result || !succeeded(wv_status_of(result), what)) return NULL;
  if (wv_dtype_of(result) == dtype && same_dims(wv_shape(result), shape)) return bytes_of(result, what);
  report("%s is %s %s", what, dtypes[wv_dtype_of(result)].name, dims_text(wv_shape(result)));
  return NULL;
}

/* That the results, either of which may be NULL, are the first `kept` of each sorted row. */
static void check_order(host_array a, int axis, int64_t kept, int direction, wv_array *values,
                        wv_array *indices) {
  const char *what = text_of("%s %s along %d", dtypes[a.dtype].name, dims_text(a.shape), axis);
  wv_dims shape = a.shape;
  shape.at[axis] = kept;
  const char *got = result_bytes(what, values, a.dtype, shape);
  const int64_t *got_indices = (const int64_t *)result_bytes(what, indices, WV_INT64, shape);
  const row_set rows = rows_along(a.shape, WV_DIMS(axis)), results = rows_along(shape, WV_DIMS(axis));
  const size_t size = (size_t)dtypes[a.dtype].size;
  entry *sorted = scratch(rows.length, sizeof *sorted);
  for (int64_t row = 0; row < rows.count; row++) {
    sort_row(a, &rows, row, direction, sorted);
    for (int64_t i = 0; i < kept; i++) {
      const int64_t at = results.starts[row] + results.steps[i],
                    origin = rows.starts[row] + rows.steps[sorted[i].index];
      const bool wrong_index = got_indices && got_indices[at] != sorted[i].index;
      if (!wrong_index && (!got || memcmp(got + at * size, a.bytes + origin * size, size) == 0)) continue;
      report("%s: %s %" PRId64 " of row %" PRId64 " is not that of element %" PRId64, what,
             wrong_index ? "index" : "value", i, row, sorted[i].index);
      return;
    }
  }
}

static void check_both(host_array a, wv_array *array, int axis) {
  check_order(a, axis, a.shape.at[axis], 1, wv_sort(scope, array, axis),
              wv_argsort(scope, array, axis - a.shape.n));
}

void check_sort(wv_dtype dtype, wv_dims shape, int axis, layout how) {
  const host_array a = sample_bits(dtype, shape);
  check_both(a, upload_bits(a, how), axis);
}

void check_topk(wv_dtype dtype, wv_dims shape, int axis, int64_t k) {
  const host_array a = sample_bits(dtype, shape);
  wv_array *indices, *values = wv_topk(scope, upload_bits(a, DENSE), k, axis, &indices);
  check_order(a, axis, k, -1, values, indices);
}

/* Rows for each way to sort: by comparisons, by a radix sort in LDS, and by passes over memory. */
static void every_dtype(case_key key) {
  const int64_t length = (const int64_t[]){11, 300, 4099}[key.index],
                rows = (const int64_t[]){130, 19, 1}[key.index];
  check_sort(key.dtype, WV_DIMS(rows, length), 1, DENSE);
}

static void layouts(case_key key) {
  static const layout kinds[] = {REVERSED, OFFSET, STEPPED};
  for (int i = 0; i < COUNT_OF(kinds); i++) {
    if (settings.thrifty && i != key.index % COUNT_OF(kinds)) continue;
    check_sort(key.dtype, WV_DIMS(3, 7), 1, kinds[i]);
    check_sort(key.dtype, WV_DIMS(2, 4100), 1, kinds[i]);
  }
}

static void axes(case_key key) {
  for (int axis = 0; axis < 3; axis++) check_sort(key.dtype, WV_DIMS(5, 90, 3), axis, DENSE);
  check_sort(key.dtype, WV_DIMS(2, 1, 2, 1, 1, 1, 3, 1, 1, 1, 1, 2, 1, 1, 1, 2), 6, DENSE);
  check_sort(key.dtype, WV_DIMS(4, 1), 1, DENSE);

  const host_array row = sample_bits(key.dtype, WV_DIMS(70)), rows = sample_bits(key.dtype, WV_DIMS(3, 70));
  const size_t bytes = 70 * (size_t)dtypes[key.dtype].size;
  for (size_t i = 0; i < 3; i++) memcpy(rows.bytes + i * bytes, row.bytes, bytes);
  for (int axis = 0; axis < 2; axis++)
    check_both(rows, wv_broadcast_to(scope, upload_bits(row, DENSE), rows.shape), axis);
}

/* On each side of the lengths at which the way changes, for 4 bytes. */
static void lengths(case_key key) {
  static const int64_t edges[] = {1, 60, 96, 256, 2048, 4096};
  for (int i = 0; i < COUNT_OF(edges); i++)
    for (int more = 0; more < 2; more++)
      check_sort(key.dtype, WV_DIMS(edges[i] < 2048 ? 17 : 2, edges[i] + more), 1, DENSE);
}

/* One row that threads share, in enough spans to need a scan; then rows whose spans have several tiles. */
static void long_rows(case_key key) {
  check_sort(key.dtype, key.index ? WV_DIMS(23, 2 * 4096 + 5) : WV_DIMS(1, 140001), 1, DENSE);
}

/* The CPU leaves out a pass whose digit is the same everywhere, so any number of passes may be left. */
static void few_digits(case_key key) {
  const size_t size = (size_t)dtypes[key.dtype].size;
  for (size_t varying = 0; varying <= 3; varying++) {
    const host_array a = sample_bits(key.dtype, WV_DIMS(2, 500));
    for (size_t i = 0; i < 1000 && varying < size; i++)
      memset(a.bytes + i * size + varying, 1, size - varying);
    check_both(a, upload_bits(a, varying % 2 ? DENSE : OFFSET), 1);
    check_both(a, upload_bits(a, REVERSED), 1);
  }
}

/* Zeros of both signs, with fewer other elements than are taken, and those crowded at the end. */
static void check_few_largest(wv_dtype dtype, wv_dims shape, int axis) {
  const host_array a = sample_bits(dtype, shape);
  const int64_t count = volume(shape);
  for (int64_t i = 0; i < count - 6; i++)
    if (!one_in(200)) number_store(dtype, a.bytes + i * dtypes[dtype].size, one_in(2) ? 0.0 : -0.0);
  wv_array *indices, *values = wv_topk(scope, upload_bits(a, DENSE), 12, axis, &indices);
  check_order(a, axis, 12, -1, values, indices);
}

static void topk(case_key key) {
  check_topk(key.dtype, WV_DIMS(9, 20), 1, 20);
  check_topk(key.dtype, WV_DIMS(2, 4500), 1, 1000);
  if (settings.thrifty && key.dtype != WV_FLOAT32) return;
  check_few_largest(key.dtype, WV_DIMS(3, 1500), 1);
  if (settings.thrifty) return;
  check_few_largest(key.dtype, WV_DIMS(2048, 3), 0);
  check_topk(key.dtype, WV_DIMS(5000), 0, 30);
  check_topk(key.dtype, WV_DIMS(300, 4), 0, 1);
  check_topk(key.dtype, WV_DIMS(3, 5), 1, 0);
}

static void check_median(twin *a, wv_dims over, bool keepdims) {
  const host_array host = {a->dtype, a->shape, bytes_of(a->array, "input")};
  const row_set rows = rows_along(a->shape, over);
  twin *wanted = twin_new(floating(a->dtype), keepdims ? rows.kept : rows.dropped, "median");
  entry *sorted = scratch(rows.length, sizeof *sorted);
  for (int64_t row = 0; host.bytes && row < rows.count; row++) {
    sort_row(host, &rows, row, 1, sorted);
    const number largest = sorted[rows.length - 1].value;
    const number middle = (sorted[(rows.length - 1) / 2].value + sorted[rows.length / 2].value) / 2;
    wanted->at[row].value = has_nan(largest) ? largest : rounded(wanted->dtype, middle);
  }
  verify(twin_claim("median", wv_median(scope, a->array, over, keepdims), wanted));
}

/* Whole numbers, so that the mean of two is exact. */
static number sample_gappy(wv_dtype dtype) {
  return is_inexact(dtype) && one_in(30) ? NAN : sample_whole(dtype);
}

static void median(case_key key) {
  twin *a = twin_input(key.dtype, WV_DIMS(3, 20, 4), sample_gappy, DENSE);
  check_median(a, WV_DIMS(-1), false);
  if (settings.thrifty && key.dtype != WV_FLOAT32) return;
  check_median(a, WV_DIMS(0), true);
  check_median(a, WV_DIMS(2, 0), true);
  check_median(twin_input(key.dtype, WV_DIMS(3, 5), sample_whole, TRANSPOSED), WV_ALL_AXES, false);
  if (!settings.thrifty) check_median(a, WV_NO_DIMS, false);
}

#define IS(array, ...) verify(twin_claim(#array, array, LISTED(__VA_ARGS__)))

static void known_faults(case_key key) {
  (void)key;
  wv_scope *s = scope;
  wv_array *flipped = wv_flip(s, LISTED(WV_INT32, WV_DIMS(2, 2), 2, 1, 4, 3)->array, WV_DIMS(0));
  IS(wv_sort(s, flipped, 1), WV_INT32, WV_DIMS(2, 2), 3, 4, 1, 2);
  for (wv_dtype half = WV_FLOAT16; half <= WV_BFLOAT16; half++)
    IS(wv_sort(s, LISTED(half, WV_DIMS(3), 5, NAN, -1)->array, 0), half, WV_DIMS(3), -1, 5, NAN);
  for (int axis = 0; axis < 2; axis++) check_sort(WV_FLOAT32, WV_DIMS(3, 0), axis, DENSE);
  IS(wv_median(s, wv_zeros(s, WV_DIMS(2, 0), WV_FLOAT32), WV_DIMS(1), false), WV_FLOAT32, WV_DIMS(2), NAN,
     NAN);
}

/* Most elements share their top bytes, or all of them, so that the CPU deals a bucket again and splits cells
 * again. */
static void crowded(case_key key) {
  const host_array a = sample_bits(key.dtype, WV_DIMS(90000));
  const size_t size = (size_t)dtypes[key.dtype].size;
  for (int64_t i = 0; i < a.shape.at[0]; i++) {
    const size_t kept = one_in(10) ? size : one_in(4) ? (size_t)random_between(0, 1) : size - 2;
    memset(a.bytes + (size_t)i * size + kept, 0x41, size - kept);
  }
  check_order(a, 0, a.shape.at[0], 1, wv_sort(scope, upload_bits(a, (layout)key.variant), 0), NULL);
}

void add_sort_cases(void) {
  if (!settings.gpu) {
    add_case(FULL_ONLY, crowded, (case_key){WV_FLOAT64, 0, DENSE}, "sort/float64/crowded");
    add_case(FULL_ONLY, crowded, (case_key){WV_INT32, 0, REVERSED}, "sort/int32/crowded");
  }
  for (wv_dtype dtype = 0; dtype < DTYPE_COUNT; dtype++) {
    const char *name = dtypes[dtype].name;
    const bool common = dtype == WV_FLOAT32, unusual = dtype == WV_BFLOAT16 || dtype == WV_COMPLEX64;
    for (int i = 0; i < 3; i++)
      add_case(small_if(common || (unusual && i)), every_dtype, (case_key){dtype, i, 0}, "sort/%s/%s", name,
               (const char *[]){"tiny", "short", "long"}[i]);
    if (settings.thrifty && !common && dtype != WV_INT8 && !unusual) continue;
    add_case(small_if(common), topk, (case_key){.dtype = dtype}, "sort/%s/topk", name);
    add_case(small_if(common), median, (case_key){.dtype = dtype}, "sort/%s/median", name);
  }
  for (int i = 0; i < SIZE_CLASSES; i++) {
    const case_key key = {dtype_of_size_class(i, i), i, 0};
    const char *name = dtypes[key.dtype].name;
    add_case(FULL_ONLY, layouts, key, "sort/%s/layouts", name);
    if (settings.thrifty) continue;
    add_case(FULL_ONLY, few_digits, key, "sort/%s/few_digits", name);
    if (key.dtype != WV_FLOAT32)
      add_case(FULL_ONLY, long_rows, (case_key){.dtype = key.dtype}, "sort/%s/vector", name);
  }
  add_case(FULL_ONLY, axes, (case_key){.dtype = WV_FLOAT32}, "sort/float32/axes");
  add_case(FULL_ONLY, lengths, (case_key){.dtype = WV_FLOAT32}, "sort/float32/lengths");
  const wv_dtype long_dtype = settings.thrifty ? WV_UINT8 : WV_FLOAT32;
  add_case(FULL_ONLY, long_rows, (case_key){long_dtype, 0, 0}, "sort/spans/scanned");
  add_case(FULL_ONLY, long_rows, (case_key){long_dtype, 1, 0}, "sort/spans/rows");
  add_case(ALSO_SMALL, known_faults, (case_key){0}, "known/sort");
}
