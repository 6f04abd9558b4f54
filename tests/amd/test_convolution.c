/* The kernels of convolutions and pools compile for a target, with no scratch memory and no spills. On an AMD
 * card, those for aligned channels load 16 bytes at once, and tiles of 16-bit floats have matrix
 * instructions.
 *
 * usage: test_convolution TARGET [all] */
#include "backend/rocm/routines/matmul.h"
#include "inspection.h"

static wv_status inspect(void *argument, const wvi_program *program, const wvi_code *code) {
  (void)argument;
  const char *name = program->name;
  if (strstr(name, "conv_") != name && strstr(name, "pool_") != name) return WV_OK;
  kernel_count++;
  if (gpu->card.nvidia) return WV_OK;
  require_no_spills(program, code);
  char *text = code_disassemble(code, gpu->card.target);
  assert_non_null(text);
  /* Without matrix units, a thread's share of a small panel of 16-bit floats is only 8 bytes. */
  const bool small_share =
      strstr(name, "tiles") && strstr(name, "f16") && !strstr(name, "ma") && strstr(name, "d_64x");
  if (!small_share && !strstr(name, "unaligned") && !strstr(name, "_v1"))
    require(strstr(text, "global_load_dwordx4") || strstr(text, "global_load_b128"), program,
            "has no wide loads");
  if (strstr(name, "tiles") && strstr(name, "f16") && wvi_matrix_units(&gpu->card, WV_BFLOAT16))
    require(strstr(text, "v_mfma") || strstr(text, "v_wmma"), program, "has no matrix instruction");
  free(text);
  return WV_OK;
}

static wv_array *stored(wv_scope *s, int axes, int64_t first, int64_t size, int64_t last, wv_dtype dtype) {
  const wv_dims shape = axes == 2 ? WV_DIMS(first, size, size, last) : WV_DIMS(first, 2, size, size, last);
  void *zeros = calloc((size_t)(first * 2 * size * size * last), wv_dtype_size(dtype));
  wv_array *a = wv_from_host(s, zeros, shape, dtype);
  free(zeros);
  return a;
}

/* The size of the image, its channels, the outputs and the groups. One with no outputs is a max pool. */
static const int64_t layers[][4] = {{216, 128, 128, 1}, {16, 3, 64, 1}, {16, 64, 64, 64}, {16, 64, 0, 1},
                                    {16, 64, 64, 1},    {16, 3, 3, 3},  {16, 3, 0, 1}};
enum { COMMON_LAYERS = 4 };

static void compile_layer(const int64_t *layer, int axes, wv_dtype dtype) {
  wv_scope *s = wv_scope_open(gpu->device.name);
  wv_array *x = stored(s, axes, 1, layer[0], layer[1], dtype), *results[3];
  wv_array *w = stored(s, axes, layer[2] ? layer[2] : 1, 3, layer[1] / layer[3], dtype);
  const wv_dims one = WV_DIMS(1);
  results[0] = layer[2] ? wv_conv(s, x, w, one, one, one, layer[3]) : wv_max_pool(s, x, WV_DIMS(3), one, one);
  if (layer[2])
    assert_ok(wv_vjp(s, results, results, 1, WV_ARRAYS(x, w), results + 1));
  else
    assert_ok(wv_jvp(s, results, 1, &x, &x, 1, results + 1));
  assert_ok(wv_eval(results, layer[2] ? 3 : 2));
  if (layer[2] == layer[1] && layer[3] == 1) /* with a store program */
    assert_ok(
        wv_eval(WV_ARRAYS(wv_relu(s, wv_add(s, wv_conv(s, results[1], w, one, one, one, 1), results[0])))));
  assert_ok(wv_scope_close(s));
}

TEST(every_kind_of_kernel_is_sound) {
  for (size_t i = 0; i < (all ? sizeof layers / sizeof *layers : COMMON_LAYERS); i++)
    for (int axes = 2; axes <= 2 + all; axes++)
      for (wv_dtype dtype = WV_FLOAT16; dtype <= WV_FLOAT64; dtype++)
        if (all || dtype == WV_BFLOAT16) compile_layer(layers[i], axes, dtype);
  printf("%d kernels\n", kernel_count);
  assert_true(kernel_count >= 2 * COMMON_LAYERS);
  assert_int_equal(flaws, 0);
}

int main(int argc, char **argv) {
  const struct CMUnitTest test = cmocka_unit_test(every_kind_of_kernel_is_sound);
  return run_inspection(argc, argv, (offline_options){.on_kernel = inspect}, test);
}
