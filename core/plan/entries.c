/* From nodes to entries. */
#include <string.h>

#include "core/plan/planner.h"

/* A node adds its own entry, a base or a dense copy, and up to two entries for each input. */
#define ENTRIES_PER_NODE (3 + 2 * WVI_MAX_INPUTS)

/* An entry is compared with this many of the latest readers of its newest input. */
#define TWIN_SEARCH 8

static int32_t index_of(const wvi_planner *p, const wvi_entry *entry) {
  return (int32_t)(entry - p->entries.at);
}

static wvi_entry *add(wvi_planner *p, wvi_entry_kind kind, wv_array *node, wvi_device *device) {
  wvi_entry *entry = &p->entries.at[p->entries.count++];
  *entry = (wvi_entry){.node = node,
                       .device = device,
                       .last_reader = WVI_NONE,
                       .requests = WVI_NONE,
                       .slot = WVI_NONE,
                       .fold = WVI_NONE,
                       .kind = (uint8_t)kind,
                       .op = WVI_OP_CAST,
                       .operand_dtype = node->dtype};
  return entry;
}

static bool same_list(const int64_t *a, const int64_t *b, int count) {
  for (int d = 0; d < count; d++)
    if (a[d] != b[d]) return false;
  return true;
}

static bool are_twins(const wvi_entry *a, const wvi_entry *b) {
  const wv_array *x = a->node, *y = b->node;
  return a->op == b->op && a->kind == b->kind && a->kind < WVI_ENTRY_UPDATE && a->in[0] == b->in[0] &&
         a->in[1] == b->in[1] && a->in[2] == b->in[2] && a->operand_dtype == b->operand_dtype &&
         a->device == b->device && a->first == b->first && x->dtype == y->dtype &&
         x->low_precision == y->low_precision && x->rank == y->rank &&
         same_list(wvi_shape(x), wvi_shape(y), x->rank) &&
         (a->kind != WVI_ENTRY_FOLD || (x->axes == y->axes && a->op != WVI_OP_COMBINE)) &&
         (a->kind != WVI_ENTRY_VIEW || same_list(a->strides, b->strides, x->rank));
}

static uint8_t add_saturating(int a, int b) { return (uint8_t)(a + b < UINT8_MAX ? a + b : UINT8_MAX); }

/* Works out what an entry inherits from its inputs, and what it demands of them. */
static void connect(wvi_planner *p, wvi_entry *entry) {
  const bool computes = entry->kind == WVI_ENTRY_MAP || entry->kind == WVI_ENTRY_FOLD;
  const bool inherits = entry->kind == WVI_ENTRY_MAP || entry->kind == WVI_ENTRY_VIEW;
  entry->effort = entry->kind == WVI_ENTRY_MAP ? wvi_ops[entry->op].effort : 0;
  entry->loads = !inherits;
  entry->length = 1 + wvi_is_half((wv_dtype)entry->node->dtype);
  if (entry->kind == WVI_ENTRY_FOLD) entry->fold = index_of(p, entry);
  for (int i = 0; i < entry->input_count; i++) {
    wvi_entry *input = &p->entries.at[entry->in[i]];
    input->rounded |= input->used || !computes || wvi_ops[entry->op].rounded ||
                      input->node->dtype != wvi_input_dtype(entry, i);
    input->used = true;
    entry->sources |= input->sources;
    if (!inherits || (i && entry->in[i] == entry->in[0])) continue;
    const bool in_formula = input->kind == WVI_ENTRY_MAP && input->node->size >= entry->node->size;
    const int cast = input->node->dtype == wvi_input_dtype(entry, i) ? 0 : WVI_CAST_STEPS;
    entry->leaves = add_saturating(entry->leaves, in_formula ? input->leaves : 1);
    entry->length = add_saturating(entry->length, cast + (in_formula ? input->length : 1));
    if (input->node->size < entry->node->size) continue;
    entry->effort = add_saturating(entry->effort, input->effort);
    entry->loads = add_saturating(entry->loads, input->loads);
    if (entry->fold == WVI_NONE) entry->fold = input->fold;
  }
}

/* Gives up the newest entry for an equal one, or else connects it. Constants are equal only to themselves, so
 * that no plan depends on a scalar's value. Returns the one that stands for it. */
