#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/lock.h"
#include "core/plan/cache.h"

/* The lists are kept from one plan to the next, unless a large graph has grown them beyond this. */
#define KEPT_NODES 16384

#define HUGE_LIST_BYTES (4 << 20)

/* Guarded by the planning lock. */
static wvi_planner planner;

/* A huge graph's lists are fresh memory at every plan, and huge pages take fewer faults to touch. */
static void prefer_huge_pages(char *memory, size_t bytes) {
  if (bytes < HUGE_LIST_BYTES) return;
  const size_t page = (size_t)sysconf(_SC_PAGESIZE), before = (uintptr_t)memory % page;
  (void)madvise(memory - before, before + bytes, MADV_HUGEPAGE);
}

bool wvi_list_grow(void *items, int32_t *capacity, int64_t needed, size_t item_size) {
  const int64_t wanted = 2 * needed + 64;
  void *at = NULL;
  memcpy(&at, items, sizeof at);
  at = wanted <= INT32_MAX ? realloc(at, (size_t)wanted * item_size) : NULL;
  if (!at) return false;
  memcpy(items, &at, sizeof at);
  prefer_huge_pages(at, (size_t)wanted * item_size);
  *capacity = (int32_t)wanted;
  return true;
}

int32_t wvi_entry_slot(wvi_planner *p, wvi_entry *entry) {
  if (entry->slot != WVI_NONE) return entry->slot;
  const size_t bytes = (size_t)entry->node->size * wvi_dtypes[entry->node->dtype].size;
  p->slots.at[p->slots.count] = (wvi_planned_slot){.slot = {.device = entry->device,
                                                            .bytes = bytes,
                                                            .source = WVI_NONE,
                                                            .last_task = WVI_NONE,
                                                            .spent = true},
                                                   .newest_reader = WVI_NONE};
  return entry->slot = p->slots.count++;
}

static void clear(wvi_planner *p) {
  if (p->nodes.count > KEPT_NODES || p->path.count > KEPT_NODES) {
    void *lists[] = {(void *)p->path.at, p->nodes.at, p->key.at,       p->entries.at, p->slots.at,
                     p->groups.at,       p->maps.at,  p->instances.at, p->results.at, p->constants.at};
    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++) free(lists[i]);
    *p = (wvi_planner){0};
  }
  p->path.count = p->nodes.count = p->key.count = p->entries.count = p->slots.count = p->groups.count = 0;
  p->maps.count = p->instances.count = p->results.count = p->constants.count = 0;
  p->blocked = p->doubtful = false;
  p->plan = NULL;
}

/* A fold's node is a constant if it has no elements to fold, or one. */
static wvi_scalar value_of(const wv_array *node) {
  if (node->kind != WVI_NODE_FOLD) return node->constant;
  const bool one = node->op == WVI_OP_PROD || node->op == WVI_OP_MIN ||
                   (node->op == WVI_OP_SUM_EXP && node->inputs[0]->size);
  return wvi_scalar_cast((wvi_scalar){.i64 = one}, WV_INT64, (wv_dtype)node->dtype);
}

/* Fills in what belongs to this evaluation. */
static void bind(wvi_plan *plan, const wvi_listed *nodes) {
  for (int32_t i = 0; i < plan->slot_count; i++)
    plan->slots[i].buffer =
        plan->slots[i].source == WVI_NONE ? NULL : nodes[plan->slots[i].source].node->buffer;
  for (int32_t i = 0; i < plan->result_count; i++)
    plan->results[i].node = nodes[plan->results[i].source].node;
  for (int32_t i = 0; i < plan->task_count; i++)
    if (plan->tasks[i].kind == WVI_TASK_ROUTINE)
      plan->tasks[i].detail = nodes[plan->tasks[i].source].node->detail;
  for (int32_t i = 0; i < plan->constant_count; i++) {
    const wvi_constant_use *use = &plan->constants[i];
    const wv_array *node = nodes[use->source].node;
    if (wvi_combines(node)) {
      *use->value = wvi_node_folding(node)->constants[use->which];
      continue;
    }
    *use->value = wvi_scalar_cast(value_of(node), wvi_constant_dtype(node), use->dtype);
    if (wvi_is_half(use->dtype)) *use->value = wvi_scalar_cast(*use->value, use->dtype, WV_FLOAT32);
  }
}

static wvi_plan *make(wvi_planner *p) {
  p->plan = calloc(1, sizeof *p->plan);
  if (!p->plan) return NULL;
  if (wvi_plan_entries(p) && wvi_plan_partition(p) && wvi_plan_lower(p) && wvi_plan_lifetimes(p)) {
    p->plan->is_new = true;
    wvi_plan_cache_add(p);
    return p->plan;
  }
  wvi_plan_release(p->plan);
  return NULL;
}

static wvi_planner *start(void) {
  const char *fusion = getenv("WEAVE_FUSION");
  planner.fuse = !fusion || strcmp(fusion, "off") != 0;
  return &planner;
}

bool wvi_plan_inspect(wv_array *const *arrays, size_t count,
                      bool (*look)(const wvi_planner *p, void *argument), void *argument) {
  wvi_planner *p = start();
  bool listed = false;
  while ((listed = wvi_plan_order(p, arrays, count)) && p->blocked) {
    clear(p);
    wvi_await_evaluation();
    p = start();
  }
  wvi_plan *plan = listed ? make(p) : NULL;
  const bool seen = plan && look(p, argument);
  if (plan) wvi_plan_release(plan);
  clear(p);
  return seen;
}

wv_status wvi_plan_get(wv_array *const *arrays, size_t count, wvi_plan **out_plan) {
  wvi_planner *p = start();
  wvi_plan *plan = NULL;
  if (wvi_plan_order(p, arrays, count) && !p->blocked) {
    plan = wvi_plan_cache_find(p);
    if (!plan) plan = make(p);
  }
  if (plan) {
    plan->in_use = true;
    bind(plan, p->nodes.at);
  }
  if (plan && p->doubtful && !wvi_plan_doubts(p, plan)) {
    wvi_plan_release(plan);
    plan = NULL;
  }
  const bool failed = !plan && !p->blocked;
  clear(p);
  *out_plan = plan;
  return failed ? WVI_FAIL(WV_ERR_MEMORY, "eval: out of host memory while planning") : WV_OK;
}

void wvi_plan_release(wvi_plan *plan) {
  plan->in_use = plan->is_new = false;
  if (plan->has_doubts) wvi_plan_drop_doubts(plan);
  if (plan->cached) return;
  wvi_arena_free(&plan->arena);
  free(plan);
}
