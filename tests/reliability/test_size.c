/* Limits on memory, and graphs that are deep, tangled or ever new, on the default device. */
#include <malloc.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "isolated.h"

enum { KIB = 1 << 10, MIB = 1 << 20 };

#ifdef __SANITIZE_ADDRESS__
enum { CHAIN = 50000 }; /* a million would take gigabytes */
#else
enum { CHAIN = 1000000 };
#endif

static int64_t counter(wv_stat_id which) { return wv_stat(NULL, which); }

static void limits_are_set_read_and_kept(void **state) {
  const int64_t memory = counter(WV_STAT_MEMORY_LIMIT), cache = counter(WV_STAT_CACHE_LIMIT);
  assert_true(0 < cache && cache <= memory / 2);
  wv_scope *inner = wv_scope_open(NULL);
  wv_array *first = wv_ones(inner, WV_DIMS(MIB), WV_INT8), *second = wv_zeros(inner, WV_DIMS(MIB), WV_INT8);
  assert_ok(wv_set_memory_limit(NULL, 2 * MIB - 1));
  assert_int_equal(counter(WV_STAT_MEMORY_LIMIT), 2 * MIB - 1);
  assert_ok(wv_eval(&first, 1));
  assert_fails(
      wv_eval(&second, 1), WV_ERR_MEMORY,
      "out of memory on *: 1048576 bytes are needed, and 1048576 of its limit of 2097151 are in use");
  assert_ok(wv_set_memory_limit(NULL, memory));
  assert_ok(wv_eval(&second, 1));
  assert_ok(wv_scope_close(inner));

  assert_true(counter(WV_STAT_BYTES_CACHED) >= 2 * MIB);
  assert_ok(wv_set_cache_limit(NULL, MIB));
  assert_int_equal(counter(WV_STAT_BYTES_CACHED), MIB);
  assert_ok(wv_trim_cache(NULL));
  assert_int_equal(counter(WV_STAT_BYTES_CACHED), 0);
  assert_ok(wv_set_cache_limit(NULL, cache));
  assert_fails(wv_set_memory_limit(NULL, -1), WV_ERR_ARGUMENT, "set_memory_limit: -1 bytes is negative");
  assert_fails(wv_set_cache_limit("tpu", 0), WV_ERR_DEVICE, "no device *");
  assert_fails(wv_trim_cache("tpu"), WV_ERR_DEVICE, "no device *");
}

static void results_of_random_sizes_leave_a_small_cache(void **state) {
  assert_ok(wv_trim_cache(NULL));
  assert_ok(wv_reset_peak(NULL));
  static const char zeros[2 * MIB];
  for (int64_t i = 1; i <= 400; i++) {
    wv_scope *inner = wv_scope_open(NULL);
    assert_ok(wv_status_of(wv_from_host(inner, zeros, WV_DIMS(i * i * 7919 % (2 * MIB)), WV_INT8)));
    assert_ok(wv_scope_close(inner));
  }
  assert_in_range(counter(WV_STAT_BYTES_PEAK), MIB, 2 * MIB);
  assert_in_range(counter(WV_STAT_BYTES_CACHED), MIB, 8 * MIB);
  assert_ok(wv_trim_cache(NULL));
}

typedef struct {
  int64_t kernels, peak_bytes;
} cost;

/* Evaluates `levels` steps over ones. Each level doubles them, and the result is that power of 2. */
static cost cost_of(wv_array *(*step)(wv_scope *, wv_array *), int levels, const char *fusion) {
  wv_scope *inner = wv_scope_open(NULL);
  wv_array *x = wv_ones(inner, WV_DIMS(2000), WV_FLOAT64);
  assert_ok(wv_eval(&x, 1));
  for (int level = 0; level < levels; level++) x = step(inner, x);
  assert_ok(wv_reset_peak(NULL));
  const int64_t before = counter(WV_STAT_KERNELS_RUN);
  setenv("WEAVE_FUSION", fusion, 1);
  assert_ok(wv_eval(&x, 1));
  unsetenv("WEAVE_FUSION");
  const cost spent = {counter(WV_STAT_KERNELS_RUN) - before, counter(WV_STAT_BYTES_PEAK)};
  static double got[2000];
  assert_ok(wv_read(x, got, (size_t)wv_size(x), WV_FLOAT64));
  for (int64_t i = 0; i < wv_size(x); i++) assert_true(got[i] == ldexp(1, levels));
  assert_ok(wv_scope_close(inner));
  return spent;
}

/* A kernel has at most 255 steps, so this bounds the work too. */
static void assert_no_dearer_than_unfused(wv_array *(*step)(wv_scope *, wv_array *), int levels) {
  const cost fused = cost_of(step, levels, "on"), unfused = cost_of(step, levels, "off");
  assert_in_range(fused.kernels, 1, unfused.kernels);
  assert_in_range(fused.peak_bytes, 1, unfused.peak_bytes);
}

static wv_array *diamond(wv_scope *in, wv_array *x) {
  return wv_subtract(in, wv_abs(in, x), wv_negative(in, x));
}

