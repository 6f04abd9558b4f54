/* Faults of the kinds that other array libraries have shipped. The right values are written out. */
#include "tests/conformance/twin.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define VECTOR(dtype, ...) LISTED(dtype, WV_DIMS(COUNT_OF(((const number[]){__VA_ARGS__}))), __VA_ARGS__)
#define SCALAR(dtype, value) LISTED(dtype, WV_NO_DIMS, value)
#define IS(array, values) verify(twin_claim(#array, array, values))

static wv_array *counting(wv_dims shape, wv_dtype dtype) {
  twin *t = twin_new(dtype, shape, "input");
  for (int64_t i = 0; i < t->size; i++) t->at[i].value = (real)i;
  return twin_upload(t, DENSE)->array;
}

static number sample_one(wv_dtype dtype) { return converted(WV_BOOL, dtype, 1); }
static wv_array *stored_ones(int64_t count, wv_dtype dtype) {
  return twin_input(dtype, WV_DIMS(count), sample_one, DENSE)->array;
}

static void views(case_key key) {
  (void)key;
  wv_scope *s = scope;
  wv_array *flipped = wv_flip(s, counting(WV_DIMS(2, 65), WV_FLOAT32), WV_DIMS(0));
  IS(wv_sum(s, flipped, WV_DIMS(1), false), VECTOR(WV_FLOAT32, 6305, 2080));
  wv_array *reversed = wv_flip(s, VECTOR(WV_FLOAT32, 1, 2, 3)->array, WV_DIMS(0));
  IS(wv_multiply(s, wv_int(s, 3), reversed), VECTOR(WV_FLOAT32, 9, 6, 3));
  wv_array *rest =
      wv_reshape(s, wv_slice(s, counting(WV_DIMS(7), WV_INT32), 0, 1, WV_NONE, 1), WV_DIMS(2, 3));
  IS(wv_slice(s, rest, 1, 0, 2, 1), LISTED(WV_INT32, WV_DIMS(2, 2), 1, 2, 4, 5));
  wv_array *turned = wv_transpose(s, counting(WV_DIMS(2, 3), WV_FLOAT32), WV_ALL_AXES);
  IS(wv_sum(s, turned, WV_ALL_AXES, false), SCALAR(WV_FLOAT32, 15));
  wv_array *column = LISTED(WV_INT32, WV_DIMS(2, 1), 1, 2)->array,
           *row = LISTED(WV_INT32, WV_DIMS(1, 2), 4, 8)->array;
  IS(wv_bitwise_or(s, column, row), LISTED(WV_INT32, WV_DIMS(2, 2), 5, 9, 6, 10));
  twin *held = VECTOR(WV_INT32, 1, 2, 3);
  IS(wv_where(s, VECTOR(WV_BOOL, 1, 0, 0)->array, wv_int(s, 9), held->array), VECTOR(WV_INT32, 9, 2, 3));
  wv_array *nine = VECTOR(WV_INT32, 9)->array, *place = VECTOR(WV_INT64, 0)->array;
  IS(wv_slice_update(s, held->array, nine, WV_DIMS(0)), VECTOR(WV_INT32, 9, 2, 3));
  IS(wv_scatter(s, held->array, place, nine, 0, WV_SCATTER_EXCLUSIVE), VECTOR(WV_INT32, 9, 2, 3));
  verify(held);
}

static void reductions(case_key key) {
  (void)key;
  wv_scope *s = scope;
  wv_array *gappy = VECTOR(WV_FLOAT32, 2, NAN, 7, NAN)->array;
  IS(wv_argmax(s, gappy, 0, false), SCALAR(WV_INT64, 1));
  IS(wv_argmin(s, gappy, 0, false), SCALAR(WV_INT64, 1));
  IS(wv_max(s, VECTOR(WV_FLOAT32, 4, NAN)->array, WV_ALL_AXES, false), SCALAR(WV_FLOAT32, NAN));
  IS(wv_max(s, VECTOR(WV_FLOAT32, NAN, 4)->array, WV_ALL_AXES, false), SCALAR(WV_FLOAT32, NAN));
  IS(wv_mean(s, stored_ones(70000, WV_FLOAT16), WV_ALL_AXES, false), SCALAR(WV_FLOAT16, 1));
  IS(wv_sum(s, VECTOR(WV_UINT8, 200, 200, 200)->array, WV_ALL_AXES, false), SCALAR(WV_UINT64, 600));
  wv_array *none = counting(WV_DIMS(0, 4), WV_FLOAT32);
  IS(wv_max(s, none, WV_DIMS(1), false), twin_new(WV_FLOAT32, WV_DIMS(0), "empty"));
  if (wv_status_of(wv_max(s, none, WV_DIMS(0), false)) != WV_ERR_SHAPE)
    report("max of nothing is not WV_ERR_SHAPE");
  for (int wave = 32; wave <= 64; wave *= 2)
    for (int length = wave - 1; length <= wave + 1; length++)
      IS(wv_sum(s, stored_ones(length, WV_FLOAT32), WV_ALL_AXES, false), SCALAR(WV_FLOAT32, length));
}

