#include "core/plan/use.h"

/* How far back to look for an equal request. */
#define REQUEST_SEARCH 16

int32_t wvi_use_add(wvi_planner *p, int32_t value, int32_t map) {
  p->uses.at[p->uses.count] = (wvi_use){.value = value, .map = map, .next_request = WVI_NONE};
  return p->uses.count++;
}

static int32_t request(wvi_planner *p, int32_t value, int32_t map, bool in_row, bool term) {
  int32_t *requests = &p->values.at[value].requests;
  int searched = 0;
  for (int32_t r = *requests; r != WVI_NONE && searched++ < REQUEST_SEARCH; r = p->uses.at[r].next_request) {
    if (p->uses.at[r].map != map) continue;
    p->uses.at[r].in_row |= in_row;
    return r;
  }
  wvi_group *g = &p->groups.at[p->maps.at[map].group];
  g->budget.operand_count++;
  g->budget.step_count++;
  const int32_t made = wvi_use_add(p, value, map);
  p->uses.at[made].in_row = in_row;
  p->uses.at[made].term = term;
  p->uses.at[made].next_request = *requests;
  return *requests = made;
}

wvi_request_count wvi_count_requests(wvi_planner *p, const wvi_value *value) {
  wvi_request_count count = {0};
  for (int32_t r = value->requests; r != WVI_NONE; r = p->uses.at[r].next_request) {
    wvi_group *g = &p->groups.at[wvi_group_of(p, &p->uses.at[r])];
    g->requests = g->copies = p->groups.at[g->first_piece].most_copies = 0;
  }
  for (int32_t r = value->requests; r != WVI_NONE; r = p->uses.at[r].next_request) {
    wvi_group *g = &p->groups.at[wvi_group_of(p, &p->uses.at[r])], *first = &p->groups.at[g->first_piece];
    count.all++;
    if (++g->requests > count.in_one_group) count.in_one_group = g->requests;
    if (!p->uses.at[r].term && ++g->copies > first->most_copies) first->most_copies++, count.copies++;
  }
  return count;
}

static bool is_constant_input(const wvi_planner *p, const wvi_value *value, int i) {
  return !wvi_only_moves(value) && p->values.at[value->in[i]].kind == WVI_VALUE_CONSTANT;
}

static int words_of(wv_dtype dtype) { return dtype == WV_COMPLEX128 ? 2 : 1; }

wvi_cost wvi_cost_of(const wvi_planner *p, const wvi_value *value) {
  wvi_cost c = {.operands = value->kind == WVI_VALUE_RANGE ? 0 : -1, .steps = wvi_steps_of(value) - 1};
  if (value->kind == WVI_VALUE_CONSTANT) c.constant_words = words_of(value->node->dtype);
  for (int i = 0; i < value->input_count; i++) {
    if (is_constant_input(p, value, i)) {
      c.constant_words += words_of(wvi_input_dtype(value, i));
      c.steps++;
    } else if (p->values.at[value->in[i]].node->dtype != wvi_input_dtype(value, i)) {
      c.steps += WVI_CAST_STEPS;
    }
  }
  return c;
}

const wvi_use *wvi_fellow_part(const wvi_planner *p, const wvi_use *use) {
  const wv_array *node = p->values.at[use->value].node;
  for (int32_t i = p->groups.at[wvi_group_of(p, use)].uses; i != WVI_NONE; i = p->uses.at[i].next_in_group) {
    const wvi_use *other = &p->uses.at[i];
    const wvi_value *value = &p->values.at[other->value];
    if (other->computed && other->map == use->map && value->op == WVI_OP_COMBINE &&
        value->node->inputs[0] == node->inputs[0])
      return other;
  }
  return NULL;
}

