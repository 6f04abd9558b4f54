/* Every rule against finite differences, to the second order. Runs on the default device. */
#include <math.h>

#include "differences.h"
#undef COUNT_OF
#include "tests/support/oracle.h"

static const wv_dtype kinds[] = {WV_FLOAT64, WV_COMPLEX128};

static wv_array *unary(wv_array *const *x, int op) { return ops[op].unary(s, x[0]); }
static wv_array *binary(wv_array *const *x, int op) { return ops[op].binary(s, x[0], x[1]); }

/* Complex arguments come from all four quadrants, since branch cuts lie between them. */
static wv_array *within_domain(op_id op, wv_dims shape, wv_dtype dtype) {
  if (dtype == WV_COMPLEX128) return sampled(shape, -1.2, 1.2, dtype);
  switch (op) {
  case OP_ARCSIN:
  case OP_ARCCOS:
  case OP_ARCTANH:
  case OP_ERFINV:
  case OP_LOG1P:
  case OP_TAN: return sampled(shape, -0.9, 0.9, dtype);
  case OP_ARCCOSH: return sampled(shape, 1.2, 3, dtype);
  case OP_SQRT:
  case OP_RSQRT:
  case OP_LOG:
  case OP_LOG2:
  case OP_LOG10:
  case OP_POWER: return sampled(shape, 0.2, 3, dtype);
  default: return reals(shape);
  }
}

static void each_elementwise_op(void **state) {
  for (op_id op = 0; op < OP_COUNT; op++)
    for (int k = 0; k < 2; k++) {
      if (!op_takes(op, kinds[k]) || !is_inexact(op_result_dtype(op, kinds[k]))) continue;
      if (ops[op].unary) {
        check_derivatives(ops[op].name, unary, op, WV_ARRAYS(within_domain(op, WV_DIMS(12), kinds[k])));
        continue;
      }
      wv_array *a = within_domain(op, WV_DIMS(3, 1), kinds[k]);
      check_derivatives(ops[op].name, binary, op, WV_ARRAYS(a, sampled(WV_DIMS(2, 1, 2), -2, 2, kinds[k])));
      if (k) check_derivatives(ops[op].name, binary, op, WV_ARRAYS(a, reals(WV_DIMS(3, 2))));
    }
}

static wv_array *selection(wv_array *const *x, int variant) {
  switch (variant) {
  case 0: return wv_where(s, wv_greater(s, x[0], x[1]), x[0], x[1]);
  case 1: return wv_clip(s, x[0], x[1], wv_float(s, 1));
  case 2: return wv_add(s, wv_astype(s, x[0], WV_COMPLEX128), x[1]);
  default: return wv_astype(s, wv_multiply(s, x[0], wv_multiply(s, x[1], wv_complex(s, 1, 2))), WV_FLOAT64);
  }
}

static void selections_and_casts(void **state) {
  for (int variant = 0; variant < 4; variant++)
    CHECK(selection, variant, reals(WV_DIMS(3, 4)), reals(WV_DIMS(4)));
}

enum { REDUCTIONS = 8, COMPLEX_REDUCTIONS = 7 };

static wv_array *reduction(wv_array *const *x, int variant) {
  const wv_dims axes[] = {WV_ALL_AXES, WV_DIMS(1), WV_DIMS(0, 3), WV_DIMS(2), WV_NO_DIMS};
  const wv_dims over = axes[variant / REDUCTIONS / 2];
  const bool keepdims = variant / REDUCTIONS % 2;
  switch (variant % REDUCTIONS) {
  case 0: return wv_sum(s, x[0], over, keepdims);
  case 1: return wv_mean(s, x[0], over, keepdims);
  case 2: return wv_prod(s, x[0], over, keepdims);
  case 3: return wv_max(s, x[0], over, keepdims);
  case 4: return wv_min(s, x[0], over, keepdims);
  case 5: return wv_var(s, x[0], over, keepdims, 0);
  case 6: return wv_std(s, x[0], over, keepdims, 0);
  default: return wv_logsumexp(s, x[0], over, keepdims);
  }
}

static wv_array *normalised(wv_array *const *x, int variant) {
  return variant % 2 ? wv_log_softmax(s, x[0], variant / 2) : wv_softmax(s, x[0], variant / 2);
}

static void each_reduction(void **state) {
  for (int variant = 0; variant < 10 * REDUCTIONS; variant++)
    for (int k = 0; k < (variant % REDUCTIONS < COMPLEX_REDUCTIONS ? 2 : 1); k++)
      CHECK(reduction, variant, sampled(WV_DIMS(2, 3, 1, 2), -1.5, 1.5, kinds[k]));
  wv_array *zeros =
      wv_from_host(s, (double[]){2, 0, 3, 0, 0, 1.5, 1, 2, 3, 4, 0.5, -1}, WV_DIMS(2, 3, 1, 2), WV_FLOAT64);
  for (int variant = 2; variant < 6 * REDUCTIONS; variant += 2 * REDUCTIONS) CHECK(reduction, variant, zeros);
  for (int variant = 0; variant < 4; variant++) CHECK(normalised, variant, reals(WV_DIMS(3, 4)));
}

enum { VIEWS = 14 };

