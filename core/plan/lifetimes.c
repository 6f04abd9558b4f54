/* The last pass: what outlives the evaluation, and which memory is reused in place. */
#include <string.h>

#include "core/plan/planner.h"

/* Makes a node a result if its value gets into memory. */
static void add_result(wvi_planner *p, int32_t source) {
  const wvi_listed *listed = &p->nodes.at[source];
  const wvi_entry *entry = &p->entries.at[listed->entry];
  const wvi_entry *holder = entry->aliased ? &p->entries.at[entry->in[0]] : entry;
  const bool wanted = listed->facts & WVI_WANTED;
  /* A view's dense copy belongs to its readers: the view itself can still be had without one. */
  const bool is_view = entry->kind == WVI_ENTRY_VIEW;
  if (holder->slot == WVI_NONE || (entry->kind == WVI_ENTRY_MEMORY && !wanted)) return;
  if (wanted || (listed->facts & WVI_READ_LATER && !is_view)) p->slots.at[holder->slot].slot.kept = true;
  p->results.at[p->results.count++] = (wvi_result){
      .source = source,
      .slot = holder->slot,
      .only_after_failure = is_view && !entry->wanted,
      .loose = listed->facts & WVI_LOOSE,
      .offset = (holder->kind == WVI_ENTRY_MEMORY ? holder->first : 0) + (entry->aliased ? entry->first : 0),
      .strides = entry->aliased ? entry->strides : NULL};
}

/* Goes back from the results, so that a node's readers have had their say before it. */
static bool find_results(wvi_planner *p) {
  for (int32_t index = p->nodes.count - 1; index >= 0; index--) {
    const wvi_listed *listed = &p->nodes.at[index];
    if (listed->facts & WVI_STORED) {
      const wvi_entry *entry = &p->entries.at[listed->entry];
      /* A copy that belongs to no node cannot be kept after a failure, so its source must stay whole. */
      if (entry->kind == WVI_ENTRY_MEMORY && !p->has_copies)
        p->slots.at[entry->slot].slot.spent =
            (listed->facts & (WVI_HAS_HANDLE | WVI_OWNS_BUFFER)) == WVI_OWNS_BUFFER;
      continue;
    }
    if (!WVI_RESERVE(p->results, 1)) return false;
    add_result(p, index);
    if ((listed->facts & (WVI_HAS_HANDLE | WVI_READS_INPUTS | WVI_LOOSE)) !=
        (WVI_HAS_HANDLE | WVI_READS_INPUTS))
      continue;
    for (int i = 0; i < listed->node->input_count; i++)
      p->nodes.at[listed->node->inputs[i]->entry].facts |= WVI_HAS_HANDLE;
  }
  return true;
}

/* Whether every load of `slot` in a task reads just the element that `store` writes at the same point. */
static bool only_reads_under(const wvi_task *task, int32_t slot, const wvi_step *store) {
  const wvi_kernel *kernel = task->launch.kernel;
  const wvi_operand *operands = task->launch.operands;
  for (int i = 0; i < kernel->step_count; i++) {
    const wvi_step *step = &kernel->steps[i];
    if (step->op != WVI_OP_LOAD || task->bindings[step->slot].slot != slot) continue;
    if (task->bindings[step->slot].offset ||
        wvi_dtypes[step->stored].size != wvi_dtypes[store->stored].size ||
        memcmp(operands[step->slot].strides, operands[store->slot].strides,
               (size_t)wvi_kernel_rank(kernel) * sizeof(int64_t)) != 0)
      return false;
  }
  return true;
}

static void reuse_in_place(wvi_slot *slots, wvi_task *task, int32_t task_index) {
  const wvi_kernel *kernel = task->launch.kernel;
  for (int i = kernel->step_count - 1; kernel->steps[i].op == WVI_OP_STORE; i--) {
    const wvi_step *store = &kernel->steps[i];
    if (kernel->pass_count && !(store->varies & WVI_BY_ELEMENT && store->stage == kernel->pass_count - 1))
      continue;
    wvi_binding *target = &task->bindings[store->slot];
    for (int b = 0; b < task->binding_count && target->overwrites == WVI_NONE; b++) {
      const wvi_binding *source = &task->bindings[b];
      if (source->written || source->slot == WVI_NONE) continue;
      wvi_slot *slot = &slots[source->slot];
      if (!slot->spent || slot->kept || slot->last_task != task_index ||
          slot->bytes != slots[target->slot].bytes || !only_reads_under(task, source->slot, store))
        continue;
      slot->spent = false;
      target->overwrites = source->slot;
      task->launch.in_place = true;
    }
  }
}

bool wvi_plan_lifetimes(wvi_planner *p) {
  wvi_plan *plan = p->plan;
  if (!find_results(p)) return false;
  plan->results = wvi_arena_copy(&plan->arena, p->results.at, (size_t)p->results.count * sizeof(wvi_result));
  plan->slots = wvi_arena_take(&plan->arena, (size_t)p->slots.count * sizeof(wvi_slot));
  if (!plan->results || !plan->slots) return false;
  plan->result_count = p->results.count;
  plan->slot_count = p->slots.count;
  for (int32_t i = 0; i < plan->slot_count; i++) plan->slots[i] = p->slots.at[i].slot;

  for (int32_t t = 0; t < plan->task_count; t++)
    for (int b = 0; b < plan->tasks[t].binding_count; b++)
      if (plan->tasks[t].bindings[b].slot != WVI_NONE)
        plan->slots[plan->tasks[t].bindings[b].slot].last_task = t;
  for (int32_t t = 0; t < plan->task_count; t++)
    if (plan->tasks[t].launch.kernel) reuse_in_place(plan->slots, &plan->tasks[t], t);
  return true;
}
