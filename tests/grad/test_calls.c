/* What wv_grad promises besides the rules' values: errors, edge cases, users' rules, and large graphs. */
#include <math.h>
#include <string.h>

#include "differences.h"

#define FLOATS(...) VECTOR(float, WV_FLOAT32, __VA_ARGS__)

static wv_array *total(wv_array *a) { return wv_sum(s, a, WV_ALL_AXES, false); }

static void ties_share_the_gradient(void **state) {
  wv_array *x = FLOATS(3, 1, 3, 3, 1, 3), *y = FLOATS(3, 2, 0, 3, 1, 4);
  assert_values(gradient(wv_max(s, x, WV_ALL_AXES, false), x), 0.25, 0, 0.25, 0.25, 0, 0.25);
  assert_values(gradient(wv_min(s, wv_reshape(s, x, WV_DIMS(2, 3)), WV_DIMS(0), false), x), .5, .5, .5, .5,
                .5, .5);
  assert_values(gradient(wv_maximum(s, x, y), x), 0.5, 0, 1, 0.5, 0.5, 0);
  assert_values(gradient(wv_minimum(s, x, y), y), 0.5, 0, 1, 0.5, 0.5, 0);
  assert_values(gradient(wv_maximum(s, x, x), x), 1, 1, 1, 1, 1, 1);
  wv_array *spoilt = FLOATS(1, NAN, 2);
  assert_values(gradient(wv_max(s, spoilt, WV_ALL_AXES, false), spoilt), 0, 1, 0);
}

static void kinks_and_zeros_give_no_nan(void **state) {
  wv_array *x = FLOATS(0, 0, 0, -2), *power = FLOATS(0, 1, 2, 2);
  assert_values(gradient(wv_relu(s, x), x), 0, 0, 0, 0);
  assert_values(gradient(wv_abs(s, x), x), 0, 0, 0, -1);
  assert_values(gradient(wv_power(s, x, power), x), 0, 1, 0, -4);
  assert_values(wv_slice(s, gradient(wv_power(s, x, power), power), 0, 0, 3, 1), 0, 0, 0);
  wv_array *far = FLOATS(-1000, 1000, -INFINITY, NAN);
  assert_values(gradient(wv_nan_to_num(s, far), far), 1, 1, 0, 0);
  assert_values(wv_slice(s, gradient(wv_logaddexp(s, far, far), far), 0, 0, 3, 1), 1, 1, 1);
  wv_array *(*const gated[])(wv_scope *, wv_array *) = {wv_gelu, wv_gelu_tanh, wv_silu};
  for (size_t i = 0; i < COUNT_OF(gated); i++)
    assert_values(wv_slice(s, gradient(gated[i](s, far), far), 0, 0, 2, 1), 0, 1);
}

/* The long row takes the formulas that read it in one pass. */
static void masked_logits_give_no_nan(void **state) {
  for (int64_t masked = 2; masked < 50000; masked += 40000) {
    wv_array *x = wv_pad(s, FLOATS(1000, 1000), WV_DIMS(0), WV_DIMS(masked), wv_float(s, -INFINITY));
    wv_array *first = wv_equal(s, wv_arange(s, 0, (double)masked + 2, 1, WV_INT32), wv_int(s, 0));
    wv_array *results[] = {
        wv_logsumexp(s, x, WV_ALL_AXES, false), wv_where(s, first, wv_softmax(s, x, 0), wv_float(s, 0)),
        wv_where(s, first, wv_log_softmax(s, x, 0), wv_float(s, 0)), wv_cross_entropy(s, x, wv_int(s, 0)),
        wv_cross_entropy(s, x, wv_astype(s, first, WV_FLOAT32))};
    const double wanted[][2] = {{0.5, 0.5}, {0.25, -0.25}, {0.5, -0.5}, {-0.5, 0.5}, {-0.5, 0.5}};
    for (size_t i = 0; i < COUNT_OF(results); i++)
      assert_values(wv_slice(s, gradient(results[i], x), 0, 0, 4, 1), wanted[i][0], wanted[i][1], 0, 0);
  }
  wv_array *nothing = FLOATS(-INFINITY, -INFINITY);
  assert_values(gradient(wv_logsumexp(s, nothing, WV_ALL_AXES, false), nothing), 0, 0);
}

