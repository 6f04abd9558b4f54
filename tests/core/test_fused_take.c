/* When a take is a step of the kernel that reads it, and what it must still report. Runs on the default
 * device. */
#include "counting.h"

#define FLOATS(...) VECTOR(float, WV_FLOAT32, __VA_ARGS__)
#define IDS(...) VECTOR(int32_t, WV_INT32, __VA_ARGS__)

static void assert_fault(wv_array *a, const char *message) {
  assert_int_equal(wv_eval(&a, 1), WV_ERR_INDEX);
  assert_string_equal(wv_last_error(), message);
}

static void a_take_joins_the_kernel_that_reads_it(void **state) {
  wv_array *table = stored(WV_DIMS(100, 64), WV_BFLOAT16), *ids = stored(WV_DIMS(3, 20), WV_INT32);
  wv_array *positions = stored(WV_DIMS(20, 64), WV_BFLOAT16), *gain = stored(WV_DIMS(64), WV_BFLOAT16);
  wv_array *places = stored(WV_DIMS(20), WV_INT64), *labels = stored(WV_DIMS(100, 1), WV_UINT8);
  assert_kernels(1, wv_mean(s, wv_take(s, table, ids, 0), WV_ALL_AXES, false));
  assert_kernels(1, wv_sum(s, wv_take(s, table, ids, 0), WV_DIMS(1), false));
  assert_kernels(1, wv_layer_norm(s, wv_add(s, wv_take(s, table, ids, 0), positions), gain, gain, 1e-5));
  assert_kernels(1, wv_add(s, wv_take(s, table, places, 0), wv_take(s, positions, places, 0)));
  assert_kernels(1, wv_mean(s, wv_take_along_axis(s, table, labels, 1), WV_ALL_AXES, false));
}

static void the_axis_belongs_to_a_plan(void **state) {
  wv_array *table = wv_reshape(s, FLOATS(1, 2, 3, 4), WV_DIMS(2, 2)),
           *ids = wv_reshape(s, IDS(1, 1, 0, 0), WV_DIMS(2, 2));
  assert_ok(wv_eval(WV_ARRAYS(table, ids)));
  assert_values(wv_negative(s, wv_take_along_axis(s, table, ids, 0)), -3, -4, -1, -2);
  assert_values(wv_negative(s, wv_take_along_axis(s, table, ids, 1)), -2, -2, -3, -3);
}

static void a_bad_index_reaches_its_dependants_alone(void **state) {
  wv_scope *in = wv_scope_open(NULL);
  wv_array *table = FLOATS(1, 2, 3), *scale = FLOATS(10, 10);
  wv_array *sound = wv_multiply(in, wv_take(in, table, IDS(2, -3), 0), scale);
  wv_array *low = wv_multiply(in, wv_take(in, table, IDS(0, -4), 0), scale);
  wv_array *high = wv_multiply(in, wv_take(in, table, IDS(7, 1), 0), scale);
  const int64_t before = counter(WV_STAT_KERNELS_RUN);
  assert_int_equal(wv_eval(WV_ARRAYS(low, sound, high)), WV_ERR_INDEX);
  assert_int_equal(counter(WV_STAT_KERNELS_RUN) - before, 1);
  assert_values(sound, 30, 10);
  assert_fault(low, "take: index -4 is out of range for size 3");
  assert_fault(high, "take: index 7 is out of range for size 3");
  (void)wv_scope_close(in);
}

static void an_index_is_checked_even_if_its_element_is_not_used(void **state) {
  wv_scope *in = wv_scope_open(NULL);
  wv_array *taken = wv_take(in, FLOATS(1, 2, 3), IDS(0, 1, 2, 9), 0);
  assert_fault(wv_negative(in, wv_slice(in, taken, 0, 0, 2, 1)), "take: index 9 is out of range for size 3");
  (void)wv_scope_close(in);
}

static void no_store_overwrites_a_table_or_its_indices(void **state) {
  enum { COUNT = 50000 };
  wv_array *order = NULL;
  wv_scope *step = wv_scope_open(NULL);
  wv_assign(&order, wv_arange_int(step, COUNT - 1, -1, -1, WV_INT32));
  wv_scope_close(step);
  assert_ok(wv_eval(&order, 1));
  step = wv_scope_open(NULL);
  wv_assign(&order, wv_negative(step, wv_take(step, order, order, 0)));
  wv_scope_close(step);
  assert_kernels(1, order);
  assert_values(
      wv_max(s, wv_abs(s, wv_add(s, order, wv_arange_int(s, 0, COUNT, 1, WV_INT32))), WV_ALL_AXES, false), 0);
  wv_assign(&order, NULL);
}

/* Fused into the update, the take would make that copy the whole table. */
static void a_table_is_still_updated_in_place(void **state) {
  enum { ROWS = 4096, COLUMNS = 16 };
  wv_array *table = NULL;
  wv_scope *step = wv_scope_open(NULL);
  wv_assign(&table, wv_ones(step, WV_DIMS(ROWS, COLUMNS), WV_FLOAT32));
  wv_scope_close(step);
  assert_ok(wv_eval(&table, 1));
  step = wv_scope_open(NULL);
  wv_assign(&table, wv_slice_update(step, table, wv_negative(step, wv_take(step, table, IDS(5, 0), 0)),
                                    WV_DIMS(0, 0)));
  wv_scope_close(step);
  wv_reset_peak(NULL);
  const int64_t before = counter(WV_STAT_BYTES_ACTIVE);
  assert_ok(wv_eval(&table, 1));
  assert_in_range(counter(WV_STAT_BYTES_PEAK) - before, 0, ROWS * COLUMNS);
  assert_values(wv_sum(s, table, WV_ALL_AXES, false), (ROWS - 4) * COLUMNS);
  wv_assign(&table, NULL);
}

int main(void) {
  const struct CMUnitTest tests[] = {DEVICE_TEST(a_take_joins_the_kernel_that_reads_it),
                                     DEVICE_TEST(the_axis_belongs_to_a_plan),
                                     DEVICE_TEST(a_bad_index_reaches_its_dependants_alone),
                                     DEVICE_TEST(an_index_is_checked_even_if_its_element_is_not_used),
                                     DEVICE_TEST(no_store_overwrites_a_table_or_its_indices),
                                     DEVICE_TEST(a_table_is_still_updated_in_place)};
  return wv_device_available(NULL) ? cmocka_run_group_tests(tests, NULL, NULL) : SKIPPED;
}
