/* The quantised kernels compile for a target, and use no scratch memory. On an AMD card, those for few rows
 * read 16 bytes of a block at once, those for two packed operands have a dot instruction, and tiles of 16-bit
 * floats have matrix instructions.
 *
 * usage: test_quantized TARGET [all] */
#include "backend/rocm/routines/matmul.h"
#include "inspection.h"

static bool starts_with(const char *text, const char *start) {
  return strncmp(text, start, strlen(start)) == 0;
}

static wv_status inspect(void *argument, const wvi_program *program, const wvi_code *code) {
  (void)argument;
  kernel_count++;
  if (gpu->card.nvidia) return WV_OK;
  require_no_spills(program, code);
  char *text = code_disassemble(code, gpu->card.target);
  assert_non_null(text);
  if (strstr(program->name, "_dots_"))
    require(strstr(text, "load_dwordx4") || strstr(text, "load_b128"), program, "has no wide loads");
  require(!strstr(text, "global_load_ubyte") || strstr(program->name, "q6_k") ||
              !starts_with(program->name, "packed_dots"),
          program, "loads single bytes");
  if (starts_with(program->name, "packed_integer"))
    require(strstr(text, "v_dot4"), program, "has no dot instruction");
  if (starts_with(program->name, "packed_tiles_bf16") && wvi_matrix_units(&gpu->card, WV_BFLOAT16))
    require(strstr(text, "v_mfma") || strstr(text, "v_wmma"), program, "has no matrix instruction");
  free(text);
  return WV_OK;
}

static wv_array *stored(wv_scope *s, int64_t rows, int64_t columns, wv_dtype dtype) {
  void *zeros = calloc((size_t)(rows * columns), wv_dtype_size(dtype));
  wv_array *a = wv_from_host(s, zeros, WV_DIMS(rows, columns), dtype);
  free(zeros);
  return a;
}

static wv_array *packed(wv_scope *s, int64_t rows, int64_t columns, wv_quantization format, wv_dtype dtype) {
  const wvi_block_format block = wvi_block_format_of(format);
  return wv_dequantize(s, stored(s, rows, columns / block.values * block.bytes, WV_UINT8), format, dtype);
}

enum { KINDS = 12 };

static wv_array *of_kind(wv_scope *s, int kind, wv_quantization format) {
  enum { K = 256, MANY = 2560 }; /* which takes the largest tiles */
  const wv_dtype dtype = kind % 2 ? WV_FLOAT32 : WV_BFLOAT16;
  const int64_t rows[KINDS] = {1, 1, 1, 8, 8, 1, MANY, MANY, 64, 64, 64, 8};
  wv_array *x = stored(s, rows[kind], K, dtype), *w = packed(s, MANY, K, format, dtype);
  switch (kind) {
  case 0: return wv_quantize(s, x, format);
  case 1: return w;
  case 4:
  case 5:
  case 10: return wv_inner(s, packed(s, rows[kind], K, WV_Q8_0, dtype), w);
  case 8:
  case 9: return wv_matmul(s, x, packed(s, K, MANY, format, dtype));
  case 11: return wv_inner(s, packed(s, rows[kind], K, WV_Q6_K - format, dtype), w);
  default: return wv_inner(s, x, w);
  }
}

/* Without `all`, each kind of kernel takes one format, and mostly one of the more complex. */
TEST(every_kind_of_kernel_is_sound) {
  for (int kind = 0; kind < KINDS; kind++)
    for (int format = 0; format < WVI_FORMAT_COUNT; format++) {
      if (!all && format != (kind % 4 == 3 ? kind / 4 * 2 : WV_Q4_K + kind % 3)) continue;
      wv_scope *s = wv_scope_open(gpu->device.name);
      wv_array *result = of_kind(s, kind, (wv_quantization)format);
      assert_ok(wv_eval(&result, 1));
      assert_ok(wv_scope_close(s));
    }
  printf("%d kernels\n", kernel_count);
  assert_true(kernel_count >= KINDS);
  assert_int_equal(flaws, 0);
}

int main(int argc, char **argv) {
  const struct CMUnitTest test = cmocka_unit_test(every_kind_of_kernel_is_sound);
  return run_inspection(argc, argv, (offline_options){.on_kernel = inspect}, test);
}
