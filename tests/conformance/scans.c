/* The built-in scans, at sizes on both sides of each change of form. */
#include "tests/conformance/scans.h"

#include <inttypes.h>

#include "tests/conformance/twin_routines.h"

/* A sum's limit, in ULPs of the sum of the magnitudes. */
#define SUM_ULPS 32

enum { REVERSE = 1, EXCLUSIVE = 2 };

static const struct {
  const char *name;
  wv_array *(*call)(wv_scope *, wv_array *, int, bool, bool);
  fold_id fold;
  op_id op;
} scans[] = {{"cumsum", wv_cumsum, FOLD_SUM, OP_ADD},
             {"cumprod", wv_cumprod, FOLD_PROD, OP_MULTIPLY},
             {"cummax", wv_cummax, FOLD_MAX, OP_MAXIMUM},
             {"cummin", wv_cummin, FOLD_MIN, OP_MINIMUM}};

static number identity_of(op_id op, wv_dtype dtype) {
  if (op == OP_ADD || op == OP_MULTIPLY) return op == OP_MULTIPLY;
  if (!is_inexact(dtype)) return op == OP_MAXIMUM ? dtypes[dtype].lowest : dtypes[dtype].highest;
  const real end = op == OP_MAXIMUM ? -INFINITY : INFINITY;
  return number_of(end, is_complex(dtype) ? end : 0);
}

twin *twin_scan(int which, twin *a, int axis, int form) {
  const op_id op = scans[which].op;
  twin *out = twin_new(fold_result_dtype(scans[which].fold, a->dtype), a->shape, "%s(axis %d, form %d)",
                       scans[which].name, axis, form);
  out->array = scans[which].call(scope, a->array, axis, form & REVERSE, !(form & EXCLUSIVE));
  out->inputs[0] = a;
  const bool adds = op == OP_ADD && is_inexact(a->dtype);
  const row_set rows = rows_along(a->shape, WV_DIMS(axis));
  for (int64_t r = 0; r < rows.count; r++) {
    number total = identity_of(op, out->dtype);
    real size = 0;
    for (int64_t e = 0; e < rows.length; e++) {
      const int64_t at = rows.starts[r] + rows.steps[form & REVERSE ? rows.length - 1 - e : e];
      const number x = a->at[at].value, before = total;
      total = adds ? total + x : oracle_map(op, out->dtype, total, x).value;
      const number value = form & EXCLUSIVE ? before : total;
      size += magnitude(x);
      out->at[at] = (answer){value, adds ? slack_of(out->dtype, SUM_ULPS, size, magnitude(value)) : 0, true};
    }
  }
  return out;
}

/* Values under which a scan keeps changing: factors that neither overflow nor reach 0, and extremes that
 * drift. */
static number element_of(op_id op, wv_dtype dtype, int64_t row, int64_t e, int64_t length) {
  if (op == OP_ADD) return is_inexact(dtype) ? sample_moderate(dtype) : sample_any(dtype);
  if (dtype == WV_BOOL) return one_in(length / 2 + 1) == (op == OP_MAXIMUM);
  if (op == OP_MULTIPLY && !is_inexact(dtype)) return wrapped(dtype, integer_of(sample_any(dtype)) | 1);
  if (op == OP_MULTIPLY)
    return (one_in(2) ? -1 : 1) * (e % 2 ? 0.5L : 2) * (is_complex(dtype) && one_in(2) ? I : 1);
  if (is_inexact(dtype) && row % 4 == 1 && e == length / 2) return NAN;
  const real drift = (float)(100 * (row % 2 ? e : length - e)) / (float)length;
  return converted(WV_COMPLEX128, dtype, drift + sample_whole(dtype));
}

static void check_scan(int which, wv_dtype dtype, wv_dims shape, int axis, layout how, int form) {
  twin *a = twin_new(dtype, shape, "input");
  const row_set rows = rows_along(shape, WV_DIMS(axis));
  for (int64_t r = 0; r < rows.count; r++)
    for (int64_t e = 0; e < rows.length; e++)
      a->at[rows.starts[r] + rows.steps[e]].value = element_of(scans[which].op, dtype, r, e, rows.length);
  verify(twin_scan(which, twin_upload(a, how), axis, form));
}

