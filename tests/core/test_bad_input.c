/* Each kind of bad argument, with its status and its message. */
#include <math.h>

#include "checks.h"

#define HUGE_SIZE (INT64_C(1) << 40)
#define NO_DTYPE ((wv_dtype)15)

static wv_array *of(wv_dtype dtype) { return wv_ones(s, WV_DIMS(2, 3), dtype); }
static wv_array *shaped(wv_dims shape) { return wv_ones(s, shape, WV_FLOAT32); }

static void shapes_that_do_not_broadcast(void **state) {
  wv_array *a = shaped(WV_DIMS(4, 3)), *b = shaped(WV_DIMS(5)), *one = wv_float(s, 1);
  assert_error(wv_less(s, b, a), WV_ERR_SHAPE, "less: shapes (5,) and (4,3) do not broadcast");
  assert_error(wv_add(s, shaped(WV_DIMS(0)), b), WV_ERR_SHAPE, "add: shapes (0,) and (5,) do not broadcast");
  assert_error(wv_where(s, a, one, b), WV_ERR_SHAPE, "where: shapes (4,3), () and (5,) do not broadcast");
  assert_error(wv_clip(s, a, one, b), WV_ERR_SHAPE, "clip: shapes (4,3) and (5,) do not broadcast");
  assert_error(wv_isclose(s, a, b, 0, 0, true), WV_ERR_SHAPE,
               "isclose: shapes (4,3) and (5,) do not broadcast");
  assert_error(wv_allclose(s, a, b, 0, 0, true), WV_ERR_SHAPE,
               "allclose: shapes (4,3) and (5,) do not broadcast");
  assert_error(wv_broadcast_to(s, a, WV_DIMS(3)), WV_ERR_SHAPE,
               "broadcast_to: shape (4,3) does not broadcast to (3,)");
  assert_error(wv_broadcast_to(s, b, WV_DIMS(5, 1)), WV_ERR_SHAPE,
               "broadcast_to: shape (5,) does not broadcast to (5,1)");
  assert_values(wv_array_equal(s, a, b, false), false);
}

static void shapes_that_cannot_be(void **state) {
  assert_error(shaped(WV_DIMS(2, -3)), WV_ERR_SHAPE, "ones: shape (2,-3) has a negative size");
  assert_error(wv_eye(s, -1, 2, 0, WV_BOOL), WV_ERR_SHAPE, "eye: shape (-1,2) has a negative size");
  assert_error(wv_linspace(s, 0, 1, -1, WV_FLOAT32), WV_ERR_SHAPE,
               "linspace: shape (-1,) has a negative size");
  assert_error(shaped(WV_ALL_AXES), WV_ERR_ARGUMENT, "ones: a shape cannot have -1 axes");
  const wv_dims too_many = {.n = 17};
  assert_error(shaped(too_many), WV_ERR_SHAPE, "ones: 17 axes are too many: the limit is 16");
  assert_error(wv_from_host(s, "", too_many, WV_INT8), WV_ERR_SHAPE, "from_host: 17 axes are too many*");
  assert_error(wv_reshape(s, of(WV_INT8), too_many), WV_ERR_SHAPE, "reshape: 17 axes are too many*");
  assert_error(wv_broadcast_to(s, of(WV_INT8), too_many), WV_ERR_SHAPE,
               "broadcast_to: 17 axes are too many*");
  assert_error(wv_expand_dims(s, shaped((wv_dims){.n = 16}), WV_DIMS(0)), WV_ERR_SHAPE,
               "expand_dims: 17 axes are too many*");
}

