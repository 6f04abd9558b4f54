/* From groups to tasks. It orders and merges each space's dimensions, and binds the operands. */
#include <stdlib.h>
#include <string.h>

#include "core/dims.h"
#include "core/plan/steps.h"

/* A launch's dimensions, each with the group's dimension whose strides it has, or WVI_NONE if it has size 1.
 */
typedef struct {
  int rank, outer_rank;
  int source[WVI_MAX_RANK];
  int64_t sizes[WVI_MAX_RANK];
} space;

static const wvi_affine *map_of(const wvi_planner *p, const wvi_use *use) { return &p->maps.at[use->map].to; }

/* The use whose memory an operand is: for a gather, that of its table. */
static const wvi_use *in_memory(const wvi_planner *p, const wvi_use *use) {
  const bool gathers = use->computed && p->values.at[use->value].kind == WVI_VALUE_ROUTINE &&
                       wvi_is_gather(p->values.at[use->value].node);
  return gathers ? &p->uses.at[use->in[0]] : use;
}

/* The strides of the load that moves the most bytes, or NULL. */
static const int64_t *leading_strides(const wvi_planner *p, const wvi_group *g, const wvi_step_list *list) {
  const int64_t *leader = NULL;
  double most = 0;
  for (int i = 0; i < list->step_count; i++) {
    if (!wvi_op_reads(list->steps[i].op) || wvi_loads_indices(&list->steps[i])) continue;
    const int64_t *strides = map_of(p, list->operands[list->steps[i].slot])->strides;
    double bytes = wvi_dtypes[list->steps[i].stored].size;
    for (int d = 0; d < g->rank; d++) bytes *= strides[d] ? (double)g->sizes[d] : 1;
    if (bytes <= most) continue;
    most = bytes;
    leader = strides;
  }
  return leader;
}

static bool follows_on(const wvi_group *g, const int64_t *strides, int outer, int inner) {
  int64_t span = 0;
  return !__builtin_mul_overflow(strides[inner], g->sizes[inner], &span) && strides[outer] == span;
}

static bool can_merge(const wvi_planner *p, const wvi_group *g, const wvi_step_list *list, int outer,
                      int inner) {
  for (int i = 0; i < list->operand_count; i++)
    if (!follows_on(g, map_of(p, list->operands[i])->strides, outer, inner) ||
        !follows_on(g, map_of(p, in_memory(p, list->operands[i]))->strides, outer, inner))
      return false;
  return true;
}

/* Appends some of the group's dimensions, by falling stride of `leader` if there is one. */
static void add_dims(const wvi_planner *p, const wvi_group *g, const wvi_step_list *list, uint32_t dims,
                     const int64_t *leader, space *s) {
  int order[WV_MAX_DIMS], count = 0;
  for (int d = 0; d < g->rank; d++) {
    if (!(dims >> d & 1)) continue;
    int at = count++;
    /* A dimension that the leader does not move along stays where it is. */
    for (int i = at - 1; leader && i >= 0; i--) {
      if (!leader[order[i]] || llabs(leader[order[i]]) >= llabs(leader[d])) continue;
      order[at] = order[i];
      at = i;
    }
    order[at] = d;
  }
  for (int i = 0; i < count; i++) {
    if (!i || !can_merge(p, g, list, order[i - 1], order[i])) s->sizes[s->rank++] = 1;
    s->sizes[s->rank - 1] *= g->sizes[order[i]];
    s->source[s->rank - 1] = order[i];
  }
}

static void arrange(const wvi_planner *p, const wvi_group *g, const wvi_step_list *list, space *s) {
  const int64_t *leader = g->reduced && g->rank > 1 ? leading_strides(p, g, list) : NULL;
  for (int i = 0; !g->reduced && i < list->operand_count; i++)
    if (list->operands[i]->value == g->root) leader = map_of(p, list->operands[i])->strides;
  s->rank = 0;
  add_dims(p, g, list, ~g->reduced, leader, s);
  if (!s->rank) {
    s->source[0] = WVI_NONE;
    s->sizes[s->rank++] = 1;
  }
  s->outer_rank = s->rank;
  if (!g->reduced) return;
  /* An index counts the elements of a row in the order that they have. */
  for (int i = 0; i < list->step_count; i++)
    if (list->steps[i].op == WVI_OP_ARGMAX || list->steps[i].op == WVI_OP_ARGMIN) leader = NULL;
  add_dims(p, g, list, g->reduced, leader, s);
}

