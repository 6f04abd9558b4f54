/* A map after a product or a convolution, which a GPU's tiles run as their store program. It runs on the
 * default device, with WEAVE_BLAS=off. The numbers are whole, and the expected values come from plain loops.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "checks.h"

/* So many results take tiles on any card. Neither side is a whole number of them. */
enum { M = 330, N = 264, K = 40, LONG_K = 1056, SIZE = M * N };

static const wv_dtype dtypes[] = {WV_BFLOAT16, WV_FLOAT32};
#define FOR_EACH_DTYPE for (const wv_dtype *dtype = dtypes; dtype < dtypes + COUNT_OF(dtypes); dtype++)

static double got[2 * SIZE], sums[SIZE];

/* -1, 0 or 1 */
static int element(int seed, int row, int column) {
  return (int)(((uint32_t)(row * 1031 + column * 7 + seed) * 2654435761U >> 13) % 3) - 1;
}

static wv_array *matrix_in(wv_scope *scope, int seed, int rows, int columns, wv_dtype dtype) {
  float *values = malloc(sizeof *values * (size_t)(rows * columns));
  assert_non_null(values);
  for (int i = 0; i < rows * columns; i++) values[i] = (float)element(seed, i / columns, i % columns);
  wv_scope *inner = wv_scope_open(NULL);
  wv_array *a = wv_astype(inner, wv_from_host(inner, values, WV_DIMS(rows, columns), WV_FLOAT32), dtype);
  free(values);
  assert_ok(wv_eval(&a, 1));
  a = wv_hold(scope, a);
  assert_ok(wv_scope_close(inner));
  return a;
}

static wv_array *matrix(int seed, int rows, int columns, wv_dtype dtype) {
  return matrix_in(s, seed, rows, columns, dtype);
}

/* The product of the matrices with seeds 1 and 2. */
static void multiply(int m, int k, int n) {
  for (int i = 0; i < m * n; i++) {
    int sum = 0;
    for (int j = 0; j < k; j++) sum += element(1, i / n, j) * element(2, j, i % n);
    sums[i] = sum;
  }
}

static wv_array *product(int k, int n, wv_dtype dtype) {
  multiply(M, k, n);
  return wv_matmul(s, matrix(1, M, k, dtype), matrix(2, k, n, dtype));
}

/* Evaluates arrays, and reads the first into `got`. On a GPU that must take so many kernels, unless it is 0.
 */
static void evaluate(int kernels, wv_array *const *results, size_t count) {
  const int64_t before = wv_stat(NULL, WV_STAT_KERNELS_RUN);
  assert_ok(wv_eval(results, count));
  if (kernels && strcmp(wv_scope_device(s), "cpu") != 0)
    assert_int_equal(wv_stat(NULL, WV_STAT_KERNELS_RUN) - before, kernels);
  assert_ok(wv_read(results[0], got, (size_t)wv_size(results[0]), WV_FLOAT64));
}

#define EXPECT(rows, columns, value)                                                                         \
  for (int i = 0; i < (rows); i++)                                                                           \
    for (int j = 0; j < (columns); j++) assert_true(got[i * (columns) + j] == (value))

static void a_bias_an_activation_and_a_residual_join_their_product(void **state) {
  static const wv_dtype all[] = {WV_FLOAT16, WV_BFLOAT16, WV_FLOAT32, WV_FLOAT64, WV_INT8, WV_INT32};
  for (const wv_dtype *dtype = all; dtype < all + COUNT_OF(all); dtype++) {
    wv_array *bias = matrix(3, 1, N, *dtype), *residual = matrix(4, M, N, *dtype);
    wv_array *active = wv_maximum(s, wv_add(s, product(K, N, *dtype), bias), wv_int(s, 0));
    evaluate(1, WV_ARRAYS(wv_add(s, active, residual)));
    EXPECT(M, N, fmax(sums[i * N + j] + element(3, 0, j), 0) + element(4, i, j));
  }
}

static void a_program_has_indices_and_results_of_other_dtypes(void **state) {
  FOR_EACH_DTYPE {
    wv_array *lower = wv_tril(s, product(K, N, *dtype), 0);
    wv_array *wide = wv_astype(s, lower, WV_FLOAT64), *signs = wv_greater(s, lower, wv_int(s, 0));
    evaluate(1, WV_ARRAYS(wide, signs));
    EXPECT(M, N, j <= i ? sums[i * N + j] : 0);
    evaluate(0, &signs, 1);
    EXPECT(M, N, j <= i && sums[i * N + j] > 0);
  }
}

