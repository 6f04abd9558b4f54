/* Every elementwise op, for each dtype and layout. The ops of one arity are evaluated together, and so share
 * a kernel or two. */
#include "tests/conformance/twin.h"

/* Evaluates the ops in so many shares. A thrifty run takes one, which differs between dtypes and layouts. */
static void check_unary_shares(twin *a, int shares, layout how) {
  for (int share = 0; share < shares; share++) {
    if (settings.thrifty && share != (int)(a->dtype + how) % shares) continue;
    for (int op = share; op < OP_COUNT; op += shares)
      if (ops[op].unary && op_takes(op, a->dtype)) expect(twin_map(op, a, NULL));
    settle();
  }
}

void check_unary_ops(twin *a) { check_unary_shares(a, 1, DENSE); }

void expect_binary_ops(twin *a, twin *b) {
  for (op_id op = 0; op < OP_COUNT; op++)
    if (ops[op].binary && op_takes(op, twin_common_dtype(a, b))) expect(twin_map(op, a, b));
}

/* Too near the bound, or to overflow, the answer depends on rounding. */
static answer closeness(wv_dtype dtype, number a, number b, real rtol, real atol, bool equal_nan) {
  if (has_nan(a) || has_nan(b)) return exactly(equal_nan && has_nan(a) && has_nan(b));
  if (a == b || !is_finite(a) || !is_finite(b)) return exactly(a == b);
  const real gap = magnitude(a - b), bound = atol + rtol * magnitude(b), size = magnitude(a) + magnitude(b);
  if (size > dtypes[floating(dtype)].highest || fabsl(gap - bound) < 8 * ulp(floating(dtype), size + atol))
    return unspecified();
  return exactly(gap <= bound);
}

static twin *twin_isclose(twin *a, twin *b, double rtol, double atol, bool equal_nan) {
  twin *result = twin_map(OP_EQUAL, a, b);
  const int64_t *in_a = broadcast_places(a, result->shape), *in_b = broadcast_places(b, result->shape);
  for (int64_t i = 0; i < result->size; i++)
    result->at[i] = closeness(a->dtype, a->at[in_a[i]].value, b->at[in_b[i]].value, rtol, atol, equal_nan);
  return twin_claim("isclose", wv_isclose(scope, a->array, b->array, rtol, atol, equal_nan), result);
}

static twin *twin_clip(twin *a, twin *low, twin *high) {
  twin *raised = twin_map(OP_MAXIMUM, a, low);
  raised->loose = false;
  twin *result = twin_map(OP_MINIMUM, raised, high);
  for (int64_t i = 0; i < result->size; i++) result->at[i].any_signs = true;
  return twin_claim("clip", wv_clip(scope, a->array, low->array, high->array), result);
}

/* The third operand lies as b does. */
static void check_ops_of_several(twin *a, twin *b, layout how) {
  twin *c = twin_input(b->dtype, b->shape, sample_any, how);
  expect_binary_ops(a, b);
  expect(twin_where(c, a, b));
  expect(twin_clip(a, b, c));
  expect(twin_isclose(a, b, 0.25, 0.5, a->dtype % 2));
  settle();
}

static void check_all_ops(wv_dtype dtype, wv_dims shape, layout first, layout second) {
  twin *a = twin_input(dtype, shape, sample_any, first);
  /* With two dimensions one kernel cannot take all the results, and with none each has its own. */
  check_unary_shares(a, shape.n == 0 ? DTYPE_COUNT : first == TRANSPOSED || first == STEPPED ? 2 : 1, first);
  check_ops_of_several(a, twin_input(dtype, shape, sample_any, second), second);
  start_afresh();
}

static void lengths(case_key key) {
  static const int64_t all[] = {65, 3, 17, 259, 2, 4, 5, 7, 8, 9, 15, 16, 31, 32, 33, 63, 64, 127, 129, 256};
  for (int i = 0; i < (settings.small ? 4 : COUNT_OF(all)); i++)
    check_all_ops(key.dtype, WV_DIMS(all[i]), DENSE, DENSE);
}

