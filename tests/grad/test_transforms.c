/* wv_jvp and wv_vmap as a user meets them: together, with rules of the user's own, and with bad input. Each
 * rule is checked by differences.c. Runs on the default device; an argument chooses the tests. */
#include <math.h>
#include <string.h>

#include "differences.h"
#include "tests/core/counting.h"

#define DOUBLES(...) VECTOR(double, WV_FLOAT64, __VA_ARGS__)
#define MATRIX(rows, ...) wv_reshape(s, DOUBLES(__VA_ARGS__), WV_DIMS(rows, -1))

/* Each gives an error array if it fails. */
static wv_array *tangent(wv_array *y, wv_array *x, wv_array *direction) {
  (void)wv_jvp(s, &y, 1, &x, &direction, 1, &y);
  return y;
}

static wv_array *batched(wv_array *y, wv_array *example, wv_array *batch) {
  (void)wv_vmap(s, &y, 1, &example, &batch, 1, &y);
  return y;
}

static wv_array *total(wv_array *a) { return wv_sum(s, a, WV_ALL_AXES, false); }

#define assert_close(a, b) assert_values(wv_allclose(s, a, b, 1e-5, 1e-6, false), 1)

static void the_tangent_of_a_power(void **state) {
  wv_array *x[] = {DOUBLES(3, -3), DOUBLES(2, 2)}, *y = wv_power(s, x[0], x[1]), *t;
  assert_ok(wv_jvp(s, &y, 1, x, WV_ARRAYS(DOUBLES(0, 1), DOUBLES(1, 0)), &t));
  assert_close(t, DOUBLES(9 * log(3), -6));
}

static void a_zero_tangent_stays_zero_at_an_infinite_slope(void **state) {
  wv_array *x = DOUBLES(0, -1, 4), *ones = DOUBLES(1, 1, 1), *zero = wv_float(s, 0);
  assert_values(tangent(wv_sqrt(s, wv_where(s, wv_greater(s, x, zero), x, zero)), x, ones), 0, 0, 0.25);
  wv_array *same = DOUBLES(2, 2, 2), *zeros = DOUBLES(0, 0, 0);
  assert_values(tangent(wv_std(s, same, WV_ALL_AXES, false, 0), same, DOUBLES(1, 2, 4)), 0);
  assert_values(tangent(wv_vector_norm(s, zeros, 2, WV_ALL_AXES, false), zeros, ones), 0);
  assert_values(tangent(wv_vector_norm(s, zeros, 3, WV_ALL_AXES, false), zeros, ones), 0);
  assert_values(tangent(wv_max(s, same, WV_ALL_AXES, false), same, DOUBLES(1, 2, 6)), 3);
  assert_values(tangent(wv_cummax(s, same, 0, false, true), same, DOUBLES(1, 2, 6)), 1, 1.5, 3);
}

static void tangents_have_their_outputs_dtypes(void **state) {
  wv_array *x = VECTOR(float, WV_FLOAT32, 1, 2), *half = wv_astype(s, x, WV_FLOAT16), *t[3];
  wv_array *outputs[] = {wv_square(s, half), wv_mean(s, half, WV_ALL_AXES, false), DOUBLES(7)};
  assert_ok(wv_jvp(s, outputs, 3, &x, WV_ARRAYS(DOUBLES(1, 3)), t));
  for (int i = 0; i < 3; i++) assert_dtype(t[i], wv_dtype_of(outputs[i]));
  assert_values(t[0], 2, 12);
  assert_values(t[1], 2);
  assert_values(t[2], 0);
}

