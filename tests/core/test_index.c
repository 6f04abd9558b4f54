/* Bad calls of the indexing ops, and the dtypes of their results. */

#include "checks.h"
#include "tests/support/operators.h"

#define SHARED WV_SCATTER_SHARED

static wv_array *places(wv_dims shape) { return wv_zeros(s, shape, WV_INT32); }

static void bad_takes_are_named(void **state) {
  wv_array *a = counting(WV_DIMS(4, 3));
  assert_error(wv_take(s, a, wv_float(s, 1), 0), WV_ERR_DTYPE, "take: indices must be integers, not float32");
  assert_error(wv_take(s, a, wv_zeros(s, WV_DIMS(4), WV_BOOL), 0), WV_ERR_DTYPE,
               "take: indices must be integers, not bool");
  assert_fails(wv_status_of(wv_take(s, a, places(WV_DIMS(2)), 2)), wv_status_of(wv_flip(s, a, WV_DIMS(2))),
               "*axis 2*");
  assert_non_null(wv_error(wv_take(s, wv_int(s, 1), places(WV_DIMS(2)), 0)));
  assert_non_null(wv_error(wv_take(s, a, places((wv_dims){.n = WV_MAX_DIMS}), 0)));
  assert_error(
      wv_take(s, wv_zeros(s, WV_DIMS(2, INT64_C(1) << 40), WV_INT8), places(WV_DIMS(INT64_C(1) << 40)), 0),
      WV_ERR_SHAPE, "take: *");
  assert_error(wv_take_along_axis(s, a, places(WV_DIMS(4)), 1), WV_ERR_SHAPE,
               "take_along_axis: indices of shape (4,) do not fit shape (4,3) along axis 1");
  assert_error(wv_take_along_axis(s, a, places(WV_DIMS(2, 2)), -1), WV_ERR_SHAPE,
               "take_along_axis: indices of shape (2,2) do not fit shape (4,3) along axis 1");
}

static void bad_scatters_are_named(void **state) {
  wv_array *a = counting(WV_DIMS(4, 3)), *two = places(WV_DIMS(2)), *one = wv_int(s, 1), *parts[WV_MAX_PARTS];
  assert_error(wv_scatter(s, a, two, a, 0, SHARED), WV_ERR_SHAPE,
               "scatter: updates of shape (4,3) do not broadcast to (2,3)");
  assert_error(wv_scatter_min(s, a, two, counting(WV_DIMS(1, 2, 3)), 0, SHARED), WV_ERR_SHAPE,
               "scatter_min: updates of shape (1,2,3) do not broadcast to (2,3)");
  assert_error(wv_put_along_axis(s, a, places(WV_DIMS(4, 1)), a, 1), WV_ERR_SHAPE,
               "put_along_axis: updates of shape (4,3) do not broadcast to (4,1)");
  assert_error(wv_scatter_add(s, a, two, one, 0, (wv_scatter_mode)3), WV_ERR_ARGUMENT,
               "scatter_add: 3 is not a mode");
  assert_error(wv_scatter_max(s, a, wv_float(s, 0), one, 0, SHARED), WV_ERR_DTYPE,
               "scatter_max: indices must be integers, not float32");
  assert_error(wv_scatter_reduce(s, &a, 1, two, &one, 1, 0, NULL, SHARED, NULL), WV_ERR_ARGUMENT,
               "scatter_reduce: the operator is NULL");
  assert_error(wv_scatter_reduce(s, NULL, 1, two, &one, 1, 0, &traced_sum, SHARED, NULL), WV_ERR_ARGUMENT,
               "scatter_reduce: *NULL");
  assert_error(wv_scatter_reduce(s, &a, 1, two, &one, 0, 0, &traced_sum, SHARED, NULL), WV_ERR_ARGUMENT,
               "scatter_reduce: the operator takes 1 *");
  (void)wv_scatter_reduce(s, WV_ARRAYS(a, a, a, two), two, WV_ARRAYS(one, one, one, one), 0, &matrix_product,
                          SHARED, parts);
  for (int p = 0; p < 4; p++)
    assert_error(parts[p], WV_ERR_SHAPE, "scatter_reduce: the target's parts have shapes (4,3) and (2,)");
}

static void an_empty_axis_has_no_places(void **state) {
  wv_array *none = wv_zeros(s, WV_DIMS(2, 0), WV_INT8), *first = places(WV_DIMS(1, 1)), *one = wv_int(s, 1);
  wv_array *const results[] = {wv_take(s, none, first, 1), wv_take_along_axis(s, none, first, -1),
                               wv_put_along_axis(s, none, first, one, 1),
                               wv_scatter_add(s, none, first, one, 1, SHARED)};
  for (size_t i = 0; i < COUNT_OF(results); i++)
    assert_error(results[i], WV_ERR_INDEX, "*: any index is out of range for size 0: axis 1 of shape (2,0)");
}

/* The general form with a built-in operator keeps the target's dtype, and takes a weak scalar exactly. */
static void the_target_gives_the_dtype(void **state) {
  wv_array *a = VECTOR(int8_t, WV_INT8, 100, 1), *twice = places(WV_DIMS(2)), *update = wv_int(s, 20);
  wv_array *sum = wv_scatter_reduce(s, &a, 1, twice, &update, 1, 0, wv_sum_operator(), SHARED, NULL);
  assert_dtype(sum, WV_INT8);
  assert_values(sum, -116, 1);
  assert_values(wv_scatter_add(s, VECTOR(double, WV_FLOAT64, 0), twice, wv_float(s, 0.1), 0, SHARED), 0.2);
  assert_values(wv_scatter(s, VECTOR(double, WV_FLOAT64, 0), twice, wv_float(s, 0.1), 0, SHARED), 0.1);
}

int main(void) {
  const struct CMUnitTest tests[] = {SCOPED_TEST(bad_takes_are_named), SCOPED_TEST(bad_scatters_are_named),
                                     SCOPED_TEST(an_empty_axis_has_no_places),
                                     SCOPED_TEST(the_target_gives_the_dtype)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