static const struct {
  const char *name;
  wv_dims shape;
  int axis;
  case_reach reach;
} shapes[] = {
    {"one", {1, {1}}, 0, FULL_ONLY},
    {"wave_33", {1, {33}}, 0, ALSO_SMALL},
    {"block_8191", {1, {8191}}, 0, FULL_ONLY},
    {"chain_20001", {1, {20001}}, 0, ALSO_SMALL},
    {"threads_200000", {1, {200000}}, 0, FULL_ONLY},
    {"rows_3", {2, {700, 3}}, 1, ALSO_SMALL},
    {"rows_12", {2, {300, 12}}, 1, FULL_ONLY},
    {"rows_1001", {2, {67, 1001}}, -1, FULL_ONLY},
    {"rows_9001", {2, {3, 9001}}, 1, FULL_ONLY},
    {"columns_5", {2, {5, 1100}}, 0, FULL_ONLY},
    {"columns_2200", {2, {2200, 65}}, 0, FULL_ONLY},
    {"few_columns", {2, {5000, 3}}, 0, ALSO_SMALL},
    {"middle", {3, {5, 70, 9}}, 1, ALSO_SMALL},
};

/* A GPU compiles each form, so there the shapes take turns at them. */
static void of_shape(case_key key) {
  for (int form = 0; form < 4; form++)
    if (!settings.thrifty || form == key.index % 4)
      check_scan(0, key.dtype, shapes[key.index].shape, shapes[key.index].axis, DENSE, form);
}

static void of_dtype(case_key key) {
  const int turn = key.index + (int)key.dtype;
  check_scan(key.index, key.dtype, turn % 3 ? WV_DIMS(5, 208) : WV_DIMS(70, 5), turn % 3 > 0, DENSE,
             turn / 2 % 4);
  if (!settings.thrifty) check_scan(key.index, key.dtype, WV_DIMS(9003), 0, DENSE, turn % 4);
}

void check_long_scans(wv_dtype dtype) {
  for (int which = 0; which < COUNT_OF(scans); which++)
    check_scan(which, dtype, WV_DIMS(9001), 0, which % 2 ? REVERSED : STEPPED, (which + (int)dtype) % 4);
}

static void of_layout(case_key key) {
  for (int axis = 0; axis < 3; axis++)
    if (!settings.thrifty || axis == key.index % 2 * 2)
      check_scan(0, key.dtype, WV_DIMS(9, 3, 40), axis, key.index, axis);
  if (!settings.thrifty) check_scan(0, key.dtype, WV_DIMS(2, 5000), 1, key.index, key.index % 4);
}

static void of_views(case_key key) {
  twin *row = twin_input(key.dtype, WV_DIMS(1, 40), sample_moderate, DENSE);
  for (int axis = 0; axis < 2; axis++) {
    expect(twin_scan(0, twin_broadcast(row, WV_DIMS(6, 40)), axis, 0));
    expect(twin_scan(2, twin_input(key.dtype, WV_DIMS(0, 4), sample_moderate, DENSE), axis, 0));
  }
  const wv_dims deep = WV_DIMS(2, 2, 2, 2, 2, 2, 2, 3, 2, 2, 2, 2, 2, 1, 2, 2);
  expect(twin_scan(0, twin_input(key.dtype, deep, sample_moderate, TRANSPOSED), 7, REVERSE));
}

/* Rows of these lengths are scanned within the kernels around them. */
static const int64_t fused_lengths[] = {16, 100, 252, 1025, 4096};

/* On whole numbers, every order of the sums gives the same. */
static twin *exact_scan(int which, twin *a) {
  twin *scanned = twin_scan(which, a, a->shape.n - 1, 0);
  for (int64_t i = 0; i < scanned->size; i++) scanned->at[i].slack = 0;
  return scanned;
}

