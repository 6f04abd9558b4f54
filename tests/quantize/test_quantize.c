/* Quantised arrays on the default device. Decoding is checked against the gguf package and encoding against
 * llama.cpp, by tests/files/gguf/blocks.gguf; products and takes against the decoded values, in long double.
 *
 *   test_quantize [--small] [TEST_GLOB]
 *
 * With --small, for a simulated card, each format gets only some of the cases. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tests/core/checks.h"

enum { FORMATS = WV_Q6_K + 1 };
static const char *const names[] = {"Q4_0", "Q4_1", "Q5_0", "Q5_1", "Q8_0", "Q4_K", "Q5_K", "Q6_K"};
static const int64_t block_bytes[] = {18, 20, 22, 24, 34, 144, 176, 210};
static const wv_dtype floats[] = {WV_FLOAT32, WV_BFLOAT16, WV_FLOAT16, WV_FLOAT64};
static bool small;

#define EACH_FORMAT(f) for (wv_quantization f = 0; f < (wv_quantization)FORMATS; f++)

static int64_t block_of(wv_quantization f) { return f >= WV_Q4_K ? 256 : 32; }

static uint32_t next_random(void) {
  static uint64_t state = 1;
  return (uint32_t)((state = state * 6364136223846793005U + 1442695040888963407U) >> 32);
}

static int64_t size_of(wv_dims shape) {
  int64_t size = 1;
  for (int i = 0; i < shape.n; i++) size *= shape.at[i];
  return size;
}

/* Stored, and made by the CPU, so that a card compiles nothing for it. */
static wv_array *from_floats(const float *values, wv_dims shape, wv_dtype dtype) {
  wv_scope *host = wv_scope_open("cpu");
  void *data = malloc(8 * size_of(shape));
  assert_ok(wv_read(wv_from_host(host, values, shape, WV_FLOAT32), data, size_of(shape), dtype));
  wv_scope_close(host);
  wv_array *a = wv_from_host(s, data, shape, dtype);
  free(data);
  return a;
}

static wv_array *activations(wv_dims shape, wv_dtype dtype) {
  float *values = malloc(size_of(shape) * sizeof *values);
  for (int64_t i = 0; i < size_of(shape); i++) values[i] = (float)next_random() * 0x1p-31F - 1;
  wv_array *a = from_floats(values, shape, dtype);
  free(values);
  return a;
}

/* Of values in this shape: any codes, with float16 numbers around 0.001. */
static wv_array *random_bytes(wv_dims shape, wv_quantization f) {
  shape.at[shape.n - 1] = shape.at[shape.n - 1] / block_of(f) * block_bytes[f];
  uint8_t *bytes = malloc(size_of(shape));
  for (int64_t i = 0; i < size_of(shape); i++) {
    const int64_t place = i % block_bytes[f];
    const bool has_offset = f == WV_Q4_1 || f == WV_Q5_1 || f == WV_Q4_K || f == WV_Q5_K;
    const bool is_exponent = f == WV_Q6_K ? place == 209 : place == 1 || (has_offset && place == 3);
    bytes[i] = (uint8_t)(is_exponent ? (next_random() & 0x87) | 0x10 : next_random());
  }
  wv_array *a = wv_from_host(s, bytes, shape, WV_UINT8);
  free(bytes);
  return a;
}

static wv_array *weights(wv_dims shape, wv_quantization f, wv_dtype dtype) {
  return wv_dequantize(s, random_bytes(shape, f), f, dtype);
}

/* The values of a stored or a dequantised array, which stays lazy; from malloc. */
static double *values_of(wv_array *a) {
  wv_scope *host = wv_scope_open("cpu");
  wv_quantization f;
  wv_array *bytes = wv_packed(host, a, &f);
  if (!bytes) assert_ok(wv_eval(&a, 1));
  double *values = malloc((wv_size(a) + 1) * sizeof *values);
  assert_ok(wv_read(bytes ? wv_dequantize(host, bytes, f, wv_dtype_of(a)) : wv_to_device(host, a), values,
                    wv_size(a), WV_FLOAT64));
  wv_scope_close(host);
  return values;
}

