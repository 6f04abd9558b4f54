/* A search on a GPU. See device/search.inc. */
#include "backend/routines/search.h"

#include "backend/buffer.h"
#include "backend/rocm/device/search_arguments.inc"
#include "backend/rocm/device_code.h"
#include "backend/rocm/kernel_utils.h"
#include "backend/rocm/programs.h"
#include "backend/rocm/write/source.h"

/* A node is the least that a card's caches fetch. */
enum { THREADS = 256, NODE_BYTES = 32 };

typedef struct {
  uint8_t builds, part_bytes, parts, floating, shift;
} search_key;

static wvi_expression write_search(wvi_text *text, const wvi_recipe *recipe, const wvi_card *card) {
  const search_key *key = recipe->key;
  wvi_write_utils(text, card, true);
  wvi_line(text, "#define THREADS %d\n#define BUILDS %d\n#define SHIFT %d", THREADS, key->builds, key->shift);
  wvi_line(text, "#define PART u%d\n#define PARTS %d\n#define FLOATING %d", 8 * key->part_bytes, key->parts,
           key->floating);
  wvi_line(text, "typedef u%d sort_word;\n#define KEY_NAME(name) name", key->part_bytes == 8 ? 64 : 32);
  wvi_paste(text, wvi_sort_key_code);
  wvi_paste(text, wvi_search_arguments_code);
  wvi_paste(text, wvi_search_code);
  const char kind = "ifc"[key->floating * key->parts];
  const wvi_expression name =
      wvi_format("search_%s%c%d", key->builds ? "tree_" : "", kind, 8 * key->part_bytes * key->parts);
  wvi_line(text, "KERNEL(THREADS) %s(const search_arguments a) { search_main(a); }", name.s);
  return name;
}

static wv_status queue(wvi_gpu *gpu, const wvi_loaded_kernel *kernel, search_arguments arguments,
                       int64_t work) {
  const uint32_t blocks = wvi_grid_for(&gpu->card, wvi_ceil_div(work, THREADS), THREADS);
  arguments.work = work;
  arguments.threads = (int64_t)blocks * THREADS;
  return wvi_gpu_queue(gpu, kernel, blocks, THREADS, &arguments, sizeof arguments);
}

wv_status wvi_gpu_search(wvi_device *device, const wvi_routine_call *call) {
  wvi_gpu *gpu = (wvi_gpu *)device;
  const wvi_tensor *sorted = &call->inputs[0], *values = &call->inputs[1];
  const wv_dtype dtype = sorted->dtype;
  const wvi_search_tree tree = wvi_search_tree_for(call, NODE_BYTES);
  search_key keys[2];
  wvi_recipe recipes[2];
  for (uint8_t builds = 0; builds < 2; builds++) {
    keys[builds] = (search_key){builds, wvi_dtypes[wvi_dtypes[dtype].real].size,
                                wvi_is_complex(dtype) ? 2 : 1, wvi_is_inexact(dtype), (uint8_t)tree.shift};
    recipes[builds] = (wvi_recipe){.write = write_search, .key = &keys[builds], .key_bytes = sizeof *keys};
  }
  const wvi_loaded_kernel *kernels[2] = {NULL};
  WVI_TRY(wvi_gpu_find(gpu, recipes, tree.levels ? 2 : 1, kernels));
  wvi_buffer *scratch = NULL;
  if (tree.levels) WVI_TRY(wvi_buffer_create(device, tree.bytes, &scratch));
  const wvi_sort_order order = wvi_sort_order_for(dtype, false);
  const search_arguments arguments = {.sorted = sorted->data,
                                      .values = values->data,
                                      .keys = scratch ? scratch->memory : NULL,
                                      .output = call->outputs[0].data,
                                      .infinity = order.infinity,
                                      .flip = order.flip,
                                      .sorted_strides = {sorted->strides[0], sorted->strides[1]},
                                      .value_strides = {values->strides[0], values->strides[1]},
                                      .rows = sorted->shape[0],
                                      .length = sorted->shape[1],
                                      .columns = values->shape[1],
                                      .tree_keys = tree.keys,
                                      .leaf_step = tree.leaf_step,
                                      .levels = tree.levels,
                                      .right = ((const wvi_search_params *)call->params)->right};
  wv_status status = scratch ? queue(gpu, kernels[1], arguments, sorted->shape[0] * tree.keys) : WV_OK;
  if (status == WV_OK) status = queue(gpu, kernels[0], arguments, values->shape[0] * values->shape[1]);
  wvi_buffer_release(scratch);
  return status;
}
