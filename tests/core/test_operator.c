/* What operators cost, and how bad ones are refused. Runs on the default device. */
#include <string.h>

#include "checks.h"
#include "tests/support/operators.h"

static wv_array *stored(wv_dims shape, wv_dtype dtype) {
  wv_array *a = wv_ones(s, shape, dtype);
  assert_ok(wv_eval(WV_ARRAYS(a)));
  return a;
}

static int64_t growth(wv_stat_id which, wv_array *const *arrays, size_t count) {
  const int64_t before = wv_stat(NULL, which);
  assert_ok(wv_eval(arrays, count));
  return wv_stat(NULL, which) - before;
}

static wv_array *reduce(wv_array *a, const wv_operator *op) {
  return wv_reduce(s, WV_ARRAYS(a), WV_ALL_AXES, false, op, NULL);
}

static void a_reduction_fuses_with_the_maps_around_it(void **state) {
  wv_array *x = stored(WV_DIMS(40, 300), WV_BFLOAT16), *parts[4];
  wv_reduce(s, WV_ARRAYS(wv_multiply(s, x, wv_int(s, 3))), WV_DIMS(1), true, &moments, parts);
  assert_int_equal(
      growth(WV_STAT_KERNELS_RUN, WV_ARRAYS(parts[1], wv_sqrt(s, wv_divide(s, parts[2], parts[0])))), 1);
  wv_reduce(s, WV_ARRAYS(x), WV_DIMS(1), true, &moments, parts);
  wv_array *normal = wv_divide(s, wv_subtract(s, x, parts[1]), wv_sqrt(s, wv_divide(s, parts[2], parts[0])));
  assert_int_equal(growth(WV_STAT_KERNELS_RUN, WV_ARRAYS(normal)), 1);
  wv_reduce(s, WV_ARRAYS(stored(WV_DIMS(40, 300), WV_INT16)), WV_DIMS(0), false, &summary, parts);
  assert_int_equal(growth(WV_STAT_KERNELS_RUN, parts, 4), 1);
}

static void parts_may_be_evaluated_one_by_one(void **state) {
  wv_array *parts[3];
  wv_reduce(s, WV_ARRAYS(counting(WV_DIMS(2, 2))), WV_DIMS(0), false, &moments, parts);
  assert_values(parts[2], 2, 2);
  assert_values(wv_add(s, parts[1], parts[2]), 3, 4);
  assert_values(wv_add(s, wv_flip(s, parts[1], WV_DIMS(0)), parts[0]), 4, 3);
}

static void one_scan_stores_all_its_parts_and_each_goes_by_itself(void **state) {
  wv_array *x = stored(WV_DIMS(1 << 16), WV_FLOAT32), *parts[3];
  const int64_t before = wv_stat(NULL, WV_STAT_BYTES_ACTIVE);
  wv_scope *inner = wv_scope_open(NULL);
  wv_scan(inner, &x, 1, 0, false, true, &moments, parts);
  wv_array *counts = wv_retain(parts[0]), *means = wv_retain(parts[1]);
  wv_scope_close(inner);
  assert_ok(wv_eval(&means, 1));
  assert_int_equal(growth(WV_STAT_KERNELS_RUN, &counts, 1), 0);
  assert_int_equal(wv_stat(NULL, WV_STAT_BYTES_ACTIVE) - before, 2 * sizeof(float) << 16);
  assert_values(wv_slice(s, counts, 0, 4, 6, 1), 5, 6);
  wv_release(means);
  assert_int_equal(wv_stat(NULL, WV_STAT_BYTES_ACTIVE) - before, sizeof(float) << 16);
  wv_release(counts);
}

static void an_empty_scan_has_empty_parts(void **state) {
  wv_array *parts[3];
  wv_scan(s, WV_ARRAYS(counting(WV_DIMS(0, 2))), 0, false, true, &moments, parts);
  assert_ok(wv_eval(parts, 3));
  assert_shape(parts[2], WV_DIMS(0, 2));
}

