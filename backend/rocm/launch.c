/* From a launch to a running kernel: choose the variant, find or build it, pack its arguments, queue it. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backend/buffer.h"
#include "backend/rocm/arguments.h"
#include "backend/rocm/gpu.h"
#include "backend/rocm/kernel_table.h"
#include "backend/rocm/write/source.h"

/* The most kernels that are compiled side by side. */
#define MAX_BATCH 32

typedef struct wvi_launcher {
  pthread_mutex_t lock; /* for the table and the counters; not held while compiling */
  wvi_kernel_table table;
  void *counters; /* of split launches, each of which leaves them zero */
  bool show_kernels, show_source;
} launcher;

/* A kernel that is not loaded yet. */
typedef struct {
  void **place;
  wvi_phrase name;
  wvi_text text;
} draft;

static launcher *launcher_of(wvi_gpu *gpu) {
  launcher *known = gpu->launcher;
  if (known) return known;
  launcher *made = calloc(1, sizeof *made);
  if (!made) return NULL;
  const char *debug = getenv("WEAVE_DEBUG");
  made->show_kernels = debug && strstr(debug, "kernels");
  made->show_source = debug && strstr(debug, "source");
  pthread_mutex_init(&made->lock, NULL);
  if (atomic_compare_exchange_strong(&gpu->launcher, &known, made)) return made;
  free(made);
  return known;
}

/* The kernel's function, or NULL with the place for it, which is NULL too without host memory. */
static void *look_up(launcher *l, const wvi_kernel *kernel, const wvi_variant *v, void ***out_place) {
  const uint64_t hash = wvi_kernel_hash(kernel, v);
  pthread_mutex_lock(&l->lock);
  *out_place = wvi_kernel_place(&l->table, hash, kernel, v);
  void *function = *out_place ? **out_place : NULL;
  pthread_mutex_unlock(&l->lock);
  return function;
}

static draft write_draft(const wvi_gpu *gpu, const wvi_kernel *kernel, const wvi_variant *v, void **place) {
  draft d = {.place = place, .name = wvi_kernel_name(kernel, v)};
  wvi_write_source(&d.text, kernel, v, &gpu->card);
  return d;
}

/* Builds the drafts, and frees them. */
static wv_status build(wvi_gpu *gpu, launcher *l, draft *drafts, size_t count) {
  wvi_program programs[MAX_BATCH];
  wv_status status = WV_OK;
  for (size_t i = 0; i < count; i++) {
    programs[i] = (wvi_program){.name = drafts[i].name.s, .source = drafts[i].text.chars};
    if (drafts[i].text.failed)
      status = WVI_NO_HOST_MEMORY();
    else if (l->show_source)
      (void)fputs(drafts[i].text.chars, stderr);
  }
  if (status == WV_OK) status = wvi_gpu_build(gpu, programs, count);
  pthread_mutex_lock(&l->lock);
  for (size_t i = 0; i < count; i++) {
    if (programs[i].function) *drafts[i].place = programs[i].function;
    free(drafts[i].text.chars);
  }
  pthread_mutex_unlock(&l->lock);
  return status;
}

void wvi_gpu_prepare(wvi_device *device, const wvi_launch *const *launches, size_t count) {
  wvi_gpu *gpu = (wvi_gpu *)device;
  launcher *l = launcher_of(gpu);
  draft drafts[MAX_BATCH];
  size_t drafted = 0;
  for (size_t i = 0; l && i < count; i++) {
    wvi_variant v;
    wvi_geometry g;
    void **place = NULL;
    wvi_choose_variant(launches[i], &gpu->card, &v, &g);
    bool is_new = !look_up(l, launches[i]->kernel, &v, &place) && place;
    for (size_t d = 0; d < drafted; d++) is_new = is_new && drafts[d].place != place;
    if (is_new) drafts[drafted++] = write_draft(gpu, launches[i]->kernel, &v, place);
    if (drafted < MAX_BATCH && (!drafted || i + 1 < count)) continue;
    if (build(gpu, l, drafts, drafted) != WV_OK) return;
    drafted = 0;
  }
}