static wv_array *crossed_diamond(wv_scope *in, wv_array *x) {
  return wv_add(in, wv_abs(in, x), wv_flip(in, x, WV_ALL_AXES));
}

static wv_array *folded_diamond(wv_scope *in, wv_array *x) {
  return wv_add(in, x, wv_max(in, x, WV_ALL_AXES, false));
}

static wv_array *neighbours(wv_scope *in, wv_array *x) {
  return wv_add(in, wv_slice(in, x, 0, 1, WV_NONE, 1), wv_slice(in, x, 0, WV_NONE, -1, 1));
}

static void forty_levels_of_diamonds(void **state) {
  assert_no_dearer_than_unfused(diamond, 40);
  assert_no_dearer_than_unfused(crossed_diamond, 40);
  assert_no_dearer_than_unfused(folded_diamond, 40);
}

static void a_thousand_sums_of_neighbours(void **state) { assert_no_dearer_than_unfused(neighbours, 1000); }

/* The links double and halve in turn. Their ends are x and 1, if none is lost or taken twice. */
static void *differentiate_a_million_ops(void *out) {
  double *ends = out;
  wv_scope *inner = wv_scope_open("cpu");
  wv_array *x = wv_from_host(inner, &(double){3}, WV_NO_DIMS, WV_FLOAT64), *y = x, *slope;
  wv_array *factors[] = {wv_float(inner, 2), wv_float(inner, 0.5)};
  for (int i = 0; i < CHAIN; i++) y = wv_multiply(inner, y, factors[i % 2]);
  if (wv_grad(inner, y, &x, 1, &slope) != WV_OK) print_error("%s\n", wv_last_error());
  wv_retain(y);
  wv_retain(slope);
  wv_scope_close(inner);
  if (wv_item(slope, &ends[1]) != WV_OK || wv_item(y, &ends[0]) != WV_OK)
    print_error("%s\n", wv_last_error());
  wv_release(y);
  wv_release(slope);
  return NULL;
}

/* In quadratic time it would not end. */
static void a_million_ops_differentiate_on_a_small_stack(void **state) {
  if (strcmp(wv_scope_device(s), "cpu") != 0) skip();
  pthread_attr_t small;
  pthread_t thread;
  double ends[2] = {0, 0};
  assert_int_equal(pthread_attr_init(&small) || pthread_attr_setstacksize(&small, (size_t)256 * KIB), 0);
  assert_int_equal(
      pthread_create(&thread, &small, differentiate_a_million_ops, ends) || pthread_join(thread, NULL), 0);
  pthread_attr_destroy(&small);
  assert_true(ends[0] == 3 && ends[1] == 1);
}

/* What malloc has handed out. A sanitizer's does not say, so there it is 0. */
static size_t heap_bytes(void) {
  const struct mallinfo2 heap = mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

/* A simulated card is too slow to run so many launches, so on a GPU this takes one shape in ten. */
static void ten_thousand_shapes_leave_memory_and_kernels_bounded(void **state) {
  const int step = strcmp(wv_scope_device(s), "cpu") == 0 ? 1 : 11;
  const int64_t cache = counter(WV_STAT_CACHE_LIMIT), kernels = counter(WV_STAT_KERNELS_LOADED);
  wv_array *ones = wv_ones(s, WV_DIMS(100 * 100), WV_INT32);
  assert_ok(wv_eval(&ones, 1));
  assert_ok(wv_set_cache_limit(NULL, 64 * KIB));
  const size_t before = heap_bytes();
  for (int shape = 0; shape < 100 * 100; shape += step) {
    const int64_t rows = 1 + shape / 100, columns = 1 + shape % 100;
    wv_scope *inner = wv_scope_open(NULL);
    wv_array *x = wv_reshape(inner, wv_slice(inner, ones, 0, 0, rows * columns, 1), WV_DIMS(rows, columns));
    int64_t sums[100];
    assert_ok(wv_read(wv_sum(inner, wv_add(inner, x, x), WV_DIMS(1), false), sums, (size_t)rows, WV_INT64));
    assert_true(sums[0] == 2 * columns && sums[rows - 1] == 2 * columns);
    assert_ok(wv_scope_close(inner));
  }
  assert_in_range(counter(WV_STAT_BYTES_CACHED), 0, 64 * KIB);
  assert_in_range(counter(WV_STAT_KERNELS_LOADED) - kernels, 0, 40);
  assert_true(heap_bytes() < before + (size_t)20 * MIB); /* 16 of them are for plans */
  assert_ok(wv_set_cache_limit(NULL, cache));
}

int main(void) {
  const struct CMUnitTest tests[] = {DEVICE_TEST(limits_are_set_read_and_kept),
                                     DEVICE_TEST(results_of_random_sizes_leave_a_small_cache),
                                     DEVICE_TEST(a_million_ops_differentiate_on_a_small_stack),
                                     DEVICE_TEST(forty_levels_of_diamonds),
                                     DEVICE_TEST(a_thousand_sums_of_neighbours),
                                     DEVICE_TEST(ten_thousand_shapes_leave_memory_and_kernels_bounded)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
