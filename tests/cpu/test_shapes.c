/* Shapes that have a way of their own on the CPU, against plain loops. The values are small whole numbers. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <weave/short.h>

#include "backend/cpu/loops.h"
#include "tests/core/checks.h"

static double value_at(int64_t i) { return (double)((uint64_t)i * 2654435761U % 65537 % 13) - 6; }

/* A stored array of value_at(first), value_at(first + 1), and so on. */
static wv_array *numbers(wv_dims shape, wv_dtype dtype, int64_t first) {
  int64_t count = 1;
  for (int d = 0; d < shape.n; d++) count *= shape.at[d];
  double *values = malloc((size_t)count * sizeof *values);
  assert_non_null(values);
  for (int64_t i = 0; i < count; i++) values[i] = value_at(first + i);
  wv_array *a = wv_astype(s, wv_from_host(s, values, shape, WV_FLOAT64), dtype);
  free(values);
  assert_ok(wv_eval(&a, 1));
  return a;
}

static double *read_all(wv_array *a) {
  double *values = malloc((size_t)wv_size(a) * sizeof *values);
  assert_non_null(values);
  assert_ok(wv_read(a, values, (size_t)wv_size(a), WV_FLOAT64));
  return values;
}

enum { DENSE, TRANSPOSED, REVERSED, TWO_BATCH_AXES, LAYOUTS, BATCH = 70, GROUP = 7 };

static void check_batch(int64_t m, int64_t n, int64_t k, wv_dtype dtype, int layout) {
  wv_array *a = numbers(WV_DIMS(BATCH, m, k), dtype, 0), *b = numbers(WV_DIMS(BATCH, k, n), dtype, 5);
  if (layout == TRANSPOSED) b = wv_swapaxes(s, wv_reshape(s, b, WV_DIMS(BATCH, n, k)), 1, 2);
  if (layout == REVERSED) b = wv_index(s, b, "::-1");
  if (layout == TWO_BATCH_AXES)
    a = wv_reshape(s, a, WV_DIMS(-1, GROUP, m, k)), b = wv_index(s, b, ":%d", GROUP);
  double *got = read_all(wv_matmul(s, a, b));
  for (int64_t at = 0; at < BATCH * m * n; at++) {
    const int64_t batch = at / n / m, j = at % n;
    const int64_t other = layout == REVERSED         ? BATCH - 1 - batch
                          : layout == TWO_BATCH_AXES ? batch % GROUP
                                                     : batch;
    double sum = 0;
    for (int64_t t = 0; t < k; t++)
      sum += value_at(at / n * k + t) *
             value_at(5 + other * k * n + (layout == TRANSPOSED ? j * k + t : t * n + j));
    if (got[at] != sum)
      fail_msg("%d by %d by %d, layout %d: element %d", (int)m, (int)n, (int)k, layout, (int)at);
  }
  free(got);
}

static void batches_of_small_products(void **state) {
  (void)state;
  static const int sides[] = {1, 2, 3, 4, 5, 8};
  for (int i = 0; i < 6 * 6 * 6; i++)
    for (int layout = 0; layout < LAYOUTS; layout++)
      check_batch(sides[i / 36], sides[i / 6 % 6], sides[i % 6],
                  (i + i / 6 + layout) % 2 ? WV_FLOAT32 : WV_FLOAT64, layout);
}

/* Enough rows for three threads, each of which must stop writing at the end of its own. */
static void tall_times_small(void **state) {
  (void)state;
  enum { ROWS = 30011 };
  for (int64_t k = 1; k <= 8; k++)
    for (int64_t n = 2; n <= 8; n++) {
      const wv_dtype dtype = (k + n / 2) % 2 ? WV_FLOAT32 : WV_FLOAT64;
      const bool turned = n % 2;
      wv_array *a = wv_flip(s, numbers(WV_DIMS(ROWS, k), dtype, 0), WV_DIMS(0));
      wv_array *b = turned ? wv_matrix_transpose(s, numbers(WV_DIMS(n, k), dtype, 5))
                           : numbers(WV_DIMS(k, n), dtype, 5);
      double *got = read_all(wv_matmul(s, a, b));
      for (int64_t at = 0; at < ROWS * n; at++) {
        double sum = 0;
        for (int64_t t = 0; t < k; t++)
          sum += value_at((ROWS - 1 - at / n) * k + t) *
                 value_at(5 + (turned ? at % n * k + t : t * n + at % n));
        assert_true(got[at] == sum);
      }
      free(got);
    }
}

static const wv_dtype dtypes[] = {WV_INT8, WV_BFLOAT16, WV_FLOAT32, WV_FLOAT64, WV_COMPLEX128};