static void assert_equal_bits(wv_array *got, wv_array *expected) {
  assert_shape(got, wv_shape(expected));
  assert_dtype(got, wv_dtype_of(expected));
  assert_ok(wv_eval(WV_ARRAYS(got, expected)));
  wv_scope *host = wv_scope_open("cpu");
  double *both = malloc(2 * wv_size(got) * sizeof *both);
  assert_ok(wv_read(wv_to_device(host, got), both, wv_size(got), WV_FLOAT64));
  assert_ok(wv_read(wv_to_device(host, expected), both + wv_size(got), wv_size(got), WV_FLOAT64));
  assert_memory_equal(both, both + wv_size(got), wv_size(got) * sizeof *both);
  free(both);
  wv_scope_close(host);
}

static wv_dict *fixtures(void) { return wv_load_gguf(s, BLOCKS, NULL); }

static void decoding_has_the_bits_of_the_gguf_package(void **state) {
  const wv_dict *d = fixtures();
  EACH_FORMAT(f) {
    char name[16];
    snprintf(name, sizeof name, "%s values", names[f]);
    float values[768];
    assert_ok(wv_read(wv_dict_get(s, d, name), values, 768, WV_FLOAT32));
    wv_array *bytes = wv_packed(s, wv_dict_get(s, d, names[f]), NULL);
    for (size_t i = 0; i < COUNT_OF(floats); i++)
      if (!small || !i || i == f)
        assert_equal_bits(wv_dequantize(s, bytes, f, floats[i]),
                          from_floats(values, WV_DIMS(3, 256), floats[i]));
  }
}

static void encoding_errs_no_more_than_llama_cpp(void **state) {
  const wv_dict *d = fixtures();
  wv_array *given = wv_dict_get(s, d, "weights");
  const int64_t length = wv_dim(given, 1);
  double *exact = values_of(given);
  EACH_FORMAT(f) {
    double theirs[4], *rounded = values_of(wv_dequantize(s, wv_quantize(s, given, f), f, WV_FLOAT32));
    assert_ok(wv_read(wv_dict_metadata_array(s, d, names[f]), theirs, 4, WV_FLOAT64));
    for (int row = 0; row < 4; row++) {
      double squares = 0;
      for (int64_t i = row * length; i < (row + 1) * length; i++) squares += pow(rounded[i] - exact[i], 2);
      const double ratio = sqrt(squares / (double)length) / theirs[row];
      print_message("%s%s %.3f%s", row ? "" : names[f], row ? "," : ":", ratio, row == 3 ? "\n" : "");
      assert_true(ratio < 1.02);
    }
    free(rounded);
  }
  free(exact);
}

static void odd_blocks_are_encoded(void **state) {
  enum { ROWS = 7, FIRST_FLAWED = 4 };
  const float rows[ROWS] = {0, -0.5F, 3, 1e-30F, 1, 1, 1e30F};
  float given[ROWS][256];
  for (int i = 0; i < ROWS * 256; i++) given[i / 256][i % 256] = rows[i / 256];
  given[FIRST_FLAWED][17] = NAN, given[FIRST_FLAWED + 1][17] = -INFINITY;
  wv_array *a = from_floats(*given, WV_DIMS(ROWS, 256), small ? WV_FLOAT16 : WV_FLOAT32);
  EACH_FORMAT(f) {
    double *got = values_of(wv_dequantize(s, wv_quantize(s, a, f), f, WV_FLOAT32));
    for (int i = 0; i < ROWS * 256; i++)
      if (i / 256 < FIRST_FLAWED)
        assert_true(fabs(got[i] - rows[i / 256]) <= 2e-3 * fabsf(rows[i / 256]) + 1e-30);
      else if (i % 256 < block_of(f))
        assert_false(isfinite(got[i]));
    free(got);
  }
}

