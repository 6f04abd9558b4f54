/* What the formulas of weave/nn.h refuse, and their edge cases. The conformance table has their values. */
#include <math.h>

#include "tests/core/checks.h"

static wv_array *zeros(wv_dims shape) { return wv_zeros(s, shape, WV_FLOAT32); }

enum { FORMULAS = 9 };
static const size_t arities[FORMULAS] = {1, 1, 1, 1, 3, 2, 2, 2, 3};

static wv_array *formula(int which, wv_scope *in, wv_array *const *x) {
  switch (which) {
  case 0: return wv_relu(in, x[0]);
  case 1: return wv_gelu(in, x[0]);
  case 2: return wv_gelu_tanh(in, x[0]);
  case 3: return wv_silu(in, x[0]);
  case 4: return wv_layer_norm(in, x[0], x[1], x[2], 1e-5);
  case 5: return wv_rms_norm(in, x[0], x[1], 1e-5);
  case 6: return wv_rope(in, x[0], x[1], 1e4, false);
  case 7: return wv_cross_entropy(in, x[0], x[1]);
  default: return wv_scaled_dot_product_attention(in, x[0], x[1], x[2], 1, true);
  }
}

static void null_error_and_complex_arguments(void **state) {
  wv_array *good = zeros(WV_DIMS(2, 2)), *bad = zeros(WV_DIMS(-1));
  for (int which = 0; which < FORMULAS; which++) {
    assert_error(formula(which, NULL, (wv_array *[]){good, good, good}), WV_ERR_ARGUMENT,
                 "*the scope is NULL");
    for (size_t place = 0; place < arities[which]; place++) {
      wv_array *x[] = {good, good, good};
      x[place] = NULL;
      assert_error(formula(which, s, x), WV_ERR_ARGUMENT, "*: array argument ? is NULL");
      x[place] = bad;
      assert_error(formula(which, s, x), WV_ERR_SHAPE, wv_error(bad));
      x[place] = wv_astype(s, good, WV_COMPLEX64);
      assert_error(formula(which, s, x), WV_ERR_DTYPE, "*: not defined for complex64");
    }
  }
}

static void shapes_and_numbers_that_do_not_fit(void **state) {
  wv_array *x = zeros(WV_DIMS(3, 4)), *one = wv_float(s, 1), *three = zeros(WV_DIMS(3));
  assert_error(wv_layer_norm(s, one, one, one, 0), WV_ERR_SHAPE, "layer_norm: a scalar has no last axis");
  assert_error(wv_layer_norm(s, x, one, three, 0), WV_ERR_SHAPE,
               "layer_norm: the bias, of shape (3,), does not broadcast to (3,4)");
  assert_error(wv_rms_norm(s, x, one, NAN), WV_ERR_ARGUMENT, "rms_norm: epsilon is nan");
  assert_error(wv_rope(s, three, one, 10, false), WV_ERR_SHAPE,
               "rope: shape (3,) has no last axis of even size");
  assert_error(wv_rope(s, x, zeros(WV_DIMS(4)), 10, false), WV_ERR_SHAPE,
               "rope: positions of shape (4,) do not broadcast to the rows of (3,4)");
  assert_error(wv_rope(s, x, three, 0, false), WV_ERR_ARGUMENT, "rope: the base is 0");
  assert_error(wv_rope_frequencies(s, x, three, x, false), WV_ERR_SHAPE,
               "rope_frequencies: frequencies of shape * are not one for each pair in a row of *");
  assert_error(wv_rope_frequencies(s, x, three, NULL, false), WV_ERR_ARGUMENT, "rope_frequencies: *NULL");
  assert_error(wv_cross_entropy(s, x, counting(WV_DIMS(4))), WV_ERR_SHAPE,
               "cross_entropy: labels of shape (4,) do not go with logits of shape (3,4)");
  assert_error(wv_cross_entropy(s, x, three), WV_ERR_SHAPE,
               "cross_entropy: probabilities of shape (3,) do not*");
  assert_error(wv_cross_entropy(s, zeros(WV_DIMS(3, 0)), counting(WV_DIMS(3))), WV_ERR_SHAPE,
               "*have no classes");
  assert_error(wv_scaled_dot_product_attention(s, x, x, zeros(WV_DIMS(2, 4)), 1, false), WV_ERR_SHAPE,
               "scaled_dot_product_attention: queries (3,4), keys (3,4) and values (2,4) do not fit "
               "together: there must be a value for each key");
  wv_array *two_heads = zeros(WV_DIMS(2, 3, 4));
  assert_error(wv_scaled_dot_product_attention(s, zeros(WV_DIMS(3, 3, 4)), two_heads, two_heads, 1, false),
               WV_ERR_SHAPE, "*do not fit together: the heads of *");
  /* A single query head takes on the heads of the keys, which the values must then fit. */
  static const int64_t misfits[] = {4, 3, 0};
  for (size_t i = 0; i < COUNT_OF(misfits); i++)
    assert_error(wv_scaled_dot_product_attention(s, x, two_heads, zeros(WV_DIMS(misfits[i], 3, 4)), 1, false),
                 WV_ERR_SHAPE, "*do not fit together: the heads of *");
  assert_error(wv_scaled_dot_product_attention(s, zeros(WV_DIMS(4, 4)), x, x, 1, true), WV_ERR_SHAPE,
               "*causal queries (4,4) outnumber the keys (3,4)");
  assert_error(wv_attention(s, x, x, x, zeros(WV_DIMS(3, 4)), 1, false), WV_ERR_SHAPE,
               "attention: the mask (3,4) does not broadcast to the scores (3,3)");
  assert_error(wv_attention(s, x, x, x, zeros(WV_DIMS(2, 3, 3)), 1, false), WV_ERR_SHAPE,
               "*does not broadcast*");
  assert_error(wv_attention(s, x, x, x, wv_zeros(s, WV_DIMS(3), WV_INT32), 1, false), WV_ERR_DTYPE,
               "attention: the mask is int32, not bool*");
  assert_error(wv_attention(s, x, x, x, zeros(WV_DIMS(-1)), 1, false), WV_ERR_SHAPE, "zeros: *");
}

