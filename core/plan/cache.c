#include "core/plan/cache.h"

#include <string.h>

#include "core/plan/refit.h"

#define BUCKETS 4096
#define MAX_NODES 65536
#define MAX_BYTES (16 << 20)

#define INPUTS_PER_WORD 4
#define COMBINER_WORDS ((int)(sizeof(wvi_folding) / sizeof(uint64_t)))

/* The most words for a node. Of its form: one, its inputs, a device, axes and a combiner. Of its numbers, for
 * a stored view: its shape, offset, bytes and strides. */
#define MAX_FORM_WORDS (4 + WVI_MAX_ROUTINE_INPUTS / INPUTS_PER_WORD + COMBINER_WORDS)
#define MAX_NUMBERS (2 + 2 * WV_MAX_DIMS)

_Static_assert(WVI_DTYPE_COUNT <= 16 && WVI_MAX_ROUTINE_INPUTS < 64 && MAX_NODES <= 1 << 16,
               "they fit their places in a key");

static LIST_HEAD(, wvi_plan) buckets[BUCKETS];
static TAILQ_HEAD(, wvi_plan) by_use = TAILQ_HEAD_INITIALIZER(by_use); /* the stalest first */
static LIST_HEAD(, wvi_plan) form_buckets[BUCKETS];                    /* the latest first */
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
static uint64_t *put_form(uint64_t *key, const wvi_listed *listed, bool on_other_device) {
  wv_array *node = listed->node;
  const int inputs = listed->facts & WVI_READS_INPUTS ? node->input_count : 0;
  *key++ = node->kind | (uint64_t)wvi_is_exact_scalar(node) << 5 | (uint64_t)node->low_precision << 6 |
           (uint64_t)on_other_device << 7 | (uint64_t)node->op << 8 | (uint64_t)node->dtype << 16 |
           (uint64_t)node->operand_dtype << 20 | (uint64_t)node->rank << 24 | (uint64_t)listed->facts << 29 |
           (uint64_t)inputs << 44 | (uint64_t)(node->output_count | node->output_number) << 50 |
           (uint64_t)node->flags << 56;
  if (on_other_device) *key++ = (uintptr_t)node->device;
  for (int i = 0; i < inputs; key++) {
    *key = 0;
    for (const int end = i + INPUTS_PER_WORD; i < end && i < inputs; i++)
      *key = *key << 16 | (uint64_t)node->inputs[i]->place;
  }
  if (listed->facts & WVI_STORED) return key;
  if (node->kind == WVI_NODE_FOLD) *key++ = node->axes;
  if (node->kind == WVI_NODE_MAP && node->op == WVI_OP_POWER) *key++ = (uint8_t)node->halves;
  if (node->kind == WVI_NODE_ROUTINE) *key++ = (uintptr_t)wvi_descriptor_of(node);
  if (wvi_is_gather(node)) *key++ = (uint64_t)wvi_gather_axis(node);
  if (node->kind == WVI_NODE_ROUTINE && wvi_descriptor_of(node)->scan_step) *key++ = wvi_scan_step(node);
  return wvi_combines(node) ? put_combiner(key, wvi_combiner_of(wvi_node_folding(node))) : key;
}

static uint64_t *put_numbers(uint64_t *key, const wvi_listed *listed) {
  wv_array *node = listed->node;
  if (listed->facts & WVI_READS_INPUTS && node->kind == WVI_NODE_MAP)
    return key; /* its shape follows from its inputs' */
  key = put_list(key, wvi_shape(node), node->rank);
  if (listed->facts & WVI_STORED) {
    *key++ = (uint64_t)node->offset;
    *key++ = node->buffer->bytes;
    return put_list(key, wvi_stored_strides(node), node->rank);
  }
  const bool updates = node->kind == WVI_NODE_UPDATE;
  if (!(listed->facts & WVI_READS_INPUTS) || (node->kind != WVI_NODE_VIEW && !updates)) return key;
  *key++ = (uint64_t)node->first;
  return put_list(key, wvi_view_strides(node), (updates ? node->inputs[0] : node)->rank);
}

static bool write_key(wvi_planner *p) {
  if (p->nodes.count > MAX_NODES || !WVI_RESERVE(p->form, 1) || !WVI_RESERVE(p->numbers, 1)) return false;
  p->form.at[p->form.count++] = p->fuse | (uint64_t)p->rounds_every_op << 1;
  const wvi_device *device = NULL;
  for (wvi_listed *listed = p->nodes.at; listed < p->nodes.at + p->nodes.count; listed++) {
    if (!WVI_RESERVE(p->form, MAX_FORM_WORDS) || !WVI_RESERVE(p->numbers, MAX_NUMBERS)) return false;
    p->form.count =
        (int32_t)(put_form(p->form.at + p->form.count, listed, listed->node->device != device) - p->form.at);
    listed->numbers_at = p->numbers.count;
    p->numbers.count = (int32_t)(put_numbers(p->numbers.at + p->numbers.count, listed) - p->numbers.at);
    device = listed->node->device;
  }
  return true;
}

