/* Scopes, ownership, and errors as values. */
#include <pthread.h>

#include "checks.h"

#define MISMATCH "add: shapes (4,3) and (5,) do not broadcast"

static int64_t live(void) { return wv_stat("cpu", WV_STAT_NODES_LIVE); }

static wv_array *mismatch(wv_scope *in) {
  return wv_add(in, wv_zeros(in, WV_DIMS(4, 3), WV_INT8), wv_zeros(in, WV_DIMS(5), WV_INT8));
}

static void closing_frees_every_array(void **state) {
  wv_scope *inner = wv_scope_open("cpu");
  wv_array *a = wv_from_host(inner, (float[]){1, 2}, WV_DIMS(2), WV_FLOAT32);
  for (int i = 0; i < 1000; i++) a = wv_negative(inner, a);
  assert_int_equal(live(), 1001);
  assert_null(wv_scope_error(inner));
  assert_ok(wv_scope_close(inner));
  assert_int_equal(live(), 0);
}

static void a_binary_op_is_one_node(void **state) {
  wv_array *a = wv_zeros(s, WV_DIMS(4, 1), WV_INT8), *b = wv_zeros(s, WV_DIMS(3), WV_FLOAT64);
  assert_shape(wv_add(s, a, b), WV_DIMS(4, 3));
  assert_int_equal(live(), 3);
}

static wv_array *doubled(wv_scope *caller, wv_array *a) {
  wv_scope *inner = wv_scope_open("cpu");
  wv_array *result = wv_hold(caller, wv_multiply(inner, a, wv_int(inner, 2)));
  wv_scope_close(inner);
  return result;
}

static void hold_hands_a_result_to_the_caller(void **state) {
  assert_values(doubled(s, doubled(s, counting(WV_DIMS(3)))), 0, 4, 8);
}

static void retain_outlives_the_scope(void **state) {
  wv_scope *inner = wv_scope_open("cpu");
  wv_array *a = wv_retain(wv_add(inner, wv_int(inner, 1), wv_int(inner, 2)));
  assert_ptr_equal(wv_retain(a), a);
  wv_scope_close(inner);
  wv_release(a);
  assert_values(a, 3);
  assert_int_equal(live(), 1);
  wv_release(a);
  assert_int_equal(live(), 0);
}

static void an_op_keeps_its_inputs_alive(void **state) {
  wv_scope *inner = wv_scope_open("cpu");
  wv_array *input = wv_from_host(inner, (int32_t[]){5, 6}, WV_DIMS(2), WV_INT32);
  wv_array *results[] = {wv_abs(s, input), wv_astype(s, input, WV_INT32), wv_to_device(s, input),
                         wv_view(s, input, WV_INT32), wv_reshape(s, input, WV_DIMS(2))};
  wv_scope_close(inner);
  for (size_t i = 0; i < COUNT_OF(results); i++) assert_values(results[i], 5, 6);
}

static void assign_runs_a_loop_in_constant_memory(void **state) {
  wv_array *total = NULL;
  wv_assign(&total, wv_zeros(s, WV_DIMS(2), WV_INT32));
  int64_t nodes = 0, bytes = 0;
  for (int step = 1; step <= 50; step++) {
    wv_scope *inner = wv_scope_open("cpu");
    wv_assign(&total, wv_add(inner, total, wv_int(inner, step)));
    wv_scope_close(inner);
    assert_ok(wv_eval(WV_ARRAYS(total)));
    if (step == 2) nodes = live(), bytes = wv_stat("cpu", WV_STAT_BYTES_ACTIVE);
  }
  assert_int_equal(live(), nodes);
  assert_int_equal(wv_stat("cpu", WV_STAT_BYTES_ACTIVE), bytes);
  wv_assign(&total, total);
  assert_values(total, 1275, 1275);
  wv_assign(&total, NULL);
  assert_null(total);
}

static void an_array_is_described_without_computing(void **state) {
  const int64_t kernels = wv_stat("cpu", WV_STAT_KERNELS_RUN);
  wv_array *a = wv_exp(s, wv_ones(s, WV_DIMS(2, 3, 4), WV_FLOAT16));
  assert_int_equal(wv_ndim(a), 3);
  assert_int_equal(wv_size(a), 24);
  const int64_t sizes[] = {0, 2, 3, 4, 2, 3, 4, 0};
  for (int axis = -4; axis <= 3; axis++) assert_int_equal(wv_dim(a, axis), sizes[axis + 4]);
  assert_dtype(a, WV_FLOAT16);
  assert_string_equal(wv_device_of(a), "cpu");
  assert_null(wv_error(a));
  assert_int_equal(wv_stat("cpu", WV_STAT_KERNELS_RUN), kernels);
}