/* Of (..., m, k) and (..., n, k); or (..., k, n) if `across`. A batch of one serves all. */
static void check_product(wv_array *got, wv_array *a, wv_array *b, bool across) {
  const int64_t m = wv_dim(a, -2), k = wv_dim(a, -1), n = wv_dim(b, across ? -1 : -2);
  const double unit = fmax(wv_finfo(wv_dtype_of(got)).eps, wv_finfo(wv_dtype_of(b)).eps);
  double *x = values_of(a), *w = values_of(b), *y = values_of(got);
  assert_true(wv_size(got) > 0 && wv_size(got) % (m * n) == 0);
  for (int64_t i = 0; i < wv_size(got); i++) {
    const double *row = x + i / n * k % wv_size(a), *matrix = w + i / (m * n) * n * k % wv_size(b);
    long double sum = 0, magnitudes = 0;
    for (int64_t j = 0; j < k; j++) {
      const long double term = (long double)row[j] * matrix[across ? j * n + i % n : i % n * k + j];
      sum += term, magnitudes += fabsl(term);
    }
    if (!(fabsl(y[i] - sum) <= (unit > 1e-6 ? 1 : 4) * unit * magnitudes))
      fail_msg("(%d, %d, %d): element %d is %g, not %Lg", (int)m, (int)k, (int)n, (int)i, y[i], sum);
  }
  free(x), free(w), free(y);
}

/* They reach one row, few and many, odd numbers of blocks, sums that are cut, and two threads. */
static const struct {
  int64_t m, k, n;
} sizes[] = {{1, 96, 35}, {5, 1312, 3}, {30, 160, 35}, {1, 2304, 96}, {2, 1312, 70}, {70, 1056, 150},
             {1, 32, 1},  {13, 96, 9},  {1, 8448, 9},  {3, 2304, 70}, {16, 1280, 70}};

static int64_t in_blocks(int64_t size, wv_quantization f) {
  return (size + block_of(f) - 1) / block_of(f) * block_of(f);
}

static void products_with_floats(void **state) {
  EACH_FORMAT(f) {
    for (size_t i = 0; i < (small ? 3 : COUNT_OF(sizes)); i++) {
      const wv_dtype dtype = floats[i < 3 || i > 7 ? (f + i) % 3 : 0];
      const int64_t k = in_blocks(sizes[i].k, f);
      wv_array *x = activations(WV_DIMS(sizes[i].m, k), dtype),
               *w = weights(WV_DIMS(sizes[i].n, k), f, dtype);
      wv_array *y = wv_inner(s, x, w);
      assert_dtype(y, dtype);
      check_product(y, x, w, false);
      if (small && (i != 1 || f % 3 == 2)) continue;
      x = activations(WV_DIMS(sizes[i].m, sizes[i].k / 2 + 1), dtype);
      w = weights(WV_DIMS(sizes[i].k / 2 + 1, in_blocks(sizes[i].n, f)), f, dtype);
      check_product(wv_matmul(s, x, w), x, w, true);
    }
  }
}

static void products_of_two_quantised_operands(void **state) {
  EACH_FORMAT(f) {
    for (size_t i = 0; i < (small ? 3 : COUNT_OF(sizes)); i++) {
      const wv_quantization other = i % 3 == 1 ? (f + 3 + i) % FORMATS : WV_Q8_0;
      if (small && i == 2 && f % 4) continue;
      const int64_t k = in_blocks(in_blocks(sizes[i].k, f), other);
      const wv_dtype dtype = i == 2 && f == WV_Q4_0 ? WV_BFLOAT16 : WV_FLOAT32;
      wv_array *x = weights(WV_DIMS(sizes[i].m, k), other, dtype),
               *w = weights(WV_DIMS(sizes[i].n + 4, k), f, dtype);
      check_product(wv_inner(s, x, w), x, w, false);
    }
  }
}