static uint64_t hash_of(uint64_t hash, const uint64_t *words, int32_t count) {
  for (int32_t i = 0; i < count; i++)
    hash = ((hash << 23 | hash >> 41) ^ words[i]) * UINT64_C(0x9e3779b97f4a7c15);
  return hash;
}

static size_t bucket_of(uint64_t hash) { return (hash >> 32) % BUCKETS; }

static bool has_form(const wvi_plan *plan, const wvi_planner *p) {
  return plan->key.form_count == p->form.count &&
         memcmp(plan->key.form, p->form.at, (size_t)p->form.count * sizeof(uint64_t)) == 0;
}

wvi_plan *wvi_plan_cache_find(wvi_planner *p) {
  if (!write_key(p)) {
    p->form.count = 0;
    return NULL;
  }
  p->form_hash = hash_of(0, p->form.at, p->form.count);
  p->hash = hash_of(p->form_hash, p->numbers.at, p->numbers.count);
  wvi_plan *plan = NULL;
  LIST_FOREACH(plan, &buckets[bucket_of(p->hash)], key.in_bucket) {
    if (plan->key.hash != p->hash || plan->in_use || !has_form(plan, p) ||
        memcmp(plan->key.numbers, p->numbers.at, (size_t)p->numbers.count * sizeof(uint64_t)) != 0)
      continue;
    TAILQ_REMOVE(&by_use, plan, key.by_use);
    TAILQ_INSERT_TAIL(&by_use, plan, key.by_use);
    break;
  }
  return plan;
}

wvi_plan *wvi_plan_cache_find_form(const wvi_planner *p) {
  if (!p->form.count) return NULL;
  wvi_plan *plan = NULL, *found = NULL;
  LIST_FOREACH(plan, &form_buckets[bucket_of(p->form_hash)], key.in_form_bucket) {
    if (plan->key.form_hash != p->form_hash || !has_form(plan, p)) continue;
    found = plan;
    if (!plan->in_use) break;
  }
  return found;
}

static void take_out(wvi_plan *plan) {
  LIST_REMOVE(plan, key.in_form_bucket);
  LIST_REMOVE(plan, key.in_bucket);
  TAILQ_REMOVE(&by_use, plan, key.by_use);
  cached_bytes -= plan->key.bytes;
  plan->cached = false;
}

void wvi_plan_cache_evict(wvi_plan *plan) {
  take_out(plan);
  if (!plan->in_use) wvi_plan_release(plan);
}

void wvi_plan_cache_recount(wvi_plan *plan) {
  size_t bytes = sizeof *plan + plan->arena.bytes + plan->refitted_parts.bytes + wvi_blueprint_bytes(plan);
  plan->compiled_bytes = 0;
  for (int32_t t = 0; t < plan->task_count; t++)
    plan->compiled_bytes += plan->tasks[t].compiled ? plan->tasks[t].compiled->bytes : 0;
  bytes += plan->compiled_bytes;
  cached_bytes += bytes - plan->key.bytes;
  plan->key.bytes = bytes;
  plan->has_grown = false;
  while (cached_bytes > MAX_BYTES && TAILQ_FIRST(&by_use) != plan) wvi_plan_cache_evict(TAILQ_FIRST(&by_use));
}

void wvi_plan_cache_keep(const wvi_planner *p, wvi_plan *plan) {
  const size_t number_bytes = (size_t)p->numbers.count * sizeof(uint64_t);
  if (plan->cached) {
    take_out(plan);
  } else if (p->form.count) {
    plan->key.form = wvi_arena_copy(&plan->arena, p->form.at, (size_t)p->form.count * sizeof(uint64_t));
    plan->key.numbers = wvi_arena_take(&plan->arena, number_bytes);
  }
  if (!plan->key.form || !plan->key.numbers) return;
  memcpy(plan->key.numbers, p->numbers.at, number_bytes);
  plan->key.form_count = p->form.count;
  plan->key.form_hash = p->form_hash;
  plan->key.hash = p->hash;
  plan->key.bytes = 0;
  LIST_INSERT_HEAD(&buckets[bucket_of(p->hash)], plan, key.in_bucket);
  TAILQ_INSERT_TAIL(&by_use, plan, key.by_use);
  LIST_INSERT_HEAD(&form_buckets[bucket_of(p->form_hash)], plan, key.in_form_bucket);
  plan->cached = true;
  wvi_plan_cache_recount(plan);
}
