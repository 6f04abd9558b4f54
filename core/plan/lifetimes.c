/* The last pass: what outlives the evaluation, and which memory is reused in place. */
#include "core/plan/overlap.h"
#include "core/plan/planner.h"
#include "core/plan/region.h"

/* Makes a node a result if its value gets into memory. */
static void add_result(wvi_planner *p, int32_t source) {
  const wvi_listed *listed = &p->nodes.at[source];
  const wvi_value *value = &p->values.at[listed->value];
  const wvi_value *holder = value->aliased ? &p->values.at[value->in[0]] : value;
  const bool wanted = listed->facts & WVI_WANTED;
  /* A view's dense copy belongs to its readers: the view itself can still be had without one. */
  const bool is_view = value->kind == WVI_VALUE_VIEW;
  if (holder->slot == WVI_NONE || (value->kind == WVI_VALUE_MEMORY && !wanted)) return;
  p->slots.at[holder->slot].slot.has_node = true;
  if (wanted || (listed->facts & WVI_READ_LATER && !is_view)) p->slots.at[holder->slot].slot.kept = true;
  p->results.at[p->results.count++] = (wvi_result){
      .source = source,
      .slot = holder->slot,
      .only_after_failure = is_view && !value->wanted,
      .caches = listed->facts & WVI_CACHES,
      .loose = listed->facts & WVI_LOOSE,
      .offset = (holder->kind == WVI_VALUE_MEMORY ? holder->first : 0) + (value->aliased ? value->first : 0),
      .strides = value->aliased ? value->strides : NULL};
}

/* Goes back from the results, so that a node's readers have had their say before it. */
static bool find_results(wvi_planner *p) {
  for (int32_t index = p->nodes.count - 1; index >= 0; index--) {
    const wvi_listed *listed = &p->nodes.at[index];
    WVI_PREFETCH_NODE(p->nodes, index, -1);
    if (listed->facts & WVI_IN_BODY) continue;
    if (listed->facts & WVI_STORED) {
      const wvi_value *value = &p->values.at[listed->value];
      if (value->kind == WVI_VALUE_MEMORY)
        p->slots.at[value->slot].slot.donatable =
            (!wvi_is_reachable(listed) || listed->facts & WVI_EXPENDABLE) && listed->facts & WVI_OWNS_BUFFER;
      continue;
    }
    if (!WVI_RESERVE(p->results, 1)) return false;
    add_result(p, index);
    wvi_keep_inputs_whole(p, listed);
  }
  return true;
}

/* Whether a written binding can take the memory of one that is read. */
static bool can_overwrite(const wvi_task *task, int target, int source) {
  const int32_t slot = task->bindings[source].slot;
  if (task->kind == WVI_TASK_ROUTINE) {
    for (int b = 0; b < task->binding_count; b++)
      if (b != source && task->bindings[b].slot == slot) return false;
    return true;
  }
  const wvi_kernel *kernel = task->launch.kernel;
  const wvi_step *store = &kernel->steps[kernel->step_count - 1];
  while (store->slot != target) store--;
  for (const wvi_step *step = kernel->steps; step < store; step++)
    if (wvi_op_reads(step->op) && task->bindings[step->slot].slot == slot &&
        (step->op == WVI_OP_GATHER || wvi_loads_indices(step) || !wvi_is_undisturbed(task, step, store)))
      return false;
  return true;
}

static bool is_worth_staging(const wvi_task *task, size_t bytes) {
  if (task->kind != WVI_TASK_KERNEL) return false;
  wvi_written_region region;
  wvi_region_written(task, false, &region);
  return !wvi_is_interior(&region, bytes);
}

static void stage(wvi_task *task, bool staged) {
  if (staged == wvi_is_staged(task)) return;
  wvi_operand *store = &task->launch.operands[task->updated];
  const int64_t *before = store->strides;
  store->strides = task->spare_strides;
  task->spare_strides = before;
  task->launch.writes_scratch = staged;
}

