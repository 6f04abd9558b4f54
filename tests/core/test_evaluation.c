/* What an evaluation stores, frees and reuses; kept plans; deep graphs; threads. Runs on the default device.
 */
#include <pthread.h>
#include <string.h>

#include "backend/registry.h"
#include "checks.h"

enum { LENGTH = 1 << 14, BYTES = 4 * LENGTH };

static int64_t counter(wv_stat_id which) { return wv_stat(NULL, which); }

static wv_array *filled(wv_scope *in, int value) {
  wv_array *a = wv_full(in, WV_DIMS(LENGTH), value, WV_INT32);
  assert_ok(wv_eval(WV_ARRAYS(a)));
  return a;
}

static wv_array *plus(wv_scope *in, wv_array *a, int64_t amount) { return wv_add(in, a, wv_int(in, amount)); }

#define assert_all(a, value) assert_values(wv_all(s, wv_equal(s, a, wv_int(s, value)), WV_ALL_AXES, false), 1)

/* a[i] + a[n - 1 - i], of a value that is too costly to compute twice. So that value is an intermediate. */
static wv_array *costly(wv_scope *in, wv_array *a) {
  return wv_floor_divide(in, wv_floor_divide(in, a, wv_int(in, 1)), wv_int(in, 1));
}
static wv_array *mirrored(wv_scope *in, wv_array *a) { return wv_add(in, a, wv_flip(in, a, WV_ALL_AXES)); }

/* Loop state that only its slot owns. */
static wv_array *state_of(int value) {
  wv_array *slot = NULL;
  wv_scope *inner = wv_scope_open(NULL);
  wv_assign(&slot, filled(inner, value));
  wv_scope_close(inner);
  return slot;
}

static void constants_and_ranges_take_no_memory_until_stored(void **state) {
  wv_array *huge =
      wv_add(s, wv_ones(s, WV_DIMS(INT64_C(1) << 40), WV_INT64), wv_arange(s, 0, 0x1p40, 1, WV_INT64));
  assert_ok(wv_reset_peak(NULL));
  assert_values(wv_slice(s, huge, 0, -2, WV_NONE, 1), 0x1p40 - 1, 0x1p40);
  assert_in_range(counter(WV_STAT_BYTES_PEAK), 1, 1024);
}

static void an_intermediate_gives_its_memory_back_and_is_computed_again(void **state) {
  wv_array *middle = costly(s, filled(s, 3)), *result = mirrored(s, middle);
  assert_ok(wv_reset_peak(NULL));
  assert_ok(wv_eval(WV_ARRAYS(result)));
  assert_int_equal(counter(WV_STAT_BYTES_PEAK), 3 * BYTES);
  assert_int_equal(counter(WV_STAT_BYTES_ACTIVE), 2 * BYTES);
  assert_all(middle, 3);
  assert_all(result, 6);
}

static void an_intermediate_that_lazy_work_reads_is_kept(void **state) {
  wv_array *middle = costly(s, filled(s, 3)), *later = plus(s, middle, 1);
  assert_ok(wv_eval(WV_ARRAYS(mirrored(s, middle))));
  assert_int_equal(counter(WV_STAT_BYTES_ACTIVE), 3 * BYTES);
  assert_all(later, 4);
}

static void an_assigned_array_is_stored_in_passing(void **state) {
  wv_array *slot = NULL;
  wv_assign(&slot, plus(s, filled(s, 1), 1));
  assert_ok(wv_eval(WV_ARRAYS(plus(s, slot, 1))));
  const int64_t kernels = counter(WV_STAT_KERNELS_RUN);
  assert_ok(wv_eval(WV_ARRAYS(slot)));
  assert_int_equal(counter(WV_STAT_KERNELS_RUN), kernels);
  assert_all(slot, 2);
  wv_assign(&slot, NULL);
}

static void a_result_keeps_its_graph_until_its_scope_closes(void **state) {
  wv_scope *inner = wv_scope_open(NULL), *builder = wv_scope_open(NULL);
  wv_array *result = wv_retain(wv_hold(inner, wv_negative(builder, wv_negative(builder, filled(inner, 1)))));
  wv_scope_close(builder);
  assert_ok(wv_eval(WV_ARRAYS(result)));
  assert_int_equal(counter(WV_STAT_NODES_LIVE), 3);
  wv_scope_close(inner);
  assert_int_equal(counter(WV_STAT_NODES_LIVE), 1);
  assert_int_equal(counter(WV_STAT_BYTES_ACTIVE), BYTES);
  wv_release(result);
}

