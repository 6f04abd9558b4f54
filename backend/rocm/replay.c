#include "backend/rocm/replay.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "backend/rocm/kernel_utils.h"
#include "backend/rocm/platform/platform.h"

enum {
  LEAST_LAUNCHES = 4, /* fewer are no slower one by one */
  SIGHTINGS = 4, /* of a batch before it gets a graph, which takes as long to make as some replays save */
  BATCHES = 256  /* that a card remembers */
};

typedef struct {
  wvi_gpu_call calls[WVI_BATCH_LAUNCHES];
  _Alignas(16) char arguments[WVI_BATCH_LAUNCHES][WVI_MAX_ARGUMENT_BYTES];
} launch_list;

typedef struct {
  uint64_t key, last_use;
  int sightings, count, updates;
  wvi_graph graph;
  launch_list *in_graph; /* NULL unless it has one */
} batch;

typedef struct wvi_replay {
  pthread_mutex_t lock;
  _Atomic(const char *) holder; /* the `this_thread` of the evaluation whose launches are held, or NULL */
  atomic_int count;             /* of the held launches; it falls only once the card has them */
  atomic_uint unloads;
  bool is_off;
  uint64_t place, clock; /* the first tells the series, and the batch's number in it */
  launch_list held;
  batch batches[BATCHES];
} wvi_replay;

static _Thread_local char this_thread;

static wvi_replay *replay_of(wvi_gpu *gpu) {
  wvi_replay *known = gpu->replay;
  if (known) return known;
  wvi_replay *made = calloc(1, sizeof *made);
  if (!made) return NULL;
  made->is_off = !wvi_is_switched_on("WEAVE_GRAPHS", gpu->platform->graphs->are_trusted);
  pthread_mutex_init(&made->lock, NULL);
  if (atomic_compare_exchange_strong(&gpu->replay, &known, made)) return made;
  free(made);
  return known;
}

static void put(launch_list *list, int number, const wvi_gpu_call *call) {
  list->calls[number] = *call;
  list->calls[number].arguments = memmove(list->arguments[number], call->arguments, call->argument_bytes);
}

static uint64_t mixed(uint64_t hash, uint64_t word) {
  return ((hash << 23 | hash >> 41) ^ word) * UINT64_C(0x9e3779b97f4a7c15);
}

/* Not every runtime promises to keep a graph alive while it runs. */
static wv_status drop_graph(wvi_gpu *gpu, batch *b) {
  if (!b->in_graph) return WV_OK;
  WVI_TRY(gpu->platform->synchronize(gpu->context));
  gpu->platform->graphs->destroy(gpu->context, &b->graph);
  free(b->in_graph);
  b->in_graph = NULL;
  return WV_OK;
}

/* The record of the held launches. A new one takes the place of the stalest. */
static wv_status find_batch(wvi_gpu *gpu, wvi_replay *r, batch **out) {
  uint64_t key = mixed(r->place, r->unloads);
  for (int i = 0; i < r->count; i++) key = mixed(key, (uintptr_t)r->held.calls[i].function);
  batch *b = r->batches, *stalest = b;
  for (; b < r->batches + BATCHES && b->key != key; b++)
    if (b->last_use < stalest->last_use) stalest = b;
  if (b == r->batches + BATCHES) b = stalest;
  bool is_same = b->key == key && b->count == r->count;
  for (int i = 0; is_same && b->in_graph && i < b->count; i++)
    is_same = b->in_graph->calls[i].function == r->held.calls[i].function;
  if (!is_same || b->updates > gpu->platform->graphs->most_updates) WVI_TRY(drop_graph(gpu, b));
  if (!is_same) *b = (batch){.key = key, .count = r->count};
  b->last_use = ++r->clock;
  *out = b;
  return WV_OK;
}

static wv_status make_graph(wvi_gpu *gpu, const launch_list *held, batch *b) {
  launch_list *list = malloc(sizeof *list);
  if (!list) return WVI_NO_HOST_MEMORY();
  for (int i = 0; i < b->count; i++) put(list, i, &held->calls[i]);
  b->graph = (wvi_graph){0};
  b->updates = 0;
  const wv_status status = gpu->platform->graphs->create(gpu->context, list->calls, b->count, &b->graph);
  if (status == WV_OK) {
    b->in_graph = list;
  } else {
    gpu->platform->graphs->destroy(gpu->context, &b->graph);
    free(list);
  }
  return status;
}