static void a_gradient_has_the_dtype_of_its_array(void **state) {
  for (wv_dtype dtype = WV_FLOAT16; dtype <= WV_COMPLEX128; dtype++) {
    wv_array *x = wv_astype(s, FLOATS(1, -2), dtype);
    wv_array *g = gradient(wv_real(s, wv_multiply(s, wv_square(s, x), VECTOR(double, WV_FLOAT64, 3, 4))), x);
    assert_dtype(g, dtype);
    assert_values(g, 6, -16);
  }
}

/* bfloat16 stops counting at 256. */
static void many_small_terms_are_added_in_float32(void **state) {
  wv_array *x = wv_ones(s, WV_DIMS(1), WV_BFLOAT16), *terms[512];
  for (size_t i = 0; i < COUNT_OF(terms); i++) terms[i] = wv_negative(s, x);
  assert_values(gradient(wv_stack(s, terms, COUNT_OF(terms), 0), x), -512);
  assert_values(gradient(wv_add(s, x, wv_ones(s, WV_DIMS(4096), WV_BFLOAT16)), x), 4096);
  wv_array *pair = wv_ones(s, WV_DIMS(2), WV_BFLOAT16), *first = counting(WV_DIMS(1));
  for (int gathers = 0; gathers < 2; gathers++) {
    for (size_t i = 0; i < COUNT_OF(terms); i++)
      terms[i] = gathers ? wv_take(s, pair, first, 0) : wv_slice(s, pair, 0, 0, 1, 1);
    assert_values(gradient(wv_stack(s, terms, COUNT_OF(terms), 0), pair), 512, 0);
  }
}

/* The right class has a probability that bfloat16 would round to 1. */
static void a_confident_prediction_keeps_its_gradient(void **state) {
  wv_array *logits = wv_astype(s, FLOATS(8, 0), WV_BFLOAT16);
  wv_array *g = gradient(wv_divide(s, wv_cross_entropy(s, logits, wv_int(s, 0)), wv_float(s, 3)), logits);
  double got[2];
  assert_ok(wv_read(g, got, 2, WV_FLOAT64));
  const double wanted = 1 / (1 + exp(8)) / 3;
  assert_true(fabs(got[0] / wanted + 1) < 0.01 && fabs(got[1] / wanted - 1) < 0.01);
}

static void scalars_intermediates_and_the_loss_itself(void **state) {
  wv_array *x = wv_float(s, 3), *square = wv_multiply(s, x, wv_reshape(s, x, WV_DIMS(1)));
  wv_array *loss = wv_multiply(s, square, total(x)), *grads[4];
  assert_ok(wv_grad(s, loss, WV_ARRAYS(x, square, loss, x), grads));
  assert_shape(grads[0], WV_NO_DIMS);
  assert_values(wv_stack(s, WV_ARRAYS(grads[0], total(grads[1]), total(grads[2]), grads[3]), 0), 27, 3, 1,
                27);
  assert_values(gradient(gradient(grads[0], x), x), 6);
  wv_array *empty = wv_zeros(s, WV_DIMS(0, 3), WV_FLOAT32), *row = FLOATS(1, 2, 3);
  assert_shape(gradient(wv_softmax(s, empty, 1), empty), WV_DIMS(0, 3));
  assert_values(gradient(wv_multiply(s, empty, row), row), 0, 0, 0);
}

static void a_vjp_adds_up_its_outputs(void **state) {
  wv_array *x = FLOATS(1, 2), *y = wv_square(s, x), *g = NULL;
  wv_array *outputs[] = {y, total(x), y},
           *cotangents[] = {FLOATS(1, 10), wv_int(s, 100), counting(WV_DIMS(2))};
  assert_ok(wv_vjp(s, outputs, cotangents, 3, &x, 1, &g));
  assert_values(g, 102, 144);
}

static void stopped_and_flat_paths_give_zeros(void **state) {
  wv_array *x = FLOATS(1.5, -2), *weak = wv_float(s, 3);
  assert_values(gradient(wv_multiply(s, x, wv_stop_gradient(s, x)), x), 1.5, -2);
  assert_values(gradient(wv_stop_gradient(s, x), x), 0, 0);
  assert_values(gradient(wv_floor(s, x), x), 0, 0);
  assert_values(gradient(gradient(wv_relu(s, x), x), x), 0, 0);
  assert_values(gradient(wv_multiply(s, x, wv_greater(s, x, wv_int(s, 0))), x), 1, 0);
  assert_values(gradient(wv_multiply(s, weak, wv_stop_gradient(s, weak)), weak), 3);
  assert_dtype(wv_add(s, wv_stop_gradient(s, weak), wv_ones(s, WV_DIMS(1), WV_FLOAT16)), WV_FLOAT16);
  assert_values(wv_stop_gradient(s, counting(WV_DIMS(2))), 0, 1);
}

