/* Which kernels there are, and what each computes, loads and stores.
 *
 * Values are taken readers first. By its turn a value has a request, a use, from every group that
 * needs it. It is then computed at each of them, which makes requests to its inputs; or it is stored by one
 * group and loaded by the others. */
#include "core/plan/pieces.h"
#include "core/plan/use.h"

/* A value is computed in several places only within all of these. */
#define MAX_COPIES 4
#define MAX_COPY_EFFORT 40
#define MAX_COPY_LOADS 2

/* Or within one kernel, if it is made of so few arrays that the shifted views of a stencil hit the cache, and
 * if computing it at each shift adds less effort than storing it takes. */
#define MAX_STENCIL_SOURCES 3
#define EFFORT_OF_STORING 64

/* How far back to look for a kernel that reads the same arrays. */
#define SIBLING_SEARCH 4

/* A fold or a small view is stored at once, if so many kernels would run while its input waited for it. */
#define LONG_WAIT 8

/* But so short a formula of stored arrays leaves nothing waiting. */
#define SHALLOW 8

static void note_reader(wvi_planner *p, wvi_value *value, int32_t group) {
  int32_t *newest = &p->slots.at[wvi_value_slot(p, value)].newest_reader;
  if (group > *newest) *newest = group;
}

static void load_the_rest(wvi_planner *p, wvi_value *value) {
  for (int32_t r = value->requests; r != WVI_NONE; r = p->uses.at[r].next_request) {
    if (p->uses.at[r].computed) continue;
    note_reader(p, value, wvi_age_of(p, &p->uses.at[r]));
    wvi_settle(p, r);
  }
}

static bool is_cheap_stencil(const wvi_value *value, wvi_request_count count) {
  return count.in_one_group == count.all && __builtin_popcount(value->sources) <= MAX_STENCIL_SOURCES &&
         (count.copies - 1) * (value->effort + value->loads) < EFFORT_OF_STORING;
}

static bool is_worth_computing(wvi_planner *p, const wvi_value *value, wvi_request_count count) {
  for (int32_t r = value->requests; r != WVI_NONE; r = p->uses.at[r].next_request) {
    const wvi_use *use = &p->uses.at[r];
    if (wvi_ask(p, WVI_IS_WASTEFUL, use->value, use->map, use->in_row)) return false;
  }
  const bool is_cheap =
      count.copies <= MAX_COPIES && value->effort <= MAX_COPY_EFFORT && value->loads <= MAX_COPY_LOADS;
  return count.copies <= 1 || (value->fold == WVI_NONE && (is_cheap || is_cheap_stencil(value, count)));
}

static bool fits_everywhere(wvi_planner *p, const wvi_value *value, wvi_cost c, int copies) {
  for (int32_t r = value->requests; r != WVI_NONE; r = p->uses.at[r].next_request)
    if (!wvi_can_compute(p, &p->uses.at[r], c, copies, 0)) return false;
  return true;
}

static bool compute_everywhere(wvi_planner *p, const wvi_value *value, wvi_request_count count) {
  const int requests = count.all;
  /* A view swaps one request for another, and so costs nothing however many there are. */
  const bool is_view = value->kind == WVI_VALUE_VIEW;
  const wvi_cost c = is_view ? (wvi_cost){-1, 0, -1} : wvi_cost_of(p, value);
  if (!is_view && (!p->fuse || !is_worth_computing(p, value, count))) return false;
  if (value->kind == WVI_VALUE_FOLD && requests > 1) return false;
  if (value->kind == WVI_VALUE_FOLD && wvi_unroll_sum(p, value->requests)) return true;
  if (!fits_everywhere(p, value, c, count.in_one_group)) return false;
  /* Splitting the space for a later use must not have squeezed out an earlier one. */
  if (requests > 1 && !is_view && !fits_everywhere(p, value, c, count.in_one_group)) return false;
  for (int32_t r = value->requests; r != WVI_NONE; r = p->uses.at[r].next_request) wvi_compute(p, r, c);
  return true;
}