/* Those of one format share a launch, and the others must not. */
static void products_of_the_same_rows(void **state) {
  static const int64_t columns[] = {70, 3, 33, 9};
  for (int rounds = 0; rounds < 2; rounds++)
    for (int mixed = 0; mixed < 2; mixed++) {
      wv_array *x =
          rounds ? weights(WV_DIMS(1, 512), WV_Q8_0, WV_FLOAT32) : activations(WV_DIMS(1, 512), WV_FLOAT32);
      wv_array *w[4], *y[4];
      for (int i = 0; i < 4; i++) {
        w[i] = weights(WV_DIMS(columns[i], 512), mixed && i == 3 ? WV_Q6_K : WV_Q4_K, WV_FLOAT32);
        y[i] = wv_inner(s, x, w[i]);
      }
      assert_ok(wv_eval(WV_ARRAYS(rounds ? wv_packed(s, x, NULL) : x)));
      const int64_t before = wv_stat(NULL, WV_STAT_KERNELS_RUN);
      assert_ok(wv_eval(y, 4));
      assert_int_equal(wv_stat(NULL, WV_STAT_KERNELS_RUN) - before, 1 + mixed);
      for (int i = 0; i < 4; i++) check_product(y[i], x, w[i], false);
    }
}

/* Computes a result, in less memory than its dequantised operand would take. */
static wv_array *without_copy(wv_array *result, const wv_array *dequantized) {
  assert_ok(wv_reset_peak(NULL));
  const int64_t before = wv_stat(NULL, WV_STAT_BYTES_ACTIVE);
  assert_ok(wv_eval(&result, 1));
  assert_in_range(wv_stat(NULL, WV_STAT_BYTES_PEAK) - before, 0, wv_size(dequantized) * 2 - 1);
  return result;
}

static wv_array *turned(wv_array *a) { return wv_swapaxes(s, a, -1, -2); }

static void every_form_of_product_reads_the_bytes(void **state) {
  wv_array *bytes = random_bytes(WV_DIMS(2, 48, 256), WV_Q4_K),
           *both = wv_dequantize(s, bytes, WV_Q4_K, WV_FLOAT32);
  wv_array *w = wv_dequantize(s, wv_index(s, bytes, "1"), WV_Q4_K, WV_FLOAT32);
  wv_array *x = activations(WV_DIMS(2, 3, 256), WV_FLOAT32), *rows = wv_index(s, x, "0"),
           *row = wv_index(s, x, "0, :1");
  for (int round = 0; round < 4; round++) /* what is computed again and again may be cached */
    check_product(without_copy(wv_inner(s, x, w), w), x, w, false);
  check_product(without_copy(wv_matmul(s, x, turned(both)), w), x, both, false);
  check_product(without_copy(wv_matmul(s, rows, turned(both)), w), rows, both, false);
  check_product(without_copy(wv_inner(s, rows, wv_index(s, both, "1")), w), rows, w, false);
  check_product(without_copy(wv_matmul(s, w, wv_index(s, x, "0, 0")), w), row, w, false);
  check_product(turned(without_copy(wv_matmul(s, w, turned(rows)), w)), rows, w, false);
  check_product(without_copy(wv_einsum(s, "bik,jk->bij", WV_ARRAYS(x, w)), w), x, w, false);
  check_product(without_copy(wv_tensordot(s, row, w, WV_DIMS(1), WV_DIMS(1)), w), row, w, false);
  check_product(without_copy(wv_inner(s, rows, wv_stop_gradient(s, wv_astype(s, w, WV_BFLOAT16))), w), rows,
                w, false);
  wv_array *chosen = wv_take(s, both, VECTOR(int32_t, WV_INT32, 1, 1), 0);
  check_product(without_copy(wv_matmul(s, x, turned(chosen)), w), x, w, false);
  wv_array *backwards = wv_dequantize(s, wv_index(s, bytes, "1, 40:2:-3"), WV_Q4_K, WV_FLOAT32);
  check_product(without_copy(wv_inner(s, rows, wv_index(s, w, "40:2:-3")), backwards), rows, backwards,
                false);
}