static void fused(case_key key) {
  const int64_t length = fused_lengths[key.index];
  twin *a = twin_input(key.dtype, WV_DIMS(3, 7, length), sample_whole, (layout)key.variant);
  twin *sums = exact_scan(SCAN_SUM, twin_map(OP_SUBTRACT, a, twin_fold(FOLD_MAX, a, WV_DIMS(2), true)));
  verify(twin_fold(FOLD_MIN, twin_map(OP_SUBTRACT, a, exact_scan(SCAN_MIN, sums)), WV_DIMS(2), false));
  verify(twin_map(OP_MINIMUM, exact_scan(SCAN_SUM, a), exact_scan(SCAN_MAX, twin_flip(a, 2))));
  if (settings.thrifty && key.index != 1) return;
  /* Readers that cannot take it in: across its rows, against their order, and of a part of them. */
  verify(twin_fold(FOLD_MAX, exact_scan(SCAN_SUM, a), WV_DIMS(1), false));
  verify(twin_map(OP_NEGATIVE, twin_flip(exact_scan(SCAN_MAX, a), 2), NULL));
  verify(twin_map(OP_NEGATIVE, twin_slice(exact_scan(SCAN_SUM, a), 2, 1, length, 1), NULL));
  /* Inputs that are the same along a row, in every row, and in rows that a view cuts up. */
  verify(exact_scan(SCAN_SUM, twin_broadcast(twin_slice(a, 2, 0, 1, 1), a->shape)));
  verify(exact_scan(SCAN_SUM, twin_broadcast(twin_slice(a, 1, 0, 1, 1), a->shape)));
  verify(exact_scan(SCAN_SUM, twin_reshape(twin_slice(a, 2, 0, 15, 1), WV_DIMS(3, 105))));
}

static void check_counts(const char *what, wv_array *array, int64_t period, int64_t repeats) {
  const int64_t size = wv_size(array);
  int64_t *got = scratch(size, sizeof *got), i = 0;
  if (!succeeded(wv_read(array, got, (size_t)size, WV_INT64), what)) return;
  while (i < size && got[i] == i / repeats % period + 1) i++;
  if (i < size) report("%s: element %" PRId64 " is %" PRId64, what, i, got[i]);
}

/* Faults of the kinds that other libraries have shipped. */
static void known_faults(case_key key) {
  wv_scope *s = scope;
  wv_array *ones = wv_ones(s, WV_DIMS(settings.small ? 20000 : 1000000), WV_INT32);
  check_counts("a million ones",
               wv_cumsum(s,
                         wv_slice(s, wv_concatenate(s, WV_ARRAYS(ones, ones), 0), 0, 1, wv_size(ones) + 1, 1),
                         0, false, true),
               wv_size(ones), 1);
  check_counts("ones along axis 2",
               wv_cumsum(s, wv_ones(s, WV_DIMS(1, 48, 24, 24), key.dtype), 2, false, true), 24, 24);
  twin *zeros = LISTED(WV_INT64, WV_DIMS(3), 0, 0, 0),
       *signed_zeros = LISTED(key.dtype, WV_DIMS(3), -0.0, -0.0, 1);
  expect(twin_scan(0, zeros, 0, 0));
  expect(twin_claim("sums of -0", wv_cumsum(s, signed_zeros->array, 0, false, true), signed_zeros));
  check_counts("float16 ones",
               wv_astype(s, wv_cumsum(s, wv_ones(s, WV_DIMS(2048), WV_FLOAT16), 0, false, true), WV_INT32),
               2048, 1);
}

static const struct {
  int64_t rows, columns;
  int axis;
  bool reverse;
} big_shapes[] = {{83, 50601, 1, true}, {1, 2100001, 1, false}, {20001, 107, 1, true}, {4099, 520, 0, true}};

/* Results too large for the caches, or for a twin. Small whole numbers add up exactly in any order. */
static void big(case_key key) {
  const int64_t rows = big_shapes[key.index].rows, columns = big_shapes[key.index].columns,
                size = rows * columns;
  const int axis = big_shapes[key.index].axis;
  const bool reverse = big_shapes[key.index].reverse;
  float *wanted = scratch(size, sizeof *wanted), *got = scratch(size, sizeof *got);
  for (uint32_t i = 0; i < size; i++) wanted[i] = (float)(i * 2654435761U >> 29) - 3;
  wv_array *sums =
      wv_cumsum(scope, wv_from_host(scope, wanted, WV_DIMS(rows, columns), key.dtype), axis, reverse, true);
  if (!succeeded(wv_read(sums, got, (size_t)size, key.dtype), "cumsum")) return;
  const int64_t back = (axis ? 1 : columns) * (reverse ? -1 : 1);
  for (int64_t n = 0; n < size; n++) {
    const int64_t i = reverse ? size - 1 - n : n;
    if (axis ? n % columns > 0 : n >= columns) wanted[i] += wanted[i - back];
    if (got[i] == wanted[i]) continue;
    report("element %" PRId64 " is %g, not %g", i, got[i], wanted[i]);
    return;
  }
}