/* For f = x0^2 x1 + x1^3 at (1, 2). */
static void hessians_by_every_route_on_any_device(void **state) {
  wv_array *x = DOUBLES(1, 2), *v = wv_zeros(s, WV_DIMS(2), WV_FLOAT64),
           *eye = wv_eye(s, 2, 2, 0, WV_FLOAT64);
  wv_array *a = wv_index(s, x, "0"), *b = wv_index(s, x, "1"), *row;
  wv_array *f = wv_multiply(s, wv_add(s, wv_square(s, a), wv_square(s, b)), b);
  f = wv_checkpoint(s, f, &x, 1);
  wv_array *g = gradient(f, x);
  assert_values(batched(tangent(g, x, v), v, eye), 4, 2, 2, 12);
  assert_values(batched(gradient(tangent(f, x, v), x), v, eye), 4, 2, 2, 12);
  assert_ok(wv_vjp(s, &g, &v, 1, &x, 1, &row));
  assert_values(batched(row, v, eye), 4, 2, 2, 12);
  wv_array *w = wv_zeros(s, WV_DIMS(2), WV_FLOAT64);
  assert_values(batched(batched(tangent(tangent(f, x, v), x, w), v, eye), w, eye), 4, 2, 2, 12);
}

static void attention_with_shared_key_heads(void **state) {
  wv_array *q = reals(WV_DIMS(3, 6, 2, 4)), *k = reals(WV_DIMS(3, 2, 5, 4)), *v = reals(WV_DIMS(2, 5, 3)),
           *each[3];
  wv_array *examples[2], *got;
  for (int b = 0; b < 3; b++) {
    examples[0] = wv_index(s, q, "%d", b), examples[1] = wv_index(s, k, "%d", b);
    each[b] = wv_scaled_dot_product_attention(s, examples[0], examples[1], v, 0.5, true);
  }
  assert_ok(wv_vmap(s, &each[2], 1, examples, WV_ARRAYS(q, k), &got));
  assert_close(got, wv_stack(s, each, 3, 0));
}

static int64_t kernels_of_gradients_for_each(int64_t size, int64_t *peak) {
  wv_array *w[] = {stored(WV_DIMS(64, 96), WV_FLOAT32), stored(WV_DIMS(96, 10), WV_FLOAT32)}, *grads[2];
  wv_array *examples[] = {wv_zeros(s, WV_DIMS(64), WV_FLOAT32), wv_zeros(s, WV_NO_DIMS, WV_INT32)};
  wv_array *batches[] = {stored(WV_DIMS(size, 64), WV_FLOAT32), stored(WV_DIMS(size), WV_INT32)};
  wv_array *logits = wv_matmul(s, wv_tanh(s, wv_matmul(s, examples[0], w[0])), w[1]);
  assert_ok(wv_grad(s, wv_cross_entropy(s, logits, examples[1]), w, 2, grads));
  assert_ok(wv_vmap(s, grads, 2, examples, batches, 2, grads));
  assert_shape(grads[0], WV_DIMS(size, 64, 96));
  assert_ok(wv_reset_peak(NULL));
  *peak = -counter(WV_STAT_BYTES_ACTIVE);
  const int64_t kernels = kernels_for(grads, 2);
  *peak += counter(WV_STAT_BYTES_PEAK);
  return kernels;
}

static void kernels_do_not_grow_with_the_batch(void **state) {
  int64_t peak = 0;
  const int64_t few = kernels_of_gradients_for_each(50, &peak);
  assert_in_range(few, 1, 10);
  /* On a large card, only the larger batch has tiles enough for its products to take in the steps after them.
   */
  const bool is_cpu = strcmp(wv_scope_device(s), "cpu") == 0;
  assert_in_range(kernels_of_gradients_for_each(500, &peak), is_cpu ? few : few - 2, few);
  assert_in_range(peak, 1, 1.3 * 500 * 4 * (64 * 96 + 96 * 10));
}

