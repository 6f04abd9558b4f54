/* The self-test's quick checks reach every kernel family that needs no vendor's library, on cards of any
 * size. Kernels are chosen and written, but not compiled. */
#include "backend/rocm/routines/matmul.h"
#include "testing.h"
#include "tools/checks.h"
#include "tools/offline.h"

static wv_status any_target(const char *target) {
  (void)target;
  return WV_OK;
}

static wv_status no_code(const char *target, const wvi_program *program, wvi_code *out_code) {
  (void)program;
  *out_code = (wvi_code){0};
  return any_target(target);
}

static void assert_covered(const char *target, int compute_units) {
  static const wvi_compiler idle = {.identity = "", .check_target = any_target, .compile = no_code};
  wvi_gpu *gpu = NULL;
  assert_ok(offline_open(&(offline_options){.target = target, .compiler = &idle}, &gpu));
  gpu->card.compute_units = compute_units;
  for (const check *c = checks; c < checks + check_count; c++) {
    if (!(c->flags & CHECK_QUICK) || (c->flags & CHECK_SOLVER)) continue;
    trial t;
    assert_ok(trial_run(&t, c, gpu->device.name));
    assert_ok(wv_scope_close(t.scope));
  }
  char wrong[WVI_MESSAGE_SIZE] = "";
  for (int f = 0; f < WVI_FAMILY_COUNT; f++) {
    const wvi_family_need need = wvi_families[f].need;
    const bool expected = need == WVI_NEEDS_NOTHING ||
                          (need == WVI_NEEDS_MATRIX_UNITS && wvi_matrix_units(&gpu->card, WV_FLOAT16));
    if (expected != (gpu->launches[f] > 0)) wvi_append(wrong, sizeof wrong, " %s", wvi_families[f].label);
  }
  if (*wrong) fail_msg("on a %s of %d units:%s", target, compute_units, wrong);
}

TEST(cdna_cards_are_covered) {
  assert_covered("gfx906", 60);
  assert_covered("gfx908", 120);
  assert_covered("gfx90a", 104);
  assert_covered("gfx942", 304);
}

TEST(rdna_cards_are_covered) {
  assert_covered("gfx1036", 1);
  assert_covered("gfx1103", 6);
  assert_covered("gfx1151", 20);
  assert_covered("gfx1100", 48);
  assert_covered("gfx1201", 32);
}

TEST(nvidia_cards_are_covered) {
  assert_covered("sm_75", 14);
  assert_covered("sm_90", 132);
}

TEST(a_kernel_of_no_family_is_refused) {
  wvi_kernel_family family;
  assert_int_equal(wvi_family_of("unheard_of_f32", &family), WV_ERR_DEVICE);
  assert_mentions(wv_last_error(), "unheard_of_f32");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(cdna_cards_are_covered), cmocka_unit_test(rdna_cards_are_covered),
      cmocka_unit_test(nvidia_cards_are_covered), cmocka_unit_test(a_kernel_of_no_family_is_refused)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