/* The lowest value has no opposite, also where a kernel widens both it and the result. */
static void widened_negation(case_key key) {
  const real lowest = dtypes[key.dtype].lowest;
  twin *a = twin_flip(VECTOR(key.dtype, 5, lowest, -1, lowest), 0), *zero = twin_map(OP_IMAG, a, NULL);
  twin *results[] = {twin_map(OP_NEGATIVE, a, NULL), twin_map(OP_ABS, a, NULL),
                     twin_map(OP_SUBTRACT, zero, a),
                     twin_map(OP_MULTIPLY, a, twin_map(OP_BITWISE_INVERT, zero, NULL))};
  for (int i = 0; i < COUNT_OF(results); i++) expect(twin_astype(results[i], WV_INT64));
  expect(twin_astype(a, WV_INT64));
}

/* A negative number that a kernel widens to an unsigned type is large, though few of its bits differ. */
static void widened_division(case_key key) {
  twin *a = twin_astype(VECTOR(WV_INT8, -1, -128, 127, -45, -3), key.dtype);
  twin *divisors[] = {VECTOR(WV_UINT8, 1, 3, 127, 255, 7), VECTOR(WV_INT8, 2, -1, -128, -46, 5)};
  for (int i = 0; i < COUNT_OF(divisors); i++) {
    expect(twin_map(OP_FLOOR_DIVIDE, a, twin_astype(divisors[i], key.dtype)));
    expect(twin_map(OP_REMAINDER, twin_astype(VECTOR(WV_INT16, -1, -32768, 32767, -45, -3), key.dtype),
                    twin_astype(divisors[i], key.dtype)));
  }
}

static void elementwise(case_key key) {
  (void)key;
  wv_scope *s = scope;
  wv_array *above = VECTOR(WV_INT32, -9, 5)->array, *below = VECTOR(WV_INT32, 4, 0)->array;
  IS(wv_floor_divide(s, above, below), VECTOR(WV_INT32, -3, 0));
  IS(wv_remainder(s, above, below), VECTOR(WV_INT32, 3, 0));
  wv_array *narrowed = wv_astype(s, VECTOR(WV_FLOAT32, 65519, 65520)->array, WV_FLOAT16);
  IS(wv_astype(s, narrowed, WV_FLOAT32), VECTOR(WV_FLOAT32, 65504, INFINITY));
  wv_array *nans = wv_from_host(s, (const uint32_t[]){0x7f800001, 0x7fffffff}, WV_DIMS(2), WV_FLOAT32);
  IS(wv_astype(s, nans, WV_BFLOAT16), VECTOR(WV_BFLOAT16, NAN, NAN));
  IS(wv_astype(s, nans, WV_FLOAT16), VECTOR(WV_FLOAT16, NAN, NAN));
  IS(wv_exp(s, VECTOR(WV_BFLOAT16, 12)->array), VECTOR(WV_BFLOAT16, 162816));
  IS(wv_nan_to_num(s, VECTOR(WV_FLOAT16, INFINITY, -INFINITY)->array), VECTOR(WV_FLOAT16, 65504, -65504));
  wv_array *third = wv_multiply(s, VECTOR(WV_FLOAT32, 1)->array, wv_float(s, 1.0 / 3));
  IS(wv_view(s, third, WV_UINT32), VECTOR(WV_UINT32, 0x3eaaaaab));
  twin *powers = VECTOR(WV_COMPLEX64, number_of(-1.55377L, -0.64359L), 0);
  powers->at[0].slack = 1e-5;
  IS(wv_power(s, VECTOR(WV_COMPLEX64, number_of(-1, 1), 0)->array, VECTOR(WV_COMPLEX64, 1.5, 3)->array),
     powers);
}

