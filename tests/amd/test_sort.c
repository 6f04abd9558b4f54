/* The sort's kernels compile for a target, and keep everything in registers.
 *
 * usage: test_sort TARGET [all] */
#include "backend/rocm/routines/sort_kernels.h"
#include "code_object.h"
#include "testing.h"
#include "tools/offline.h"

static wvi_gpu *gpu;
static bool all_dtypes;
static int kernel_count;

static wv_status inspect(void *argument, const wvi_program *program, const wvi_code *code) {
  (void)argument;
  kernel_count++;
  if (gpu->card.nvidia) return WV_OK;
  const long scratch = code_metadata(code, ".private_segment_fixed_size"),
             spills = code_metadata(code, ".vgpr_spill_count") + code_metadata(code, ".sgpr_spill_count");
  const long lds = code_metadata(code, ".group_segment_fixed_size");
  if (scratch == 0 && spills == 0 && lds <= 32768) return WV_OK;
  return WVI_FAIL(WV_ERR_DEVICE, "%s has %ld bytes of scratch, %ld spills and %ld bytes of LDS",
                  program->name, scratch, spills, lds);
}

static void compile(wv_dtype dtype, int64_t length, bool indices) {
  wv_scope *s = wv_scope_open(gpu->device.name);
  void *zeros = calloc((size_t)length, 16);
  assert_ok(wv_eval(
      WV_ARRAYS((indices ? wv_argsort : wv_sort)(s, wv_from_host(s, zeros, WV_DIMS(length), dtype), 0))));
  free(zeros);
  assert_ok(wv_scope_close(s));
}

TEST(rows_in_lds) {
  for (wv_dtype dtype = 0; dtype <= WV_COMPLEX128; dtype++)
    if (all_dtypes || dtype == WV_FLOAT16 || dtype == WV_COMPLEX128) {
      compile(dtype, 10, false);
      compile(dtype, 1000, false);
    }
  assert_true(kernel_count >= 4);
}

TEST(passes) {
  for (wv_dtype dtype = 0; dtype <= WV_COMPLEX128; dtype++)
    for (int indices = !all_dtypes; indices < 2; indices++)
      if (all_dtypes || dtype == WV_FLOAT32 || dtype == WV_COMPLEX128) compile(dtype, 5000, indices);
}

TEST(kernels_around_the_module) {
  const wvi_sort_task task = {.gpu = gpu, .dtype = WV_FLOAT64, .rows = 1, .length = 5000, .digits = 8};
  assert_ok(wvi_sort_decode(&task, NULL, NULL));
  assert_ok(wvi_sort_restore(&task, NULL, NULL));
}

TEST(wide_indices) {
  gpu->card.max_blocks = 3;
  compile(WV_INT32, 200000, true);
  compile(WV_INT32, 5000, false);
}

int main(int argc, char **argv) {
  if (argc < 2) return EXIT_FAILURE;
  all_dtypes = argc > 2;
  if (offline_open(&(offline_options){.target = argv[1], .on_kernel = inspect}, &gpu) != WV_OK) {
    puts(wv_last_error());
    return EXIT_FAILURE;
  }
  const struct CMUnitTest tests[] = {cmocka_unit_test(rows_in_lds), cmocka_unit_test(passes),
                                     cmocka_unit_test(kernels_around_the_module),
                                     cmocka_unit_test(wide_indices)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