static wv_status find_function(wvi_gpu *gpu, launcher *l, const wvi_kernel *kernel, const wvi_variant *v,
                               void **out_function) {
  void **place = NULL;
  *out_function = look_up(l, kernel, v, &place);
  if (*out_function) return WV_OK;
  if (!place) return WVI_NO_HOST_MEMORY();
  draft d = write_draft(gpu, kernel, v, place);
  WVI_TRY(build(gpu, l, &d, 1));
  *out_function = look_up(l, kernel, v, &place);
  return WV_OK;
}

/* With the lock held. The counters live as long as the card, and belong to no array. */
static wv_status make_counters(wvi_device *device, launcher *l) {
  static const uint32_t zeros[WVI_MAX_SPLIT_BLOCKS * WVI_PLACES_PER_BLOCK];
  void *memory = NULL;
  WVI_TRY(device->backend->allocate(device, sizeof zeros, &memory));
  const wv_status status = device->backend->upload(device, memory, zeros, sizeof zeros);
  if (status == WV_OK)
    l->counters = memory;
  else
    device->backend->free(device, memory, sizeof zeros);
  return status;
}

static wv_status find_scratch(wvi_device *device, launcher *l, size_t bytes, wvi_buffer **out_parts,
                              wvi_scratch *out_scratch) {
  pthread_mutex_lock(&l->lock);
  const wv_status status = l->counters ? WV_OK : make_counters(device, l);
  out_scratch->counters = l->counters;
  pthread_mutex_unlock(&l->lock);
  WVI_TRY(status);
  WVI_TRY(wvi_buffer_create(device, bytes, out_parts));
  out_scratch->parts = (*out_parts)->memory;
  return WV_OK;
}

static void show(const wvi_device *device, const wvi_launch *launch, const wvi_variant *v, uint32_t grid) {
  wvi_phrase sizes = {""};
  for (int d = 0; d < wvi_kernel_rank(launch->kernel); d++)
    sizes = wvi_say("%s%s%lld", sizes.s,
                    !d                                ? ""
                    : d == launch->kernel->outer_rank ? " | "
                                                      : ",",
                    (long long)launch->sizes[d]);
  (void)fprintf(stderr, "weave: %s: %s (%s), %u blocks of %d, unrolled %d\n", device->name,
                wvi_kernel_name(launch->kernel, v).s, sizes.s, grid, wvi_block_threads(v), v->unroll);
}

wv_status wvi_gpu_run(wvi_device *device, const wvi_launch *launch) {
  wvi_gpu *gpu = (wvi_gpu *)device;
  const wvi_kernel *kernel = launch->kernel;
  launcher *l = launcher_of(gpu);
  if (!l) return WVI_NO_HOST_MEMORY();
  wvi_variant v;
  wvi_geometry g;
  void *function = NULL;
  wvi_choose_variant(launch, &gpu->card, &v, &g);
  WVI_TRY(find_function(gpu, l, kernel, &v, &function));

  wvi_buffer *parts = NULL;
  wvi_scratch scratch = {NULL, NULL};
  if (v.split)
    WVI_TRY(find_scratch(device, l, (size_t)(g.blocks * wvi_part_bytes(kernel, &v, kernel->step_count)),
                         &parts, &scratch));
  const int threads = wvi_block_threads(&v);
  const uint32_t grid = wvi_grid_for(&gpu->card, g.blocks, threads);
  wvi_arguments arguments;
  wvi_pack_arguments(launch, &v, &g, grid, scratch, &arguments);
  if (l->show_kernels) show(device, launch, &v, grid);
  const wv_status status =
      wvi_gpu_launch(gpu, function, grid, (uint32_t)threads, arguments.bytes, arguments.size);
  wvi_buffer_release(parts);
  return status;
}