static void sweep(case_key key) {
  const int rounds = is_complex(key.dtype) ? 4 : dtypes[key.dtype].digits > 11 ? 10 : 1;
  for (int round = 0; round < rounds; round++) check_all_ops(key.dtype, WV_DIMS(1025), DENSE, DENSE);
}

/* Every pair of special values, or as many as there is time for. */
static void specials(case_key key) {
  check_unary_ops(twin_specials(key.dtype));
  const int count = special_count(key.dtype), most = settings.small ? 1000 : 8000;
  const bool every_pair = count * count <= most;
  const wv_dims shape = WV_DIMS(every_pair ? count * count : most);
  twin *a = twin_new(key.dtype, shape, "a"), *b = twin_new(key.dtype, shape, "b");
  for (int i = 0; i < a->size; i++) {
    a->at[i].value = special_value(key.dtype, i % count);
    b->at[i].value = special_value(key.dtype, every_pair ? i / count : (int)random_between(0, count - 1));
  }
  check_ops_of_several(twin_upload(a, DENSE), twin_upload(b, DENSE), DENSE);
}

static void strided(case_key key) {
  check_all_ops(key.dtype, WV_DIMS(13, 37), key.index, key.index == TRANSPOSED ? DENSE : key.index);
}

static void broadcast(case_key key) {
  twin *column = twin_input(key.dtype, WV_DIMS(11, 1), sample_any, DENSE);
  twin *row = twin_input(key.dtype, WV_DIMS(key.dtype % 2 ? 48 : 35), sample_any, DENSE);
  check_unary_shares(twin_broadcast(row, WV_DIMS(3, row->size)), 2, DENSE);
  check_ops_of_several(column, row, DENSE);
  if (!settings.thrifty) check_ops_of_several(row, column, DENSE);
}

static void rank_0(case_key key) {
  for (int round = 0; round < (settings.small ? 1 : 4); round++)
    check_all_ops(key.dtype, WV_NO_DIMS, DENSE, OFFSET);
}

/* Axes of size 1 fall away, which leaves the kernels of the transposed case. */
static void rank_16(case_key key) {
  check_all_ops(key.dtype, WV_DIMS(1, 1, 13, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 37, 1), TRANSPOSED, DENSE);
}

static void empty(case_key key) {
  check_all_ops(key.dtype, WV_DIMS(0), DENSE, DENSE);
  check_all_ops(key.dtype, WV_DIMS(3, 0, 2), TRANSPOSED, STEPPED);
  check_ops_of_several(twin_input(key.dtype, WV_DIMS(0, 1), sample_any, DENSE),
                       twin_input(key.dtype, WV_DIMS(5), sample_any, DENSE), DENSE);
}

/* No two of the 16 axes can merge. */
static void sixteen_axes(case_key key) {
  wv_dims shape = {.n = WV_MAX_DIMS}, odd = shape, even = shape;
  for (int d = 0; d < WV_MAX_DIMS; d++) {
    shape.at[d] = 2;
    odd.at[d] = 1 + d % 2;
    even.at[d] = 2 - d % 2;
  }
  twin *a = twin_input(key.dtype, odd, sample_any, DENSE),
       *b = twin_input(key.dtype, even, sample_any, REVERSED);
  twin *c = twin_input(key.dtype, shape, sample_any, TRANSPOSED);
  expect(twin_map(OP_SUBTRACT, a, b));
  expect(twin_where(c, a, b));
}

/* Enough for many tiles, threads and blocks. */
static void long_arrays(case_key key) {
  const wv_dims shape = WV_DIMS(settings.small ? 67 : 263, key.index % 2 ? 517 : 512);
  twin *a = twin_input(key.dtype, shape, sample_moderate, key.index);
  expect(twin_map(OP_ADD, a, twin_input(key.dtype, shape, sample_moderate, DENSE)));
  settle();
  expect(twin_map(OP_LESS, a, twin_input(key.dtype, WV_DIMS(shape.at[1]), sample_moderate, DENSE)));
  expect(twin_map(OP_SUBTRACT, a, twin_input(key.dtype, WV_DIMS(shape.at[0], 1), sample_moderate, DENSE)));
}

