/* The second pass: which kernels there are, and what each computes, loads and stores.
 *
 * Entries are taken readers first. By its turn an entry has a request, an instance, from every group that
 * needs it. It is then computed at each of them, which makes requests to its inputs; or it is stored by one
 * group and loaded by the others. */
#include "core/plan/group.h"

/* An entry is computed in several places only within all of these. */
#define MAX_COPIES 4
#define MAX_COPY_EFFORT 40
#define MAX_COPY_LOADS 2

/* A broadcast entry is stored first if computing it at every repeat would add this much work in all. That is
 * about the cost of a launch. */
#define MAX_REPEATED_EFFORT (1 << 20)
#define FREE_EFFORT 3

/* How far back to look for an equal request, and for a kernel that reads the same arrays. */
#define REQUEST_SEARCH 16
#define SIBLING_SEARCH 4

/* The most steps that a cast takes, and the most maps that placing one instance makes. */
#define CAST_STEPS 3
#define MAPS_PER_INSTANCE 5

typedef struct {
  int operands, constant_words, steps;
} cost;

static int32_t group_of(const wvi_planner *p, const wvi_instance *instance) {
  return p->maps.at[instance->map].group;
}

static int32_t add_instance(wvi_planner *p, int32_t entry, int32_t map, bool in_row) {
  p->instances.at[p->instances.count] =
      (wvi_instance){.entry = entry, .map = map, .next_request = WVI_NONE, .in_row = in_row};
  return p->instances.count++;
}

static int32_t request(wvi_planner *p, int32_t entry, int32_t map, bool in_row) {
  int32_t *requests = &p->entries.at[entry].requests;
  int searched = 0;
  for (int32_t r = *requests; r != WVI_NONE && searched++ < REQUEST_SEARCH;
       r = p->instances.at[r].next_request) {
    if (p->instances.at[r].map != map) continue;
    p->instances.at[r].in_row |= in_row;
    return r;
  }
  wvi_group *g = &p->groups.at[p->maps.at[map].group];
  g->operand_count++;
  g->step_count++;
  const int32_t made = add_instance(p, entry, map, in_row);
  p->instances.at[made].next_request = *requests;
  return *requests = made;
}

static bool is_constant_input(const wvi_planner *p, const wvi_entry *entry, int i) {
  return entry->kind != WVI_ENTRY_VIEW && p->entries.at[entry->in[i]].kind == WVI_ENTRY_CONSTANT;
}

static int words_of(wv_dtype dtype) { return dtype == WV_COMPLEX128 ? 2 : 1; }

/* What computing an entry adds to a group, besides the requests for its inputs. */
static cost cost_of(const wvi_planner *p, const wvi_entry *entry) {
  cost c = {.operands = entry->kind == WVI_ENTRY_RANGE ? 0 : -1, .steps = wvi_is_half(entry->node->dtype)};
  if (entry->kind == WVI_ENTRY_CONSTANT) c.constant_words = words_of(entry->node->dtype);
  for (int i = 0; i < entry->input_count; i++) {
    if (is_constant_input(p, entry, i)) {
      c.constant_words += words_of(wvi_input_dtype(entry, i));
      c.steps++;
    } else if (p->entries.at[entry->in[i]].node->dtype != wvi_input_dtype(entry, i)) {
      c.steps += CAST_STEPS;
    }
  }
  return c;
}

static int32_t map_to_input(wvi_planner *p, const wvi_entry *entry, int32_t map, const wv_array *input) {
  const wv_array *node = entry->node;
  wvi_layout layout;
  if (entry->kind == WVI_ENTRY_VIEW) {
    wvi_layout_make(&layout, node->rank, wvi_shape(node), entry->strides, entry->first);
    return wvi_map_through(p, map, &layout);
  }
  if (input->size == node->size) return map;
  int64_t stride = input->size;
  wvi_layout_start(&layout, 0);
  for (int d = 0, axis = input->rank - node->rank; d < node->rank; d++, axis++) {
    const int64_t size = axis < 0 ? 1 : wvi_shape(input)[axis];
    stride /= size;
    wvi_layout_add(&layout, wvi_shape(node)[d], size == 1 ? 0 : stride);
  }
  return wvi_map_through(p, map, &layout);
}

