/* The executor: it has a plan made, gives it memory, runs it, and hands the results to their nodes. */
#include <stdlib.h>
#include <string.h>

#include "backend/registry.h"
#include "base/activity.h"
#include "base/float_environment.h"
#include "core/dims.h"
#include "core/history.h"
#include "core/inspect/profile.h"
#include "core/lock.h"
#include "core/plan/plan.h"
#include "core/tracing.h"

/* A loop that never waits settles its pending checks after this many evaluations, so that they do not pile
 * up. */
#define MAX_PENDING_AGE 256

static wv_status begin(wv_array *const *arrays, size_t count, wvi_plan **out_plan) {
  wvi_plan *plan = NULL;
  wv_status status = WV_OK;
  wvi_lock();
  while ((status = wvi_plan_get(arrays, count, &plan)) == WV_OK && !plan) wvi_await_evaluation();
  wvi_unlock();
  *out_plan = plan;
  return status;
}

/* Tells each device of its launches. This only saves time, so it gives up quietly. */
static wvi_preparation *announce(wvi_plan *plan) {
  if (!plan->is_new || plan->task_count < 2) return NULL;
  wvi_preparation *started = NULL;
  const wvi_launch **launches = (const wvi_launch **)malloc((size_t)plan->task_count * sizeof(wvi_launch *));
  for (int32_t first = 0; launches && first < plan->task_count;) {
    wvi_device *device = plan->tasks[first].device;
    size_t count = 0;
    for (; first < plan->task_count && plan->tasks[first].device == device; first++)
      if (plan->tasks[first].kind == WVI_TASK_KERNEL) launches[count++] = &plan->tasks[first].launch;
    const bool prepares = count > 0 && device->backend->prepare && !device->loss;
    wvi_preparation *preparation = prepares ? device->backend->prepare(device, launches, count) : NULL;
    if (!preparation) continue;
    preparation->next = started;
    started = preparation;
  }
  free((void *)launches);
  return started;
}

static void end_preparations(wvi_preparation *preparation) {
  for (wvi_preparation *next; preparation; preparation = next) {
    next = preparation->next;
    preparation->end(preparation);
  }
}

static void empty_slot(wvi_slot *slot) {
  wvi_buffer_release(slot->buffer);
  slot->buffer = NULL;
}

static char *memory_of(const wvi_slot *slots, const wvi_binding *binding) {
  char *memory = slots[binding->slot].buffer->memory;
  return memory ? memory + binding->offset : NULL;
}

/* Fills the memory that a task updates with its old value, in the widest words that both ends allow. */
static wv_status copy_initial(const wvi_slot *slots, const wvi_task *task) {
  const wvi_slot *to = &slots[task->bindings[task->updated].slot];
  const wvi_binding *initial = &task->bindings[task->binding_count - 1];
  const wv_dtype dtype = (to->bytes | initial->offset) % 4 ? WV_UINT8 : WV_UINT32;
  const int64_t count = (int64_t)(to->bytes / wvi_dtypes[dtype].size), stride = 1;
  WVI_TRY(wvi_copy_tensor(task->device, &(wvi_tensor){to->buffer->memory, dtype, 1, &count, &stride},
                          &(wvi_tensor){memory_of(slots, initial), dtype, 1, &count, &stride}));
  wvi_count(task->device, WV_STAT_KERNELS_RUN, 1);
  return WV_OK;
}

/* A user's function never sees the values from a bad index. Its result is then zeros that carry the fault. */
static wv_status run_with_effects(const wvi_task *task, wvi_routine_function *routine,
                                  const wvi_routine_call *call) {
  WVI_TRY(wvi_pending_settle(task->pending));
  const char *fault = wvi_pending_fault(task->pending);
  if (!fault) return routine(task->device, call);
  const wvi_tensor *out = call->outputs;
  memset(out->data, 0, (size_t)wvi_shape_size(out->rank, out->shape) * wvi_dtypes[out->dtype].size);
  task->primitive->abandon(task->params, WVI_FAIL(wvi_pending_status(task->pending), "%s", fault));
  return WV_OK;
}

