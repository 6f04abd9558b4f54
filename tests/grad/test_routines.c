/* The rules of the routines against finite differences, and at ties. Runs on the default device. */
#include <math.h>

#include "differences.h"

#define DOUBLES(...) VECTOR(double, WV_FLOAT64, __VA_ARGS__)

static wv_array *indices(wv_dims shape, const int32_t *values) {
  return wv_from_host(s, values, shape, WV_INT32);
}

static wv_array *taken(wv_array *const *x, int variant) {
  static const int32_t places[] = {2, 0, -1, 2, 1, 1};
  wv_array *pairs = indices(WV_DIMS(2, 2), places);
  switch (variant) {
  case 0: return wv_take(s, x[0], pairs, 0);
  case 1: return wv_take(s, x[0], wv_int(s, -2), 1);
  case 2: return wv_take_along_axis(s, x[0], indices(WV_DIMS(3, 2), places), 1);
  case 3: return wv_take_along_axis(s, wv_slice(s, x[0], 0, 0, 1, 1), indices(WV_DIMS(3, 2), places), 1);
  default: return wv_multiply(s, wv_take(s, x[0], pairs, 0), wv_take(s, x[0], wv_int(s, 2), 0));
  }
}

static void gathers(void **state) {
  for (int variant = 0; variant < 5; variant++)
    CHECK(taken, variant, sampled(WV_DIMS(3, 4), -2, 2, variant == 2 ? WV_COMPLEX128 : WV_FLOAT64));
}

static wv_array *(*const scatters[])(wv_scope *, wv_array *, wv_array *, wv_array *, int, wv_scatter_mode) = {
    wv_scatter, wv_scatter_add, wv_scatter_prod, wv_scatter_max, wv_scatter_min};

static wv_array *scattered(wv_array *const *x, int variant) {
  const wv_scatter_mode mode = (wv_scatter_mode)(variant / 5);
  const int32_t repeated[] = {3, 0, -1, 3}, distinct[] = {3, 0, 4, 2};
  const int32_t *places = mode == WV_SCATTER_EXCLUSIVE ? distinct : repeated;
  return scatters[variant % 5](s, x[0], indices(WV_DIMS(4), places), x[1], 0, mode);
}

static wv_array *put(wv_array *const *x, int variant) {
  return wv_put_along_axis(s, x[0], indices(WV_DIMS(2, 2), (int32_t[]){1, 1, 2, 0}), x[1], 1);
}

static void each_scatter(void **state) {
  for (int variant = 0; variant < 15; variant++)
    CHECK(scattered, variant, reals(WV_DIMS(5, 2)), reals(WV_DIMS(4, 2)));
  for (int variant = 0; variant < 5; variant++) {
    CHECK(scattered, variant, reals(WV_DIMS(4, 2)), reals(WV_DIMS(2)));
    CHECK(scattered, variant, sampled(WV_DIMS(4), -2, 2, WV_COMPLEX128),
          sampled(WV_DIMS(4), -2, 2, WV_COMPLEX128));
  }
  CHECK(scattered, 2, DOUBLES(2, 3, 4, 0.5), DOUBLES(0, 0, 1.5, 0.75));
  CHECK(scattered, 2, DOUBLES(0, 3, 4, 0.5), DOUBLES(0, 2, 0, 0.75));
  CHECK(scattered, 2, DOUBLES(2, 3, 4, 0.5), DOUBLES(0, 2, 0, 0));
  CHECK(put, 0, reals(WV_DIMS(2, 3)), reals(WV_DIMS(2, 2)));
}

static void ties_in_a_scatter_share_the_gradient(void **state) {
  wv_array *a = DOUBLES(5, 1, 7), *updates = DOUBLES(5, 5, 5, 1, 2, 2, 6);
  wv_array *y =
      wv_scatter_max(s, a, VECTOR(int8_t, WV_INT8, 0, 0, 0, 1, 1, 1, 2), updates, 0, WV_SCATTER_SHARED);
  assert_values(gradient(y, a), 0.25, 0, 1);
  assert_values(gradient(y, updates), 0.25, 0.25, 0.25, 0, 0.5, 0.5, 0);
}

static wv_array *(*const scans[])(wv_scope *, wv_array *, int, bool, bool) = {wv_cumsum, wv_cumprod,
                                                                              wv_cummax, wv_cummin};

/* The bits of the variant are the op's two, then the axis, reverse and inclusive. */
static wv_array *scanned(wv_array *const *x, int variant) {
  wv_array *y = scans[variant % 4](s, x[0], variant >> 2 & 1, variant >> 3 & 1, variant >> 4 & 1);
  return wv_where(s, wv_isfinite(s, y), y, wv_float(s, 0));
}

