#include "backend/rocm/module/module.h"

#include "backend/buffer.h"
#include "backend/rocm/platform/platform.h"

/* What a card has once it is known to have no module. */
static const wvi_module absent;

void wvi_module_use(wvi_gpu *gpu, const wvi_module *module) { gpu->module = module ? module : &absent; }

const wvi_module *wvi_module_of(wvi_gpu *gpu) {
  if (!gpu->module) {
    /* Having none is no failure, so the thread keeps its message. */
    char message[WVI_MESSAGE_SIZE] = "";
    wvi_append(message, sizeof message, "%s", wv_last_error());
    const wvi_module *found;
    wvi_module_use(gpu, wvi_module_find(gpu, &found) == WV_OK ? found : NULL);
    wvi_set_error("%s", message);
  }
  const wvi_module *module = gpu->module;
  return module == &absent ? NULL : module;
}

bool wvi_module_sorts(wvi_gpu *gpu, int64_t rows, int64_t length) {
  /* A segmented sort gives each row to one block, so a few rows would leave the card idle. */
  const bool fills_card = rows == 1 || rows >= 2 * gpu->card.compute_units;
  return fills_card && rows * length <= INT32_MAX && wvi_module_of(gpu);
}

typedef struct {
  const wvi_gpu *gpu;
  const char *what;
  wvi_module_function *function;
  void *job, *scratch;
  size_t scratch_bytes;
} module_call;

static wv_status call_module(void *argument) {
  module_call *call = argument;
  const wvi_context *context = call->gpu->context;
  const int error = call->function(call->job, call->scratch, &call->scratch_bytes, context->stream);
  if (!error) return WV_OK;
  const wvi_module *module = call->gpu->module;
  return WVI_FAIL(WV_ERR_DEVICE, "%s's %s failed: %s (error %d)", call->gpu->card.nvidia ? "CUB" : "rocPRIM",
                  call->what, module->describe(error), error);
}

static wv_status run(wvi_gpu *gpu, const char *what, wvi_module_function *function, void *job) {
  module_call call = {gpu, what, function, job, NULL, 0};
  WVI_TRY(wvi_gpu_start(gpu));
  WVI_TRY(wvi_gpu_within(gpu, call_module, &call));
  wvi_buffer *scratch;
  WVI_TRY(wvi_buffer_create(&gpu->device, call.scratch_bytes + WVI_MODULE_ALIGNMENT, &scratch));
  call.scratch = scratch->memory + -(uintptr_t)scratch->memory % WVI_MODULE_ALIGNMENT;
  const wv_status status = wvi_gpu_within(gpu, call_module, &call);
  wvi_buffer_release(scratch);
  return status;
}

wv_status wvi_module_sort(wvi_gpu *gpu, wvi_module_sort_job *job) {
  wvi_gpu_count_launch(gpu, WVI_FAMILY_MODULE_SORT);
  return run(gpu, "sort", wvi_module_of(gpu)->sort, job);
}

/* Where a scan starts in a vector. */
static char *start_of(const wvi_tensor *vector, bool reverse) {
  return (char *)vector->data +
         (reverse ? vector->shape[0] - 1 : 0) * vector->strides[0] * wvi_dtypes[vector->dtype].size;
}

wv_status wvi_module_scan(wvi_gpu *gpu, wvi_op op, const wvi_tensor *from, const wvi_tensor *to, bool reverse,
                          bool inclusive) {
  const int bytes = wvi_dtypes[from->dtype].size;
  const uint64_t top = UINT64_C(1) << (8 * bytes - 1),
                 sign = wvi_dtypes[from->dtype].kind == WVI_SIGNED ? top : 0;
  wvi_module_scan_job job = {.from = start_of(from, reverse),
                             .to = start_of(to, reverse),
                             .from_stride = reverse ? -from->strides[0] : from->strides[0],
                             .to_stride = reverse ? -to->strides[0] : to->strides[0],
                             .count = (int)from->shape[0],
                             .from_bytes = bytes,
                             .to_bytes = wvi_dtypes[to->dtype].size,
                             .sign = sign,
                             .op = WVI_MODULE_SUM,
                             .exclusive = !inclusive};
  if (op == WVI_OP_PROD) job.op = WVI_MODULE_PRODUCT, job.first = 1;
  if (op == WVI_OP_MAX) job.op = WVI_MODULE_MAX, job.first = 0 - sign;
  if (op == WVI_OP_MIN)
    job.op = WVI_MODULE_MIN, job.first = from->dtype == WV_BOOL ? 1 : (top | (top - 1)) ^ sign;
  wvi_gpu_count_launch(gpu, WVI_FAMILY_MODULE_SCAN);
  return run(gpu, "scan", wvi_module_of(gpu)->scan, &job);
}
