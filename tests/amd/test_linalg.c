/* The kernels of linear algebra compile for a target, and use no scratch memory: the largest that each op
 * holds in registers, those that work in memory, and the steps around a library.
 *
 * usage: test_linalg TARGET [all] */
#include "backend/rocm/routines/linalg.h"
#include "code_object.h"
#include "testing.h"
#include "tools/offline.h"

static wvi_gpu *gpu;
static bool all;
static int kernel_count, spilling_count;

static wv_status inspect(void *argument, const wvi_program *program, const wvi_code *code) {
  (void)argument;
  kernel_count++;
  if (gpu->card.nvidia) return WV_OK;
  const long scratch = code_metadata(code, ".private_segment_fixed_size"),
             spills = code_metadata(code, ".vgpr_spill_count") + code_metadata(code, ".sgpr_spill_count");
  if (scratch || spills)
    printf("%s has %ld bytes of scratch and %ld spills\n", program->name, scratch, spills);
  spilling_count += scratch || spills;
  return WV_OK;
}

/* Without `all`, each op takes one dtype. */
#define EACH_KERNEL                                                                                          \
  for (int op = WVI_LU; op < WVI_EIG; op++)                                                                  \
    for (int dtype = WV_FLOAT32; dtype <= WV_COMPLEX128; dtype++)                                            \
      if (all || dtype == WV_FLOAT32 + (op + 3) % 4)

static wvi_linalg_problem problem_of(int op, int dtype, int m, int n) {
  return (wvi_linalg_problem){.op = op, .dtype = dtype, .count = 1, .m = m, .n = n, .columns = n};
}

TEST(matrices_in_registers) {
  EACH_KERNEL {
    for (int m = WVI_SMALL_MATRIX, done = 0; m > 0 && (all || !done); m--) {
      for (int n = m; n > (all && (op == WVI_LU || op == WVI_QR || op == WVI_SVD) ? 0 : m - 1); n--) {
        const wvi_linalg_problem p = problem_of(op, dtype, m, n);
        if (wvi_gpu_holds_matrices(&p) && ++done) assert_ok(wvi_gpu_small_matrices(gpu, &p));
      }
    }
  }
  assert_true(kernel_count >= WVI_EIG);
}

TEST(matrices_in_memory) {
  EACH_KERNEL {
    const wvi_linalg_problem p = problem_of(op, dtype, WVI_GPU_SMALL_MATRIX, WVI_GPU_SMALL_MATRIX);
    if (all || op == WVI_SOLVE || op == WVI_SVD) assert_ok(wvi_gpu_small_matrices(gpu, &p));
  }
}

TEST(steps_around_a_library) {
  for (int dtype = all ? WV_FLOAT32 : WV_COMPLEX128; dtype <= WV_COMPLEX128; dtype++) {
    const wvi_linalg_problem p = problem_of(WVI_LU, dtype, 9, 9);
    assert_ok(wvi_gpu_linalg_step(gpu, WVI_SCREEN, &p, &(wvi_linalg_staging){0}, NULL));
  }
}

TEST(none_of_those_spills) { assert_int_equal(spilling_count, 0); }

int main(int argc, char **argv) {
  if (argc < 2) return EXIT_FAILURE;
  all = argc > 2;
  if (offline_open(&(offline_options){.target = argv[1], .on_kernel = inspect}, &gpu) != WV_OK) {
    puts(wv_last_error());
    return EXIT_FAILURE;
  }
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(matrices_in_registers), cmocka_unit_test(matrices_in_memory),
      cmocka_unit_test(steps_around_a_library), cmocka_unit_test(none_of_those_spills)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