static void sizes_that_overflow(void **state) {
  assert_error(
      shaped(WV_DIMS(HUGE_SIZE, HUGE_SIZE)), WV_ERR_SHAPE,
      "ones: shape (1099511627776,1099511627776) of float32 is too large: its size in bytes overflows int64");
  assert_error(shaped(WV_DIMS(0, HUGE_SIZE, HUGE_SIZE)), WV_ERR_SHAPE,
               "ones: shape (0,*) of float32 is too large*");
  assert_error(wv_add(s, shaped(WV_DIMS(HUGE_SIZE, 1)), shaped(WV_DIMS(HUGE_SIZE))), WV_ERR_SHAPE,
               "add: * too large*");
  wv_array *bytes = wv_ones(s, WV_DIMS(INT64_MAX), WV_INT8);
  assert_int_equal(wv_size(bytes), INT64_MAX);
  assert_error(wv_astype(s, bytes, WV_INT16), WV_ERR_SHAPE, "astype: * of int16 is too large*");
  assert_error(wv_exp(s, bytes), WV_ERR_SHAPE, "exp: * of float32 is too large*");
  assert_error(wv_sum(s, bytes, WV_NO_DIMS, false), WV_ERR_SHAPE, "sum: * of int64 is too large*");
  assert_error(wv_arange(s, 0, 1e30, 1, WV_INT8), WV_ERR_SHAPE,
               "arange: from 0 to 1e+30 in steps of 1 is too large*");
  assert_error(wv_reshape(s, of(WV_INT8), WV_DIMS(HUGE_SIZE, HUGE_SIZE, -1)), WV_ERR_SHAPE,
               "reshape: cannot turn*");
}

static void more_memory_than_there_is(void **state) {
  wv_array *vast = wv_arange(s, 0, 0x1p50, 1, WV_INT32);
  assert_fails(wv_eval(WV_ARRAYS(vast)), WV_ERR_MEMORY,
               "*out of memory on cpu: 4503599627370496 bytes are needed*");
  assert_values(wv_slice(s, vast, 0, 7, 9, 1), 7, 8);
}

static void axes_out_of_range_or_repeated(void **state) {
  wv_array *a = of(WV_FLOAT32);
#define OUT_OF_RANGE(call, name)                                                                             \
  assert_error(call, WV_ERR_ARGUMENT, name ": axis -3 is out of range for an array of rank 2")
  OUT_OF_RANGE(wv_sum(s, a, WV_DIMS(0, -3), false), "sum");
  OUT_OF_RANGE(wv_max(s, a, WV_DIMS(-3), false), "max");
  OUT_OF_RANGE(wv_any(s, a, WV_DIMS(-3), false), "any");
  OUT_OF_RANGE(wv_mean(s, a, WV_DIMS(-3), false), "mean");
  OUT_OF_RANGE(wv_std(s, a, WV_DIMS(-3), false, 0), "std");
  OUT_OF_RANGE(wv_logsumexp(s, a, WV_DIMS(-3), false), "logsumexp");
  OUT_OF_RANGE(wv_argmin(s, a, -3, false), "argmin");
  OUT_OF_RANGE(wv_log_softmax(s, a, -3), "log_softmax");
  OUT_OF_RANGE(wv_flatten(s, a, 0, -3), "flatten");
  OUT_OF_RANGE(wv_transpose(s, a, WV_DIMS(0, -3)), "transpose");
  OUT_OF_RANGE(wv_swapaxes(s, a, 0, -3), "swapaxes");
  OUT_OF_RANGE(wv_moveaxis(s, a, -3, 0), "moveaxis");
  OUT_OF_RANGE(wv_squeeze(s, a, WV_DIMS(-3)), "squeeze");
  OUT_OF_RANGE(wv_slice(s, a, -3, 0, 1, 1), "slice");
  OUT_OF_RANGE(wv_flip(s, a, WV_DIMS(-3)), "flip");
  assert_error(wv_sum(s, a, WV_DIMS(2), false), WV_ERR_ARGUMENT, "sum: axis 2 is out of range*");
  assert_error(wv_sum(s, a, WV_DIMS(INT64_C(1) << 32), false), WV_ERR_ARGUMENT,
               "sum: axis 4294967296 is out of range*");
  assert_error(wv_expand_dims(s, a, WV_DIMS(3)), WV_ERR_ARGUMENT, "expand_dims: axis 3 is out of range*");
  assert_error(wv_expand_dims(s, a, WV_ALL_AXES), WV_ERR_ARGUMENT, "expand_dims: cannot insert -1 axes");
  assert_error(wv_var(s, a, WV_DIMS(1, -1), false, 0), WV_ERR_ARGUMENT, "var: axes (1,-1) name axis 1 twice");
  assert_error(wv_prod(s, a, (wv_dims){.n = 17}, false), WV_ERR_ARGUMENT, "prod: a list cannot have 17 axes");
  assert_error(wv_flip(s, a, (wv_dims){.n = -2}), WV_ERR_ARGUMENT, "flip: a list cannot have -2 axes");
  assert_error(wv_transpose(s, a, WV_DIMS(1)), WV_ERR_ARGUMENT,
               "transpose: order (1,) does not name every axis of shape (2,3)");
  assert_error(wv_flatten(s, a, -1, 0), WV_ERR_ARGUMENT,
               "flatten: axis -1 comes after axis 0 in shape (2,3)");
}