/* The parts of a fold by a combiner are folded together, once the last of their arguments can be had. */
static void wait_for_parts(const wvi_kernel *kernel, wvi_step *step) {
  const wvi_step *part = step - wvi_step_part(step);
  for (int left = wvi_step_combiner(kernel, step, NULL)->parts; left > 0; left--, part++)
    if (kernel->steps[part->arg[0]].stage > step->stage) step->stage = kernel->steps[part->arg[0]].stage;
}

static void find_stages(wvi_kernel *kernel, const wvi_operand *operands) {
  for (int i = 0; i < kernel->step_count; i++) {
    wvi_step *step = &kernel->steps[i];
    for (int a = 0; a < wvi_ops[step->op].arity; a++) {
      const wvi_step *arg = &kernel->steps[step->arg[a]];
      step->varies |= arg->varies;
      if (arg->stage > step->stage) step->stage = arg->stage;
    }
    if (wvi_op_is_scan(step->op)) step->varies |= WVI_BY_ELEMENT;
    if (step->op < WVI_OP_INDEX) continue;
    int passes = 0;
    if (step->op == WVI_OP_COMBINE) wait_for_parts(kernel, step);
    if (wvi_op_is_fold(step->op)) {
      step->varies = WVI_BY_ROW;
      passes = ++step->stage;
    } else {
      if (step->op == WVI_OP_STORE) step->varies = WVI_BY_ROW;
      for (int d = 0; d < wvi_kernel_rank(kernel); d++)
        if (operands[step->slot].strides[d])
          step->varies |= d < kernel->outer_rank ? WVI_BY_ROW : WVI_BY_ELEMENT;
      if (step->op == WVI_OP_STORE && step->varies & WVI_BY_ELEMENT) passes = step->stage + 1;
    }
    if (passes > kernel->pass_count) kernel->pass_count = (uint8_t)passes;
  }
}

wvi_binding wvi_bind(const wvi_value *value, int64_t position, bool written) {
  if (value->kind == WVI_VALUE_MEMORY) position += value->first;
  return (wvi_binding){.slot = value->slot,
                       .overwrites = WVI_NONE,
                       .offset = (size_t)position * wvi_dtypes[value->node->dtype].size,
                       .written = written,
                       .is_array = value->node->size > 1};
}

wvi_binding wvi_bind_memory(const wvi_planner *p, const wvi_value *value) {
  return value->aliased ? wvi_bind(&p->values.at[value->in[0]], value->first, false)
                        : wvi_bind(value, 0, false);
}

void wvi_start_from(const wvi_planner *p, wvi_task *task, int updated, const wvi_value *root) {
  task->updated = updated;
  task->bindings[task->binding_count++] = wvi_bind_memory(p, wvi_initial_value(p, root));
}

/* Puts the combiners after the steps, and their constants after the others. Returns the room that they take.
 */
static int append_combiners(wvi_step_list *list) {
  int room = 0;
  for (int i = 0; i < list->combiner_count; i++) {
    const wvi_combiner *combiner = wvi_combiner_of(wvi_node_folding(list->combining[i]));
    memcpy(list->steps + list->step_count + room, combiner, wvi_combiner_bytes(combiner));
    room += 1 + combiner->step_count;
    for (int c = 0; c < combiner->constant_count; c++)
      list->constants[list->constant_count++] =
          (wvi_constant_use){.source = list->combining[i]->place, .which = c};
  }
  return room;
}

/* A map of one element is the dense kernel, which every other length uses too. */
static void put_strides(const space *s, const wvi_affine *map, int64_t *out) {
  for (int d = 0; d < s->rank; d++)
    out[d] = s->source[d] == WVI_NONE ? s->rank == s->outer_rank : map->strides[s->source[d]];
}

