/* One kernel for each width of what moves, and one for positions. See device/compact.inc. */
#include "backend/routines/compact.h"

#include "backend/rocm/device/compact_arguments.inc"
#include "backend/rocm/device_code.h"
#include "backend/rocm/kernel_utils.h"
#include "backend/rocm/programs.h"
#include "backend/rocm/write/source.h"

enum { THREADS = 256 };

typedef struct {
  uint8_t unit, positions;
} compact_key;

static wvi_expression write_compact(wvi_text *text, const wvi_recipe *recipe, const wvi_card *card) {
  const compact_key *key = recipe->key;
  wvi_write_utils(text, card, true);
  wvi_line(text, "#define THREADS %d\n#define ITEMS %d\n#define UNIT %d\n#define POSITIONS %d", THREADS,
           WVI_COMPACT_TILE / THREADS, key->unit, key->positions);
  wvi_paste(text, wvi_compact_arguments_code);
  wvi_paste(text, wvi_compact_code);
  const wvi_expression name =
      key->positions ? wvi_format("compact_positions") : wvi_format("compact_%dB", key->unit);
  wvi_line(text, "KERNEL(THREADS) %s(const compact_arguments a) { compact_main(a); }", name.s);
  return name;
}

wv_status wvi_gpu_compact(wvi_device *device, const wvi_routine_call *call) {
  wvi_gpu *gpu = (wvi_gpu *)device;
  const wvi_tensor *in = call->inputs, *out = &call->outputs[0];
  const compact_key key = {wvi_dtypes[out->dtype].size, call->input_count <= WVI_COMPACT_VALUES};
  const wvi_loaded_kernel *kernel = NULL;
  WVI_TRY(wvi_gpu_find(gpu, &(wvi_recipe){.write = write_compact, .key = &key, .key_bytes = sizeof key}, 1,
                       &kernel));
  const int64_t length = in[WVI_COMPACT_MASK].shape[0], span = wvi_compact_span(length);
  const uint32_t blocks = wvi_grid_for(&gpu->card, wvi_ceil_div(length, span), THREADS);
  const compact_arguments arguments = {.mask = in[WVI_COMPACT_MASK].data,
                                       .counts = in[WVI_COMPACT_COUNTS].data,
                                       .values = key.positions ? NULL : in[WVI_COMPACT_VALUES].data,
                                       .output = out->data,
                                       .stride = key.positions ? 0 : in[WVI_COMPACT_VALUES].strides[0],
                                       .length = length,
                                       .span = span,
                                       .count = out->shape[0],
                                       .blocks = blocks};
  return wvi_gpu_queue(gpu, kernel, blocks, THREADS, &arguments, sizeof arguments);
}