static void a_product_that_is_wanted_too_is_stored(void **state) {
  FOR_EACH_DTYPE {
    wv_array *p = product(K, N, *dtype);
    evaluate(1, WV_ARRAYS(wv_negative(s, p), p));
    EXPECT(M, N, -sums[i * N + j]);
    evaluate(0, &p, 1);
    EXPECT(M, N, sums[i * N + j]);
  }
}

/* The blocks share each long sum, and bfloat16 has 8 bits for it. */
static void a_program_sees_the_whole_sum_rounded(void **state) {
  wv_array *a = wv_abs(s, matrix(1, M, LONG_K, WV_BFLOAT16)),
           *b = wv_abs(s, matrix(2, LONG_K, N, WV_BFLOAT16));
  assert_ok(wv_eval(WV_ARRAYS(a, b)));
  evaluate(1, WV_ARRAYS(wv_astype(s, wv_matmul(s, a, b), WV_INT32)));
  for (int i = 0; i < SIZE; i += 7) {
    int sum = 0, exponent;
    for (int j = 0; j < LONG_K; j++) sum += abs(element(1, i / N, j) * element(2, j, i % N));
    const double fraction = frexp(sum, &exponent);
    assert_true(got[i] == ldexp(rint(fraction * 256), exponent - 8));
  }
}

/* Makes the result the only handle on `x`, which it may therefore overwrite. */
static wv_array *sole_result(wv_scope *scope, wv_array *result) {
  wv_array *kept = wv_hold(s, result);
  assert_ok(wv_scope_close(scope));
  return kept;
}

/* Where the first operand is transposed and not aligned, the last tiles overlap the ones before. */
static void a_product_is_added_in_place_once(void **state) {
  for (int transposes = 0; transposes < 2; transposes++) FOR_EACH_DTYPE {
      wv_array *a = matrix(1, M, K, *dtype), *b = matrix(2, K, N, *dtype);
      if (transposes) a = wv_contiguous(s, wv_matrix_transpose(s, a));
      assert_ok(wv_eval(&a, 1));
      if (transposes) a = wv_matrix_transpose(s, a);
      wv_scope *step = wv_scope_open(NULL);
      wv_array *x = sole_result(step, wv_add(step, matrix_in(step, 4, M, N, *dtype), wv_matmul(step, a, b)));
      evaluate(transposes ? 0 : 1, &x, 1);
      multiply(M, K, N);
      EXPECT(M, N, element(4, i, j) + sums[i * N + j]);
    }
}

static void a_program_does_not_overwrite_an_operand_of_its_product(void **state) {
  multiply(M, N, N);
  FOR_EACH_DTYPE {
    wv_array *weights = matrix(2, N, N, *dtype);
    wv_scope *step = wv_scope_open(NULL);
    wv_array *x = matrix_in(step, 1, M, N, *dtype);
    evaluate(1, WV_ARRAYS(sole_result(step, wv_add(step, x, wv_matmul(step, x, weights)))));
    EXPECT(M, N, element(1, i, j) + sums[i * N + j]);
  }
}

static void a_product_is_written_into_its_place_in_a_cache(void **state) {
  FOR_EACH_DTYPE {
    wv_array *p = product(K, N, *dtype);
    wv_scope *step = wv_scope_open(NULL);
    wv_array *cache = matrix_in(step, 4, M, 2 * N, *dtype);
    evaluate(1, WV_ARRAYS(sole_result(step, wv_index_update(step, cache, p, ":, 8:%d", 8 + N))));
    EXPECT(M, 2 * N, j >= 8 && j < 8 + N ? sums[i * N + j - 8] : element(4, i, j));
  }
}

static void a_map_that_reads_the_product_otherwise_runs_after_it(void **state) {
  FOR_EACH_DTYPE {
    wv_array *p = product(K, N, *dtype);
    evaluate(2, WV_ARRAYS(wv_add(s, p, wv_index(s, p, "::-1"))));
    EXPECT(M, N, sums[i * N + j] + sums[(M - 1 - i) * N + j]);
    evaluate(2, WV_ARRAYS(wv_negative(s, wv_index(s, product(K, N, *dtype), "1:"))));
    EXPECT(M - 1, N, -sums[(i + 1) * N + j]);
    evaluate(2, WV_ARRAYS(wv_add(s, wv_matrix_transpose(s, product(K, N, *dtype)), matrix(4, N, M, *dtype))));
    EXPECT(N, M, sums[j * N + i] + element(4, i, j));
    evaluate(2, WV_ARRAYS(wv_negative(s, product(K, N - 1, *dtype))));
    EXPECT(M, N - 1, -sums[i * (N - 1) + j]);
  }
}

