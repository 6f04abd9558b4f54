#include "core/plan/refit.h"

#include <stdlib.h>
#include <string.h>

#include "core/plan/guard.h"

/* All that the partition reads of a value, but for its numbers and what the graph's form decides. It has no
 * padding. */
typedef struct {
  int32_t source; /* its node's place in the list */
  int32_t in[WVI_MAX_VALUE_INPUTS], slot, fold;
  uint32_t sources;
  uint8_t kind, op, input_count, effort, loads, leaves, length, flags;
  const wvi_device *device;
} outline;
_Static_assert(sizeof(outline) == (6 + WVI_MAX_VALUE_INPUTS) * sizeof(int32_t) + sizeof(void *),
               "no padding");

typedef struct {
  outline given;
  int32_t slot; /* this and the next two are what the partition decided */
  bool must_store, aliased;
  bool changed,
      touched; /* whether its numbers differ from the blueprint's, and whether those that it reads do */
} kept_value;

struct wvi_blueprint {
  wvi_arena arena;
  kept_value *values;
  int64_t *numbers; /* of each value in turn: `first`, the shape, and any strides */
  int32_t *more_inputs;
  wvi_group *groups;
  wvi_map *maps;
  wvi_use *uses;
  wvi_guard *guards;
  bool *refitted; /* for each group: whether other numbers have ever reached it */
  int32_t value_count, slot_count, group_count, guard_count;
};

static int stride_count(const wvi_planner *p, const wvi_value *value) {
  if (value->kind == WVI_VALUE_UPDATE) return p->values.at[value->in[0]].node->rank;
  return value->kind == WVI_VALUE_VIEW ? value->node->rank : 0;
}

static outline outline_of(const wvi_value *e) {
  outline o = {e->node->place,
               {0},
               e->slot,
               e->fold,
               e->sources,
               e->kind,
               e->op,
               e->input_count,
               e->effort,
               e->loads,
               e->leaves,
               e->length,
               (uint8_t)(e->wanted | e->must_store << 1 | e->rounded << 2 | e->operand_dtype << 3 |
                         (e->node->size > 1) << 7),
               e->device};
  memcpy(o.in, e->in, sizeof o.in);
  return o;
}

void wvi_blueprint_drop(wvi_plan *plan) {
  if (plan->blueprint) wvi_arena_free(&plan->blueprint->arena);
  free(plan->blueprint);
  plan->blueprint = NULL;
}

size_t wvi_blueprint_bytes(const wvi_plan *plan) {
  return plan->blueprint ? plan->blueprint->arena.bytes : 0;
}

void wvi_blueprint_begin(wvi_planner *p) {
  wvi_blueprint *b = p->plan->blueprint = calloc(1, sizeof *b);
  if (!b) return;
  size_t count = 0;
  for (const wvi_value *e = p->values.at; e < p->values.at + p->values.count; e++)
    count += 1 + e->node->rank + (size_t)stride_count(p, e);
  b->value_count = p->values.count;
  b->values = wvi_arena_take(&b->arena, (size_t)b->value_count * sizeof *b->values);
  int64_t *numbers = b->numbers = wvi_arena_take(&b->arena, count * sizeof *b->numbers);
  p->keeps_guards = b->values && numbers;
  for (int32_t i = 0; p->keeps_guards && i < b->value_count; i++) {
    const wvi_value *value = &p->values.at[i];
    b->values[i] = (kept_value){.given = outline_of(value)};
    *numbers++ = value->first;
    for (int d = 0; d < value->node->rank; d++) *numbers++ = wvi_shape(value->node)[d];
    for (int d = 0; d < stride_count(p, value); d++) *numbers++ = value->strides[d];
  }
}

#define KEEP(b, list) wvi_arena_copy(&(b)->arena, (list).at, (size_t)(list).count * sizeof *(list).at)

void wvi_blueprint_end(wvi_planner *p) {
  wvi_blueprint *b = p->plan->blueprint;
  if (!p->keeps_guards) {
    wvi_blueprint_drop(p->plan);
    return;
  }
  for (int32_t i = 0; i < b->value_count; i++) {
    const wvi_value *value = &p->values.at[i];
    b->values[i].slot = value->slot;
    b->values[i].must_store = value->must_store;
    b->values[i].aliased = value->aliased;
  }
  b->slot_count = p->slots.count;
  b->group_count = p->groups.count;
  b->guard_count = p->guards.count;
  b->more_inputs = KEEP(b, p->more_inputs);
  b->groups = KEEP(b, p->groups);
  b->uses = KEEP(b, p->uses);
  b->guards = KEEP(b, p->guards);
  /* A guard that fails may make more maps than it did. */
  b->maps = wvi_arena_take(&b->arena, (size_t)(p->maps.count + WVI_MAPS_PER_USE) * sizeof *b->maps);
  b->refitted = wvi_arena_take(&b->arena, (size_t)b->group_count);
  if (!b->more_inputs || !b->groups || !b->uses || !b->guards || !b->maps || !b->refitted) {
    wvi_blueprint_drop(p->plan);
    return;
  }
  for (int32_t i = 0; i < p->maps.count; i++) b->maps[i] = p->maps.at[i];
  memset(b->refitted, 0, (size_t)b->group_count);
}

