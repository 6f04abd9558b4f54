/* Kernels that share a launch: concatenations read in pieces, and products with a vector. Runs on the default
 * device. The expected values come from plain loops. */
#include <math.h>
#include <stdlib.h>

#include <string.h>

#include "backend/registry.h"
#include "bench/llama.h"
#include "checks.h"

enum { ROWS = 70, COLUMNS = 300, SIZE = ROWS * COLUMNS };

static float first[ROWS][COLUMNS], second[ROWS][COLUMNS];
static wv_array *a, *b;
static double got[3 * SIZE];

static int open_inputs(void **state) {
  const int failed = open_device_scope(state);
  for (int i = 0; i < ROWS; i++)
    for (int j = 0; j < COLUMNS; j++) {
      first[i][j] = (float)((i * 131 + j * 17) % 61 - 30);
      second[i][j] = (float)((i * 7 + j * j) % 23 - 11);
    }
  a = wv_from_host(s, first, WV_DIMS(ROWS, COLUMNS), WV_FLOAT32);
  b = wv_from_host(s, second, WV_DIMS(ROWS, COLUMNS), WV_FLOAT32);
  return failed;
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, open_inputs, close_scope)

/* Reads an array into `got`, and returns the kernels that it took. No intermediate may be stored. */
static int64_t kernels_for(wv_array *result) {
  const int64_t kernels = wv_stat(NULL, WV_STAT_KERNELS_RUN);
  assert_ok(wv_reset_peak(NULL));
  assert_ok(wv_eval(&result, 1));
  const int64_t count = wv_stat(NULL, WV_STAT_KERNELS_RUN) - kernels;
  assert_int_equal(wv_stat(NULL, WV_STAT_BYTES_PEAK), wv_stat(NULL, WV_STAT_BYTES_ACTIVE));
  assert_ok(wv_read(result, got, (size_t)wv_size(result), WV_FLOAT64));
  return count;
}

#define FOR_EACH(i, rows, j, columns)                                                                        \
  for (int i = 0; i < (rows); i++)                                                                           \
    for (int j = 0; j < (columns); j++)

static void a_concatenation_of_formulas_is_scaled_in_one_kernel(void **state) {
  for (int axis = 0; axis < 2; axis++) {
    wv_array *joined = wv_concatenate(s, WV_ARRAYS(wv_add(s, a, b), wv_square(s, a), wv_abs(s, b)), axis);
    assert_int_equal(kernels_for(wv_multiply(s, joined, wv_int(s, 3))), 1);
    FOR_EACH(i, ROWS, j, COLUMNS) {
      const double *at = got + (axis ? 3 : 1) * i * COLUMNS + j;
      const ptrdiff_t next = axis ? COLUMNS : SIZE;
      assert_true(at[0] == 3 * (first[i][j] + second[i][j]) && at[next] == 3 * first[i][j] * first[i][j] &&
                  at[2 * next] == 3 * fabsf(second[i][j]));
    }
  }
}

static void a_roll_is_read_where_it_lies(void **state) {
  for (int axis = 0; axis < 2; axis++)
    for (int shift = 1; shift < 10; shift += 7) {
      assert_int_equal(kernels_for(wv_subtract(s, wv_roll(s, a, shift, axis), a)), 1);
      FOR_EACH(i, ROWS, j, COLUMNS) {
        const float rolled =
            axis ? first[i][(j + COLUMNS - shift) % COLUMNS] : first[(i + ROWS - shift) % ROWS][j];
        assert_true(got[i * COLUMNS + j] == rolled - first[i][j]);
      }
    }
}

/* A GPU's launch has no room for the arguments of nine pieces. */
static void a_periodic_laplacian_stores_nothing_else(void **state) {
  wv_array *sum = wv_multiply(s, a, wv_int(s, -4));
  for (int i = 0; i < 4; i++) sum = wv_add(s, sum, wv_roll(s, a, i % 2 ? 1 : -1, i / 2));
  assert_in_range(kernels_for(sum), 1, 2);
  FOR_EACH(i, ROWS, j, COLUMNS)
  assert_true(got[i * COLUMNS + j] == first[(i + 1) % ROWS][j] + first[(i + ROWS - 1) % ROWS][j] +
                                          first[i][(j + 1) % COLUMNS] +
                                          first[i][(j + COLUMNS - 1) % COLUMNS] - 4 * first[i][j]);
}

static double padded(int i, int j) { return i < 0 || i >= ROWS || j < 0 || j >= COLUMNS ? 5 : first[i][j]; }

static void a_stencil_reads_through_a_pad(void **state) {
  wv_array *p = wv_pad(s, a, WV_DIMS(1), WV_DIMS(1), wv_int(s, 5));
  wv_array *above = wv_slice(s, wv_slice(s, p, 0, 0, ROWS, 1), 1, 1, COLUMNS + 1, 1),
           *right = wv_slice(s, wv_slice(s, p, 0, 1, ROWS + 1, 1), 1, 2, COLUMNS + 2, 1);
  assert_int_equal(kernels_for(wv_subtract(s, above, right)), 1);
  FOR_EACH(i, ROWS, j, COLUMNS) assert_true(got[i * COLUMNS + j] == padded(i - 1, j) - padded(i, j + 1));
  assert_int_equal(kernels_for(p), 1);
  FOR_EACH(i, ROWS + 2, j, COLUMNS + 2) assert_true(got[i * (COLUMNS + 2) + j] == padded(i - 1, j - 1));
}