static void views_that_split_blocks_and_odd_layouts_are_right(void **state) {
  wv_array *bytes = random_bytes(WV_DIMS(6, 128), WV_Q5_0), *w = wv_dequantize(s, bytes, WV_Q5_0, WV_FLOAT32);
  wv_array *stored = wv_multiply(s, w, wv_float(s, 1));
  assert_ok(wv_eval(&stored, 1));
  const char *keys[] = {":, 32:96", ":, 16:80", ":, ::2", ":, 95:31:-1", "::-1, 64:"};
  wv_array *x = activations(WV_DIMS(2, 64), WV_FLOAT32);
  for (size_t i = 0; i < COUNT_OF(keys); i++)
    check_product(wv_inner(s, x, wv_index(s, w, "%s", keys[i])), x, wv_index(s, stored, "%s", keys[i]),
                  false);
  check_product(wv_inner(s, x, wv_reshape(s, w, WV_DIMS(12, 64))), x, wv_reshape(s, stored, WV_DIMS(12, 64)),
                false);
  check_product(wv_inner(s, x, wv_reshape(s, turned(w), WV_DIMS(12, 64))), x,
                wv_reshape(s, turned(stored), WV_DIMS(12, 64)), false);

  wv_array *shifted = wv_pad(s, bytes, WV_DIMS(0, 1), WV_DIMS(0, 0), wv_int(s, 0));
  wv_array *by_columns = wv_contiguous(s, turned(bytes));
  assert_ok(wv_eval(WV_ARRAYS(shifted, by_columns)));
  wv_array *layouts[] = {wv_index(s, shifted, ":, 1:"), turned(by_columns)};
  x = wv_index(s, activations(WV_DIMS(2, 129), WV_FLOAT32), ":, 1:");
  for (int i = 0; i < 2; i++) {
    check_product(wv_inner(s, x, wv_dequantize(s, layouts[i], WV_Q5_0, WV_FLOAT32)), x, w, false);
    assert_equal_bits(wv_dequantize(s, layouts[i], WV_Q5_0, WV_FLOAT32), stored);
  }
  x = activations(WV_DIMS(2, 128), WV_FLOAT64);
  assert_values(wv_allclose(s, wv_inner(s, x, w), wv_inner(s, x, stored), 1e-14, 0, false), 1);
}

static wv_array *rounded_to_8_bits(wv_array *x) {
  return wv_dequantize(s, wv_quantize(s, x, WV_Q8_0), WV_Q8_0, WV_FLOAT32);
}

static void known_products(void **state) {
  const int64_t outputs[] = {3, 32, 35, 96};
  wv_array *ones = wv_ones(s, WV_DIMS(2048), WV_FLOAT32);
  for (size_t i = 0; i < COUNT_OF(outputs); i++)
    for (int across = 0; across <= (outputs[i] % 32 == 0); across++) {
      wv_array *halves =
          wv_full(s, across ? WV_DIMS(2048, outputs[i]) : WV_DIMS(outputs[i], 2048), 0.5, WV_FLOAT32);
      wv_array *w = wv_dequantize(s, wv_quantize(s, halves, WV_Q4_0), WV_Q4_0, WV_FLOAT32);
      assert_equal_bits(wv_matmul(s, ones, across ? w : turned(w)),
                        wv_full(s, WV_DIMS(outputs[i]), 1024, WV_FLOAT32));
    }
  uint8_t block[20] = {0, 0x3c, 0, 0x3c};
  wv_array *w = wv_dequantize(s, wv_from_host(s, block, WV_DIMS(1, 20), WV_UINT8), WV_Q4_1, WV_FLOAT32);
  wv_array *large = wv_full(s, WV_DIMS(32), 4000, WV_FLOAT32);
  assert_values(wv_inner(s, large, w), 128000);
  wv_array *rounded = rounded_to_8_bits(large);
  assert_values(wv_inner(s, rounded, w), 32 * 127 * 31.5);
  wv_array *zeros = rounded_to_8_bits(wv_zeros(s, WV_DIMS(32), WV_FLOAT32));
  assert_values(wv_inner(s, zeros, w), 0);
  assert_values(wv_inner(s, large, zeros), 0);

  block[1] = 0x38, block[3] = 0xc0;
  float expected[32];
  for (int j = 0; j < 16; j++)
    block[4 + j] = (uint8_t)(j | (15 - j) << 4), expected[j] = expected[31 - j] = 0.5F * j - 2;
  assert_equal_bits(wv_dequantize(s, wv_from_host(s, block, WV_DIMS(20), WV_UINT8), WV_Q4_1, WV_FLOAT32),
                    from_floats(expected, WV_DIMS(32), WV_FLOAT32));
}

