/* The products' errors, and what they cost. Their values are in the conformance table. */
#include "checks.h"

static wv_array *stored(wv_dims shape, wv_dtype dtype) {
  wv_array *a = wv_contiguous(s, wv_ones(s, shape, dtype));
  assert_ok(wv_eval(WV_ARRAYS(a)));
  return a;
}

static wv_array *ones(wv_dims shape) { return wv_ones(s, shape, WV_FLOAT32); }

/* The most memory that an evaluation adds, its result included. */
static int64_t bytes_for(wv_array *a) {
  wv_reset_peak("cpu");
  const int64_t before = wv_stat("cpu", WV_STAT_BYTES_ACTIVE);
  assert_ok(wv_eval(WV_ARRAYS(a)));
  return wv_stat("cpu", WV_STAT_BYTES_PEAK) - before;
}

static void shapes_that_do_not_fit_are_named(void **state) {
  wv_array *vast = wv_ones(s, WV_DIMS(0, INT64_C(1) << 40, 2), WV_INT8);
  assert_error(wv_inner(s, vast, vast), WV_ERR_SHAPE, "inner: *too large*");
  wv_array *a = ones(WV_DIMS(4, 3)), *b = ones(WV_DIMS(5, 2)), *huge = ones(WV_DIMS(INT64_C(1) << 40, 1));
  assert_error(wv_matmul(s, a, b), WV_ERR_SHAPE, "matmul: (4,3) @ (5,2): inner sizes 3 and 5 differ");
  assert_error(wv_matmul(s, a, ones(WV_DIMS(4))), WV_ERR_SHAPE,
               "matmul: (4,3) @ (4,): inner sizes 3 and 4 differ");
  assert_error(wv_matmul(s, a, wv_float(s, 2)), WV_ERR_SHAPE, "matmul: (4,3) @ (): an operand is a scalar");
  assert_error(wv_matmul(s, ones(WV_DIMS(2, 1, 3)), ones(WV_DIMS(4, 3, 1))), WV_ERR_SHAPE,
               "matmul: (2,1,3) @ (4,3,1): batch sizes 2 and 4 do not broadcast");
  assert_error(wv_matmul(s, huge, wv_transpose(s, huge, WV_ALL_AXES)), WV_ERR_SHAPE, "matmul: *");
  assert_error(wv_matmul(s, ones(WV_DIMS(INT64_C(1) << 40, 1, 1)), wv_transpose(s, huge, WV_ALL_AXES)),
               WV_ERR_SHAPE, "matmul: *");
  assert_error(wv_outer(s, huge, huge), WV_ERR_SHAPE, "outer: *");
  assert_error(wv_inner(s, a, b), WV_ERR_SHAPE,
               "inner: axis 1 of shape (4,3) and axis 1 of shape (5,2) differ in size");
  assert_error(wv_tensordot(s, a, a, WV_DIMS(0), WV_DIMS(0, 1)), WV_ERR_ARGUMENT,
               "tensordot: axes (0,) and (0,1) do not make pairs");
  assert_error(wv_tensordot(s, a, a, WV_ALL_AXES, WV_ALL_AXES), WV_ERR_ARGUMENT,
               "tensordot: the axes to sum over must be listed");
  assert_int_not_equal(wv_status_of(wv_tensordot(s, a, a, WV_DIMS(2), WV_DIMS(0))), WV_OK);
  assert_int_not_equal(wv_status_of(wv_tensordot(s, a, a, WV_DIMS(0, 0), WV_DIMS(0, 0))), WV_OK);
  wv_array *deep = ones(WV_DIMS(2, 2, 2, 2, 2, 2, 2, 2, 2));
  assert_error(wv_tensordot(s, deep, deep, WV_NO_DIMS, WV_NO_DIMS), WV_ERR_SHAPE, "tensordot: *18*");
}

