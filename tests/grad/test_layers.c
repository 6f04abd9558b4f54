/* Batch norm, group norm and dropout, against loops in plain C. Runs on the default device. */
#include <math.h>

#include "differences.h"

enum { N = 3, PLACES = 4, C = 6, SIZE = N * PLACES * C };
#define SHAPE WV_DIMS(N, 2, 2, C)
#define EPSILON 1e-2

typedef struct {
  double at[SIZE];
} values;

static values values_of(wv_array *a) {
  values v;
  assert_ok(wv_read(a, v.at, (size_t)wv_size(a), WV_FLOAT64));
  return v;
}

/* Of the elements in the same set as one: its channel, or with groups, its example's group. */
static void moments(const values *x, int element, int groups, double *mean, double *variance) {
  double sum = 0, squares = 0, count = 0;
  for (int i = 0; i < SIZE; i++) {
    const bool same =
        groups ? i / (PLACES * C) == element / (PLACES * C) && i % C * groups / C == element % C * groups / C
               : i % C == element % C;
    if (same) sum += x->at[i], squares += x->at[i] * x->at[i], count++;
  }
  *mean = sum / count;
  *variance = squares / count - *mean * *mean;
}

static void assert_near(double got, double wanted, double tolerance) {
  if (!(fabs(got - wanted) <= tolerance * (1 + fabs(wanted)))) fail_msg("got %.17g, not %.17g", got, wanted);
}

static const struct {
  wv_dtype dtype;
  double tolerance;
} precisions[] = {{WV_FLOAT64, 1e-12}, {WV_FLOAT32, 1e-6}, {WV_FLOAT16, 1e-3}, {WV_BFLOAT16, 8e-3}};

static void group_norms(void **state) {
  for (size_t p = 0; p < COUNT_OF(precisions); p++)
    for (int groups = 1; groups <= C; groups += groups < 3 ? 1 : 3) {
      const wv_dtype dtype = precisions[p].dtype;
      wv_array *a = sampled(SHAPE, -1, 3, dtype), *weight = sampled(WV_DIMS(C), 1, 2, dtype);
      wv_array *y = wv_group_norm(s, a, groups, weight, wv_float(s, 0.5), EPSILON);
      assert_dtype(y, dtype);
      assert_shape(y, SHAPE);
      const values x = values_of(a), w = values_of(weight), got = values_of(y);
      for (int i = 0; i < SIZE; i++) {
        double mean, variance;
        moments(&x, i, groups, &mean, &variance);
        assert_near(got.at[i], (x.at[i] - mean) / sqrt(variance + EPSILON) * w.at[i % C] + 0.5,
                    precisions[p].tolerance);
      }
    }
}

static void batch_norms(void **state) {
  for (size_t p = 0; p < COUNT_OF(precisions); p++) {
    const wv_dtype dtype = precisions[p].dtype;
    wv_array *a = sampled(SHAPE, -1, 3, dtype), *bias = sampled(WV_DIMS(C), 1, 2, dtype),
             *two = wv_float(s, 2);
    wv_array *slots[2] = {NULL, NULL};
    const values x = values_of(a), b = values_of(bias);
    const values trained = values_of(wv_batch_norm(s, a, two, bias, slots, slots + 1, true, 0.5, EPSILON));
    (void)wv_batch_norm(s, a, two, bias, slots, slots + 1, true, 0.5, EPSILON);
    const values tested = values_of(wv_batch_norm(s, a, two, bias, slots, slots + 1, false, 0.5, EPSILON));
    assert_dtype(slots[0], p ? WV_FLOAT32 : WV_FLOAT64);
    const values means = values_of(slots[0]), variances = values_of(slots[1]);
    for (int i = 0; i < SIZE; i++) {
      double mean, variance;
      moments(&x, i, 0, &mean, &variance);
      assert_near(trained.at[i], 2 * (x.at[i] - mean) / sqrt(variance + EPSILON) + b.at[i % C],
                  precisions[p].tolerance);
      mean *= 0.75;
      variance = 0.25 + 0.75 * variance * N * PLACES / (N * PLACES - 1);
      assert_near(means.at[i % C], mean, p ? 1e-6 : 1e-12);
      assert_near(variances.at[i % C], variance, p ? 1e-6 : 1e-12);
      assert_near(tested.at[i], 2 * (x.at[i] - mean) / sqrt(variance + EPSILON) + b.at[i % C],
                  precisions[p].tolerance);
    }
    for (int i = 0; i < 2; i++) wv_assign(&slots[i], NULL);
  }
}