/* Whether `copies` instances like this one can be computed in its group. If so, its `in` are the maps to its
 * inputs, and compute() comes next; only for a fold must it. `extra` is what else the group is to get. */
static bool can_compute(wvi_planner *p, wvi_instance *instance, cost c, int copies, int extra) {
  const wvi_entry *entry = &p->entries.at[instance->entry];
  const wvi_group *g = &p->groups.at[group_of(p, instance)];
  int requests = 0;
  for (int i = 0; i < entry->input_count; i++) {
    instance->in[i] = WVI_NONE;
    if (is_constant_input(p, entry, i)) continue;
    requests++;
    if (entry->kind == WVI_ENTRY_FOLD) continue;
    instance->in[i] = map_to_input(p, entry, instance->map, p->entries.at[entry->in[i]].node);
    if (instance->in[i] == WVI_NONE) return false;
  }
  const int operands = c.operands + requests > 0 ? copies * (c.operands + requests) : 0;
  if (!wvi_group_fits(g, g->rank, operands + extra, copies * c.constant_words,
                      copies * (c.steps + requests) + extra))
    return false;
  if (entry->kind != WVI_ENTRY_FOLD) return true;

  if (!wvi_map_can_fold(p, instance->map, entry, instance->in_row)) return false;
  /* A fold may add dimensions, so for now it pays what it is about to be charged. */
  wvi_group *folding = &p->groups.at[group_of(p, instance)];
  folding->operand_count += extra;
  folding->constant_words += c.constant_words;
  const int32_t map = wvi_map_into_fold(p, instance->map, entry);
  folding->operand_count -= extra;
  folding->constant_words -= c.constant_words;
  if (requests) instance->in[0] = map;
  return map != WVI_NONE;
}

static void settle(wvi_planner *p, int32_t index) {
  wvi_instance *instance = &p->instances.at[index];
  wvi_group *g = &p->groups.at[group_of(p, instance)];
  instance->next_in_group = g->instances;
  g->instances = index;
}

static void compute(wvi_planner *p, int32_t index, cost c) {
  wvi_instance *instance = &p->instances.at[index];
  const wvi_entry *entry = &p->entries.at[instance->entry];
  wvi_group *g = &p->groups.at[group_of(p, instance)];
  g->operand_count += c.operands;
  g->constant_words += c.constant_words;
  g->step_count += c.steps;
  instance->computed = true;
  const bool in_row = instance->in_row || entry->kind == WVI_ENTRY_FOLD;
  for (int i = 0; i < entry->input_count; i++)
    if (instance->in[i] != WVI_NONE) instance->in[i] = request(p, entry->in[i], instance->in[i], in_row);
  settle(p, index);
}

static void note_reader(wvi_planner *p, wvi_entry *entry, int32_t group) {
  int32_t *newest = &p->slots.at[wvi_entry_slot(p, entry)].newest_reader;
  if (group > *newest) *newest = group;
}

static void load_the_rest(wvi_planner *p, wvi_entry *entry) {
  for (int32_t r = entry->requests; r != WVI_NONE; r = p->instances.at[r].next_request) {
    if (p->instances.at[r].computed) continue;
    note_reader(p, entry, group_of(p, &p->instances.at[r]));
    settle(p, r);
  }
}

