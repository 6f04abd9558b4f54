/* Which kernels there are, and what each computes, loads and stores.
 *
 * Entries are taken readers first. By its turn an entry has a request, an instance, from every group that
 * needs it. It is then computed at each of them, which makes requests to its inputs; or it is stored by one
 * group and loaded by the others. */
#include "core/plan/instance.h"

/* An entry is computed in several places only within all of these. */
#define MAX_COPIES 4
#define MAX_COPY_EFFORT 40
#define MAX_COPY_LOADS 2

/* How far back to look for a kernel that reads the same arrays. */
#define SIBLING_SEARCH 4

static void note_reader(wvi_planner *p, wvi_entry *entry, int32_t group) {
  int32_t *newest = &p->slots.at[wvi_entry_slot(p, entry)].newest_reader;
  if (group > *newest) *newest = group;
}

static void load_the_rest(wvi_planner *p, wvi_entry *entry) {
  for (int32_t r = entry->requests; r != WVI_NONE; r = p->instances.at[r].next_request) {
    if (p->instances.at[r].computed) continue;
    note_reader(p, entry, wvi_group_of(p, &p->instances.at[r]));
    wvi_settle(p, r);
  }
}

static bool is_worth_computing(wvi_planner *p, const wvi_entry *entry) {
  int copies = 0;
  for (int32_t r = entry->requests; r != WVI_NONE; r = p->instances.at[r].next_request) {
    const wvi_instance *instance = &p->instances.at[r];
    if (wvi_ask(p, WVI_IS_WASTEFUL, instance->entry, instance->map, instance->in_row)) return false;
    copies += !instance->term;
  }
  return copies <= 1 || (copies <= MAX_COPIES && entry->effort <= MAX_COPY_EFFORT &&
                         entry->loads <= MAX_COPY_LOADS && entry->fold == WVI_NONE);
}

static bool fits_everywhere(wvi_planner *p, const wvi_entry *entry, wvi_cost c, int copies) {
  for (int32_t r = entry->requests; r != WVI_NONE; r = p->instances.at[r].next_request)
    if (!wvi_can_compute(p, &p->instances.at[r], c, copies, 0)) return false;
  return true;
}

static bool compute_everywhere(wvi_planner *p, const wvi_entry *entry, int requests) {
  /* A view swaps one request for another, and so costs nothing however many there are. */
  const bool is_view = entry->kind == WVI_ENTRY_VIEW;
  const wvi_cost c = is_view ? (wvi_cost){-1, 0, -1} : wvi_cost_of(p, entry);
  if (!is_view && (!p->fuse || !is_worth_computing(p, entry))) return false;
  if (entry->kind == WVI_ENTRY_FOLD && requests > 1) return false;
  if (entry->kind == WVI_ENTRY_FOLD && wvi_unroll_sum(p, entry->requests)) return true;
  if (!fits_everywhere(p, entry, c, requests)) return false;
  /* Splitting the space for a later instance must not have squeezed out an earlier one. */
  if (requests > 1 && !is_view && !fits_everywhere(p, entry, c, requests)) return false;
  for (int32_t r = entry->requests; r != WVI_NONE; r = p->instances.at[r].next_request) wvi_compute(p, r, c);
  return true;
}

/* Has an instance computed and stored, if its group can. A new instance has not been counted yet. */
static bool store_at(wvi_planner *p, int32_t index, bool is_new) {
  wvi_instance *instance = &p->instances.at[index];
  const wvi_entry *entry = &p->entries.at[instance->entry];
  const wvi_cost c = wvi_cost_of(p, entry);
  if (!wvi_can_compute(p, instance, c, 1, 1 + is_new)) return false;
  wvi_compute(p, index, c);
  instance->stored = true;
  wvi_group *g = &p->groups.at[wvi_group_of(p, instance)];
  g->budget.operand_count += 1 + is_new;
  g->budget.step_count += 1 + is_new;
  g->sources |= entry->sources;
  return true;
}

/* Stores an entry from the first kernel to run that needs it, or from an earlier one that reads the same
 * arrays. Either runs before everything that loads it. */