/* Each pair of graphs differs in the operator alone. */
static void a_plan_serves_new_constants_but_no_other_operator(void **state) {
  wv_array *x = wv_astype(s, counting(WV_DIMS(100)), WV_UINT32);
  assert_ok(wv_eval(WV_ARRAYS(x)));
  int64_t modulus = 1000;
  wv_operator op = sum_modulo(&modulus);
  wv_array *first = reduce(x, &op);
  modulus = 7;
  wv_array *second = reduce(x, &op);
  assert_values(first, 950);
  assert_int_equal(growth(WV_STAT_KERNELS_COMPILED, WV_ARRAYS(second)), 0);
  assert_values(second, 1);
  op.fold = traced_sum.fold;
  assert_values(reduce(x, &op), 295);
  op = sum_modulo(&modulus);
  first = reduce(x, &op);
  modulus = 1000;
  assert_values(wv_add(s, first, reduce(x, &op)), 951);
}

static void an_operator_of_primitives_is_the_built_in_fold(void **state) {
  wv_array *x = stored(WV_DIMS(5000), WV_BFLOAT16);
  assert_values(wv_sum(s, wv_astype(s, x, WV_FLOAT32), WV_ALL_AXES, false), 5000);
  wv_array *sum = reduce(x, &widening_sum);
  assert_int_equal(growth(WV_STAT_KERNELS_COMPILED, WV_ARRAYS(sum)), 0);
  assert_values(sum, 5000);
}

static void a_merge_is_one_kernel_in_place(void **state) {
  wv_array *total = NULL, *x = stored(WV_DIMS(100, 2), WV_INT8);
  for (int step = 0; step < 4; step++) {
    wv_scope *inner = wv_scope_open(NULL);
    const wv_region region = {.start = WV_DIMS(step, 0), .step = WV_DIMS(2, 1), .axes = WV_DIMS(1, 0)};
    wv_assign(&total, step ? wv_merge(inner, WV_ARRAYS(total), WV_ARRAYS(x), region, wv_sum_operator(),
                                      WV_MERGE_APPLY, NULL)
                           : wv_zeros(inner, WV_DIMS(6, 100), WV_INT32));
    assert_ok(wv_scope_close(inner));
    wv_reset_peak(NULL);
    assert_int_equal(growth(WV_STAT_KERNELS_RUN, WV_ARRAYS(total)), 1);
    if (step) assert_int_equal(wv_stat(NULL, WV_STAT_BYTES_PEAK), wv_stat(NULL, WV_STAT_BYTES_ACTIVE));
  }
  assert_values(wv_sum(s, total, WV_DIMS(1), false), 0, 100, 100, 200, 100, 100);
  wv_assign(&total, NULL);
}

static void states_are_merged_by_fold(void **state) {
  wv_array *a[3], *b[3];
  wv_reduce(s, WV_ARRAYS(VECTOR(float, WV_FLOAT32, 1, 3)), WV_DIMS(0), true, &moments, a);
  wv_reduce(s, WV_ARRAYS(VECTOR(float, WV_FLOAT32, 5, 7)), WV_DIMS(0), true, &moments, b);
  wv_merge(s, a, 3, b, 3, (wv_region){.start = WV_NO_DIMS}, &moments, WV_MERGE_FOLD, a);
  wv_merge(s, a, 3, WV_ARRAYS(VECTOR(float, WV_FLOAT32, 9)), (wv_region){.start = WV_NO_DIMS}, &moments,
           WV_MERGE_APPLY, a);
  assert_values(wv_concatenate(s, a, 3, 0), 5, 5, 40);
}

static size_t threads = 2;
size_t __wrap_wvi_thread_count(void) { return threads; }

static void floats_get_the_same_bits_from_any_threads(void **state) {
  enum { COUNT = 300000 };
  static float got[2][COUNT + 100];
  wv_array *x = wv_sin(s, wv_arange(s, 0, COUNT, 1, WV_FLOAT32));
  assert_ok(wv_eval(WV_ARRAYS(x)));
  for (int width = 1; width <= 100; width *= 10) {
    wv_array *columns = wv_reshape(s, x, WV_DIMS(-1, width));
    for (int i = 0; i < 2; i++) {
      threads = i ? 4 : 1;
      assert_ok(wv_read(wv_cumsum(s, columns, 0, false, true), got[i], COUNT, WV_FLOAT32));
      assert_ok(wv_read(wv_reduce(s, WV_ARRAYS(columns), WV_DIMS(0), false, &traced_sum, NULL),
                        got[i] + COUNT, (size_t)width, WV_FLOAT32));
    }
    assert_memory_equal(got[0], got[1], sizeof got[0]);
  }
}

typedef enum { REDUCES, CAPTURES, IS_VECTOR, FAILS, IS_NULL, READS, IS_LONG, HAS_CONSTANTS } misdeed;
static wv_array *captured;

