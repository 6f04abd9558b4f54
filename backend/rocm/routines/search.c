/* A search on a GPU. See device/search.inc. */
#include "backend/routines/search.h"

#include "backend/buffer.h"
#include "backend/rocm/device/search_arguments.inc"
#include "backend/rocm/device_code.h"
#include "backend/rocm/kernel_utils.h"
#include "backend/rocm/programs.h"
#include "backend/rocm/write/source.h"

enum {
  THREADS = 256,
  NODE_BYTES = 32, /* the least that a card's caches fetch */
  /* For a search in LDS: */
  LDS_BYTES = 16384,
  ITEMS = 4,          /* values that a thread searches for at once */
  BLOCKS_PER_UNIT = 8 /* more would only load the keys more often */
};

typedef enum { FIND, BUILD, FIND_IN_LDS } kernel_kind;

typedef struct {
  uint8_t kind, part_bytes, parts, floating, shift;
} search_key;

static int lds_keys(int shift) { return LDS_BYTES / NODE_BYTES << shift; }

static wvi_expression write_search(wvi_text *text, const wvi_recipe *recipe, const wvi_card *card) {
  static const char *const kinds[] = {[FIND] = "", [BUILD] = "tree_", [FIND_IN_LDS] = "lds_"};
  const search_key *key = recipe->key;
  wvi_write_utils(text, card, true);
  wvi_line(text, "#define THREADS %d\n#define BUILDS %d\n#define SHIFT %d", THREADS, key->kind == BUILD,
           key->shift);
  wvi_line(text, "#define IN_LDS %d\n#define LDS_KEYS %d\n#define ITEMS %d", key->kind == FIND_IN_LDS,
           lds_keys(key->shift), ITEMS);
  wvi_line(text, "#define PART u%d\n#define PARTS %d\n#define FLOATING %d", 8 * key->part_bytes, key->parts,
           key->floating);
  wvi_line(text, "typedef u%d sort_word;\n#define KEY_NAME(name) name", key->part_bytes == 8 ? 64 : 32);
  wvi_paste(text, wvi_sort_key_code);
  wvi_paste(text, wvi_search_arguments_code);
  wvi_paste(text, wvi_search_code);
  const wvi_expression name = wvi_format("search_%s%c%d", kinds[key->kind], "ifc"[key->floating * key->parts],
                                         8 * key -> part_bytes * key -> parts);
  wvi_line(text, "KERNEL(THREADS) %s(const search_arguments a) { search_main(a); }", name.s);
  return name;
}

/* Finds the kernels of `count` kinds, from `first` on. */
static wv_status find(wvi_gpu *gpu, wv_dtype dtype, int shift, kernel_kind first, size_t count,
                      const wvi_loaded_kernel **out_kernels) {
  search_key keys[2];
  wvi_recipe recipes[2];
  for (size_t i = 0; i < count; i++) {
    keys[i] = (search_key){(uint8_t)(first + i), wvi_dtypes[wvi_dtypes[dtype].real].size,
                           wvi_is_complex(dtype) ? 2 : 1, wvi_is_inexact(dtype), (uint8_t)shift};
    recipes[i] = (wvi_recipe){.write = write_search, .key = &keys[i], .key_bytes = sizeof *keys};
  }
  return wvi_gpu_find(gpu, recipes, count, out_kernels);
}

static wv_status queue(wvi_gpu *gpu, const wvi_loaded_kernel *kernel, search_arguments arguments,
                       int64_t wanted_blocks) {
  const uint32_t blocks = wvi_grid_for(&gpu->card, wanted_blocks, THREADS);
  arguments.threads = (int64_t)blocks * THREADS;
  return wvi_gpu_queue(gpu, kernel, blocks, THREADS, &arguments, sizeof arguments);
}

static wv_status search_in_lds(wvi_gpu *gpu, wv_dtype dtype, wvi_search_tree tree,
                               search_arguments arguments) {
  const wvi_loaded_kernel *kernel = NULL;
  WVI_TRY(find(gpu, dtype, tree.shift, FIND_IN_LDS, 1, &kernel));
  arguments.levels = 64 - __builtin_clzll((uint64_t)arguments.length);
  const int64_t wanted = wvi_ceil_div(arguments.work, THREADS * ITEMS),
                most = gpu->card.compute_units * BLOCKS_PER_UNIT;
  return queue(gpu, kernel, arguments, wanted < most ? wanted : most);
}

static wv_status search_in_memory(wvi_gpu *gpu, wv_dtype dtype, wvi_search_tree tree,
                                  search_arguments arguments) {
  const wvi_loaded_kernel *kernels[2] = {NULL};
  WVI_TRY(find(gpu, dtype, tree.shift, FIND, tree.levels ? 2 : 1, kernels));
  wvi_buffer *keys = NULL;
  wv_status status = WV_OK;
  if (tree.levels) {
    WVI_TRY(wvi_buffer_create(&gpu->device, tree.bytes, &keys));
    arguments.keys = keys->memory;
    search_arguments building = arguments;
    building.work = arguments.rows * tree.keys;
    status = queue(gpu, kernels[BUILD], building, wvi_ceil_div(building.work, THREADS));
  }
  if (status == WV_OK) status = queue(gpu, kernels[FIND], arguments, wvi_ceil_div(arguments.work, THREADS));
  wvi_buffer_release(keys);
  return status;
}

wv_status wvi_gpu_search(wvi_device *device, const wvi_routine_call *call) {
  const wvi_tensor *sorted = &call->inputs[0], *values = &call->inputs[1];
  const wvi_search_tree tree = wvi_search_tree_for(call, NODE_BYTES);
  const wvi_sort_order order = wvi_sort_order_for(sorted->dtype, false);
  const search_arguments arguments = {.sorted = sorted->data,
                                      .values = values->data,
                                      .output = call->outputs[0].data,
                                      .infinity = order.infinity,
                                      .flip = order.flip,
                                      .sorted_strides = {sorted->strides[0], sorted->strides[1]},
                                      .value_strides = {values->strides[0], values->strides[1]},
                                      .rows = sorted->shape[0],
                                      .length = sorted->shape[1],
                                      .columns = values->shape[1],
                                      .work = values->shape[0] * values->shape[1],
                                      .tree_keys = tree.keys,
                                      .leaf_step = tree.leaf_step,
                                      .levels = tree.levels,
                                      .right = ((const wvi_search_params *)call->params)->right};
  const bool fits_lds = tree.levels && values->shape[0] == 1 && arguments.length < lds_keys(tree.shift);
  return (fits_lds ? search_in_lds : search_in_memory)((wvi_gpu *)device, sorted->dtype, tree, arguments);
}
