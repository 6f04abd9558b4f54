/* A scalar is rounded once, and an integer not before it is compared, subtracted or averaged. */
#include "edges.h"

#define F(value) wv_float(s, value)
#define N(value) wv_int(s, value)
#define LONGS(...) VECTOR(int64_t, WV_INT64, __VA_ARGS__)
#define ALL WV_ALL_AXES

static wv_array *in_double(wv_array *a) { return wv_multiply(s, VECTOR(double, WV_FLOAT64, 1), a); }
static wv_array *mask(void) { return VECTOR(bool, WV_BOOL, true, false); }

static void a_cast_sees_the_scalar_itself(void **state) {
  assert_values(wv_astype(s, F(0.1), WV_FLOAT64), 0.1);
  assert_values(wv_astype(s, F(1e300), WV_FLOAT64), 1e300);
  assert_values(wv_astype(s, F(1700000001), WV_INT64), 1700000001);
  assert_values(wv_astype(s, F(1 + 0x1p-11 + 0x1p-40), WV_FLOAT16), 1 + 0x1p-10);
  assert_values(in_double(wv_astype(s, F(0.1), WV_FLOAT32)), 0.1F);
  assert_values(in_double(wv_astype(s, wv_reshape(s, F(0.1), WV_DIMS(1)), WV_FLOAT32)), 0.1F);
  assert_values(wv_broadcast_to(s, F(0.1), WV_DIMS(2)), 0.1F, 0.1F);
}

static void ops_on_scalars_are_done_in_double(void **state) {
  wv_array *turn = wv_multiply(s, F(2), F(M_PI));
  for (int read = 0; read < 2; read++) {
    assert_values(in_double(turn), 2 * M_PI);
    assert_values(in_double(wv_sqrt(s, wv_divide(s, turn, N(3)))), sqrt(2 * M_PI / 3));
    assert_values(turn, (float)(2 * M_PI));
  }
  assert_dtype(wv_add(s, turn, wv_ones(s, WV_DIMS(1), WV_FLOAT16)), WV_FLOAT32);
  assert_values(wv_multiply(s, wv_multiply(s, F(1e300), F(1e-290)), F(1e-10)), 1);
  assert_values(in_double(wv_nan_to_num(s, F(0.1))), 0.1);
  assert_values(wv_less(s, F(1), F(1 + 1e-12)), 1);
  assert_values(in_double(wv_relu(s, wv_clip(s, F(0.3), N(0), F(0.1)))), 0.1);
  assert_values(
      in_double(wv_where(s, wv_less(s, N(1), N(2)), wv_stop_gradient(s, wv_to_device(s, F(0.1))), F(5))),
      0.1);
  assert_values(wv_imag(s, in_double(wv_square(s, wv_complex(s, 0.1, 0.5)))), 0.1);
}

static void integer_results_grow_if_they_must(void **state) {
  wv_array *large = wv_multiply(s, N(100000), N(100000));
  assert_dtype(large, WV_INT64);
  assert_values(in_double(large), 1e10);
  assert_dtype(wv_add(s, N(1), N(2)), WV_INT32);
  assert_values(wv_negative(s, N(INT32_MIN)), 0x1p31);
  assert_values(wv_add(s, wv_left_shift(s, N(1), N(3)), N(INT64_C(1) << 40)), 0x1p40 + 8);
}

static void views_and_choices_are_rounded_by_their_reader(void **state) {
  wv_array *tenth = wv_transpose(s, wv_broadcast_to(s, F(0.1), WV_DIMS(2)), ALL),
           *choice = wv_where(s, mask(), F(0.1), F(0.2));
  wv_array *alike = wv_where(s, mask(), F(1e-300), N(0)), *odd = wv_where(s, mask(), F(NAN), F(1e300));
  for (int read = 0; read < 2; read++) {
    assert_values(wv_slice_update(s, wv_zeros(s, WV_DIMS(3), WV_FLOAT64), tenth, WV_DIMS(1)), 0, 0.1, 0.1);
    assert_values(wv_matmul(s, VECTOR(double, WV_FLOAT64, 1, 0), tenth), 0.1);
    assert_values(
        wv_scatter_add(s, wv_zeros(s, WV_DIMS(2), WV_FLOAT64), LONGS(1, 0), choice, 0, WV_SCATTER_SHARED),
        0.2, 0.1);
    assert_values(wv_concatenate(s, WV_ARRAYS(VECTOR(double, WV_FLOAT64, 1), choice), 0), 1, 0.1, 0.2);
    assert_values(in_double(wv_flip(s, choice, ALL)), 0.2, 0.1);
    assert_values(in_double(wv_flip(s, alike, ALL)), 0, 1e-300);
    assert_values(in_double(odd), NAN, 1e300);
    assert_values(in_double(wv_where(s, wv_reshape(s, mask(), WV_DIMS(2, 1)), alike, choice)), 1e-300, 0, 0.1,
                  0.2);
    assert_dtype(choice, WV_FLOAT32);
    assert_ok(wv_eval(WV_ARRAYS(tenth, choice, alike, odd)));
  }
}

static void they_stay_differentiable(void **state) {
  wv_array *rate = F(3), *other = F(5), *square = wv_multiply(s, rate, rate), *grads[4];
  wv_array *spread = wv_broadcast_to(s, square, WV_DIMS(2)), *choice = wv_where(s, mask(), rate, other);
  wv_array *loss = wv_sum(s, wv_multiply(s, in_double(spread), choice), ALL, false);
  assert_ok(wv_grad(s, loss, WV_ARRAYS(rate, other, spread, choice), grads));
  assert_values(grads[0], 57);
  assert_values(grads[1], 9);
  assert_values(grads[2], 3, 5);
  assert_values(grads[3], 9, 9);
}