/* Has a use computed and stored, if its group can. A new use has not been counted yet. */
static bool store_at(wvi_planner *p, int32_t index, bool is_new) {
  wvi_use *use = &p->uses.at[index];
  const wvi_value *value = &p->values.at[use->value];
  const wvi_cost c = wvi_cost_of(p, value);
  if (!wvi_can_compute(p, use, c, 1, 1 + is_new)) return false;
  wvi_compute(p, index, c);
  use->stored = true;
  wvi_group *g = &p->groups.at[wvi_group_of(p, use)];
  g->budget.operand_count += 1 + is_new;
  g->budget.step_count += 1 + is_new;
  g->sources |= value->sources;
  return true;
}

static bool would_wait_long(wvi_planner *p, int32_t index) {
  const wvi_value *value = &p->values.at[index];
  if ((value->kind != WVI_VALUE_FOLD && value->kind != WVI_VALUE_VIEW) || value->requests == WVI_NONE ||
      value->aliased || value->depth <= SHALLOW)
    return false;
  for (int32_t r = value->requests; r != WVI_NONE; r = p->uses.at[r].next_request)
    if (wvi_age_of(p, &p->uses.at[r]) + LONG_WAIT >= p->groups.count) return false;
  return value->kind == WVI_VALUE_FOLD || wvi_ask(p, WVI_SHOWS_LITTLE_OF_BASE, index, WVI_NONE, 0);
}

/* Stores a value from the first kernel to run that needs it, or from an earlier one that reads the same
 * arrays. Either runs before everything that loads it. */
static bool store_in_passing(wvi_planner *p, int32_t index, bool is_early) {
  const wvi_value *value = &p->values.at[index];
  int32_t newest = p->slots.at[value->slot].newest_reader, host = WVI_NONE;
  for (int32_t r = value->requests; r != WVI_NONE; r = p->uses.at[r].next_request) {
    const int32_t group = wvi_age_of(p, &p->uses.at[r]);
    if (group < newest) continue;
    host = group > newest ? r : WVI_NONE;
    newest = group;
  }
  if (value->is_due && newest < p->groups.count - SIBLING_SEARCH) host = WVI_NONE;
  if (host != WVI_NONE && !is_early && wvi_ask(p, WVI_COVERS, index, p->uses.at[host].map, 0) &&
      store_at(p, host, false))
    return true;

  const wvi_value *fold = value->fold == WVI_NONE ? NULL : &p->values.at[value->fold];
  for (int32_t group = p->groups.count - 1; group > newest && group >= p->groups.count - SIBLING_SEARCH;
       group--) {
    const wvi_group *g = &p->groups.at[group];
    if (!(g->sources & value->sources) || g->device != value->device ||
        p->groups.at[g->first_piece].piece_count > 1 || !wvi_ask(p, WVI_HAS_ROW_FOR_EACH, index, group, 0))
      continue;
    if (g->reduced && (!fold || fold->node->axes != g->fold_axes)) continue;
    const int32_t map = wvi_ask(p, WVI_MAP_OF_ROWS, index, group, 0);
    if (store_at(p, wvi_use_add(p, index, map), true)) return true;
  }
  return false;
}

/* A group with a point for each element of a value. */
static int32_t add_group(wvi_planner *p, wvi_device *device, int32_t space) {
  p->groups.at[p->groups.count] = (wvi_group){.device = device,
                                              .root = WVI_NONE,
                                              .uses = WVI_NONE,
                                              .first_piece = p->groups.count,
                                              .next_piece = WVI_NONE,
                                              .piece_count = 1};
  (void)wvi_ask(p, WVI_START_SPACE, space, p->groups.count, 0);
  return p->groups.count++;
}

/* One op over its own shape always fits a kernel. */
static void store_alone(wvi_planner *p, int32_t index) {
  const wvi_value *value = &p->values.at[index];
  const int32_t group = add_group(p, value->device, index);
  (void)store_at(p, wvi_use_add(p, index, wvi_ask(p, WVI_MAP_OF_POINTS, index, group, 0)), true);
}

/* The group of the update that may overwrite a view's base, if that has been placed. */
static int32_t updater_of(const wvi_planner *p, const wvi_value *view) {
  const wvi_value *base = &p->values.at[view->in[0]];
  return base->updater == WVI_NONE || base->slot == WVI_NONE ? WVI_NONE
                                                             : p->slots.at[base->slot].newest_updater;
}

