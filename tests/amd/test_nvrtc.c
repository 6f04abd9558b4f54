/* The real NVRTC: which kind of code each card gets, and its arithmetic modes. */
#include "backend/rocm/platform/platform.h"
#include "testing.h"

static const wvi_compiler *compiler;

static wvi_code compile_for(const char *target) {
  const wvi_program program = {
      "k",
      "extern \"C\" __global__ void k(float *x) { x[0] = x[1] * x[2] + x[3]; x[4] = sqrtf(x[5]) / x[6]; }",
      NULL};
  wvi_code code = {0};
  assert_ok(compiler->check_target(target));
  assert_ok(compiler->compile(target, &program, &code));
  return code;
}

TEST(a_known_card_gets_machine_code) {
  const wvi_code code = compile_for("sm_80");
  assert_memory_equal(code.bytes, "\177ELF", 4);
  free(code.bytes);
}

TEST(a_card_newer_than_nvrtc_gets_ptx_with_ieee_arithmetic) {
  const wvi_code code = compile_for("sm_990");
  assert_int_equal(strlen(code.bytes) + 1, code.size);
  /* ".rn" forbids contraction, and ".ftz" would flush subnormals. */
  assert_mentions(code.bytes, "mul.rn.f32");
  assert_mentions(code.bytes, "add.rn.f32");
  assert_mentions(code.bytes, "sqrt.rn.f32");
  assert_mentions(code.bytes, "div.rn.f32");
  free(code.bytes);
}

TEST(a_card_older_than_nvrtc_is_an_error) {
  assert_int_equal(compiler->check_target("sm_20"), WV_ERR_DEVICE);
  assert_mentions(wv_last_error(), "sm_20");
  assert_int_equal(compiler->check_target("sm_90x"), WV_ERR_DEVICE);
}

int main(void) {
  if (wvi_nvrtc_open(&compiler) != WV_OK) {
    puts(wv_last_error());
    return EXIT_FAILURE;
  }
  const struct CMUnitTest tests[] = {cmocka_unit_test(a_known_card_gets_machine_code),
                                     cmocka_unit_test(a_card_newer_than_nvrtc_gets_ptx_with_ieee_arithmetic),
                                     cmocka_unit_test(a_card_older_than_nvrtc_is_an_error)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