/* The transposed rules leave nothing behind that a direct rule would not have. */
static void tangents_take_few_kernels(void **state) {
  wv_array *x = stored(WV_DIMS(64, 64), WV_FLOAT32), *t = stored(WV_DIMS(64, 64), WV_FLOAT32);
  wv_array *w = stored(WV_DIMS(64, 64), WV_FLOAT32), *row = stored(WV_DIMS(64), WV_FLOAT32);
  assert_int_equal(kernels_for(WV_ARRAYS(tangent(wv_gelu(s, x), x, t))), 1);
  assert_int_equal(kernels_for(WV_ARRAYS(tangent(wv_softmax(s, x, -1), x, t))), 1);
  assert_int_equal(kernels_for(WV_ARRAYS(tangent(wv_layer_norm(s, x, row, row, 1e-5), x, t))), 1);
  assert_int_equal(kernels_for(WV_ARRAYS(tangent(wv_matmul(s, x, w), x, t))), 1);
  assert_int_equal(kernels_for(WV_ARRAYS(tangent(wv_cumsum(s, x, 1, false, true), x, t))), 1);
  assert_int_equal(kernels_for(WV_ARRAYS(tangent(wv_sort(s, x, 1), x, t))), 2);
  assert_int_equal(kernels_for(WV_ARRAYS(tangent(wv_concatenate(s, WV_ARRAYS(w, w, x), 1), x, t))), 1);
}

static void integer_ops_have_batches_on_any_device(void **state) {
  wv_array *rows = MATRIX(2, 1, 3, 5, 2, 4, 4), *row = wv_zeros(s, WV_DIMS(3), WV_FLOAT64);
  assert_values(batched(wv_searchsorted(s, row, DOUBLES(4, 1), true), row, rows), 2, 1, 3, 0);
  assert_values(batched(wv_searchsorted(s, DOUBLES(2, 4), row, false), row, rows), 0, 1, 2, 0, 1, 1);
  assert_values(batched(wv_searchsorted(s, MATRIX(2, 2, 4, 0, 3), row, false), row, rows), 0, 1, 2, 1, 1, 2,
                0, 1, 1, 1, 2, 2);
  wv_array *places = wv_astype(s, row, WV_INT32);
  assert_values(batched(wv_bincount(s, places, NULL, 6), row, rows), 0, 1, 0, 1, 0, 1, 0, 0, 1, 0, 2, 0);
  assert_fails(wv_eval(WV_ARRAYS(batched(wv_take(s, DOUBLES(1, 2, 3, 4, 5), places, 0), row, rows))),
               WV_ERR_INDEX, "take: index 5 is out of range*");
}

static void each_example_has_its_own_key(void **state) {
  wv_array *keys[3], *each[3], *x = wv_ones(s, WV_DIMS(40), WV_FLOAT32);
  assert_ok(wv_random_split(s, wv_random_key(s, 5), 3, keys));
  for (int b = 0; b < 3; b++) each[b] = wv_dropout(s, wv_random_fold_in(s, keys[b], 9), x, 0.5);
  wv_array *all = wv_stack(s, keys, 3, 0), *key = wv_index(s, all, "0");
  assert_close(batched(wv_dropout(s, wv_random_fold_in(s, key, 9), x, 0.5), key, all),
               wv_stack(s, each, 3, 0));
  assert_error(batched(each[0], keys[0], all), WV_ERR_ARGUMENT, "vmap: examples?0? is a number whose value*");
}

static void odd_batches(void **state) {
  wv_array *x = wv_zeros(s, WV_NO_DIMS, WV_FLOAT64), *flag = wv_zeros(s, WV_NO_DIMS, WV_BOOL);
  assert_shape(batched(wv_add(s, x, DOUBLES(1, 2)), x, wv_zeros(s, WV_DIMS(0), WV_FLOAT64)), WV_DIMS(0, 2));
  assert_values(batched(DOUBLES(1, 2), x, DOUBLES(7, 8)), 1, 2, 1, 2);
  assert_values(batched(x, x, DOUBLES(7, 8)), 7, 8);
  wv_array *chosen = wv_multiply(s, wv_where(s, flag, wv_float(s, 0.1), wv_float(s, 0.2)), DOUBLES(1));
  assert_values(batched(chosen, flag, VECTOR(bool, WV_BOOL, 1, 0)), 0.1, 0.2);
  wv_array *row = wv_zeros(s, WV_DIMS(2), WV_FLOAT64),
           *stopped = wv_multiply(s, wv_stop_gradient(s, row), row);
  wv_array *rows = MATRIX(2, 1, 2, 3, 4);
  assert_values(gradient(batched(stopped, row, rows), rows), 1, 2, 3, 4);
  wv_array *deep = wv_reshape(s, x, WV_DIMS(1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1));
  assert_error(batched(deep, x, DOUBLES(1)), WV_ERR_SHAPE, "vmap: *17*");
}

