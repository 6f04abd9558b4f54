/* The dtypes of results, against tables written out from the array API standard and the headers' rules. */
#include <math.h>

#include "checks.h"

enum { b8, i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, f64, c64, c128, DTYPES };

/* clang-format off */
static const int promoted[DTYPES][DTYPES] = {
  {b8,   i8,   i16,  i32,  i64,  u8,   u16,  u32,  u64,  f16,  bf16, f32,  f64,  c64,  c128},
  {i8,   i8,   i16,  i32,  i64,  i16,  i32,  i64,  f64,  f16,  bf16, f32,  f64,  c64,  c128},
  {i16,  i16,  i16,  i32,  i64,  i16,  i32,  i64,  f64,  f16,  bf16, f32,  f64,  c64,  c128},
  {i32,  i32,  i32,  i32,  i64,  i32,  i32,  i64,  f64,  f16,  bf16, f32,  f64,  c64,  c128},
  {i64,  i64,  i64,  i64,  i64,  i64,  i64,  i64,  f64,  f16,  bf16, f32,  f64,  c64,  c128},
  {u8,   i16,  i16,  i32,  i64,  u8,   u16,  u32,  u64,  f16,  bf16, f32,  f64,  c64,  c128},
  {u16,  i32,  i32,  i32,  i64,  u16,  u16,  u32,  u64,  f16,  bf16, f32,  f64,  c64,  c128},
  {u32,  i64,  i64,  i64,  i64,  u32,  u32,  u32,  u64,  f16,  bf16, f32,  f64,  c64,  c128},
  {u64,  f64,  f64,  f64,  f64,  u64,  u64,  u64,  u64,  f16,  bf16, f32,  f64,  c64,  c128},
  {f16,  f16,  f16,  f16,  f16,  f16,  f16,  f16,  f16,  f16,  f32,  f32,  f64,  c64,  c128},
  {bf16, bf16, bf16, bf16, bf16, bf16, bf16, bf16, bf16, f32,  bf16, f32,  f64,  c64,  c128},
  {f32,  f32,  f32,  f32,  f32,  f32,  f32,  f32,  f32,  f32,  f32,  f32,  f64,  c64,  c128},
  {f64,  f64,  f64,  f64,  f64,  f64,  f64,  f64,  f64,  f64,  f64,  f64,  f64,  c128, c128},
  {c64,  c64,  c64,  c64,  c64,  c64,  c64,  c64,  c64,  c64,  c64,  c64,  c128, c64,  c128},
  {c128, c128, c128, c128, c128, c128, c128, c128, c128, c128, c128, c128, c128, c128, c128},
};

static const int
  with_int[]     = {i32, i8,  i16, i32, i64, u8,  u16, u32, u64, f16, bf16, f32, f64,  c64, c128},
  with_complex[] = {c64, c64, c64, c64, c64, c64, c64, c64, c64, c64, c64,  c64, c128, c64, c128},
  floating[]     = {f32, f32, f32, f32, f32, f32, f32, f32, f32, f16, bf16, f32, f64,  c64, c128},
  numeric[]      = {i8,  i8,  i16, i32, i64, u8,  u16, u32, u64, f16, bf16, f32, f64,  c64, c128},
  magnitude[]    = {b8,  i8,  i16, i32, i64, u8,  u16, u32, u64, f16, bf16, f32, f64,  f32, f64},
  summed[]       = {i64, i64, i64, i64, i64, u64, u64, u64, u64, f16, bf16, f32, f64,  c64, c128},
  spread[]       = {f32, f32, f32, f32, f32, f32, f32, f32, f32, f16, bf16, f32, f64,  f32, f64};
/* clang-format on */

static wv_array *of(int dtype) { return wv_ones(s, WV_DIMS(2), (wv_dtype)dtype); }

