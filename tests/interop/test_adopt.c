/* Adopted memory, the pointers that the library hands out, and the stream. */
#include "lender.h"

static const float numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};

static wv_array *adopt_numbers(wv_scope *in, void (*release)(void *), void *context) {
  return wv_adopt(in, lend(numbers, sizeof numbers), WV_DIMS(12), NULL, WV_FLOAT32, release, context);
}

static void nothing_is_copied(void **state) {
  const char *memory = lend(numbers, sizeof numbers);
  const int64_t copied = wv_stat(NULL, WV_STAT_BYTES_COPIED), active = wv_stat(NULL, WV_STAT_BYTES_ACTIVE);
  wv_array *a = wv_adopt(s, memory + 8, WV_DIMS(2, 3), (int64_t[]){4, -1}, WV_FLOAT32, NULL, NULL);
  assert_ptr_equal(address_of(a), memory + 8);
  assert_strides(a, WV_DIMS(4, -1));
  assert_ptr_equal(address_of(wv_slice(s, a, 0, 1, 2, 1)), memory + 24);
  assert_int_equal(wv_stat(NULL, WV_STAT_BYTES_COPIED), copied);
  assert_int_equal(wv_stat(NULL, WV_STAT_BYTES_ACTIVE), active);
  assert_values(a, 2, 1, 0, 6, 5, 4);
}

static void strides_may_overlap_and_repeat(void **state) {
  const char *memory = lend(numbers, sizeof numbers);
  wv_array *windows = wv_adopt(s, memory, WV_DIMS(3, 4), (int64_t[]){1, 1}, WV_FLOAT32, NULL, NULL);
  assert_values(wv_sum(s, windows, WV_DIMS(1), false), 6, 10, 14);
  assert_values(wv_reshape(s, windows, WV_DIMS(-1)), 0, 1, 2, 3, 1, 2, 3, 4, 2, 3, 4, 5);
  assert_values(
      wv_adopt(s, memory + 4, WV_DIMS(2, 1, 2), (int64_t[]){0, INT64_MIN, 5}, WV_FLOAT32, NULL, NULL), 1, 6,
      1, 6);
  assert_values(wv_adopt(s, memory + 12, WV_NO_DIMS, NULL, WV_FLOAT32, NULL, NULL), 3);
  wv_array *empty = wv_adopt(s, NULL, WV_DIMS(0, 3), (int64_t[]){INT64_MAX, 7}, WV_FLOAT32, NULL, NULL);
  assert_values(wv_sum(s, empty, WV_DIMS(0), false), 0, 0, 0);
  assert_null(address_of(empty));
}

static void the_memory_is_never_overwritten_or_cached(void **state) {
  const char *memory = lend(numbers, sizeof numbers);
  int released = 0;
  wv_array *state_array = NULL;
  wv_scope *inner = wv_scope_open(NULL);
  wv_assign(&state_array, wv_negative(inner, wv_adopt(inner, memory, WV_DIMS(12), NULL, WV_FLOAT32,
                                                      count_call, &released)));
  assert_ok(wv_scope_close(inner));
  assert_int_equal(released, 0);
  assert_ptr_not_equal(address_of(state_array), memory);
  assert_int_equal(released, 1);
  assert_ptr_not_equal(address_of(wv_zeros(s, WV_DIMS(12), WV_FLOAT32)), memory);
  assert_values(wv_adopt(s, memory, WV_DIMS(3), NULL, WV_FLOAT32, NULL, NULL), 0, 1, 2);
  wv_assign(&state_array, NULL);
  assert_int_equal(released, 1);
}

static void a_view_keeps_the_memory(void **state) {
  int released = 0;
  wv_scope *inner = wv_scope_open(NULL);
  wv_array *view = wv_retain(wv_slice(inner, adopt_numbers(inner, count_call, &released), 0, 10, 12, 1));
  assert_ok(wv_scope_close(inner));
  assert_values(view, 10, 11);
  assert_int_equal(released, 0);
  wv_release(view);
  assert_int_equal(released, 1);
}

/* This would deadlock under the planning lock, which is held where a result is cut from its inputs. */
static void evaluate_something(void *count) {
  wv_scope *own = wv_scope_open("cpu");
  assert_values(wv_arange(own, 0, 2, 1, WV_INT32), 0, 1);
  (void)wv_add(own, NULL, NULL);
  (void)wv_scope_close(own);
  count_call(count);
}

static void a_release_may_call_the_library(void **state) {
  int released = 0;
  for (int evaluate_first = 0; evaluate_first < 2; evaluate_first++) {
    wv_scope *inner = wv_scope_open(NULL), *outer = wv_scope_open(NULL);
    wv_array *result = wv_retain(wv_negative(outer, adopt_numbers(inner, evaluate_something, &released)));
    assert_ok(wv_scope_close(inner));
    if (evaluate_first) assert_ok(wv_eval(&result, 1));
    (void)wv_exp(s, NULL);
    assert_ok(wv_scope_close(outer));
    assert_ok(wv_eval(&result, 1));
    assert_int_equal(released, evaluate_first + 1);
    assert_string_equal(wv_last_error(), "exp: array argument 1 is NULL");
    wv_release(result);
  }
}

