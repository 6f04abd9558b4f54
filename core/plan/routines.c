/* The tasks of routines, whose operands are whole arrays in memory. */
#include "core/dims.h"
#include "core/plan/planner.h"

int wvi_routine_entries(const wvi_planner *p, const wvi_entry *routine, wvi_entry **out_inputs) {
  int count = 0;
  for (int i = 0; i < routine->input_count; i++) {
    wvi_entry *input = &p->entries.at[routine->in[i]];
    if (input->kind != WVI_ENTRY_BUNDLE) {
      out_inputs[count++] = input;
      continue;
    }
    routine = input;
    i = -1;
  }
  return count;
}

/* NULL strides mean row-major. */
static bool describe(wvi_arena *arena, const wv_array *node, const int64_t *strides, wvi_tensor *out) {
  int64_t dense[WV_MAX_DIMS];
  wvi_row_major_strides(node->rank, wvi_shape(node), dense);
  const size_t bytes = node->rank * sizeof *dense;
  *out = (wvi_tensor){.dtype = (wv_dtype)node->dtype,
                      .rank = node->rank,
                      .shape = wvi_arena_copy(arena, wvi_shape(node), bytes),
                      .strides = wvi_arena_copy(arena, strides ? strides : dense, bytes)};
  return out->shape && out->strides;
}

bool wvi_lower_routine(wvi_planner *p, const wvi_entry *routine, wvi_task *task) {
  wvi_arena *arena = p->arena;
  wvi_entry *inputs[WVI_MAX_ROUTINE_INPUTS];
  const int updates = routine->node->flags & WVI_UPDATES_FIRST ? 1 : 0;
  const int count = wvi_routine_entries(p, routine, inputs) - updates;
  task->kind = WVI_TASK_ROUTINE;
  task->primitive = wvi_descriptor_of(routine->node);
  task->source = routine->node->entry;
  task->binding_count = count + 1;
  task->bindings = wvi_arena_take(arena, (size_t)(count + 1 + updates) * sizeof *task->bindings);
  task->tensors = wvi_arena_take(arena, (size_t)(count + 1) * sizeof *task->tensors);
  if (!task->bindings || !task->tensors) return false;
  if (routine->node->flags & WVI_CHECKS_INDICES) {
    task->checks = wvi_arena_copy(arena, &(wvi_check){.source = task->source}, sizeof *task->checks);
    if (!task->checks) return false;
    task->check_count = 1;
  }
  for (int i = 0; i < count; i++) {
    const wvi_entry *input = inputs[updates + i];
    task->bindings[i] = wvi_bind_memory(p, input);
    if (!describe(arena, input->node, input->aliased ? input->strides : NULL, &task->tensors[i]))
      return false;
  }
  task->bindings[count] = wvi_bind(routine, 0, true);
  if (updates) wvi_start_from(p, task, count, routine);
  return describe(arena, routine->node, NULL, &task->tensors[count]);
}
