/* Convolutions and pools: known answers, errors, what they store, and their derivatives and batches against
 * finite differences. Runs on the default device. */
#include "differences.h"

#define ONE WV_DIMS(1)
#define ZERO WV_DIMS(0)
#define ARRAY(shape, ...) wv_reshape(s, VECTOR(float, WV_FLOAT32, __VA_ARGS__), shape)

static void known_answers(void **state) {
  wv_array *x = wv_ones(s, WV_DIMS(1, 5, 2), WV_FLOAT32), *w = ARRAY(WV_DIMS(2, 3, 1), 1, 2, 3, 4, 5, 6);
  assert_values(gradient(wv_conv(s, x, w, WV_DIMS(2), ZERO, ONE, 2), x), 1, 4, 2, 5, 4, 10, 2, 5, 3, 6);
  x = ARRAY(WV_DIMS(1, 7, 1), 1, 2, 3, 4, 5, 6, 7), w = wv_ones(s, WV_DIMS(1, 2, 1), WV_FLOAT32);
  assert_values(gradient(wv_conv(s, x, w, WV_DIMS(2), ZERO, ONE, 1), w), 9, 12);
  w = ARRAY(WV_DIMS(1, 3, 1), 1, 10, 100);
  assert_values(wv_conv_transpose(s, wv_slice(s, x, 1, 0, 3, 1), w, WV_DIMS(2), ONE, ZERO, WV_DIMS(2), 1), 0,
                12, 0, 123, 0, 230, 0);
  assert_values(wv_conv_transpose(s, wv_slice(s, x, 1, 0, 2, 1), w, WV_DIMS(2), ONE, ONE, ONE, 1), 10, 102,
                20, 200);
  x = ARRAY(WV_DIMS(1, 5, 1), 1, 9, 2, 3, 4);
  assert_values(gradient(wv_max_pool(s, x, WV_DIMS(3), ONE, ZERO), x), 0, 2, 0, 0, 1);
  assert_values(wv_avg_pool(s, x, WV_DIMS(2), WV_DIMS(2), ONE), 0.5, 5.5, 3.5);
}

static void integers_broadcasts_and_empty_axes(void **state) {
  wv_array *x = counting(WV_DIMS(1, 4, 1)), *y = wv_conv(s, x, counting(WV_DIMS(1, 2, 1)), ONE, ONE, ONE, 1);
  assert_dtype(y, WV_FLOAT32);
  assert_values(y, 0, 1, 2, 3, 0);
  wv_array *w = wv_ones(s, WV_DIMS(2, 2, 3), WV_FLOAT32);
  y = wv_conv(s, wv_broadcast_to(s, x, WV_DIMS(2, 4, 3)), w, WV_DIMS(2), ZERO, ONE, 1);
  assert_values(y, 3, 3, 15, 15, 3, 3, 15, 15);
  assert_values(wv_conv(s, wv_ones(s, WV_DIMS(1, 0, 3), WV_FLOAT32), w, ONE, ONE, ONE, 1), 0, 0);
  y = wv_conv_transpose(s, wv_ones(s, WV_DIMS(1, 1, 3), WV_FLOAT32), w, ONE, ONE, ZERO, ONE, 1);
  assert_shape(y, WV_DIMS(1, 0, 2));
  y = wv_conv(s, x, counting(WV_DIMS(1, 2, 1)), WV_DIMS(INT32_MAX), WV_DIMS(INT32_MAX), ONE, 1);
  assert_values(y, 0, 1, 0);
}