/* Whether a view is better stored before its base is updated, than the base copied so that it stays as it is.
 */
static bool is_worth_saving(wvi_planner *p, const wvi_value *view) {
  const int32_t index = (int32_t)(view - p->values.at);
  return p->values.at[view->in[0]].updater > index &&
         wvi_ask(p, WVI_SHOWS_LITTLE_OF_BASE, index, WVI_NONE, 0);
}

static void save_if_read_late(wvi_planner *p, wvi_value *view) {
  const int32_t updater = updater_of(p, view);
  bool is_late = view->must_store;
  for (int32_t r = view->requests; r != WVI_NONE; r = p->uses.at[r].next_request)
    is_late |= wvi_age_of(p, &p->uses.at[r]) < updater;
  if (updater == WVI_NONE || !is_late || view->aliased || !is_worth_saving(p, view)) return;
  view->must_store = true;
  note_reader(p, view, updater);
}

/* A view that is needed in memory shares that of its base, unless that would compute more than the view
 * shows, or is overwritten by then. */
static void place_view(wvi_planner *p, wvi_value *view) {
  if (view->in_memory) return;
  view->in_memory = true;
  wvi_value *base = &p->values.at[view->in[0]];
  const bool in_memory = base->kind == WVI_VALUE_MEMORY || base->kind == WVI_VALUE_COPY ||
                         base->kind == WVI_VALUE_ROUTINE || base->must_store;
  const bool outlasts_base = (view->wanted || updater_of(p, view) == WVI_NONE) && is_worth_saving(p, view);
  view->aliased =
      base->device == view->device && !outlasts_base && !view->copies_out &&
      (in_memory || wvi_ask(p, WVI_SHOWS_ALL_OF_BASE, (int32_t)(view - p->values.at), WVI_NONE, 0));
  (view->aliased ? base : view)->must_store = true;
}

/* Has a value be in memory, with any strides, before a group runs. */
static void read_from_memory(wvi_planner *p, wvi_value *value, int32_t group) {
  if (value->kind == WVI_VALUE_VIEW) place_view(p, value);
  wvi_value *holder = wvi_holder(p, value);
  holder->must_store = true;
  note_reader(p, holder, group);
}

/* A copy, an update or a routine has a group of its own. */
static void add_root_group(wvi_planner *p, int32_t index) {
  const wvi_value *value = &p->values.at[index];
  const int32_t group = add_group(p, value->device, value->kind == WVI_VALUE_UPDATE ? value->in[0] : index);
  p->groups.at[group].root = index;
  if (value->kind == WVI_VALUE_COPY) {
    note_reader(p, &p->values.at[value->in[0]], group);
  } else if (value->kind == WVI_VALUE_UPDATE) {
    if (value->input_count > 1) read_from_memory(p, wvi_initial_value(p, value), group);
    wvi_compute_update(p, index, group);
  } else {
    for (int i = 0; i < value->input_count; i++)
      read_from_memory(p, &p->values.at[wvi_input_of(p, value, i)], group);
  }
  wvi_value *initial = value->kind == WVI_VALUE_COPY ? NULL : wvi_initial_value(p, value);
  if (initial) p->slots.at[wvi_holder(p, initial)->slot].newest_updater = group;
}

/* Makes a gather a step of the one kernel that needs it. That must visit each of its elements, so that every
 * index is checked, and must not be the reason why an update has to copy the table or the indices. */
static bool gather_in_passing(wvi_planner *p, int32_t index) {
  const wvi_value *gather = &p->values.at[index];
  const wvi_use *use = &p->uses.at[gather->requests];
  const int32_t group = wvi_age_of(p, use);
  wvi_value *const inputs[] = {&p->values.at[gather->in[0]], &p->values.at[gather->in[1]]};
  for (int i = 0; i < 2; i++) {
    if (inputs[i]->kind == WVI_VALUE_VIEW) place_view(p, inputs[i]);
    if (p->slots.at[wvi_value_slot(p, wvi_holder(p, inputs[i]))].newest_updater >= group) return false;
  }
  if (!wvi_ask(p, WVI_CAN_GATHER, index, use->map, 0) || !wvi_compute_gather(p, gather->requests))
    return false;
  for (int i = 0; i < 2; i++) read_from_memory(p, inputs[i], group);
  return true;
}