/* A fold past 2^32 elements along one row, and across rows. Each element is compared on the device. */
static void large(case_key key) {
  wv_scope *s = scope;
  const int64_t size = key.index ? (INT64_C(1) << 32) + 65536 : (INT64_C(1) << 31) + 65536,
                width = key.variant ? 65536 : 1;
  const int64_t length = size / width;
  wv_array *row = wv_reshape(s, wv_arange(s, 0, (double)length, 1, WV_INT64), WV_DIMS(-1, 1));
  wv_array *stair = wv_floor_divide(s, row, wv_int(s, length / 251 + 1));
  wv_array *on_edge = wv_equal(s, wv_remainder(s, row, wv_int(s, length / 251 + 1)), wv_int(s, 0));
  wv_array *edges = wv_astype(s, wv_where(s, on_edge, stair, wv_int(s, 0)), WV_UINT8);
  wv_array *scanned = wv_cummax(s, wv_broadcast_to(s, edges, WV_DIMS(length, width)), 0, false, true);
  double wrong = 0;
  const wv_status status = wv_item(wv_sum(s, wv_not_equal(s, scanned, stair), WV_ALL_AXES, false), &wrong);
  if (status == WV_ERR_MEMORY)
    skip_case("the device has too little memory");
  else if (succeeded(status, "cummax") && wrong != 0)
    report("%.0f elements are wrong", wrong);
}

void add_scan_cases(void) {
  for (int i = 0; i < 2 * COUNT_OF(fused_lengths); i += 1 + settings.thrifty) {
    const case_key key = {i % 4 == 1 || i % 4 == 2 ? WV_FLOAT64 : WV_FLOAT32, i / 2, i % (PADDED + 1)};
    add_case(small_if(i % 4 == 2), fused, key, "scan/fused/%d/%s", (int)fused_lengths[key.index],
             dtypes[key.dtype].name);
  }
  add_case(ALSO_SMALL, known_faults, (case_key){WV_FLOAT32, 0, 0}, "scan/known_faults");
  for (int i = 0; i < COUNT_OF(shapes); i++) {
    add_case(shapes[i].reach, of_shape, (case_key){WV_FLOAT32, i, 0}, "scan/shape/%s", shapes[i].name);
    if (!settings.thrifty && volume(shapes[i].shape) < 30000)
      add_case(FULL_ONLY, of_shape, (case_key){i % 2 ? WV_INT16 : WV_BFLOAT16, i, 0}, "scan/narrow/%s",
               shapes[i].name);
  }
  for (wv_dtype dtype = 0; dtype < DTYPE_COUNT; dtype++)
    for (int which = 0; which < COUNT_OF(scans); which++)
      if (!settings.thrifty || which == ((int)dtype + 3) % 4)
        add_case(small_if(dtype % 3 == 1), of_dtype, (case_key){dtype, which, 0}, "scan/%s/%s",
                 scans[which].name, dtypes[dtype].name);
  for (int how = TRANSPOSED; how <= PADDED; how++)
    add_case(small_if(how == REVERSED), of_layout, (case_key){WV_FLOAT32, how, 0}, "scan/layout/%s",
             layout_names[how]);
  for (int i = 0; i < (settings.thrifty ? 1 : COUNT_OF(big_shapes)); i++)
    add_case(FULL_ONLY, big, (case_key){WV_FLOAT32, i, 0}, "scan/big/%" PRId64 "x%" PRId64,
             big_shapes[i].rows, big_shapes[i].columns);
  add_case(FULL_ONLY, of_views, (case_key){WV_FLOAT32, 0, 0}, "scan/views");
  for (int i = 0; i < 4; i++)
    add_case(FULL_ONLY, large, (case_key){WV_UINT8, i / 2, i % 2}, "large/scan/2^%d/%s", 31 + i / 2,
             i % 2 ? "columns" : "row");
}