/* Gives a task its next check, and returns what the gather's operand needs; NULL if the host is out of
 * memory. */
static const wvi_table *lower_gather(wvi_planner *p, const space *s, const wvi_use *use, wvi_task *task) {
  const wvi_value *gather = &p->values.at[use->value], *from = &p->values.at[gather->in[0]];
  wvi_table *table = wvi_arena_take(p->arena, sizeof *table);
  int64_t *strides = wvi_arena_take(p->arena, (size_t)s->rank * sizeof *strides), dense[WV_MAX_DIMS];
  if (!table || !strides) return NULL;
  put_strides(s, map_of(p, use), strides);
  wvi_row_major_strides(from->node->rank, wvi_shape(from->node), dense);
  const int axis = wvi_gather_axis(gather->node);
  *table = (wvi_table){.axis_size = wvi_shape(from->node)[axis],
                       .axis_stride = (from->aliased ? from->strides : dense)[axis],
                       .result_strides = strides,
                       .number = task->check_count};
  task->checks[task->check_count++] = (wvi_check){.source = gather->node->place};
  return table;
}

/* The strides of the same elements without gaps; NULL if the host is out of memory. */
static const int64_t *packed(wvi_arena *arena, const space *s, const int64_t *strides) {
  int64_t dense[WVI_MAX_RANK], size = 1;
  for (int d = s->rank - 1; d >= 0; d--) {
    dense[d] = strides[d] ? size : 0;
    if (strides[d]) size *= s->sizes[d];
  }
  return wvi_arena_copy(arena, dense, (size_t)s->rank * sizeof *dense);
}

static bool writes_little(const wvi_launch *launch) {
  const wvi_kernel *kernel = launch->kernel;
  double bytes = 0;
  for (const wvi_step *store = &kernel->steps[kernel->step_count - 1]; store->op == WVI_OP_STORE; store--) {
    double own = wvi_dtypes[store->stored].size;
    for (int d = 0; d < wvi_kernel_rank(kernel); d++)
      if (launch->operands[store->slot].strides[d]) own *= (double)launch->sizes[d];
    bytes += own;
  }
  return bytes <= WVI_SMALL_BYTES;
}