/* Whether an instance repeats an entry's work so often that storing it first is better. */
static bool is_wasteful(const wvi_planner *p, const wvi_entry *entry, const wvi_instance *instance) {
  const wvi_group *g = &p->groups.at[group_of(p, instance)];
  if (entry->node->size >= g->points) return false;
  int64_t repeats = 1;
  const uint32_t still = wvi_map_still_dims(p, instance->map, &repeats);
  if (repeats == 1) return false;
  if (entry->fold != WVI_NONE)
    return !wvi_map_can_fold(p, instance->map, &p->entries.at[entry->fold], instance->in_row);
  const int effort = entry->effort + (entry->loads > 1 ? entry->loads : 0);
  return still != g->reduced && effort > FREE_EFFORT && g->points > MAX_REPEATED_EFFORT / effort;
}

static bool compute_everywhere(wvi_planner *p, const wvi_entry *entry, int copies) {
  const bool is_work = entry->kind == WVI_ENTRY_MAP || entry->kind == WVI_ENTRY_FOLD;
  if (is_work && !p->fuse) return false;
  if (is_work && copies > 1 &&
      (copies > MAX_COPIES || entry->effort > MAX_COPY_EFFORT || entry->loads > MAX_COPY_LOADS ||
       entry->fold != WVI_NONE))
    return false;
  const cost c = cost_of(p, entry);
  for (int32_t r = entry->requests; r != WVI_NONE; r = p->instances.at[r].next_request) {
    wvi_instance *instance = &p->instances.at[r];
    if (is_work && is_wasteful(p, entry, instance)) return false;
    /* A view swaps one request for another, and so costs nothing however many there are. */
    if (!can_compute(p, instance, is_work ? c : (cost){-1, 0, -1}, is_work ? copies : 1, 0)) return false;
  }
  /* Splitting the space for a later instance must not have squeezed out an earlier one. */
  for (int32_t r = entry->requests; copies > 1 && is_work && r != WVI_NONE;
       r = p->instances.at[r].next_request)
    if (!can_compute(p, &p->instances.at[r], c, copies, 0)) return false;
  for (int32_t r = entry->requests; r != WVI_NONE; r = p->instances.at[r].next_request)
    compute(p, r, is_work ? c : (cost){-1, 0, -1});
  return true;
}

/* Has an instance computed and stored, if its group can. A new instance has not been counted yet. */
static bool store_at(wvi_planner *p, int32_t index, bool is_new) {
  wvi_instance *instance = &p->instances.at[index];
  const wvi_entry *entry = &p->entries.at[instance->entry];
  const cost c = cost_of(p, entry);
  if (!can_compute(p, instance, c, 1, 1 + is_new)) return false;
  compute(p, index, c);
  instance->stored = true;
  wvi_group *g = &p->groups.at[group_of(p, instance)];
  g->operand_count += 1 + is_new;
  g->step_count += 1 + is_new;
  g->sources |= entry->sources;
  return true;
}

/* Whether a request visits each element of its entry once for each point, or once for each row. */
static bool covers(const wvi_planner *p, const wvi_entry *entry, const wvi_instance *instance) {
  const wvi_group *g = &p->groups.at[group_of(p, instance)];
  int64_t repeats = 1;
  const uint32_t still = wvi_map_still_dims(p, instance->map, &repeats);
  const bool as_rows = g->reduced ? still == g->reduced : entry->kind == WVI_ENTRY_FOLD;
  return g->points / repeats == entry->node->size && p->maps.at[instance->map].to.first == 0 &&
         (!still || as_rows);
}

/* Stores an entry from the first kernel to run that needs it, or from an earlier one that reads the same
 * arrays. Either runs before everything that loads it. */