/* One element more than a grid of 65536 blocks of 256 threads. */
static void capped_grid(case_key key) {
  (void)key;
  const int64_t count = 16777217;
  wv_array *zeros = wv_from_host(scope, scratch(count + 1, 1), WV_DIMS(count + 1), WV_UINT8);
  const char *bytes =
      bytes_of(wv_add(scope, wv_slice(scope, zeros, 0, 1, WV_NONE, 1), wv_int(scope, 1)), "add");
  for (int64_t i = 0; bytes && i < count; i++)
    if (bytes[i] != 1) report("0 + 1 is %d at %lld", bytes[i], (long long)i);
}

static void deep_graph(case_key key) {
  (void)key;
  const int depth = settings.small ? 5000 : 1000000;
  for (int evaluated = 0; evaluated < 2; evaluated++) {
    wv_array *total = SCALAR(WV_INT32, 0)->array, *one = wv_int(scope, 1);
    for (int i = 0; i < depth; i++) total = wv_add(scope, total, one);
    wv_retain(total);
    start_afresh();
    if (evaluated) IS(total, SCALAR(WV_INT32, depth));
    wv_release(total);
  }
}

/* Each level is let go as it is made, so only the graph holds it. */
static wv_array *split_and_joined(int depth) {
  wv_array *total = wv_retain(VECTOR(WV_INT32, 0, 0)->array), *halves[2];
  for (int i = 0; i < depth; i++) {
    wv_scope *s = wv_scope_open(settings.device);
    (void)wv_split(s, wv_add(s, total, wv_int(s, 1)), 2, 0, halves);
    wv_release(total);
    total = wv_retain(wv_concatenate(s, halves, 2, 0));
    (void)wv_scope_close(s);
  }
  return total;
}

static void deep_joins(case_key key) {
  wv_release(split_and_joined(key.index));
  wv_array *total = split_and_joined(key.index);
  IS(total, VECTOR(WV_INT32, key.index, key.index));
  wv_release(total);
}

/* Of each op's two results, one is computed and the other never used. */
static void unused_results(case_key key) {
  (void)key;
  wv_array *a = VECTOR(WV_FLOAT32, 3, 9, 5)->array, *b = VECTOR(WV_FLOAT32, 2, 2, 2)->array;
  const int64_t bytes = wv_stat(settings.device, WV_STAT_BYTES_ACTIVE),
                nodes = wv_stat(settings.device, WV_STAT_NODES_LIVE);
  for (int round = 0; round < 4; round++) {
    wv_scope *s = wv_scope_open(settings.device);
    wv_array *divided[] = {wv_floor_divide(s, a, b), wv_remainder(s, a, b)}, *top[2];
    top[0] = wv_topk(s, a, 2, 0, &top[1]);
    (void)succeeded(wv_eval(WV_ARRAYS(divided[round % 2], top[round % 2])), "one of two results");
    (void)wv_scope_close(s);
  }
  if (wv_stat(settings.device, WV_STAT_BYTES_ACTIVE) != bytes) report("bytes have leaked");
  if (wv_stat(settings.device, WV_STAT_NODES_LIVE) != nodes) report("nodes have leaked");
}

/* The address may be a card's, so it is read by adopting it. */
static void data_without_eval(case_key key) {
  (void)key;
  const void *data = NULL;
  wv_array *halves = wv_divide(scope, VECTOR(WV_FLOAT32, 2, 4)->array, wv_int(scope, 2));
  if (succeeded(wv_data(halves, &data, NULL), "data"))
    IS(wv_adopt(scope, data, WV_DIMS(2), NULL, WV_FLOAT32, NULL, NULL), VECTOR(WV_FLOAT32, 1, 2));
}

static void check_all(wv_array *array, int64_t value, const char *what) {
  if (!computed_with(array, 0, what)) return;
  IS(wv_min(scope, array, WV_ALL_AXES, false), SCALAR(wv_dtype_of(array), value));
  IS(wv_max(scope, array, WV_ALL_AXES, false), SCALAR(wv_dtype_of(array), value));
}

