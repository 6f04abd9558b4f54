#include "backend/rocm/programs.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backend/buffer.h"
#include "backend/registry.h"
#include "backend/rocm/launcher.h"
#include "base/activity.h"
#include "base/stopwatch.h"

wvi_launcher *wvi_launcher_of(wvi_gpu *gpu) {
  wvi_launcher *known = gpu->launcher;
  if (known) return known;
  wvi_launcher *made = calloc(1, sizeof *made);
  if (!made) return NULL;
  const char *debug = getenv("WEAVE_DEBUG");
  made->show_kernels = debug && strstr(debug, "kernels");
  made->show_source = debug && strstr(debug, "source");
  pthread_mutex_init(&made->lock, NULL);
  pthread_cond_init(&made->built, NULL);
  if (atomic_compare_exchange_strong(&gpu->launcher, &known, made)) return made;
  free(made);
  return known;
}

/* Takes a kernel out of a table of more than `keep`, if one was last used before a time. */
static wvi_loaded_kernel *take_stalest(wvi_launcher *l, size_t keep, uint64_t before) {
  pthread_mutex_lock(&l->lock);
  wvi_loaded_kernel *entry = l->table.count > keep ? wvi_kernel_remove_stalest(&l->table, before) : NULL;
  pthread_mutex_unlock(&l->lock);
  return entry;
}

/* Only activities that have ended used the kernels that go, so after one wait they are not queued either. */
wv_status wvi_launcher_make_room(wvi_gpu *gpu, wvi_launcher *l) {
  const uint64_t before = wvi_activity_oldest();
  pthread_mutex_lock(&l->lock);
  const bool is_due = l->table.count > gpu->kernel_limit && wvi_kernel_stalest(&l->table, before);
  pthread_mutex_unlock(&l->lock);
  if (!is_due) return WV_OK;
  WVI_TRY(wvi_device_wait(&gpu->device));
  for (wvi_loaded_kernel *entry; (entry = take_stalest(l, gpu->kernel_limit / 4 * 3, before));
       wvi_gpu_let_go(entry))
    wvi_gpu_unload(gpu, entry->function);
  return WV_OK;
}

wvi_loaded_kernel *wvi_gpu_hold(const wvi_loaded_kernel *kernel) {
  wvi_loaded_kernel *entry = (wvi_loaded_kernel *)kernel;
  entry->holders++;
  return entry;
}

bool wvi_gpu_use_held(wvi_loaded_kernel *kernel) { return wvi_kernel_touch(kernel); }

void wvi_gpu_let_go(wvi_loaded_kernel *kernel) {
  if (kernel && kernel->holders-- == 1) free(kernel);
}

/* A kernel that is not loaded yet. */
typedef struct {
  wvi_expression name;
  wvi_kernel_family family;
  wvi_text text;
} draft;

static wv_status write_draft(const wvi_gpu *gpu, const wvi_launcher *l, const wvi_recipe *recipe, draft *d) {
  d->name = recipe->write(&d->text, recipe, &gpu->card);
  if (d->text.failed) return WVI_NO_HOST_MEMORY();
  if (l->show_source) (void)fputs(d->text.chars, stderr);
  return wvi_family_of(d->name.s, &d->family);
}

wv_status wvi_launcher_build(wvi_gpu *gpu, wvi_launcher *l, wvi_loaded_kernel *const *entries, size_t count) {
  draft drafts[WVI_MAX_RECIPES];
  wvi_program programs[WVI_MAX_RECIPES];
  wv_status status = WV_OK;
  for (size_t i = 0; i < count; i++) {
    drafts[i].text = (wvi_text){0};
    if (status == WV_OK) status = write_draft(gpu, l, &entries[i]->recipe, &drafts[i]);
    programs[i] = (wvi_program){.name = drafts[i].name.s, .source = drafts[i].text.chars};
  }
  if (status == WV_OK) status = wvi_gpu_build(gpu, programs, count);
  pthread_mutex_lock(&l->lock);
  for (size_t i = 0; i < count; i++) {
    wvi_loaded_kernel *entry = entries[i];
    free(drafts[i].text.chars);
    if (entry->function || !programs[i].function) continue;
    entry->function = programs[i].function;
    entry->family = drafts[i].family;
    programs[i].function = NULL;
    (void)snprintf(entry->name, sizeof entry->name, "%.*s", (int)sizeof entry->name - 1, drafts[i].name.s);
  }
  pthread_mutex_unlock(&l->lock);
  /* What is left, another thread has built meanwhile. */
  for (size_t i = 0; i < count; i++) wvi_gpu_unload(gpu, programs[i].function);
  return status;
}

