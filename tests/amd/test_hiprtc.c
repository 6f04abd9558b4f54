/* The real hipRTC as wvi_gpu_build drives it: arithmetic modes, and targets that it does not know. */
#include "code_object.h"
#include "testing.h"
#include "tools/offline.h"

#define TARGET "gfx90a"

typedef struct {
  char *instructions;
  bool keeps_subnormals;
} findings;

static wv_status examine(void *argument, const wvi_program *program, const wvi_code *code) {
  (void)program;
  *(findings *)argument = (findings){code_disassemble(code, TARGET), code_keeps_subnormals(code)};
  return WV_OK;
}

/* Compiles a formula of two float32 arrays as the library does. */
static findings compile_formula(wv_array *(*formula)(wv_scope *, wv_array *, wv_array *)) {
  static findings found;
  static wvi_gpu *gpu;
  static const float data[4096];
  if (!gpu)
    assert_ok(
        offline_open(&(offline_options){.target = TARGET, .on_kernel = examine, .argument = &found}, &gpu));
  found = (findings){0};
  wv_scope *s = wv_scope_open(gpu->device.name);
  wv_array *a = wv_from_host(s, data, WV_DIMS(4096), WV_FLOAT32);
  wv_array *b = wv_from_host(s, data, WV_DIMS(4096), WV_FLOAT32);
  assert_ok(wv_eval(WV_ARRAYS(formula(s, a, b))));
  assert_ok(wv_scope_close(s));
  assert_non_null(found.instructions);
  assert_true(found.keeps_subnormals);
  return found;
}

static wv_array *root(wv_scope *s, wv_array *a, wv_array *b) { return wv_maximum(s, wv_sqrt(s, a), b); }

TEST(division_is_correctly_rounded) {
  const findings found = compile_formula(wv_divide);
  assert_mentions(found.instructions, "v_div_fixup_f32");
  free(found.instructions);
}

/* v_sqrt_f32 alone can be a unit off. Finding out which way takes a fused multiply-add. */
TEST(a_square_root_is_correctly_rounded) {
  const findings found = compile_formula(root);
  assert_mentions(found.instructions, "fma");
  free(found.instructions);
}

TEST(nothing_is_contracted) {
  static findings found;
  wvi_gpu *gpu = NULL;
  assert_ok(
      offline_open(&(offline_options){.target = TARGET, .on_kernel = examine, .argument = &found}, &gpu));
  wvi_program program = {
      "k", "extern \"C\" __attribute__((global)) void k(float *x) { *x = x[1] * x[2] + x[3]; }", NULL};
  assert_ok(wvi_gpu_build(gpu, &program, 1));
  assert_mentions(found.instructions, "v_mul_f32");
  assert_mentions(found.instructions, "v_add_f32");
  free(found.instructions);
}

/* Our source is free to use any name that the header declares. */
TEST(the_built_in_header_is_left_out) {
  wvi_gpu *gpu = NULL;
  assert_ok(offline_open(&(offline_options){.target = TARGET ":sramecc+:xnack-"}, &gpu));
  wvi_program program = {
      "k", "struct float4 { char c; }; extern \"C\" __attribute__((global)) void k(float4 x) {}", NULL};
  assert_ok(wvi_gpu_build(gpu, &program, 1));
}

TEST(an_unknown_target_is_an_error) {
  const char *const targets[] = {
      "gfx9999", "gfx1030:xnack+", "gfx90a:fast", "gfx90a:", "gfx9-generic", "mi300", ""};
  for (size_t i = 0; i < sizeof targets / sizeof *targets; i++) {
    wvi_gpu *gpu = NULL;
    assert_int_equal(offline_open(&(offline_options){.target = targets[i]}, &gpu), WV_ERR_DEVICE);
    assert_mentions(wv_last_error(), "does not know the target");
    assert_mentions(wv_last_error(), targets[i]);
    assert_mentions(wv_last_error(), " gfx906 ");
  }
}

/* A runtime may be newer than its hipRTC, and then it is a card that brings the target. */
TEST(a_card_of_an_unknown_target_fails_to_build) {
  wvi_gpu *gpu = NULL;
  assert_ok(offline_open(&(offline_options){.target = TARGET}, &gpu));
  (void)snprintf(gpu->card.target, sizeof gpu->card.target, "gfx9999");
  wv_scope *s = wv_scope_open(gpu->device.name);
  assert_int_equal(wv_eval(WV_ARRAYS(wv_exp(s, wv_arange(s, 0, 9, 1, WV_FLOAT32)))), WV_ERR_DEVICE);
  assert_mentions(wv_last_error(), "gfx9999");
  (void)wv_scope_close(s);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(division_is_correctly_rounded),
                                     cmocka_unit_test(a_square_root_is_correctly_rounded),
                                     cmocka_unit_test(nothing_is_contracted),
                                     cmocka_unit_test(the_built_in_header_is_left_out),
                                     cmocka_unit_test(an_unknown_target_is_an_error),
                                     cmocka_unit_test(a_card_of_an_unknown_target_fails_to_build)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
