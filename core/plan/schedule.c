/* The order in which the tasks run, and which of them share a launch.
 *
 * A launch costs more than a small kernel does. So small kernels that read the same array, such as the three
 * products that make a token's query, key and value, are moved next to each other and joined. So are the
 * kernels that go on from such routines, the pieces of a group, the updates that fill one array, and an
 * optimiser's updates of small weights. A map after a product may run inside that product's kernel. */
#include <string.h>

#include "core/plan/planner.h"

/* How far ahead to look for a kernel that reads the same array, and how many may be brought together. */
#define LOOKAHEAD 8
#define MAX_SIBLINGS 4

static bool reads(const wvi_task *task, int32_t slot) {
  for (int b = 0; b < task->binding_count; b++)
    if (task->bindings[b].slot == slot && !task->bindings[b].written) return true;
  return false;
}

/* Whether a task reads, in its first `count` bindings, what an earlier one writes. */
static bool depends_on(const wvi_task *task, int count, const wvi_task *earlier) {
  for (const wvi_binding *out = earlier->bindings; out < earlier->bindings + earlier->binding_count; out++)
    for (int b = 0; out->written && b < count; b++)
      if (task->bindings[b].slot == out->slot) return true;
  return false;
}

static bool shares_an_array(const wvi_task *a, const wvi_task *b) {
  for (const wvi_binding *in = a->bindings; in < a->bindings + a->binding_count; in++)
    if (in->is_array && reads(b, in->slot)) return true;
  return false;
}

/* Whether a task can run before or beside some earlier ones. An update that overtook a reader of its array
 * would have to copy that. */
static bool can_overtake(const wvi_task *task, wvi_task *const *earlier, int32_t count) {
  for (int32_t i = 0; i < count; i++)
    if (depends_on(task, task->binding_count, earlier[i]) ||
        (task->updated != WVI_NONE && reads(earlier[i], task->bindings[task->binding_count - 1].slot)))
      return false;
  return true;
}

static bool are_alike(const wvi_task *a, const wvi_task *b) {
  return a->kind == b->kind && (a->kind == WVI_TASK_KERNEL || a->primitive == b->primitive);
}

static bool depends_on_any(const wvi_task *task, wvi_task *const *earlier, int32_t count) {
  for (int32_t i = 0; i < count; i++)
    if (depends_on(task, task->binding_count, earlier[i])) return true;
  return false;
}

/* Moves the siblings of the first task up behind it, and returns how many tasks are together then. Before it
 * come `parents` routines that are siblings. */
static int32_t gather_siblings(wvi_task **order, int32_t count, int32_t parents) {
  if (!depends_on_any(order[0], order - parents, parents)) parents = 0;
  int32_t together = 1;
  for (int32_t t = 1; t < count && t < together + LOOKAHEAD && together < MAX_SIBLINGS; t++) {
    wvi_task *task = order[t];
    if (!task->is_small || !are_alike(order[0], task) ||
        !(shares_an_array(order[0], task) || depends_on_any(task, order - parents, parents)) ||
        !can_overtake(task, order, t))
      continue;
    memmove((void *)(order + together + 1), (void *)(order + together),
            (size_t)(t - together) * sizeof(wvi_task *));
    order[together++] = task;
    task->relation = WVI_SIBLING;
  }
  return together;
}

void wvi_plan_schedule(wvi_planner *p) {
  wvi_plan *plan = p->plan;
  int32_t count = 0;
  for (int32_t group = p->groups.count - 1; group >= 0; group--) {
    const bool is_first = p->groups.at[group].first_piece == group;
    for (int32_t piece = group; is_first && piece != WVI_NONE; piece = p->groups.at[piece].next_piece) {
      wvi_task *task = plan->order[count++] = wvi_task_of(p, piece);
      task->relation = piece == group ? WVI_UNRELATED : WVI_NEXT_PIECE;
    }
  }
  for (int32_t t = 0, together = 0; t < count; t += together) {
    const int32_t parents = together > 1 && plan->order[t - 1]->kind == WVI_TASK_ROUTINE ? together : 0;
    together = p->fuse && plan->order[t]->is_small ? gather_siblings(plan->order + t, count - t, parents) : 1;
  }
}

static bool can_join(const wvi_task *task) {
  const bool copies = task->updated != WVI_NONE && task->bindings[task->updated].overwrites == WVI_NONE;
  return task->kind == WVI_TASK_KERNEL && !task->check_count && !copies && !wvi_is_staged(task);
}

/* Whether a task goes on filling, in place, the array of the one before it. */
static bool fills_next_gap(const wvi_task *task, const wvi_task *before) {
  return task->fills_gap && before->fills_gap && depends_on(task, task->binding_count, before);
}

/* Whether two small kernels overwrite their arrays by the same formula. */
static bool repeats_update(const wvi_task *task, const wvi_task *before) {
  const wvi_kernel *own = task->launch.kernel, *other = before->launch.kernel;
  return task->is_small && before->is_small && task->launch.in_place && before->launch.in_place &&
         task->device == before->device && wvi_kernel_bytes(own) == wvi_kernel_bytes(other) &&
         memcmp(own, other, wvi_kernel_bytes(own)) == 0;
}

static bool can_run_beside(const wvi_task *task, const wvi_task *earlier) {
  if (task->relation == WVI_NEXT_PIECE) return true;
  for (int b = 0; b < task->binding_count; b++)
    if (task->bindings[b].overwrites != WVI_NONE && reads(earlier, task->bindings[b].overwrites))
      return false;
  return !depends_on(task, wvi_operand_count(task), earlier);
}

/* Offers a map to the routine before it, if it loads that one's output once and spoils none of its inputs. */
static void offer_as_store(const wvi_plan *plan, int32_t t) {
  wvi_task *task = plan->order[t];
  const wvi_task *routine = plan->order[t - 1];
  if (routine->kind != WVI_TASK_ROUTINE || routine->joins ||
      !routine->primitive->takes_store_program[routine->device->backend->form] || !can_join(task) ||
      task->is_piece || task->launch.kernel->reduced_rank)
    return;
  const int32_t output = routine->bindings[routine->binding_count - 1].slot;
  int loads = 0;
  for (int b = 0; b < task->binding_count; b++) {
    const wvi_binding *binding = &task->bindings[b];
    if (binding->overwrites != WVI_NONE && reads(routine, binding->overwrites)) return;
    if (binding->slot != output) continue;
    if (b >= wvi_operand_count(task)) return;
    loads++;
    task->as_store.operand = (uint8_t)b;
  }
  task->as_store.is_offered = loads == 1;
  task->as_store.keeps_output = plan->slots[output].kept || plan->slots[output].last_task != t;
}

void wvi_plan_joins(wvi_planner *p) {
  wvi_task **order = p->plan->order;
  for (int32_t t = 0, first = 0; t < p->plan->task_count; t++) {
    wvi_task *task = order[t];
    bool joins = t > 0 && p->fuse && t - first < WVI_MAX_JOINED && can_join(task) && can_join(order[t - 1]) &&
                 (task->relation != WVI_UNRELATED || fills_next_gap(task, order[t - 1]) ||
                  repeats_update(task, order[t - 1]));
    for (int32_t i = first; joins && i < t; i++) joins = can_run_beside(task, order[i]);
    if (task->kind == WVI_TASK_KERNEL) task->launch.joins = joins;
    if (task->kind == WVI_TASK_ROUTINE) task->joins = task->relation == WVI_SIBLING;
    if (!joins) first = t;
    task->as_store.is_offered = false;
    if (t > 0 && p->fuse) offer_as_store(p->plan, t);
  }
}