static bool lower_kernel(wvi_planner *p, const wvi_group *g, wvi_task *task) {
  wvi_step_list list;
  space s;
  wvi_write_steps(p, g, &list);
  arrange(p, g, &list, &s);

  const int step_constants = list.constant_count, combiner_room = append_combiners(&list);
  wvi_arena *arena = p->arena;
  const size_t count = (size_t)list.operand_count,
               step_bytes = (size_t)(list.step_count + combiner_room) * sizeof(wvi_step);
  wvi_kernel *kernel = wvi_arena_take(arena, sizeof *kernel + step_bytes);
  wvi_operand *operands = wvi_arena_take(arena, count * sizeof *operands);
  int64_t *strides = wvi_arena_take(arena, count * (size_t)s.rank * sizeof *strides);
  task->bindings = wvi_arena_take(arena, (count + 1) * sizeof *task->bindings);
  task->binding_count = list.operand_count;
  wvi_scalar *constants = wvi_arena_take(arena, (size_t)list.constant_count * sizeof *constants);
  task->launch = (wvi_launch){.kernel = kernel,
                              .sizes = wvi_arena_copy(arena, s.sizes, (size_t)s.rank * sizeof *s.sizes),
                              .operands = operands,
                              .constants = constants};
  for (int i = 0; constants && i < list.constant_count; i++) list.constants[i].value = &constants[i];
  task->constants =
      wvi_arena_copy(arena, list.constants, (size_t)list.constant_count * sizeof *list.constants);
  task->constant_count = list.constant_count;
  if (list.gather_count)
    task->checks = wvi_arena_take(arena, (size_t)list.gather_count * sizeof *task->checks);
  if ((list.gather_count && !task->checks) || !kernel || !operands || !strides || !task->bindings ||
      !task->launch.sizes || !constants || !task->constants)
    return false;

  *kernel = (wvi_kernel){.outer_rank = (uint8_t)s.outer_rank,
                         .reduced_rank = (uint8_t)(s.rank - s.outer_rank),
                         .operand_count = (uint8_t)list.operand_count,
                         .constant_count = (uint8_t)step_constants,
                         .step_count = (uint8_t)list.step_count,
                         .combiner_room = (uint8_t)combiner_room};
  memcpy(kernel->steps, list.steps, step_bytes);
  for (int i = 0; i < list.step_count; i++) {
    const wvi_step *step = &list.steps[i];
    if (!wvi_op_has_operand(step->op)) continue;
    const wvi_use *use = in_memory(p, list.operands[step->slot]);
    const wvi_affine *map = map_of(p, use);
    int64_t *own = strides + (ptrdiff_t)step->slot * s.rank;
    put_strides(&s, map, own);
    wvi_binding *binding = &task->bindings[step->slot];
    if (step->op == WVI_OP_INDEX) {
      *binding = (wvi_binding){.slot = WVI_NONE, .overwrites = WVI_NONE};
      operands[step->slot] = (wvi_operand){.first = map->first, .strides = own};
    } else {
      const wvi_value *value = &p->values.at[use->value];
      *binding = wvi_bind(value, map->first, step->op == WVI_OP_STORE);
      if (use->value == g->root && wvi_initial_value(p, value)) wvi_start_from(p, task, step->slot, value);
      /* NOLINTNEXTLINE(performance-no-int-to-ptr): until it has memory, an operand shows its alignment. */
      operands[step->slot] = (wvi_operand){.data = (void *)binding->offset, .strides = own};
    }
    if (step->op != WVI_OP_GATHER) continue;
    operands[step->slot].table = lower_gather(p, &s, list.operands[step->slot], task);
    if (!operands[step->slot].table) return false;
  }
  find_stages(kernel, operands);
  if (task->updated != WVI_NONE &&
      !(task->spare_strides = packed(arena, &s, operands[task->updated].strides)))
    return false;
  task->is_small = !task->is_piece && !task->fills_gap && !task->check_count && writes_little(&task->launch);
  return true;
}

static bool lower_copy(wvi_planner *p, const wvi_value *copy, wvi_task *task) {
  const wvi_binding ends[] = {wvi_bind(&p->values.at[copy->in[0]], copy->first, false),
                              wvi_bind(copy, 0, true)};
  task->kind = WVI_TASK_COPY;
  task->bindings = wvi_arena_copy(p->arena, ends, sizeof ends);
  task->binding_count = 2;
  return task->bindings != NULL;
}

bool wvi_lower_group(wvi_planner *p, int32_t group) {
  const wvi_group *g = &p->groups.at[group];
  const wvi_value *root = g->root == WVI_NONE ? NULL : &p->values.at[g->root];
  wvi_task *task = wvi_task_of(p, group);
  *task = (wvi_task){.kind = WVI_TASK_KERNEL,
                     .device = g->device,
                     .updated = WVI_NONE,
                     .is_piece = p->groups.at[g->first_piece].piece_count > 1,
                     .fills_gap = root && root->node->flags & WVI_FILLS_GAP};
  if (!root || root->kind == WVI_VALUE_UPDATE) return lower_kernel(p, g, task);
  return (root->kind == WVI_VALUE_COPY ? lower_copy : wvi_lower_routine)(p, root, task);
}

bool wvi_plan_lower(wvi_planner *p) {
  wvi_plan *plan = p->plan;
  plan->tasks = wvi_arena_take(p->arena, (size_t)p->groups.count * sizeof *plan->tasks);
  plan->order = (wvi_task **)wvi_arena_take(p->arena, (size_t)p->groups.count * sizeof(wvi_task *));
  if (!plan->tasks || !plan->order) return false;
  for (; plan->task_count < p->groups.count; plan->task_count++)
    if (!wvi_lower_group(p, p->groups.count - 1 - plan->task_count)) return false;
  wvi_plan_schedule(p);
  return true;
}
