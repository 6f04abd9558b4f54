/* From nodes to values. */
#include <string.h>

#include "core/plan/planner.h"
#include "core/readers.h"

/* A node adds its own value, a base or a dense copy, and up to two values for each input. */
#define VALUES_PER_NODE (3 + 2 * WVI_MAX_ROUTINE_INPUTS)

/* A value is compared with this many of the latest readers of its newest input. */
#define TWIN_SEARCH 8

static int32_t index_of(const wvi_planner *p, const wvi_value *value) {
  return (int32_t)(value - p->values.at);
}

static wvi_value *add(wvi_planner *p, wvi_value_kind kind, wv_array *node, wvi_device *device) {
  wvi_value *value = &p->values.at[p->values.count++];
  *value = (wvi_value){.node = node,
                       .device = device,
                       .last_reader = WVI_NONE,
                       .requests = WVI_NONE,
                       .slot = WVI_NONE,
                       .fold = WVI_NONE,
                       .updater = WVI_NONE,
                       .kind = (uint8_t)kind,
                       .op = WVI_OP_CAST,
                       .operand_dtype = node->dtype};
  return value;
}

static bool same_list(const int64_t *a, const int64_t *b, int count) {
  for (int d = 0; d < count; d++)
    if (a[d] != b[d]) return false;
  return true;
}

static bool are_twins(const wvi_value *a, const wvi_value *b) {
  const wv_array *x = a->node, *y = b->node;
  return a->op == b->op && a->kind == b->kind && a->kind < WVI_VALUE_UPDATE && a->in[0] == b->in[0] &&
         a->in[1] == b->in[1] && a->in[2] == b->in[2] && a->operand_dtype == b->operand_dtype &&
         a->device == b->device && a->first == b->first && x->dtype == y->dtype &&
         x->low_precision == y->low_precision && wvi_halves_of(a) == wvi_halves_of(b) && x->rank == y->rank &&
         same_list(wvi_shape(x), wvi_shape(y), x->rank) &&
         (a->kind != WVI_VALUE_FOLD || (x->axes == y->axes && a->op != WVI_OP_COMBINE)) &&
         (a->kind != WVI_VALUE_VIEW ||
          (a->barrier == b->barrier && same_list(a->strides, b->strides, x->rank)));
}

static uint8_t add_saturating(int a, int b) { return (uint8_t)(a + b < UINT8_MAX ? a + b : UINT8_MAX); }

static uint8_t effort_of(const wvi_value *map) {
  const int halves = wvi_halves_of(map);
  if (!halves) return wvi_ops[map->op].effort;
  return (uint8_t)(wvi_steps_of(map) + (halves < 0) * wvi_ops[WVI_OP_RECIPROCAL].effort +
                   (halves & 1) * wvi_ops[WVI_OP_SQRT].effort);
}

/* Works out what a value inherits from its inputs, and what it demands of them. */
static void connect(wvi_planner *p, wvi_value *value) {
  const bool computes = value->kind == WVI_VALUE_MAP || value->kind == WVI_VALUE_FOLD;
  const bool inherits = value->kind == WVI_VALUE_MAP || value->kind == WVI_VALUE_VIEW;
  value->effort = value->kind == WVI_VALUE_MAP ? effort_of(value) : 0;
  value->loads = !inherits;
  value->length = (uint8_t)wvi_steps_of(value);
  if (value->kind == WVI_VALUE_FOLD) value->fold = index_of(p, value);
  for (int i = 0; i < value->input_count; i++) {
    wvi_value *input = &p->values.at[wvi_input_of(p, value, i)];
    if (!p->remade) {
      input->rounded |= p->rounds_every_op || input->used || !computes || wvi_ops[value->op].rounded ||
                        input->node->dtype != wvi_input_dtype(value, i);
      input->used = true;
    }
    value->sources |= input->sources;
    if (input->depth >= value->depth) value->depth = add_saturating(input->depth, 1);
    if (!inherits || (i && value->in[i] == value->in[0])) continue;
    const bool in_formula = input->kind == WVI_VALUE_MAP && input->node->size >= value->node->size;
    const int cast = input->node->dtype == wvi_input_dtype(value, i) ? 0 : WVI_CAST_STEPS;
    value->leaves = add_saturating(value->leaves, in_formula ? input->leaves : 1);
    value->length = add_saturating(value->length, cast + (in_formula ? input->length : 1));
    if (input->node->size < value->node->size) continue;
    value->effort = add_saturating(value->effort, input->effort);
    value->loads = add_saturating(value->loads, input->loads);
    if (value->fold == WVI_NONE) value->fold = input->fold;
  }
}