static wvi_entry *finish(wvi_planner *p, wvi_entry *entry) {
  int32_t newest = entry->in[0];
  for (int i = 1; i < entry->input_count; i++) newest = entry->in[i] > newest ? entry->in[i] : newest;
  int32_t *readers = &p->entries.at[newest].last_reader;
  int searched = 0;
  for (int32_t r = *readers; r != WVI_NONE && searched++ < TWIN_SEARCH; r = p->entries.at[r].next_reader) {
    if (!are_twins(entry, &p->entries.at[r])) continue;
    p->entries.count--;
    return &p->entries.at[r];
  }
  entry->next_reader = *readers;
  *readers = index_of(p, entry);
  connect(p, entry);
  return entry;
}

static wvi_entry *add_reader(wvi_planner *p, wvi_entry_kind kind, wv_array *node, wvi_device *device,
                             const wvi_entry *input) {
  wvi_entry *entry = add(p, kind, node, device);
  entry->in[0] = index_of(p, input);
  entry->input_count = 1;
  return entry;
}

static void layout_of(const wvi_entry *view, wvi_layout *layout) {
  wvi_layout_make(layout, view->node->rank, wvi_shape(view->node), view->strides, view->first);
}

static bool is_dense(const wvi_entry *entry) {
  if (entry->kind != WVI_ENTRY_VIEW) return true;
  wvi_layout layout;
  layout_of(entry, &layout);
  return wvi_layout_is_dense(&layout);
}

/* An entry that will be in memory, and the position in it from which `entry` lies dense. */
static wvi_entry *in_memory(wvi_planner *p, wvi_entry *entry, int64_t *out_first) {
  *out_first = 0;
  if (entry->kind == WVI_ENTRY_VIEW && is_dense(entry)) {
    *out_first = entry->first;
    entry = &p->entries.at[entry->in[0]];
  }
  entry->must_store = true;
  return entry;
}

static wvi_entry *add_copy(wvi_planner *p, wv_array *node, wvi_device *device, wvi_entry *input) {
  int64_t first = 0;
  wvi_entry *entry = add_reader(p, WVI_ENTRY_COPY, node, device, in_memory(p, input, &first));
  entry->first = first;
  return entry;
}

/* Constants and ranges exist on every device. */
static bool is_elsewhere(const wvi_entry *entry, const wvi_device *device) {
  return entry->device != device && entry->kind != WVI_ENTRY_CONSTANT && entry->kind != WVI_ENTRY_RANGE &&
         entry->kind != WVI_ENTRY_EMPTY;
}

static wvi_entry *input_of(const wvi_planner *p, const wv_array *node, int i) {
  return &p->entries.at[p->nodes.at[node->inputs[i]->entry].entry];
}

/* A copy that belongs to no node cannot be kept after a failure, so what it is made from must stay whole. */
static void keep_whole(wvi_planner *p, const wv_array *node) {
  p->nodes.at[node->entry].facts |= WVI_HAS_HANDLE;
}

/* Input i, on the node's device. */
static wvi_entry *local_input(wvi_planner *p, const wv_array *node, int i) {
  wvi_entry *entry = input_of(p, node, i);
  if (!is_elsewhere(entry, node->device)) return entry;
  keep_whole(p, node->inputs[i]);
  return finish(p, add_copy(p, entry->node, node->device, entry));
}

/* A view of `input`, or of its base if the two views make one. NULL strides mean a reshape. */
static wvi_entry *add_view(wvi_planner *p, wv_array *node, const wvi_entry *input, int64_t first,
                           const int64_t *strides) {
  wvi_affine map = {.first = first}, merged;
  int64_t dense = 1;
  for (int d = node->rank - 1; d >= 0; dense *= wvi_shape(node)[d--])
    map.strides[d] = strides ? strides[d] : dense;
  if (input->kind == WVI_ENTRY_VIEW) {
    wvi_layout layout;
    wvi_split split;
    layout_of(input, &layout);
    if (wvi_affine_compose(node->rank, wvi_shape(node), &map, &layout, &merged, &split)) {
      map = merged;
      input = &p->entries.at[input->in[0]];
    }
  }
  wvi_entry *entry = add_reader(p, WVI_ENTRY_VIEW, node, node->device, input);
  entry->first = map.first;
  entry->strides = wvi_arena_copy(p->arena, map.strides, node->rank * sizeof *map.strides);
  return entry->strides ? entry : NULL;
}

static wvi_entry *add_memory(wvi_planner *p, wv_array *node, int32_t slot, int64_t first) {
  wvi_entry *entry = add(p, WVI_ENTRY_MEMORY, node, node->device);
  entry->slot = slot;
  entry->first = first;
  entry->loads = 1;
  entry->sources = node->size > 1 ? 1U << (wvi_entry_slot(p, entry) & 31) : 0;
  return entry;
}