static void a_refused_call_releases_too(void **state) {
  int released = 0;
  const char *memory = lend(numbers, sizeof numbers);
#define ADOPT(...) wv_adopt(__VA_ARGS__, count_call, &released)
  assert_error(ADOPT(NULL, memory, WV_DIMS(1), NULL, WV_INT8), WV_ERR_ARGUMENT, "*the scope is NULL");
  assert_error(ADOPT(s, NULL, WV_DIMS(1), NULL, WV_INT8), WV_ERR_ARGUMENT,
               "adopt: the data for shape (1,) is NULL");
  assert_error(ADOPT(s, memory, WV_DIMS(-1), NULL, WV_INT8), WV_ERR_SHAPE, "adopt: *");
  assert_error(ADOPT(s, memory, WV_ALL_AXES, NULL, WV_INT8), WV_ERR_ARGUMENT, "adopt: *");
  assert_error(ADOPT(s, memory, WV_DIMS(1), NULL, (wv_dtype)99), WV_ERR_DTYPE, "adopt: 99 is not a dtype");
  assert_error(ADOPT(s, memory + 2, WV_DIMS(1), NULL, WV_INT32), WV_ERR_ARGUMENT,
               "adopt: the data at * is not aligned for int32");
  assert_error(ADOPT(s, memory, WV_DIMS(3), (int64_t[]){INT64_MAX}, WV_INT8), WV_ERR_SHAPE,
               "adopt: shape (3,) with strides * does not fit in memory");
  assert_error(ADOPT(s, (void *)64, WV_DIMS(3), (int64_t[]){-64}, WV_INT8), WV_ERR_SHAPE,
               "*does not fit in memory");
  wv_scope *nowhere = wv_scope_open("abacus");
  assert_error(ADOPT(nowhere, memory, WV_DIMS(1), NULL, WV_INT8), WV_ERR_DEVICE,
               "adopt: no device \"abacus\"*");
  (void)wv_scope_close(nowhere);
  assert_int_equal(released, 9);
}

static void any_byte_but_zero_is_true(void **state) {
  wv_array *a = wv_adopt(s, lend((uint8_t[]){0, 1, 2, 255, 128}, 5), WV_DIMS(5), NULL, WV_BOOL, NULL, NULL);
  assert_dtype(a, WV_BOOL);
  assert_values(wv_sum(s, a, WV_ALL_AXES, false), 4);
  assert_values(wv_view(s, a, WV_UINT8), 0, 1, 1, 1, 1);
}

/* The simulator and a real card both refuse a misaligned access. */
static void wider_elements_come_from_any_address(void **state) {
  const char *memory = lend(numbers, sizeof numbers);
  wv_array *z = wv_adopt(s, memory + 4, WV_DIMS(2), (int64_t[]){2}, WV_COMPLEX64, NULL, NULL);
  assert_values(wv_view(s, wv_negative(s, z), WV_FLOAT32), -1, -2, -5, -6);
  const uint8_t bytes[] = {9, 1, 0, 0, 0, 2, 0, 0, 0};
  wv_array *odd = wv_adopt(s, lend(bytes, sizeof bytes) + 1, WV_DIMS(8), NULL, WV_UINT8, NULL, NULL);
  assert_values(wv_negative(s, wv_view(s, odd, WV_INT32)), -1, -2);
}

static void a_held_pointer_keeps_its_values(void **state) {
  wv_scope *inner = wv_scope_open(NULL);
  wv_array *held = wv_retain(wv_from_host(inner, numbers, WV_DIMS(12), WV_FLOAT32)), *next = NULL;
  const char *memory = address_of(held);
  wv_assign(&next, wv_negative(inner, held));
  assert_ok(wv_scope_close(inner));
  assert_ptr_not_equal(address_of(next), memory);
  assert_values(wv_adopt(s, memory, WV_DIMS(3), NULL, WV_FLOAT32, NULL, NULL), 0, 1, 2);
  wv_assign(&next, NULL);
  wv_release(held);
}

static void bad_calls_give_no_pointer(void **state) {
  const void *data = numbers;
  void *stream = NULL;
  assert_fails(wv_data(NULL, &data, NULL), WV_ERR_ARGUMENT, "data: the array is NULL");
  assert_null(data);
  assert_fails(wv_data(wv_int(s, 1), NULL, NULL), WV_ERR_ARGUMENT, "data: the destination is NULL");
  assert_fails(wv_data(wv_exp(s, NULL), &data, NULL), WV_ERR_ARGUMENT, "exp: *");
  assert_fails(wv_stream("cpu", &stream), WV_ERR_DEVICE, "stream: cpu has no stream");
  assert_fails(wv_stream("abacus", &stream), WV_ERR_DEVICE, "no device*");
  assert_fails(wv_stream(NULL, NULL), WV_ERR_ARGUMENT, "stream: the destination is NULL");
}

int main(void) {
  if (!wv_device_available(NULL)) return SKIPPED;
  const struct CMUnitTest tests[] = {DEVICE_TEST(nothing_is_copied),
                                     DEVICE_TEST(strides_may_overlap_and_repeat),
                                     DEVICE_TEST(the_memory_is_never_overwritten_or_cached),
                                     DEVICE_TEST(a_view_keeps_the_memory),
                                     DEVICE_TEST(a_release_may_call_the_library),
                                     DEVICE_TEST(a_refused_call_releases_too),
                                     DEVICE_TEST(any_byte_but_zero_is_true),
                                     DEVICE_TEST(wider_elements_come_from_any_address),
                                     DEVICE_TEST(a_held_pointer_keeps_its_values),
                                     DEVICE_TEST(bad_calls_give_no_pointer)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