static void what_has_no_gradient_is_named(void **state) {
  wv_array *x = FLOATS(1, 2), *other = FLOATS(1, 2, 3), *grads[2];
  assert_fails(wv_grad(s, total(x), WV_ARRAYS(x, other), grads), WV_ERR_ARGUMENT,
               "grad: the result does not depend on wrt?1?, of shape (3,)");
  for (int i = 0; i < 2; i++) assert_error(grads[i], WV_ERR_ARGUMENT, "grad: the result does not depend*");
  assert_error(gradient(wv_exp(s, wv_add(s, wv_argmax(s, x, 0, false), wv_int(s, 1))), x), WV_ERR_ARGUMENT,
               "grad: the result depends on wrt?0? only through argmax, which has no gradient");
  assert_error(gradient(wv_mean(s, wv_less(s, wv_exp(s, x), x), WV_ALL_AXES, false), x), WV_ERR_ARGUMENT,
               "*only through less,*");
  assert_error(gradient(wv_sqrt(s, wv_astype(s, x, WV_INT8)), x), WV_ERR_ARGUMENT, "*only through astype,*");
  assert_error(gradient(wv_view(s, x, WV_FLOAT64), x), WV_ERR_ARGUMENT, "grad: view has no gradient rule*");
  wv_array *bits = wv_view(s, wv_view(s, x, WV_INT32), WV_FLOAT32);
  assert_error(gradient(wv_add(s, x, bits), x), WV_ERR_ARGUMENT, "grad: view has no gradient rule*");
  assert_values(gradient(wv_multiply(s, x, wv_stop_gradient(s, bits)), x), 1, 2);
}

static void bad_arguments(void **state) {
  wv_array *x = FLOATS(1, 2), *loss = total(x), *whole = counting(WV_DIMS(1)), *g = NULL;
  wv_array *bad = wv_zeros(s, WV_DIMS(-1), WV_BOOL);
  assert_fails(wv_grad(s, x, &x, 1, &g), WV_ERR_SHAPE, "grad: the loss has shape (2,), not one element");
  assert_fails(wv_grad(s, whole, &x, 1, &g), WV_ERR_DTYPE, "grad: the loss is int32, not a real float");
  assert_fails(wv_grad(s, wv_complex(s, 1, 1), &x, 1, &g), WV_ERR_DTYPE, "grad: the loss is complex64*");
  assert_fails(wv_grad(s, loss, &whole, 1, &g), WV_ERR_DTYPE, "grad: wrt?0? is int32, which has no gradient");
  assert_fails(wv_grad(NULL, loss, &x, 1, &g), WV_ERR_ARGUMENT, "grad: the scope is NULL");
  assert_error(g, WV_ERR_ARGUMENT, "*the scope is NULL");
  assert_fails(wv_grad(s, NULL, &x, 1, &g), WV_ERR_ARGUMENT, "grad: *NULL");
  assert_fails(wv_grad(s, loss, NULL, 1, &g), WV_ERR_ARGUMENT, "grad: wrt is NULL");
  assert_fails(wv_grad(s, loss, WV_ARRAYS(NULL), &g), WV_ERR_ARGUMENT, "grad: *NULL");
  assert_fails(wv_grad(s, loss, &x, 1, NULL), WV_ERR_ARGUMENT, "grad: grads is NULL");
  assert_fails(wv_grad(s, bad, &x, 1, &g), WV_ERR_SHAPE, wv_error(bad));
  assert_fails(wv_grad(s, loss, &bad, 1, &g), WV_ERR_SHAPE, wv_error(bad));
  assert_ok(wv_grad(s, loss, NULL, 0, NULL));
  assert_fails(wv_vjp(s, &x, &loss, 1, &x, 1, &g), WV_ERR_SHAPE,
               "vjp: cotangents?0? has shape (), but its output has (2,)");
  assert_fails(wv_vjp(s, &whole, &whole, 1, &x, 1, &g), WV_ERR_DTYPE, "vjp: outputs?0? is int32*");
  assert_fails(wv_vjp(s, NULL, &x, 1, &x, 1, &g), WV_ERR_ARGUMENT, "vjp: outputs is NULL");
  assert_fails(wv_vjp(s, &x, NULL, 1, &x, 1, &g), WV_ERR_ARGUMENT, "vjp: cotangents is NULL");
  assert_fails(wv_vjp(s, &x, &bad, 1, &x, 1, &g), WV_ERR_SHAPE, wv_error(bad));
  assert_fails(wv_vjp(s, NULL, NULL, 0, &x, 1, &g), WV_ERR_ARGUMENT, "vjp: the result does not depend*");
  assert_error(wv_stop_gradient(s, NULL), WV_ERR_ARGUMENT, "stop_gradient: *NULL");
  assert_error(wv_stop_gradient(NULL, x), WV_ERR_ARGUMENT, "*the scope is NULL");
}