static void new_values_need_no_new_kernel(void **state) {
  int64_t compiled = 0;
  for (int i = 0; i < 4; i++) {
    const double value = i % 2 ? 0.5 : 0.1 * (i + 1);
    assert_values(in_double(wv_where(s, mask(), wv_multiply(s, F(value), N(2)), F(7))), 2 * value, 7);
    if (i == 0) compiled = wv_stat(NULL, WV_STAT_KERNELS_COMPILED);
  }
  assert_int_equal(wv_stat(NULL, WV_STAT_KERNELS_COMPILED), compiled);
}

static wv_array *count(wv_array *hits) { return wv_sum(s, hits, ALL, false); }

static void integers_are_compared_and_subtracted_exactly(void **state) {
  for (wv_dtype dtype = WV_INT32; dtype <= WV_INT64; dtype++) {
    wv_array *times = wv_arange_int(s, 1700000000, 1700001000, 1, dtype);
    assert_values(count(wv_equal(s, times, F(1.7e9))), 1);
    assert_values(count(wv_greater(s, times, F(1700000500.5))), 499);
    assert_values(count(wv_isclose(s, times, F(1.7e9), 0, 2.5, false)), 3);
    assert_values(count(wv_subtract(s, times, VECTOR(float, WV_FLOAT32, 1.7e9F))), 499500);
    assert_values(wv_max(s, wv_remainder(s, times, F(10)), ALL, false), 9);
    assert_dtype(wv_subtract(s, times, F(1)), WV_FLOAT32);
  }
  wv_array *nanoseconds = LONGS(1700000000000000000 - 1, 1700000000000000000, 1700000000000000000 + 3);
  assert_values(wv_subtract(s, nanoseconds, F(1.7e18)), -1, 0, 3);
  assert_values(wv_less(s, VECTOR(double, WV_FLOAT64, 1.7e18), nanoseconds), 0, 0, 1);
  assert_values(wv_equal(s, VECTOR(uint64_t, WV_UINT64, 1700000000000000000), nanoseconds), 0, 1, 0);
  assert_values(wv_isclose(s, nanoseconds, N(1700000000000000002), 0, 1, false), 0, 0, 1);
  assert_values(wv_less(s, LONGS(INT64_MAX), F(0x1p63)), 1);
  assert_values(wv_multiply(s, LONGS(1 << 17), wv_full(s, WV_DIMS(1), 0.25, WV_FLOAT16)), 1 << 15);
}

static void integers_are_centred_before_they_are_rounded(void **state) {
  wv_array *steps = VECTOR(int32_t, WV_INT32, 0, 40, 80, 120);
  wv_array *rows[] = {wv_add(s, steps, N(1700000000)), wv_add(s, steps, LONGS(INT64_MIN)),
                      wv_add(s, steps, LONGS(INT64_MAX - 120))};
  for (size_t i = 0; i < COUNT_OF(rows); i++) {
    assert_values(wv_var(s, rows[i], ALL, false, 0), 2000);
    assert_true(fabs(elements_of(wv_layer_norm(s, rows[i], F(1), F(0), 0))[3] - 60 / sqrt(2000)) < 1e-6);
    assert_values(wv_log_softmax(s, rows[i], 0), -120, -80, -40, 0);
    assert_values(wv_cross_entropy(s, rows[i], N(1)), 80);
  }
  assert_values(wv_mean(s, LONGS(INT64_MAX, INT64_MIN), ALL, false), -0.5);
  assert_values(wv_median(s, LONGS(-INT64_MAX + 3, INT64_MAX), ALL, false), 1.5);
  assert_values(wv_std(s, LONGS(INT64_MAX, INT64_MIN), ALL, false, 0), 0x1p63);
}

static void integer_ranges(void **state) {
  const int64_t edge = INT64_C(1) << 53;
  assert_values(wv_subtract(s, wv_arange_int(s, edge + 1, edge + 4, 1, WV_INT64), N(edge)), 1, 2, 3);
  assert_error(wv_arange(s, (double)edge, (double)edge + 4, 1, WV_INT64), WV_ERR_ARGUMENT,
               "arange: *use wv_arange_int");
  assert_shape(wv_arange(s, (double)edge, (double)edge + 4, 1, WV_FLOAT64), WV_DIMS(4));
  assert_values(wv_arange_int(s, 5, -2, -3, WV_FLOAT16), 5, 2, -1);
  assert_values(wv_arange_int(s, INT64_MAX, INT64_MIN, INT64_MIN, WV_INT64), 0x1p63, -1);
  assert_shape(wv_arange_int(s, 3, 3, 1, WV_INT8), WV_DIMS(0));
  assert_error(wv_arange_int(s, 0, 1, 0, WV_INT64), WV_ERR_ARGUMENT, "arange_int: the step is 0");
  assert_error(wv_arange_int(s, INT64_MIN, INT64_MAX, 1, WV_INT64), WV_ERR_SHAPE, "arange_int: *too large*");
}

int main(void) {
  if (!wv_device_available(NULL)) return SKIPPED;
  const struct CMUnitTest tests[] = {DEVICE_TEST(a_cast_sees_the_scalar_itself),
                                     DEVICE_TEST(ops_on_scalars_are_done_in_double),
                                     DEVICE_TEST(integer_results_grow_if_they_must),
                                     DEVICE_TEST(views_and_choices_are_rounded_by_their_reader),
                                     DEVICE_TEST(they_stay_differentiable),
                                     DEVICE_TEST(new_values_need_no_new_kernel),
                                     DEVICE_TEST(integers_are_compared_and_subtracted_exactly),
                                     DEVICE_TEST(integers_are_centred_before_they_are_rounded),
                                     DEVICE_TEST(integer_ranges)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
