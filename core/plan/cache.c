#include "core/plan/cache.h"

#include <string.h>

#define PLACES 1024
#define MAX_NODES 16384
#define MAX_BYTES (16 << 20)

#define COMBINER_WORDS ((int)(sizeof(wvi_folding) / sizeof(uint64_t)))

/* A stored view's: two words, a device, its shape, and its offset, bytes and strides. A fold may have a
 * combiner. */
#define MAX_WORDS_PER_NODE (5 + 2 * WV_MAX_DIMS + COMBINER_WORDS)

static wvi_plan *places[PLACES];
static size_t cached_bytes;

static uint64_t *put_list(uint64_t *key, const int64_t *list, int count) {
  for (int d = 0; d < count; d++) *key++ = (uint64_t)list[d];
  return key;
}

static uint64_t *put_combiner(uint64_t *key, const wvi_combiner *combiner) {
  const size_t bytes = wvi_combiner_bytes(combiner);
  key[bytes / sizeof *key] = 0;
  memcpy(key, combiner, bytes);
  return key + bytes / sizeof *key + 1;
}

/* The first word says which others follow. */
static uint64_t *put_node(uint64_t *key, const wvi_listed *listed, bool on_other_device) {
  wv_array *node = listed->node;
  *key++ = node->kind | (uint64_t)node->op << 8 | (uint64_t)node->dtype << 16 |
           (uint64_t)node->operand_dtype << 24 | (uint64_t)node->rank << 32 | (uint64_t)listed->facts << 40 |
           (uint64_t)wvi_is_exact_scalar(node) << 48 | (uint64_t)node->rough << 49 |
           (uint64_t)on_other_device << 50 |
           (uint64_t)(listed->facts & WVI_READS_INPUTS ? node->input_count : 0) << 51 |
           (uint64_t)node->flags << 56;
  if (on_other_device) *key++ = (uintptr_t)node->device;
  if (listed->facts & WVI_READS_INPUTS) {
    uint64_t inputs = 0;
    for (int i = 0; i < node->input_count; i++) inputs = inputs << 16 | (uint64_t)node->inputs[i]->entry;
    *key++ = inputs;
    if (node->kind == WVI_NODE_MAP) return key; /* its shape follows from its inputs' */
  }
  key = put_list(key, wvi_shape(node), node->rank);
  if (listed->facts & WVI_STORED) {
    *key++ = (uint64_t)node->offset;
    *key++ = node->buffer->bytes;
    return put_list(key, wvi_stored_strides(node), node->rank);
  }
  if (node->kind == WVI_NODE_FOLD) *key++ = node->axes;
  if (wvi_combines(node)) return put_combiner(key, wvi_combiner_of(wvi_node_folding(node)));
  const bool updates = node->kind == WVI_NODE_UPDATE;
  if (node->kind != WVI_NODE_VIEW && !updates) return key;
  *key++ = (uint64_t)node->first;
  return put_list(key, wvi_view_strides(node), (updates ? node->inputs[0] : node)->rank);
}

static bool write_key(wvi_planner *p) {
  if (p->nodes.count > MAX_NODES || !WVI_RESERVE(p->key, 1)) return false;
  p->key.at[p->key.count++] = p->fuse;
  const wvi_device *device = NULL;
  for (int32_t i = 0; i < p->nodes.count; i++) {
    if (!WVI_RESERVE(p->key, MAX_WORDS_PER_NODE)) return false;
    const wvi_listed *listed = &p->nodes.at[i];
    p->key.count =
        (int32_t)(put_node(p->key.at + p->key.count, listed, listed->node->device != device) - p->key.at);
    device = listed->node->device;
  }
  return true;
}

static wvi_plan **place_of(const wvi_planner *p) {
  uint64_t hash = 0;
  for (int32_t i = 0; i < p->key.count; i++)
    hash = ((hash << 23 | hash >> 41) ^ p->key.at[i]) * UINT64_C(0x9e3779b97f4a7c15);
  return &places[(hash >> 32) % PLACES];
}

wvi_plan *wvi_plan_cache_find(wvi_planner *p) {
  if (!write_key(p)) {
    p->key.count = 0;
    return NULL;
  }
  wvi_plan *plan = *place_of(p);
  const size_t bytes = (size_t)p->key.count * sizeof *p->key.at;
  return plan && !plan->in_use && plan->key_bytes == bytes && memcmp(plan->key, p->key.at, bytes) == 0 ? plan
                                                                                                       : NULL;
}

static void evict(wvi_plan **place) {
  wvi_plan *plan = *place;
  if (!plan) return;
  *place = NULL;
  cached_bytes -= plan->arena.bytes;
  plan->cached = false;
  if (!plan->in_use) wvi_plan_release(plan);
}

void wvi_plan_cache_add(wvi_planner *p) {
  wvi_plan *plan = p->plan;
  plan->key_bytes = (size_t)p->key.count * sizeof *p->key.at;
  plan->key = plan->key_bytes ? wvi_arena_copy(&plan->arena, p->key.at, plan->key_bytes) : NULL;
  if (!plan->key) return;
  for (size_t i = 0; i < PLACES && cached_bytes + plan->arena.bytes > MAX_BYTES; i++) evict(&places[i]);
  wvi_plan **place = place_of(p);
  evict(place);
  *place = plan;
  plan->cached = true;
  cached_bytes += plan->arena.bytes;
}
