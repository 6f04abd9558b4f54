/* Compiles each kernel family in its other form, with 64-bit indices and a grid-stride loop. A card with a
 * tiny grid gets that form at any size.
 *
 * usage: test_wide TARGET */
#include "testing.h"
#include "tools/checks.h"
#include "tools/offline.h"

static wv_status expect_wide(void *argument, const wvi_program *program, const wvi_code *code) {
  (void)argument;
  (void)code;
  /* These have no such form, or do not name it. */
  static const char *const exempt[] = {"sort_compare", "sort_radix", "matmul", "custom",   "compact",
                                       "search",       "fft",        "linalg", "quantize", "dequantize",
                                       "packed",       "conv",       "pool"};
  for (size_t i = 0; i < sizeof exempt / sizeof *exempt; i++)
    if (strncmp(program->name, exempt[i], strlen(exempt[i])) == 0) return WV_OK;
  return strstr(program->name, "_wide") ? WV_OK : WVI_FAIL(WV_ERR_DEVICE, "%s is not wide", program->name);
}

static void every_family_compiles(void **target) {
  wvi_gpu *gpu = NULL;
  assert_ok(offline_open(&(offline_options){.target = *target, .on_kernel = expect_wide}, &gpu));
  gpu->card.max_blocks = 3;
  for (const check *c = checks; c < checks + check_count; c++) {
    if (!(c->flags & CHECK_QUICK)) continue;
    trial t;
    assert_ok(trial_run(&t, c, gpu->device.name));
    (void)wv_scope_close(t.scope);
  }
  assert_true(wv_stat(gpu->device.name, WV_STAT_KERNELS_COMPILED) > 0);
}

int main(int argc, char **argv) {
  if (argc != 2) return EXIT_FAILURE;
  const struct CMUnitTest tests[] = {cmocka_unit_test_prestate(every_family_compiles, argv[1])};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