static void an_extreme_of_nothing(void **state) {
  wv_array *empty = shaped(WV_DIMS(0, 4));
  assert_shape(wv_max(s, empty, WV_DIMS(1), false), WV_DIMS(0));
  assert_error(wv_max(s, empty, WV_DIMS(0), false), WV_ERR_SHAPE, "max: axis 0 of shape (0,4) is empty");
  assert_error(wv_min(s, empty, WV_ALL_AXES, true), WV_ERR_SHAPE, "min: axis 0 of shape (0,4) is empty");
  assert_error(wv_argmax(s, empty, -2, false), WV_ERR_SHAPE, "argmax: axis 0 of shape (0,4) is empty");
}

static void views_that_do_not_fit(void **state) {
  wv_array *a = of(WV_INT16);
  assert_error(wv_reshape(s, a, WV_DIMS(4)), WV_ERR_SHAPE,
               "reshape: cannot turn shape (2,3), of 6 elements, into (4,)");
  assert_error(wv_reshape(s, a, WV_DIMS(4, -1)), WV_ERR_SHAPE, "reshape: cannot turn * into (4,-1)");
  assert_error(wv_reshape(s, a, WV_DIMS(-2, -3)), WV_ERR_SHAPE, "reshape: cannot turn * into (-2,-3)");
  assert_error(wv_reshape(s, a, WV_DIMS(-1, -1)), WV_ERR_SHAPE,
               "reshape: shape (-1,-1) has more than one -1");
  assert_error(wv_reshape(s, shaped(WV_DIMS(0)), WV_DIMS(0, -1)), WV_ERR_SHAPE,
               "reshape: cannot turn * into (0,-1)");
  assert_error(wv_squeeze(s, a, WV_DIMS(-1)), WV_ERR_SHAPE,
               "squeeze: axis 1 of shape (2,3) does not have size 1");
  assert_error(wv_slice(s, a, 0, 0, 1, 0), WV_ERR_ARGUMENT, "slice: the step is 0");
  assert_error(wv_view(s, a, WV_INT32), WV_ERR_SHAPE,
               "view: shape (2,3) of int16 has no last axis that divides into elements of int32");
  assert_error(wv_view(s, wv_int(s, 1), WV_BOOL), WV_ERR_SHAPE, "view: shape () of int32 has no last axis*");
}

static void splits_that_do_not_fit(void **state) {
  wv_array *a = of(WV_INT8), *parts[2] = {NULL};
  assert_fails(wv_split(s, a, 2, 1, parts), WV_ERR_SHAPE,
               "split: axis 1 of shape (2,3) does not divide into 2 equal parts");
  assert_error(parts[0], WV_ERR_SHAPE, "split: *");
  assert_error(parts[1], WV_ERR_SHAPE, "split: *");
  assert_fails(wv_split(s, a, 0, 0, parts), WV_ERR_ARGUMENT, "split: cannot cut an axis into 0 parts");
  assert_fails(wv_split_at(s, a, (int64_t[]){1}, 1, 2, parts), WV_ERR_ARGUMENT,
               "split_at: axis 2 is out of range*");
  assert_error(parts[1], WV_ERR_ARGUMENT, "split_at: *");
}

static void dtypes_that_an_op_does_not_take(void **state) {
  wv_array *truth = of(WV_BOOL), *real = of(WV_FLOAT32), *pair = of(WV_COMPLEX64);
  assert_error(wv_negative(s, truth), WV_ERR_DTYPE, "negative: not defined for bool");
  assert_error(wv_subtract(s, truth, truth), WV_ERR_DTYPE, "subtract: not defined for bool");
  assert_error(wv_bitwise_invert(s, real), WV_ERR_DTYPE, "bitwise_invert: not defined for float32");
  assert_error(wv_floor(s, pair), WV_ERR_DTYPE, "floor: not defined for complex64");
  assert_error(wv_softmax(s, pair, 0), WV_ERR_DTYPE, "softmax: not defined for complex64");
  assert_error(wv_logsumexp(s, pair, WV_ALL_AXES, false), WV_ERR_DTYPE,
               "logsumexp: not defined for complex64");
  assert_error(wv_bitwise_or(s, of(WV_UINT64), of(WV_INT8)), WV_ERR_DTYPE,
               "bitwise_or: not defined for uint64 with int8, which promote to float64");
}