static void bad_arguments_are_named(void **state) {
  wv_array *x = wv_ones(s, WV_DIMS(1, 5, 5, 4), WV_FLOAT32), *w = wv_ones(s, WV_DIMS(6, 3, 3, 4), WV_FLOAT32);
  assert_error(wv_conv(s, x, NULL, ONE, ZERO, ONE, 1), WV_ERR_ARGUMENT, "conv: *NULL*");
  assert_error(wv_max_pool(s, NULL, ONE, ONE, ZERO), WV_ERR_ARGUMENT, "max_pool: *NULL*");
  assert_error(wv_conv(s, counting(WV_DIMS(5, 5)), w, ONE, ZERO, ONE, 1), WV_ERR_SHAPE,
               "conv: x has shape (5,5), not (N, spatial..., C) with 1 to 3 spatial axes");
  assert_error(wv_conv(s, x, counting(WV_DIMS(6, 3, 4)), ONE, ZERO, ONE, 1), WV_ERR_SHAPE,
               "conv: * differ in rank");
  assert_error(
      wv_conv(s, x, wv_swapaxes(s, w, 1, 3), ONE, ZERO, ONE, 1), WV_ERR_SHAPE,
      "conv: x (1,5,5,4) has 4 channels in a group, but weight (6,4,3,3) has 3; channels come last in both");
  assert_error(wv_conv(s, x, w, ONE, ZERO, ONE, 4), WV_ERR_SHAPE,
               "conv: 4 input and 6 output channels do not make 4 groups");
  assert_error(wv_conv(s, x, w, ONE, ZERO, ONE, 0), WV_ERR_ARGUMENT,
               "conv: there are 0 groups, not 1 or more");
  assert_error(wv_conv(s, x, w, ZERO, ZERO, ONE, 1), WV_ERR_ARGUMENT,
               "conv: the stride is 0, not from 1 to 2^31 - 1");
  assert_error(wv_conv(s, x, w, ONE, WV_DIMS(0, -1), ONE, 1), WV_ERR_ARGUMENT, "conv: the padding is -1, *");
  assert_error(wv_conv(s, x, w, ONE, ZERO, WV_DIMS(INT64_MAX), 1), WV_ERR_ARGUMENT,
               "conv: the dilation is *");
  assert_error(wv_conv(s, x, w, WV_DIMS(1, 1, 1), ZERO, ONE, 1), WV_ERR_ARGUMENT,
               "conv: the stride needs one entry, *");
  assert_error(wv_conv(s, x, w, ONE, ZERO, WV_DIMS(1, 3), 1), WV_ERR_SHAPE,
               "conv: a window of 7 does not fit axis 2 of shape (1,5,5,4) with a padding of 0");
  assert_error(wv_conv(s, x, wv_slice(s, w, 1, 0, 0, 1), ONE, ZERO, ONE, 1), WV_ERR_SHAPE,
               "conv: the kernel * is empty");
  assert_error(wv_conv(s, x, w, ONE, WV_DIMS(INT32_MAX), ONE, 1), WV_ERR_SHAPE, "conv: *too large*");
  assert_error(wv_conv(s, x, wv_astype(s, w, WV_COMPLEX64), ONE, ZERO, ONE, 1), WV_ERR_DTYPE,
               "conv: *complex64*");
  assert_error(wv_conv_transpose(s, x, w, ONE, WV_DIMS(4), ZERO, ONE, 1), WV_ERR_SHAPE,
               "conv_transpose: a padding of 4 cuts more than the 7 elements of axis 1");
  assert_error(wv_conv_transpose(s, x, w, WV_DIMS(INT32_MAX), ZERO, ZERO, ONE, 1), WV_ERR_SHAPE,
               "conv_transpose: *too large*");
  assert_error(wv_max_pool(s, x, WV_DIMS(2), ONE, WV_DIMS(2)), WV_ERR_ARGUMENT,
               "max_pool: a padding of 2 leaves a window of 2 empty");
  assert_error(wv_max_pool(s, x, WV_DIMS(INT32_MAX), WV_DIMS(INT32_MAX), WV_DIMS(INT32_MAX - 1)),
               WV_ERR_ARGUMENT, "max_pool: a window has 2^31 elements or more");
  assert_error(wv_avg_pool(s, x, WV_DIMS(6), ONE, ZERO), WV_ERR_SHAPE,
               "avg_pool: a window of 6 does not fit *");
  assert_error(wv_avg_pool(s, wv_slice(s, x, 2, 0, 0, 1), WV_DIMS(2), ONE, ONE), WV_ERR_SHAPE,
               "avg_pool: axis 2 * is empty");
}

static int64_t kernels_for(wv_array *a) {
  const int64_t before = wv_stat(wv_scope_device(s), WV_STAT_KERNELS_RUN);
  assert_ok(wv_eval(&a, 1));
  return wv_stat(wv_scope_device(s), WV_STAT_KERNELS_RUN) - before;
}

static wv_array *causal(wv_array *x, double value) {
  return wv_pad(s, x, WV_DIMS(0, 2, 0), WV_DIMS(0), wv_float(s, value));
}