/* After a failure. The results of those that have run are kept. */
static void abandon_effects(const wvi_plan *plan, wv_status status) {
  for (const wvi_task *task = plan->tasks; task < plan->tasks + plan->task_count; task++)
    if (wvi_has_effects(task) && !plan->slots[task->bindings[task->binding_count - 1].slot].buffer)
      task->primitive->abandon(task->params, status);
}

static wv_status run_routine(const wvi_task *task, wvi_fault *fault) {
  const int input_count = wvi_operand_count(task) - task->output_count;
  wvi_routine_function *routine = task->primitive->forms[task->device->backend->form];
  if (!routine)
    return WVI_FAIL(WV_ERR_DEVICE, "%s: cannot run on %s", task->params->name, task->device->name);
  wvi_routine_call call = {task->params, task->tensors,      task->tensors + input_count,
                           input_count,  task->output_count, fault};
  return wvi_has_effects(task) ? run_with_effects(task, routine, &call) : routine(task->device, &call);
}

static wv_status queue_task(void *context, wvi_fault *faults) {
  wvi_task *task = context;
  if (task->kind == WVI_TASK_ROUTINE) return run_routine(task, faults);
  task->launch.faults = faults;
  return task->device->backend->run(task->device, &task->launch);
}

static wv_status run_task(const wvi_slot *slots, wvi_task *task) {
  if (task->kind == WVI_TASK_COPY) {
    const wvi_binding *from = &task->bindings[0], *to = &task->bindings[1];
    return wvi_buffer_copy(slots[to->slot].buffer, slots[from->slot].buffer, from->offset);
  }
  if (task->updated != WVI_NONE && task->bindings[task->updated].overwrites == WVI_NONE)
    WVI_TRY(copy_initial(slots, task));
  WVI_TRY(task->check_count ? wvi_pending_run(task->checks, task->check_count, queue_task, task)
                            : queue_task(task, NULL));
  wvi_count(task->device, WV_STAT_KERNELS_RUN, 1);
  return WV_OK;
}

static wv_status bind_and_run(wvi_slot *slots, wvi_task *task) {
  WVI_TRY(wvi_device_check(task->device));
  const int operands = wvi_operand_count(task);
  bool no_overread = false;
  for (int i = 0; i < operands; i++) {
    const wvi_binding *binding = &task->bindings[i];
    if (binding->slot == WVI_NONE) continue;
    wvi_slot *slot = &slots[binding->slot];
    if (binding->overwrites != WVI_NONE)
      slot->buffer = wvi_buffer_retain(slots[binding->overwrites].buffer);
    else if (binding->written)
      WVI_TRY(wvi_buffer_create(slot->device, slot->bytes, &slot->buffer));
    if (task->kind == WVI_TASK_KERNEL) task->launch.operands[i].data = memory_of(slots, binding);
    if (task->kind == WVI_TASK_ROUTINE) task->tensors[i].data = memory_of(slots, binding);
    no_overread |= slot->buffer->no_overread;
  }
  if (task->kind == WVI_TASK_KERNEL) {
    task->launch.no_overread = no_overread;
    task->launch.compiled = task->has_run ? &task->compiled : NULL; /* most tasks that run twice run often */
    task->has_run = true;
  }
  return wvi_is_profiling() ? wvi_profile(run_task, slots, task) : run_task(slots, task);
}