/* Marks the values whose numbers differ. False if more than that does. */
static bool compare_values(const wvi_planner *p, wvi_blueprint *b) {
  if (p->values.count != b->value_count) return false;
  for (int32_t i = 0; i < p->more_inputs.count; i++)
    if (p->more_inputs.at[i] != b->more_inputs[i]) return false;
  kept_value *routine = b->values; /* the last that is not one of several outputs */
  const int64_t *numbers = b->numbers;
  for (int32_t i = 0; i < b->value_count; i++) {
    const wvi_value *value = &p->values.at[i];
    kept_value *kept = &b->values[i];
    const outline now = outline_of(value);
    if (memcmp(&now, &kept->given, sizeof now) != 0) return false;
    bool changed = *numbers++ != value->first;
    for (int d = 0; d < value->node->rank; d++) changed |= *numbers++ != wvi_shape(value->node)[d];
    for (int d = 0; d < stride_count(p, value); d++) changed |= *numbers++ != value->strides[d];
    /* A view that shares memory lies where its base does. */
    if (kept->aliased) changed |= b->values[value->in[0]].changed;
    kept->touched = kept->changed = changed;
    for (int n = 0; n < value->input_count; n++)
      kept->touched |= b->values[wvi_input_of(p, value, n)].changed;
    if (value->kind != WVI_VALUE_OUTPUT) routine = kept;
    routine->touched |= changed;
    if (value->fold != WVI_NONE) kept->touched |= b->values[value->fold].touched;
  }
  return true;
}

static void find_refitted_groups(wvi_blueprint *b) {
  for (const wvi_guard *guard = b->guards; guard < b->guards + b->guard_count; guard++)
    if (guard->group != WVI_NONE && b->values[guard->value].touched) b->refitted[guard->group] = true;
  for (int32_t group = 0; group < b->group_count; group++) {
    const wvi_group *g = &b->groups[group];
    bool reached = b->refitted[group] || (g->root != WVI_NONE && b->values[g->root].touched);
    for (int32_t i = g->uses; i != WVI_NONE && !reached; i = b->uses[i].next_in_group) {
      const kept_value *kept = &b->values[b->uses[i].value];
      reached = b->uses[i].computed ? kept->touched : kept->changed;
    }
    b->refitted[g->first_piece] |= reached;
  }
  /* A piece's space comes from the one that it was cut off. */
  for (int32_t group = 0; group < b->group_count; group++)
    b->refitted[group] = b->refitted[b->groups[group].first_piece];
}

static bool guards_hold(wvi_planner *kept, const wvi_blueprint *b) {
  for (const wvi_guard *guard = b->guards; guard < b->guards + b->guard_count; guard++) {
    const bool reached =
        guard->group == WVI_NONE ? b->values[guard->value].touched : b->refitted[guard->group];
    if (reached && !wvi_guard_holds(kept, guard)) return false;
  }
  return true;
}

static void repeat_decisions(wvi_planner *p, const wvi_blueprint *b) {
  for (int32_t i = 0; i < b->value_count; i++) {
    wvi_value *value = &p->values.at[i];
    value->must_store = b->values[i].must_store;
    value->aliased = b->values[i].aliased;
    if (value->slot == b->values[i].slot) continue;
    p->slots.count = b->values[i].slot;
    (void)wvi_value_slot(p, value);
  }
  p->slots.count = b->slot_count;
}

/* The planner with the blueprint's groups in place of its own. */
static wvi_planner with_groups_of(const wvi_planner *p, const wvi_blueprint *b) {
  wvi_planner kept = *p;
  kept.groups.at = b->groups;
  kept.groups.count = b->group_count;
  kept.maps.at = b->maps;
  kept.uses.at = b->uses;
  return kept;
}

wvi_refit_result wvi_plan_refit(wvi_planner *p, wvi_plan *plan, wvi_arena *arena) {
  wvi_blueprint *b = plan->blueprint;
  bool fits = compare_values(p, b) && WVI_RESERVE(p->slots, b->slot_count);
  p->plan = plan;
  wvi_planner kept = with_groups_of(p, b);
  if (fits) find_refitted_groups(b);
  if (!fits || !guards_hold(&kept, b)) {
    wvi_blueprint_drop(plan);
    return WVI_DOES_NOT_FIT;
  }
  repeat_decisions(p, b);
  bool reorders = false;
  for (int32_t group = 0; group < b->group_count && fits; group++) {
    if (!b->refitted[group]) continue;
    wvi_task *task = wvi_task_of(&kept, group);
    const wvi_relation relation = task->relation;
    const bool was_small = task->is_small;
    wvi_compiled_free(&task->compiled);
    fits = wvi_lower_group(&kept, group);
    task->relation = relation;
    reorders |= task->is_small != was_small;
  }
  if (fits && reorders) wvi_plan_schedule(&kept);
  if (!fits || !wvi_plan_lifetimes(p)) return WVI_SPOILT;
  wvi_arena_free(&plan->refitted_parts);
  plan->refitted_parts = *arena;
  *arena = (wvi_arena){0};
  return WVI_REFITTED;
}