static void rows_are_folded_in_their_pieces(void **state) {
  wv_array *both = wv_flip(s, wv_concatenate(s, WV_ARRAYS(a, b), 0), WV_DIMS(0));
  assert_int_equal(kernels_for(wv_sum(s, both, WV_DIMS(1), false)), 1);
  for (int i = 0; i < 2 * ROWS; i++) {
    double sum = 0;
    for (int j = 0; j < COLUMNS; j++) sum += i < ROWS ? first[i][j] : second[i - ROWS][j];
    assert_true(got[2 * ROWS - 1 - i] == sum);
  }
}

static void a_product_with_a_vector_fuses_on_both_sides(void **state) {
  static const wv_dtype dtypes[] = {WV_FLOAT32, WV_FLOAT64};
  for (size_t t = 0; t < COUNT_OF(dtypes); t++) {
    wv_array *matrix = wv_astype(s, a, dtypes[t]),
             *row = wv_reshape(s, wv_slice(s, b, 0, 3, 4, 1), WV_DIMS(-1)),
             *column = wv_reshape(s, wv_slice(s, b, 1, 3, 4, 1), WV_DIMS(-1)), *scale = wv_float(s, 0x1p-11);
    assert_ok(wv_eval(&matrix, 1));
    wv_array *product = wv_matmul(s, matrix, wv_multiply(s, scale, row));
    assert_int_equal(kernels_for(wv_tanh(s, wv_add(s, product, wv_int(s, 1)))), 1);
    for (int i = 0; i < ROWS; i++) {
      double sum = 0;
      for (int j = 0; j < COLUMNS; j++) sum += first[i][j] * 0x1p-11 * second[3][j];
      assert_float_equal(got[i], tanh(sum + 1), 1e-6);
    }
    assert_int_equal(kernels_for(wv_abs(s, wv_matmul(s, wv_negative(s, column), matrix))), 1);
    for (int j = 0; j < COLUMNS; j++) {
      double sum = 0;
      for (int i = 0; i < ROWS; i++) sum += first[i][j] * second[i][3];
      assert_true(got[j] == fabs(sum));
    }
  }
}

static int64_t kernels_of_a_token(int layers, bool is_quantized) {
  llama model;
  wv_array *token = NULL;
  assert_ok(llama_open(&model, (llama_shape){"test", layers, 256, 4, 2, 256, 16, is_quantized}, NULL,
                       WV_BFLOAT16, 128));
  wv_assign(&token, VECTOR(int64_t, WV_INT64, 1));
  const int64_t before = wv_stat(NULL, WV_STAT_KERNELS_RUN);
  assert_ok(llama_decode(&model, &token, 50));
  const int64_t count = wv_stat(NULL, WV_STAT_KERNELS_RUN) - before;
  wv_assign(&token, NULL);
  llama_close(&model);
  return count;
}

static void a_decoder_layer_is_eight_kernels_and_quantised_nine(void **state) {
  assert_in_range(kernels_of_a_token(3, false) - kernels_of_a_token(2, false), 1, 8);
  assert_in_range(kernels_of_a_token(3, true) - kernels_of_a_token(2, true), 1, 9);
}

static const wvi_backend *real_backend;
static int launches_left;

static wv_status run_or_fail(wvi_device *device, const wvi_launch *launch) {
  return launches_left-- ? real_backend->run(device, launch) : WVI_FAIL(WV_ERR_MEMORY, "planted");
}

/* Nothing but the result leads to the inputs, so each kernel may overwrite what it reads. */
static void a_failure_between_pieces_loses_nothing(void **state) {
  wvi_device *device = NULL;
  assert_ok(wvi_device_find("cpu", &device));
  real_backend = device->backend;
  wvi_backend failing = *real_backend;
  failing.run = run_or_fail;
  failing.run_joined = NULL;
  wv_status status = WV_ERR_MEMORY;
  for (int launches = 0; status != WV_OK; launches++) {
    wv_scope *in = wv_scope_open("cpu");
    wv_array *x = wv_from_host(in, (int32_t[]){1, 2, 3}, WV_DIMS(3), WV_INT32),
             *y = wv_from_host(in, (int32_t[]){4, 5, 6}, WV_DIMS(3), WV_INT32);
    x = wv_contiguous(in, wv_view(in, wv_negative(in, x), WV_INT32));
    wv_array *doubled = wv_multiply(in, wv_concatenate(in, WV_ARRAYS(x, y), 0), wv_int(in, 2));
    wv_array *result =
        wv_retain(wv_stack(in, WV_ARRAYS(wv_view(in, doubled, WV_INT32), wv_roll(in, doubled, 1, 0)), 0));
    assert_ok(wv_scope_close(in));
    launches_left = launches;
    device->backend = &failing;
    status = wv_eval(&result, 1);
    device->backend = real_backend;
    assert_true(status != WV_OK || launches > 3);
    assert_values(result, -2, -4, -6, 8, 10, 12, 12, -2, -4, -6, 8, 10);
    wv_release(result);
  }
}

int main(void) {
  if (!wv_device_available(NULL)) return SKIPPED;
  const struct CMUnitTest tests[] = {TEST(a_concatenation_of_formulas_is_scaled_in_one_kernel),
                                     TEST(a_roll_is_read_where_it_lies),
                                     TEST(a_periodic_laplacian_stores_nothing_else),
                                     TEST(a_stencil_reads_through_a_pad),
                                     TEST(rows_are_folded_in_their_pieces),
                                     TEST(a_product_with_a_vector_fuses_on_both_sides),
                                     TEST(a_decoder_layer_is_eight_kernels_and_quantised_nine),
                                     TEST(a_failure_between_pieces_loses_nothing)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
