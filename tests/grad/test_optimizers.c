/* Optimisers against loops in plain C, and what they cost. Runs on the default device; an argument chooses
 * the tests. */
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "differences.h"
#include "tests/core/counting.h"

enum { SIZE = 5, TENSORS = 3 };
static const char *const names[TENSORS] = {"a", "b", "c"};

typedef struct {
  bool adam, nesterov;
  double momentum, decay, max_norm;
} recipe;

static double start_of(int tensor, int i) { return 0.25 * (i - 2) + 0.125 * tensor; }

/* No open scope owns them. */
static wv_dict *new_weights(wv_dtype dtype) {
  wv_dict *weights = wv_dict_new(s);
  wv_scope *in = wv_scope_open(NULL);
  for (int t = 0; t < TENSORS; t++) {
    double values[SIZE];
    for (int i = 0; i < SIZE; i++) values[i] = start_of(t, i);
    wv_dict_set(weights, names[t], wv_astype(in, wv_from_host(in, values, WV_DIMS(SIZE), WV_FLOAT64), dtype));
  }
  assert_ok(wv_scope_close(in));
  return weights;
}

/* "b" has no decay. */
static wv_optimizer *new_optimizer(wv_dict *weights, recipe r) {
  wv_optimizer *o = r.adam ? wv_adamw(s, weights, r.momentum, 0.95, 1e-3, r.decay)
                           : wv_sgd(s, weights, r.momentum, r.nesterov, r.decay);
  assert_ok(wv_optimizer_set_weight_decay(o, "b", 0));
  if (r.max_norm > 0) assert_ok(wv_optimizer_set_max_norm(o, r.max_norm));
  return o;
}

/* The loss is the sum of cos(step + w), and "c" is frozen in every third step. */
static bool is_frozen(int tensor, int64_t step) { return tensor == 2 && step % 3 == 0; }

static wv_status take_step(wv_optimizer *o, wv_dict *weights, double rate) {
  const int64_t step = wv_optimizer_steps(o);
  wv_scope *in = wv_scope_open(NULL);
  wv_array *loss = wv_float(in, 0);
  for (int t = 0; t < TENSORS; t++) {
    wv_array *terms = wv_cos(in, wv_add(in, wv_dict_get(in, weights, names[t]), wv_int(in, step)));
    loss = wv_add(in, loss, wv_sum(in, terms, WV_ALL_AXES, false));
  }
  wv_dict *gradients = wv_grad_dict(in, loss, weights);
  if (is_frozen(2, step)) wv_dict_remove(gradients, names[2]);
  (void)wv_optimizer_accumulate(o, gradients, NULL, 0);
  (void)wv_scope_close(in);
  return wv_optimizer_step(o, rate);
}

typedef struct {
  double w[SIZE], mean[SIZE], square[SIZE], steps;
} plain_tensor;

/* Returns the gradients' norm. */
static double plain_step(plain_tensor *all, recipe r, int step, double rate) {
  double squares = 0;
  for (int t = 0; t < TENSORS; t++)
    for (int i = 0; i < SIZE && !is_frozen(t, step); i++) squares += pow(sin(all[t].w[i] + step), 2);
  const double scale = r.max_norm > 0 ? fmin(1, r.max_norm / (sqrt(squares) + 1e-6)) : 1;
  for (int t = 0; t < TENSORS; t++) {
    plain_tensor *p = &all[t];
    if (is_frozen(t, step)) continue;
    const double decay = t == 1 ? 0 : r.decay, n = ++p->steps;
    for (int i = 0; i < SIZE; i++) {
      double g = -sin(p->w[i] + step) * scale;
      if (r.adam) {
        p->mean[i] += (g - p->mean[i]) * (1 - r.momentum);
        p->square[i] += (g * g - p->square[i]) * 0.05;
        p->w[i] -= rate * decay * p->w[i];
        p->w[i] -=
            rate * p->mean[i] / (1 - pow(r.momentum, n)) / (sqrt(p->square[i] / (1 - pow(0.95, n))) + 1e-3);
      } else {
        g += decay * p->w[i];
        p->mean[i] = r.momentum * p->mean[i] + g;
        p->w[i] -= rate * (r.nesterov ? g + r.momentum * p->mean[i] : p->mean[i]);
      }
    }
  }
  return sqrt(squares);
}

