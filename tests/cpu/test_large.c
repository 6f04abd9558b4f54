/* Launches large enough for bands, streamed stores, packed operands and shared rows. */
#include <math.h>

#include "launch.h"

typedef struct {
  int64_t rows, length;
  wv_dtype dtype;
  bool by_columns; /* how the load lies */
} shape;

typedef struct {
  test_launch *t;
  int64_t strides[2];
  int value;
} formula;

/* Small whole numbers, with no short period. */
static double element(int64_t i, int64_t j) {
  return (double)((uint32_t)(i * 7919 + j) * 2654435761U >> 29) - 4;
}
static double factor(int64_t i) { return (double)(i % 3 + 1); }
static double term(int64_t j) { return (double)(j % 251 % 5); }
static double expected(int64_t i, int64_t j) { return element(i, j) * factor(i) + term(j); }

/* element * factor + term, with a term that is not dense. */
static formula start(shape s, int reduced_rank) {
  formula f = {launch_create(2 - reduced_rank, reduced_rank, (int64_t[]){s.rows, s.length}),
               {s.by_columns ? 1 : s.length, s.by_columns ? s.rows : 1},
               0};
  const int x = add_load(f.t, s.dtype, f.strides), row = add_load(f.t, s.dtype, (int64_t[]){1, 0});
  const int64_t gap = s.length > 4096 ? 1 : 3;
  const int column = add_load(f.t, s.dtype, (int64_t[]){0, gap});
  for (int64_t j = 0; j < s.length; j++) set_element(f.t, column, gap * j, term(j));
  for (int64_t i = 0; i < s.rows; i++) {
    set_element(f.t, row, i, factor(i));
    for (int64_t j = 0; j < s.length; j++)
      set_element(f.t, x, i * f.strides[0] + j * f.strides[1], element(i, j));
  }
  f.value =
      wvi_dtypes[s.dtype].compute == WV_FLOAT32
          ? add_step(f.t, WVI_OP_FMA, s.dtype, x, row, column)
          : add_step(f.t, WVI_OP_ADD, s.dtype, add_step(f.t, WVI_OP_MULTIPLY, s.dtype, x, row, 0), column, 0);
  return f;
}

static void expect(const formula *f, int store, int64_t offset, double value) {
  const double got = get_element(f->t, store, offset);
  if (got != value)
    fail_msg("(%ld,%ld), step %d at %ld: %g, not %g", (long)f->t->sizes[0], (long)f->t->sizes[1], store,
             (long)offset, got, value);
}

static void maps_are_right(void **state) {
  (void)state;
  static const shape shapes[] = {{2051, 1056, WV_FLOAT32, false}, {33100, 127, WV_FLOAT16, false},
                                 {3, 700032, WV_FLOAT32, false},  {4100, 1024, WV_BFLOAT16, false},
                                 {1501, 1403, WV_FLOAT32, true},  {1100, 1001, WV_INT64, false}};
  for (size_t n = 0; n < sizeof shapes / sizeof *shapes; n++) {
    const shape s = shapes[n];
    const formula f = start(s, 0);
    const int store = add_store(f.t, f.value, s.dtype, NULL);
    launch_run(f.t, 2);
    for (int64_t i = 0; i < s.rows; i++)
      for (int64_t j = 0; j < s.length; j++) expect(&f, store, i * s.length + j, expected(i, j));
    launch_destroy(f.t);
  }
}

static void folds_are_right(void **state) {
  (void)state;
  static const shape shapes[] = {{2107, 1003, WV_BFLOAT16, false},
                                 {2, 1100001, WV_FLOAT32, false},
                                 {1003, 2107, WV_FLOAT16, true},
                                 {3, 710001, WV_FLOAT32, true},
                                 {180001, 12, WV_FLOAT32, false}};
  for (size_t n = 0; n < sizeof shapes / sizeof *shapes; n++) {
    const shape s = shapes[n];
    const formula f = start(s, 1);
    int sum = add_step(f.t, WVI_OP_SUM, WV_FLOAT32, f.value, 0, 0);
    int least = add_step(f.t, WVI_OP_MIN, WV_FLOAT32, f.value, 0, 0);
    sum = add_store(f.t, sum, WV_FLOAT32, (int64_t[]){1, 0});
    least = add_store(f.t, least, WV_FLOAT32, (int64_t[]){1, 0});
    launch_run(f.t, 2);
    for (int64_t i = 0; i < s.rows; i++) {
      double total = 0, lowest = INFINITY;
      for (int64_t j = 0; j < s.length; j++) total += expected(i, j), lowest = fmin(lowest, expected(i, j));
      expect(&f, sum, i, total);
      expect(&f, least, i, lowest);
    }
    launch_destroy(f.t);
  }
}

/* The sum of `rows` rows of 2^26 / rows equal values, which take little memory by a stride of 0. */
static double long_sum(double value, int64_t rows, bool by_columns) {
  const int64_t run = 32768 / (by_columns ? rows : 1);
  test_launch *t = launch_create(1, 2, (int64_t[]){rows, (1 << 26) / rows / run, run});
  const int x = add_load(t, WV_FLOAT32, by_columns ? (int64_t[]){1, 0, rows} : (int64_t[]){0, 0, 1});
  for (int64_t i = 0; i < 32768; i++) set_element(t, x, i, value);
  const int store =
      add_store(t, add_step(t, WVI_OP_SUM, WV_FLOAT32, x, 0, 0), WV_FLOAT32, (int64_t[]){1, 0, 0});
  launch_run(t, 2);
  const double sum = get_element(t, store, rows - 1);
  launch_destroy(t);
  return sum;
}

static void long_sums_stay_accurate(void **state) {
  (void)state;
  assert_true(long_sum(1, 1, false) == 1 << 26);
  assert_true(fabs(long_sum(0.1F, 1, false) / (0.1F * (1 << 26)) - 1) < 2e-6);
  assert_true(fabs(long_sum(0.1F, 16, true) / (0.1F * (1 << 22)) - 1) < 2e-6);
}

int main(void) {
  if (variant_is_missing()) return SKIPPED;
  const struct CMUnitTest tests[] = {cmocka_unit_test(maps_are_right), cmocka_unit_test(folds_are_right),
                                     cmocka_unit_test(long_sums_stay_accurate)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