static void pooling_of_short_rows(void **state) {
  (void)state;
  for (int64_t side = 7, planes = 3; side < 90; side += 5)
    for (int d = 0; d < 4; d++) {
      const int64_t step = 1 + (side + d / 2) % 3, n = (side - 3) / step + 1;
      wv_array *windows = wv_windows(
          s, wv_windows(s, numbers(WV_DIMS(planes, side, side), dtypes[d], 0), 1, 3, step), 2, 3, step);
      double *got = read_all(wv_sum(s, windows, WV_DIMS(3, 4), false));
      for (int64_t at = 0; at < planes * n * n; at++) {
        double sum = 0;
        for (int t = 0; t < 9; t++)
          sum += value_at((at / n / n * side + at / n % n * step + t / 3) * side + at % n * step + t % 3);
        assert_true(got[at] == sum);
      }
      free(got);
    }
}

static void joining_short_rows(void **state) {
  (void)state;
  for (int64_t width = 2, rows = 1500; width < 10; width++)
    for (size_t d = 0; d < COUNT_OF(dtypes); d++) {
      wv_array *a = numbers(WV_DIMS(rows, width + 1), dtypes[d], 0),
               *b = numbers(WV_DIMS(rows, width), dtypes[d], 9);
      wv_array *joined = wv_concatenate(s, WV_ARRAYS(wv_index(s, a, ":, 1:"), b), 1);
      assert_ok(wv_eval(&joined, 1));
      double *got = read_all(wv_real(s, joined));
      for (int64_t at = 0; at < rows * 2 * width; at++) {
        const int64_t row = at / width / 2, column = at % width;
        assert_true(got[at] ==
                    value_at(at / width % 2 ? 9 + row * width + column : row * (width + 1) + column + 1));
      }
      free(got);
    }
}

static void sums_over_pairs_of_points_store_no_pairs(void **state) {
  (void)state;
  enum { N = 601 };
  wv_array *x = numbers(WV_DIMS(N, 3), WV_FLOAT32, 0), *d = wv_subtract(s, wv_index(s, x, ":, None"), x);
  wv_array *r2 = wv_sum(s, wv_multiply(s, d, d), WV_DIMS(2), true);
  wv_array *weight = wv_where(s, wv_less(s, r2, 50), wv_subtract(s, 50, r2), 0);
  assert_ok(wv_reset_peak("cpu"));
  double *got = read_all(wv_sum(s, wv_multiply(s, weight, d), WV_DIMS(1), false));
  assert_true(wv_stat("cpu", WV_STAT_BYTES_PEAK) < 200 * N);
  for (int at = 0; at < 3 * N; at++) {
    double sum = 0;
    for (int j = 0; j < N; j++) {
      double distance = 0;
      for (int k = 0; k < 3; k++) distance += pow(value_at(at - at % 3 + k) - value_at(3 * j + k), 2);
      sum += fmax(50 - distance, 0) * (value_at(at) - value_at(3 * j + at % 3));
    }
    assert_true(got[at] == sum);
  }
  free(got);
}

static wv_array *second_difference(wv_array *u) {
  return wv_subtract(s, wv_add(s, wv_index(s, u, ":-2"), wv_index(s, u, "2:")),
                     wv_multiply(s, 2, wv_index(s, u, "1:-1")));
}

static void a_stencil_of_a_stencil_is_one_kernel(void **state) {
  (void)state;
  enum { N = 5000 };
  wv_array *fourth = second_difference(second_difference(numbers(WV_DIMS(N), WV_FLOAT64, 0)));
  const int64_t before = wv_stat("cpu", WV_STAT_KERNELS_RUN);
  double *got = read_all(fourth);
  assert_int_equal(wv_stat("cpu", WV_STAT_KERNELS_RUN) - before, 1);
  for (int i = 0; i < N - 4; i++)
    assert_true(got[i] == value_at(i) + value_at(i + 4) - 4 * (value_at(i + 1) + value_at(i + 3)) +
                              6 * value_at(i + 2));
  free(got);
}

int main(void) {
  const char *wanted = getenv("WEAVE_CPU_ISA");
  if (wanted && strcmp(wanted, wvi_cpu_loops_in_use()->name) != 0) return SKIPPED;
  const struct CMUnitTest tests[] = {SCOPED_TEST(batches_of_small_products),
                                     SCOPED_TEST(tall_times_small),
                                     SCOPED_TEST(pooling_of_short_rows),
                                     SCOPED_TEST(joining_short_rows),
                                     SCOPED_TEST(sums_over_pairs_of_points_store_no_pairs),
                                     SCOPED_TEST(a_stencil_of_a_stencil_is_one_kernel)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
