/* The tasks of routines, whose operands are whole arrays in memory. */
#include "core/dims.h"
#include "core/plan/planner.h"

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

bool wvi_lower_routine(wvi_planner *p, const wvi_value *routine, wvi_task *task) {
  wvi_arena *arena = p->arena;
  const int updates = routine->node->flags & WVI_UPDATES_FIRST ? 1 : 0,
            count = routine->input_count - updates;
  const wvi_value *outputs = routine->node->output_count ? routine + 1 : routine;
  task->output_count = routine->node->output_count ? routine->node->output_count : 1;
  task->kind = WVI_TASK_ROUTINE;
  task->primitive = wvi_descriptor_of(routine->node);
  task->source = routine->node->place;
  task->binding_count = count + task->output_count;
  task->bindings = wvi_arena_take(arena, (size_t)(task->binding_count + updates) * sizeof *task->bindings);
  task->tensors = wvi_arena_take(arena, (size_t)task->binding_count * sizeof *task->tensors);
  if (!task->bindings || !task->tensors) return false;
  if (routine->node->flags & WVI_CHECKS_INDICES) {
    task->checks = wvi_arena_copy(arena, &(wvi_check){.source = task->source}, sizeof *task->checks);
    if (!task->checks) return false;
    task->check_count = 1;
  }
  for (int i = 0; i < count; i++) {
    const wvi_value *input = &p->values.at[wvi_input_of(p, routine, updates + i)];
    task->bindings[i] = wvi_bind_memory(p, input);
    if (!describe(arena, input->node, input->aliased ? input->strides : NULL, &task->tensors[i]))
      return false;
  }
  for (int i = 0; i < task->output_count; i++) {
    task->bindings[count + i] = wvi_bind(&outputs[i], 0, outputs[i].node->size > 0);
    if (!describe(arena, outputs[i].node, NULL, &task->tensors[count + i])) return false;
  }
  task->is_small =
      task->primitive->joined_forms[task->device->backend->form] && wvi_bytes_of(outputs) <= WVI_SMALL_BYTES;
  if (updates) wvi_start_from(p, task, count, routine);
  return true;
}
