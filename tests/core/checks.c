#include "checks.h"

#include <fnmatch.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

wv_scope *s;

int open_scope(void **state) {
  s = wv_scope_open("cpu");
  return 0;
}

int open_device_scope(void **state) {
  s = wv_scope_open(NULL);
  return 0;
}

int close_scope(void **state) {
  const char *const devices[] = {"cpu", strcmp(wv_scope_device(s), "none") == 0 ? "cpu" : wv_scope_device(s)};
  wv_scope_close(s);
  for (size_t i = 0; i < COUNT_OF(devices); i++) {
    assert_int_equal(wv_stat(devices[i], WV_STAT_NODES_LIVE), 0);
    assert_int_equal(wv_stat(devices[i], WV_STAT_BYTES_ACTIVE), 0);
  }
  return 0;
}

wv_array *counting(wv_dims shape) {
  int32_t size = 1;
  for (int i = 0; i < shape.n; i++) size *= (int32_t)shape.at[i];
  int32_t *values = test_calloc((size_t)size + 1, sizeof *values);
  for (int32_t i = 0; i < size; i++) values[i] = i;
  wv_array *a = wv_from_host(s, values, shape, WV_INT32);
  test_free(values);
  return a;
}

void run_on_a_small_stack(void *(*function)(void *), void *argument) {
  pthread_attr_t small;
  pthread_t thread;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 256 << 10);
  assert_int_equal(pthread_create(&thread, &small, function, argument), 0);
  pthread_join(thread, NULL);
  pthread_attr_destroy(&small);
}

wv_dims strides_of(wv_array *a) {
  wv_dims strides = {0};
  assert_ok(wv_strides(a, &strides));
  return strides;
}

void check_values(wv_array *a, const double *expected, size_t count, const char *file, int line) {
  double *got = test_calloc(count, sizeof *got);
  check_status(wv_read(a, got, count, WV_FLOAT64), WV_OK, NULL, file, line);
  for (size_t i = 0; i < count; i++) {
    if (got[i] == expected[i] || (isnan(got[i]) && isnan(expected[i]))) continue;
    print_error("element %zu is %.17g, not %.17g\n", i, got[i], expected[i]);
    _fail(file, line);
  }
  test_free(got);
}

void check_dims(wv_dims got, wv_dims expected, const char *file, int line) {
  _assert_int_equal(got.n, expected.n, file, line);
  for (int i = 0; i < got.n; i++) _assert_int_equal(got.at[i], expected.at[i], file, line);
}

void check_status(wv_status got, wv_status status, const char *message, const char *file, int line) {
  if (got == status && (!message || fnmatch(message, wv_last_error(), 0) == 0)) return;
  print_error("got    %s: %s\nwanted %s: %s\n", wv_status_name(got), got == WV_OK ? "" : wv_last_error(),
              wv_status_name(status), message ? message : "");
  _fail(file, line);
}

void check_error(wv_array *a, wv_status status, const char *message, const char *file, int line) {
  assert_non_null(a);
  check_status(wv_status_of(a), status, message, file, line);
  check_status(wv_eval(WV_ARRAYS(a)), status, message, file, line);
  check_dims(wv_shape(a), WV_DIMS(0), file, line);
}