/* With a thread for each byte, this would be the first launch that HIP refuses. */
static void full_grid(case_key key) {
  (void)key;
  check_all(wv_full(scope, WV_DIMS(INT64_C(1) << 32), 7, WV_UINT8), 7, "full");
}

/* More tiles than the second dimension of a grid can have. */
static void wide_product(case_key key) {
  (void)key;
  wv_array *wide = wv_ones(scope, WV_DIMS(4, 65537 * INT64_C(128)), WV_FLOAT32);
  check_all(wv_matmul(scope, wv_ones(scope, WV_DIMS(4, 4), WV_FLOAT32), wide), 4, "matmul");
}

static void *evaluate(void *array) { return wv_eval(WV_ARRAYS(array)) == WV_OK ? array : NULL; }

static void other_thread(case_key key) {
  (void)key;
  wv_array *sum = wv_add(scope, SCALAR(WV_INT32, 1)->array, SCALAR(WV_INT32, 2)->array);
  pthread_t thread;
  void *result = NULL;
  if (pthread_create(&thread, NULL, evaluate, sum) != 0 || pthread_join(thread, &result) != 0 || !result)
    report("another thread could not evaluate");
  IS(sum, SCALAR(WV_INT32, 3));
}

/* The file is gone before its array is used. */
static void check_saved(twin *values) {
  const char *folder = getenv("TMPDIR");
  char path[4096];
  (void)snprintf(path, sizeof path, "%s/weave-XXXXXX", folder && *folder ? folder : "/tmp");
  const int file = mkstemp(path);
  if (file < 0) {
    report("cannot create %s", path);
    return;
  }
  (void)succeeded(wv_save_npy(values->array, path), "save_npy");
  wv_array *loaded = wv_load_npy(scope, path);
  wv_dict *named = wv_dict_new(scope);
  (void)succeeded(wv_dict_set(named, "a", values->array), "dict_set");
  (void)succeeded(wv_save_safetensors(named, path), "save_safetensors");
  wv_array *entry = wv_dict_get(scope, wv_load_safetensors(scope, path, NULL), "a");
  if (ftruncate(file, 0) != 0 || close(file) != 0 || unlink(path) != 0) report("cannot remove %s", path);
  IS(loaded, values);
  IS(entry, values);
}

static void files(case_key key) {
  (void)key;
  check_saved(VECTOR(WV_FLOAT64, 1.5));
  check_saved(VECTOR(WV_INT32, 7, 7));
  check_saved(twin_input(WV_FLOAT32, WV_DIMS(0, 3), sample_one, DENSE));
}

void add_known_fault_cases(void) {
  const case_key none = {0};
  add_case(ALSO_SMALL, views, none, "known/views");
  add_case(ALSO_SMALL, reductions, none, "known/reductions");
  add_case(ALSO_SMALL, elementwise, none, "known/elementwise");
  for (wv_dtype dtype = WV_INT8; dtype <= WV_INT32; dtype++)
    add_case(ALSO_SMALL, widened_negation, (case_key){.dtype = dtype}, "known/widened_negation/%s",
             dtypes[dtype].name);
  for (wv_dtype dtype = WV_UINT32; dtype <= WV_UINT64; dtype++)
    add_case(ALSO_SMALL, widened_division, (case_key){.dtype = dtype}, "known/widened_division/%s",
             dtypes[dtype].name);
  add_case(FULL_ONLY, capped_grid, none, "known/capped_grid");
  add_case(ALSO_SMALL, deep_graph, none, "known/deep_graph");
  add_case(ALSO_SMALL, deep_joins, (case_key){.index = settings.small ? 10 : 300}, "known/deep_joins");
  add_case(ALSO_SMALL, unused_results, none, "known/unused_results");
  add_case(ALSO_SMALL, data_without_eval, none, "known/data_without_eval");
  add_case(ALSO_SMALL, other_thread, none, "known/other_thread");
  add_case(ALSO_SMALL, files, none, "known/files");
  add_case(FULL_ONLY, deep_joins, (case_key){.index = 1000000}, "large/known/deep_joins");
  add_case(FULL_ONLY, full_grid, none, "large/known/full_grid");
  add_case(FULL_ONLY, wide_product, none, "large/known/wide_product");
}
