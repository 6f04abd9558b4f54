#include "backend/rocm/prefetch.h"

#include <stdlib.h>

#include "backend/rocm/launcher.h"
#include "backend/rocm/parallel.h"
#include "backend/rocm/platform/platform.h"

typedef struct {
  struct prefetch *owner;
  wvi_loaded_kernel *entry; /* the one that it is building */
  pthread_t thread;
} worker;

typedef struct prefetch {
  wvi_preparation base;
  wvi_gpu *gpu;
  wvi_launcher *launcher;
  worker workers[WVI_MAX_THREADS];
  size_t worker_count;
  size_t next, count; /* in `entries`; guarded by the launcher's lock */
  wvi_loaded_kernel *entries[];
} prefetch;

/* With the lock held. Passes over the entries that someone else has taken since they were listed. */
static wvi_loaded_kernel *claim_next(prefetch *p) {
  while (p->next < p->count) {
    wvi_loaded_kernel *entry = p->entries[p->next++];
    if (entry->function || entry->prefetching) continue;
    entry->prefetching = true;
    return entry;
  }
  return NULL;
}

static void *work(void *argument) {
  worker *w = argument;
  prefetch *p = w->owner;
  while (w->entry) {
    const bool built = wvi_launcher_build(p->gpu, p->launcher, &w->entry, 1) == WV_OK;
    pthread_mutex_lock(&p->launcher->lock);
    w->entry->prefetching = false;
    w->entry = built ? claim_next(p) : NULL;
    pthread_cond_broadcast(&p->launcher->built);
    pthread_mutex_unlock(&p->launcher->lock);
  }
  return NULL;
}

/* Waits only for the builds that have begun. */
static void end(wvi_preparation *base) {
  prefetch *p = (prefetch *)base;
  pthread_mutex_lock(&p->launcher->lock);
  p->next = p->count;
  pthread_mutex_unlock(&p->launcher->lock);
  for (size_t i = 0; i < p->worker_count; i++) pthread_join(p->workers[i].thread, NULL);
  free(p);
}

/* NULL if no kernel is missing, as in most evaluations. */
static prefetch *list_missing(wvi_launcher *launcher, wvi_recipe_source *next_recipe, void *argument,
                              size_t count) {
  prefetch *p = NULL;
  wvi_recipe recipe;
  for (size_t i = 0; next_recipe(argument, &recipe); i++) {
    const uint64_t hash = wvi_recipe_hash(&recipe);
    pthread_mutex_lock(&launcher->lock);
    wvi_loaded_kernel *entry = wvi_kernel_entry(&launcher->table, hash, &recipe);
    const bool missing = entry && !entry->function;
    pthread_mutex_unlock(&launcher->lock);
    if (!missing) continue;
    if (!p) p = calloc(1, sizeof *p + (count - i) * sizeof *p->entries);
    if (!p) break;
    p->entries[p->count++] = entry;
  }
  return p;
}

/* Each worker has its first entry before it starts, so that the evaluation waits for that one and does not
 * compete with the worker for the compiler. */
static void start_workers(prefetch *p, size_t most) {
  pthread_mutex_lock(&p->launcher->lock);
  for (; p->worker_count < most; p->worker_count++) {
    worker *w = &p->workers[p->worker_count];
    *w = (worker){.owner = p, .entry = claim_next(p)};
    if (!w->entry) break;
    if (wvi_start_thread(&w->thread, work, w)) continue;
    w->entry->prefetching = false;
    break;
  }
  pthread_mutex_unlock(&p->launcher->lock);
}

wvi_preparation *wvi_gpu_prefetch(wvi_gpu *gpu, wvi_recipe_source *next_recipe, void *argument,
                                  size_t count) {
  wvi_launcher *launcher = wvi_launcher_of(gpu);
  prefetch *p = launcher ? list_missing(launcher, next_recipe, argument, count) : NULL;
  if (!p) return NULL;
  p->base.end = end;
  p->gpu = gpu;
  p->launcher = launcher;
  /* Starting the card begins an activity, which a worker must not. */
  if (!wvi_called_by_loader() && wvi_gpu_start(gpu) == WV_OK &&
      wvi_launcher_make_room(gpu, launcher) == WV_OK)
    start_workers(p, wvi_compiler_threads(gpu->platform->compiler));
  if (p->worker_count) return &p->base;
  free(p);
  return NULL;
}