static void loop_state_is_updated_in_place(void **state) {
  wv_array *x = state_of(0);
  assert_ok(wv_reset_peak(NULL));
  for (int step = 1; step <= 100; step++) {
    wv_scope *inner = wv_scope_open(NULL);
    wv_assign(&x, plus(inner, x, step));
    wv_scope_close(inner);
    assert_ok(wv_eval(WV_ARRAYS(x)));
    assert_int_equal(counter(WV_STAT_NODES_LIVE), 1);
  }
  assert_int_equal(counter(WV_STAT_BYTES_PEAK), BYTES);
  assert_all(x, 5050);
  wv_assign(&x, NULL);
}

/* The graph has the same form each time, so a kept plan must not overwrite what the last one could. */
static void a_value_that_can_be_reached_is_never_overwritten(void **state) {
  enum { NOTHING, HANDLE, INTERMEDIATE, LAZY_READER, STORED_VIEW, WAYS };
  for (int way = 0; way < 2 * WAYS; way++) {
    wv_array *x = state_of(5), *witness = NULL;
    wv_scope *inner = wv_scope_open(NULL);
    wv_array *middle = plus(inner, x, 0);
    if (way % WAYS == HANDLE) witness = wv_retain(x);
    if (way % WAYS == INTERMEDIATE) witness = wv_retain(middle);
    if (way % WAYS == LAZY_READER) witness = wv_retain(wv_abs(inner, x));
    if (way % WAYS == STORED_VIEW)
      assert_ok(wv_eval(WV_ARRAYS(witness = wv_retain(wv_flip(inner, x, WV_ALL_AXES)))));
    wv_assign(&x, plus(inner, middle, 1));
    wv_scope_close(inner);
    assert_ok(wv_eval(WV_ARRAYS(x)));
    assert_all(x, 6);
    if (witness) assert_all(witness, 5);
    wv_release(witness);
    wv_assign(&x, NULL);
  }
}

static void graphs_that_differ_in_one_thing_do_not_share_a_plan(void **state) {
  wv_array *square = counting(WV_DIMS(2, 2)), *turned = wv_transpose(s, square, WV_ALL_AXES);
  wv_array *top = wv_slice(s, square, 0, 0, 1, 1), *bottom = wv_slice(s, square, 0, 1, 2, 1);
  for (int stored = 0; stored < 2; stored++) {
    assert_values(wv_sum(s, square, WV_DIMS(0), false), 2, 4);
    assert_values(wv_sum(s, square, WV_DIMS(1), false), 1, 5);
    assert_values(wv_sum(s, turned, WV_DIMS(1), false), 2, 4);
    assert_values(wv_sum(s, wv_reshape(s, square, WV_DIMS(2, 2)), WV_DIMS(1), false), 1, 5);
    assert_values(plus(s, top, 10), 10, 11);
    assert_values(plus(s, bottom, 10), 12, 13);
    assert_values(plus(s, bottom, 20), 22, 23);
    assert_values(wv_subtract(s, wv_add(s, top, bottom), top), 2, 3);
    assert_values(wv_subtract(s, wv_add(s, top, bottom), bottom), 0, 1);
    assert_ok(wv_eval(WV_ARRAYS(turned, top, bottom)));
  }
}

static const wvi_backend *real_backend;
static int launches_left;

static wv_status run_or_fail(wvi_device *device, const wvi_launch *launch) {
  return launches_left-- ? real_backend->run(device, launch) : WVI_FAIL(WV_ERR_MEMORY, "planted");
}

static void after_a_failure_the_graph_gives_the_right_value(void **state) {
  wvi_device *device = NULL;
  assert_ok(wvi_device_find(NULL, &device));
  real_backend = device->backend;
  wvi_backend failing = *real_backend;
  failing.run = run_or_fail;
  int failures = 0;
  for (wv_status status = WV_ERR_MEMORY; status != WV_OK; failures += status != WV_OK) {
    /* The first kernel overwrites the old state. */
    wv_array *x = state_of(1);
    wv_scope *inner = wv_scope_open(NULL);
    wv_array *next = x;
    for (int round = 0; round < 3; round++) next = mirrored(inner, costly(inner, plus(inner, next, 1)));
    wv_assign(&x, next);
    wv_scope_close(inner);
    launches_left = failures;
    device->backend = &failing;
    status = wv_eval(WV_ARRAYS(x));
    device->backend = real_backend;
    assert_all(x, 22);
    wv_assign(&x, NULL);
  }
  assert_int_equal(failures, 4);
}

