#include <stdlib.h>
#include <string.h>

#include "base/settings.h"
#include "core/lock.h"
#include "core/plan/cache.h"
#include "core/plan/refit.h"

/* A larger plan's blueprint would crowd all others out of the cache. */
#define MAX_REFITTED_NODES 16384

/* Guarded by the planning lock. */
static wvi_planner planner;

int32_t wvi_value_slot(wvi_planner *p, wvi_value *value) {
  if (value->slot != WVI_NONE) return value->slot;
  p->slots.at[p->slots.count] = (wvi_planned_slot){.slot = {.device = value->device,
                                                            .bytes = wvi_bytes_of(value),
                                                            .source = WVI_NONE,
                                                            .last_task = WVI_NONE,
                                                            .donatable = true},
                                                   .newest_reader = WVI_NONE,
                                                   .newest_updater = WVI_NONE};
  return value->slot = p->slots.count++;
}

static void clear(wvi_planner *p) {
  while (p->readers.count) wvi_release(p->readers.at[--p->readers.count]);
  WVI_CLEAR(p->readers), WVI_CLEAR(p->more_inputs), WVI_CLEAR(p->merges), WVI_CLEAR(p->spans);
  WVI_CLEAR(p->path), WVI_CLEAR(p->nodes), WVI_CLEAR(p->form), WVI_CLEAR(p->numbers), WVI_CLEAR(p->values),
      WVI_CLEAR(p->slots);
  WVI_CLEAR(p->groups), WVI_CLEAR(p->maps), WVI_CLEAR(p->uses), WVI_CLEAR(p->results), WVI_CLEAR(p->guards);
  p->blocked = p->keeps_guards = p->rounds_every_op = false;
  p->graph = (wvi_graph_traits){0};
  p->plan = NULL;
  p->arena = NULL;
}

/* A fold's node is a constant if it has no elements to fold, or one. */
static wvi_scalar value_of(const wv_array *node) {
  if (node->kind != WVI_NODE_FOLD) return node->constant;
  const bool one = node->op == WVI_OP_PROD || node->op == WVI_OP_MIN ||
                   (node->op == WVI_OP_SUM_EXP && node->inputs[0]->size);
  return wvi_scalar_cast((wvi_scalar){.i64 = one}, WV_INT64, (wv_dtype)node->dtype);
}

static void bind_constant(const wvi_constant_use *use, const wv_array *node) {
  if (wvi_combines(node)) {
    *use->value = wvi_node_folding(node)->constants[use->which];
    return;
  }
  *use->value = wvi_scalar_cast(value_of(node), wvi_constant_dtype(node), use->dtype);
  if (wvi_is_half(use->dtype)) *use->value = wvi_scalar_cast(*use->value, use->dtype, WV_FLOAT32);
}

/* Fills in what belongs to this evaluation. */
static void bind(wvi_plan *plan, const wvi_listed *nodes) {
  for (int32_t i = 0; i < plan->slot_count; i++)
    plan->slots[i].buffer =
        plan->slots[i].source == WVI_NONE ? NULL : nodes[plan->slots[i].source].node->buffer;
  for (int32_t i = 0; i < plan->result_count; i++) {
    plan->results[i].node = nodes[plan->results[i].source].node;
    plan->results[i].ends_undo = nodes[plan->results[i].source].ends_undo;
  }
  for (wvi_task *task = plan->tasks; task < plan->tasks + plan->task_count; task++) {
    if (task->kind == WVI_TASK_ROUTINE) task->params = nodes[task->source].node->params;
    for (int i = 0; i < task->constant_count; i++)
      bind_constant(&task->constants[i], nodes[task->constants[i].source].node);
  }
}

static void claim(const wvi_planner *p, wvi_plan *plan) {
  for (const wvi_slot *slot = plan->slots; slot < plan->slots + plan->slot_count; slot++) {
    if (slot->buffer) wvi_buffer_retain(slot->buffer);
    if (slot->buffer && slot->donated && !(p->nodes.at[slot->source].facts & WVI_EXPENDABLE))
      p->nodes.at[slot->source].node->is_overwritten = true;
  }
  for (int32_t i = 0; i < plan->result_count; i++) wv_retain(plan->results[i].node)->busy = true;
  for (const wvi_listed *listed = p->nodes.at; listed < p->nodes.at + p->nodes.count; listed++) {
    WVI_PREFETCH_NODE(p->nodes, (int32_t)(listed - p->nodes.at), 1);
    if (listed->is_superseded) wvi_array_drop(listed->node);
    if (listed->facts & WVI_READS_INPUTS && listed->node->times_computed < UINT8_MAX)
      listed->node->times_computed++;
    if (listed->is_passed_over) listed->node->was_passed_over = true;
  }
}

/* NULL if the host is out of memory. */
static wvi_plan *make(wvi_planner *p, bool with_blueprint) {
  wvi_plan *plan = p->plan = calloc(1, sizeof *plan);
  if (!plan) return NULL;
  p->arena = &plan->arena;
  p->keeps_guards = with_blueprint;
  const bool parted = wvi_plan_values(p) && wvi_plan_partition(p);
  if (parted && p->keeps_guards) wvi_blueprint_make(p);
  plan->value_count = p->values.count;
  plan->is_new = parted && wvi_plan_lower(p) && wvi_plan_lifetimes(p);
  if (plan->is_new) return plan;
  wvi_plan_release(plan);
  return NULL;
}

/* Most forms come in one size, so only a form's second plan is given a blueprint. */
static wvi_plan *refit_or_make(wvi_planner *p) {
  wvi_plan *similar = wvi_plan_cache_find_form(p);
  const wvi_refit_result result =
      similar && similar->blueprint && !similar->in_use ? wvi_plan_refit(p, similar) : WVI_DOES_NOT_FIT;
  if (result == WVI_SPOILT) wvi_plan_cache_evict(similar);
  wvi_plan *plan =
      result == WVI_REFITTED ? similar : make(p, similar && p->nodes.count <= MAX_REFITTED_NODES);
  if (!plan) return NULL;
  if (plan->is_new && p->nodes.count)
    wvi_count(p->nodes.at[p->nodes.count - 1].node->device, WV_STAT_PLANS_MADE, 1);
  wvi_plan_cache_keep(p, plan);
  return plan;
}

static wvi_planner *start(void) {
  planner.fuse = wvi_is_switched_on("WEAVE_FUSION", true);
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
  wvi_plan *plan = listed ? make(p, false) : NULL;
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
    if (!plan) plan = refit_or_make(p);
  }
  if (plan) {
    plan->in_use = true;
    bind(plan, p->nodes.at);
  }
  if (plan && p->graph.has_checks && !wvi_plan_checks(p, plan)) {
    wvi_plan_release(plan);
    plan = NULL;
  }
  if (plan) claim(p, plan);
  const bool failed = !plan && !p->blocked;
  clear(p);
  *out_plan = plan;
  return failed ? WVI_FAIL(WV_ERR_MEMORY, "eval: out of host memory while planning") : WV_OK;
}

void wvi_plan_release(wvi_plan *plan) {
  plan->in_use = plan->is_new = false;
  if (plan->has_pending) wvi_plan_drop_checks(plan);
  if (plan->cached) {
    if (plan->has_grown) wvi_plan_cache_recount(plan);
    return;
  }
  for (int32_t t = 0; t < plan->task_count; t++) wvi_compiled_free(&plan->tasks[t].compiled);
  wvi_blueprint_drop(plan);
  wvi_arena_free(&plan->refitted_parts);
  wvi_arena_free(&plan->arena);
  free(plan);
}