/* An equal value that came before, if any. Constants are equal only to themselves, so that no plan depends on
 * a scalar's value. */
static int32_t find_twin(wvi_planner *p, wvi_value *value) {
  int32_t newest = value->in[0];
  for (int i = 1; i < value->input_count; i++)
    if (wvi_input_of(p, value, i) > newest) newest = wvi_input_of(p, value, i);
  int32_t *readers = &p->values.at[newest].last_reader;
  int searched = 0;
  for (int32_t r = *readers; r != WVI_NONE && searched++ < TWIN_SEARCH; r = p->values.at[r].next_reader)
    if (are_twins(value, &p->values.at[r])) return r;
  value->next_reader = *readers;
  *readers = index_of(p, value);
  return WVI_NONE;
}

static int32_t recorded_twin(wvi_planner *p, const wvi_value *value) {
  if (p->merges.count == p->remade[1].first_merge ||
      p->merges.at[p->merges.count].place != index_of(p, value))
    return WVI_NONE;
  const int32_t twin = p->merges.at[p->merges.count].twin;
  if (are_twins(value, &p->values.at[twin])) return twin;
  p->differs = true;
  return WVI_NONE;
}

/* Gives up the newest value for an equal one, or else connects it. Returns the one that stands for it. */
static wvi_value *finish(wvi_planner *p, wvi_value *value) {
  const int32_t twin = p->remade ? recorded_twin(p, value) : find_twin(p, value);
  if (twin == WVI_NONE) {
    connect(p, value);
    return value;
  }
  p->merges.at[p->merges.count++] = (wvi_merge){--p->values.count, twin};
  return &p->values.at[twin];
}

static wvi_value *add_reader(wvi_planner *p, wvi_value_kind kind, wv_array *node, wvi_device *device,
                             const wvi_value *input) {
  wvi_value *value = add(p, kind, node, device);
  value->in[0] = index_of(p, input);
  value->input_count = 1;
  return value;
}

static void layout_of(const wvi_value *view, wvi_layout *layout) {
  wvi_layout_make(layout, view->node->rank, wvi_shape(view->node), view->strides, view->first);
}

static bool is_dense(const wvi_value *value) {
  if (value->kind != WVI_VALUE_VIEW) return true;
  wvi_layout layout;
  layout_of(value, &layout);
  return wvi_layout_is_dense(&layout);
}

/* A value that will be in memory, and the position in it from which `value` lies dense. */
static wvi_value *in_memory(wvi_planner *p, wvi_value *value, int64_t *out_first) {
  *out_first = 0;
  if (value->kind == WVI_VALUE_VIEW && is_dense(value)) {
    *out_first = value->first;
    value = &p->values.at[value->in[0]];
  }
  value->must_store = true;
  return value;
}

static wvi_value *add_copy(wvi_planner *p, wv_array *node, wvi_device *device, wvi_value *input) {
  int64_t first = 0;
  wvi_value *value = add_reader(p, WVI_VALUE_COPY, node, device, in_memory(p, input, &first));
  value->first = first;
  return value;
}

/* Constants and ranges exist on every device. */
static bool is_elsewhere(const wvi_value *value, const wvi_device *device) {
  return value->device != device && value->kind != WVI_VALUE_CONSTANT && value->kind != WVI_VALUE_RANGE &&
         value->kind != WVI_VALUE_EMPTY;
}