static void shapes_that_depend_on_values_are_refused(void **state) {
  wv_array *x = wv_zeros(s, WV_DIMS(2), WV_INT32), *batch = wv_ones(s, WV_DIMS(3, 2), WV_INT32);
  assert_error(batched(wv_argwhere(s, x), x, batch), WV_ERR_ARGUMENT,
               "vmap: the shape that argwhere gives depends on an example's values");
  assert_error(batched(wv_bincount(s, x, NULL, WV_NONE), x, batch), WV_ERR_ARGUMENT, "*that bincount gives*");
  assert_error(batched(wv_repeat_by(s, DOUBLES(1, 2), x, 0), x, batch), WV_ERR_ARGUMENT,
               "*that repeat_by gives*");
  assert_error(batched(wv_unique(s, x, NULL, NULL, NULL), x, batch), WV_ERR_ARGUMENT, "*that unique gives*");
  wv_array *counts = wv_scatter_add(s, DOUBLES(0, 0), wv_argwhere(s, x), wv_int(s, 1), 0, WV_SCATTER_SHARED);
  assert_error(batched(counts, x, batch), WV_ERR_ARGUMENT, "*has made an empty array from examples?0?*");
  wv_array *fresh = wv_index(s, batch, "0");
  assert_values(batched(wv_add(s, fresh, counts), fresh, batch), 1, 1, 1, 1, 1, 1);
}

static void reading_first_changes_nothing_or_is_an_error(void **state) {
  wv_array *x = DOUBLES(1, 5), *batch = MATRIX(2, 9, 2, 3, 4),
           *y = wv_cumsum(s, wv_square(s, x), 0, false, true);
  assert_values(y, 1, 26);
  assert_values(batched(y, x, batch), 81, 85, 9, 25);
  assert_values(tangent(y, x, DOUBLES(1, 1)), 2, 12);

  wv_scope *helper = wv_scope_open(NULL);
  wv_array *place = wv_argmax(helper, x, 0, false);
  assert_values(place, 1);
  y = wv_hold(s, wv_take(helper, DOUBLES(10, 20), place, 0));
  assert_ok(wv_scope_close(helper));
  assert_error(batched(y, x, batch), WV_ERR_ARGUMENT,
               "vmap: an array of shape () that may come from an example*");

  wv_array *table = NULL;
  helper = wv_scope_open(NULL);
  wv_assign(&table, wv_from_host(helper, (double[64]){0}, WV_DIMS(64), WV_FLOAT64));
  assert_ok(wv_scope_close(helper));
  y = wv_scatter_add(s, table, VECTOR(int32_t, WV_INT32, 0, 1), x, 0, WV_SCATTER_SHARED);
  wv_assign(&table, NULL);
  assert_ok(wv_eval(&y, 1));
  assert_error(batched(y, x, batch), WV_ERR_ARGUMENT, "vmap: an array of shape (64,) was updated in place*");
}

static wv_array *hiding_op(wv_scope *in, wv_array *x, int which) {
  switch (which) {
  case 0: return wv_argmax(in, x, 0, false);
  case 1: return wv_floor(in, x);
  case 2: return wv_stop_gradient(in, wv_square(in, x));
  default: return wv_random_categorical(in, wv_random_key(in, 1), x, 0);
  }
}