static void padding_with_zeros_is_not_stored(void **state) {
  wv_array *x = ARRAY(WV_DIMS(1, 3, 1), 1, 2, 3), *w = ARRAY(WV_DIMS(2, 3, 1), 100, 10, 1, 0, 0, 1);
  wv_array *padded = causal(x, 0), *y = wv_conv(s, padded, w, ONE, ZERO, ONE, 1);
  assert_int_equal(kernels_for(y), 1);
  assert_values(y, 1, 1, 12, 2, 123, 3);
  assert_values(gradient(y, padded), 100, 110, 112, 12, 2);
  assert_values(wv_conv(s, causal(x, 4), w, ONE, ZERO, ONE, 1), 441, 1, 412, 2, 123, 3);
  assert_values(wv_conv(s, wv_concatenate(s, WV_ARRAYS(x, x), 1), w, WV_DIMS(2), ZERO, ONE, 1), 123, 3, 312,
                2);
  padded = wv_pad(s, x, WV_DIMS(1, 0, 0), WV_DIMS(0), wv_float(s, 0));
  assert_values(wv_conv(s, padded, w, ONE, ZERO, ONE, 1), 0, 0, 123, 3);
}

static void a_pool_is_one_kernel(void **state) {
  wv_array *x = wv_astype(s, counting(WV_DIMS(2, 8, 8, 4)), WV_FLOAT32);
  assert_ok(wv_eval(&x, 1));
  assert_int_equal(kernels_for(wv_max_pool(s, x, WV_DIMS(3), WV_DIMS(2), ONE)), 1);
  assert_int_equal(kernels_for(wv_avg_pool(s, wv_relu(s, x), WV_DIMS(2), WV_DIMS(2), ZERO)), 1);
}

/* All the patches would take 50 MB, for each of the three. */
static void patches_are_not_stored(void **state) {
  const char *device = wv_scope_device(s);
  wv_array *x = wv_ones(s, WV_DIMS(1, 50000, 2), WV_FLOAT32), *w = wv_ones(s, WV_DIMS(2, 128, 2), WV_FLOAT32),
           *grads[2];
  wv_array *y = wv_conv(s, x, w, ONE, ZERO, ONE, 1);
  assert_ok(wv_grad(s, wv_sum(s, wv_square(s, y), WV_ALL_AXES, false), WV_ARRAYS(x, w), grads));
  assert_ok(wv_reset_peak(device));
  assert_ok(wv_eval(grads, 2));
  assert_true(wv_stat(device, WV_STAT_BYTES_PEAK) < 25 << 20);
}

static wv_array *convolved(wv_array *const *x, int variant) {
  const int64_t groups = wv_dim(x[0], -1) / wv_dim(x[1], -1);
  switch (variant) {
  case 0: return wv_conv(s, x[0], x[1], WV_DIMS(2), ONE, ONE, groups);
  case 1: return wv_conv_transpose(s, x[0], x[1], WV_DIMS(2), ONE, ONE, ONE, groups);
  default: return wv_conv(s, causal(x[0], 0), x[1], ONE, ZERO, WV_DIMS(2), groups);
  }
}

static void convolutions(void **state) {
  for (int variant = 0; variant < 3; variant++)
    CHECK(convolved, variant, reals(WV_DIMS(2, 3, 4)), reals(WV_DIMS(4, 2, 2)));
  for (int variant = 0; variant < 2; variant++) {
    CHECK(convolved, variant, reals(WV_DIMS(1, 3, 2, 2)), reals(WV_DIMS(2, 2, 3, 1)));
    CHECK(convolved, variant, reals(WV_DIMS(1, 3, 2)), reals(WV_DIMS(4, 2, 1)));
    CHECK(convolved, variant, reals(WV_DIMS(1, 2, 2, 2, 1)), reals(WV_DIMS(2, 2, 1, 2, 1)));
  }
}

static wv_array *pooled(wv_array *const *x, int variant) {
  const int64_t overlap = variant / 2;
  return (variant % 2 ? wv_avg_pool : wv_max_pool)(s, wv_sin(s, x[0]), WV_DIMS(2 + overlap), WV_DIMS(2),
                                                   WV_DIMS(overlap));
}

static void pools(void **state) {
  for (int variant = 0; variant < 4; variant++)
    CHECK(pooled, variant, reals(WV_DIMS(2, 2 + variant / 2, 4, 2)));
}

int main(int argc, char **argv) {
  if (!wv_device_available(NULL)) return SKIPPED;
  if (argc > 1) cmocka_set_test_filter(argv[1]);
  const struct CMUnitTest tests[] = {DEVICE_TEST(known_answers),
                                     DEVICE_TEST(integers_broadcasts_and_empty_axes),
                                     DEVICE_TEST(bad_arguments_are_named),
                                     DEVICE_TEST(padding_with_zeros_is_not_stored),
                                     DEVICE_TEST(a_pool_is_one_kernel),
                                     DEVICE_TEST(patches_are_not_stored),
                                     DEVICE_TEST(convolutions),
                                     DEVICE_TEST(pools)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