/* Memory with strides is a view of the dense memory around it. */
static wvi_entry *with_strides(wvi_planner *p, wvi_entry *memory, const int64_t *strides) {
  wvi_layout layout;
  wvi_layout_make(&layout, memory->node->rank, wvi_shape(memory->node), strides, 0);
  return wvi_layout_is_dense(&layout) ? memory : add_view(p, memory->node, memory, 0, strides);
}

static wvi_entry *add_stored(wvi_planner *p, wv_array *node, wvi_buffer *buffer) {
  wvi_entry *memory = add_memory(p, node, WVI_NONE, node->offset);
  wvi_slot *slot = &p->slots.at[wvi_entry_slot(p, memory)].slot;
  slot->source = node->entry;
  slot->bytes = buffer->bytes;
  slot->donatable = false;
  return with_strides(p, memory, wvi_stored_strides(node));
}

/* The strides with which a view's memory holds `node`, whose elements have another size; false if none do. */
static bool rescale(const wvi_entry *view, int64_t first, const wv_array *node, int64_t *strides) {
  const int64_t from = wvi_dtypes[view->node->dtype].size, to = wvi_dtypes[node->dtype].size;
  bool fits = first * from % to == 0;
  for (int d = 0; d < node->rank; d++) {
    const bool single = wvi_shape(view->node)[d] == 1, last = d == node->rank - 1 && from != to;
    fits = fits && (single || (last ? view->strides[d] == 1 : view->strides[d] * from % to == 0));
    strides[d] = last || single ? 1 : view->strides[d] * from / to;
  }
  return fits;
}

static wvi_entry *add_reinterpret(wvi_planner *p, wv_array *node, wvi_entry *input) {
  const int64_t from = wvi_dtypes[input->node->dtype].size, to = wvi_dtypes[node->dtype].size;
  wvi_entry *base = input->kind == WVI_ENTRY_VIEW ? &p->entries.at[input->in[0]] : input;
  int64_t first = base->kind == WVI_ENTRY_MEMORY ? base->first : 0, strides[WV_MAX_DIMS];
  if (input != base) first += input->first;
  bool shares = base->device == node->device;
  shares = shares && (input != base ? rescale(input, first, node, strides) : first * from % to == 0);
  if (!shares) {
    keep_whole(p, node->inputs[0]);
    base = input = finish(p, add_reader(p, WVI_ENTRY_MAP, input->node, node->device, input));
    first = 0;
  }
  base->must_store = true;
  wvi_entry *memory = add_memory(p, node, wvi_entry_slot(p, base), first * from / to);
  return input != base ? with_strides(p, memory, strides) : memory;
}

static wvi_entry *add_computed(wvi_planner *p, wv_array *node, wvi_entry *const *inputs) {
  /* A fold of single elements only changes their type; but they are at place 0, and exp(a - a) is 1. */
  const bool trivial = node->kind == WVI_NODE_FOLD && inputs[0]->node->size == node->size;
  if (trivial && node->op >= WVI_OP_ARGMAX) return add(p, WVI_ENTRY_CONSTANT, node, node->device);
  const bool folds = node->kind == WVI_NODE_FOLD && !trivial;
  wvi_entry *entry = add(p, folds ? WVI_ENTRY_FOLD : WVI_ENTRY_MAP, node, node->device);
  entry->op = trivial ? WVI_OP_CAST : node->op;
  entry->operand_dtype = trivial ? node->dtype : node->operand_dtype;
  entry->input_count = node->input_count;
  for (int i = 0; i < node->input_count; i++) entry->in[i] = index_of(p, inputs[i]);
  if (entry->op != WVI_OP_COMBINE) return entry;
  wvi_entry *parts[WVI_MAX_ENTRY_INPUTS];
  entry->input_count = (uint8_t)wvi_routine_entries(p, entry, parts);
  for (int i = 0; i < entry->input_count; i++) entry->in[i] = index_of(p, parts[i]);
  return entry;
}

