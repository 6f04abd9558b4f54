#include "differences.h"

#include <math.h>

#define MAX_PARTS 256
#define STEP 1e-6
#define TOLERANCE 2e-7

static bool is_complex(wv_dtype dtype) { return dtype == WV_COMPLEX64 || dtype == WV_COMPLEX128; }

static size_t part_count(const wv_array *a) { return (size_t)wv_size(a) << is_complex(wv_dtype_of(a)); }

static size_t read_parts(wv_array *a, double *parts) {
  assert_true(part_count(a) <= MAX_PARTS);
  assert_ok(wv_read(a, parts, (size_t)wv_size(a), is_complex(wv_dtype_of(a)) ? WV_COMPLEX128 : WV_FLOAT64));
  return part_count(a);
}

wv_array *sampled(wv_dims shape, double low, double high, wv_dtype dtype) {
  static uint64_t state = 1;
  double parts[MAX_PARTS];
  assert_true(part_count(wv_zeros(s, shape, dtype)) <= MAX_PARTS);
  for (int i = 0; i < MAX_PARTS; i++) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    parts[i] = low + (high - low) * (double)(state >> 11) * 0x1p-53;
  }
  wv_scope *host = wv_scope_open("cpu");
  wv_array *wide = wv_from_host(host, parts, shape, is_complex(dtype) ? WV_COMPLEX128 : WV_FLOAT64);
  wv_array *a = wv_hold(s, wv_astype(host, wide, dtype));
  wv_scope_close(host);
  assert_ok(wv_eval(WV_ARRAYS(a)));
  return a;
}

wv_array *gradient(wv_array *y, wv_array *x) {
  wv_array *g = NULL;
  (void)wv_grad(s, wv_sum(s, y, WV_ALL_AXES, false), &x, 1, &g);
  return g;
}

typedef struct {
  const char *name;
  formula *f;
  int variant;
  size_t count;
  wv_array *weights, *directions[MAX_INPUTS];
} problem;

static wv_array *inner_product(wv_array *a, wv_array *b) {
  return wv_sum(s, wv_real(s, wv_multiply(s, wv_conjugate(s, a), b)), WV_ALL_AXES, false);
}

/* Order 1 is the formula. Order 2 is a slope of it, with a cotangent that depends on x too, so that even a
 * linear op's rule is differentiated. */
static wv_array *value_at(const problem *p, int order, wv_array *const *x) {
  wv_array *y = p->f(x, p->variant), *grads[MAX_INPUTS];
  if (order == 1) return y;
  wv_array *cotangent = wv_add(s, p->weights, wv_multiply(s, y, wv_float(s, 0.25)));
  assert_ok(wv_vjp(s, &y, &cotangent, 1, x, p->count, grads));
  wv_array *slope = wv_float(s, 0);
  for (size_t i = 0; i < p->count; i++)
    slope = wv_add(s, slope, inner_product(p->directions[i], wv_add(s, grads[i], x[i])));
  return slope;
}

/* The weighted value, with one part of one input moved. There are many, so they are computed on the CPU. */
static double moved_value(const problem *p, int order, wv_array *const *x, size_t input, size_t part,
                          double by) {
  double parts[MAX_PARTS], weights[MAX_PARTS] = {1}, total = 0;
  wv_scope *outer = s;
  s = wv_scope_open("cpu");
  wv_array *moved[MAX_INPUTS];
  for (size_t i = 0; i < p->count; i++) moved[i] = x[i];
  (void)read_parts(x[input], parts);
  parts[part] += by;
  moved[input] = wv_from_host(s, parts, wv_shape(x[input]), wv_dtype_of(x[input]));
  if (order == 1) (void)read_parts(p->weights, weights);
  for (size_t i = read_parts(value_at(p, order, moved), parts); i-- > 0;) total += weights[i] * parts[i];
  wv_scope_close(s);
  s = outer;
  return total;
}

static void check_order(const problem *p, int order, wv_array *const *x) {
  wv_array *y = value_at(p, order, x), *grads[MAX_INPUTS];
  assert_ok(order == 1 ? wv_vjp(s, &y, &p->weights, 1, x, p->count, grads)
                       : wv_grad(s, y, x, p->count, grads));
  for (size_t input = 0; input < p->count; input++) {
    assert_shape(grads[input], wv_shape(x[input]));
    assert_dtype(grads[input], wv_dtype_of(x[input]));
    double got[MAX_PARTS];
    for (size_t part = read_parts(grads[input], got); part-- > 0;) {
      const double above = moved_value(p, order, x, input, part, STEP);
      const double wanted = (above - moved_value(p, order, x, input, part, -STEP)) / (2 * STEP);
      if (!(fabs(got[part] - wanted) <= TOLERANCE * (1 + fabs(wanted) + 0.1 * fabs(above))))
        fail_msg("%s (variant %d, %s), order %d, input %zu, part %zu: got %.10g, not %.10g", p->name,
                 p->variant, wv_dtype_name(wv_dtype_of(x[input])), order, input, part, got[part], wanted);
    }
  }
}

static double number_of(wv_array *a) {
  double value = 0;
  assert_ok(wv_item(a, &value));
  return value;
}

static void check_close(const problem *p, const char *what, wv_array *got, wv_array *wanted) {
  if (wv_error(got)) fail_msg("%s (variant %d), %s: %s", p->name, p->variant, what, wv_error(got));
  assert_shape(got, wv_shape(wanted));
  assert_dtype(got, wv_dtype_of(wanted));
  if (!number_of(wv_allclose(s, got, wanted, 1e-9, 1e-9, true)))
    fail_msg("%s (variant %d, %s): %s differs by %g", p->name, p->variant, wv_dtype_name(wv_dtype_of(got)),
             what, number_of(wv_max(s, wv_abs(s, wv_subtract(s, got, wanted)), WV_ALL_AXES, false)));
}

