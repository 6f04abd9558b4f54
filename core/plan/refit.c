#include "core/plan/refit.h"

#include <stdlib.h>
#include <string.h>

#include "core/plan/guard.h"

/* Each flag here is about any graph that the blueprint has served, and so is never cleared. */
typedef struct {
  int32_t source;     /* its node's place in the list */
  int32_t numbers_at; /* of its `first`, its shape, and any strides */
  bool is_array;
  bool changed; /* its numbers have differed from the blueprint's */
  bool touched; /* those or the ones that it reads have */
} value_note;

struct wvi_blueprint {
  wvi_planner state; /* with lists of its own, but for the nodes */
  wvi_arena arena;
  size_t list_bytes;
  value_note *values;
  int64_t *value_numbers;
  uint64_t *node_numbers;
  bool *remade;    /* for each node: whether its values have had to be made again */
  bool *refitted;  /* likewise for each group's task */
  bool has_spread; /* a value has been touched for the first time */
  WVI_LIST(int32_t) reached_guards;
  WVI_LIST(wvi_value) before; /* the values of the node that is being remade */
};

#define EACH_LIST(X)                                                                                         \
  X(values) X(slots) X(more_inputs) X(merges) X(spans) X(groups) X(maps) X(uses) X(guards) X(results)

void wvi_blueprint_drop(wvi_plan *plan) {
  wvi_blueprint *b = plan->blueprint;
  if (!b) return;
#define FREE(list) free(b->state.list.at);
  EACH_LIST(FREE)
  free(b->reached_guards.at);
  free(b->before.at);
  wvi_arena_free(&b->arena);
  free(b);
  plan->blueprint = NULL;
}

size_t wvi_blueprint_bytes(const wvi_plan *plan) {
  return plan->blueprint ? plan->blueprint->arena.bytes + plan->blueprint->list_bytes : 0;
}

/* Writes `first`, the shape and any strides, and returns how many those are. */
static size_t numbers_of(const wvi_planner *p, const wvi_value *value, int64_t out[1 + 2 * WV_MAX_DIMS]) {
  const int strides = value->kind == WVI_VALUE_UPDATE ? p->values.at[value->in[0]].node->rank
                      : value->kind == WVI_VALUE_VIEW ? value->node->rank
                                                      : 0;
  size_t count = 0;
  out[count++] = value->first;
  for (int d = 0; d < value->node->rank; d++) out[count++] = wvi_shape(value->node)[d];
  for (int d = 0; d < strides; d++) out[count++] = value->strides[d];
  return count;
}

static bool copy_lists(wvi_blueprint *b, const wvi_planner *p) {
  /* A guard that fails may make more maps than it did. */
#define COPY(list)                                                                                           \
  if (!WVI_RESERVE(b->state.list, p->list.count + WVI_MAPS_PER_USE)) return false;                           \
  for (; b->state.list.count < p->list.count; b->state.list.count++)                                         \
    b->state.list.at[b->state.list.count] = p->list.at[b->state.list.count];                                 \
  b->list_bytes += (size_t)b->state.list.capacity * sizeof *p->list.at;
  EACH_LIST(COPY)
  return true;
}

static void *take_zeroed(wvi_arena *arena, size_t bytes) {
  void *memory = wvi_arena_take(arena, bytes);
  return memory ? memset(memory, 0, bytes) : NULL;
}

static bool note_values(wvi_blueprint *b, const wvi_planner *p) {
  int64_t numbers[1 + 2 * WV_MAX_DIMS];
  size_t count = 0;
  for (int32_t i = 0; i < p->values.count; i++) count += numbers_of(p, &p->values.at[i], numbers);
  b->values = wvi_arena_take(&b->arena, (size_t)p->values.count * sizeof *b->values);
  b->value_numbers = wvi_arena_take(&b->arena, count * sizeof *b->value_numbers);
  if (!b->values || !b->value_numbers) return false;
  count = 0;
  for (int32_t i = 0; i < p->values.count; i++) {
    const wvi_value *value = &p->values.at[i];
    b->values[i] = (value_note){value->node->place, (int32_t)count, value->node->size > 1, false, false};
    count += numbers_of(p, value, b->value_numbers + count);
  }
  return true;
}

