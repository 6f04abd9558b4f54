/* Formulas with short axes get an unrolled loop, whose bits are those of the tiles. A kernel's first launches
 * take turns between its forms, so each formula is evaluated until it has run in both. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <weave/short.h>

#include "backend/cpu/native/builder.h"
#include "base/stopwatch.h"
#include "launch.h"

enum {
  ROWS = 201,
  COLUMNS = 150,
  DEPTH = 6,
  COUNT = ROWS * COLUMNS * DEPTH,
  MOST_RESULTS = 6 * COUNT,
  FORMS = 3
};

typedef wv_array *formula(wv_scope *s, wv_array *a);

#define PART(key) wv_index(s, a, "..., " key)

/* Differences and sums in turn, of products that are used twice and so are rounded. */
static wv_array *butterflies(wv_scope *s, wv_array *a) {
  wv_array *left = wv_multiply(s, PART("0"), PART("2")), *right = wv_multiply(s, PART("1"), PART("3"));
  return wv_stack(s,
                  WV_ARRAYS(wv_multiply(s, wv_subtract(s, left, PART("4")), left),
                            wv_multiply(s, wv_add(s, right, PART("5")), right)),
                  -1);
}

static wv_array *scaled_sums(wv_scope *s, wv_array *a) {
  return wv_sum(s, wv_multiply(s, a, 0.125), WV_DIMS(-1), false);
}

static wv_array *ragged_join(wv_scope *s, wv_array *a) {
  return wv_concatenate(s, WV_ARRAYS(PART(":5"), wv_power(s, PART("1:3"), 3), PART("5:"), PART("::-2")), -1);
}

static wv_array *cross_products(wv_scope *s, wv_array *a) { return wv_cross(s, PART(":3"), PART("3:"), -1); }

static wv_array *outer_products(wv_scope *s, wv_array *a) {
  return wv_multiply(s, PART("None"), PART("None, 1:"));
}

static wv_array *less_their_sums(wv_scope *s, wv_array *a) {
  return wv_subtract(s, a, wv_sum(s, a, WV_DIMS(-1), true));
}

static wv_array *window_means(wv_scope *s, wv_array *a) {
  wv_array *picture = wv_reshape(s, wv_index(s, a, "1:"), WV_DIMS(ROWS / 2, 2, COLUMNS * DEPTH / 4, 4));
  return wv_mean(s, picture, WV_DIMS(1, 3), false);
}

static wv_array *window_maxima(wv_scope *s, wv_array *a) {
  wv_array *rows = wv_windows(s, wv_reshape(s, a, WV_DIMS(ROWS, -1)), 0, 3, 2);
  return wv_max(s, wv_windows(s, rows, 1, 3, 2), WV_DIMS(2, 3), false);
}

static wv_array *triangle(wv_scope *s, wv_array *a) {
  return wv_tril(s, wv_reshape(s, a, WV_DIMS(-1, 201)), -3);
}

static wv_array *interleaved_bytes(wv_scope *s, wv_array *a) {
  wv_array *planes = wv_reshape(s, wv_clip(s, wv_multiply(s, a, 50), -200, 200), WV_DIMS(3, -1));
  return wv_astype(s, wv_swapaxes(s, planes, 0, 1), WV_INT8);
}

/* Numbers that round, some so small that their halves do, and a few special ones. */
static double value_at(size_t i) {
  static const double specials[] = {0, -0.0, INFINITY, -INFINITY, NAN};
  const double number = random_below(1 << 30) * 0x1p-27 - 4;
  return i % 97 == 0                      ? specials[random_below(5)]
         : i / (4 * COLUMNS * DEPTH) == 3 ? ldexp(number, -128)
                                          : number;
}

/* Gives the number of results. The stopwatch names the compiled form that made them, if any did. */
static size_t evaluate(formula *f, wv_array *a, double *out, wvi_stopwatch *watch) {
  wv_scope *s = wv_scope_open("cpu");
  wv_array *y = wv_contiguous(s, f(s, a));
  wvi_stopwatch_start(watch);
  assert_int_equal(wv_eval(&y, 1), WV_OK);
  (void)wvi_stopwatch_stop(watch);
  const size_t count = (size_t)wv_size(y);
  assert_int_equal(wv_read(y, out, count, WV_FLOAT64), WV_OK);
  assert_int_equal(wv_scope_close(s), WV_OK);
  return count;
}

static void check(formula *f, wv_array *a) {
  static double unrolled[MOST_RESULTS], tiled[MOST_RESULTS];
  bool has_unrolled = false, has_tiled = false;
  size_t count = 0;
  for (int turn = 0; turn < FORMS && !(has_unrolled && has_tiled); turn++) {
    wvi_stopwatch watch;
    count = evaluate(f, a, has_unrolled ? tiled : unrolled, &watch);
    has_tiled = has_unrolled && !watch.launches;
    has_unrolled |= watch.launches && strcmp(watch.kernel, "unrolled") == 0;
  }
  if (!has_tiled) fail_msg("%s did not run in both forms", wv_dtype_name(wv_dtype_of(a)));
  for (size_t i = 0; i < count; i++)
    if (isnan(tiled[i]) ? !isnan(unrolled[i])
                        : tiled[i] != unrolled[i] || !signbit(tiled[i]) != !signbit(unrolled[i]))
      fail_msg("%s: element %zu is %a, not %a", wv_dtype_name(wv_dtype_of(a)), i, unrolled[i], tiled[i]);
}

static void both_forms_agree(void **state) {
  static const wv_dtype dtypes[] = {WV_FLOAT32, WV_FLOAT64, WV_BFLOAT16, WV_INT16};
  static double values[COUNT];
  for (size_t i = 0; i < COUNT; i++) values[i] = value_at(i);
  for (size_t d = 0; d < sizeof dtypes / sizeof *dtypes; d++) {
    wv_scope *s = wv_scope_open("cpu");
    wv_array *a = wv_astype(s, wv_from_host(s, values, WV_DIMS(ROWS, COLUMNS, DEPTH), WV_FLOAT64), dtypes[d]);
    assert_int_equal(wv_eval(&a, 1), WV_OK);
    check(*(formula **)*state, a);
    assert_int_equal(wv_scope_close(s), WV_OK);
  }
}

#define FORMULA(f)                                                                                           \
  {                                                                                                          \
#f, both_forms_agree, NULL, NULL, (void *)&(formula *) { f }                                             \
  }

int main(void) {
  setenv("WEAVE_JIT", "wait", 1);
  setenv("WEAVE_CACHE_DIR", "/dev/null", 1);
  if (variant_is_missing() || !wvi_can_build()) return SKIPPED;
  const struct CMUnitTest tests[] = {
      FORMULA(butterflies),     FORMULA(ragged_join),      FORMULA(cross_products), FORMULA(outer_products),
      FORMULA(less_their_sums), FORMULA(window_means),     FORMULA(window_maxima),  FORMULA(triangle),
      FORMULA(scaled_sums),     FORMULA(interleaved_bytes)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
