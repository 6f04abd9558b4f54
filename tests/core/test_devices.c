/* Finding devices, over platforms that stand in for the two real ones, and the counters. */
#include <pthread.h>
#include <stdlib.h>

#include "backend/registry.h"
#include "checks.h"

/* The linker sends the registry's calls here: there is no AMD card, and two of NVIDIA's. */
static _Atomic int rocm_opened, cuda_opened;

int __wrap_wvi_rocm_open(wvi_device **devices, int capacity) {
  rocm_opened++;
  return WVI_FAIL(0, "no runtime in the attic");
}

static wv_status fail_to_wait(wvi_device *device) {
  return WVI_FAIL(WV_ERR_DEVICE, "%s is stuck", device->name);
}

int __wrap_wvi_cuda_open(wvi_device **devices, int capacity) {
  static const wvi_backend backend = {.synchronize = fail_to_wait};
  static wvi_device cards[] = {{.backend = &backend, .name = "cuda:0"},
                               {.backend = &backend, .name = "cuda:1"}};
  cuda_opened++;
  devices[0] = &cards[0];
  devices[1] = &cards[1];
  return 2;
}

static const char *found(const char *name) {
  wvi_device *device;
  return wvi_device_find(name, &device) == WV_OK ? device->name : wv_last_error();
}

static void *find_gpu(void *unused) {
  return wv_device_available("gpu") && !*wv_last_error() ? &cuda_opened : NULL;
}

/* This must be the first test. */
static void platforms_open_once_and_only_when_needed(void **state) {
  assert_values(wv_negative(s, counting(WV_DIMS(2))), 0, -1);
  assert_string_equal(wv_device_name(0), "cpu");
  assert_ok(wv_synchronize("cpu"));
  assert_int_equal(rocm_opened + cuda_opened, 0);

  pthread_t threads[4];
  for (size_t i = 0; i < COUNT_OF(threads); i++)
    assert_int_equal(pthread_create(&threads[i], NULL, find_gpu, NULL), 0);
  for (size_t i = 0; i < COUNT_OF(threads); i++) {
    void *result = NULL;
    pthread_join(threads[i], &result);
    assert_non_null(result);
  }
  assert_int_equal(wv_device_count(), 3);
  assert_int_equal(rocm_opened, 1);
  assert_int_equal(cuda_opened, 1);
}

static void names_find_their_devices(void **state) {
  assert_string_equal(found("cpu"), "cpu");
  assert_string_equal(found("gpu"), "cuda:0");
  assert_string_equal(found("cuda"), "cuda:0");
  assert_string_equal(found("cuda:1"), "cuda:1");
  assert_string_equal(wv_device_name(2), "cuda:1");
  assert_null(wv_device_name(3));
  assert_null(wv_device_name(-1));
  assert_fails(wv_synchronize("cuda:1"), WV_ERR_DEVICE, "cuda:1 is stuck");
}

static void a_missing_device_is_explained(void **state) {
  assert_string_equal(found("rocm"),
                      "no device \"rocm\" (present: cpu, cuda:0, cuda:1); rocm: no runtime in the attic");
  assert_string_equal(found("cuda:2"), "no device \"cuda:2\" (present: cpu, cuda:0, cuda:1)");
  assert_string_equal(
      found("tpu"),
      "no device \"tpu\" (present: cpu, cuda:0, cuda:1); a name is cpu, gpu, rocm[:N] or cuda[:N]");
  const char *names[] = {"",        "CPU",   "cpu:1",           "cuda:", "cuda:-1",
                         "cuda:1x", "cuda1", "cuda:4294967296", "gpu:0"};
  for (size_t i = 0; i < COUNT_OF(names); i++) {
    assert_false(wv_device_available(names[i]));
    assert_int_equal(wv_stat(names[i], WV_STAT_KERNELS_RUN), -1);
    assert_fails(wv_synchronize(names[i]), WV_ERR_DEVICE, "no device *");
    assert_fails(wv_reset_peak(names[i]), WV_ERR_DEVICE, "no device *");
  }
}

static void the_default_is_the_variable_or_else_the_best_gpu(void **state) {
  unsetenv("WEAVE_DEVICE");
  assert_string_equal(found(NULL), "cuda:0");
  setenv("WEAVE_DEVICE", "", 1);
  assert_string_equal(found(NULL), "cuda:0");
  setenv("WEAVE_DEVICE", "cpu", 1);
  assert_string_equal(found(NULL), "cpu");
  setenv("WEAVE_DEVICE", "rocm:3", 1);
  assert_fails(wv_synchronize(NULL), WV_ERR_DEVICE, "no device \"rocm:3\", which WEAVE_DEVICE names (*");
  assert_string_equal(found("cpu"), "cpu");
}

static void an_added_device_is_found_but_not_listed(void **state) {
  static wvi_device extra = {.name = "extra"};
  assert_ok(wvi_device_add(&extra));
  assert_string_equal(found("extra"), "extra");
  assert_int_equal(wv_device_count(), 3);
}

static void counters_count(void **state) {
  const int64_t kernels = wv_stat("cpu", WV_STAT_KERNELS_RUN), copied = wv_stat("cpu", WV_STAT_BYTES_COPIED);
  wv_scope *inner = wv_scope_open("cpu");
  int32_t values[1024];
  assert_ok(wv_read(wv_negative(inner, counting(WV_DIMS(1024))), values, 1024, WV_INT32));
  assert_int_equal(wv_stat("cpu", WV_STAT_KERNELS_RUN) - kernels, 1);
  assert_int_equal(wv_stat("cpu", WV_STAT_BYTES_COPIED) - copied, 2 * sizeof values);
  assert_int_equal(wv_stat("cpu", WV_STAT_BYTES_ACTIVE), 2 * sizeof values);
  const int64_t cached = wv_stat("cpu", WV_STAT_BYTES_CACHED);
  wv_scope_close(inner);
  assert_int_equal(wv_stat("cpu", WV_STAT_BYTES_CACHED) - cached, sizeof values);
  assert_int_equal(wv_stat("cpu", WV_STAT_BYTES_PEAK), 2 * sizeof values);
  assert_ok(wv_reset_peak("cpu"));
  assert_int_equal(wv_stat("cpu", WV_STAT_BYTES_PEAK), sizeof values);
  assert_int_equal(wv_stat("cuda:1", WV_STAT_BYTES_PEAK), 0);
  assert_int_equal(wv_stat("cpu", (wv_stat_id)99), -1);
  assert_string_equal(wv_last_error(), "stat: there is no counter 99");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      SCOPED_TEST(platforms_open_once_and_only_when_needed),
      SCOPED_TEST(names_find_their_devices),
      SCOPED_TEST(a_missing_device_is_explained),
      SCOPED_TEST(the_default_is_the_variable_or_else_the_best_gpu),
      SCOPED_TEST(an_added_device_is_found_but_not_listed),
      SCOPED_TEST(counters_count),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