void wvi_blueprint_make(const wvi_planner *p) {
  wvi_blueprint *b = p->plan->blueprint = calloc(1, sizeof *b);
  if (!b) return;
  b->state.fuse = p->fuse;
  b->state.plan = p->plan;
  b->node_numbers =
      wvi_arena_copy(&b->arena, p->numbers.at, (size_t)p->numbers.count * sizeof *b->node_numbers);
  b->remade = take_zeroed(&b->arena, (size_t)p->nodes.count);
  b->refitted = take_zeroed(&b->arena, (size_t)p->groups.count);
  if (!b->node_numbers || !b->remade || !b->refitted || !copy_lists(b, p) || !note_values(b, p))
    wvi_blueprint_drop(p->plan);
}

/* Whether the partition would see no difference, but for the numbers. */
static bool is_alike(const wvi_value *a, const wvi_value *b) {
  return a->node == b->node && a->device == b->device && a->kind == b->kind && a->op == b->op &&
         a->operand_dtype == b->operand_dtype && a->input_count == b->input_count &&
         memcmp(a->in, b->in, sizeof a->in) == 0 && a->fold == b->fold && a->sources == b->sources &&
         a->effort == b->effort && a->loads == b->loads && a->leaves == b->leaves && a->length == b->length &&
         (a->kind != WVI_VALUE_MEMORY || a->slot == b->slot);
}

static void touch(wvi_blueprint *b, int32_t index) {
  b->has_spread |= !b->values[index].touched;
  b->values[index].touched = true;
}

static void note_changes(wvi_blueprint *b, int32_t index) {
  const wvi_planner *p = &b->state;
  const wvi_value *value = &p->values.at[index];
  value_note *note = &b->values[index];
  if (note->changed) return;
  int64_t numbers[1 + 2 * WV_MAX_DIMS];
  const size_t count = numbers_of(p, value, numbers);
  /* A view that shares memory lies where its base does. */
  note->changed = memcmp(numbers, b->value_numbers + note->numbers_at, count * sizeof *numbers) != 0 ||
                  (value->aliased && b->values[value->in[0]].changed);
  b->has_spread |= note->changed;
  bool touched = note->changed || (value->fold != WVI_NONE && b->values[value->fold].touched);
  for (int i = 0; i < value->input_count; i++) touched |= b->values[wvi_input_of(p, value, i)].changed;
  if (touched) touch(b, index);
  /* The task of a routine has the shapes of its outputs. */
  while (touched && p->values.at[index].kind == WVI_VALUE_OUTPUT) touch(b, --index);
}

/* Makes a node's values again in their places, and gives them back what their readers and the partition
 * decided. False if more than their numbers differs. */
static bool remake(wvi_blueprint *b, int32_t node) {
  wvi_planner *p = &b->state;
  const wvi_span *span = &p->spans.at[node];
  const int32_t first = span->first_value, count = span[1].first_value - first;
  /* A value that is merged stands for a moment in the place after the node's. */
  const int32_t saved = count + (first + count < p->spans.at[p->nodes.count].first_value);
  if (!WVI_RESERVE(b->before, saved + 1)) return false;
  memcpy(b->before.at, p->values.at + first, (size_t)saved * sizeof(wvi_value));
  if (!wvi_remake_values(p, node)) return false;
  for (int32_t i = 0; i < count; i++) {
    wvi_value *value = &p->values.at[first + i], old = b->before.at[i];
    if (!is_alike(value, &old) || (value->node->size > 1) != b->values[first + i].is_array) return false;
    old.first = value->first;
    old.strides = value->strides;
    *value = old;
    if (old.slot != WVI_NONE && old.kind != WVI_VALUE_MEMORY)
      p->slots.at[old.slot].slot.bytes = wvi_bytes_of(value);
    note_changes(b, first + i);
  }
  if (saved > count) p->values.at[first + count] = b->before.at[count];
  return true;
}

static bool reads_touched_value(const wvi_blueprint *b, int32_t node) {
  const wvi_planner *p = &b->state;
  const wvi_span *span = &p->spans.at[node];
  for (int32_t i = span->first_merge; i < span[1].first_merge; i++)
    if (b->values[p->merges.at[i].twin].touched) return true;
  const wv_array *a = p->nodes.at[node].node;
  for (int i = 0; p->nodes.at[node].facts & WVI_READS_INPUTS && i < a->input_count; i++) {
    const int32_t input = a->inputs[i]->place;
    if (p->nodes.at[input].facts & WVI_IN_BODY ? b->remade[input]
                                               : b->values[p->spans.at[input].value].touched)
      return true;
  }
  return false;
}

