/* Products at the edges of their tiles, panels and blocks, and beside threads and fork. */
#include <complex.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "backend/cpu/loops.h"
#include "backend/cpu/routines/matmul.h"
#include "tests/core/checks.h"

enum { SIDE = 200, THREADS = 4 };

/* Whether a product with the identity gives the other operand back. */
static bool multiplies(int64_t rows) {
  wv_scope *own = wv_scope_open("cpu");
  wv_array *a = wv_reshape(own, wv_arange(own, 0, (double)rows * SIDE, 1, WV_FLOAT32), WV_DIMS(rows, SIDE));
  double same = 0;
  const wv_status status = wv_item(
      wv_array_equal(own, wv_matmul(own, a, wv_eye(own, SIDE, SIDE, 0, WV_FLOAT32)), a, false), &same);
  return wv_scope_close(own) == WV_OK && status == WV_OK && same == 1;
}

/* Random values of -1, 0 and 1, whose sums are exact. */
static double complex *random_units(int64_t count, bool imaginary) {
  static uint32_t state = 1;
  double complex *units = malloc((size_t)count * sizeof *units);
  for (int64_t i = 0; i < count; i++) {
    state = state * 1664525 + 1013904223;
    units[i] = (int)((state >> 8) % 3) - 1 + (imaginary ? (int)((state >> 20) % 3) - 1 : 0) * I;
  }
  return units;
}

typedef enum { DENSE_ROWS, DENSE_COLUMNS, BACKWARDS, LAYOUT_COUNT } layout;

static wv_array *laid_out(wv_scope *own, const double complex *values, wv_dims shape, wv_dtype dtype,
                          layout how) {
  wv_array *a = wv_from_host(own, values, shape, WV_COMPLEX128);
  if (dtype != WV_COMPLEX64 && dtype != WV_COMPLEX128) a = wv_real(own, a);
  for (int side = 0; side < 2; side++) {
    if (how == DENSE_COLUMNS) a = wv_transpose(own, a, WV_DIMS(1, 0));
    if (how == BACKWARDS) a = wv_flip(own, a, WV_ALL_AXES);
    if (side == 0) a = wv_contiguous(own, wv_astype(own, a, dtype));
    assert_ok(wv_eval(&a, 1));
  }
  return a;
}

/* Each row of the result is weighed, and so is checked in time that is only quadratic: (a b) w = a (b w). */
static void check_product(wv_dtype dtype, int64_t m, int64_t k, int64_t n, unsigned layouts) {
#ifdef __SANITIZE_ADDRESS__
  static unsigned calls;
  if (calls++ % 7) return; /* all of them would take minutes */
#endif
  const bool imaginary = dtype == WV_COMPLEX64 || dtype == WV_COMPLEX128;
  double complex *a = random_units(m * k, imaginary), *b = random_units(k * n, imaginary);
  double complex *c = malloc((size_t)(m * n) * sizeof *c), *weighed_b = calloc((size_t)k, sizeof *c);
  wv_scope *own = wv_scope_open("cpu");
  wv_array *product =
      wv_matmul(own, laid_out(own, a, WV_DIMS(m, k), dtype, layouts % LAYOUT_COUNT),
                laid_out(own, b, WV_DIMS(k, n), dtype, layouts / LAYOUT_COUNT % LAYOUT_COUNT));
  assert_ok(wv_read(product, c, (size_t)(m * n), WV_COMPLEX128));
  assert_ok(wv_scope_close(own));
  for (int64_t i = 0; i < k * n; i++) weighed_b[i / n] += b[i] * (double)(1 + i % n);
  for (int64_t i = 0; i < m; i++) {
    double complex difference = 0;
    for (int64_t j = 0; j < n; j++) difference += c[i * n + j] * (double)(1 + j);
    for (int64_t j = 0; j < k; j++) difference -= a[i * k + j] * weighed_b[j];
    if (difference != 0)
      fail_msg("%s (%d,%d) @ (%d,%d), layouts %u: row %d", wv_dtype_name(dtype), (int)m, (int)k, (int)k,
               (int)n, layouts, (int)i);
  }
  free(a), free(b), free(c), free(weighed_b);
}

static const wv_dtype types[] = {WV_FLOAT32,    WV_FLOAT64, WV_FLOAT16, WV_COMPLEX64,
                                 WV_COMPLEX128, WV_INT16,   WV_INT64};

static void the_edges_of_tiles_and_panels(void **state) {
  unsigned layouts = 0;
  for (size_t t = 0; t < COUNT_OF(types); t++)
    for (int64_t n = 2; n <= 131; n++)
      for (int64_t m = 5 + n % 3; m <= 17; m += 3)
        check_product(types[t], m, 1 + (m + n) % 19, n, layouts++ % 10);
}

/* Up to 32 rows stream a matrix of 16-bit floats, in groups of two and three. */
static void several_rows_and_16_bit_floats(void **state) {
  static const int64_t sizes[][3] = {{2, 64, 131},  {3, 70, 64},  {4, 1100, 45},
                                     {7, 33, 1091}, {32, 41, 77}, {33, 41, 77}};
  for (size_t i = 0; i < COUNT_OF(sizes); i++)
    for (unsigned layouts = 0; layouts < LAYOUT_COUNT * LAYOUT_COUNT; layouts++)
      check_product(WV_FLOAT16, sizes[i][0], sizes[i][1], sizes[i][2], layouts);
}