static void misbehave(wv_scope *in, wv_array **state, wv_array *const *x, void *context) {
  double value = 0;
  switch (*(const misdeed *)context) {
  case REDUCES: state[0] = wv_sum(in, x[0], WV_ALL_AXES, false); break;
  case CAPTURES: state[0] = wv_add(in, state[0], captured); break;
  case IS_VECTOR: state[0] = wv_ones(in, WV_DIMS(3), WV_FLOAT32); break;
  case FAILS: state[0] = wv_bitwise_xor(in, state[0], x[0]); break;
  case IS_NULL: state[0] = NULL; break;
  case READS: assert_int_equal(wv_item(x[0], &value), WV_ERR_ARGUMENT); break;
  case IS_LONG:
    for (int i = 0; i < 100000; i++) state[0] = wv_add(in, state[0], x[0]);
    break;
  case HAS_CONSTANTS:
    for (int i = 0; i < 30; i++) state[0] = wv_add(in, state[0], wv_int(in, i));
  }
}

static void a_callback_must_be_elementwise(void **state) {
  static const char *const messages[] = {"uses an op that is not elementwise",
                                         "uses an array that is neither its argument nor a constant",
                                         "uses an array of shape (3,), not a scalar",
                                         "fails: bitwise_xor: not defined for float32",
                                         "leaves part 0 NULL",
                                         "asks for the value of an array",
                                         "has too many ops",
                                         "has too many constants"};
  wv_array *x = stored(WV_DIMS(3), WV_FLOAT32);
  captured = wv_from_host(s, &(float){1}, WV_NO_DIMS, WV_FLOAT32);
  for (misdeed which = 0; which < COUNT_OF(messages); which++) {
    const wv_operator op = {"bad", 1, 1, traced_sum.identity, NULL, misbehave, &which};
    char message[200] = "reduce: the fold of bad ";
    assert_error(reduce(x, &op), which == FAILS ? WV_ERR_DTYPE : WV_ERR_ARGUMENT,
                 strncat(message, messages[which], 100));
  }
}

static void computed_identity(wv_scope *in, wv_array **state, wv_dtype dtype, void *context) {
  state[0] = wv_negative(in, wv_ones(in, WV_NO_DIMS, dtype));
}

static void bad_operators_are_refused(void **state) {
  wv_array *x = counting(WV_DIMS(2, 3)), *parts[4] = {NULL};
  assert_error(reduce(x, NULL), WV_ERR_ARGUMENT, "reduce: the operator is NULL");
  wv_operator op = moments;
  op.parts = 5;
  assert_error(wv_scan(s, WV_ARRAYS(x), 0, false, true, &op, parts), WV_ERR_ARGUMENT,
               "scan: the operator's parts (5) and arity (1) must be from 1 to 4");
  op = moments, op.identity = NULL;
  assert_error(reduce(x, &op), WV_ERR_ARGUMENT, "reduce: the operator has no identity");
  op = moments, op.fold = NULL;
  assert_error(reduce(x, &op), WV_ERR_ARGUMENT,
               "reduce: an operator of 3 parts and arity 1 needs both apply and fold");
  op = traced_sum, op.fold = NULL;
  assert_error(reduce(x, &op), WV_ERR_ARGUMENT, "reduce: the operator has neither apply nor fold");
  op = traced_sum, op.identity = computed_identity;
  assert_error(reduce(x, &op), WV_ERR_ARGUMENT,
               "reduce: the identity of traced_sum computes part 0, which must be a constant");
  assert_error(wv_merge(s, WV_ARRAYS(x, x), WV_ARRAYS(x, x), (wv_region){.start = WV_NO_DIMS}, &best_place,
                        WV_MERGE_FOLD, NULL),
               WV_ERR_DTYPE, "merge: the identity of best_place has a value that int32 cannot hold");
}