static void bad_subscripts_are_explained(void **state) {
  static const struct {
    const char *subscripts;
    wv_status status;
    const char *message;
  } cases[] = {{"ij", WV_ERR_ARGUMENT, "einsum: \"ij\": it names 1 operands, but there are 2"},
               {"ij,jk,k", WV_ERR_ARGUMENT, "*it names 3 operands, but there are 2"},
               {"i1,jk", WV_ERR_ARGUMENT, "*cannot read \"1,jk\""},
               {"i\xff,jk", WV_ERR_ARGUMENT, "*cannot read*"},
               {"i..,jk", WV_ERR_ARGUMENT, "*cannot read \"..,jk\""},
               {"...i...,jk", WV_ERR_ARGUMENT, "*cannot read \"...,jk\""},
               {"ij,jk-ik", WV_ERR_ARGUMENT, "*cannot read \"-ik\""},
               {"ij,jk->i,k", WV_ERR_ARGUMENT, "*cannot read \",k\""},
               {"ij,jk->i->k", WV_ERR_ARGUMENT, "*cannot read \"->k\""},
               {"ij,jk->il", WV_ERR_ARGUMENT, "*the result has l, which no operand has"},
               {"ij,jk->ii", WV_ERR_ARGUMENT, "*the result has i twice"},
               {"...j,jk->k", WV_ERR_ARGUMENT, "*the result lacks the operands' \"...\""},
               {"i,jk", WV_ERR_SHAPE, "*operand 0 has shape (2,3), but 1 subscripts"},
               {"ij,...jkl", WV_ERR_SHAPE, "*operand 1 has shape (3,4), but 3 subscripts"},
               {"abcdefghijklmnopq,jk", WV_ERR_SHAPE, "*17*"},
               {"ii,jk", WV_ERR_SHAPE, "*axis 1 of operand 0, of shape (2,3), should have size 2"},
               {"ij,ik", WV_ERR_SHAPE, "*axis 0 of operand 1, of shape (3,4), should have size 2"},
               {"...,...", WV_ERR_SHAPE, "*axis 0 of operand 1, of shape (3,4), should have size 2"}};
  wv_array *a = ones(WV_DIMS(2, 3)), *b = ones(WV_DIMS(3, 4)),
           *deep = ones(WV_DIMS(2, 2, 2, 2, 2, 2, 2, 2, 2));
  for (size_t i = 0; i < COUNT_OF(cases); i++)
    assert_error(wv_einsum(s, cases[i].subscripts, WV_ARRAYS(a, b)), cases[i].status, cases[i].message);
  assert_error(wv_einsum(s, "ii", WV_ARRAYS(ones(WV_DIMS(1, 3)))), WV_ERR_SHAPE, "*should have size 1");
  assert_error(wv_einsum(s, "abcdefghi,jklmnopqr", WV_ARRAYS(deep, deep)), WV_ERR_SHAPE, "einsum: *");
  assert_error(wv_einsum(s, NULL, WV_ARRAYS(a)), WV_ERR_ARGUMENT, "einsum: the subscripts are NULL");
  assert_error(wv_einsum(s, "i", NULL, 1), WV_ERR_ARGUMENT, "einsum: the list of operands is NULL");
  assert_error(wv_einsum(s, "", &a, 0), WV_ERR_ARGUMENT, "einsum: it takes 1 to 32 operands, not 0");
  assert_error(wv_einsum(s, "", &a, 33), WV_ERR_ARGUMENT, "einsum: it takes 1 to 32 operands, not 33");
}

static void weak_scalars_take_the_other_dtype(void **state) {
  wv_array *x = VECTOR(int8_t, WV_INT8, 1, 2), *two = wv_int(s, 2);
  wv_array *const results[] = {wv_inner(s, x, two), wv_outer(s, two, x),
                               wv_einsum(s, ",i", WV_ARRAYS(two, x))};
  for (size_t i = 0; i < COUNT_OF(results); i++) {
    assert_dtype(results[i], WV_INT8);
    assert_values(results[i], 2, 4);
  }
  assert_int_not_equal(wv_status_of(wv_einsum(s, ",i", WV_ARRAYS(wv_int(s, 300), x))), WV_OK);
}

static void views_and_16_bit_weights_are_not_copied(void **state) {
  enum { SIDE = 1024, LITTLE = SIDE * SIDE / 2 };
  wv_array *x = stored(WV_DIMS(SIDE), WV_FLOAT32), *w = stored(WV_DIMS(SIDE, SIDE), WV_BFLOAT16);
  assert_in_range(bytes_for(wv_matmul(s, x, w)), 1, LITTLE);
  assert_in_range(bytes_for(wv_matmul(s, x, wv_transpose(s, w, WV_ALL_AXES))), 1, LITTLE);
  assert_in_range(bytes_for(wv_einsum(s, "ij,j", WV_ARRAYS(w, x))), 1, LITTLE);
  wv_array *heads = wv_transpose(s, wv_reshape(s, w, WV_DIMS(SIDE, 2, -1)), WV_DIMS(1, 2, 0));
  assert_in_range(bytes_for(wv_matmul(s, heads, x)), 1, LITTLE);
  wv_array *repeated = wv_broadcast_to(s, w, WV_DIMS(3, SIDE, SIDE));
  assert_in_range(bytes_for(wv_matmul(s, x, repeated)), 1, LITTLE);
}

/* From left to right, either would make a matrix of 64 MB. */
static void einsum_avoids_large_intermediates(void **state) {
  enum { SIDE = 4096 };
  wv_array *tall = stored(WV_DIMS(SIDE, 2), WV_FLOAT32), *x = stored(WV_DIMS(SIDE), WV_FLOAT32);
  wv_array *chain = wv_einsum(s, "ij,kj,k->", WV_ARRAYS(tall, tall, x)),
           *kept = wv_einsum(s, "ij,kj,k->i", WV_ARRAYS(tall, tall, x));
  assert_in_range(bytes_for(chain), 1, 1 << 20);
  assert_in_range(bytes_for(kept), 1, 1 << 20);
  assert_values(chain, 2.0 * SIDE * SIDE);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      SCOPED_TEST(shapes_that_do_not_fit_are_named), SCOPED_TEST(bad_subscripts_are_explained),
      SCOPED_TEST(weak_scalars_take_the_other_dtype), SCOPED_TEST(views_and_16_bit_weights_are_not_copied),
      SCOPED_TEST(einsum_avoids_large_intermediates)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