static void a_label_that_is_no_class_is_an_error(void **state) {
  wv_array *logits = zeros(WV_DIMS(2, 300));
  assert_fails(wv_eval(WV_ARRAYS(wv_cross_entropy(s, logits, VECTOR(int32_t, WV_INT32, 0, 300)))),
               WV_ERR_INDEX, "cross_entropy: index 300 is out of range for size 300");
  for (wv_dtype dtype = WV_INT8; dtype <= WV_INT64; dtype++) {
    wv_array *labels = wv_astype(s, VECTOR(int8_t, WV_INT8, 0, -100), dtype);
    assert_fails(wv_eval(WV_ARRAYS(wv_cross_entropy(s, logits, labels))), WV_ERR_INDEX,
                 "cross_entropy: index*");
  }
}

static void empty_arrays_and_the_highest_rank(void **state) {
  wv_array *none = zeros(WV_DIMS(0, 2)), *one = wv_int(s, 1);
  const wv_dims tall = WV_DIMS(1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2, 1, 2);
  wv_array *high = wv_ones(s, tall, WV_FLOAT32);
  for (int which = 0; which < FORMULAS; which++) {
    wv_array *empty = formula(which, s, (wv_array *[]){none, which == 6 ? one : none, none});
    wv_array *full = formula(which, s, (wv_array *[]){high, which == 6 ? one : high, high});
    assert_ok(wv_eval(WV_ARRAYS(empty, full)));
    assert_int_equal(wv_size(empty), 0);
    assert_int_equal(wv_size(full), which == 7 ? 2 : 4);
  }
  assert_values(wv_scaled_dot_product_attention(s, zeros(WV_DIMS(1, 2)), none, none, 1, false), 0, 0);
}

static void weak_scalars_keep_the_dtype(void **state) {
  wv_array *x = wv_astype(s, VECTOR(float, WV_FLOAT32, 1, 5), WV_FLOAT16);
  wv_array *plain = wv_layer_norm(s, x, wv_float(s, 1), wv_float(s, 0), 0);
  assert_dtype(plain, WV_FLOAT16);
  assert_values(plain, -1, 1);
  assert_dtype(wv_rms_norm(s, x, zeros(WV_DIMS(2)), 0), WV_FLOAT32);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      SCOPED_TEST(null_error_and_complex_arguments),     SCOPED_TEST(shapes_and_numbers_that_do_not_fit),
      SCOPED_TEST(a_label_that_is_no_class_is_an_error), SCOPED_TEST(empty_arrays_and_the_highest_rank),
      SCOPED_TEST(weak_scalars_keep_the_dtype),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