static void an_error_passes_through_ops_to_every_reader(void **state) {
  wv_array *bad = wv_softmax(s, wv_reshape(s, wv_exp(s, mismatch(s)), WV_DIMS(7)), 3);
  assert_error(bad, WV_ERR_SHAPE, MISMATCH);
  assert_string_equal(wv_error(bad), MISMATCH);
  assert_dtype(bad, WV_BOOL);
  assert_string_equal(wv_device_of(bad), "none");
  double value;
  wv_dims strides;
  char text[] = "old";
  assert_fails(wv_eval(WV_ARRAYS(wv_int(s, 1), bad)), WV_ERR_SHAPE, MISMATCH);
  assert_fails(wv_eval_async(WV_ARRAYS(bad)), WV_ERR_SHAPE, MISMATCH);
  assert_fails(wv_read(bad, &value, 0, WV_FLOAT64), WV_ERR_SHAPE, MISMATCH);
  assert_fails(wv_item(bad, &value), WV_ERR_SHAPE, MISMATCH);
  assert_fails(wv_strides(bad, &strides), WV_ERR_SHAPE, MISMATCH);
  assert_fails(wv_print(bad, stdout), WV_ERR_SHAPE, MISMATCH);
  assert_fails(wv_format(bad, text, sizeof text, NULL), WV_ERR_SHAPE, MISMATCH);
  assert_string_equal(text, "");
  assert_fails(wv_save_npy(bad, "unwritten.npy"), WV_ERR_SHAPE, MISMATCH);
}

static void a_scope_remembers_its_first_error_and_goes_on(void **state) {
  wv_scope *inner = wv_scope_open("cpu");
  wv_array *bad = wv_hold(s, mismatch(inner));
  assert_int_equal(wv_status_of(wv_exp(inner, NULL)), WV_ERR_ARGUMENT);
  assert_values(wv_negative(inner, wv_int(inner, 4)), -4);
  assert_string_equal(wv_scope_error(inner), MISMATCH);
  assert_fails(wv_scope_close(inner), WV_ERR_SHAPE, MISMATCH);
  assert_string_equal(wv_error(bad), MISMATCH);
}

static void a_missing_device_never_falls_back(void **state) {
  wv_scope *inner = wv_scope_open("abacus");
  assert_string_equal(wv_scope_device(inner), "none");
  assert_error(wv_float(inner, 1), WV_ERR_DEVICE, "*no device \"abacus\"*");
  assert_error(wv_exp(inner, wv_float(s, 1)), WV_ERR_DEVICE, "*no device \"abacus\"*");
  assert_error(wv_to_device(inner, counting(WV_DIMS(2))), WV_ERR_DEVICE, "*no device \"abacus\"*");
  assert_ok(wv_scope_use(inner, "cpu"));
  assert_values(wv_float(inner, 1), 1);
  assert_fails(wv_scope_use(inner, "slate"), WV_ERR_DEVICE, "*no device \"slate\"*");
  assert_error(wv_zeros(inner, WV_DIMS(1), WV_BOOL), WV_ERR_DEVICE, "*no device \"slate\"*");
  assert_fails(wv_scope_close(inner), WV_ERR_DEVICE, "*no device \"abacus\"*");
}

static void *read_and_fail(void *array) {
  double value = 0;
  const bool right = *wv_last_error() == '\0' && wv_item(array, &value) == WV_OK && value == 3 &&
                     wv_item(NULL, &value) == WV_ERR_ARGUMENT;
  return right ? array : NULL;
}

static void threads_share_arrays_but_not_messages(void **state) {
  wv_array *sum = wv_add(s, wv_int(s, 1), wv_int(s, 2));
  mismatch(s);
  pthread_t threads[4];
  for (size_t i = 0; i < COUNT_OF(threads); i++)
    assert_int_equal(pthread_create(&threads[i], NULL, read_and_fail, sum), 0);
  for (size_t i = 0; i < COUNT_OF(threads); i++) {
    void *result = NULL;
    pthread_join(threads[i], &result);
    assert_non_null(result);
  }
  assert_string_equal(wv_last_error(), MISMATCH);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      SCOPED_TEST(closing_frees_every_array),
      SCOPED_TEST(a_binary_op_is_one_node),
      SCOPED_TEST(hold_hands_a_result_to_the_caller),
      SCOPED_TEST(retain_outlives_the_scope),
      SCOPED_TEST(an_op_keeps_its_inputs_alive),
      SCOPED_TEST(assign_runs_a_loop_in_constant_memory),
      SCOPED_TEST(an_array_is_described_without_computing),
      SCOPED_TEST(an_error_passes_through_ops_to_every_reader),
      SCOPED_TEST(a_scope_remembers_its_first_error_and_goes_on),
      SCOPED_TEST(a_missing_device_never_falls_back),
      SCOPED_TEST(threads_share_arrays_but_not_messages),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