static void the_edges_of_blocks_and_strips(void **state) {
  static const int64_t sizes[][3] = {
      {103, 531, 577}, {1033, 70, 201}, {8, 1100, 1091}, {98, 2100, 37}, {7, 2048, 520}};
  for (size_t t = 0; t < COUNT_OF(types); t++)
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
      for (unsigned layouts = (i + t) % 2; layouts < LAYOUT_COUNT * LAYOUT_COUNT; layouts += 2)
        check_product(types[t], sizes[i][0], sizes[i][1], sizes[i][2], layouts);
}

/* Half of it is mirrored, which must give the bits that a copy of the operand does. */
static void a_matrix_times_its_own_transpose(void **state) {
  static const int64_t sizes[][2] = {{384, 9}, {389, 40}, {1001, 3}};
  static const wv_dtype reals[] = {WV_FLOAT64, WV_FLOAT32, WV_FLOAT16, WV_INT16};
  for (size_t i = 0; i < COUNT_OF(sizes) * COUNT_OF(reals); i++) {
    const int64_t m = sizes[i % 3][0], k = sizes[i % 3][1];
    wv_scope *own = wv_scope_open("cpu");
    wv_array *copies[2];
    for (int c = 0; c < 2; c++) {
      wv_array *values = wv_random_uniform(own, wv_random_key(own, i), -9, 9,
                                           i % 2 ? WV_DIMS(m, k) : WV_DIMS(k, m), WV_FLOAT64);
      copies[c] = wv_astype(own, values, reals[i / 3]);
      assert_ok(wv_eval(&copies[c], 1));
      if (i % 2 == 0) copies[c] = wv_swapaxes(own, copies[c], 0, 1);
    }
    wv_array *mirrored = wv_matmul(own, copies[0], wv_swapaxes(own, copies[0], 0, 1));
    wv_array *plain = wv_matmul(own, copies[0], wv_swapaxes(own, copies[1], 0, 1));
    double same = 0;
    assert_ok(wv_item(wv_array_equal(own, mirrored, plain, false), &same));
    assert_true(same == 1);
    assert_ok(wv_scope_close(own));
  }
}

static void *multiply_often(void *all_right) {
  for (int i = 0; i < 3; i++) *(bool *)all_right &= multiplies(SIDE);
  return NULL;
}

static void threads_multiply_at_once(void **state) {
  pthread_t threads[THREADS];
  bool right[THREADS];
  for (int i = 0; i < THREADS; i++) {
    right[i] = true;
    assert_int_equal(pthread_create(&threads[i], NULL, multiply_often, &right[i]), 0);
  }
  for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
  for (int i = 0; i < THREADS; i++) assert_true(right[i]);
}

static void a_child_and_its_parent_go_on(void **state) {
  if (getenv("UNDER_QEMU")) skip(); /* it cannot start threads in a child of fork */
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(!multiplies(SIDE));
  }
  int status = -1;
  assert_int_equal(waitpid(child, &status, 0), child);
  assert_int_equal(status, 0);
  assert_true(multiplies(SIDE));
}

/* Each element's sum has the same order if k is cut at the same places. */
static void threads_do_not_change_how_sums_are_cut(void **state) {
  static const int64_t sizes[][3] = {
      {1, 768, 2304}, {1, 1 << 24, 1}, {3, 70000, 50}, {20, 100000, 20}, {500, 500, 500}};
  for (size_t i = 0; i < 2 * COUNT_OF(sizes); i++) {
    const int64_t m = sizes[i / 2][0], k = sizes[i / 2][1], n = sizes[i / 2][2];
    const wvi_product p = {.m = m,
                           .n = n,
                           .k = k,
                           .batches = 1,
                           .dtype = WV_FLOAT32,
                           .a = {.dtype = WV_FLOAT32, .row = k, .column = 1},
                           .b = {.dtype = WV_FLOAT32, .row = i % 2 ? 1 : n, .column = i % 2 ? k : 1}};
    const wvi_product_plan alone = wvi_plan_product(&p, 1);
    for (size_t threads = 2; threads <= 64; threads++) {
      const wvi_product_plan shared = wvi_plan_product(&p, threads);
      assert_true(shared.form == alone.form && shared.depth == alone.depth &&
                  shared.part_depth == alone.part_depth);
    }
  }
}

int main(void) {
  const char *wanted = getenv("WEAVE_CPU_ISA");
  if (wanted && strcmp(wanted, wvi_cpu_loops_in_use()->name) != 0) return 77;
  const struct CMUnitTest tests[] = {cmocka_unit_test(the_edges_of_tiles_and_panels),
                                     cmocka_unit_test(several_rows_and_16_bit_floats),
                                     cmocka_unit_test(the_edges_of_blocks_and_strips),
                                     cmocka_unit_test(a_matrix_times_its_own_transpose),
                                     cmocka_unit_test(threads_multiply_at_once),
                                     cmocka_unit_test(a_child_and_its_parent_go_on),
                                     cmocka_unit_test(threads_do_not_change_how_sums_are_cut)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