static const recipe recipes[] = {{true, false, 0.9, 0.1, 2},
                                 {true, false, 0.8, 0, 0},
                                 {false, false, 0, 0, INFINITY},
                                 {false, false, 0.9, 0.1, 0},
                                 {false, true, 0.9, 0.1, 2}};

static void check_recipe(recipe r) {
  plain_tensor plain[TENSORS] = {0};
  for (int i = 0; i < TENSORS * SIZE; i++) plain[i / SIZE].w[i % SIZE] = start_of(i / SIZE, i % SIZE);
  wv_dict *weights = new_weights(WV_FLOAT64);
  wv_optimizer *o = new_optimizer(weights, r);
  for (int step = 0; step < 8; step++) {
    assert_ok(take_step(o, weights, 0.1 / (1 + step)));
    double norm = plain_step(plain, r, step, 0.1 / (1 + step)), got = norm;
    if (r.max_norm > 0) assert_ok(wv_item(wv_optimizer_norm(s, o), &got));
    assert_true(fabs(got - norm) < 1e-12);
  }
  for (int t = 0; t < TENSORS; t++) {
    double got[SIZE];
    assert_ok(wv_read(wv_dict_get(s, weights, names[t]), got, SIZE, WV_FLOAT64));
    for (int i = 0; i < SIZE; i++)
      if (!(fabs(got[i] - plain[t].w[i]) < 1e-12))
        fail_msg("%s[%d] is %.17g, not %.17g", names[t], i, got[i], plain[t].w[i]);
  }
}

static void clipped_adamw_on_any_device(void **state) { check_recipe(recipes[0]); }

static void the_other_formulas(void **state) {
  for (size_t i = 1; i < COUNT_OF(recipes); i++) check_recipe(recipes[i]);
}

/* Gives each weight a gradient of one value. */
static wv_status push(wv_optimizer *o, wv_dict *weights, double value) {
  wv_scope *in = wv_scope_open(NULL);
  wv_dict *gradients = wv_dict_new(in);
  for (size_t i = 0; i < wv_dict_count(weights); i++) {
    wv_array *w = wv_dict_get(in, weights, wv_dict_name(weights, i));
    wv_dict_set(gradients, wv_dict_name(weights, i), wv_full(in, wv_shape(w), value, wv_dtype_of(w)));
  }
  const wv_status status = wv_optimizer_accumulate(o, gradients, NULL, 0);
  (void)wv_scope_close(in);
  return status;
}

/* In bfloat16 alone, 1 - 1/1024 is 1, and 256 + 1 is 256. */
static void small_steps_add_up_in_16_bits(void **state) {
  wv_dict *weights = wv_dict_new(s);
  wv_dict_set(weights, "w", wv_ones(s, WV_DIMS(1), WV_BFLOAT16));
  wv_optimizer *o = wv_sgd(s, weights, 0, false, 0);
  for (int step = 0; step < 64; step++) {
    assert_ok(push(o, weights, 1));
    assert_ok(wv_optimizer_step(o, 0x1p-10));
  }
  assert_dtype(wv_dict_get(s, weights, "w"), WV_BFLOAT16);
  assert_values(wv_dict_get(s, weights, "w"), 1 - 0x1p-4);
  wv_dict_set(weights, "w", wv_full(s, WV_DIMS(1), 256, WV_BFLOAT16));
  assert_ok(push(o, weights, 256));
  assert_ok(push(o, weights, 1));
  assert_ok(wv_optimizer_step(o, 1));
  assert_values(wv_dict_get(s, weights, "w"), -1);
}

static void assert_same_bits(const wv_dict *a, const wv_dict *b) {
  assert_int_equal(wv_dict_count(a), wv_dict_count(b));
  for (size_t i = 0; i < wv_dict_count(a); i++) {
    const char *name = wv_dict_name(a, i);
    assert_values(wv_array_equal(s, wv_view(s, wv_dict_get(s, a, name), WV_UINT8),
                                 wv_view(s, wv_dict_get(s, b, name), WV_UINT8), false),
                  1);
  }
}