/* Makes a scan a step of the one kernel that needs it, or else of a kernel that also computes its input. */
static void place_scan(wvi_planner *p, int32_t index, wvi_request_count requests) {
  wvi_value *scan = &p->values.at[index];
  const wvi_cost c = wvi_cost_of(p, scan);
  if (!scan->must_store && requests.all == 1 && wvi_can_compute(p, &p->uses.at[scan->requests], c, 1, 0)) {
    wvi_compute(p, scan->requests, c);
    return;
  }
  scan->must_store = true;
  (void)wvi_value_slot(p, scan);
  store_alone(p, index);
}

static void place(wvi_planner *p, int32_t index, wvi_request_count requests) {
  wvi_value *value = &p->values.at[index];
  if (value->kind == WVI_VALUE_VIEW) save_if_read_late(p, value);
  if (value->must_store) (void)wvi_value_slot(p, value);
  switch ((wvi_value_kind)value->kind) {
  case WVI_VALUE_EMPTY:
  case WVI_VALUE_OUTPUT:
  case WVI_VALUE_MEMORY: break;
  case WVI_VALUE_COPY:
  case WVI_VALUE_UPDATE: add_root_group(p, index); break;
  case WVI_VALUE_ROUTINE:
    if (p->fuse && wvi_is_row_scan(value->node) && wvi_ask(p, WVI_SUITS_A_STEP, index, WVI_NONE, 0)) {
      place_scan(p, index, requests);
      break;
    }
    if (!value->must_store && p->fuse && requests.all == 1 && wvi_is_gather(value->node) &&
        gather_in_passing(p, index))
      return;
    value->must_store = !value->node->output_count;
    if (value->must_store) (void)wvi_value_slot(p, value);
    add_root_group(p, index);
    break;
  case WVI_VALUE_CONSTANT:
  case WVI_VALUE_RANGE:
    /* These cost no more than the load that they were counted as, and exist on every device. */
    for (int32_t r = value->requests; r != WVI_NONE; r = p->uses.at[r].next_request)
      wvi_compute(p, r, wvi_cost_of(p, value));
    if (value->must_store) store_alone(p, index);
    return;
  case WVI_VALUE_MAP:
  case WVI_VALUE_FOLD:
  case WVI_VALUE_VIEW: {
    const bool is_early = would_wait_long(p, index);
    if (!value->must_store && !is_early && compute_everywhere(p, value, requests)) return;
    value->must_store = true;
    (void)wvi_value_slot(p, value);
    if (!p->fuse || !store_in_passing(p, index, is_early)) store_alone(p, index);
  }
  }
  load_the_rest(p, value);
}

bool wvi_plan_partition(wvi_planner *p) {
  if (!WVI_RESERVE(p->uses, p->values.count)) return false;
  for (int32_t index = p->values.count - 1; index >= 0; index--) {
    WVI_PREFETCH_NODE(p->values, index, -1);
    wvi_value *value = &p->values.at[index];
    if (value->wanted && value->kind == WVI_VALUE_VIEW) place_view(p, value);
    if (value->requests == WVI_NONE && !value->must_store && value->kind != WVI_VALUE_ROUTINE) continue;
    if (value->kind == WVI_VALUE_UPDATE && !value->must_store) {
      if (p->fuse && wvi_read_blocks(p, index)) continue;
      value->must_store = true;
    }
    const wvi_request_count requests = wvi_count_requests(p, value);
    const int tries = requests.all + 2 + SIBLING_SEARCH + WVI_MAX_UNROLLED_TERMS;
    if (!WVI_RESERVE(p->uses, tries * (1 + WVI_MAX_VALUE_INPUTS)) ||
        !WVI_RESERVE(p->maps, tries * WVI_MAPS_PER_USE) || !WVI_RESERVE(p->groups, 1) ||
        !WVI_RESERVE(p->slots, 2 + WVI_MAX_ROUTINE_INPUTS))
      return false;
    place(p, index, requests);
  }
  return true;
}
