#include "core/plan/instance.h"

/* How far back to look for an equal request. */
#define REQUEST_SEARCH 16

int32_t wvi_instance_add(wvi_planner *p, int32_t entry, int32_t map) {
  p->instances.at[p->instances.count] = (wvi_instance){.entry = entry, .map = map, .next_request = WVI_NONE};
  return p->instances.count++;
}

static int32_t request(wvi_planner *p, int32_t entry, int32_t map, bool in_row, bool term) {
  int32_t *requests = &p->entries.at[entry].requests;
  int searched = 0;
  for (int32_t r = *requests; r != WVI_NONE && searched++ < REQUEST_SEARCH;
       r = p->instances.at[r].next_request) {
    if (p->instances.at[r].map != map) continue;
    p->instances.at[r].in_row |= in_row;
    return r;
  }
  wvi_group *g = &p->groups.at[p->maps.at[map].group];
  g->budget.operand_count++;
  g->budget.step_count++;
  const int32_t made = wvi_instance_add(p, entry, map);
  p->instances.at[made].in_row = in_row;
  p->instances.at[made].term = term;
  p->instances.at[made].next_request = *requests;
  return *requests = made;
}

static bool is_constant_input(const wvi_planner *p, const wvi_entry *entry, int i) {
  return !wvi_only_moves(entry) && p->entries.at[entry->in[i]].kind == WVI_ENTRY_CONSTANT;
}

static int words_of(wv_dtype dtype) { return dtype == WV_COMPLEX128 ? 2 : 1; }

wvi_cost wvi_cost_of(const wvi_planner *p, const wvi_entry *entry) {
  wvi_cost c = {.operands = entry->kind == WVI_ENTRY_RANGE ? 0 : -1,
                .steps = wvi_is_half(entry->node->dtype)};
  if (entry->kind == WVI_ENTRY_CONSTANT) c.constant_words = words_of(entry->node->dtype);
  for (int i = 0; i < entry->input_count; i++) {
    if (is_constant_input(p, entry, i)) {
      c.constant_words += words_of(wvi_input_dtype(entry, i));
      c.steps++;
    } else if (p->entries.at[entry->in[i]].node->dtype != wvi_input_dtype(entry, i)) {
      c.steps += WVI_CAST_STEPS;
    }
  }
  return c;
}

const wvi_instance *wvi_fellow_part(const wvi_planner *p, const wvi_instance *instance) {
  const wv_array *node = p->entries.at[instance->entry].node;
  for (int32_t i = p->groups.at[wvi_group_of(p, instance)].instances; i != WVI_NONE;
       i = p->instances.at[i].next_in_group) {
    const wvi_instance *other = &p->instances.at[i];
    const wvi_entry *entry = &p->entries.at[other->entry];
    if (other->computed && other->map == instance->map && entry->op == WVI_OP_COMBINE &&
        entry->node->inputs[0] == node->inputs[0])
      return other;
  }
  return NULL;
}

/* The first part of a fold by a combiner to come to a group pays for all. */
static wvi_cost with_combiner(const wvi_planner *p, const wvi_instance *instance, wvi_cost c) {
  const wvi_entry *entry = &p->entries.at[instance->entry];
  if (entry->op != WVI_OP_COMBINE || wvi_fellow_part(p, instance)) return c;
  const wvi_combiner *combiner = wvi_combiner_of(wvi_node_folding(entry->node));
  c.constant_words += wvi_combiner_words(combiner);
  c.steps += combiner->parts + combiner->step_count;
  return c;
}

bool wvi_can_compute(wvi_planner *p, wvi_instance *instance, wvi_cost c, int copies, int extra) {
  const wvi_entry *entry = &p->entries.at[instance->entry];
  const wvi_group *g = &p->groups.at[wvi_group_of(p, instance)];
  int requests = 0;
  c = with_combiner(p, instance, c);
  for (int i = 0; i < entry->input_count; i++) {
    instance->in[i] = WVI_NONE;
    if (is_constant_input(p, entry, i)) continue;
    requests++;
    if (entry->kind == WVI_ENTRY_FOLD) continue;
    instance->in[i] = wvi_ask(p, WVI_MAP_TO_INPUT, instance->entry, instance->map, i);
    if (instance->in[i] == WVI_NONE) return false;
  }
  const int operands = c.operands + requests > 0 ? copies * (c.operands + requests) : 0;
  if (!wvi_group_fits(g, g->rank, operands + extra, copies * c.constant_words,
                      copies * (c.steps + requests) + extra))
    return false;
  if (entry->kind != WVI_ENTRY_FOLD) return true;

  if (!wvi_ask(p, WVI_CAN_FOLD, instance->entry, instance->map, instance->in_row)) return false;
  /* A fold may add dimensions, so for now it pays what it is about to be charged. */
  wvi_group *folding = &p->groups.at[wvi_group_of(p, instance)];
  if (requests > 1) extra += requests - 1;
  folding->budget.operand_count += extra;
  folding->budget.constant_words += c.constant_words;
  const int32_t map = wvi_ask(p, WVI_MAP_INTO_FOLD, instance->entry, instance->map, 0);
  folding->budget.operand_count -= extra;
  folding->budget.constant_words -= c.constant_words;
  for (int i = 0; i < requests; i++) instance->in[i] = map;
  return map != WVI_NONE;
}