static void a_resumed_run_has_the_same_bits(void **state) {
  char path[64];
  (void)snprintf(path, sizeof path, "optimizer_%d.safetensors", (int)getpid());
  for (size_t r = 0; r < 2 * COUNT_OF(recipes); r++) {
    const wv_dtype dtype = r % 2 ? WV_BFLOAT16 : WV_FLOAT32;
    wv_dict *weights = new_weights(dtype), *later = new_weights(dtype);
    wv_optimizer *whole = new_optimizer(weights, recipes[r / 2]),
                 *resumed = new_optimizer(later, recipes[r / 2]);
    for (size_t step = 0; step < 9; step++) {
      if (step == r % 5) assert_ok(wv_save_safetensors(wv_optimizer_state(s, whole), path));
      assert_ok(take_step(whole, weights, 0.01));
    }
    assert_ok(wv_optimizer_restore(resumed, wv_load_safetensors(s, path, NULL)));
    assert_int_equal(unlink(path), 0);
    assert_int_equal(wv_optimizer_steps(resumed), r % 5);
    while (wv_optimizer_steps(resumed) < 9) assert_ok(take_step(resumed, later, 0.01));
    assert_same_bits(wv_optimizer_state(s, whole), wv_optimizer_state(s, resumed));
  }
}

/* The launches and the extra memory of a late step, for stored gradients. */
static int64_t launches_of_a_step(int tensors, int64_t size, wv_dtype dtype, bool clips, int64_t *extra) {
  wv_dict *weights = wv_dict_new(s), *gradients = wv_dict_new(s);
  wv_scope *in = wv_scope_open(NULL);
  for (int t = 0; t < tensors; t++) {
    char name[16];
    (void)snprintf(name, sizeof name, "%d", t);
    const wv_dims shape = t % 2 ? WV_DIMS(size + 8 * t) : WV_DIMS(8, size / 8);
    wv_dict_set(weights, name, wv_ones(in, shape, dtype));
    wv_dict_set(gradients, name, stored(shape, dtype));
  }
  assert_ok(wv_scope_close(in));
  wv_optimizer *o = wv_adamw(s, weights, 0.9, 0.999, 1e-8, 0.1);
  assert_ok(wv_optimizer_set_weight_decay(o, "1", 0));
  if (clips) assert_ok(wv_optimizer_set_max_norm(o, 1));
  int64_t launches = 0;
  for (int step = 0; step < 3; step++) {
    assert_ok(wv_reset_peak(NULL));
    launches = -counter(WV_STAT_KERNELS_RUN), *extra = -counter(WV_STAT_BYTES_ACTIVE);
    assert_ok(wv_optimizer_accumulate(o, gradients, NULL, 0));
    assert_ok(wv_optimizer_step(o, 0.1));
    launches += counter(WV_STAT_KERNELS_RUN), *extra += counter(WV_STAT_BYTES_PEAK);
  }
  return launches;
}

static void small_tensors_share_launches_on_any_device(void **state) {
  const bool on_cpu = strcmp(wv_scope_device(s), "cpu") == 0;
  const int tensors = on_cpu ? 96 : 8, together = on_cpu ? 32 : 4;
  int64_t extra = 0;
  assert_in_range(launches_of_a_step(tensors, 512, WV_FLOAT32, false, &extra), 1, tensors / together);
  assert_in_range(launches_of_a_step(tensors, 512, WV_BFLOAT16, true, &extra), 1, 2 * tensors / together + 2);
}

static void updates_are_in_place(void **state) {
  int64_t extra = 0;
  for (int half = 0; half < 2; half++) {
    assert_int_equal(launches_of_a_step(2, 1 << 18, half ? WV_BFLOAT16 : WV_FLOAT32, false, &extra), 2);
    assert_int_equal(extra, 0);
  }
}

/* Each part's forward pass runs once, for its loss and its gradient. */
static void the_losses_of_parts_come_with_their_gradients(void **state) {
  wv_dict *weights = new_weights(WV_FLOAT64);
  wv_optimizer *o = wv_sgd(s, weights, 0, false, 0);
  wv_array *losses[2];
  for (int part = 0; part < 2; part++) {
    wv_scope *in = wv_scope_open(NULL);
    wv_array *w = wv_dict_get(in, weights, "a");
    wv_dict *chosen = wv_dict_new(in);
    wv_dict_set(chosen, "a", w);
    losses[part] = wv_retain(wv_index(in, wv_square(in, w), "%d", part));
    assert_ok(wv_optimizer_accumulate(o, wv_grad_dict(in, losses[part], chosen), &losses[part], 1));
    assert_ok(wv_scope_close(in));
  }
  assert_ok(wv_optimizer_step(o, 1));
  assert_int_equal(kernels_for(losses, 2), 0);
  assert_values(wv_stack(s, losses, 2, 0), 0.25, 0.0625);
  assert_values(wv_dict_get(s, weights, "a"), 0.5, 0.25, 0, 0.25, 0.5);
  for (int part = 0; part < 2; part++) wv_release(losses[part]);
}