static wvi_value *input_of(const wvi_planner *p, const wv_array *node, int i) {
  return &p->values.at[p->nodes.at[node->inputs[i]->place].value];
}

/* Input i, on the node's device. */
static wvi_value *local_input(wvi_planner *p, const wv_array *node, int i) {
  wvi_value *value = input_of(p, node, i);
  if (!is_elsewhere(value, node->device)) return value;
  return finish(p, add_copy(p, value->node, node->device, value));
}

static bool is_overwritten(const wvi_planner *p, const wvi_value *value) {
  return value->updater != WVI_NONE && value->updater < p->values.count;
}

/* A view of `input`, or of its base if the two views make one. NULL strides mean a reshape. */
static wvi_value *add_view(wvi_planner *p, wv_array *node, const wvi_value *input, int64_t first,
                           const int64_t *strides) {
  wvi_affine map = {.first = first}, merged;
  const int32_t barrier = input->barrier;
  int64_t dense = 1;
  for (int d = node->rank - 1; d >= 0; dense *= wvi_shape(node)[d--])
    map.strides[d] = strides ? strides[d] : dense;
  if (input->kind == WVI_VALUE_VIEW && !is_overwritten(p, &p->values.at[input->in[0]])) {
    wvi_layout layout;
    wvi_split split;
    layout_of(input, &layout);
    if (wvi_affine_compose(node->rank, wvi_shape(node), &map, &layout, &merged, &split)) {
      map = merged;
      input = &p->values.at[input->in[0]];
    }
  }
  wvi_value *value = add_reader(p, WVI_VALUE_VIEW, node, node->device, input);
  value->barrier = wvi_has_role(node, WVI_BARRIER) ? index_of(p, value) : barrier;
  value->first = map.first;
  value->strides = wvi_arena_copy(p->arena, map.strides, node->rank * sizeof *map.strides);
  return value->strides ? value : NULL;
}

static wvi_value *add_memory(wvi_planner *p, wv_array *node, int32_t slot, int64_t first) {
  wvi_value *value = add(p, WVI_VALUE_MEMORY, node, node->device);
  value->slot = slot;
  value->first = first;
  value->loads = 1;
  value->sources = node->size > 1 ? 1U << (wvi_value_slot(p, value) & 31) : 0;
  return value;
}

/* Memory with strides is a view of the dense memory around it. */
static wvi_value *with_strides(wvi_planner *p, wvi_value *memory, const int64_t *strides) {
  wvi_layout layout;
  wvi_layout_make(&layout, memory->node->rank, wvi_shape(memory->node), strides, 0);
  return wvi_layout_is_dense(&layout) ? memory : add_view(p, memory->node, memory, 0, strides);
}

static wvi_value *add_stored(wvi_planner *p, wv_array *node, wvi_buffer *buffer) {
  wvi_value *memory = add_memory(p, node, WVI_NONE, node->offset);
  wvi_slot *slot = &p->slots.at[wvi_value_slot(p, memory)].slot;
  slot->source = node->place;
  slot->bytes = buffer->bytes;
  slot->donatable = false;
  return with_strides(p, memory, wvi_stored_strides(node));
}

/* The strides with which a view's memory holds `node`, whose elements have another size; false if none do. */
static bool rescale(const wvi_value *view, int64_t first, const wv_array *node, int64_t *strides) {
  const int64_t from = wvi_dtypes[view->node->dtype].size, to = wvi_dtypes[node->dtype].size;
  bool fits = first * from % to == 0;
  for (int d = 0; d < node->rank; d++) {
    const bool single = wvi_shape(view->node)[d] == 1, last = d == node->rank - 1 && from != to;
    fits = fits && (single || (last ? view->strides[d] == 1 : view->strides[d] * from % to == 0));
    strides[d] = last || single ? 1 : view->strides[d] * from / to;
  }
  return fits;
}