/* No gradient goes through these, so no lineage tells of the cut. */
static void a_cut_past_is_never_taken_for_a_constant(void **state) {
  wv_array *batch = MATRIX(2, 9, 2, 3, 4), *slot = NULL;
  for (int which = 0; which < 4; which++) {
    wv_array *x = DOUBLES(1, 5);
    wv_scope *step = wv_scope_open(NULL);
    wv_assign(&slot, hiding_op(step, x, which));
    assert_ok(wv_scope_close(step));
    assert_ok(wv_status_of(batched(slot, x, batch)));
    assert_ok(wv_eval(&slot, 1));
    assert_error(batched(wv_add(s, slot, x), x, batch), WV_ERR_ARGUMENT, "*may come from an example*");

    /* The same state is a constant for an example that it does not come from. */
    wv_array *other = DOUBLES(0, 0);
    step = wv_scope_open(NULL);
    wv_assign(&slot, wv_multiply(step, slot, wv_int(step, 0)));
    assert_ok(wv_scope_close(step));
    assert_ok(wv_eval(&slot, 1));
    assert_values(batched(wv_add(s, slot, other), other, batch), 9, 2, 3, 4);
  }
  wv_assign(&slot, NULL);

  /* The result keeps its inputs, but what it is a view of does not. */
  wv_array *x = DOUBLES(1, 5);
  wv_scope *helper = wv_scope_open(NULL);
  wv_array *token = wv_hold(s, hiding_op(helper, x, 3));
  assert_ok(wv_scope_close(helper));
  assert_ok(wv_eval(&token, 1));
  assert_error(batched(token, x, batch), WV_ERR_ARGUMENT, "*may come from an example*");
}

/* A host function that cubes float64s, with both rules. */
static int runs;

static wv_status cube_on_host(void *count, const void *const *inputs, void *output) {
  runs++;
  for (intptr_t i = 0; i < (intptr_t)count; i++)
    ((double *)output)[i] = pow(((const double *)inputs[0])[i], 3);
  return WV_OK;
}

static wv_array *bare_cube(wv_scope *in, wv_array *x) {
  /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
  const wv_host_op op = {.name = "cube", .run = cube_on_host, .context = (void *)(intptr_t)wv_size(x)};
  return wv_callback(in, &op, &x, 1, wv_shape(x), WV_FLOAT64);
}

static wv_array *cube_vjp(wv_scope *in, wv_array *g, wv_array *y, wv_array *const *x, size_t which,
                          void *unused) {
  /* It works for one example alone. */
  if (wv_ndim(x[0]) != 1) return wv_error_array(in, WV_ERR_SHAPE, "not a vector");
  return wv_multiply(in, g, wv_divide(in, wv_multiply(in, y, wv_int(in, 3)), x[0]));
}

static wv_array *cube_vmap(wv_scope *in, wv_array *const *x, void *unused) {
  return wv_custom_vmap(in, bare_cube(in, x[0]), x, 1, cube_vmap, NULL, NULL);
}

static wv_array *cube(wv_array *x) {
  return wv_custom_vjp(s, cube_vmap(s, &x, NULL), &x, 1, cube_vjp, NULL, NULL);
}

static void a_users_rules_serve_every_transform(void **state) {
  wv_array *x = DOUBLES(1, 2), *batch = MATRIX(2, 1, 2, 3, 4);
  assert_error(batched(bare_cube(s, x), x, batch), WV_ERR_ARGUMENT,
               "vmap: cube has no batching rule; wv_custom_vmap can give it one");
  assert_error(tangent(bare_cube(s, x), x, x), WV_ERR_ARGUMENT, "jvp: cube has no gradient rule*");
  assert_values(tangent(wv_multiply(s, x, wv_floor(s, bare_cube(s, x))), x, DOUBLES(1, 1)), 1, 8);
  assert_values(tangent(cube(x), x, DOUBLES(1, 10)), 3, 120);
  runs = 0;
  wv_array *cubes = batched(cube(x), x, batch);
  assert_values(cubes, 1, 8, 27, 64);
  assert_int_equal(runs, 1);
  assert_values(gradient(cubes, batch), 3, 12, 27, 48);
  assert_values(tangent(cubes, batch, batch), 3, 24, 81, 192);
  assert_values(batched(gradient(cube(x), x), x, batch), 3, 12, 27, 48);
  wv_array *twice = wv_stack(s, WV_ARRAYS(batch, wv_negative(s, batch)), 0);
  assert_values(gradient(batched(cubes, batch, twice), twice), 3, 12, 27, 48, 3, 12, 27, 48);
  runs = 0;
  assert_values(gradient(wv_checkpoint(s, wv_square(s, cube(x)), &x, 1), x), 6, 192);
  assert_int_equal(runs, 1);
}

