/* When the rocPRIM module is loaded, and when not. The card is made up, and nothing runs on it.
 *
 * usage: test_module real|simulated, as the runtime is */
#include "backend/rocm/module/built.h"
#include "backend/rocm/module/module.h"
#include "backend/rocm/platform/amd.h"
#include "testing.h"

#define OWN_RUNTIME "HIP " WVI_ROCPRIM_MAJOR ".2.0"

static char own_target[64];

static wv_status find(const char *runtime, const char *target, const wvi_module **out_module) {
  const wvi_platform platform = {.version = runtime};
  wvi_gpu gpu = {.device.name = "rocm:0", .platform = &platform};
  wvi_append(gpu.card.target, sizeof gpu.card.target, "%s", target);
  return wvi_module_find(&gpu, out_module);
}

static void assert_refused(const char *runtime, const char *target, const char *reason) {
  const wvi_module *module;
  assert_int_equal(find(runtime, target, &module), WV_ERR_DEVICE);
  assert_mentions(wv_last_error(), reason);
  assert_false(wvi_library_find_loaded(&(wvi_library){0}, "libweave_rocprim"));
}

TEST(targets_match_whole_names) {
  assert_true(wvi_targets_include("gfx906,gfx90a", "gfx90a:sramecc+:xnack-"));
  assert_true(wvi_targets_include("sm_90,sm_100", "sm_90"));
  assert_false(wvi_targets_include("gfx1030", "gfx103"));
  assert_false(wvi_targets_include("gfx90", "gfx90a"));
  assert_false(wvi_targets_include("", "gfx90a"));
}

TEST(another_card_or_runtime_does_not_load_it) {
  assert_refused(OWN_RUNTIME, "gfx803", "is a gfx803");
  assert_refused("HIP 4.5.0", own_target, "not HIP 4.5.0");
  assert_refused("HIP " WVI_ROCPRIM_MAJOR "0.1.0", own_target, "built for HIP");
}

TEST(the_simulator_does_not_load_it) { assert_refused(OWN_RUNTIME, own_target, "cannot run on"); }

TEST(its_own_card_and_runtime_load_it) {
  const wvi_module *module = NULL;
  assert_ok(find(OWN_RUNTIME, own_target, &module));
  assert_non_null(module->describe(1));
}

int main(int argc, char **argv) {
  if (argc < 2) return EXIT_FAILURE;

  if (!*WVI_ROCPRIM_TARGETS || wvi_hip_load() != WV_OK) {
    puts("skipped: there is no rocPRIM module, or no runtime for it");
    return EXIT_SKIPPED;
  }
  wvi_append(own_target, sizeof own_target, "%.*s:xnack-", (int)strcspn(WVI_ROCPRIM_TARGETS, ","),
             WVI_ROCPRIM_TARGETS);
  struct CMUnitTest tests[] = {cmocka_unit_test(targets_match_whole_names),
                               cmocka_unit_test(another_card_or_runtime_does_not_load_it),
                               cmocka_unit_test(the_simulator_does_not_load_it)};
  if (strcmp(argv[1], "real") == 0)
    tests[2] = (struct CMUnitTest)cmocka_unit_test(its_own_card_and_runtime_load_it);
  return cmocka_run_group_tests(tests, NULL, NULL);
}