/* The gradients have been checked, so the tangents follow from <w, J v> = <J* w, v>: by each input, and by
 * all. */
static void check_tangents(const problem *p, int order, wv_array *const *x) {
  wv_array *y = value_at(p, order, x), *w = order == 1 ? p->weights : wv_ones(s, WV_NO_DIMS, WV_FLOAT64);
  wv_array *grads[MAX_INPUTS], *tangent, *total = wv_float(s, 0);
  assert_ok(wv_vjp(s, &y, &w, 1, x, p->count, grads));
  for (size_t i = 0; i < p->count; i++) {
    wv_array *wanted = inner_product(grads[i], p->directions[i]);
    assert_ok(wv_jvp(s, &y, 1, &x[i], &p->directions[i], 1, &tangent));
    assert_shape(tangent, wv_shape(y));
    assert_dtype(tangent, wv_dtype_of(y));
    check_close(p, "a tangent", inner_product(w, tangent), wanted);
    total = wv_add(s, total, wanted);
  }
  if (p->count == 1) return;
  assert_ok(wv_jvp(s, &y, 1, x, p->directions, p->count, &tangent));
  check_close(p, "the tangent by all inputs", inner_product(w, tangent), total);
}

enum { BATCH = 3 };

/* The formula, its tangent, and its gradient by each input. */
static size_t with_derivatives(const problem *p, wv_array *const *x, wv_array **out) {
  out[0] = p->f(x, p->variant);
  assert_ok(wv_jvp(s, out, 1, x, p->directions, p->count, out + 1));
  assert_ok(wv_vjp(s, out, &p->weights, 1, x, p->count, out + 2));
  return 2 + p->count;
}

/* Against a loop, for the inputs that have a bit in `chosen`. The other slices stay within the domain. */
static void check_batches(const problem *p, wv_array *const *x, unsigned chosen) {
  wv_array *each[2 + MAX_INPUTS][BATCH], *slices[MAX_INPUTS][BATCH], *out[2 + MAX_INPUTS], *moved[MAX_INPUTS];
  for (int b = 0; b < BATCH; b++) {
    for (size_t i = 0; i < p->count; i++)
      moved[i] = slices[i][b] = chosen >> i & 1 ? wv_multiply(s, x[i], wv_float(s, 1 - 0.01 * b)) : x[i];
    for (size_t j = with_derivatives(p, moved, out); j-- > 0;) each[j][b] = out[j];
  }
  wv_array *examples[MAX_INPUTS], *batches[MAX_INPUTS], *grads[MAX_INPUTS];
  size_t count = 0;
  for (size_t i = 0; i < p->count; i++) {
    if (!(chosen >> i & 1)) continue;
    examples[count] = x[i];
    batches[count++] = wv_stack(s, slices[i], BATCH, 0);
  }
  const size_t outputs = with_derivatives(p, x, out);
  assert_ok(wv_vmap(s, out, outputs, examples, batches, count, out));
  for (size_t j = 0; j < outputs; j++) check_close(p, "a batch", out[j], wv_stack(s, each[j], BATCH, 0));

  wv_array *weights = wv_broadcast_to(s, p->weights, wv_shape(out[0]));
  assert_ok(wv_vjp(s, out, &weights, 1, batches, count, grads));
  for (size_t i = 0, at = 0; i < p->count; i++)
    if (chosen >> i & 1) check_close(p, "the gradient of a batch", grads[at++], out[2 + i]);
}

static void check_checkpoint(const problem *p, wv_array *const *x) {
  wv_array *y = p->f(x, p->variant), *grads[MAX_INPUTS], *wanted[MAX_INPUTS];
  wv_array *marked = wv_checkpoint(s, y, x, 1);
  assert_ok(wv_vjp(s, &y, &p->weights, 1, x, p->count, wanted));
  assert_ok(wv_vjp(s, &marked, &p->weights, 1, x, p->count, grads));
  assert_ok(wv_eval(grads, p->count));
  for (size_t i = 0; i < p->count; i++) check_close(p, "a checkpoint's gradient", grads[i], wanted[i]);
}

static problem check_unbatched(const char *name, formula *f, int variant, wv_array *const *x, size_t count) {
  problem p = {name, f, variant, count, NULL, {NULL}};
  wv_array *y = f(x, variant);
  if (wv_error(y)) fail_msg("%s (variant %d): %s", name, variant, wv_error(y));
  p.weights = sampled(wv_shape(y), -1, 1, wv_dtype_of(y));
  for (size_t i = 0; i < count; i++) p.directions[i] = sampled(wv_shape(x[i]), -1, 1, wv_dtype_of(x[i]));
  for (int order = 1; order <= 2; order++) {
    check_order(&p, order, x);
    check_tangents(&p, order, x);
  }
  check_checkpoint(&p, x);
  return p;
}

void check_derivatives(const char *name, formula *f, int variant, wv_array *const *x, size_t count) {
  const problem p = check_unbatched(name, f, variant, x, count);
  for (size_t i = 0; i < count; i++) check_batches(&p, x, 1U << i);
  if (count > 1) check_batches(&p, x, ~0U);
}

void check_ragged_derivatives(const char *name, formula *f, int variant, wv_array *const *x, size_t count) {
  (void)check_unbatched(name, f, variant, x, count);
  wv_array *y = f(x, variant), *batch = wv_expand_dims(s, x[0], WV_DIMS(0));
  assert_fails(wv_vmap(s, &y, 1, x, &batch, 1, &y), WV_ERR_ARGUMENT, "*depends on an example's values");
}