static wv_array *scaled_vjp(wv_scope *in, wv_array *g, wv_array *y, wv_array *const *x, size_t which,
                            void *seen) {
  *(wv_array **)seen = wv_negative(in, g);
  return wv_multiply(in, g, x[1 - which]);
}

static void a_rule_has_shared_inputs_and_keeps_its_arrays(void **state) {
  wv_array *x = DOUBLES(1, 2), *w = DOUBLES(3), *seen = NULL;
  wv_array *y = wv_custom_vjp(s, wv_multiply(s, x, w), WV_ARRAYS(x, w), scaled_vjp, (void *)&seen, NULL);
  assert_values(gradient(batched(y, x, MATRIX(2, 1, 2, 3, 4)), w), 10);
  assert_values(gradient(wv_checkpoint(s, wv_square(s, y), &x, 1), x), 18, 36);
  assert_values(seen, -6, -12);
}

static wv_array *wrong_vmap(wv_scope *in, wv_array *const *x, void *result) { return result; }

static void a_custom_kernel_is_named_on_any_device(void **state) {
  static const wv_kernel copy = {.name = "twin", .inputs = "x", .outputs = "y", .source = "y[0] = x[0];"};
  wv_array *x = DOUBLES(1), *y;
  if (strcmp(wv_scope_device(s), "cpu") == 0) skip();
  assert_ok(wv_custom_kernel(s, &copy, &x, 1, &(wv_output){WV_DIMS(1), WV_FLOAT64}, 1, 1, 64, &y));
  assert_error(batched(y, x, MATRIX(2, 1, 2)), WV_ERR_ARGUMENT, "vmap: twin has no batching rule*");
  assert_error(tangent(y, x, x), WV_ERR_ARGUMENT, "jvp: twin has no gradient rule*");
}

static void bad_calls(void **state) {
  wv_array *x = DOUBLES(1, 2), *y = wv_sin(s, x), *batch = MATRIX(3, 1, 2, 3, 4, 5, 6), *other = DOUBLES(1),
           *out;
  assert_error(tangent(y, x, other), WV_ERR_SHAPE, "jvp: tangents?0? has shape (1,), but its wrt has (2,)");
  assert_error(tangent(y, other, other), WV_ERR_ARGUMENT, "jvp: the result does not depend on wrt?0?*");
  assert_error(tangent(wv_sqrt(s, wv_argmax(s, x, 0, false)), x, x), WV_ERR_ARGUMENT,
               "*only through argmax*");
  assert_error(tangent(wv_isnan(s, x), x, x), WV_ERR_DTYPE, "jvp: outputs?0? is bool, which has no gradient");
  assert_error(tangent(y, x, NULL), WV_ERR_ARGUMENT, "jvp: array argument 1 is NULL");
  assert_fails(wv_jvp(s, &y, 1, &x, NULL, 1, &out), WV_ERR_ARGUMENT, "jvp: tangents is NULL");
  assert_fails(wv_jvp(s, &y, 1, &x, &x, 1, NULL), WV_ERR_ARGUMENT, "jvp: results is NULL");
  assert_fails(wv_jvp(NULL, &y, 1, &x, &x, 1, &out), WV_ERR_ARGUMENT, "*the scope is NULL");

  assert_error(batched(y, x, x), WV_ERR_SHAPE,
               "vmap: batches?0? has shape (2,), which is not a first axis and then its example's (2,)");
  assert_error(batched(y, x, wv_astype(s, batch, WV_FLOAT32)), WV_ERR_DTYPE,
               "vmap: batches?0? is float32, but its example is float64");
  assert_fails(wv_vmap(s, &y, 1, (wv_array *[]){x, other}, WV_ARRAYS(batch, MATRIX(2, 1, 2)), &out),
               WV_ERR_SHAPE, "vmap: batches?1? has 2 examples, but batches?0? has 3");
  assert_fails(wv_vmap(s, &y, 1, (wv_array *[]){x, x}, WV_ARRAYS(batch, batch), &out), WV_ERR_ARGUMENT,
               "vmap: examples?1? is in the list twice");
  assert_fails(wv_vmap(s, &y, 1, &x, &batch, 0, &out), WV_ERR_ARGUMENT, "vmap: there are no examples");
  assert_fails(wv_vmap(s, &y, 1, &x, NULL, 1, &out), WV_ERR_ARGUMENT, "vmap: a list is NULL");
  assert_fails(wv_vmap(NULL, &y, 1, &x, &batch, 1, &out), WV_ERR_ARGUMENT, "*the scope is NULL");
  wv_array *number = wv_float(s, 1);
  assert_error(batched(wv_sin(s, number), number, VECTOR(float, WV_FLOAT32, 1)), WV_ERR_ARGUMENT,
               "*is a number*");
  assert_error(batched(wv_custom_vmap(s, y, &x, 1, wrong_vmap, x, NULL), x, batch), WV_ERR_SHAPE,
               "vmap: a rule returned shape (2,) for a batch of 3 of shape (2,)");
  assert_error(batched(wv_custom_vmap(s, y, &x, 1, wrong_vmap, NULL, NULL), x, batch), WV_ERR_ARGUMENT,
               "vmap: a rule returned NULL");
  assert_error(batched(wv_custom_vmap(s, y, &other, 1, wrong_vmap, NULL, NULL), x, batch), WV_ERR_ARGUMENT,
               "*but none of its inputs does");
  assert_error(wv_checkpoint(s, y, NULL, 1), WV_ERR_ARGUMENT, "checkpoint: the list of inputs is NULL");
  assert_error(wv_checkpoint(s, NULL, &x, 1), WV_ERR_ARGUMENT, "checkpoint: array argument 1 is NULL");
}

