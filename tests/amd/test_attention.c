/* Attention's kernels compile for a target. On an AMD card they touch no scratch memory, load 16 bytes at
 * once, and for 16-bit floats have matrix instructions. Some keep scalars in the lanes of a vector register.
 *
 * usage: test_attention TARGET [all] */
#include "backend/rocm/routines/matmul.h"
#include "inspection.h"

static wv_status inspect(void *argument, const wvi_program *program, const wvi_code *code) {
  (void)argument;
  if (strstr(program->name, "attention_") != program->name) return WV_OK;
  kernel_count++;
  if (gpu->card.nvidia) return WV_OK;
  printf("%s: %d vector registers, %d spilled, and %d scalar ones spilled\n", program->name,
         (int)code_metadata(code, ".vgpr_count"), (int)code_metadata(code, ".vgpr_spill_count"),
         (int)code_metadata(code, ".sgpr_spill_count"));

  char *text = code_disassemble(code, gpu->card.target);
  assert_non_null(text);
  /* The compiler may set a few bytes aside for the scalars, and then not use them. */
  require(!code_metadata(code, ".vgpr_spill_count") && !strstr(text, "scratch_") &&
              !strstr(text, "buffer_store"),
          program, "spills");
  const bool is_half = strstr(program->name, "f16_");
  if (!is_half || wvi_matrix_units(&gpu->card, WV_BFLOAT16))
    require(strstr(text, "global_load_dwordx4") || strstr(text, "global_load_b128"), program,
            "has no wide loads");
  if (is_half && wvi_matrix_units(&gpu->card, WV_BFLOAT16))
    require(strstr(text, "v_mfma") || strstr(text, "v_wmma"), program, "has no matrix instruction");
  free(text);
  return WV_OK;
}

static void compile(wv_dtype dtype, int64_t queries, int64_t width, int mask_kind) {
  enum { KEYS = 200 };
  wv_scope *s = wv_scope_open(gpu->device.name);
  wv_array *in[3], *results[4];
  for (int i = 0; i < 3; i++) {
    in[i] = wv_contiguous(s, wv_zeros(s, WV_DIMS(i ? KEYS : queries, width), dtype));
    assert_ok(wv_eval(&in[i], 1));
  }
  wv_array *mask = mask_kind ? wv_zeros(s, WV_DIMS(KEYS), mask_kind == 1 ? WV_BOOL : dtype) : NULL;
  results[0] = wv_attention(s, in[0], in[1], in[2], mask, 1, true);
  assert_ok(wv_vjp(s, results, results, 1, in, 3, results + 1));
  assert_ok(wv_eval(results, 4));
  assert_ok(wv_scope_close(s));
}

TEST(every_kind_of_kernel_is_sound) {
  static const int64_t widths[] = {128, 64, 256, 80, 32, 160, 192, 224};
  for (size_t i = 0; i < (all ? sizeof widths / sizeof *widths : 1); i++)
    for (int mask_kind = 0; mask_kind < (all ? 3 : 1); mask_kind++)
      for (wv_dtype dtype = WV_FLOAT16; dtype <= WV_FLOAT64; dtype++)
        if (dtype == WV_BFLOAT16 || (all && (i < 3 || dtype == WV_FLOAT16)))
          compile(dtype, 200, widths[i], mask_kind);
  if (all) compile(WV_BFLOAT16, 1, 128, 0);
  printf("%d kernels\n", kernel_count);
  assert_true(kernel_count >= 3);
  assert_int_equal(flaws, 0);
}

int main(int argc, char **argv) {
  const struct CMUnitTest test = cmocka_unit_test(every_kind_of_kernel_is_sound);
  return run_inspection(argc, argv, (offline_options){.on_kernel = inspect}, test);
}
