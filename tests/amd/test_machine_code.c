/* Reads the machine code of the benchmark's kernels, at their full sizes.
 *
 * usage: test_machine_code ROCM_MAJOR TARGET WAVE_SIZE [FOLDER to keep the kernels in] */
#include "code_object.h"
#include "testing.h"
#include "tests/support/operators.h"
#include "tools/offline.h"
#include "workloads.h"

/* An input of this size is one whose reading decides the speed. */
enum { LARGE_BYTES = 4 << 20 };

static const char *target, *keep, *device;
static long rocm_major, wave_size;
static bool may_park_scalars;
static int kernel_count, wide_loads, short_loads, matrix_kernels;

static wv_status expect(const wvi_program *program, const wvi_code *code, const char *key, long expected) {
  const long found = code_metadata(code, key);
  if (found == expected) return WV_OK;
  return WVI_FAIL(WV_ERR_DEVICE, "%s has %s %ld, not %ld", program->name, key, found, expected);
}

/* The last place before `end` that has the word, or else the start. */
static const char *last_before(const char *text, const char *end, const char *word) {
  while (end > text && strncmp(--end, word, strlen(word)) != 0) continue;
  return end;
}

/* Whether every wave waits for its partial results before the barrier after which one counts the block in. */
static bool stores_end_before_arrival(const char *text) {
  const char *barrier = last_before(text, strstr(text, "global_atomic_add"), "s_barrier");
  return last_before(text, barrier, "vmcnt(0)") > last_before(text, barrier, "global_store");
}

static wv_status inspect(void *argument, const wvi_program *program, const wvi_code *code) {
  (void)argument;
  kernel_count++;
  if (keep) WVI_TRY(offline_keep(keep, kernel_count, program, code, false));
  WVI_TRY(expect(program, code, ".wavefront_size", wave_size));
  WVI_TRY(expect(program, code, ".private_segment_fixed_size", 0));
  WVI_TRY(expect(program, code, ".vgpr_spill_count", 0));
  if (!may_park_scalars) WVI_TRY(expect(program, code, ".sgpr_spill_count", 0));
  char *text = code_disassemble(code, target);
  if (!text) return WVI_FAIL(WV_ERR_DEVICE, "%s cannot be disassembled", program->name);
  /* gfx11 renamed the instruction. A flat access is a slower one whose address space was not inferred. */
  wide_loads += count_occurrences(text, "global_load_dwordx4") + count_occurrences(text, "global_load_b128");
  short_loads += count_occurrences(text, "global_load_ushort") + count_occurrences(text, "global_load_u16");
  const int flat = count_occurrences(text, "flat_load") + count_occurrences(text, "flat_store");
  matrix_kernels += strstr(text, "v_mfma_f32_16x16x16") || strstr(text, "v_wmma_f32_16x16x16");
  const bool races = wave_size == 64 && strstr(program->name, "_split") && !stores_end_before_arrival(text);
  free(text);
  if (races) return WVI_FAIL(WV_ERR_DEVICE, "%s arrives before its stores have", program->name);
  return flat ? WVI_FAIL(WV_ERR_DEVICE, "%s has %d flat accesses", program->name, flat) : WV_OK;
}

static void test_workload(void **state) {
  const bench_workload *workload = *state;
  wv_scope *s = wv_scope_open(device);
  wv_array *inputs[BENCH_MAX_INPUTS];
  wv_array *outputs[BENCH_MAX_OUTPUTS];
  int large_inputs = 0;
  for (size_t i = 0; i < workload->input_count; i++) {
    const bench_operand input = workload->inputs[i];
    void *untouched = calloc((size_t)bench_operand_bytes(input), 1);
    inputs[i] = wv_from_host(s, untouched, input.shape, input.dtype);
    free(untouched);
    large_inputs += (workload->memory_bound || strstr(workload->name, "mat")) &&
                    bench_operand_bytes(input) >= LARGE_BYTES;
  }
  const int kernels_before = kernel_count;
  wide_loads = matrix_kernels = 0;
  /* These kernels have many arguments, and ROCm 5 parks a few of them in a vector register's lanes. That
   * counts as a spill, though it touches no memory. */
  may_park_scalars =
      rocm_major == 5 && (strcmp(workload->name, "nearest") == 0 || strstr(workload->name, "scatter"));
  workload->formula(s, inputs, outputs);
  assert_ok(wv_eval(outputs, workload->output_count));
  assert_ok(wv_scope_close(s));
  assert_true(kernel_count > kernels_before);
  const bool has_units = strcmp(target, "gfx906") != 0 && strncmp(target, "gfx10", 5) != 0;
  assert_int_equal(matrix_kernels, has_units && strcmp(workload->name, "matmul") == 0);
  if (wide_loads < large_inputs) fail_msg("%d 16-byte loads for %d large inputs", wide_loads, large_inputs);
}

/* Both choose between values in registers, which a compiler can turn into a choice of addresses. */
static void unaligned_loads_and_complex_keys_use_no_scratch(void **state) {
  (void)state;
  static const char zeros[16 * 4096];
  wv_scope *s = wv_scope_open(device);
  wv_array *bytes = wv_from_host(s, zeros, WV_DIMS(sizeof zeros), WV_INT8);
  wv_array *keys = wv_from_host(s, zeros, WV_DIMS(4096), WV_COMPLEX128);
  const int kernels_before = kernel_count;
  may_park_scalars = false;
  assert_ok(
      wv_eval(WV_ARRAYS(wv_negative(s, wv_slice(s, bytes, 0, 1, WV_NONE, 1)), wv_argmax(s, keys, 0, false))));
  assert_ok(wv_scope_close(s));
  assert_int_equal(kernel_count - kernels_before, 2);
}