/* Each step has a sort, whose rule is transposed. That must not walk the whole past each time. */
static void *transform_a_long_chain(void *unused) {
  wv_array *x = DOUBLES(2, 1), *y = x;
  for (int i = 0; i < 20000; i++) y = i % 10 ? wv_negative(s, y) : wv_sort(s, wv_negative(s, y), 0);
  wv_array *t = tangent(wv_checkpoint(s, y, &x, 1), x, DOUBLES(10, 20));
  assert_values(batched(t, x, MATRIX(2, 2, 1, 1, 2)), 10, 20, 20, 10);
  assert_values(gradient(total(wv_checkpoint(s, y, &x, 1)), x), 1, 1);
  return NULL;
}

static void long_chains_need_no_stack(void **state) { run_on_a_small_stack(transform_a_long_chain, NULL); }

int main(int argc, char **argv) {
  const struct CMUnitTest tests[] = {
      DEVICE_TEST(the_tangent_of_a_power),
      DEVICE_TEST(a_zero_tangent_stays_zero_at_an_infinite_slope),
      DEVICE_TEST(tangents_have_their_outputs_dtypes),
      DEVICE_TEST(hessians_by_every_route_on_any_device),
      DEVICE_TEST(attention_with_shared_key_heads),
      DEVICE_TEST(kernels_do_not_grow_with_the_batch),
      DEVICE_TEST(tangents_take_few_kernels),
      DEVICE_TEST(integer_ops_have_batches_on_any_device),
      DEVICE_TEST(each_example_has_its_own_key),
      DEVICE_TEST(odd_batches),
      DEVICE_TEST(shapes_that_depend_on_values_are_refused),
      DEVICE_TEST(reading_first_changes_nothing_or_is_an_error),
      DEVICE_TEST(a_cut_past_is_never_taken_for_a_constant),
      DEVICE_TEST(a_users_rules_serve_every_transform),
      DEVICE_TEST(a_rule_has_shared_inputs_and_keeps_its_arrays),
      DEVICE_TEST(a_custom_kernel_is_named_on_any_device),
      DEVICE_TEST(bad_calls),
      DEVICE_TEST(long_chains_need_no_stack),
  };
  if (argc > 1) cmocka_set_test_filter(argv[1]);
  return wv_device_available(NULL) ? cmocka_run_group_tests(tests, NULL, NULL) : SKIPPED;
}
