/* What gradients and attention cost in kernels, memory and compiles. Runs on the default device. */
#include <stdlib.h>
#include <string.h>

#include "differences.h"
#include "tests/core/counting.h"

/* With the forward pass, and a stored cotangent. */
static int64_t backward_kernels(wv_array *y, wv_array *const *wrt, size_t count) {
  wv_array *cotangent = stored(wv_shape(y), wv_dtype_of(y)), *grads[4];
  assert_ok(wv_vjp(s, &y, &cotangent, 1, wrt, count, grads));
  return kernels_for(grads, count);
}

#define assert_backward(kernels, y, ...)                                                                     \
  assert_int_equal(backward_kernels(y, WV_ARRAYS(__VA_ARGS__)), kernels)

static void the_backward_pass_fuses(void **state) {
  wv_array *x = stored(WV_DIMS(300, 512), WV_BFLOAT16), *w = stored(WV_DIMS(512), WV_BFLOAT16);
  wv_array *b = stored(WV_DIMS(512), WV_BFLOAT16);
  assert_backward(1, wv_gelu_tanh(s, wv_add(s, x, b)), x);
  assert_backward(1, wv_gelu(s, wv_add(s, x, b)), x, b);
  assert_backward(1, wv_softmax(s, x, -1), x);
  assert_backward(1, wv_log_softmax(s, x, -1), x);
  assert_backward(1, wv_logsumexp(s, x, WV_DIMS(-1), false), x);
  assert_backward(1, wv_max(s, x, WV_DIMS(-1), false), x);
  assert_backward(1, wv_std(s, x, WV_DIMS(-1), false, 0), x);
  assert_backward(2, wv_layer_norm(s, x, w, b, 1e-5), x, w, b);
  assert_backward(2, wv_rms_norm(s, x, w, 1e-5), x, w);
  assert_backward(3, wv_rope(s, x, wv_int(s, 3), 1e4, false), x); /* two make the sines and cosines */
  assert_backward(0, wv_flip(s, wv_transpose(s, x, WV_ALL_AXES), WV_DIMS(0)), x);
  wv_array *y = stored(WV_DIMS(300, 512), WV_BFLOAT16), *z = stored(WV_DIMS(300, 512), WV_BFLOAT16);
  assert_backward(0, wv_concatenate(s, WV_ARRAYS(x, y, z), 1), x, y, z);
  wv_array *q = stored(WV_DIMS(2, 40, 16), WV_FLOAT32), *k = stored(WV_DIMS(2, 40, 16), WV_FLOAT32),
           *v = stored(WV_DIMS(2, 40, 16), WV_FLOAT32);
  assert_backward(3, wv_scaled_dot_product_attention(s, q, k, v, 0.25, true), q, k, v);
}

static void a_stopped_gradient_takes_no_kernel(void **state) {
  wv_array *x = stored(WV_DIMS(64), WV_FLOAT32);
  assert_int_equal(kernels_for(WV_ARRAYS(wv_stop_gradient(s, x))), 0);
  assert_int_equal(kernels_for(WV_ARRAYS(wv_exp(s, wv_stop_gradient(s, wv_sin(s, x))))), 1);
}

/* One kernel fills the gradient with zeros, and each row is then added in place. */
static void many_slices_share_one_gradient(void **state) {
  enum { ROWS = 50 };
  wv_array *x = stored(WV_DIMS(ROWS, 1024), WV_FLOAT32), *rows[ROWS];
  assert_ok(wv_split(s, x, ROWS, 0, rows));
  for (int i = 0; i < ROWS; i++) rows[i] = wv_square(s, rows[i]);
  assert_backward(1 + ROWS, wv_stack(s, rows, ROWS, 0), x);
}

static void a_growing_cache_is_not_copied_and_compiles_little(void **state) {
  wv_array *cache = stored(WV_DIMS(2, 300, 64), WV_FLOAT16), *query = stored(WV_DIMS(2, 1, 64), WV_FLOAT16);
  const int64_t before = counter(WV_STAT_KERNELS_COMPILED);
  for (int64_t length = 130; length <= 256; length += 3) {
    wv_array *seen = wv_slice(s, cache, 1, 0, length, 1);
    assert_int_equal(
        kernels_for(WV_ARRAYS(wv_scaled_dot_product_attention(s, query, seen, seen, 0.125, true))), 1);
  }
  assert_in_range(counter(WV_STAT_KERNELS_COMPILED) - before, 0, 1);
}