static wvi_value *add_reinterpret(wvi_planner *p, wv_array *node, wvi_value *input) {
  const int64_t from = wvi_dtypes[input->node->dtype].size, to = wvi_dtypes[node->dtype].size;
  wvi_value *base = input->kind == WVI_VALUE_VIEW ? &p->values.at[input->in[0]] : input;
  int64_t first = base->kind == WVI_VALUE_MEMORY ? base->first : 0, strides[WV_MAX_DIMS];
  if (input != base) first += input->first;
  bool shares = base->device == node->device;
  shares = shares && (input != base ? rescale(input, first, node, strides) : first * from % to == 0);
  if (!shares) {
    base = input = finish(p, add_reader(p, WVI_VALUE_MAP, input->node, node->device, input));
    first = 0;
  }
  base->must_store = true;
  wvi_value *memory = add_memory(p, node, wvi_value_slot(p, base), first * from / to);
  return input != base ? with_strides(p, memory, strides) : memory;
}

static wvi_value *add_computed(wvi_planner *p, wv_array *node, wvi_value *const *inputs) {
  /* A fold of single elements only changes their type; but they are at place 0, and exp(a - a) is 1. */
  const bool trivial = node->kind == WVI_NODE_FOLD && inputs[0]->node->size == node->size;
  if (trivial && node->op >= WVI_OP_ARGMAX) return add(p, WVI_VALUE_CONSTANT, node, node->device);
  const bool folds = node->kind == WVI_NODE_FOLD && !trivial;
  wvi_value *value = add(p, folds ? WVI_VALUE_FOLD : WVI_VALUE_MAP, node, node->device);
  value->op = trivial ? WVI_OP_CAST : node->op;
  value->operand_dtype = trivial ? node->dtype : node->operand_dtype;
  value->input_count = node->halves ? 1 : node->input_count;
  if (node->halves == 2 || node->halves == 4) value->op = node->halves == 2 ? WVI_OP_CAST : WVI_OP_SQUARE;
  for (int i = 0; i < value->input_count; i++) value->in[i] = index_of(p, inputs[i]);
  return value;
}

static void note_updater(wvi_planner *p, wvi_value *initial, const wvi_value *update) {
  wvi_value *whole = initial->kind == WVI_VALUE_VIEW ? &p->values.at[initial->in[0]] : initial;
  const int facts = p->nodes.at[whole->node->place].facts;
  const bool stays = facts & WVI_MUCH_VIEWED ||
                     (whole->kind == WVI_VALUE_MEMORY && facts & WVI_HAS_HANDLE && !(facts & WVI_EXPENDABLE));
  if (!stays && whole->updater == WVI_NONE) whole->updater = index_of(p, update);
}