/* The first part of a fold by a combiner to come to a group pays for all. */
static wvi_cost with_combiner(const wvi_planner *p, const wvi_use *use, wvi_cost c) {
  const wvi_value *value = &p->values.at[use->value];
  if (value->op != WVI_OP_COMBINE || wvi_fellow_part(p, use)) return c;
  const wvi_combiner *combiner = wvi_combiner_of(wvi_node_folding(value->node));
  c.constant_words += wvi_combiner_words(combiner);
  c.steps += combiner->parts + combiner->step_count;
  return c;
}

/* A scan may add a dimension, so for now it pays what it is about to be charged. */
static bool can_scan(wvi_planner *p, const wvi_use *use, wvi_cost c, int extra) {
  wvi_budget *budget = &p->groups.at[wvi_group_of(p, use)].budget;
  budget->operand_count += extra;
  budget->constant_words += c.constant_words;
  const bool can = wvi_ask(p, WVI_GOES_ALONG_SCAN, use->value, use->map, 0);
  budget->operand_count -= extra;
  budget->constant_words -= c.constant_words;
  return can;
}

bool wvi_can_compute(wvi_planner *p, wvi_use *use, wvi_cost c, int copies, int extra) {
  const wvi_value *value = &p->values.at[use->value];
  const wvi_group *g = &p->groups.at[wvi_group_of(p, use)];
  int requests = 0;
  c = with_combiner(p, use, c);
  for (int i = 0; i < value->input_count; i++) {
    use->in[i] = WVI_NONE;
    if (is_constant_input(p, value, i)) continue;
    requests++;
    if (value->kind == WVI_VALUE_FOLD) continue;
    use->in[i] = wvi_ask(p, WVI_MAP_TO_INPUT, use->value, use->map, i);
    if (use->in[i] == WVI_NONE) return false;
  }
  const int operands = c.operands + requests > 0 ? copies * (c.operands + requests) : 0;
  if (!wvi_group_fits(g, g->rank, operands + extra, copies * c.constant_words,
                      copies * (c.steps + requests) + extra))
    return false;
  if (value->kind == WVI_VALUE_ROUTINE) return can_scan(p, use, c, extra);
  if (value->kind != WVI_VALUE_FOLD) return true;

  if (!wvi_ask(p, WVI_CAN_FOLD, use->value, use->map, use->in_row)) return false;
  /* A fold may add dimensions, so for now it pays what it is about to be charged. */
  wvi_group *folding = &p->groups.at[wvi_group_of(p, use)];
  if (requests > 1) extra += requests - 1;
  folding->budget.operand_count += extra;
  folding->budget.constant_words += c.constant_words;
  const int32_t map = wvi_ask(p, WVI_MAP_INTO_FOLD, use->value, use->map, 0);
  folding->budget.operand_count -= extra;
  folding->budget.constant_words -= c.constant_words;
  for (int i = 0; i < requests; i++) use->in[i] = map;
  return map != WVI_NONE;
}

void wvi_settle(wvi_planner *p, int32_t index) {
  wvi_use *use = &p->uses.at[index];
  wvi_group *g = &p->groups.at[wvi_group_of(p, use)];
  use->next_in_group = g->uses;
  g->uses = index;
  use->settled = true;
}

void wvi_pass_on(wvi_planner *p, int32_t index, int32_t value) {
  wvi_use *use = &p->uses.at[index];
  wvi_group *g = &p->groups.at[wvi_group_of(p, use)];
  g->budget.operand_count--;
  g->budget.step_count--;
  use->computed = true;
  use->in[0] = request(p, value, use->in[0], use->in_row, use->term);
  wvi_settle(p, index);
}

void wvi_compute(wvi_planner *p, int32_t index, wvi_cost c) {
  wvi_use *use = &p->uses.at[index];
  const wvi_value *value = &p->values.at[use->value];
  wvi_group *g = &p->groups.at[wvi_group_of(p, use)];
  c = with_combiner(p, use, c);
  g->budget.operand_count += c.operands;
  g->budget.constant_words += c.constant_words;
  g->budget.step_count += c.steps;
  use->computed = true;
  const bool in_row = use->in_row || value->kind == WVI_VALUE_FOLD || value->kind == WVI_VALUE_ROUTINE;
  for (int i = 0; i < value->input_count; i++)
    if (use->in[i] != WVI_NONE) use->in[i] = request(p, value->in[i], use->in[i], in_row, use->term);
  wvi_settle(p, index);
}