static void a_take_decodes_only_its_rows(void **state) {
  wv_array *w = weights(WV_DIMS(100, 256), WV_Q6_K, WV_BFLOAT16);
  wv_array *stored = wv_dequantize(s, wv_packed(s, w, NULL), WV_Q6_K, WV_BFLOAT16);
  stored = wv_contiguous(s, stored);
  wv_array *indices = wv_reshape(s, VECTOR(int32_t, WV_INT32, 99, 0, -2, 7), WV_DIMS(2, 2));
  assert_equal_bits(without_copy(wv_take(s, w, indices, 0), w), wv_take(s, stored, indices, 0));
  assert_equal_bits(without_copy(wv_take(s, turned(w), indices, -1), w),
                    wv_take(s, turned(stored), indices, -1));
  assert_equal_bits(wv_take(s, w, indices, 1), wv_take(s, stored, indices, 1));
  wv_array *beyond = wv_take(s, w, VECTOR(int32_t, WV_INT32, 100), 0);
  assert_fails(wv_eval(&beyond, 1), WV_ERR_INDEX, "take: *100*");
}

static wv_array *gradient_of(wv_array *y, wv_array *cotangent, wv_array *x) {
  wv_array *g = NULL;
  assert_ok(wv_grad(s, wv_sum(s, wv_multiply(s, y, cotangent), WV_ALL_AXES, false), &x, 1, &g));
  return g;
}

static void gradients_reach_both_operands(void **state) {
  wv_array *w = weights(WV_DIMS(40, 64), WV_Q4_1, WV_FLOAT32), *g = activations(WV_DIMS(3, 40), WV_FLOAT32);
  wv_array *operands[] = {activations(WV_DIMS(3, 64), WV_FLOAT32),
                          weights(WV_DIMS(3, 64), WV_Q8_0, WV_FLOAT32)};
  for (int i = 0; i < 2; i++) {
    wv_array *x = operands[i], *y = wv_inner(s, x, w);
    if (i) assert_ok(wv_eval(&y, 1));
    check_product(gradient_of(y, g, x), g, w, true);
    check_product(gradient_of(y, g, w), turned(g), x, true);
  }
  wv_array *rows = activations(WV_DIMS(2, 64), WV_FLOAT32);
  wv_array *by_table = gradient_of(wv_take(s, w, VECTOR(int32_t, WV_INT32, 38, 39), 0), rows, w);
  assert_equal_bits(by_table, wv_pad(s, rows, WV_DIMS(38, 0), WV_DIMS(0, 0), wv_float(s, 0)));
}

static wv_array *batch_of(wv_array *y, wv_array *example, wv_array *batch) {
  assert_ok(wv_vmap(s, &y, 1, &example, &batch, 1, &y));
  return y;
}