static void two_arrays(void **state) {
  for (int a = 0; a < DTYPES; a++)
    for (int b = 0; b < DTYPES; b++) {
      assert_dtype(wv_add(s, of(a), of(b)), promoted[a][b]);
      assert_dtype(wv_where(s, of(f64), of(a), of(b)), promoted[a][b]);
      assert_dtype(wv_divide(s, of(a), of(b)), floating[promoted[a][b]]);
      assert_dtype(wv_power(s, of(a), of(b)), numeric[promoted[a][b]]);
      assert_dtype(wv_less(s, of(a), of(b)), b8);
      assert_dtype(wv_logical_or(s, of(a), of(b)), b8);
      assert_dtype(wv_isclose(s, of(a), of(b), 0, 0, true), b8);
    }
  assert_null(wv_scope_error(s));
}

static void an_array_and_a_weak_scalar(void **state) {
  for (int a = 0; a < DTYPES; a++) {
    assert_dtype(wv_add(s, of(a), wv_int(s, 1)), with_int[a]);
    assert_dtype(wv_add(s, wv_int(s, 1), of(a)), with_int[a]);
    assert_dtype(wv_add(s, of(a), wv_float(s, 1)), floating[a]);
    assert_dtype(wv_where(s, of(b8), wv_float(s, 1), of(a)), floating[a]);
    assert_dtype(wv_add(s, wv_complex(s, 1, 1), of(a)), with_complex[a]);
  }
  assert_dtype(wv_add(s, of(b8), wv_int(s, INT64_C(1) << 31)), i64);
  assert_null(wv_scope_error(s));
}

static void one_array(void **state) {
  for (int a = 0; a < DTYPES; a++) {
    assert_dtype(wv_exp(s, of(a)), floating[a]);
    assert_dtype(wv_square(s, of(a)), numeric[a]);
    assert_dtype(wv_abs(s, of(a)), magnitude[a]);
    assert_dtype(wv_nan_to_num(s, of(a)), a);
    assert_dtype(wv_sum(s, of(a), WV_ALL_AXES, false), summed[a]);
    assert_dtype(wv_prod(s, of(a), WV_ALL_AXES, false), summed[a]);
    assert_dtype(wv_max(s, of(a), WV_ALL_AXES, false), a);
    assert_dtype(wv_any(s, of(a), WV_ALL_AXES, false), b8);
    assert_dtype(wv_argmin(s, of(a), 0, false), i64);
    assert_dtype(wv_mean(s, of(a), WV_ALL_AXES, false), floating[a]);
    assert_dtype(wv_std(s, of(a), WV_ALL_AXES, false, 1), spread[a]);
    if (a >= c64) continue;
    assert_dtype(wv_logsumexp(s, of(a), WV_ALL_AXES, false), floating[a]);
    assert_dtype(wv_softmax(s, of(a), 0), floating[a]);
    assert_dtype(wv_log_softmax(s, of(a), 0), floating[a]);
  }
  assert_null(wv_scope_error(s));
}

static void a_weak_scalar_alone_has_its_default_dtype(void **state) {
  assert_dtype(wv_int(s, INT32_MAX), i32);
  assert_dtype(wv_int(s, INT32_MIN), i32);
  assert_dtype(wv_int(s, INT32_MAX + INT64_C(1)), i64);
  assert_dtype(wv_int(s, INT32_MIN - INT64_C(1)), i64);
  assert_dtype(wv_complex(s, 0, 1), c64);
  assert_values(wv_float(s, 0.1), 0.1F);
}

static void the_result_of_any_op_is_strong(void **state) {
  wv_array *tenth = wv_float(s, 0.1);
  wv_array *results[] = {wv_add(s, tenth, wv_int(s, 0)),   wv_abs(s, tenth),
                         wv_reshape(s, tenth, WV_NO_DIMS), wv_astype(s, tenth, WV_FLOAT32),
                         wv_contiguous(s, tenth),          wv_to_device(s, tenth),
                         wv_view(s, tenth, WV_FLOAT32),    wv_sum(s, tenth, WV_ALL_AXES, false)};
  for (size_t i = 0; i < COUNT_OF(results); i++) assert_dtype(wv_multiply(s, results[i], of(f16)), f32);
}