/* For the product of two inputs. */
static wv_array *product_rule(wv_scope *in, wv_array *cotangent, wv_array *output, wv_array *const *inputs,
                              size_t which, void *context) {
  return wv_multiply(in, cotangent, wv_conjugate(in, wv_divide(in, output, inputs[which])));
}

static wv_array *ruled_product(wv_array *const *x, int variant) {
  return wv_custom_vjp(s, wv_stop_gradient(s, wv_multiply(s, x[0], x[1])), x, 2, product_rule, NULL, NULL);
}

static wv_array *numbered_rule(wv_scope *in, wv_array *cotangent, wv_array *output, wv_array *const *inputs,
                               size_t which, void *calls) {
  ++*(int *)calls;
  return wv_multiply(in, cotangent, wv_int(in, (int64_t)which + 1));
}

static wv_array *fixed_rule(wv_scope *in, wv_array *cotangent, wv_array *output, wv_array *const *inputs,
                            size_t which, void *result) {
  return result;
}

static void add_100(void *count) { *(int *)count += 100; }

static void a_users_rule(void **state) {
  for (wv_dtype dtype = WV_FLOAT64; dtype <= WV_COMPLEX128; dtype += 2)
    check_derivatives("a user's rule", ruled_product, 0,
                      WV_ARRAYS(sampled(WV_DIMS(2, 3), 1, 2, dtype), sampled(WV_DIMS(3), 1, 2, dtype)));
  int calls = 0;
  wv_array *x = FLOATS(1.25, 2.5), *inputs[32];
  for (int i = 0; i < 32; i++) inputs[i] = i == 30 ? x : wv_float(s, i);
  wv_scope *inner = wv_scope_open("cpu");
  wv_array *y = wv_custom_vjp(inner, wv_view(inner, wv_view(inner, x, WV_INT32), WV_FLOAT32), inputs, 31,
                              numbered_rule, &calls, add_100);
  wv_array *g = NULL;
  assert_values(y, 1.25, 2.5);
  assert_ok(wv_vjp(inner, &y, &x, 1, &x, 1, &g));
  assert_values(g, 31 * 1.25, 31 * 2.5);
  assert_int_equal(calls, 1);
  wv_scope_close(inner);
  assert_int_equal(calls, 101);
  assert_error(wv_custom_vjp(s, x, inputs, 32, numbered_rule, &calls, add_100), WV_ERR_ARGUMENT,
               "custom_vjp: it takes up to 31 inputs, not 32");
  assert_int_equal(calls, 201);
}

static wv_status copy_two(void *context, const void *const *inputs, void *output) {
  memcpy(output, inputs[0], 2 * sizeof(float));
  return WV_OK;
}

static void a_users_op_needs_a_rule(void **state) {
  wv_array *x = FLOATS(3, 4);
  wv_array *copy =
      wv_callback(s, &(wv_host_op){.name = "copy_two", .run = copy_two}, &x, 1, WV_DIMS(2), WV_FLOAT32);
  assert_error(gradient(wv_add(s, x, copy), x), WV_ERR_ARGUMENT,
               "grad: copy_two has no gradient rule; wv_custom_vjp can give it one");
  int calls = 0;
  assert_values(gradient(wv_square(s, wv_custom_vjp(s, copy, &x, 1, numbered_rule, &calls, NULL)), x), 6, 8);
}