static void tangents_batches_and_checkpoints_go_through(void **state) {
  wv_array *w = weights(WV_DIMS(40, 64), WV_Q4_1, WV_FLOAT32), *x = activations(WV_DIMS(3, 64), WV_FLOAT32);
  wv_array *batch = activations(WV_DIMS(2, 3, 64), WV_FLOAT32), *tangent = wv_index(s, batch, "1"), *y = NULL;
  assert_ok(wv_jvp(s, WV_ARRAYS(wv_inner(s, x, w)), &x, &tangent, 1, &y));
  check_product(y, tangent, w, false);
  check_product(without_copy(batch_of(wv_inner(s, x, w), x, batch), w), batch, w, false);
  check_product(batch_of(wv_inner(s, rounded_to_8_bits(x), w), x, batch), rounded_to_8_bits(batch), w, false);
  wv_array *others = activations(WV_DIMS(2, 40, 64), WV_FLOAT32), *row = VECTOR(int32_t, WV_INT32, 7);
  check_product(batch_of(wv_inner(s, x, w), w, others), x, others, false);
  assert_equal_bits(batch_of(wv_take(s, w, row, 0), w, others), wv_index(s, others, ":, 7:8"));
  wv_array *rows = wv_reshape(s, VECTOR(int32_t, WV_INT32, 1, 39), WV_DIMS(2, 1));
  assert_equal_bits(batch_of(wv_take(s, w, row, 0), row, rows), wv_take(s, w, rows, 0));
  wv_array *g = activations(WV_DIMS(3, 40), WV_FLOAT32);
  check_product(gradient_of(wv_checkpoint(s, wv_inner(s, x, w), &x, 1), g, x), g, w, true);
}

static void a_gradient_stores_no_decoded_copy(void **state) {
  wv_array *w = weights(WV_DIMS(1024, 1024), WV_Q4_0, WV_FLOAT32),
           *x = activations(WV_DIMS(1, 1024), WV_FLOAT32);
  wv_array *g = activations(wv_shape(x), WV_FLOAT32);
  check_product(without_copy(gradient_of(wv_inner(s, x, w), g, x), w), g, w, true);
}

static void reading_never_loses_the_bytes(void **state) {
  wv_array *state_of_loop = NULL;
  wv_assign(&state_of_loop, activations(WV_DIMS(4, 32), WV_FLOAT32));
  int64_t nodes = 0;
  for (int step = 0; step < 6; step++) {
    wv_scope *in = wv_scope_open(NULL);
    wv_assign(&state_of_loop,
              wv_dequantize(in, wv_quantize(in, state_of_loop, WV_Q8_0), WV_Q8_0, WV_FLOAT32));
    wv_scope_close(in);
    assert_ok(wv_eval(&state_of_loop, 1));
    if (step == 2) nodes = wv_stat(NULL, WV_STAT_NODES_LIVE);
  }
  assert_int_equal(wv_stat(NULL, WV_STAT_NODES_LIVE), nodes);
  wv_quantization f = WV_Q4_0;
  wv_array *bytes = wv_packed(s, state_of_loop, &f);
  assert_int_equal(f, WV_Q8_0);
  assert_equal_bits(wv_dequantize(s, bytes, f, WV_FLOAT32), state_of_loop);
  assert_true(!wv_packed(s, bytes, &f) && !wv_packed(s, NULL, &f) &&
              !wv_packed(s, wv_exp(s, state_of_loop), NULL));
  wv_assign(&state_of_loop, NULL);
}

static void *free_a_long_chain(void *unused) {
  wv_scope *in = wv_scope_open(NULL);
  wv_array *a = wv_ones(in, WV_DIMS(32), WV_FLOAT32);
  for (int i = 0; i < 10000; i++) a = wv_dequantize(in, wv_quantize(in, a, WV_Q4_0), WV_Q4_0, WV_FLOAT32);
  wv_retain(a);
  wv_scope_close(in);
  wv_release(a);
  return NULL;
}

