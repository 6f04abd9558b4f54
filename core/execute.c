#include "core/execute.h"

#include <stdlib.h>
#include <string.h>

#include "core/dims.h"
#include "core/inspect/profile.h"
#include "core/plan/region.h"

/* The most that a plan keeps of what the backends make of its tasks. More would crowd all other plans out of
 * the cache. */
#define MAX_COMPILED_BYTES (10 << 20)

#define MAX_ROUNDED_SCRATCH (1 << 20)
#define MIN_HELD_TASKS 4

/* Tells each device of its launches. This only saves time, so it gives up quietly. */
static wvi_preparation *announce(wvi_plan *plan) {
  if (!plan->is_new || plan->task_count < 2) return NULL;
  wvi_preparation *started = NULL;
  const wvi_launch **launches = (const wvi_launch **)malloc((size_t)plan->task_count * sizeof(wvi_launch *));
  for (int32_t first = 0; launches && first < plan->task_count;) {
    wvi_device *device = plan->order[first]->device;
    size_t count = 0;
    for (; first < plan->task_count && plan->order[first]->device == device; first++)
      if (plan->order[first]->kind == WVI_TASK_KERNEL) launches[count++] = &plan->order[first]->launch;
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

static char *memory_of(const wvi_slot *slots, const wvi_binding *binding) {
  char *memory = slots[binding->slot].buffer->memory;
  return memory ? memory + binding->offset : NULL;
}

/* Copies the elements from `first` on, by a shape and its strides, to the same places of another array. */
static wv_status copy_part(wvi_device *device, char *to, char *from, int64_t first, wvi_tensor part) {
  const int64_t offset = first * wvi_dtypes[part.dtype].size;
  wvi_tensor source = part;
  source.data = from + offset;
  part.data = to + offset;
  return wvi_copy_tensor(device, &part, &source);
}

/* What lies before and after a region, and along each dimension the gaps between its parts. */
static wv_status copy_border(const wvi_slot *to, char *from, wvi_written_region r) {
  static const int64_t dense = 1;
  char *memory = to->buffer->memory;
  int64_t span = r.shape[r.rank - 1];
  for (int d = r.rank - 2; d >= 0; span += r.shape[d] * r.strides[d], d--) {
    r.shape[d]--;
    r.shape[d + 1] = r.strides[d] - span;
    r.strides[d + 1] = 1;
    WVI_TRY(copy_part(to->device, memory, from, r.first + span,
                      (wvi_tensor){NULL, r.dtype, d + 2, r.shape, r.strides}));
  }
  const int64_t end = r.first + span, after = (int64_t)(to->bytes / wvi_dtypes[r.dtype].size) - end;
  WVI_TRY(copy_part(to->device, memory, from, 0, (wvi_tensor){NULL, r.dtype, 1, &r.first, &dense}));
  return copy_part(to->device, memory, from, end, (wvi_tensor){NULL, r.dtype, 1, &after, &dense});
}

/* Fills the memory that a task updates with its old value, in the widest words that both ends allow. */
static wv_status copy_initial(const wvi_slot *slots, const wvi_task *task) {
  const wvi_slot *to = &slots[task->bindings[task->updated].slot];
  const wvi_binding *initial = &task->bindings[task->binding_count - 1];
  const wv_dtype dtype = (to->bytes | initial->offset) % 4 ? WV_UINT8 : WV_UINT32;
  const int64_t count = (int64_t)(to->bytes / wvi_dtypes[dtype].size), stride = 1;
  wvi_written_region region;
  if (task->kind == WVI_TASK_KERNEL) wvi_region_written(task, false, &region);
  if (task->kind == WVI_TASK_KERNEL && wvi_is_interior(&region, to->bytes))
    WVI_TRY(copy_border(to, memory_of(slots, initial), region));
  else
    WVI_TRY(copy_part(task->device, to->buffer->memory, memory_of(slots, initial), 0,
                      (wvi_tensor){NULL, dtype, 1, &count, &stride}));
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

static wvi_routine_call call_of(const wvi_task *task, wvi_fault *fault) {
  const int input_count = wvi_operand_count(task) - task->output_count;
  return (wvi_routine_call){
      task->params, task->tensors, task->tensors + input_count, input_count, task->output_count, fault, NULL};
}

static wv_status run_routine(const wvi_task *task, wvi_fault *fault) {
  wvi_routine_function *routine = task->primitive->forms[task->device->backend->form];
  if (!routine)
    return WVI_FAIL(WV_ERR_DEVICE, "%s: cannot run on %s", task->params->name, task->device->name);
  const wvi_routine_call call = call_of(task, fault);
  return wvi_has_effects(task) ? run_with_effects(task, routine, &call) : routine(task->device, &call);
}

static wv_status queue_task(void *context, wvi_fault *faults) {
  wvi_task *task = context;
  if (task->kind == WVI_TASK_ROUTINE) return run_routine(task, faults);
  task->launch.faults = faults;
  return task->device->backend->run(task->device, &task->launch);
}

static wv_status queue_checked(wvi_task *task) {
  return task->check_count ? wvi_pending_run(task->checks, task->check_count, queue_task, task)
                           : queue_task(task, NULL);
}

/* A region that grows with each step would otherwise leave a cached buffer of every size behind. */
static size_t scratch_bytes(size_t needed) {
  return needed > MAX_ROUNDED_SCRATCH ? needed : (size_t)1 << (64 - __builtin_clzll((needed - 1) | 1));
}

/* An update by way of scratch memory. */
static wv_status run_staged(wvi_task *task) {
  wvi_written_region from, to;
  wvi_region_written(task, false, &from);
  wvi_region_written(task, true, &to);
  wvi_operand *store = &task->launch.operands[task->updated];
  const wvi_tensor region = {store->data, to.dtype, to.rank, to.shape, to.strides};
  wvi_buffer *scratch = NULL;
  WVI_TRY(
      wvi_buffer_create(task->device, scratch_bytes((size_t)to.size * wvi_dtypes[to.dtype].size), &scratch));
  store->data = scratch->memory;
  wv_status status = queue_checked(task);
  if (status == WV_OK)
    status = wvi_copy_tensor(task->device, &region,
                             &(wvi_tensor){store->data, to.dtype, to.rank, to.shape, from.strides});
  wvi_buffer_release(scratch);
  wvi_count(task->device, WV_STAT_KERNELS_RUN, status == WV_OK);
  return status;
}

static wv_status run_task(const wvi_slot *slots, wvi_task *task) {
  if (task->kind == WVI_TASK_COPY) {
    const wvi_binding *from = &task->bindings[0], *to = &task->bindings[1];
    return wvi_buffer_copy(slots[to->slot].buffer, slots[from->slot].buffer, from->offset);
  }
  if (task->updated != WVI_NONE && task->bindings[task->updated].overwrites == WVI_NONE)
    WVI_TRY(copy_initial(slots, task));
  return wvi_is_staged(task) ? run_staged(task) : queue_checked(task);
}

/* A routine, and the map after it if the routine takes that as its store program. */
static wv_status run_with_store(wvi_task_batch *batch) {
  const wvi_task *routine = batch->tasks[0], *map = batch->tasks[1];
  wvi_store_program store = {&map->launch, map->as_store.operand, map->as_store.keeps_output, false};
  wvi_routine_call call = call_of(routine, NULL);
  call.store = &store;
  WVI_TRY(routine->primitive->forms[routine->device->backend->form](routine->device, &call));
  batch->count = 1 + store.taken;
  return WV_OK;
}

static wv_status run_batch(wvi_task_batch *batch) {
  wvi_task *first = batch->tasks[0];
  wvi_device *device = first->device;
  if (batch->count > 1 && batch->tasks[1]->as_store.is_offered) {
    WVI_TRY(run_with_store(batch));
  } else if (batch->count > 1 && first->kind == WVI_TASK_ROUTINE) {
    wvi_routine_call calls[WVI_MAX_JOINED];
    for (int i = 0; i < batch->count; i++) calls[i] = call_of(batch->tasks[i], NULL);
    WVI_TRY(first->primitive->joined_forms[device->backend->form](device, calls, &batch->count));
  } else if (batch->count > 1 && device->backend->run_joined) {
    const wvi_launch *launches[WVI_MAX_JOINED];
    for (int i = 0; i < batch->count; i++) launches[i] = &batch->tasks[i]->launch;
    WVI_TRY(device->backend->run_joined(device, launches, &batch->count));
  } else {
    batch->count = 1;
    WVI_TRY(run_task(batch->slots, first));
  }
  wvi_count(device, WV_STAT_KERNELS_RUN, first->kind != WVI_TASK_COPY);
  return WV_OK;
}

static wv_status bind(wvi_plan *plan, wvi_task *task, bool may_keep_more) {
  wvi_slot *slots = plan->slots;
  WVI_TRY(wvi_device_check(task->device));
  const int operands = wvi_operand_count(task);
  bool no_overread = false;
  for (int i = 0; i < operands; i++) {
    const wvi_binding *binding = &task->bindings[i];
    if (binding->slot == WVI_NONE) continue;
    wvi_slot *slot = &slots[binding->slot];
    if (binding->overwrites != WVI_NONE)
      slot->buffer = wvi_buffer_retain(slots[binding->overwrites].buffer);
    else if (binding->written && !slot->buffer) /* an earlier piece may have made it */
      WVI_TRY(wvi_buffer_create(slot->device, slot->bytes, &slot->buffer));
    if (task->kind == WVI_TASK_KERNEL) task->launch.operands[i].data = memory_of(slots, binding);
    if (task->kind == WVI_TASK_ROUTINE) task->tensors[i].data = memory_of(slots, binding);
    no_overread |= slot->buffer->no_overread;
  }
  if (task->kind == WVI_TASK_KERNEL) {
    task->launch.no_overread = no_overread;
    const bool keeps =
        task->compiled || (task->has_run && may_keep_more); /* most tasks that run twice run often */
    task->launch.compiled = keeps ? &task->compiled : NULL;
    task->has_run = true;
  }
  return WV_OK;
}

static void free_spent_slots(wvi_slot *slots, const wvi_task *task) {
  for (int32_t i = task->first_to_go; i != WVI_NONE; i = slots[i].next_to_go) wvi_empty_slot(&slots[i]);
}

static void free_unwritten_slots(wvi_slot *slots, const wvi_task *task) {
  for (const wvi_binding *b = task->bindings; b < task->bindings + task->binding_count; b++)
    if (b->written) wvi_empty_slot(&slots[b->slot]);
}

/* The tasks before `done` have been queued and have let go of their slots, those before `queued` have been
 * queued, and those before `bound` have their memory. */
static wv_status run_tasks(wvi_plan *plan) {
  for (int32_t i = 0; i < plan->slot_count; i++) {
    wvi_slot *slot = &plan->slots[i];
    if (slot->bytes == 0 && !slot->buffer) WVI_TRY(wvi_buffer_create(slot->device, 0, &slot->buffer));
  }
  wvi_task *const *order = plan->order;
  size_t compiled_bytes = 0;
  const bool profiles = wvi_is_profiling();
  for (int32_t done = 0, queued = 0, bound = 0; queued < plan->task_count;) {
    wv_status status = WV_OK;
    while (status == WV_OK && bound < plan->task_count &&
           (bound == queued || wvi_joins(order[bound]) || order[bound]->as_store.is_offered))
      status = bind(plan, order[bound++], compiled_bytes < MAX_COMPILED_BYTES);
    wvi_task_batch batch = {plan->slots, order + queued, bound - queued};
    if (status == WV_OK) status = profiles ? wvi_profile(run_batch, &batch) : run_batch(&batch);
    if (status != WV_OK) {
      while (done < bound) free_unwritten_slots(plan->slots, order[done++]);
      return status;
    }
    for (const int32_t end = queued + batch.count; queued < end; queued++)
      if (order[queued]->compiled) compiled_bytes += order[queued]->compiled->bytes;
    plan->has_grown |= compiled_bytes > plan->compiled_bytes;
    if (queued < plan->task_count && order[queued]->relation == WVI_NEXT_PIECE) continue;
    while (done < queued) free_spent_slots(plan->slots, order[done++]);
  }
  return WV_OK;
}

/* The device that holds the launches of a kept plan, or NULL. A user's function may queue work of its own
 * behind them, so a plan with one holds none. */
static wvi_device *hold_launches(const wvi_plan *plan) {
  if (plan->is_new || plan->task_count < MIN_HELD_TASKS || wvi_is_profiling()) return NULL;
  wvi_device *device = plan->order[plan->task_count / 2]->device;
  if (!device->backend->hold) return NULL;
  for (int32_t t = 0; t < plan->task_count; t++)
    if (wvi_has_effects(&plan->tasks[t])) return NULL;
  return device->backend->hold(device, plan) ? device : NULL;
}

wv_status wvi_execute(wvi_plan *plan) {
  wvi_preparation *preparations = announce(plan);
  wvi_device *holder = hold_launches(plan);
  wv_status status = run_tasks(plan);
  const wv_status submitted = holder ? holder->backend->submit(holder) : WV_OK;
  if (submitted != WV_OK) status = submitted;
  end_preparations(preparations);
  if (status != WV_OK) abandon_effects(plan, status);
  return status;
}
