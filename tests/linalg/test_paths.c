/* Who does a simulated card's factorisations, and that they are right whoever does.
 *
 * usage: test_paths library|host|stuck
 *   host: rocSOLVER is absent or fails its trial. stuck: its iterations do not converge. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backend/cpu/lapack.h"
#include "backend/registry.h"
#include "backend/rocm/platform/platform.h"
#include "matrices.h"

static const char *mode;

static int64_t launches(wvi_kernel_family family) {
  wvi_device *device = NULL;
  assert_ok(wvi_device_find(NULL, &device));
  return (int64_t)wvi_gpu_of(device)->launches[family];
}

/* Checks a solve, and returns how many launches of a family it took. */
static int64_t solve_takes(wvi_kernel_family family, int64_t count, int64_t n) {
  const int64_t before = launches(family);
  const matrices a = scaled(random_matrices(count, n, n, WV_FLOAT32), 1, 9),
                 b = random_matrices(count, n, 1, WV_FLOAT32);
  assert_near(product(a, matrices_of(wv_solve(s, array_of(a, WV_FLOAT32, 2), array_of(b, WV_FLOAT32, 0)))), b,
              1e-5);
  forget_matrices();
  return launches(family) - before;
}

static void small_matrices_do_not_load_the_library(void **state) {
  assert_int_equal(solve_takes(WVI_FAMILY_LINALG_HELD, 5, 8), 1);
  assert_false(wvi_library_find_loaded(&(wvi_library){0}, "librocsolver."));
}

static void larger_ones_go_to_it_if_it_works(void **state) {
  const bool works = strcmp(mode, "host") != 0;
  assert_int_equal(solve_takes(WVI_FAMILY_SOLVER, 2, 9), works);
  assert_int_equal(solve_takes(works ? WVI_FAMILY_SOLVER : WVI_FAMILY_LINALG, 128, 9), 1);
  setenv("HIPSIM_FAIL", "rocsolver_sgetrs_strided_batched:1", 1);
  assert_int_equal(solve_takes(WVI_FAMILY_SOLVER, 2, 9), 0);
  assert_int_equal(solve_takes(WVI_FAMILY_SOLVER, 2, 9), works);
  unsetenv("HIPSIM_FAIL");
}

static void the_host_finishes_what_it_cannot(void **state) {
  const matrices a = identities(2, 9), expected = zeros(2, 1, 9);
  EACH(expected, b, i, j) AT(a, b, j, j) = -1 - (double)j, AT(expected, b, 0, j) = 9 - (double)j;
  const int64_t before = launches(WVI_FAMILY_SOLVER);
  assert_near(matrices_of(wv_svdvals(s, array_of(a, WV_FLOAT32, 0))), expected, 1e-6);
  assert_near(matrices_of(wv_eigvalsh(s, array_of(a, WV_FLOAT32, 0))), scaled(expected, -1, 0), 1e-6);
  assert_int_equal(launches(WVI_FAMILY_SOLVER) - before, strcmp(mode, "library") == 0 ? 2 : 0);
  assert_fails(wv_eval(WV_ARRAYS(wv_cholesky(s, array_of(a, WV_FLOAT32, 0), false))), WV_ERR_VALUE,
               "cholesky: *");
  forget_matrices();
}

int main(int argc, char **argv) {
  if (argc != 2) return EXIT_FAILURE;
  mode = argv[1];
  const wvi_lapack *lapack;
  if (wvi_lapack_find(&lapack) != WV_OK) return puts(wv_last_error()), SKIPPED;
  const struct CMUnitTest tests[] = {DEVICE_TEST(small_matrices_do_not_load_the_library),
                                     DEVICE_TEST(larger_ones_go_to_it_if_it_works),
                                     DEVICE_TEST(the_host_finishes_what_it_cannot)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