/* An update, a routine or a bundle. What it reads from memory must be on its own device, constants too. */
static wvi_entry *add_writer(wvi_planner *p, wvi_entry_kind kind, wv_array *node, wvi_entry **inputs) {
  for (int i = kind == WVI_ENTRY_UPDATE; i < node->input_count; i++)
    if (inputs[i]->device != node->device && inputs[i]->kind != WVI_ENTRY_EMPTY)
      inputs[i] = finish(p, add_reader(p, WVI_ENTRY_MAP, inputs[i]->node, node->device, inputs[i]));
  /* The value that it starts from must lie dense. */
  const int initial = kind == WVI_ENTRY_UPDATE ? 1 : node->flags & WVI_UPDATES_FIRST ? 0 : WVI_MAX_INPUTS;
  if (initial < node->input_count && !is_dense(inputs[initial])) {
    keep_whole(p, node->inputs[initial]);
    inputs[initial] =
        finish(p, add_reader(p, WVI_ENTRY_MAP, inputs[initial]->node, node->device, inputs[initial]));
  }
  wvi_entry *entry = add(p, kind, node, node->device);
  entry->input_count = node->input_count;
  for (int i = 0; i < node->input_count; i++) entry->in[i] = index_of(p, inputs[i]);
  const bool may_fuse = wvi_is_gather(node) && !(p->nodes.at[node->entry].facts & WVI_READ_LATER);
  entry->must_store = kind != WVI_ENTRY_BUNDLE && !may_fuse;
  if (kind != WVI_ENTRY_UPDATE) return entry;
  entry->first = node->first;
  entry->strides = wvi_view_strides(node);
  return entry;
}

static wvi_entry *translate(wvi_planner *p, const wvi_listed *listed) {
  wv_array *node = listed->node;
  wvi_buffer *buffer = node->buffer;
  if (buffer && !wvi_is_exact_scalar(node)) return add_stored(p, node, buffer);
  if (node->kind == WVI_NODE_ROUTINE && node->size && !node->input_count)
    return add_writer(p, WVI_ENTRY_ROUTINE, node, NULL);
  if (!(listed->facts & WVI_READS_INPUTS)) {
    const wvi_entry_kind kind = node->kind == WVI_NODE_RANGE ? WVI_ENTRY_RANGE : WVI_ENTRY_CONSTANT;
    return add(p, node->size ? kind : WVI_ENTRY_EMPTY, node, node->device);
  }
  wvi_entry *first = input_of(p, node, 0);
  if (node->kind == WVI_NODE_MOVE && is_elsewhere(first, node->device))
    return add_copy(p, node, node->device, first);
  wvi_entry *inputs[WVI_MAX_INPUTS] = {local_input(p, node, 0)};
  for (int i = 1; i < node->input_count && node->kind != WVI_NODE_MOVE; i++)
    inputs[i] = local_input(p, node, i);
  switch (node->kind) {
  case WVI_NODE_VIEW: return add_view(p, node, inputs[0], node->first, wvi_view_strides(node));
  case WVI_NODE_REINTERPRET: return add_reinterpret(p, node, inputs[0]);
  case WVI_NODE_CONTIGUOUS:
    if (!is_dense(inputs[0])) return add_reader(p, WVI_ENTRY_MAP, node, node->device, inputs[0]);
    return add_view(p, node, inputs[0], 0, NULL);
  case WVI_NODE_MOVE: return add_view(p, node, inputs[0], 0, NULL);
  case WVI_NODE_UPDATE: return add_writer(p, WVI_ENTRY_UPDATE, node, inputs);
  case WVI_NODE_ROUTINE: return add_writer(p, WVI_ENTRY_ROUTINE, node, inputs);
  case WVI_NODE_BUNDLE: return add_writer(p, WVI_ENTRY_BUNDLE, node, inputs);
  default: return add_computed(p, node, inputs);
  }
}

bool wvi_plan_entries(wvi_planner *p) {
  if (!WVI_RESERVE(p->entries, p->nodes.count)) return false;
  for (int32_t i = 0; i < p->nodes.count; i++) {
    wvi_listed *listed = &p->nodes.at[i];
    if (!WVI_RESERVE(p->entries, ENTRIES_PER_NODE) || !WVI_RESERVE(p->slots, 1)) return false;
    wvi_entry *entry = translate(p, listed);
    if (!entry) return false;
    if (entry->input_count) entry = finish(p, entry);
    /* What is written whole is a source like any stored array. */
    if (entry->kind > WVI_ENTRY_COPY) entry->sources = entry->node->size > 1 ? 1U << (i & 31) : 0;
    listed->entry = index_of(p, entry);
    if (!(listed->facts & WVI_WANTED)) continue;
    entry->wanted = true;
    if (entry->kind != WVI_ENTRY_VIEW) entry->must_store = true;
  }
  return true;
}
