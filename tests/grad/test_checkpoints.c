/* That checkpoints lower the peak, by the counters. Runs on the default device. */
#include <stdio.h>

#include "differences.h"
#include "tests/core/counting.h"

enum { LAYERS = 16, TOKENS = 256, WIDTH = 16, WEIGHTS = 4 * LAYERS, HIDDEN_BYTES = TOKENS * 4 * WIDTH * 4 };

typedef enum { NONE, EACH_LAYER, NESTED } marking;

typedef enum {
  OPEN_SCOPE,
  CLOSED_SCOPE,
  LOSS_FIRST, /* it is read before the gradients are */
  UPDATED,    /* only the new weights are asked for, which read the gradients last */
  BATCHED,
  WAYS
} way;

typedef struct {
  int64_t peak, kernels;
  double sum; /* of the results' magnitudes */
} cost;

/* It starts with a view of its input, which the planner would merge with that of the copy. */
static wv_array *layer(wv_scope *in, wv_array *x, wv_array *const *w) {
  wv_array *rows = wv_sin(in, wv_reshape(in, x, WV_DIMS(TOKENS, WIDTH)));
  wv_array *hidden = wv_add(in, wv_inner(in, wv_rms_norm(in, rows, w[0], 1e-5), w[1]), w[2]);
  return wv_add(in, x, wv_reshape(in, wv_inner(in, wv_gelu(in, hidden), w[3]), wv_shape(x)));
}

static wv_array *loss_of(wv_scope *in, wv_array *x, wv_array *const *w, marking marks) {
  wv_array *start = x;
  for (size_t l = 0; l < LAYERS; l++) {
    wv_array *y = layer(in, x, w + 4 * l);
    x = marks == NONE ? y : wv_checkpoint(in, y, &x, 1);
    if (marks == NESTED && l % 4 == 3) start = x = wv_checkpoint(in, x, &start, 1);
  }
  return wv_mean(in, wv_square(in, x), WV_ALL_AXES, false);
}

static wv_array *drawn(uint64_t seed, wv_dims shape) {
  wv_array *a = wv_random_uniform(s, wv_random_key(s, seed), -0.2, 0.2, shape, WV_FLOAT32);
  assert_ok(wv_eval(&a, 1));
  return a;
}

static cost cost_of(marking marks, way how) {
  const wv_dims shapes[] = {WV_DIMS(WIDTH), WV_DIMS(4 * WIDTH, WIDTH), WV_DIMS(4 * WIDTH),
                            WV_DIMS(WIDTH, 4 * WIDTH)};
  wv_array *x = drawn(WEIGHTS, WV_DIMS(4, TOKENS / 4, WIDTH)), *w[WEIGHTS], *out[WEIGHTS];
  for (int i = 0; i < WEIGHTS; i++) w[i] = drawn((uint64_t)i, shapes[i % 4]);
  wv_scope *in = wv_scope_open(NULL);
  wv_array *loss = loss_of(in, x, w, marks), *batch = wv_expand_dims(in, x, WV_DIMS(0));
  assert_ok(wv_grad(in, loss, w, WEIGHTS, out));
  if (how == BATCHED) assert_ok(wv_vmap(in, out, WEIGHTS, &x, &batch, 1, out));
  for (int i = 0; i < WEIGHTS; i++)
    out[i] = wv_retain(how == UPDATED ? wv_subtract(in, w[i], out[i]) : out[i]);
  const bool closes = how == CLOSED_SCOPE || how == UPDATED || how == BATCHED;
  if (closes) assert_ok(wv_scope_close(in));
  assert_ok(wv_reset_peak(NULL));
  cost c = {.peak = -counter(WV_STAT_BYTES_ACTIVE)};
  if (how == LOSS_FIRST) c.kernels = kernels_for(&loss, 1);
  c.kernels += kernels_for(out, WEIGHTS);
  c.peak += counter(WV_STAT_BYTES_PEAK);
  for (int i = 0; i < WEIGHTS; i++) {
    double sum = 0;
    assert_ok(wv_item(wv_sum(s, wv_abs(s, out[i]), WV_ALL_AXES, false), &sum));
    c.sum += sum;
    wv_release(out[i]);
  }
  if (!closes) assert_ok(wv_scope_close(in));
  return c;
}

static void a_checkpoint_on_each_layer_leaves_a_third(void **state) {
  for (way how = 0; how < WAYS; how++) {
    const cost plain = cost_of(NONE, how), marked = cost_of(EACH_LAYER, how);
    print_message("way %d: %lld bytes and %lld kernels, against %lld and %lld\n", how, (long long)marked.peak,
                  (long long)marked.kernels, (long long)plain.peak, (long long)plain.kernels);
    assert_float_equal(marked.sum, plain.sum, 1e-5 * plain.sum);
    assert_in_range(3 * marked.peak, 1, plain.peak);
    assert_in_range(marked.kernels, plain.kernels, 1.5 * (double)plain.kernels);
  }
}

static void nested_checkpoints_save_more(void **state) {
  const cost flat = cost_of(EACH_LAYER, OPEN_SCOPE), nested = cost_of(NESTED, OPEN_SCOPE);
  assert_float_equal(nested.sum, flat.sum, 1e-5 * flat.sum);
  assert_in_range(nested.peak, HIDDEN_BYTES, flat.peak - 1);
}

static void without_a_gradient_it_takes_no_kernel(void **state) {
  wv_array *x = stored(WV_DIMS(64), WV_FLOAT32);
  assert_int_equal(kernels_for(WV_ARRAYS(wv_exp(s, wv_checkpoint(s, wv_sin(s, x), &x, 1)))), 1);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      DEVICE_TEST(a_checkpoint_on_each_layer_leaves_a_third),
      DEVICE_TEST(nested_checkpoints_save_more),
      DEVICE_TEST(without_a_gradient_it_takes_no_kernel),
  };
  return wv_device_available(NULL) ? cmocka_run_group_tests(tests, NULL, NULL) : SKIPPED;
}