static void a_bad_rule(void **state) {
  wv_array *x = FLOATS(1, 2), *bad = wv_zeros(s, WV_DIMS(-1), WV_BOOL);
  assert_error(gradient(wv_custom_vjp(s, x, &x, 1, fixed_rule, NULL, NULL), x), WV_ERR_ARGUMENT,
               "grad: a rule returned NULL for its input 0");
  assert_error(gradient(wv_custom_vjp(s, x, &x, 1, fixed_rule, FLOATS(1, 2, 3), NULL), x), WV_ERR_SHAPE,
               "grad: a rule returned shape (3,) for its input 0, of shape (2,)");
  assert_error(gradient(wv_custom_vjp(s, x, &x, 1, fixed_rule, bad, NULL), x), WV_ERR_SHAPE, wv_error(bad));
  assert_error(gradient(wv_custom_vjp(s, x, NULL, 0, fixed_rule, x, NULL), x), WV_ERR_ARGUMENT,
               "*not depend*");
  assert_error(wv_custom_vjp(s, x, &x, 1, NULL, NULL, NULL), WV_ERR_ARGUMENT, "custom_vjp: the rule is NULL");
  assert_error(wv_custom_vjp(s, x, NULL, 1, fixed_rule, NULL, NULL), WV_ERR_ARGUMENT, "custom_vjp: *NULL");
  assert_error(wv_custom_vjp(s, x, WV_ARRAYS(NULL), fixed_rule, NULL, NULL), WV_ERR_ARGUMENT,
               "custom_vjp: *NULL");
  assert_error(wv_custom_vjp(s, NULL, &x, 1, fixed_rule, NULL, NULL), WV_ERR_ARGUMENT, "custom_vjp: *NULL");
  assert_error(wv_custom_vjp(s, counting(WV_DIMS(1)), &x, 1, fixed_rule, NULL, NULL), WV_ERR_DTYPE,
               "custom_vjp: not defined for int32");
}

/* The product keeps extra precision while only the sine reads it, but not once the backward pass does too. */
static void a_maximum_that_was_read_still_finds_its_element(void **state) {
  wv_array *x = sampled(WV_DIMS(64, 2), 1, 2, WV_BFLOAT16), *shift = wv_zeros_like(s, x);
  for (int way = 0; way < 3; way++) {
    wv_array *y = wv_add(s, wv_sin(s, wv_square(s, x)), shift), *grads[2];
    wv_array *floor = wv_full(s, WV_DIMS(64, 1), -2, WV_BFLOAT16), *first = wv_zeros(s, WV_DIMS(2), WV_INT8);
    wv_array *peaks =
        way == 2 ? wv_scatter_max(s, floor, first, y, 1, WV_SCATTER_SHARED) : wv_max(s, y, WV_DIMS(1), true);
    if (way > 0) assert_ok(wv_eval(&peaks, 1));
    assert_ok(wv_grad(s, total(peaks), WV_ARRAYS(x, shift), grads));
    assert_ok(wv_eval(WV_ARRAYS(grads[0], way > 0 ? grads[1] : peaks)));
    assert_values(total(grads[1]), 64);
  }
}

static void *negate_a_million_times(void *out) {
  wv_scope *inner = wv_scope_open("cpu");
  wv_array *x = wv_float(inner, 3), *y = x, *g = NULL;
  for (int i = 0; i < 1000001; i++) y = wv_negative(inner, y);
  if (wv_grad(inner, y, &x, 1, &g) == WV_OK) (void)wv_item(g, out);
  wv_scope_close(inner);
  return NULL;
}

static void a_million_ops_need_little_stack(void **state) {
  double value = 0;
  run_on_a_small_stack(negate_a_million_times, &value);
  assert_true(value == -1);
}

/* There are 2^100 paths. */
static void shared_nodes_are_visited_once(void **state) {
  wv_array *x = FLOATS(1), *y = x;
  for (int i = 0; i < 100; i++) y = wv_add(s, y, y);
  assert_values(gradient(y, x), 0x1p100);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      SCOPED_TEST(ties_share_the_gradient),
      SCOPED_TEST(kinks_and_zeros_give_no_nan),
      SCOPED_TEST(masked_logits_give_no_nan),
      SCOPED_TEST(a_gradient_has_the_dtype_of_its_array),
      SCOPED_TEST(many_small_terms_are_added_in_float32),
      SCOPED_TEST(a_confident_prediction_keeps_its_gradient),
      SCOPED_TEST(scalars_intermediates_and_the_loss_itself),
      SCOPED_TEST(a_vjp_adds_up_its_outputs),
      SCOPED_TEST(stopped_and_flat_paths_give_zeros),
      SCOPED_TEST(what_has_no_gradient_is_named),
      SCOPED_TEST(bad_arguments),
      SCOPED_TEST(a_users_rule),
      SCOPED_TEST(a_users_op_needs_a_rule),
      SCOPED_TEST(a_bad_rule),
      SCOPED_TEST(a_maximum_that_was_read_still_finds_its_element),
      SCOPED_TEST(a_million_ops_need_little_stack),
      SCOPED_TEST(shared_nodes_are_visited_once),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