static bool store_in_passing(wvi_planner *p, int32_t index) {
  const wvi_entry *entry = &p->entries.at[index];
  int32_t newest = p->slots.at[entry->slot].newest_reader, host = WVI_NONE;
  for (int32_t r = entry->requests; r != WVI_NONE; r = p->instances.at[r].next_request) {
    const int32_t group = wvi_group_of(p, &p->instances.at[r]);
    if (group < newest) continue;
    host = group > newest ? r : WVI_NONE;
    newest = group;
  }
  if (host != WVI_NONE && wvi_ask(p, WVI_COVERS, index, p->instances.at[host].map, 0) &&
      store_at(p, host, false))
    return true;

  const wvi_entry *fold = entry->fold == WVI_NONE ? NULL : &p->entries.at[entry->fold];
  for (int32_t group = p->groups.count - 1; group > newest && group >= p->groups.count - SIBLING_SEARCH;
       group--) {
    const wvi_group *g = &p->groups.at[group];
    if (!(g->sources & entry->sources) || g->device != entry->device ||
        !wvi_ask(p, WVI_HAS_ROW_FOR_EACH, index, group, 0))
      continue;
    if (g->reduced && (!fold || fold->node->axes != g->fold_axes)) continue;
    const int32_t map = wvi_ask(p, WVI_MAP_OF_ROWS, index, group, 0);
    if (store_at(p, wvi_instance_add(p, index, map), true)) return true;
  }
  return false;
}

/* A group with a point for each element of an entry. */
static int32_t add_group(wvi_planner *p, wvi_device *device, int32_t space) {
  p->groups.at[p->groups.count] = (wvi_group){.device = device, .root = WVI_NONE, .instances = WVI_NONE};
  (void)wvi_ask(p, WVI_START_SPACE, space, p->groups.count, 0);
  return p->groups.count++;
}

/* One op over its own shape always fits a kernel. */
static void store_alone(wvi_planner *p, int32_t index) {
  const wvi_entry *entry = &p->entries.at[index];
  const int32_t group = add_group(p, entry->device, index);
  (void)store_at(p, wvi_instance_add(p, index, wvi_ask(p, WVI_MAP_OF_POINTS, index, group, 0)), true);
}

/* A view that is needed in memory shares that of its base, unless that would compute more than the view
 * shows. */
static void place_view(wvi_planner *p, wvi_entry *view) {
  if (view->in_memory) return;
  view->in_memory = true;
  wvi_entry *base = &p->entries.at[view->in[0]];
  const bool in_memory = base->kind == WVI_ENTRY_MEMORY || base->kind == WVI_ENTRY_COPY ||
                         base->kind == WVI_ENTRY_ROUTINE || base->must_store;
  view->aliased =
      base->device == view->device &&
      (in_memory || wvi_ask(p, WVI_SHOWS_ALL_OF_BASE, (int32_t)(view - p->entries.at), WVI_NONE, 0));
  (view->aliased ? base : view)->must_store = true;
}

/* Has an entry be in memory, with any strides, before a group runs. */
static void read_from_memory(wvi_planner *p, wvi_entry *entry, int32_t group) {
  if (entry->kind == WVI_ENTRY_VIEW) place_view(p, entry);
  wvi_entry *holder = wvi_holder(p, entry);
  holder->must_store = true;
  note_reader(p, holder, group);
}

/* A copy, an update or a routine has a group of its own. */
static void found_group(wvi_planner *p, int32_t index) {
  const wvi_entry *entry = &p->entries.at[index];
  const int32_t group = add_group(p, entry->device, entry->kind == WVI_ENTRY_UPDATE ? entry->in[0] : index);
  p->groups.at[group].root = index;
  if (entry->kind == WVI_ENTRY_COPY) {
    note_reader(p, &p->entries.at[entry->in[0]], group);
  } else if (entry->kind == WVI_ENTRY_UPDATE) {
    if (entry->input_count > 1) read_from_memory(p, wvi_initial_entry(p, entry), group);
    wvi_compute_update(p, index, group);
  } else {
    wvi_entry *inputs[WVI_MAX_ROUTINE_INPUTS];
    const int count = wvi_routine_entries(p, entry, inputs);
    for (int i = 0; i < count; i++) read_from_memory(p, inputs[i], group);
  }
  wvi_entry *initial = entry->kind == WVI_ENTRY_COPY ? NULL : wvi_initial_entry(p, entry);
  if (initial) p->slots.at[wvi_holder(p, initial)->slot].newest_updater = group;
}

