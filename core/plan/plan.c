#include <stdlib.h>
#include <string.h>

#include "core/lock.h"
#include "core/plan/cache.h"

/* Guarded by the planning lock. */
static wvi_planner planner;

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
  WVI_CLEAR(p->path), WVI_CLEAR(p->nodes), WVI_CLEAR(p->key), WVI_CLEAR(p->entries), WVI_CLEAR(p->slots);
  WVI_CLEAR(p->groups), WVI_CLEAR(p->maps), WVI_CLEAR(p->instances), WVI_CLEAR(p->results),
      WVI_CLEAR(p->constants);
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
    if (!plan && (plan = make(p)) && p->nodes.count)
      wvi_count(p->nodes.at[p->nodes.count - 1].node->device, WV_STAT_PLANS_MADE, 1);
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
