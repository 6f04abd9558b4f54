/* Compiles the custom kernels of tests/interop with a vendor's compiler.
 *
 * usage: test_custom TARGET */
#define CHECK_VALUES(a, ...) ((void)sizeof((double[]){__VA_ARGS__}), assert_ok(wv_eval(WV_ARRAYS(a))))
#include "code_object.h"
#include "tests/interop/kernels.h"
#include "tools/offline.h"

static const char *device;

/* The wrapper's lists of sizes and strides must stay in registers. */
static wv_status expect_no_scratch(void *target, const wvi_program *program, const wvi_code *code) {
  const bool amd = strncmp(target, "gfx", 3) == 0;
  if (!amd || code_metadata(code, ".private_segment_fixed_size") == 0) return WV_OK;
  return WVI_FAIL(WV_ERR_DEVICE, "%s uses scratch memory", program->name);
}

static int open_offline_scope(void **state) {
  s = wv_scope_open(device);
  return 0;
}

#define OFFLINE_TEST(function) cmocka_unit_test_setup_teardown(function, open_offline_scope, close_scope)

int main(int argc, char **argv) {
  wvi_gpu *gpu = NULL;
  if (argc != 2) return 1;
  assert_ok(offline_open(
      &(offline_options){.target = argv[1], .on_kernel = expect_no_scratch, .argument = argv[1]}, &gpu));
  device = gpu->device.name;
  const struct CMUnitTest tests[] = {
      OFFLINE_TEST(views_arrive_with_their_strides), OFFLINE_TEST(values_convert_and_scalars_are_exact),
      OFFLINE_TEST(threads_work_together), OFFLINE_TEST(the_math_library_is_there),
      OFFLINE_TEST(a_compile_error_has_the_users_line)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