static wv_array *viewed(wv_array *const *x, int variant) {
  wv_array *a = x[0], *parts[3];
  switch (variant) {
  case 0: return wv_reshape(s, a, WV_DIMS(4, 1, 6));
  case 1: return wv_transpose(s, a, WV_DIMS(2, 0, 1));
  case 2: return wv_flatten(s, wv_moveaxis(s, wv_flip(s, a, WV_DIMS(0, 2)), 0, 2), 0, 1);
  case 3: return wv_slice(s, a, 2, 1, 4, 2);
  case 4: return wv_slice(s, wv_slice(s, a, 2, WV_NONE, WV_NONE, -3), 1, 2, 3, 1);
  case 5: return wv_broadcast_to(s, wv_expand_dims(s, a, WV_DIMS(1)), WV_DIMS(2, 2, 2, 3, 4));
  case 6: return wv_broadcast_to(s, wv_slice(s, a, 1, 1, 2, 1), WV_DIMS(2, 5, 4));
  case 7: return wv_multiply(s, wv_slice(s, a, 2, 1, 4, 1), wv_slice(s, a, 2, 0, 3, 1));
  case 8: return wv_multiply(s, wv_slice(s, a, 0, 0, 1, 1), wv_flip(s, a, WV_ALL_AXES));
  case 9: return wv_multiply(s, a, wv_slice(s, a, 1, 2, 3, 1));
  case 10: return wv_contiguous(s, wv_swapaxes(s, a, 0, 1));
  case 11: return wv_view(s, a, wv_dtype_of(a) == WV_FLOAT64 ? WV_COMPLEX128 : WV_FLOAT64);
  case 12: return wv_add(s, a, wv_sum(s, wv_slice(s, a, 1, 0, 0, 1), WV_DIMS(1), true));
  default:
    assert_ok(wv_split(s, a, 3, 1, parts));
    return wv_multiply(s, parts[0], wv_squeeze(s, parts[2], WV_DIMS(1)));
  }
}

static void each_view(void **state) {
  for (int variant = 0; variant < VIEWS; variant++)
    for (int k = 0; k < 2; k++) CHECK(viewed, variant, sampled(WV_DIMS(2, 3, 4), -2, 2, kinds[k]));
}

enum { ASSEMBLIES = 10 };

static wv_array *assembled(wv_array *const *x, int variant) {
  wv_array *a = x[0], *b = x[1], *row = wv_slice(s, b, 0, 0, 1, 1);
  switch (variant) {
  case 0: return wv_concatenate(s, WV_ARRAYS(a, b, a), 1);
  case 1: return wv_stack(s, WV_ARRAYS(b, a), 1);
  case 2: return wv_slice_update(s, a, wv_slice(s, b, 1, 0, 2, 1), WV_DIMS(0, 1));
  case 3: return wv_slice_update(s, wv_concatenate(s, WV_ARRAYS(a, b), 0), b, WV_DIMS(1, 0));
  case 4: return wv_pad(s, a, WV_DIMS(1, 0), WV_DIMS(2, 0), row);
  case 5: return wv_tile(s, wv_multiply(s, a, b), WV_DIMS(2, 1, 2));
  case 6: return wv_repeat(s, wv_multiply(s, a, b), 2, 0);
  case 7: return wv_multiply(s, wv_roll(s, a, 1, 1), b);
  case 8: return wv_add(s, wv_tril(s, a, 0), wv_triu(s, b, 1));
  default: return wv_multiply(s, wv_diagonal(s, a, 1, 0, 1), wv_diagonal(s, b, 0, 1, 0));
  }
}

static void each_assembly(void **state) {
  for (int variant = 0; variant < ASSEMBLIES; variant++)
    CHECK(assembled, variant, reals(WV_DIMS(2, 3)), reals(WV_DIMS(2, 3)));
}

static wv_array *activation(wv_array *const *x, int variant) {
  wv_array *(*const forms[])(wv_scope *, wv_array *) = {wv_relu, wv_gelu, wv_gelu_tanh, wv_silu};
  return forms[variant](s, x[0]);
}

static wv_array *norm(wv_array *const *x, int centred) {
  return centred ? wv_layer_norm(s, x[0], x[1], x[2], 1e-2) : wv_rms_norm(s, x[0], x[1], 1e-2);
}

static wv_array *rope(wv_array *const *x, int interleaved) {
  return wv_rope(s, x[0], x[1], 100, interleaved);
}

static wv_array *cross_entropy(wv_array *const *x, int soft) {
  return wv_cross_entropy(s, x[0], soft ? x[1] : VECTOR(uint8_t, WV_UINT8, 3, 0, 3));
}

static void each_formula(void **state) {
  wv_array *x = reals(WV_DIMS(3, 4));
  for (int variant = 0; variant < 4; variant++) CHECK(activation, variant, x);
  CHECK(norm, true, x, reals(WV_DIMS(4)), reals(WV_DIMS(4)));
  CHECK(norm, false, x, reals(WV_DIMS(4)));
  for (int interleaved = 0; interleaved < 2; interleaved++) CHECK(rope, interleaved, x, reals(WV_DIMS(3)));
  CHECK(cross_entropy, false, x);
  CHECK(cross_entropy, true, x, sampled(WV_DIMS(3, 4), 0, 1, WV_FLOAT64));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      DEVICE_TEST(each_elementwise_op), DEVICE_TEST(selections_and_casts), DEVICE_TEST(each_reduction),
      DEVICE_TEST(each_view),           DEVICE_TEST(each_assembly),        DEVICE_TEST(each_formula),
  };
  return wv_device_available(NULL) ? cmocka_run_group_tests(tests, NULL, NULL) : SKIPPED;
}