static void expect_truth(const char *what, wv_array *array, bool truth) {
  expect(twin_claim(what, array, LISTED(WV_BOOL, WV_NO_DIMS, truth)));
}

static void whole_comparisons(case_key key) {
  twin *a = twin_input(key.dtype, WV_DIMS(7, 41), sample_whole, DENSE);
  wv_array *x = a->array, *same = twin_upload(a, DENSE)->array;
  a->at[a->size - 1].value = a->at[a->size - 1].value == 0;
  wv_array *other = twin_upload(a, DENSE)->array;
  expect_truth("array_equal", wv_array_equal(scope, x, same, false), true);
  expect_truth("array_equal but for the last", wv_array_equal(scope, x, other, false), false);
  expect_truth("allclose", wv_allclose(scope, x, same, 1e-5, 1e-8, false), true);
  expect_truth("allclose but for the last", wv_allclose(scope, x, other, 1e-5, 1e-8, false), false);
  expect_truth("allclose within 6", wv_allclose(scope, x, other, 0, 6, false), true);
  settle();
  expect_truth("array_equal of two shapes", wv_array_equal(scope, x, wv_flatten(scope, x, 0, -1), false),
               false);
  if (!is_inexact(key.dtype)) return;
  wv_array *special = twin_specials(key.dtype)->array;
  for (int equal_nan = 0; equal_nan < 2; equal_nan++) {
    expect_truth("array_equal with NaN", wv_array_equal(scope, special, special, equal_nan), equal_nan);
    expect_truth("allclose with NaN", wv_allclose(scope, special, special, 1e-5, 1e-8, equal_nan), equal_nan);
  }
}

void add_elementwise_cases(void) {
  for (wv_dtype dtype = 0; dtype < DTYPE_COUNT; dtype++) {
    const char *name = dtypes[dtype].name;
    const case_key key = {.dtype = dtype};
    const int turn = (int)dtype % 6;
    add_case(ALSO_SMALL, lengths, key, "elementwise/%s/lengths", name);
    add_case(ALSO_SMALL, specials, key, "elementwise/%s/specials", name);
    add_case(FULL_ONLY, sweep, key, "elementwise/%s/sweep", name);
    for (int how = TRANSPOSED; how <= STEPPED; how++)
      add_case(small_if(turn == how), strided, (case_key){dtype, how, 0}, "elementwise/%s/%s", name,
               layout_names[how]);
    add_case(small_if(turn == 5), broadcast, key, "elementwise/%s/broadcast", name);
    add_case(small_if(turn == 0), rank_0, key, "elementwise/%s/rank_0", name);
    add_case(small_if(turn == TRANSPOSED), rank_16, key, "elementwise/%s/rank_16", name);
    add_case(ALSO_SMALL, empty, key, "elementwise/%s/empty", name);
    if (!settings.thrifty || dtype % 4 == 1)
      add_case(small_if(dtype == WV_FLOAT16), whole_comparisons, key, "elementwise/%s/allclose", name);
  }
  for (int size = 0; size < SIZE_CLASSES; size++) {
    const wv_dtype one = dtype_of_size_class(size, 1);
    add_case(small_if(size == 2), sixteen_axes, (case_key){.dtype = one}, "elementwise/%s/sixteen_axes",
             dtypes[one].name);
    for (int how = DENSE; how <= PADDED; how++) {
      const wv_dtype dtype = dtype_of_size_class(size, how);
      if (how != DENSE && (how + size) % 2) continue;
      add_case(small_if(how == size), long_arrays, (case_key){dtype, how, 0}, "elementwise/%s/long_%s",
               dtypes[dtype].name, layout_names[how]);
    }
  }
}