static int64_t peak_of_attention(int64_t tokens) {
  wv_array *in[3], *results[4];
  for (int i = 0; i < 3; i++) in[i] = stored(WV_DIMS(16, tokens, 8), WV_FLOAT32);
  results[0] = wv_attention(s, in[0], in[1], in[2], stored(WV_DIMS(tokens), WV_FLOAT32), 0.125, true);
  assert_ok(wv_vjp(s, results, in, 1, in, 3, results + 1));
  const int64_t before = counter(WV_STAT_BYTES_ACTIVE);
  assert_ok(wv_reset_peak(NULL));
  assert_ok(wv_eval(results, 4));
  return counter(WV_STAT_BYTES_PEAK) - before;
}

/* The scores would take four times as much. A real card needs tokens enough to fill it: fewer are split into
 * parts, whose scratch memory follows the card's size. */
static void the_memory_of_attention_is_linear(void **state) {
  const bool is_real_card = strcmp(wv_scope_device(s), "cpu") != 0 && !getenv("HIPSIM_CACHE");
  const int64_t tokens = is_real_card ? 32768 : 192, shorter = peak_of_attention(tokens);
  assert_in_range(peak_of_attention(2 * tokens), shorter, 2 * shorter);
}

static void a_custom_kernel_has_no_rule(void **state) {
  if (strcmp(wv_scope_device(s), "cpu") == 0) skip();
  const wv_kernel twice = {"twice", "x", "y", "store(y, 0, 2 * load(x, 0));", NULL, 0};
  wv_array *x = stored(WV_DIMS(1), WV_FLOAT32), *y = NULL;
  assert_ok(wv_custom_kernel(s, &twice, &x, 1, &(wv_output){WV_DIMS(1), WV_FLOAT32}, 1, 1, 1, &y));
  assert_error(gradient(wv_add(s, x, y), x), WV_ERR_ARGUMENT, "grad: *twice has no gradient rule*");
}

static void each_rule_runs_where_its_op_did(void **state) {
  const char *device = wv_scope_device(s);
  if (strcmp(device, "cpu") == 0) skip();
  wv_scope *host = wv_scope_open("cpu");
  wv_array *x = wv_from_host(host, (float[]){1, 2, 3}, WV_DIMS(3), WV_FLOAT32), *g = NULL;
  wv_array *y = wv_multiply(s, wv_to_device(s, wv_square(host, x)), x);
  const int64_t before = counter(WV_STAT_KERNELS_RUN);
  assert_ok(wv_grad(host, wv_sum(host, y, WV_ALL_AXES, false), &x, 1, &g));
  assert_string_equal(wv_scope_device(host), "cpu");
  assert_string_equal(wv_device_of(g), "cpu");
  assert_values(g, 3, 12, 27);
  assert_true(counter(WV_STAT_KERNELS_RUN) > before);
  g = gradient(y, x);
  assert_string_equal(wv_device_of(g), device);
  assert_values(gradient(g, x), 6, 12, 18);
  wv_scope_close(host);
}

int main(void) {
  setenv("WEAVE_CACHE_DIR", "/dev/null/none", 1);
  const struct CMUnitTest tests[] = {
      DEVICE_TEST(the_backward_pass_fuses),
      DEVICE_TEST(a_stopped_gradient_takes_no_kernel),
      DEVICE_TEST(many_slices_share_one_gradient),
      DEVICE_TEST(a_growing_cache_is_not_copied_and_compiles_little),
      DEVICE_TEST(the_memory_of_attention_is_linear),
      DEVICE_TEST(a_custom_kernel_has_no_rule),
      DEVICE_TEST(each_rule_runs_where_its_op_did),
  };
  return wv_device_available(NULL) ? cmocka_run_group_tests(tests, NULL, NULL) : SKIPPED;
}