void wvi_compute_update(wvi_planner *p, int32_t index, int32_t group) {
  const wvi_value *update = &p->values.at[index];
  const int32_t counting = wvi_ask(p, WVI_MAP_OF_POINTS, index, group, 0);
  const int32_t made = wvi_use_add(p, index, wvi_ask(p, WVI_MAP_TO_REGION, index, counting, 0));
  p->uses.at[made].computed = p->uses.at[made].stored = true;
  p->uses.at[made].in[0] = request(p, update->in[0], counting, false, false);
  p->groups.at[group].budget.operand_count++;
  p->groups.at[group].budget.step_count++;
  wvi_settle(p, made);
}

bool wvi_compute_gather(wvi_planner *p, int32_t index) {
  wvi_use *use = &p->uses.at[index];
  wvi_group *g = &p->groups.at[wvi_group_of(p, use)];
  int32_t maps[2], holders[2];
  for (int i = 0; i < 2; i++) {
    wvi_value *input = &p->values.at[p->values.at[use->value].in[i]];
    holders[i] = (int32_t)(wvi_holder(p, input) - p->values.at);
    maps[i] = wvi_ask(p, i ? WVI_MAP_TO_INDICES : WVI_MAP_TO_TABLE, use->value, use->map, input->aliased);
    if (maps[i] == WVI_NONE) return false;
  }
  if (!wvi_group_fits(g, g->rank, 1, WVI_GATHER_WORDS, 1)) return false;
  g->budget.operand_count++;
  g->gathers = true;
  g->budget.constant_words += WVI_GATHER_WORDS;
  g->budget.step_count++;
  use->computed = true;
  for (int i = 0; i < 2; i++) use->in[i] = wvi_use_add(p, holders[i], maps[i]);
  wvi_settle(p, index);
  return true;
}

bool wvi_unroll_sum(wvi_planner *p, int32_t index) {
  const wvi_use whole = p->uses.at[index];
  const wvi_value *sum = &p->values.at[whole.value], *input = &p->values.at[sum->in[0]];
  wvi_group *g = &p->groups.at[wvi_group_of(p, &whole)];
  if (sum->op != WVI_OP_SUM || input->kind != WVI_VALUE_MAP || input->loads || input->must_store ||
      !whole.in_row)
    return false;
  const int terms = wvi_ask(p, WVI_TERMS_TO_UNROLL, whole.value, wvi_group_of(p, &whole), 0);
  if (!terms) return false;
  const int own_steps = wvi_dtypes[input->node->dtype].compute == sum->node->dtype ? 1 : 2;
  int32_t maps[WVI_MAX_UNROLLED_TERMS] = {0};
  for (int t = 0; t < terms; t++)
    if ((maps[t] = wvi_ask(p, WVI_MAP_TO_TERM, whole.value, whole.map, t)) == WVI_NONE) return false;
  /* The formula must fit as a whole, or its terms would be stored after all. */
  if (!wvi_group_fits(g, g->rank, terms * input->leaves, 0, terms * (input->length + own_steps + 1)))
    return false;

  g->budget.operand_count--;
  g->budget.step_count += terms * own_steps;
  for (int t = terms - 1; t >= 0; t--) {
    wvi_use *partial = &p->uses.at[index];
    partial->computed = partial->partial_sum = true;
    partial->in[0] = request(p, sum->in[0], maps[t], true, t > 0);
    partial->in[1] = t ? wvi_use_add(p, whole.value, whole.map) : WVI_NONE;
    wvi_settle(p, index);
    index = partial->in[1];
  }
  return true;
}
