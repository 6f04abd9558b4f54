/* From launches to a running kernel: choose the variants, find or build the kernel, fill in its arguments,
 * queue it. */
#include "backend/buffer.h"
#include "backend/rocm/joint.h"
#include "backend/rocm/merge.h"
#include "backend/rocm/prefetch.h"
#include "backend/rocm/write/source.h"

_Static_assert(WVI_MAX_SPLIT_BLOCKS *WVI_PLACES_PER_BLOCK <= WVI_GPU_COUNTERS, "a counter for each place");

/* The launches that one kernel runs. */
typedef struct {
  const wvi_launch *const *launches;
  int count, taken; /* its parts; and the launches that they stand for, which are more if they were merged */
  const wvi_launch *only;
  wvi_choice *choices[WVI_MAX_JOINT_PARTS + 1], spares[WVI_MAX_JOINT_PARTS + 1];
  wvi_joint_key key;
  wvi_merged_launch merged;
} selection;

static const wvi_choice *const *parts_of(const selection *s) { return (const wvi_choice *const *)s->choices; }

/* Takes the first launch, and those after it that can share its kernel. */
static void select_launches(selection *s, const wvi_launch *const *launches, size_t count,
                            const wvi_card *card) {
  const int merged = wvi_merge_launches(launches, count, &s->merged);
  s->only = &s->merged.launch;
  if (merged > 1) launches = &s->only, count = 1;
  s->launches = launches;
  s->choices[0] = wvi_choice_for(launches[0], card, s->spares);
  for (s->count = 1; (size_t)s->count < count && launches[s->count]->joins; s->count++) {
    s->choices[s->count] = wvi_choice_for(launches[s->count], card, &s->spares[s->count]);
    if (!wvi_joint_takes(parts_of(s), s->count, s->choices[s->count], card)) break;
  }
  s->taken = merged > 1 ? merged : s->count;
}

static wvi_expression write_kernel(wvi_text *text, const wvi_recipe *recipe, const wvi_card *card) {
  wvi_write_source(text, recipe->key, recipe->second_key, card);
  return wvi_kernel_name(recipe->key, recipe->second_key);
}

static wvi_recipe recipe_for(selection *s) {
  if (s->count > 1) return wvi_joint_recipe(s->launches, parts_of(s), s->count, &s->key);
  const wvi_kernel *kernel = s->launches[0]->kernel;
  return (wvi_recipe){write_kernel, kernel, &s->choices[0]->variant, wvi_kernel_bytes(kernel),
                      wvi_variant_bytes(kernel)};
}

typedef struct {
  const wvi_card *card;
  const wvi_launch *const *launches;
  size_t count;
  selection selection;
} announcement;

static bool next_recipe(void *argument, wvi_recipe *out) {
  announcement *a = argument;
  selection *s = &a->selection;
  /* What merged launches share is not known until they have their addresses. */
  do {
    if (!a->count) return false;
    select_launches(s, a->launches, a->count, a->card);
    a->launches += s->taken;
    a->count -= (size_t)s->taken;
  } while (s->taken != s->count);
  *out = recipe_for(s);
  return true;
}

wvi_preparation *wvi_gpu_prepare(wvi_device *device, const wvi_launch *const *launches, size_t count) {
  wvi_gpu *gpu = (wvi_gpu *)device;
  announcement a;
  a.card = &gpu->card;
  a.launches = launches;
  a.count = count;
  return wvi_gpu_prefetch(gpu, next_recipe, &a, count);
}

/* A kept choice holds on to its kernel. That still serves if no part has been chosen anew. */
static wv_status find_kernel(wvi_gpu *gpu, selection *s, const wvi_loaded_kernel **out_kernel) {
  wvi_choice *first = s->choices[0];
  bool same = first->kernel && first->part_count == s->count;
  for (int i = 1; same && i < s->count; i++) same = first->parts[i] == s->choices[i]->serial;
  *out_kernel = first->kernel;
  if (same && wvi_gpu_use_held(first->kernel)) return WV_OK;
  const wvi_recipe recipe = recipe_for(s);
  WVI_TRY(wvi_gpu_find(gpu, &recipe, 1, out_kernel));
  if (first == s->spares) return WV_OK;
  wvi_gpu_let_go(first->kernel);
  first->kernel = wvi_gpu_hold(*out_kernel);
  first->part_count = s->count;
  for (int i = 1; i < s->count; i++) first->parts[i] = s->choices[i]->serial;
  return WV_OK;
}

static wvi_expression describe(const selection *s) {
  const wvi_launch *launch = s->launches[0];
  wvi_expression sizes = {""};
  for (int d = 0; d < wvi_kernel_rank(launch->kernel); d++) {
    const char *separator = d == launch->kernel->outer_rank ? " | " : ",";
    sizes = wvi_format("%s%s%lld", sizes.s, d ? separator : "", (long long)launch->sizes[d]);
  }
  return wvi_format(" over (%s), unrolled %d", sizes.s, s->choices[0]->variant.unroll);
}

static wv_status find_scratch(wvi_gpu *gpu, size_t bytes, wvi_buffer **out_parts, wvi_scratch *out_scratch) {
  uint32_t *counters = NULL;
  WVI_TRY(wvi_gpu_counters(gpu, &counters));
  WVI_TRY(wvi_buffer_create(&gpu->device, bytes, out_parts));
  *out_scratch = (wvi_scratch){counters, (*out_parts)->memory};
  return WV_OK;
}

wv_status wvi_gpu_run_joined(wvi_device *device, const wvi_launch *const *launches, int *count) {
  wvi_gpu *gpu = (wvi_gpu *)device;
  selection s;
  select_launches(&s, launches, (size_t)*count, &gpu->card);
  *count = s.taken;
  const wvi_loaded_kernel *loaded = NULL;
  WVI_TRY(find_kernel(gpu, &s, &loaded));

  const wvi_choice *first = s.choices[0];
  const wvi_kernel *kernel = s.launches[0]->kernel;
  wvi_buffer *parts = NULL;
  wvi_scratch scratch = {NULL, NULL};
  if (first->variant.split)
    WVI_TRY(find_scratch(
        gpu, (size_t)(first->geometry.blocks * wvi_part_bytes(kernel, &first->variant, kernel->step_count)),
        &parts, &scratch));
  for (int i = 0; i < s.count; i++)
    wvi_fill_arguments(s.launches[i], &s.choices[i]->variant, scratch, &s.choices[i]->arguments);
  wvi_arguments joint;
  const uint32_t grid = s.count > 1 ? wvi_pack_joint(parts_of(&s), s.count, &joint) : first->grid;
  const wvi_arguments *arguments = s.count > 1 ? &joint : &first->arguments;
  const wv_status status =
      wvi_gpu_queue_noted(gpu, loaded, grid, (uint32_t)wvi_block_threads(&first->variant), arguments->bytes,
                          arguments->size, wvi_gpu_shows_launches(gpu) ? describe(&s).s : "");
  wvi_buffer_release(parts);
  return status;
}

wv_status wvi_gpu_run(wvi_device *device, const wvi_launch *launch) {
  return wvi_gpu_run_joined(device, &launch, &(int){1});
}