static void try_in_place(wvi_slot *slots, wvi_task *task, int32_t task_index, int target, int source) {
  const wvi_binding *read = &task->bindings[source];
  wvi_binding *written = &task->bindings[target];
  if (read->written || read->slot == WVI_NONE || !written->written || written->overwrites != WVI_NONE) return;
  wvi_slot *slot = &slots[read->slot];
  if (!slot->donatable || slot->kept || slot->last_task != task_index ||
      slot->bytes != slots[written->slot].bytes)
    return;
  const bool is_safe = can_overwrite(task, target, source);
  if (!is_safe && (target != task->updated || !is_worth_staging(task, slot->bytes))) return;
  if (!is_safe) stage(task, true);
  slot->donatable = false;
  slot->donated = true;
  written->overwrites = read->slot;
  if (task->kind == WVI_TASK_KERNEL && is_safe) task->launch.in_place = true;
}

static void reuse_in_place(wvi_slot *slots, wvi_task *task, int32_t task_index) {
  const int operands = wvi_operand_count(task);
  /* A task that a refitted plan has kept may have had other chances. */
  int32_t before[WVI_MAX_OPERANDS];
  for (int b = 0; b < operands; b++)
    before[b] = task->bindings[b].overwrites, task->bindings[b].overwrites = WVI_NONE;
  if (task->kind == WVI_TASK_KERNEL) task->launch.in_place = false;
  const bool was_staged = wvi_is_staged(task);
  stage(task, false);
  if (task->updated != WVI_NONE) try_in_place(slots, task, task_index, task->updated, operands);
  if (was_staged != wvi_is_staged(task)) wvi_compiled_free(&task->compiled);
  if (task->kind != WVI_TASK_KERNEL || task->is_piece) return;
  for (int target = operands - 1; target >= 0 && task->bindings[target].written; target--) {
    for (int source = 0; target != task->updated && source < target; source++)
      try_in_place(slots, task, task_index, target, source);
    if (task->bindings[target].overwrites != before[target]) wvi_compiled_free(&task->compiled);
  }
}

/* After a failure, the next evaluation goes on from what is stored in nodes. So what a value without a node
 * is made from must last as long as it does. */
static void outlast_temporaries(wvi_plan *plan) {
  for (int32_t t = plan->task_count - 1; t >= 0; t--) {
    const wvi_binding *bindings = plan->order[t]->bindings, *end = bindings + plan->order[t]->binding_count;
    int32_t until = t;
    for (const wvi_binding *b = bindings; b < end; b++)
      if (b->written && !plan->slots[b->slot].has_node && plan->slots[b->slot].last_task > until)
        until = plan->slots[b->slot].last_task;
    for (const wvi_binding *b = bindings; until > t && b < end; b++)
      if (!b->written && b->slot != WVI_NONE && plan->slots[b->slot].last_task < until)
        plan->slots[b->slot].last_task = until;
  }
}

static void list_deaths(wvi_plan *plan) {
  for (int32_t t = 0; t < plan->task_count; t++) plan->tasks[t].first_to_go = WVI_NONE;
  for (int32_t i = 0; i < plan->slot_count; i++) {
    wvi_slot *slot = &plan->slots[i];
    if (slot->kept || slot->last_task == WVI_NONE) continue;
    slot->next_to_go = plan->order[slot->last_task]->first_to_go;
    plan->order[slot->last_task]->first_to_go = i;
  }
}

bool wvi_plan_lifetimes(wvi_planner *p) {
  wvi_plan *plan = p->plan;
  if (!find_results(p)) return false;
  plan->results = wvi_arena_copy(p->arena, p->results.at, (size_t)p->results.count * sizeof(wvi_result));
  plan->slots = wvi_arena_take(p->arena, (size_t)p->slots.count * sizeof(wvi_slot));
  if (!plan->results || !plan->slots) return false;
  plan->result_count = p->results.count;
  plan->slot_count = p->slots.count;
  for (int32_t i = 0; i < plan->slot_count; i++) plan->slots[i] = p->slots.at[i].slot;

  for (int32_t t = 0; t < plan->task_count; t++) {
    const wvi_task *task = plan->order[t];
    for (int b = 0; b < task->binding_count; b++)
      if (task->bindings[b].slot != WVI_NONE) plan->slots[task->bindings[b].slot].last_task = t;
  }
  outlast_temporaries(plan);
  list_deaths(plan);
  for (int32_t t = 0; t < plan->task_count; t++) reuse_in_place(plan->slots, plan->order[t], t);
  wvi_plan_joins(p);
  return true;
}