static void each_scan(void **state) {
  wv_array *zeros = wv_reshape(s, DOUBLES(2, 0, 3, 1.5, 0, 2, 0, -1, 0.5, 0, 0, 0), WV_DIMS(3, 4));
  for (int variant = 0; variant < 32; variant++) {
    CHECK(scanned, variant, reals(WV_DIMS(3, 4)));
    CHECK(scanned, variant, sampled(WV_DIMS(3, 3), -1, 1, WV_COMPLEX128));
    if (variant % 4 == 1) CHECK(scanned, variant, zeros);
  }
}

/* Each result shares its gradient as the maximum of its elements would. */
static void ties_in_a_running_maximum_share_the_gradient(void **state) {
  wv_array *x = DOUBLES(1, 1, 0, 1, 4, 2, 4), *weights = DOUBLES(6, 12, 24, 48, 96, 192, 384);
  assert_values(gradient(wv_multiply(s, wv_cummax(s, x, 0, false, true), weights), x), 40, 34, 0, 16, 480, 0,
                192);
  assert_values(gradient(wv_multiply(s, wv_cummax(s, x, 0, false, false), weights), x), 80, 68, 0, 32, 576, 0,
                0);
  assert_values(gradient(wv_multiply(s, wv_cummin(s, x, 0, true, true), weights), x), 0, 0, 42, 48, 0, 288,
                384);
  wv_array *spoilt = DOUBLES(1, NAN, 2);
  assert_values(gradient(wv_cummax(s, spoilt, 0, false, true), spoilt), 1, 2, 0);
}

static wv_array *ordered(wv_array *const *x, int variant) {
  switch (variant) {
  case 0: return wv_sort(s, x[0], -1);
  case 1: return wv_sort(s, x[0], 0);
  case 2: return wv_topk(s, x[0], 2, 0, NULL);
  case 3: return wv_median(s, x[0], WV_DIMS(0), false);
  case 4: return wv_median(s, x[0], WV_DIMS(1), true);
  case 5: return wv_median(s, x[0], WV_ALL_AXES, false);
  default: return wv_take_along_axis(s, wv_sin(s, x[0]), wv_argsort(s, x[0], 1), 1);
  }
}

static void sorts(void **state) {
  for (int variant = 0; variant < 7; variant++) CHECK(ordered, variant, reals(WV_DIMS(3, 4)));
  CHECK(ordered, 1, sampled(WV_DIMS(3, 2), -2, 2, WV_COMPLEX128));
  wv_array *x = DOUBLES(2, 1, 2);
  assert_values(gradient(wv_multiply(s, wv_sort(s, x, 0), DOUBLES(1, 10, 100)), x), 10, 1, 100);
  assert_error(gradient(wv_sqrt(s, wv_argsort(s, x, 0)), x), WV_ERR_ARGUMENT, "*only through argsort,*");
}

static wv_array *product(wv_array *const *x, int variant) {
  switch (variant) {
  case 0: return wv_matmul(s, x[0], x[1]);
  case 1: return wv_matmul(s, wv_swapaxes(s, x[0], -1, -2), wv_swapaxes(s, x[1], -1, -2));
  case 2: return wv_inner(s, x[0], x[1]);
  case 3: return wv_outer(s, x[0], x[1]);
  case 4: return wv_tensordot(s, x[0], x[1], WV_DIMS(0, 2), WV_DIMS(1, 0));
  default: return wv_einsum(s, "iij,kj,lj->kil", WV_ARRAYS(x[0], x[1], x[1]));
  }
}

static void products(void **state) {
  const struct {
    int variant;
    wv_dims a, b;
  } cases[] = {{0, WV_DIMS(2, 3), WV_DIMS(3, 4)},    {0, WV_DIMS(3), WV_DIMS(3)},
               {0, WV_DIMS(3), WV_DIMS(2, 3, 2)},    {0, WV_DIMS(2, 2, 3), WV_DIMS(3)},
               {0, WV_DIMS(2, 2, 3), WV_DIMS(3, 2)}, {0, WV_DIMS(2, 1, 2, 3), WV_DIMS(2, 3, 1)},
               {0, WV_DIMS(2, 0), WV_DIMS(0, 3)},    {1, WV_DIMS(3, 2), WV_DIMS(4, 3)},
               {1, WV_DIMS(2, 3, 2), WV_DIMS(2, 3)}, {2, WV_DIMS(2, 3), WV_DIMS(4, 3)},
               {3, WV_DIMS(2, 2), WV_DIMS(3)},       {4, WV_DIMS(2, 2, 3), WV_DIMS(3, 2)},
               {5, WV_DIMS(2, 2, 3), WV_DIMS(2, 3)}};
  for (size_t i = 0; i < COUNT_OF(cases); i++)
    for (wv_dtype dtype = WV_FLOAT64; dtype <= WV_COMPLEX128; dtype += 2)
      CHECK(product, cases[i].variant, sampled(cases[i].a, -1, 1, i ? dtype : WV_FLOAT64),
            sampled(cases[i].b, -1, 1, dtype));
}