static void dropout_keeps_the_mean(void **state) {
  enum { COUNT = 40000 };
  wv_array *key = wv_random_key(s, 1), *x = wv_full(s, WV_DIMS(COUNT), 3, WV_BFLOAT16),
           *y = wv_dropout(s, key, x, 0.25);
  assert_dtype(y, WV_BFLOAT16);
  wv_array *stays = wv_random_bernoulli(s, key, wv_float(s, 0.75), WV_DIMS(COUNT));
  assert_values(wv_array_equal(s, y, wv_where(s, stays, wv_int(s, 4), wv_int(s, 0)), false), 1);
  double mean = 0;
  assert_ok(wv_item(wv_mean(s, wv_astype(s, y, WV_FLOAT32), WV_ALL_AXES, false), &mean));
  assert_float_equal(mean, 3, 4 * sqrt(3.0 / COUNT));
  wv_array *odd = VECTOR(float, WV_FLOAT32, INFINITY, NAN, -2);
  assert_values(wv_dropout(s, key, odd, 1), 0, 0, 0);
  assert_values(wv_dropout(s, key, odd, 0), INFINITY, NAN, -2);
}

static wv_array *layer(wv_array *const *x, int variant) {
  if (variant == 0) return wv_group_norm(s, x[0], 2, x[1], x[2], EPSILON);
  if (variant == 1) return wv_batch_norm(s, x[0], x[1], x[2], NULL, NULL, true, 0.1, EPSILON);
  return wv_dropout(s, wv_random_key(s, 3), wv_add(s, wv_multiply(s, x[0], x[1]), x[2]), 0.4);
}

static void gradients(void **state) {
  for (int variant = 0; variant < 3; variant++)
    CHECK(layer, variant, reals(WV_DIMS(2, 3, 4)), reals(WV_DIMS(4)), reals(WV_DIMS(4)));
}

static void bad_calls(void **state) {
  wv_array *a = reals(WV_DIMS(1, 6)), *one = wv_float(s, 1), *key = wv_random_key(s, 0), *slot = one;
  assert_error(wv_group_norm(s, a, 4, one, one, 0), WV_ERR_ARGUMENT,
               "group_norm: 6 channels do not make 4 groups");
  assert_error(wv_group_norm(s, a, 0, one, one, 0), WV_ERR_ARGUMENT, "*do not make 0 groups");
  assert_error(wv_group_norm(s, reals(WV_DIMS(6)), 2, one, one, 0), WV_ERR_SHAPE,
               "*is not (batch, ..., channels)");
  assert_error(wv_group_norm(s, a, 2, NULL, one, 0), WV_ERR_ARGUMENT, "group_norm: array argument 2 is NULL");
  assert_shape(wv_group_norm(s, wv_zeros(s, WV_DIMS(0, 6), WV_FLOAT32), 2, one, one, 0), WV_DIMS(0, 6));
  assert_error(wv_batch_norm(s, a, one, one, NULL, NULL, true, 0.1, 0), WV_ERR_SHAPE, "*two values or more*");
  assert_error(wv_batch_norm(s, a, one, one, NULL, NULL, false, 0.1, 0), WV_ERR_ARGUMENT,
               "*statistic is NULL");
  assert_error(wv_batch_norm(s, a, one, one, &slot, &slot, false, 0.1, 0), WV_ERR_SHAPE,
               "*does not go with*");
  assert_error(wv_batch_norm(s, a, one, one, NULL, NULL, true, 2, 0), WV_ERR_ARGUMENT, "*the momentum is 2*");
  assert_error(wv_dropout(s, key, a, NAN), WV_ERR_ARGUMENT, "dropout: the rate is nan, not from 0 to 1");
  assert_error(wv_dropout(s, a, key, 0), WV_ERR_ARGUMENT, "dropout: the key is float64 of shape (1,6)*");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      DEVICE_TEST(group_norms), DEVICE_TEST(batch_norms), DEVICE_TEST(dropout_keeps_the_mean),
      DEVICE_TEST(gradients),   DEVICE_TEST(bad_calls),
  };
  return wv_device_available(NULL) ? cmocka_run_group_tests(tests, NULL, NULL) : SKIPPED;
}