/* NOLINTBEGIN(clang-analyzer-core.*): it does not see that `inputs` has the node's `input_count` values */
/* An update or a routine. What it reads from memory must be on its own device, constants too. */
static wvi_value *add_writer(wvi_planner *p, wvi_value_kind kind, wv_array *node, wvi_value **inputs) {
  const int read = kind == WVI_VALUE_ROUTINE ? wvi_descriptor_of(node)->read_inputs : 0;
  const int count = read ? read : node->input_count - node->output_count;
  for (int i = kind == WVI_VALUE_UPDATE; i < count; i++)
    if (inputs[i]->device != node->device && inputs[i]->kind != WVI_VALUE_EMPTY)
      inputs[i] = finish(p, add_reader(p, WVI_VALUE_MAP, inputs[i]->node, node->device, inputs[i]));
  /* The value that it starts from must lie dense. */
  const int initial = kind == WVI_VALUE_UPDATE ? 1 : node->flags & WVI_UPDATES_FIRST ? 0 : count;
  if (initial < count && !is_dense(inputs[initial])) {
    inputs[initial] =
        finish(p, add_reader(p, WVI_VALUE_MAP, inputs[initial]->node, node->device, inputs[initial]));
  }
  wvi_value *value = add(p, kind, node, node->device);
  if (wvi_updated_input(node) != WVI_NONE && !p->remade) note_updater(p, inputs[initial], value);
  value->input_count = (uint8_t)count;
  value->more_inputs = p->more_inputs.count;
  for (int i = 0; i < count && i < WVI_MAX_VALUE_INPUTS; i++) value->in[i] = index_of(p, inputs[i]);
  for (int i = WVI_MAX_VALUE_INPUTS; i < count; i++) {
    int32_t *input = &p->more_inputs.at[p->more_inputs.count++];
    p->differs |= p->remade && *input != index_of(p, inputs[i]);
    *input = index_of(p, inputs[i]);
  }
  const bool may_fuse = (wvi_is_gather(node) || wvi_is_row_scan(node) || node->flags & WVI_FILLS_GAP) &&
                        !(p->nodes.at[node->place].facts & WVI_READ_LATER);
  value->must_store = !node->output_count && !may_fuse;
  if (kind != WVI_VALUE_UPDATE) return value;
  value->first = node->first;
  value->strides = wvi_arena_copy(p->arena, wvi_view_strides(node), node->inputs[0]->rank * sizeof(int64_t));
  return value->strides ? value : NULL;
}
/* NOLINTEND(clang-analyzer-core.*) */

static void add_outputs(wvi_planner *p, const wv_array *routine) {
  for (int i = 0; i < routine->output_count; i++) {
    wv_array *like = wvi_output_like(routine, i);
    wvi_value *output = add(p, WVI_VALUE_OUTPUT, like, routine->device);
    output->must_store = true;
    output->loads = output->length = 1;
  }
}

static void store_if_computed(wvi_planner *p, wvi_value *value) {
  while (value->kind == WVI_VALUE_VIEW) value = &p->values.at[value->in[0]];
  if (value->kind == WVI_VALUE_MAP || value->kind == WVI_VALUE_FOLD) value->must_store = value->is_due = true;
}

static wvi_value *translate(wvi_planner *p, const wvi_listed *listed) {
  wv_array *node = listed->node;
  wvi_buffer *buffer = node->buffer;
  if (buffer && !wvi_is_exact_scalar(node)) return add_stored(p, node, buffer);
  if (node->kind == WVI_NODE_ROUTINE && node->size && !node->input_count)
    return add_writer(p, WVI_VALUE_ROUTINE, node, NULL);
  if (!(listed->facts & WVI_READS_INPUTS)) {
    const wvi_value_kind kind = node->kind == WVI_NODE_RANGE ? WVI_VALUE_RANGE : WVI_VALUE_CONSTANT;
    return add(p, node->size ? kind : WVI_VALUE_EMPTY, node, node->device);
  }
  wvi_value *first = input_of(p, node, 0);
  if (node->kind == WVI_NODE_MOVE && is_elsewhere(first, node->device))
    return add_copy(p, node, node->device, first);
  if (node->kind == WVI_NODE_OUTPUT) return first + 1 + node->output_number;
  wvi_value *inputs[WVI_MAX_ROUTINE_INPUTS];
  inputs[0] = local_input(p, node, 0);
  for (int i = 1; i < node->input_count && node->kind != WVI_NODE_MOVE; i++)
    inputs[i] = local_input(p, node, i);
  switch (node->kind) {
  case WVI_NODE_VIEW: return add_view(p, node, inputs[0], node->first, wvi_view_strides(node));
  case WVI_NODE_REINTERPRET: return add_reinterpret(p, node, inputs[0]);
  case WVI_NODE_CONTIGUOUS:
    if (!is_dense(inputs[0])) return add_reader(p, WVI_VALUE_MAP, node, node->device, inputs[0]);
    return add_view(p, node, inputs[0], 0, NULL);
  case WVI_NODE_MOVE:
    if (wvi_has_role(node, WVI_BARRIER)) store_if_computed(p, inputs[0]);
    return add_view(p, node, inputs[0], 0, NULL);
  case WVI_NODE_UPDATE: return add_writer(p, WVI_VALUE_UPDATE, node, inputs);
  case WVI_NODE_ROUTINE: return add_writer(p, WVI_VALUE_ROUTINE, node, inputs);
  default: return add_computed(p, node, inputs);
  }
}