static void a_failed_step_changes_nothing(void **state) {
  wv_dict *weights = new_weights(WV_FLOAT32);
  wv_optimizer *o = new_optimizer(weights, recipes[0]);
  assert_ok(take_step(o, weights, 0.1));
  const wv_dict *before = wv_optimizer_state(s, o);
  wv_dict *gradients = wv_dict_new(s);
  wv_dict_set(gradients, "a",
              wv_take(s, wv_dict_get(s, weights, "a"), VECTOR(int32_t, WV_INT32, 0, 1, 2, 3, 7), 0));
  assert_ok(wv_optimizer_accumulate(o, gradients, NULL, 0));
  assert_fails(wv_optimizer_step(o, 0.1), WV_ERR_INDEX, "take: index 7 is out of range*");

  assert_ok(push(o, weights, 1));
  assert_fails(wv_optimizer_accumulate(
                   o, wv_grad_dict(s, wv_index(s, wv_dict_get(s, weights, "a"), "0"), weights), NULL, 0),
               WV_ERR_ARGUMENT, "grad_dict: the result does not depend on 'b', of shape (5,)*");
  assert_fails(wv_optimizer_step(o, 0.1), WV_ERR_ARGUMENT, "*does not depend on 'b'*");
  assert_fails(wv_optimizer_step(o, 0.1), WV_ERR_ARGUMENT, "optimizer_step: there are no gradients");

  wv_dict *spoilt = wv_optimizer_state(s, o);
  wv_dict_set(spoilt, "a", wv_zeros(s, WV_DIMS(SIZE), WV_FLOAT32));
  wv_dict_remove(spoilt, "b.square");
  assert_fails(wv_optimizer_restore(o, spoilt), WV_ERR_FORMAT, "optimizer_restore: there is no 'b.square'");
  assert_same_bits(before, wv_optimizer_state(s, o));
  assert_int_equal(wv_optimizer_steps(o), 1);
  assert_ok(take_step(o, weights, 0.1));
}

static void bad_calls(void **state) {
  wv_dict *weights = new_weights(WV_FLOAT32), *other = wv_dict_new(s);
  assert_fails(wv_optimizer_step(wv_adamw(s, weights, 1, 0.9, 0, 0), 1), WV_ERR_ARGUMENT,
               "adamw: beta1 is 1, not from 0 up to 1");
  assert_fails(push(wv_sgd(s, weights, 0, false, -1), weights, 1), WV_ERR_ARGUMENT,
               "sgd: the weight decay is -1");
  assert_fails(wv_dict_status(wv_optimizer_state(s, wv_sgd(s, NULL, 0, false, 0))), WV_ERR_ARGUMENT,
               "sgd: the dictionary is NULL");
  assert_fails(wv_optimizer_set_max_norm(wv_sgd(NULL, weights, 0, false, 0), 1), WV_ERR_ARGUMENT,
               "*the scope is NULL");
  assert_fails(wv_optimizer_restore(NULL, weights), WV_ERR_ARGUMENT,
               "optimizer_restore: the optimiser is NULL");
  wv_optimizer *o = wv_adamw(s, weights, 0.9, 0.9, 1e-8, 0);
  assert_fails(wv_optimizer_set_max_norm(o, 0), WV_ERR_ARGUMENT,
               "optimizer_set_max_norm: the norm is 0, not above 0");
  assert_fails(wv_optimizer_set_weight_decay(o, "d", 0), WV_ERR_ARGUMENT, "*: no weight is named 'd'");
  assert_error(wv_optimizer_norm(s, o), WV_ERR_ARGUMENT, "optimizer_norm: no step has been taken*");
  assert_fails(wv_optimizer_step(o, NAN), WV_ERR_ARGUMENT, "optimizer_step: the rate is nan, not*");
  assert_fails(wv_optimizer_restore(o, weights), WV_ERR_FORMAT, "*there is no metadata 'step'");
  wv_dict_set_metadata(other, "step", "-3");
  assert_fails(wv_optimizer_restore(o, other), WV_ERR_FORMAT, "*'step' is '-3', not a count");
  wv_dict_set_metadata(other, "step", "0");
  wv_dict_set(other, "a", wv_zeros(s, WV_DIMS(2), WV_FLOAT32));
  assert_fails(wv_optimizer_restore(o, other), WV_ERR_FORMAT,
               "*'a' is float32 of shape (2,), not float32 of shape (5,)");
  assert_fails(wv_optimizer_accumulate(o, other, NULL, 0), WV_ERR_SHAPE,
               "*'a' has shape (5,), but its gradient has (2,)");
  assert_fails(wv_optimizer_step(o, 1), WV_ERR_SHAPE, "*but its gradient has (2,)");
  assert_ok(push(o, weights, 1));
  assert_ok(wv_optimizer_step(o, 1));
  wv_dict_set(weights, "a", wv_zeros(s, WV_DIMS(2), WV_FLOAT32));
  assert_ok(push(o, weights, 1));
  assert_fails(wv_optimizer_step(o, 1), WV_ERR_ARGUMENT, "*'a' has changed its shape or its dtype");
  wv_dict_set(weights, "b.mean", wv_zeros(s, WV_DIMS(2), WV_INT32));
  assert_fails(wv_dict_status(wv_optimizer_state(s, o)), WV_ERR_ARGUMENT,
               "*'b.mean' names a weight and another's state");
  assert_fails(push(o, weights, 1), WV_ERR_DTYPE, "*'b.mean' is int32, not a real float");
  assert_fails(wv_dict_status(wv_grad_dict(s, wv_float(s, 1), weights)), WV_ERR_DTYPE,
               "grad_dict: 'b.mean' is int32*");
}