static void values_outside_the_dtype_enum(void **state) {
  assert_error(of(NO_DTYPE), WV_ERR_DTYPE, "ones: 15 is not a dtype");
  assert_error(wv_from_host(s, "", WV_NO_DIMS, (wv_dtype)-1), WV_ERR_DTYPE, "from_host: -1 is not a dtype");
  assert_error(wv_arange(s, 0, 1, 1, NO_DTYPE), WV_ERR_DTYPE, "arange: 15 is not a dtype");
  assert_error(wv_linspace(s, 0, 1, 2, NO_DTYPE), WV_ERR_DTYPE, "linspace: 15 is not a dtype");
  assert_error(wv_eye(s, 1, 1, 0, NO_DTYPE), WV_ERR_DTYPE, "eye: 15 is not a dtype");
  assert_error(wv_astype(s, of(WV_BOOL), NO_DTYPE), WV_ERR_DTYPE, "astype: 15 is not a dtype");
  assert_error(wv_view(s, of(WV_BOOL), NO_DTYPE), WV_ERR_DTYPE, "view: 15 is not a dtype");
  assert_fails(wv_read(of(WV_BOOL), (char[6]){0}, 6, NO_DTYPE), WV_ERR_DTYPE, "read: 15 is not a dtype");
  assert_string_equal(wv_dtype_name(NO_DTYPE), "invalid");
  assert_int_equal(wv_dtype_size(NO_DTYPE), 0);
  assert_string_equal(wv_status_name((wv_status)10), "invalid");
}

static void ranges_without_an_end(void **state) {
  assert_error(wv_arange(s, 0, 5, 0, WV_INT32), WV_ERR_ARGUMENT,
               "arange: cannot go from 0 to 5 in steps of 0");
  assert_error(wv_arange(s, 0, INFINITY, 1, WV_INT32), WV_ERR_ARGUMENT,
               "arange: cannot go from 0 to inf in steps of 1");
  assert_error(wv_arange(s, NAN, 1, 1, WV_FLOAT32), WV_ERR_ARGUMENT,
               "arange: cannot go from nan to 1 in steps of 1");
  assert_error(wv_linspace(s, 0, NAN, 3, WV_FLOAT32), WV_ERR_ARGUMENT, "linspace: cannot go from 0 to nan");
}

static void reads_of_the_wrong_size(void **state) {
  double values[7];
  assert_fails(wv_read(of(WV_INT8), values, 7, WV_FLOAT64), WV_ERR_SHAPE,
               "read: shape (2,3) has 6 elements, not 7");
  assert_fails(wv_read(of(WV_INT8), values, 5, WV_FLOAT64), WV_ERR_SHAPE,
               "read: shape (2,3) has 6 elements, not 5");
  assert_fails(wv_item(of(WV_INT8), values), WV_ERR_SHAPE, "item: shape (2,3) has 6 elements, not 1");
  assert_fails(wv_item(wv_complex(s, 1, 0), values), WV_ERR_DTYPE,
               "item: complex64 does not fit in a double; use wv_read");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      SCOPED_TEST(shapes_that_do_not_broadcast),
      SCOPED_TEST(shapes_that_cannot_be),
      SCOPED_TEST(sizes_that_overflow),
      SCOPED_TEST(more_memory_than_there_is),
      SCOPED_TEST(axes_out_of_range_or_repeated),
      SCOPED_TEST(an_extreme_of_nothing),
      SCOPED_TEST(views_that_do_not_fit),
      SCOPED_TEST(splits_that_do_not_fit),
      SCOPED_TEST(dtypes_that_an_op_does_not_take),
      SCOPED_TEST(values_outside_the_dtype_enum),
      SCOPED_TEST(ranges_without_an_end),
      SCOPED_TEST(reads_of_the_wrong_size),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