/* Afterwards, and after a failure too, every slot that has a buffer holds its value. */
static wv_status execute(wvi_plan *plan) {
  for (int32_t i = 0; i < plan->slot_count; i++) {
    wvi_slot *slot = &plan->slots[i];
    if (slot->bytes == 0 && !slot->buffer) WVI_TRY(wvi_buffer_create(slot->device, 0, &slot->buffer));
  }
  for (int32_t t = 0; t < plan->task_count; t++) {
    wvi_task *task = &plan->tasks[t];
    const bool was_compiled = task->compiled;
    const wv_status status = bind_and_run(plan->slots, task);
    plan->has_grown |= task->compiled && !was_compiled;
    for (int i = 0; i < task->binding_count; i++) {
      const wvi_binding *binding = &task->bindings[i];
      if (binding->slot == WVI_NONE) continue;
      wvi_slot *slot = &plan->slots[binding->slot];
      if (status == WV_OK ? slot->last_task == t && !slot->kept : binding->written) empty_slot(slot);
    }
    if (status != WV_OK) return status;
  }
  return WV_OK;
}

/* After a failure the intermediates still alive are stored too, since their inputs may have been
 * overwritten; the next evaluation goes on from them. */
static void commit(wvi_plan *plan, bool failed) {
  wvi_lock();
  for (int32_t i = 0; i < plan->result_count; i++) {
    const wvi_result *result = &plan->results[i];
    wv_array *node = result->node;
    wvi_buffer *buffer = plan->slots[result->slot].buffer;
    if (!buffer || (result->only_after_failure && !failed)) continue;
    node->pending = wvi_pending_inherit(result->pending);
    wvi_array_store(node, wvi_buffer_retain(buffer), result->offset, result->strides);
    wvi_offer_for_cut(node, result->loose);
  }
  wvi_cut_offered();
  for (int32_t i = 0; i < plan->result_count; i++) plan->results[i].node->busy = false;
  wvi_announce_evaluation();
  wvi_unlock();
}

/* Giving memory back may wait for a device, so that is done without the lock. */
static void end(wvi_plan *plan) {
  for (int32_t i = 0; i < plan->result_count; i++) wv_release(plan->results[i].node);
  for (int32_t i = 0; i < plan->slot_count; i++) empty_slot(&plan->slots[i]);
  wvi_lock();
  wvi_plan_release(plan);
  wvi_unlock();
}

static wv_status evaluate(wv_array *const *arrays, size_t count) {
  WVI_DEFAULT_FLOATS; /* inside a callback, the activity is not a new one */
  wvi_plan *plan = NULL;
  WVI_TRY(begin(arrays, count, &plan));
  wvi_preparation *preparations = announce(plan);
  wv_status status = execute(plan);
  end_preparations(preparations);
  if (status != WV_OK) abandon_effects(plan, status);
  commit(plan, status != WV_OK);
  for (int32_t i = 0; plan->has_pending && status == WV_OK && i < plan->result_count; i++)
    if (wvi_pending_age(plan->results[i].pending) >= MAX_PENDING_AGE)
      status = wvi_pending_settle(plan->results[i].pending);
  end(plan);
  return status;
}

wv_status wv_eval_async(wv_array *const *arrays, size_t count) {
  if (!arrays && count) return WVI_FAIL(WV_ERR_ARGUMENT, "eval: the list of %zu arrays is NULL", count);
  bool all_stored = true;
  for (size_t i = 0; i < count; i++) {
    WVI_TRY(wvi_array_check("eval", arrays[i]));
    all_stored = all_stored && arrays[i]->buffer;
  }
  if (all_stored) return WV_OK;
  WVI_TRY(wvi_check_not_tracing());

  wvi_activity_begin();
  const wv_status status = evaluate(arrays, count);
  wvi_activity_end();
  return status;
}

wv_status wv_eval(wv_array *const *arrays, size_t count) {
  WVI_TRY(wv_eval_async(arrays, count));
  for (size_t i = 0; i < count; i++)
    if (i == 0 || arrays[i]->device != arrays[i - 1]->device) WVI_TRY(wvi_device_wait(arrays[i]->device));
  for (size_t i = 0; i < count; i++) WVI_TRY(wvi_pending_settle(arrays[i]->pending));
  for (size_t i = 0; i < count; i++) WVI_TRY(wvi_array_check("eval", arrays[i]));
  return WV_OK;
}