/* Makes a gather a step of the one kernel that needs it. That must visit each of its elements, so that every
 * index is checked, and must not be the reason why an update has to copy the table or the indices. */
static bool gather_in_passing(wvi_planner *p, int32_t index) {
  const wvi_entry *gather = &p->entries.at[index];
  const wvi_instance *instance = &p->instances.at[gather->requests];
  const int32_t group = wvi_group_of(p, instance);
  wvi_entry *const inputs[] = {&p->entries.at[gather->in[0]], &p->entries.at[gather->in[1]]};
  for (int i = 0; i < 2; i++) {
    if (inputs[i]->kind == WVI_ENTRY_VIEW) place_view(p, inputs[i]);
    if (p->slots.at[wvi_entry_slot(p, wvi_holder(p, inputs[i]))].newest_updater >= group) return false;
  }
  if (!wvi_ask(p, WVI_CAN_GATHER, index, instance->map, 0) || !wvi_compute_gather(p, gather->requests))
    return false;
  for (int i = 0; i < 2; i++) read_from_memory(p, inputs[i], group);
  return true;
}

static void place(wvi_planner *p, int32_t index, int requests) {
  wvi_entry *entry = &p->entries.at[index];
  if (entry->must_store) (void)wvi_entry_slot(p, entry);
  switch ((wvi_entry_kind)entry->kind) {
  case WVI_ENTRY_EMPTY:
  case WVI_ENTRY_BUNDLE:
  case WVI_ENTRY_MEMORY: break;
  case WVI_ENTRY_COPY:
  case WVI_ENTRY_UPDATE: found_group(p, index); break;
  case WVI_ENTRY_ROUTINE:
    if (!entry->must_store && p->fuse && requests == 1 && gather_in_passing(p, index)) return;
    entry->must_store = true;
    (void)wvi_entry_slot(p, entry);
    found_group(p, index);
    break;
  case WVI_ENTRY_CONSTANT:
  case WVI_ENTRY_RANGE:
    /* These cost no more than the load that they were counted as, and exist on every device. */
    for (int32_t r = entry->requests; r != WVI_NONE; r = p->instances.at[r].next_request)
      wvi_compute(p, r, wvi_cost_of(p, entry));
    if (entry->must_store) store_alone(p, index);
    return;
  case WVI_ENTRY_MAP:
  case WVI_ENTRY_FOLD:
  case WVI_ENTRY_VIEW:
    if (!entry->must_store && compute_everywhere(p, entry, requests)) return;
    entry->must_store = true;
    (void)wvi_entry_slot(p, entry);
    if (!p->fuse || !store_in_passing(p, index)) store_alone(p, index);
  }
  load_the_rest(p, entry);
}

bool wvi_plan_partition(wvi_planner *p) {
  if (!WVI_RESERVE(p->instances, p->entries.count)) return false;
  for (int32_t index = p->entries.count - 1; index >= 0; index--) {
    wvi_entry *entry = &p->entries.at[index];
    if (entry->wanted && entry->kind == WVI_ENTRY_VIEW) place_view(p, entry);
    if (entry->requests == WVI_NONE && !entry->must_store && entry->kind != WVI_ENTRY_ROUTINE) continue;
    int requests = 0;
    for (int32_t r = entry->requests; r != WVI_NONE; r = p->instances.at[r].next_request) requests++;
    const int tries = requests + 2 + SIBLING_SEARCH + WVI_MAX_UNROLLED_TERMS;
    if (!WVI_RESERVE(p->instances, tries * (1 + WVI_MAX_ENTRY_INPUTS)) ||
        !WVI_RESERVE(p->maps, tries * WVI_MAPS_PER_INSTANCE) || !WVI_RESERVE(p->groups, 1) ||
        !WVI_RESERVE(p->slots, 2 + WVI_MAX_ROUTINE_INPUTS))
      return false;
    place(p, index, requests);
  }
  return true;
}