static bool store_in_passing(wvi_planner *p, int32_t index) {
  const wvi_entry *entry = &p->entries.at[index];
  int32_t newest = p->slots.at[entry->slot].newest_reader, host = WVI_NONE;
  for (int32_t r = entry->requests; r != WVI_NONE; r = p->instances.at[r].next_request) {
    const int32_t group = group_of(p, &p->instances.at[r]);
    if (group < newest) continue;
    host = group > newest ? r : WVI_NONE;
    newest = group;
  }
  if (host != WVI_NONE && covers(p, entry, &p->instances.at[host]) && store_at(p, host, false)) return true;

  const wvi_entry *fold = entry->fold == WVI_NONE ? NULL : &p->entries.at[entry->fold];
  for (int32_t group = p->groups.count - 1; group > newest && group >= p->groups.count - SIBLING_SEARCH;
       group--) {
    const wvi_group *g = &p->groups.at[group];
    if (!(g->sources & entry->sources) || g->device != entry->device ||
        g->points / g->row_length != entry->node->size)
      continue;
    if (g->reduced && (!fold || fold->node->axes != g->fold_axes)) continue;
    const int32_t map = wvi_map_counting(p, group, ~g->reduced);
    if (store_at(p, add_instance(p, index, map, false), true)) return true;
  }
  return false;
}

/* One op over its own shape always fits a kernel. */
static void store_alone(wvi_planner *p, int32_t index) {
  const wvi_entry *entry = &p->entries.at[index];
  const int32_t group = wvi_group_add(p, entry->device, entry->node->size);
  (void)store_at(p, add_instance(p, index, wvi_map_counting(p, group, ~0U), false), true);
}

/* A wanted view shares the memory of its base, unless that would compute more than the view shows. */
static void place_wanted_view(wvi_planner *p, wvi_entry *view) {
  wvi_entry *base = &p->entries.at[view->in[0]];
  const bool in_memory = base->kind == WVI_ENTRY_MEMORY || base->kind == WVI_ENTRY_COPY || base->must_store;
  view->aliased = base->device == view->device && (in_memory || view->node->size >= base->node->size);
  (view->aliased ? base : view)->must_store = true;
}

static void place(wvi_planner *p, int32_t index, int copies) {
  wvi_entry *entry = &p->entries.at[index];
  if (entry->must_store) (void)wvi_entry_slot(p, entry);
  switch ((wvi_entry_kind)entry->kind) {
  case WVI_ENTRY_EMPTY:
  case WVI_ENTRY_MEMORY: break;
  case WVI_ENTRY_COPY: {
    const int32_t group = wvi_group_add(p, entry->device, entry->node->size);
    p->groups.at[group].copy = index;
    note_reader(p, &p->entries.at[entry->in[0]], group);
    break;
  }
  case WVI_ENTRY_CONSTANT:
  case WVI_ENTRY_RANGE:
    /* These cost no more than the load that they were counted as, and exist on every device. */
    for (int32_t r = entry->requests; r != WVI_NONE; r = p->instances.at[r].next_request)
      compute(p, r, cost_of(p, entry));
    if (entry->must_store) store_alone(p, index);
    return;
  case WVI_ENTRY_MAP:
  case WVI_ENTRY_FOLD:
  case WVI_ENTRY_VIEW:
    if (!entry->must_store && compute_everywhere(p, entry, copies)) return;
    entry->must_store = true;
    (void)wvi_entry_slot(p, entry);
    if (!p->fuse || !store_in_passing(p, index)) store_alone(p, index);
  }
  load_the_rest(p, entry);
}

bool wvi_plan_partition(wvi_planner *p) {
  for (int32_t index = p->entries.count - 1; index >= 0; index--) {
    wvi_entry *entry = &p->entries.at[index];
    if (entry->same_as != index) continue;
    if (entry->wanted && entry->kind == WVI_ENTRY_VIEW) place_wanted_view(p, entry);
    if (entry->requests == WVI_NONE && !entry->must_store) continue;
    int copies = 0;
    for (int32_t r = entry->requests; r != WVI_NONE; r = p->instances.at[r].next_request) copies++;
    const int tries = copies + 2 + SIBLING_SEARCH;
    if (!WVI_RESERVE(p->instances, tries * (1 + WVI_MAX_INPUTS)) ||
        !WVI_RESERVE(p->maps, tries * MAPS_PER_INSTANCE) || !WVI_RESERVE(p->groups, 1) ||
        !WVI_RESERVE(p->slots, 2))
      return false;
    place(p, index, copies);
  }
  return true;
}
