/* Compiles the kinds of gather and scatter that the benchmark lacks, and reads AMD's machine code for them.
 *
 * usage: test_index TARGET [wide] */
#include "code_object.h"
#include "testing.h"
#include "tests/support/operators.h"
#include "tools/offline.h"

typedef enum { TAKE, SET, ADD, MAX, MATRICES } kind;

typedef struct {
  const char *name;
  kind how;
  wv_scatter_mode mode;
  wv_dtype dtype;
  int columns;
  const char *instruction; /* that the kernel must have */
} variant;

static const variant variants[] = {
    {"take bytes", TAKE, WV_SCATTER_SHARED, WV_UINT8, 3, NULL},
    {"replace rows", SET, WV_SCATTER_SHARED, WV_INT8, 32, NULL},
    {"add bfloat16 rows", ADD, WV_SCATTER_SHARED, WV_BFLOAT16, 32, NULL},
    {"multiply matrices", MATRICES, WV_SCATTER_SHARED, WV_UINT32, 32, NULL},
    {"exclusive complex128", MAX, WV_SCATTER_EXCLUSIVE, WV_COMPLEX128, 3, NULL},
    {"atomic float32", ADD, WV_SCATTER_ATOMIC, WV_FLOAT32, 1, "global_atomic_add_f32"},
    {"atomic float64", ADD, WV_SCATTER_ATOMIC, WV_FLOAT64, 1, "global_atomic_"},
    {"atomic int64", MAX, WV_SCATTER_ATOMIC, WV_INT64, 1, "max"},
    {"atomic float16", ADD, WV_SCATTER_ATOMIC, WV_FLOAT16, 1, "global_atomic_cmpswap"},
    {"atomic complex64", ADD, WV_SCATTER_ATOMIC, WV_COMPLEX64, 1, "global_atomic_cmpswap"},
};

static const char *target, *device;
static const variant *running;
static int inspected;

static wv_status inspect(void *argument, const wvi_program *program, const wvi_code *code) {
  (void)argument;
  if (!strstr(program->name, "_by_")) return WV_OK;
  inspected++;
  if (strncmp(target, "gfx", 3) != 0) return WV_OK;
  if (code_metadata(code, ".private_segment_fixed_size") != 0 ||
      code_metadata(code, ".vgpr_spill_count") != 0)
    return WVI_FAIL(WV_ERR_DEVICE, "%s uses scratch memory", program->name);
  char *text = code_disassemble(code, target);
  const char *problem = !text                   ? "cannot be disassembled"
                        : strstr(text, "flat_") ? "has flat accesses"
                        : running->instruction && !strstr(text, running->instruction) ? "lacks its atomic"
                                                                                      : NULL;
  free(text);
  return problem ? WVI_FAIL(WV_ERR_DEVICE, "%s %s", program->name, problem) : WV_OK;
}

static void compiles(void **state) {
  static const char zeros[1 << 12];

  const variant *v = running = *state;
  wv_scope *s = wv_scope_open(device);
  wv_array *a = wv_from_host(s, zeros, WV_DIMS(8, v->columns), v->dtype);
  wv_array *indices = wv_from_host(s, zeros, WV_DIMS(8), WV_INT32);
  wv_array *result = v->how == TAKE ? wv_take(s, a, indices, 0)
                     : v->how == MATRICES
                         ? wv_scatter_reduce(s, WV_ARRAYS(a, a, a, a), indices, WV_ARRAYS(a, a, a, a), 0,
                                             &matrix_product, v->mode, NULL)
                         : (v->how == SET   ? wv_scatter
                            : v->how == ADD ? wv_scatter_add
                                            : wv_scatter_max)(s, a, indices, a, 0, v->mode);
  inspected = 0;
  assert_ok(wv_eval(&result, 1));
  assert_ok(wv_scope_close(s));
  assert_true(inspected > 0);
}

int main(int argc, char **argv) {
  wvi_gpu *gpu = NULL;
  if (argc < 2) return EXIT_FAILURE;
  target = argv[1];
  assert_ok(offline_open(&(offline_options){.target = target, .on_kernel = inspect}, &gpu));
  if (argc > 2) gpu->card.max_blocks = 3;
  device = gpu->device.name;
  struct CMUnitTest tests[sizeof variants / sizeof *variants];
  for (size_t i = 0; i < sizeof tests / sizeof *tests; i++)
    tests[i] = (struct CMUnitTest){
        .name = variants[i].name, .test_func = compiles, .initial_state = (void *)&variants[i]};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