static void bad_and_empty_input(void **state) {
  wv_array *x = wv_ones(s, WV_DIMS(2, 64), WV_FLOAT32), *bytes = wv_quantize(s, x, WV_Q4_0);
  assert_error(wv_quantize(s, x, WV_Q4_K), WV_ERR_SHAPE,
               "quantize: the last axis of shape (2,64) is not whole blocks of Q4_K, which have 256 values");
  assert_error(wv_dequantize(s, bytes, WV_Q8_0, WV_FLOAT32), WV_ERR_SHAPE,
               "dequantize: *Q8_0, which have 34 bytes");
  assert_error(wv_quantize(s, wv_float(s, 1), WV_Q4_0), WV_ERR_SHAPE, "*shape () is not whole blocks*");
  assert_error(wv_quantize(s, x, (wv_quantization)8), WV_ERR_ARGUMENT,
               "quantize: 8 is not a wv_quantization");
  assert_error(wv_quantize(s, wv_astype(s, x, WV_COMPLEX64), WV_Q4_0), WV_ERR_DTYPE, "quantize: *complex64*");
  assert_error(wv_dequantize(s, x, WV_Q4_0, WV_FLOAT32), WV_ERR_DTYPE,
               "*packed bytes are uint8, not float32");
  assert_error(wv_dequantize(s, bytes, WV_Q4_0, WV_INT8), WV_ERR_DTYPE, "dequantize: *int8*");
  assert_error(wv_quantize(s, NULL, WV_Q4_0), WV_ERR_ARGUMENT, "quantize: *NULL");
  assert_error(wv_dequantize(s, NULL, WV_Q4_0, WV_FLOAT32), WV_ERR_ARGUMENT, "dequantize: *NULL");
  wv_array *w = wv_dequantize(s, bytes, WV_Q4_0, WV_FLOAT32);
  assert_error(wv_matmul(s, x, w), WV_ERR_SHAPE, "matmul: (2,64) @ (2,64): inner sizes 64 and 2 differ");
  assert_shape(wv_inner(s, wv_index(s, x, ":0"), w), WV_DIMS(0, 2));
  wv_array *none = wv_index(s, x, ":, :0");
  assert_values(wv_inner(s, none, wv_dequantize(s, wv_quantize(s, none, WV_Q6_K), WV_Q6_K, WV_FLOAT32)), 0, 0,
                0, 0);
  run_on_a_small_stack(free_a_long_chain, NULL);
}

int main(int argc, char **argv) {
  if (!wv_device_available(NULL)) return SKIPPED;
  small = argc > 1 && strcmp(argv[1], "--small") == 0;
  if (argc > 1 + small) cmocka_set_test_filter(argv[1 + small]);
  if (small) cmocka_set_skip_filter("a_gradient_stores*");
  const struct CMUnitTest tests[] = {DEVICE_TEST(decoding_has_the_bits_of_the_gguf_package),
                                     DEVICE_TEST(encoding_errs_no_more_than_llama_cpp),
                                     DEVICE_TEST(odd_blocks_are_encoded),
                                     DEVICE_TEST(products_with_floats),
                                     DEVICE_TEST(products_of_two_quantised_operands),
                                     DEVICE_TEST(products_of_the_same_rows),
                                     DEVICE_TEST(every_form_of_product_reads_the_bytes),
                                     DEVICE_TEST(views_that_split_blocks_and_odd_layouts_are_right),
                                     DEVICE_TEST(known_products),
                                     DEVICE_TEST(a_take_decodes_only_its_rows),
                                     DEVICE_TEST(gradients_reach_both_operands),
                                     DEVICE_TEST(tangents_batches_and_checkpoints_go_through),
                                     DEVICE_TEST(a_gradient_stores_no_decoded_copy),
                                     DEVICE_TEST(reading_never_loses_the_bytes),
                                     DEVICE_TEST(bad_and_empty_input)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