static void a_change_between_steps_keeps_the_small_steps_before_it(void **state) {
  wv_dict *weights = wv_dict_new(s), *gradients = wv_dict_new(s);
  wv_dict_set(weights, "w", wv_astype(s, VECTOR(float, WV_FLOAT32, 1, 1), WV_BFLOAT16));
  wv_dict_set(gradients, "w", VECTOR(float, WV_FLOAT32, 1, -1));
  wv_optimizer *o = wv_sgd(s, weights, 0, false, 0);
  for (int step = 0; step < 128; step++) {
    assert_ok(wv_optimizer_accumulate(o, gradients, NULL, 0));
    assert_ok(wv_optimizer_step(o, 0x1p-10));
    wv_scope *in = wv_scope_open(NULL);
    wv_dict_set(weights, "w", wv_minimum(in, wv_dict_get(in, weights, "w"), wv_float(in, 1.0625)));
    assert_ok(wv_scope_close(in));
  }
  assert_values(wv_dict_get(s, weights, "w"), 0.875, 1.0625);
  assert_values(wv_index(s, wv_dict_get(s, wv_optimizer_state(s, o), "w.master"), "0"), 0.875);
}

static void a_weight_made_from_another_is_a_variable_of_its_own(void **state) {
  wv_dict *weights = wv_dict_new(s);
  wv_array *encoder = VECTOR(float, WV_FLOAT32, 1, 2), *decoder = wv_flip(s, encoder, WV_DIMS(0));
  wv_dict_set(weights, "encoder", encoder);
  wv_dict_set(weights, "decoder", decoder);
  wv_dict *gradients =
      wv_grad_dict(s, wv_sum(s, wv_add(s, wv_square(s, encoder), decoder), WV_ALL_AXES, false), weights);
  assert_values(wv_dict_get(s, gradients, "encoder"), 2, 4);
  assert_values(wv_dict_get(s, gradients, "decoder"), 1, 1);
}

int main(int argc, char **argv) {
  const struct CMUnitTest tests[] = {
      DEVICE_TEST(clipped_adamw_on_any_device),
      DEVICE_TEST(the_other_formulas),
      DEVICE_TEST(small_steps_add_up_in_16_bits),
      DEVICE_TEST(a_resumed_run_has_the_same_bits),
      DEVICE_TEST(small_tensors_share_launches_on_any_device),
      DEVICE_TEST(updates_are_in_place),
      DEVICE_TEST(the_losses_of_parts_come_with_their_gradients),
      DEVICE_TEST(a_failed_step_changes_nothing),
      DEVICE_TEST(a_change_between_steps_keeps_the_small_steps_before_it),
      DEVICE_TEST(a_weight_made_from_another_is_a_variable_of_its_own),
      DEVICE_TEST(bad_calls),
  };
  if (argc > 1) cmocka_set_test_filter(argv[1]);
  return wv_device_available(NULL) ? cmocka_run_group_tests(tests, NULL, NULL) : SKIPPED;
}
