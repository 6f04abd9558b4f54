/* From a launch to a running kernel: choose the variant, find or build it, pack its arguments, queue it. */
#include <stdlib.h>

#include "backend/buffer.h"
#include "backend/rocm/arguments.h"
#include "backend/rocm/prefetch.h"
#include "backend/rocm/write/source.h"

_Static_assert(WVI_MAX_SPLIT_BLOCKS *WVI_PLACES_PER_BLOCK <= WVI_GPU_COUNTERS, "a counter for each place");

static wvi_expression write_kernel(wvi_text *text, const wvi_recipe *recipe, const wvi_card *card) {
  wvi_write_source(text, recipe->key, recipe->second_key, card);
  return wvi_kernel_name(recipe->key, recipe->second_key);
}

static wvi_recipe recipe_for(const wvi_kernel *kernel, const wvi_variant *v) {
  return (wvi_recipe){write_kernel, kernel, v, wvi_kernel_bytes(kernel), wvi_variant_bytes(kernel)};
}

typedef struct {
  const wvi_card *card;
  const wvi_launch *const *launches;
  wvi_variant variant;
} announcement;

static wvi_recipe announced_recipe(void *argument, size_t i) {
  announcement *a = argument;
  wvi_geometry g;
  wvi_choose_variant(a->launches[i], a->card, &a->variant, &g);
  return recipe_for(a->launches[i]->kernel, &a->variant);
}

wvi_preparation *wvi_gpu_prepare(wvi_device *device, const wvi_launch *const *launches, size_t count) {
  wvi_gpu *gpu = (wvi_gpu *)device;
  return wvi_gpu_prefetch(gpu, announced_recipe, &(announcement){.card = &gpu->card, .launches = launches},
                          count);
}

static wv_status find_scratch(wvi_gpu *gpu, size_t bytes, wvi_buffer **out_parts, wvi_scratch *out_scratch) {
  uint32_t *counters = NULL;
  WVI_TRY(wvi_gpu_counters(gpu, &counters));
  WVI_TRY(wvi_buffer_create(&gpu->device, bytes, out_parts));
  *out_scratch = (wvi_scratch){counters, (*out_parts)->memory};
  return WV_OK;
}

static wvi_expression describe(const wvi_launch *launch, const wvi_variant *v) {
  wvi_expression sizes = {""};
  for (int d = 0; d < wvi_kernel_rank(launch->kernel); d++) {
    const char *separator = d == launch->kernel->outer_rank ? " | " : ",";
    sizes = wvi_format("%s%s%lld", sizes.s, d ? separator : "", (long long)launch->sizes[d]);
  }
  return wvi_format(" over (%s), unrolled %d", sizes.s, v->unroll);
}

/* A variant depends on where its operands lie within this many bytes. */
#define ALIGNMENT 64

typedef struct {
  wvi_compiled base;
  wvi_variant variant;
  wvi_geometry geometry;
  bool no_overread;
  uint8_t offsets[WVI_MAX_OPERANDS];
} choice;

static void free_choice(wvi_compiled *compiled) { free(compiled); }

static uint8_t offset_of(const wvi_operand *operand) { return (uintptr_t)operand->data % ALIGNMENT; }

static bool still_serves(const choice *c, const wvi_launch *launch) {
  bool serves = c->no_overread == launch->no_overread;
  for (int i = 0; i < launch->kernel->operand_count; i++)
    serves &= c->offsets[i] == offset_of(&launch->operands[i]);
  return serves;
}

/* The one that the launch has kept, or else a new one, which is in `spare` if it cannot be kept. */
static const choice *choice_for(const wvi_launch *launch, const wvi_card *card, choice *spare) {
  choice *c = launch->compiled ? (choice *)*launch->compiled : NULL;
  if (c && still_serves(c, launch)) return c;
  if (launch->compiled && !c) *launch->compiled = (wvi_compiled *)(c = malloc(sizeof *c));
  if (!c) c = spare;
  c->base = (wvi_compiled){free_choice, sizeof *c};
  wvi_choose_variant(launch, card, &c->variant, &c->geometry);
  c->no_overread = launch->no_overread;
  for (int i = 0; i < launch->kernel->operand_count; i++) c->offsets[i] = offset_of(&launch->operands[i]);
  return c;
}

wv_status wvi_gpu_run(wvi_device *device, const wvi_launch *launch) {
  wvi_gpu *gpu = (wvi_gpu *)device;
  const wvi_kernel *kernel = launch->kernel;
  choice spare;
  const choice *chosen = choice_for(launch, &gpu->card, &spare);
  const wvi_variant *v = &chosen->variant;
  const wvi_geometry *g = &chosen->geometry;
  const wvi_recipe recipe = recipe_for(kernel, v);
  const wvi_loaded_kernel *loaded = NULL;
  WVI_TRY(wvi_gpu_find(gpu, &recipe, 1, &loaded));

  wvi_buffer *parts = NULL;
  wvi_scratch scratch = {NULL, NULL};
  if (v->split)
    WVI_TRY(find_scratch(gpu, (size_t)(g->blocks * wvi_part_bytes(kernel, v, kernel->step_count)), &parts,
                         &scratch));
  const int threads = wvi_block_threads(v);
  const uint32_t grid = wvi_grid_for(&gpu->card, g->blocks, threads);
  wvi_arguments arguments;
  wvi_pack_arguments(launch, v, g, grid, scratch, &arguments);
  const wv_status status =
      wvi_gpu_queue_noted(gpu, loaded, grid, (uint32_t)threads, arguments.bytes, arguments.size,
                          wvi_gpu_shows_launches(gpu) ? describe(launch, v).s : "");
  wvi_buffer_release(parts);
  return status;
}