wv_status wvi_gpu_find(wvi_gpu *gpu, const wvi_recipe *recipes, size_t count,
                       const wvi_loaded_kernel **out_kernels) {
  wvi_launcher *l = wvi_launcher_of(gpu);
  if (!l) return WVI_NO_HOST_MEMORY();
  wvi_loaded_kernel *missing[WVI_MAX_RECIPES];
  size_t missing_count = 0;
  for (size_t i = 0; i < count; i++) {
    const uint64_t hash = wvi_recipe_hash(&recipes[i]);
    pthread_mutex_lock(&l->lock);
    wvi_loaded_kernel *entry = wvi_kernel_entry(&l->table, hash, &recipes[i]);
    while (entry && entry->prefetching) {
      pthread_cond_wait(&l->built, &l->lock);
      wvi_stopwatch_restart();
    }
    bool is_new = entry && !entry->function;
    pthread_mutex_unlock(&l->lock);
    if (!entry) return WVI_NO_HOST_MEMORY();
    out_kernels[i] = entry;
    for (size_t m = 0; m < missing_count; m++) is_new = is_new && missing[m] != entry;
    if (is_new) missing[missing_count++] = entry;
  }
  if (!missing_count) return WV_OK;
  WVI_TRY(wvi_launcher_make_room(gpu, l));
  const wv_status status = wvi_launcher_build(gpu, l, missing, missing_count);
  wvi_stopwatch_restart();
  return status;
}

bool wvi_gpu_shows_launches(wvi_gpu *gpu) {
  const wvi_launcher *l = wvi_launcher_of(gpu);
  return l && l->show_kernels;
}

wv_status wvi_gpu_queue_noted(wvi_gpu *gpu, const wvi_loaded_kernel *kernel, uint32_t blocks,
                              uint32_t threads, const void *arguments, size_t argument_bytes,
                              const char *note) {
  if (wvi_gpu_shows_launches(gpu))
    (void)fprintf(stderr, "weave: %s: %s, %u blocks of %u%s\n", gpu->device.name, kernel->name, blocks,
                  threads, note);
  wvi_stopwatch_note(kernel->name);
  wvi_gpu_count_launch(gpu, kernel->family);
  return wvi_gpu_launch(gpu, kernel->function, blocks, threads, arguments, argument_bytes);
}

wv_status wvi_gpu_queue(wvi_gpu *gpu, const wvi_loaded_kernel *kernel, uint32_t blocks, uint32_t threads,
                        const void *arguments, size_t argument_bytes) {
  return wvi_gpu_queue_noted(gpu, kernel, blocks, threads, arguments, argument_bytes, "");
}

/* With the lock held. The counters live as long as the card, and belong to no array. */
static wv_status make_counters(wvi_device *device, wvi_launcher *l) {
  static const uint32_t zeros[WVI_GPU_COUNTERS];
  void *memory = NULL;
  WVI_TRY(wvi_allocate_uncounted(device, sizeof zeros, &memory));
  const wv_status status = device->backend->upload(device, memory, zeros, sizeof zeros);
  if (status == WV_OK)
    l->counters = memory;
  else
    device->backend->free(device, memory, sizeof zeros);
  return status;
}

wv_status wvi_gpu_counters(wvi_gpu *gpu, uint32_t **out_counters) {
  wvi_launcher *l = wvi_launcher_of(gpu);
  if (!l) return WVI_NO_HOST_MEMORY();
  pthread_mutex_lock(&l->lock);
  const wv_status status = l->counters ? WV_OK : make_counters(&gpu->device, l);
  *out_counters = l->counters;
  pthread_mutex_unlock(&l->lock);
  return status;
}