static wv_status update_graph(wvi_gpu *gpu, const launch_list *held, batch *b) {
  for (int i = 0; i < b->count; i++) {
    const wvi_gpu_call *now = &held->calls[i], *before = &b->in_graph->calls[i];
    if (now->blocks == before->blocks && now->threads == before->threads &&
        memcmp(now->arguments, before->arguments, now->argument_bytes) == 0)
      continue;
    WVI_TRY(gpu->platform->graphs->update(gpu->context, &b->graph, i, now));
    put(b->in_graph, i, now);
    b->updates += gpu->platform->graphs->most_updates < INT_MAX;
  }
  return WV_OK;
}

/* The held launches' graph, up to date, or NULL. A runtime that has refused one is not asked again. */
static const wvi_graph *graph_for(wvi_gpu *gpu, wvi_replay *r) {
  batch *b = NULL;
  if (r->is_off || r->count < LEAST_LAUNCHES || find_batch(gpu, r, &b) != WV_OK) return NULL;
  if (b->sightings < SIGHTINGS && ++b->sightings < SIGHTINGS) return NULL;
  r->is_off = (b->in_graph ? update_graph : make_graph)(gpu, &r->held, b) != WV_OK;
  return r->is_off ? NULL : &b->graph;
}

static wv_status launch_one_by_one(wvi_gpu *gpu, wvi_replay *r) {
  wv_status status = WV_OK;
  int done = 0;
  while (done < r->count && (status = gpu->platform->launch(gpu->context, &r->held.calls[done])) == WV_OK)
    done++;
  for (int i = done; i < r->count; i++) put(&r->held, i - done, &r->held.calls[i]);
  r->count -= done;
  return status;
}

/* With the lock held. If a graph's launch fails, there is no telling how much of it has run. */
static wv_status flush(wvi_gpu *gpu, wvi_replay *r) {
  if (!r->count) return WV_OK;
  WVI_TRY(wvi_device_check(&gpu->device));
  const wvi_graph *graph = graph_for(gpu, r);
  r->place++;
  if (!graph) return launch_one_by_one(gpu, r);
  const wv_status status = gpu->platform->graphs->launch(gpu->context, graph);
  if (status != WV_OK) wvi_device_lose(&gpu->device, wv_last_error());
  gpu->replays++;
  r->count = 0;
  return status;
}

wv_status wvi_gpu_flush(wvi_gpu *gpu) {
  wvi_replay *r = gpu->replay;
  if (!r || !r->count) return WV_OK;
  pthread_mutex_lock(&r->lock);
  const wv_status status = flush(gpu, r);
  pthread_mutex_unlock(&r->lock);
  return status;
}

wv_status wvi_gpu_hold_or_launch(wvi_gpu *gpu, const wvi_gpu_call *call) {
  wvi_replay *r = gpu->replay;
  if (!r || r->holder != &this_thread) {
    WVI_TRY(wvi_gpu_flush(gpu));
    return gpu->platform->launch(gpu->context, call);
  }
  pthread_mutex_lock(&r->lock);
  const wv_status status = r->count == WVI_BATCH_LAUNCHES ? flush(gpu, r) : WV_OK;
  if (status == WV_OK) put(&r->held, r->count++, call);
  pthread_mutex_unlock(&r->lock);
  return status;
}

bool wvi_gpu_hold_launches(wvi_device *device, const void *series) {
  wvi_gpu *gpu = (wvi_gpu *)device;
  wvi_replay *r = gpu->platform->graphs && !device->loss ? replay_of(gpu) : NULL;
  if (!r) return false;
  pthread_mutex_lock(&r->lock);
  const bool holds = !r->is_off && !r->holder;
  if (holds) {
    r->holder = &this_thread;
    r->place = mixed(0, (uintptr_t)series);
  }
  pthread_mutex_unlock(&r->lock);
  return holds;
}

wv_status wvi_gpu_submit_launches(wvi_device *device) {
  wvi_gpu *gpu = (wvi_gpu *)device;
  const wv_status status = wvi_gpu_flush(gpu);
  gpu->replay->holder = NULL;
  return status;
}

void wvi_gpu_outdate_graphs(wvi_gpu *gpu) {
  wvi_replay *r = gpu->replay;
  if (r) r->unloads++;
}
