/* Draws whose logits or probabilities are extreme. A count may be five standard deviations from its mean. */
#include "edges.h"

#define FLOATS(...) VECTOR(float, WV_FLOAT32, __VA_ARGS__)

static void assert_count(wv_array *hits, double draws, double probability) {
  double count = 0;
  assert_ok(wv_item(wv_sum(s, hits, WV_ALL_AXES, false), &count));
  if (fabs(count - draws * probability) > 5 * sqrt(draws * probability * (1 - probability)))
    fail_msg("%g of %g draws, with a probability of %g", count, draws, probability);
}

static void assert_shares(wv_array *logits, const double *shares) {
  enum { DRAWS = 40000 };
  wv_array *drawn =
      wv_random_categorical(s, wv_random_key(s, 1), wv_broadcast_to(s, logits, WV_DIMS(DRAWS, 4)), 1);
  assert_ok(wv_eval(&drawn, 1));
  for (int i = 0; i < 4; i++) assert_count(wv_equal(s, drawn, wv_int(s, i)), DRAWS, shares[i]);
}

static void large_logits_keep_their_differences(void **state) {
  const double even[] = {0.25, 0.25, 0.25, 0.25}, total = 3 + M_E,
               leaning[] = {1 / total, M_E / total, 1 / total, 1 / total};
  assert_shares(FLOATS(-1e9F, -1e9F, -1e9F, -1e9F), even);
  assert_shares(FLOATS(1e7F, 1e7F + 1, 1e7F, 1e7F), leaning);
  assert_shares(VECTOR(double, WV_FLOAT64, 1e300, 1e300, 1e300, 1e300), even);
  assert_shares(VECTOR(int32_t, WV_INT32, 1700000000, 1700000001, 1700000000, 1700000000), leaning);
  assert_shares(FLOATS(INFINITY, 1e30F, -INFINITY, INFINITY), (double[]){0.5, 0, 0, 0.5});
}

static void a_row_with_nothing_to_draw_from_is_an_error(void **state) {
  static const char message[] = "random_categorical: a row of logits has a NaN, or nothing but -inf";
  wv_array *key = wv_random_key(s, 1);
  wv_array *rows[] = {FLOATS(0, 1, -INFINITY, -INFINITY), FLOATS(0, NAN, 1, 2)};
  for (size_t i = 0; i < COUNT_OF(rows); i++) {
    wv_array *drawn = wv_random_categorical(s, key, wv_reshape(s, rows[i], WV_DIMS(2, 2)), 1);
    wv_array *dependant = wv_take(s, FLOATS(1, 2), drawn, 0),
             *other = wv_random_categorical(s, key, FLOATS(-INFINITY, 3), 0);
    assert_int_equal(wv_status_of(drawn), WV_OK);
    assert_fails(wv_eval(WV_ARRAYS(other, dependant)), WV_ERR_VALUE, message);
    assert_error(wv_exp(s, dependant), WV_ERR_VALUE, message);
    assert_values(other, 1);
  }
  assert_string_equal(wv_status_name(WV_ERR_VALUE), "WV_ERR_VALUE");
}

/* Each draw is the largest of the logits plus Gumbel noise, here from all 64 bits of the generator. Noise
 * from 24 bits ends at 16.6, and would seldom lift one of the unlikely classes above the first. */
static void many_unlikely_classes_get_their_share(void **state) {
  enum { CLASSES = 1 << 20, DRAWS = 64, GAP = 16 };
  wv_array *key = wv_random_key(s, 3),
           *is_first = wv_equal(s, wv_arange_int(s, 0, CLASSES, 1, WV_INT32), wv_int(s, 0));
  wv_array *logits =
      wv_broadcast_to(s, wv_where(s, is_first, wv_float(s, GAP), wv_float(s, 0)), WV_DIMS(DRAWS, CLASSES));
  wv_array *rest = wv_bitwise_invert(s, wv_random_bits(s, key, wv_shape(logits), WV_UINT64));
  wv_array *waiting =
      wv_negative(s, wv_log1p(s, wv_multiply(s, wv_astype(s, rest, WV_FLOAT64), wv_float(s, -0x1p-64))));
  wv_array *wanted = wv_argmax(s, wv_subtract(s, logits, wv_log(s, waiting)), 1, false);
  assert_values(wv_array_equal(s, wv_random_categorical(s, key, logits, 1), wanted, false), 1);
  assert_values(wv_any(s, wanted, WV_ALL_AXES, false), 1);
}

static void tiny_probabilities(void **state) {
  const double probabilities[] = {1e-12, 1e-6};
  for (size_t i = 0; i < COUNT_OF(probabilities); i++)
    assert_count(wv_random_bernoulli(s, wv_random_key(s, 0), wv_float(s, probabilities[i]), WV_DIMS(1 << 28)),
                 1 << 28, probabilities[i]);
}

static void a_scalar_probability_near_one_is_not_rounded_to_it(void **state) {
  wv_array *drawn = wv_random_bernoulli(s, wv_random_key(s, 0), wv_float(s, 1 - 0x1p-25), WV_DIMS(1 << 28));
  assert_values(wv_all(s, drawn, WV_ALL_AXES, false), 0); /* 8 are expected to be false */
}

static void a_uniform_range_may_be_as_wide_as_its_dtype(void **state) {
  wv_array *drawn = wv_random_uniform(s, wv_random_key(s, 0), -3e38, 3e38, WV_DIMS(10000), WV_FLOAT32);
  assert_count(wv_greater(s, drawn, wv_float(s, 1.5e38)), 10000, 0.25);
  assert_count(wv_less(s, drawn, wv_float(s, -1.5e38)), 10000, 0.25);
}

int main(void) {
  if (!wv_device_available(NULL)) return SKIPPED;
  const struct CMUnitTest tests[] = {DEVICE_TEST(large_logits_keep_their_differences),
                                     DEVICE_TEST(a_row_with_nothing_to_draw_from_is_an_error),
                                     DEVICE_TEST(many_unlikely_classes_get_their_share),
                                     DEVICE_TEST(tiny_probabilities),
                                     DEVICE_TEST(a_scalar_probability_near_one_is_not_rounded_to_it),
                                     DEVICE_TEST(a_uniform_range_may_be_as_wide_as_its_dtype)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