static void an_input_from_elsewhere_is_copied_once_in_each_evaluation(void **state) {
  if (strcmp(wv_scope_device(s), "cpu") == 0) skip();
  wv_scope *host = wv_scope_open("cpu");
  wv_array *far = filled(host, 2), *near = wv_to_device(s, far);
  const int64_t before = counter(WV_STAT_BYTES_COPIED);
  for (int round = 1; round <= 2; round++) {
    assert_ok(wv_eval(WV_ARRAYS(wv_multiply(s, far, far), wv_sum(s, far, WV_ALL_AXES, false))));
    assert_int_equal(counter(WV_STAT_BYTES_COPIED) - before, round * BYTES);
  }
  assert_ok(wv_eval(WV_ARRAYS(near)));
  assert_ok(wv_eval(WV_ARRAYS(plus(s, near, 1))));
  assert_int_equal(counter(WV_STAT_BYTES_COPIED) - before, 3 * BYTES);
  wv_scope_close(host);
}

static void *count_to_a_million(void *out) {
  for (int evaluated = 0; evaluated < 2; evaluated++) {
    wv_scope *inner = wv_scope_open("cpu");
    wv_array *x = wv_int(inner, 0), *one = wv_int(inner, 1);
    for (int i = 0; i < 1000000; i++) x = wv_add(inner, x, one);
    wv_retain(x);
    wv_scope_close(inner);
    if (evaluated) (void)wv_item(x, out);
    wv_release(x);
  }
  return NULL;
}

static void a_million_nodes_need_little_stack(void **state) {
  double value = 0;
  run_on_a_small_stack(count_to_a_million, &value);
  assert_true(value == 1000000);
}

typedef struct {
  wv_array *shared;
  double sum;
} reader;

static void *sum_up(void *argument) {
  reader *r = argument;
  wv_scope *inner = wv_scope_open(NULL);
  (void)wv_item(wv_sum(inner, r->shared, WV_ALL_AXES, false), &r->sum);
  wv_scope_close(inner);
  return NULL;
}

/* Whichever thread comes first overwrites the old state, which the others must then not read. */
static void threads_evaluate_the_same_array(void **state) {
  wv_array *x = state_of(0);
  for (int step = 1; step <= 50; step++) {
    wv_scope *inner = wv_scope_open(NULL);
    wv_assign(&x, plus(inner, x, 1));
    wv_scope_close(inner);
    reader readers[4];
    pthread_t threads[COUNT_OF(readers)];
    for (size_t i = 0; i < COUNT_OF(readers); i++) {
      readers[i] = (reader){x, -1};
      assert_int_equal(pthread_create(&threads[i], NULL, sum_up, &readers[i]), 0);
    }
    for (size_t i = 0; i < COUNT_OF(readers); i++) pthread_join(threads[i], NULL);
    for (size_t i = 0; i < COUNT_OF(readers); i++) assert_true(readers[i].sum == (double)step * LENGTH);
  }
  wv_assign(&x, NULL);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      DEVICE_TEST(constants_and_ranges_take_no_memory_until_stored),
      DEVICE_TEST(an_intermediate_gives_its_memory_back_and_is_computed_again),
      DEVICE_TEST(an_intermediate_that_lazy_work_reads_is_kept),
      DEVICE_TEST(an_assigned_array_is_stored_in_passing),
      DEVICE_TEST(a_result_keeps_its_graph_until_its_scope_closes),
      DEVICE_TEST(loop_state_is_updated_in_place),
      DEVICE_TEST(a_value_that_can_be_reached_is_never_overwritten),
      DEVICE_TEST(graphs_that_differ_in_one_thing_do_not_share_a_plan),
      DEVICE_TEST(after_a_failure_the_graph_gives_the_right_value),
      DEVICE_TEST(an_input_from_elsewhere_is_copied_once_in_each_evaluation),
      DEVICE_TEST(a_million_nodes_need_little_stack),
      DEVICE_TEST(threads_evaluate_the_same_array),
  };
  return wv_device_available(NULL) ? cmocka_run_group_tests(tests, NULL, NULL) : SKIPPED;
}