static void a_weak_scalar_keeps_every_digit(void **state) {
  wv_array *tenth = wv_float(s, 0.1);
  assert_values(wv_multiply(s, of(f64), tenth), 0.1, 0.1);
  assert_values(tenth, 0.1F);
  assert_values(wv_multiply(s, of(f64), tenth), 0.1, 0.1);
  assert_values(wv_imag(s, wv_multiply(s, of(f64), wv_complex(s, 0, 0.1))), 0.1, 0.1);
}

static void a_weak_integer_must_fit_integer_arithmetic(void **state) {
  const struct {
    int dtype;
    int64_t lowest, highest;
  } ranges[] = {{i8, -128, 127}, {i16, -32768, 32767}, {i32, INT32_MIN, INT32_MAX},
                {u8, 0, 255},    {u16, 0, 65535},      {u32, 0, UINT32_MAX}};
  for (size_t i = 0; i < COUNT_OF(ranges); i++) {
    wv_array *a = of(ranges[i].dtype);
    const int64_t lowest = ranges[i].lowest, highest = ranges[i].highest;
    assert_values(wv_multiply(s, a, wv_int(s, lowest)), lowest, lowest);
    assert_values(wv_multiply(s, wv_int(s, highest), a), highest, highest);
    assert_error(wv_multiply(s, a, wv_int(s, lowest - 1)), WV_ERR_DTYPE, "multiply: * is out of range for *");
    assert_error(wv_where(s, a, wv_int(s, highest + 1), a), WV_ERR_DTYPE, "where: * is out of range for *");
  }
  assert_error(wv_add(s, of(u64), wv_int(s, -1)), WV_ERR_DTYPE, "add: -1 is out of range for uint64");
  assert_error(wv_clip(s, of(u8), wv_int(s, 0), wv_int(s, 300)), WV_ERR_DTYPE,
               "clip: 300 is out of range for uint8");
  assert_values(wv_multiply(s, of(i64), wv_int(s, INT64_MIN)), -0x1p63, -0x1p63);
  assert_values(wv_divide(s, of(u8), wv_int(s, -512)), -1.0 / 512, -1.0 / 512);
  assert_values(wv_logical_and(s, of(u8), wv_int(s, 256)), true, true);
  assert_values(wv_add(s, of(f16), wv_int(s, 70000)), INFINITY, INFINITY);
}

static void a_weak_integer_is_compared_by_its_value(void **state) {
  wv_array *bytes = VECTOR(uint8_t, WV_UINT8, 0, 44, 255),
           *words = VECTOR(uint64_t, WV_UINT64, 0, UINT64_MAX);
  assert_values(wv_equal(s, bytes, wv_int(s, 300)), false, false, false);
  assert_values(wv_less(s, bytes, wv_int(s, 256)), true, true, true);
  assert_values(wv_less(s, wv_int(s, -1), bytes), true, true, true);
  assert_values(wv_greater(s, words, wv_int(s, -1)), true, true);
  assert_values(wv_isclose(s, bytes, wv_int(s, 300), 0, 50, false), false, false, true);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      SCOPED_TEST(two_arrays),
      SCOPED_TEST(an_array_and_a_weak_scalar),
      SCOPED_TEST(one_array),
      SCOPED_TEST(a_weak_scalar_alone_has_its_default_dtype),
      SCOPED_TEST(the_result_of_any_op_is_strong),
      SCOPED_TEST(a_weak_scalar_keeps_every_digit),
      SCOPED_TEST(a_weak_integer_must_fit_integer_arithmetic),
      SCOPED_TEST(a_weak_integer_is_compared_by_its_value),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