void wvi_settle(wvi_planner *p, int32_t index) {
  wvi_instance *instance = &p->instances.at[index];
  wvi_group *g = &p->groups.at[wvi_group_of(p, instance)];
  instance->next_in_group = g->instances;
  g->instances = index;
}

void wvi_compute(wvi_planner *p, int32_t index, wvi_cost c) {
  wvi_instance *instance = &p->instances.at[index];
  const wvi_entry *entry = &p->entries.at[instance->entry];
  wvi_group *g = &p->groups.at[wvi_group_of(p, instance)];
  c = with_combiner(p, instance, c);
  g->budget.operand_count += c.operands;
  g->budget.constant_words += c.constant_words;
  g->budget.step_count += c.steps;
  instance->computed = true;
  const bool in_row = instance->in_row || entry->kind == WVI_ENTRY_FOLD;
  for (int i = 0; i < entry->input_count; i++)
    if (instance->in[i] != WVI_NONE)
      instance->in[i] = request(p, entry->in[i], instance->in[i], in_row, instance->term);
  wvi_settle(p, index);
}

void wvi_compute_update(wvi_planner *p, int32_t index, int32_t group) {
  const wvi_entry *update = &p->entries.at[index];
  const int32_t counting = wvi_ask(p, WVI_MAP_OF_POINTS, index, group, 0);
  const int32_t made = wvi_instance_add(p, index, wvi_ask(p, WVI_MAP_TO_REGION, index, counting, 0));
  p->instances.at[made].computed = p->instances.at[made].stored = true;
  p->instances.at[made].in[0] = request(p, update->in[0], counting, false, false);
  p->groups.at[group].budget.operand_count++;
  p->groups.at[group].budget.step_count++;
  wvi_settle(p, made);
}

bool wvi_compute_gather(wvi_planner *p, int32_t index) {
  wvi_instance *instance = &p->instances.at[index];
  wvi_group *g = &p->groups.at[wvi_group_of(p, instance)];
  int32_t maps[2], holders[2];
  for (int i = 0; i < 2; i++) {
    wvi_entry *input = &p->entries.at[p->entries.at[instance->entry].in[i]];
    holders[i] = (int32_t)(wvi_holder(p, input) - p->entries.at);
    maps[i] =
        wvi_ask(p, i ? WVI_MAP_TO_INDICES : WVI_MAP_TO_TABLE, instance->entry, instance->map, input->aliased);
    if (maps[i] == WVI_NONE) return false;
  }
  if (!wvi_group_fits(g, g->rank, 1, WVI_GATHER_WORDS, 1)) return false;
  g->budget.operand_count++;
  g->budget.constant_words += WVI_GATHER_WORDS;
  g->budget.step_count++;
  instance->computed = true;
  for (int i = 0; i < 2; i++) instance->in[i] = wvi_instance_add(p, holders[i], maps[i]);
  wvi_settle(p, index);
  return true;
}

bool wvi_unroll_sum(wvi_planner *p, int32_t index) {
  const wvi_instance whole = p->instances.at[index];
  const wvi_entry *sum = &p->entries.at[whole.entry], *input = &p->entries.at[sum->in[0]];
  wvi_group *g = &p->groups.at[wvi_group_of(p, &whole)];
  if (sum->op != WVI_OP_SUM || input->kind != WVI_ENTRY_MAP || input->loads || input->must_store ||
      !whole.in_row)
    return false;
  const int terms = wvi_ask(p, WVI_TERMS_TO_UNROLL, whole.entry, wvi_group_of(p, &whole), 0);
  if (!terms) return false;
  const int own_steps = wvi_dtypes[input->node->dtype].compute == sum->node->dtype ? 1 : 2;
  int32_t maps[WVI_MAX_UNROLLED_TERMS] = {0};
  for (int t = 0; t < terms; t++)
    if ((maps[t] = wvi_ask(p, WVI_MAP_TO_TERM, whole.entry, whole.map, t)) == WVI_NONE) return false;
  /* The formula must fit as a whole, or its terms would be stored after all. */
  if (!wvi_group_fits(g, g->rank, terms * input->leaves, 0, terms * (input->length + own_steps + 1)))
    return false;

  g->budget.operand_count--;
  g->budget.step_count += terms * own_steps;
  for (int t = terms - 1; t >= 0; t--) {
    wvi_instance *partial = &p->instances.at[index];
    partial->computed = partial->partial_sum = true;
    partial->in[0] = request(p, sum->in[0], maps[t], true, t > 0);
    partial->in[1] = t ? wvi_instance_add(p, whole.entry, whole.map) : WVI_NONE;
    wvi_settle(p, index);
    index = partial->in[1];
  }
  return true;
}
