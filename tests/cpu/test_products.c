/* Products beside the rest of the process: OpenBLAS's own setting, threads and fork. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "backend/cpu/routines/matmul.h"
#include "tests/core/checks.h"

enum { SIDE = 200, THREADS = 4 };

static void *openblas(int mode) { return dlopen("libopenblas.so.0", RTLD_LAZY | mode); }

/* Whether a product with the identity gives the other operand back. */
static bool multiplies(int64_t rows) {
  wv_scope *own = wv_scope_open("cpu");
  wv_array *a = wv_reshape(own, wv_arange(own, 0, (double)rows * SIDE, 1, WV_FLOAT32), WV_DIMS(rows, SIDE));
  double same = 0;
  const wv_status status = wv_item(
      wv_array_equal(own, wv_matmul(own, a, wv_eye(own, SIDE, SIDE, 0, WV_FLOAT32)), a, false), &same);
  return wv_scope_close(own) == WV_OK && status == WV_OK && same == 1;
}

static void only_a_large_product_loads_the_library(void **state) {
  assert_true(multiplies(1) && multiplies(20));
  assert_null(openblas(RTLD_NOLOAD));
  assert_true(multiplies(SIDE));
  const bool loaded = openblas(RTLD_NOLOAD);
  if (getenv("WEAVE_BLAS"))
    assert_false(loaded);
  else if (!loaded && !openblas(0))
    skip();
  else
    assert_true(loaded);
}

static void *multiply_often(void *all_right) {
  for (int i = 0; i < 3; i++) *(bool *)all_right &= multiplies(SIDE);
  return NULL;
}

static void threads_multiply_at_once_and_leave_its_setting(void **state) {
  void *library = openblas(RTLD_NOLOAD);
  if (library) ((void (*)(int))dlsym(library, "openblas_set_num_threads"))(3);
  int (*get_threads)(void) = library ? (int (*)(void))dlsym(library, "openblas_get_num_threads") : NULL;
  const int before = get_threads ? get_threads() : 0;
  pthread_t threads[THREADS];
  bool right[THREADS];
  for (int i = 0; i < THREADS; i++) {
    right[i] = true;
    assert_int_equal(pthread_create(&threads[i], NULL, multiply_often, &right[i]), 0);
  }
  for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
  for (int i = 0; i < THREADS; i++) assert_true(right[i]);
  if (get_threads) assert_int_equal(get_threads(), before);
}

static void a_child_and_its_parent_go_on(void **state) {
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
    const wvi_product_plan alone = wvi_plan_product(&p, false, 1);
    for (size_t threads = 2; threads <= 64; threads++) {
      const wvi_product_plan shared = wvi_plan_product(&p, false, threads);
      assert_true(shared.form == alone.form && shared.depth == alone.depth &&
                  shared.part_depth == alone.part_depth);
    }
  }
}

static void the_library_is_given_no_size_beyond_32_bits(void **state) {
  const int64_t huge = INT64_C(1) << 33;
  wvi_product p = {.m = huge,
                   .n = 64,
                   .k = huge,
                   .batches = 1,
                   .dtype = WV_FLOAT32,
                   .a = {.dtype = WV_FLOAT32, .row = huge, .column = 1},
                   .b = {.dtype = WV_FLOAT32, .row = 64, .column = 1}};
  wvi_product_plan plan = wvi_plan_product(&p, true, 1);
  assert_true(plan.copies_a && !plan.copies_b && plan.rows <= INT32_MAX && plan.depth <= INT32_MAX);
  p.a.row = p.k = 64;
  plan = wvi_plan_product(&p, true, 1);
  assert_true(!plan.copies_a && plan.rows <= INT32_MAX);
  p.m = 64, p.b.row = p.n = huge;
  assert_false(wvi_product_suits_blas(&p));
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(only_a_large_product_loads_the_library),
                                     cmocka_unit_test(threads_multiply_at_once_and_leave_its_setting),
                                     cmocka_unit_test(a_child_and_its_parent_go_on),
                                     cmocka_unit_test(threads_do_not_change_how_sums_are_cut),
                                     cmocka_unit_test(the_library_is_given_no_size_beyond_32_bits)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