static void bad_arguments_are_refused(void **state) {
  wv_array *x = counting(WV_DIMS(2, 3)), *y = counting(WV_DIMS(2)), *parts[3] = {NULL};
  assert_error(wv_reduce(s, WV_ARRAYS(x), WV_DIMS(2), false, &moments, parts), WV_ERR_ARGUMENT,
               "reduce: *axis 2*");
  assert_error(parts[2], WV_ERR_ARGUMENT, "reduce: *axis 2*");
  assert_error(reduce(x, &best_place), WV_ERR_ARGUMENT, "reduce: the operator takes 2 arrays, not 1");
  assert_error(reduce(NULL, &moments), WV_ERR_ARGUMENT, "reduce: array argument 1 is NULL");
  assert_error(wv_scan(s, NULL, 1, 0, false, true, &moments, NULL), WV_ERR_ARGUMENT,
               "scan: the list of arrays is NULL");
  assert_error(wv_scan(s, WV_ARRAYS(x, y), 0, false, true, &best_place, NULL), WV_ERR_SHAPE,
               "scan: shapes (2,3) and (2,) do not broadcast");
  assert_error(wv_cumsum(s, x, -3, false, true), WV_ERR_ARGUMENT, "cumsum: *axis -3*");
  assert_error(wv_cummax(s, NULL, 0, false, true), WV_ERR_ARGUMENT, "cummax: array argument 1 is NULL");
  assert_int_equal(wv_status_of(wv_cumprod(NULL, x, 0, false, true)), WV_ERR_ARGUMENT);
  assert_int_equal(wv_status_of(wv_reduce(NULL, WV_ARRAYS(x), WV_DIMS(0), false, &moments, parts)),
                   WV_ERR_ARGUMENT);
}

static wv_array *merged(wv_array *values, wv_region region) {
  return wv_merge(s, WV_ARRAYS(counting(WV_DIMS(2, 3))), WV_ARRAYS(values), region, wv_max_operator(),
                  WV_MERGE_APPLY, NULL);
}

static void bad_regions_are_refused(void **state) {
  wv_array *x = counting(WV_DIMS(1, 2));
  assert_error(merged(x, (wv_region){.start = WV_DIMS(0, 2)}), WV_ERR_INDEX,
               "merge: 2 elements from 2 in steps of 1 leave axis 1 of size 3");
  assert_error(merged(x, (wv_region){.step = WV_DIMS(1, -1)}), WV_ERR_INDEX,
               "merge: 2 elements from 0 in steps of -1 *");
  assert_error(merged(x, (wv_region){.start = WV_DIMS(0, 1), .step = WV_DIMS(1, INT64_MAX)}), WV_ERR_INDEX,
               "merge: *");
  assert_error(merged(x, (wv_region){.step = WV_DIMS(0, 1)}), WV_ERR_ARGUMENT,
               "merge: the step along axis 0 is 0");
  assert_error(merged(x, (wv_region){.start = WV_DIMS(0)}), WV_ERR_SHAPE,
               "merge: start has 1 entries, but the target has rank 2");
  assert_int_not_equal(wv_status_of(merged(x, (wv_region){.axes = WV_DIMS(1, -1)})), WV_OK);
  assert_error(merged(counting(WV_DIMS(3)), (wv_region){.start = WV_NO_DIMS}), WV_ERR_SHAPE,
               "merge: values of shape (3,) *");
  assert_error(
      wv_merge(s, WV_ARRAYS(x), WV_ARRAYS(x), (wv_region){.start = WV_NO_DIMS}, &traced_sum, 2, NULL),
      WV_ERR_ARGUMENT, "merge: 2 is not a form");
  assert_values(merged(counting(WV_DIMS(0, 2)), (wv_region){.start = WV_DIMS(2, 1)}), 0, 1, 2, 3, 4, 5);
}

int main(void) {
  if (!wv_device_available(NULL)) return SKIPPED;
  const struct CMUnitTest tests[] = {DEVICE_TEST(a_reduction_fuses_with_the_maps_around_it),
                                     DEVICE_TEST(parts_may_be_evaluated_one_by_one),
                                     SCOPED_TEST(an_empty_scan_has_empty_parts),
                                     SCOPED_TEST(one_scan_stores_all_its_parts_and_each_goes_by_itself),
                                     DEVICE_TEST(a_plan_serves_new_constants_but_no_other_operator),
                                     DEVICE_TEST(an_operator_of_primitives_is_the_built_in_fold),
                                     DEVICE_TEST(a_merge_is_one_kernel_in_place),
                                     DEVICE_TEST(states_are_merged_by_fold),
                                     SCOPED_TEST(floats_get_the_same_bits_from_any_threads),
                                     SCOPED_TEST(a_callback_must_be_elementwise),
                                     SCOPED_TEST(bad_operators_are_refused),
                                     SCOPED_TEST(bad_arguments_are_refused),
                                     SCOPED_TEST(bad_regions_are_refused)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