/* Gives the blueprint's values the nodes of this graph, and its numbers. */
static bool renumber(wvi_blueprint *b, const wvi_planner *given) {
  wvi_planner *p = &b->state;
  const wvi_span *end = &p->spans.at[p->nodes.count];
  const int32_t slots = p->slots.count;
  for (int32_t i = 0; i < end->first_value; i++) p->values.at[i].node = p->nodes.at[b->values[i].source].node;
  bool spreads = false; /* a node has other numbers for the first time, so its readers may have too */
  for (int32_t i = 0; i < p->nodes.count; i++) {
    wvi_listed *listed = &p->nodes.at[i];
    const int32_t last = i + 1 < p->nodes.count ? listed[1].numbers_at : given->numbers.count;
    const bool in_body = listed->facts & WVI_IN_BODY;
    bool differs = b->remade[i];
    for (int32_t n = listed->numbers_at; n < last; n++) differs |= given->numbers.at[n] != b->node_numbers[n];
    if (in_body)
      differs |= i > 0 && listed[-1].facts & WVI_IN_BODY && b->remade[i - 1];
    else if (!differs && (spreads || b->has_spread))
      differs = reads_touched_value(b, i);
    spreads |= differs && !b->remade[i];
    b->remade[i] = differs;
    listed->value = p->spans.at[i].value;
    if (differs && !in_body && !remake(b, i)) return false;
  }
  p->values.count = end->first_value;
  p->slots.count = slots;
  return true;
}

static bool find_what_is_reached(wvi_blueprint *b) {
  const wvi_planner *p = &b->state;
  for (const wvi_guard *guard = p->guards.at; guard < p->guards.at + p->guards.count; guard++)
    if (guard->group != WVI_NONE && b->values[guard->value].touched) b->refitted[guard->group] = true;
  for (int32_t group = 0; group < p->groups.count; group++) {
    const wvi_group *g = &p->groups.at[group];
    bool reached = b->refitted[group] || (g->root != WVI_NONE && b->values[g->root].touched);
    for (int32_t i = g->uses; i != WVI_NONE && !reached; i = p->uses.at[i].next_in_group) {
      const value_note *note = &b->values[p->uses.at[i].value];
      reached = p->uses.at[i].computed ? note->touched : note->changed;
    }
    b->refitted[g->first_piece] |= reached;
  }
  /* A piece's space comes from the one that it was cut off. */
  for (int32_t group = 0; group < p->groups.count; group++)
    b->refitted[group] = b->refitted[p->groups.at[group].first_piece];
  b->reached_guards.count = 0;
  if (!WVI_RESERVE(b->reached_guards, p->guards.count)) return false;
  for (int32_t i = 0; i < p->guards.count; i++) {
    const wvi_guard *guard = &p->guards.at[i];
    if (guard->group == WVI_NONE ? b->values[guard->value].touched : b->refitted[guard->group])
      b->reached_guards.at[b->reached_guards.count++] = i;
  }
  b->has_spread = false;
  return true;
}

static bool guards_hold(wvi_blueprint *b) {
  if (b->has_spread && !find_what_is_reached(b)) return false;
  for (int32_t i = 0; i < b->reached_guards.count; i++)
    if (!wvi_guard_holds(&b->state, &b->state.guards.at[b->reached_guards.at[i]])) return false;
  return true;
}

/* False if the host is out of memory. */
static bool rewrite_tasks(wvi_blueprint *b) {
  wvi_planner *p = &b->state;
  bool reorders = false;
  for (int32_t group = 0; group < p->groups.count; group++) {
    if (!b->refitted[group]) continue;
    wvi_task *task = wvi_task_of(p, group);
    const wvi_relation relation = task->relation;
    const bool was_small = task->is_small;
    wvi_compiled_free(&task->compiled);
    if (!wvi_lower_group(p, group)) return false;
    task->relation = relation;
    reorders |= task->is_small != was_small;
  }
  if (reorders) wvi_plan_schedule(p);
  p->results.count = 0;
  return wvi_plan_lifetimes(p);
}

wvi_refit_result wvi_plan_refit(const wvi_planner *p, wvi_plan *plan) {
  wvi_blueprint *b = plan->blueprint;
  wvi_arena arena = {.expected = plan->refitted_parts.taken};
  b->state.arena = &arena;
  b->state.nodes = p->nodes;
  const wvi_refit_result result = !renumber(b, p) || !guards_hold(b) ? WVI_DOES_NOT_FIT
                                  : rewrite_tasks(b)                 ? WVI_REFITTED
                                                                     : WVI_SPOILT;
  b->state.arena = NULL;
  wvi_arena_free(result == WVI_REFITTED ? &plan->refitted_parts : &arena);
  if (result == WVI_REFITTED)
    plan->refitted_parts = arena;
  else
    wvi_blueprint_drop(plan);
  return result;
}