static void batches_have_their_own_parts_of_a_program(void **state) {
  enum { BATCH = 3, ROWS = M / BATCH };
  FOR_EACH_DTYPE {
    wv_array *a = wv_reshape(s, matrix(1, M, K, *dtype), WV_DIMS(BATCH, ROWS, K));
    wv_array *b = wv_reshape(s, matrix(2, BATCH * K, N, *dtype), WV_DIMS(BATCH, K, N));
    evaluate(1, WV_ARRAYS(wv_add(s, wv_matmul(s, a, b), matrix(3, ROWS, 1, *dtype))));
    for (int i = 0; i < SIZE; i++) {
      int sum = element(3, i / N % ROWS, 0);
      for (int j = 0; j < K; j++) sum += element(1, i / N, j) * element(2, i / N / ROWS * K + j, i % N);
      assert_true(got[i] == sum);
    }
  }
}

static void a_grouped_convolution_takes_a_program(void **state) {
  enum { CHANNELS = 16, OUTPUTS = 48, TAPS = 3 };
  FOR_EACH_DTYPE {
    wv_array *x = wv_reshape(s, matrix(1, M, 2 * CHANNELS, *dtype), WV_DIMS(1, M, 2 * CHANNELS));
    wv_array *w =
        wv_reshape(s, matrix(2, OUTPUTS, TAPS * CHANNELS, *dtype), WV_DIMS(OUTPUTS, TAPS, CHANNELS));
    wv_array *y = wv_conv(s, x, w, WV_DIMS(1), WV_DIMS(0), WV_DIMS(1), 2);
    evaluate(1, WV_ARRAYS(wv_abs(s, wv_add(s, y, matrix(3, 1, OUTPUTS, *dtype)))));
    for (int i = 0; i < (M - TAPS + 1) * OUTPUTS; i++) {
      const int pixel = i / OUTPUTS, output = i % OUTPUTS, first = output / (OUTPUTS / 2) * CHANNELS;
      int sum = element(3, 0, output);
      for (int j = 0; j < TAPS * CHANNELS; j++)
        sum += element(1, pixel + j / CHANNELS, first + j % CHANNELS) * element(2, output, j);
      assert_true(got[i] == abs(sum));
    }
  }
}

/* Blocks of Q8_0 with a scale of 1. */
static void a_quantised_product_takes_a_program(void **state) {
  enum { VALUES = 32 };
  static struct {
    uint16_t scale;
    int8_t values[VALUES];
  } blocks[N];
  for (int j = 0; j < N; j++) {
    blocks[j].scale = 0x3c00;
    for (int k = 0; k < VALUES; k++) blocks[j].values[k] = (int8_t)element(2, k, j);
  }
  multiply(M, VALUES, N);
  FOR_EACH_DTYPE {
    wv_array *bytes = wv_from_host(s, blocks, WV_DIMS(N, sizeof *blocks), WV_UINT8);
    wv_array *p = wv_inner(s, matrix(1, M, VALUES, *dtype), wv_dequantize(s, bytes, WV_Q8_0, *dtype));
    evaluate(1, WV_ARRAYS(wv_add(s, p, matrix(3, 1, N, *dtype))));
    EXPECT(M, N, sums[i * N + j] + element(3, 0, j));
  }
}

int main(void) {
  if (!wv_device_available(NULL)) return SKIPPED;
  const struct CMUnitTest tests[] = {DEVICE_TEST(a_bias_an_activation_and_a_residual_join_their_product),
                                     DEVICE_TEST(a_program_has_indices_and_results_of_other_dtypes),
                                     DEVICE_TEST(a_product_that_is_wanted_too_is_stored),
                                     DEVICE_TEST(a_program_sees_the_whole_sum_rounded),
                                     DEVICE_TEST(a_product_is_added_in_place_once),
                                     DEVICE_TEST(a_program_does_not_overwrite_an_operand_of_its_product),
                                     DEVICE_TEST(a_product_is_written_into_its_place_in_a_cache),
                                     DEVICE_TEST(a_map_that_reads_the_product_otherwise_runs_after_it),
                                     DEVICE_TEST(batches_have_their_own_parts_of_a_program),
                                     DEVICE_TEST(a_grouped_convolution_takes_a_program),
                                     DEVICE_TEST(a_quantised_product_takes_a_program)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