/* The table is each kernel's only operand with runs to load. */
static void fused_takes_load_rows_in_16_bytes(void **state) {
  (void)state;
  static const char zeros[4 * 64 * 1024];
  wv_scope *s = wv_scope_open(device);
  wv_array *table = wv_from_host(s, zeros, WV_DIMS(64, 1024), WV_BFLOAT16);
  wv_array *ids = wv_from_host(s, zeros, WV_DIMS(4096), WV_INT32);
  wv_array *readers[] = {wv_mean(s, wv_take(s, table, ids, 0), WV_ALL_AXES, false),
                         wv_negative(s, wv_take(s, table, ids, 0)),
                         wv_softmax(s, wv_take(s, table, ids, 0), 1)};
  may_park_scalars = false;
  for (size_t i = 0; i < sizeof readers / sizeof *readers; i++) {
    const int kernels_before = kernel_count;
    wide_loads = short_loads = 0;
    assert_ok(wv_eval(&readers[i], 1));
    assert_int_equal(kernel_count - kernels_before, 1);
    assert_true(wide_loads > 0);
    assert_int_equal(short_loads, 0);
  }
  assert_ok(wv_scope_close(s));
}

static void operators_use_no_scratch(void **state) {
  (void)state;
  static const char zeros[4 * 300 * 512];
  wv_scope *s = wv_scope_open(device);
  wv_array *x = wv_from_host(s, zeros, WV_DIMS(300, 512), WV_FLOAT32), *results[4];
  wv_array *bits = wv_from_host(s, zeros, WV_DIMS(20001), WV_UINT32), *narrow = wv_view(s, x, WV_INT16);
  const int kernels_before = kernel_count;
  may_park_scalars = false;
  results[0] = wv_reduce(s, WV_ARRAYS(x), WV_ALL_AXES, false, &moments, NULL);
  results[1] = wv_reduce(s, WV_ARRAYS(narrow), WV_DIMS(0), false, &summary, NULL);
  results[2] = wv_scan(s, WV_ARRAYS(bits, bits, bits, bits), 0, true, false, &matrix_product, NULL);
  results[3] = wv_cumsum(s, wv_view(s, bits, WV_FLOAT32), 0, false, true);
  assert_ok(wv_eval(results, 4));
  assert_ok(wv_scope_close(s));
  assert_true(kernel_count - kernels_before >= 4);
}

/* Backward passes hold the most values of a row at once. One target of each wave size stands for the rest. */
static void gradients_of_formulas_use_no_scratch(void **state) {
  (void)state;
  if (strcmp(target, "gfx90a") != 0 && strcmp(target, "gfx1100") != 0) skip();
  static const char zeros[2 * 128 * 4096];
  wv_scope *s = wv_scope_open(device);
  wv_array *x = wv_from_host(s, zeros, WV_DIMS(128, 4096), WV_BFLOAT16), *grads[2];
  wv_array *weight = wv_from_host(s, zeros, WV_DIMS(4096), WV_BFLOAT16);
  wv_array *labels = wv_from_host(s, zeros, WV_DIMS(128), WV_INT32);
  const int kernels_before = kernel_count;
  may_park_scalars = false;
  wv_array *hidden =
      wv_gelu_tanh(s, wv_rope(s, wv_layer_norm(s, x, weight, weight, 1e-5), labels, 1e4, false));
  wv_array *loss = wv_mean(s, wv_cross_entropy(s, hidden, labels), WV_ALL_AXES, false);
  assert_ok(wv_grad(s, loss, WV_ARRAYS(x, weight), grads));
  assert_ok(wv_eval_async(grads, 2));
  assert_ok(wv_scope_close(s));
  assert_true(kernel_count > kernels_before);
}

int main(int argc, char **argv) {
  if (argc < 4) return EXIT_FAILURE;
  rocm_major = strtol(argv[1], NULL, 10);
  target = argv[2];
  wave_size = strtol(argv[3], NULL, 10);
  keep = argv[4];
  wvi_gpu *gpu = NULL;
  if (offline_open(&(offline_options){.target = target, .on_kernel = inspect}, &gpu) != WV_OK) {
    puts(wv_last_error());
    return EXIT_FAILURE;
  }
  device = gpu->device.name;

  bench_workload workloads[BENCH_WORKLOADS];
  struct CMUnitTest tests[BENCH_WORKLOADS + 4] = {
      [BENCH_WORKLOADS] = cmocka_unit_test(unaligned_loads_and_complex_keys_use_no_scratch),
      cmocka_unit_test(fused_takes_load_rows_in_16_bytes),
      cmocka_unit_test(operators_use_no_scratch),
      cmocka_unit_test(gradients_of_formulas_use_no_scratch)};
  for (size_t i = 0; i < BENCH_WORKLOADS; i++) {
    workloads[i] = bench_workload_at(i, BENCH_SIZE_GPU);
    tests[i] = (struct CMUnitTest){
        .name = workloads[i].name, .test_func = test_workload, .initial_state = &workloads[i]};
  }
  return cmocka_run_group_tests(tests, NULL, NULL);
}
