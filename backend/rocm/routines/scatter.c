/* The choice between a scatter's two ways, and the direct one. See device/scatter_direct.inc. */
#include "backend/rocm/device_code.h"
#include "backend/rocm/routines/scatter_source.h"

typedef struct {
  wvi_scatter_key scatter;
  uint8_t atomic;
} direct_key;

static int turns_of(const wvi_scatter_key *key) { return key->op == WVI_SCATTER_CUSTOM ? 1 : 4; }

/* The card's own atomic for an op, or NULL. */
static const char *native_atomic(wvi_scatter_op op, wv_dtype dtype) {
  if (wvi_dtypes[dtype].size < 4 || wvi_is_complex(dtype)) return NULL;
  if (op == WVI_SCATTER_ADD)
    return dtype == WV_FLOAT32 ? "atomic_add_f32" : dtype == WV_FLOAT64 ? "atomic_add_f64" : "atomic_add";
  if (wvi_is_inexact(dtype)) return NULL;
  return op == WVI_SCATTER_MAX ? "atomic_max" : op == WVI_SCATTER_MIN ? "atomic_min" : NULL;
}

static void write_atomics(wvi_text *text, const wvi_scatter_key *key, const wvi_card *card) {
  const wv_dtype dtype = key->table_dtypes[0];
  const char *native = native_atomic(key->op, dtype);
  const bool as_bits = !native || (key->op == WVI_SCATTER_ADD && !wvi_is_inexact(dtype));
  wvi_paste(text, card->nvidia ? wvi_atomics_nvidia_code : wvi_atomics_amd_code);
  wvi_line(text, "#define TARGET_BYTES %d\n#define WORD %s", wvi_dtypes[dtype].size,
           !as_bits                     ? wvi_dtypes[dtype].tag
           : wvi_dtypes[dtype].size > 4 ? "u64"
                                        : "u32");
  if (native) wvi_line(text, "#define NATIVE %s", native);
}

static wvi_expression write_direct(wvi_text *text, const wvi_recipe *recipe, const wvi_card *card) {
  const direct_key *key = recipe->key;
  const wvi_expression stem =
      wvi_write_scatter_operands(text, recipe, card, key->atomic ? "atomic" : "exclusive");
  wvi_line(text, "#define ATOMIC %d\n#define TURNS %d", key->atomic, turns_of(&key->scatter));
  if (key->atomic) write_atomics(text, &key->scatter, card);
  return wvi_write_block_kernel(text, wvi_scatter_direct_code, stem, key->scatter.form);
}

static wv_status scatter_directly(const wvi_scatter_job *job) {
  wvi_gpu *gpu = (wvi_gpu *)job->device;
  wvi_index_space space = job->space;
  direct_key key = {.atomic = !job->exclusive};
  wvi_recipe recipe = {.write = write_direct, .key = &key, .key_bytes = sizeof key};
  const wvi_loaded_kernel *kernel = NULL;
  WVI_TRY(wvi_scatter_describe(job, job->exclusive, &space, &key.scatter, &recipe));
  WVI_TRY(wvi_gpu_find(gpu, &recipe, 1, &kernel));
  wvi_arguments arguments = {.wide = key.scatter.form.wide};
  wvi_put_scatter_operands(&arguments, job);
  return wvi_queue_over(gpu, kernel, &arguments, &space, key.scatter.form, job->fault,
                        wvi_ceil_div(space.points, (int64_t)WVI_INDEX_THREADS * turns_of(&key.scatter)));
}

wv_status wvi_gpu_scatter(wvi_device *device, const wvi_routine_call *call) {
  wvi_scatter_job scatter;
  WVI_TRY(wvi_scatter_open(device, call, &scatter));
  const wvi_scatter_params *params = scatter.params;
  const bool atomic = params->mode == WV_SCATTER_ATOMIC && params->op != WVI_SCATTER_SET &&
                      params->parts == 1 && wvi_dtypes[call->outputs->dtype].size <= 8;
  return scatter.exclusive || atomic ? scatter_directly(&scatter) : wvi_scatter_by_sorting(&scatter);
}