static wv_array *attention(wv_array *const *x, int causal) {
  return wv_scaled_dot_product_attention(s, x[0], x[1], x[2], 0.7, causal);
}

/* Its second query sees no key. */
static wv_array *masked_attention(wv_array *const *x, int has_bias) {
  wv_array *seen = wv_reshape(s, VECTOR(bool, WV_BOOL, 1, 0, 1, 0, 0, 0), WV_DIMS(2, 3));
  return wv_attention(s, x[0], x[1], x[2], has_bias ? wv_where(s, seen, x[3], wv_float(s, -INFINITY)) : seen,
                      0.7, false);
}

static void attentions(void **state) {
  CHECK(attention, true, reals(WV_DIMS(2, 1, 8)), reals(WV_DIMS(1, 2, 8)), reals(WV_DIMS(2, 1)));
  CHECK(masked_attention, false, reals(WV_DIMS(2, 2, 2)), reals(WV_DIMS(3, 2)), reals(WV_DIMS(3, 1)));
  CHECK(masked_attention, true, reals(WV_DIMS(2, 2, 2)), reals(WV_DIMS(3, 2)), reals(WV_DIMS(3, 1)),
        reals(WV_DIMS(2, 1, 3)));
  CHECK(attention, false, reals(WV_DIMS(3, 2)), reals(WV_DIMS(2, 2)), reals(WV_DIMS(2, 3)));
  CHECK(attention, true, reals(WV_DIMS(4, 2, 2)), reals(WV_DIMS(2, 3, 2)), reals(WV_DIMS(2, 3, 1)));
}

/* Tangents and a mask's gradient come from a formula, not from the kernels that the conformance table tries.
 */
static void hidden_keys_reach_no_derivative(void **state) {
  wv_array *q = wv_zeros(s, WV_DIMS(1, 1), WV_FLOAT32), *one = wv_ones(s, WV_DIMS(1, 1), WV_FLOAT32), *got;
  wv_array *k = wv_reshape(s, VECTOR(float, WV_FLOAT32, 0, NAN, 1), WV_DIMS(3, 1));
  wv_array *v = wv_reshape(s, VECTOR(float, WV_FLOAT32, 2, INFINITY, 6), WV_DIMS(3, 1));
  wv_array *mask = VECTOR(float, WV_FLOAT32, 0, -INFINITY, 0);
  wv_array *huge = wv_reshape(s, VECTOR(float, WV_FLOAT32, 1, 1, 3e38F, 3e38F, 3, 3), WV_DIMS(3, 2));
  assert_values(gradient(wv_attention(s, q, k, huge, mask, 1, false), mask), -1, 0, 1);
  wv_array *y = wv_attention(s, q, k, v, mask, 1, false);
  assert_values(gradient(y, mask), -1, 0, 1);
  assert_ok(wv_jvp(s, &y, 1, &q, &one, 1, &got));
  assert_values(got, 1);
  assert_values(gradient(gradient(y, q), v), -0.25, 0, 0.25);
  mask = VECTOR(float, WV_FLOAT32, 0, 0, 0);
  assert_values(wv_isnan(s, gradient(wv_attention(s, q, k, v, mask, 1, false), mask)), 1, 1, 1);
}

/* A number that is added to every score changes nothing, so the terms of its gradient cancel. */
static void a_shared_mask_is_summed_before_it_is_rounded(void **state) {
  wv_array *x = wv_random_normal(s, wv_random_key(s, 1), WV_DIMS(4, 30, 8), WV_FLOAT32),
           *mask = wv_ones(s, WV_DIMS(1), WV_BFLOAT16);
  wv_array *slope = gradient(wv_attention(s, x, x, x, mask, 0.25, false), mask);
  assert_values(wv_less(s, wv_abs(s, slope), wv_float(s, 1e-3)), 1);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      DEVICE_TEST(gathers),
      DEVICE_TEST(each_scatter),
      DEVICE_TEST(ties_in_a_scatter_share_the_gradient),
      DEVICE_TEST(each_scan),
      DEVICE_TEST(ties_in_a_running_maximum_share_the_gradient),
      DEVICE_TEST(sorts),
      DEVICE_TEST(products),
      DEVICE_TEST(attentions),
      DEVICE_TEST(a_shared_mask_is_summed_before_it_is_rounded),
      DEVICE_TEST(hidden_keys_reach_no_derivative),
  };
  return wv_device_available(NULL) ? cmocka_run_group_tests(tests, NULL, NULL) : SKIPPED;
}