static bool add_value_of(wvi_planner *p, wvi_listed *listed);

/* A body's nodes are listed one after another, before its first call. */
static bool expand(wvi_planner *p, wvi_listed *listed) {
  const wv_array *call = listed->node;
  const int count = wvi_argument_count(call);
  int32_t arguments[WVI_MAX_INPUTS];
  for (int i = 0; i < count; i++) arguments[i] = index_of(p, local_input(p, call, i));
  wvi_listed *const last = &p->nodes.at[call->inputs[count]->place], *part = last;
  while (!part->is_first_of_body) part--;
  for (; part <= last; part++)
    if (part->node->kind == WVI_NODE_PLACEHOLDER)
      part->value = arguments[part->node->output_number];
    else if (!add_value_of(p, part))
      return false;
  listed->value = last->value;
  return true;
}

static bool add_value_of(wvi_planner *p, wvi_listed *listed) {
  if (!WVI_RESERVE(p->values, VALUES_PER_NODE) || !WVI_RESERVE(p->merges, VALUES_PER_NODE) ||
      !WVI_RESERVE(p->slots, 1) || !WVI_RESERVE(p->more_inputs, WVI_MAX_ROUTINE_INPUTS))
    return false;
  if (listed->node->kind == WVI_NODE_COMPOSITE && listed->facts & WVI_READS_INPUTS) return expand(p, listed);
  wvi_value *value = translate(p, listed);
  if (!value) return false;
  if (value->input_count) value = finish(p, value);
  listed->value = index_of(p, value);
  /* What is written whole is a source like any stored array. */
  if (value->kind > WVI_VALUE_COPY) value->sources = value->node->size > 1 ? 1U << (listed->value & 31) : 0;
  add_outputs(p, listed->node);
  return true;
}

bool wvi_remake_values(wvi_planner *p, int32_t node) {
  const wvi_span *span = p->remade = &p->spans.at[node];
  p->values.count = span->first_value;
  p->slots.count = span->first_slot;
  p->more_inputs.count = span->first_input;
  p->merges.count = span->first_merge;
  const bool made = add_value_of(p, &p->nodes.at[node]);
  p->remade = NULL;
  return made && !p->differs && p->nodes.at[node].value == span->value &&
         p->values.count == span[1].first_value && p->merges.count == span[1].first_merge;
}

static wvi_span *start_span(wvi_planner *p) {
  wvi_span *span = &p->spans.at[p->spans.count++];
  *span = (wvi_span){WVI_NONE, p->values.count, p->slots.count, p->more_inputs.count, p->merges.count};
  return span;
}

bool wvi_plan_values(wvi_planner *p) {
  if (!WVI_RESERVE(p->values, p->nodes.count) || !WVI_RESERVE(p->spans, p->nodes.count + 1)) return false;
  for (wvi_listed *listed = p->nodes.at; listed < p->nodes.at + p->nodes.count; listed++) {
    WVI_PREFETCH_NODE(p->nodes, (int32_t)(listed - p->nodes.at), 1);
    wvi_span *span = start_span(p);
    if (listed->facts & WVI_IN_BODY) continue;
    if (!add_value_of(p, listed)) return false;
    span->value = listed->value;
    if (!(listed->facts & WVI_WANTED)) continue;
    wvi_value *value = &p->values.at[listed->value];
    value->wanted = true;
    if (listed->facts & WVI_COPIES_OUT) value->copies_out = true;
    if (value->kind != WVI_VALUE_VIEW) value->must_store = true;
  }
  (void)start_span(p);
  return true;
}
