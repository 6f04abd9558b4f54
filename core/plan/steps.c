#include "core/plan/steps.h"

#include "backend/kernel/emit.h"
#include "core/plan/use.h"

#define NO_STEP UINT8_MAX

static uint8_t emit(wvi_step_list *out, wvi_op op, wv_dtype dtype, uint8_t a) {
  return wvi_emit(out->steps, &out->step_count, op, dtype, a);
}

static uint8_t emit_operand(wvi_step_list *out, wvi_op op, wv_dtype dtype, uint8_t a, const wvi_use *use) {
  const uint8_t step = emit(out, op, dtype, a);
  out->steps[step].slot = (uint8_t)out->operand_count;
  out->operands[out->operand_count++] = use;
  return step;
}

static uint8_t emit_constant(wvi_step_list *out, const wv_array *node, wv_dtype dtype) {
  const uint8_t step = emit(out, WVI_OP_CONSTANT, (wv_dtype)wvi_dtypes[dtype].compute, 0);
  out->steps[step].slot = (uint8_t)out->constant_count;
  out->constants[out->constant_count++] = (wvi_constant_use){.source = node->place, .dtype = dtype};
  return step;
}

static uint8_t emit_cast(wvi_step_list *out, uint8_t step, wv_dtype to) {
  return wvi_emit_cast(out->steps, &out->step_count, step, to);
}

/* The use that really holds a value: a view only passes on its base's. */
static wvi_use *behind_views(const wvi_planner *p, wvi_use *use) {
  while (use->computed && wvi_only_moves(&p->values.at[use->value])) use = &p->uses.at[use->in[0]];
  return use;
}

static bool may_keep_precision(const wvi_value *value) {
  /* A cast is asked for to round. A 16-bit quotient may be approximate until it is rounded. */
  return !value->rounded && !value->must_store && value->op != WVI_OP_CAST &&
         !(wvi_is_half(value->node->dtype) && (value->op == WVI_OP_DIVIDE || value->op == WVI_OP_RECIPROCAL));
}

static uint8_t value_of(const wvi_planner *p, wvi_step_list *out, wvi_use *use) {
  use = behind_views(p, use);
  const wvi_value *value = &p->values.at[use->value];
  if (use->exact != NO_STEP) return use->exact;
  if (may_keep_precision(value)) return use->step;
  return use->exact = emit(out, WVI_OP_NARROW, (wv_dtype)value->node->dtype, use->step);
}

/* Input i as its reader's operand type, but not yet rounded to it if it had to be cast. */
static uint8_t emit_input(const wvi_planner *p, wvi_step_list *out, const wvi_use *reader, int i) {
  const wvi_value *value = &p->values.at[reader->value];
  const wv_array *input = p->values.at[value->in[i]].node;
  const wv_dtype dtype = wvi_input_dtype(value, i);
  if (reader->in[i] == WVI_NONE) return emit_constant(out, input, dtype);
  uint8_t step = value_of(p, out, &p->uses.at[reader->in[i]]);
  if (input->dtype == dtype) return step;
  step = emit_cast(out, step, dtype);
  return wvi_is_half(dtype) && value->op != WVI_OP_CAST ? emit(out, WVI_OP_NARROW, dtype, step) : step;
}

/* Makes a sum a multiply-add if its argument i is a product that nothing else sees. That depends on the graph
 * alone, so every kernel that computes the sum does the same. */
static bool contract(const wvi_step_list *out, wvi_step *sum, int i, const wvi_value *product) {
  if (wvi_dtypes[product->node->dtype].kind != WVI_FLOAT || !may_keep_precision(product) ||
      (product->op != WVI_OP_MULTIPLY && product->op != WVI_OP_SQUARE))
    return false;
  const wvi_step *factors = &out->steps[sum->arg[i]];
  sum->op = WVI_OP_FMA;
  sum->arg[2] = sum->arg[1 - i];
  sum->arg[0] = factors->arg[0];
  sum->arg[1] = factors->arg[product->op == WVI_OP_MULTIPLY];
  return true;
}

static bool emit_partial_sum(const wvi_planner *p, wvi_step_list *out, wvi_use *use) {
  const wvi_value *sum = &p->values.at[use->value];
  use->step = emit_cast(out, emit_input(p, out, use, 0), (wv_dtype)sum->node->dtype);
  if (use->in[1] == WVI_NONE) return false;
  use->step = emit(out, WVI_OP_ADD, (wv_dtype)sum->node->dtype, use->step);
  out->steps[use->step].arg[1] = p->uses.at[use->in[1]].step;
  return contract(out, &out->steps[use->step], 0, &p->values.at[sum->in[0]]);
}

static uint8_t emit_pair(wvi_step_list *out, wvi_op op, uint8_t a, uint8_t b) {
  const uint8_t step = emit(out, op, (wv_dtype)out->steps[a].type, a);
  out->steps[step].arg[1] = b;
  return step;
}

/* By squaring. A negative power takes the reciprocal of its root, since the positive power may overflow where
 * it is only subnormal. */
static uint8_t emit_whole_power(wvi_step_list *out, uint8_t base, int exponent) {
  const wv_dtype type = (wv_dtype)out->steps[base].type;
  if (exponent == -1) return emit(out, WVI_OP_RECIPROCAL, type, base);
  const int bits = exponent < 0 ? -exponent : exponent;
  uint8_t power = base;
  for (int bit = 30 - __builtin_clz((unsigned)bits); bit >= 0; bit--) {
    const bool inverts = exponent < 0 && bit == 0;
    if (inverts) power = emit(out, WVI_OP_RECIPROCAL, type, power);
    power = emit(out, WVI_OP_SQUARE, type, power);
    if (bits >> bit & 1) power = emit_pair(out, inverts ? WVI_OP_DIVIDE : WVI_OP_MULTIPLY, power, base);
  }
  return power;
}

/* The exponent is -1.5, -0.5, 0.5 or 1.5. Unlike a root, a power drops the sign of -0 and of -infinity. */
static uint8_t emit_half_power(wvi_step_list *out, uint8_t given, int halves) {
  const wv_dtype type = (wv_dtype)out->steps[given].type;
  const uint8_t is_infinite = emit(out, WVI_OP_ISINF, WV_BOOL, given),
                size = emit(out, WVI_OP_ABS, type, given);
  const uint8_t base = emit(out, WVI_OP_WHERE, type, is_infinite);
  out->steps[base].arg[1] = size;
  out->steps[base].arg[2] = given;
  uint8_t power = emit(out, halves > 0 ? WVI_OP_SQRT : WVI_OP_RSQRT, type, base);
  if (halves == 3) power = emit_pair(out, WVI_OP_MULTIPLY, power, base);
  if (halves == -3) power = emit_whole_power(out, power, 3);
  return emit(out, WVI_OP_ABS, type, power);
}

/* The first of a fold's parts emits the steps of them all. */
static uint8_t emit_part(const wvi_planner *p, wvi_step_list *out, const wvi_use *use) {
  const wvi_value *value = &p->values.at[use->value];
  const wvi_use *first = wvi_fellow_part(p, use);
  const int part = wvi_node_part(value->node);
  if (first != use) return (uint8_t)(first->step - wvi_node_part(p->values.at[first->value].node) + part);
  uint8_t args[WV_MAX_PARTS] = {0};
  for (int i = 0; i < value->input_count && i < WV_MAX_PARTS; i++) args[i] = emit_input(p, out, use, i);
  for (int i = 0; i < value->input_count; i++) {
    wvi_step *step = &out->steps[emit(out, WVI_OP_COMBINE, wvi_input_dtype(value, i), args[i])];
    step->arg[1] = (uint8_t)i;
    step->slot = (uint8_t)out->combiner_count;
  }
  out->combining[out->combiner_count++] = value->node;
  return (uint8_t)(out->step_count - value->input_count + part);
}

/* Returns whether it left a step unused. */
static bool emit_use(const wvi_planner *p, wvi_step_list *out, wvi_use *use) {
  const wvi_value *value = &p->values.at[use->value];
  const wv_dtype dtype = (wv_dtype)value->node->dtype;
  bool exact = true, contracted = false;
  if (!use->computed) {
    use->step = emit_operand(out, WVI_OP_LOAD, dtype, 0, use);
  } else if (value->kind == WVI_VALUE_ROUTINE && wvi_is_row_scan(value->node)) {
    use->step = emit(out, wvi_scan_step(value->node), dtype, emit_input(p, out, use, 0));
    if (wvi_is_half(dtype)) use->step = emit(out, WVI_OP_NARROW, dtype, use->step);
  } else if (value->kind == WVI_VALUE_ROUTINE) {
    const wv_dtype indices = (wv_dtype)p->values.at[value->in[1]].node->dtype;
    const uint8_t index = emit_operand(out, WVI_OP_LOAD, indices, 0, &p->uses.at[use->in[1]]);
    use->step = emit_operand(out, WVI_OP_GATHER, dtype, index, use);
    out->gather_count++;
  } else if (use->partial_sum) {
    contracted = emit_partial_sum(p, out, use);
  } else if (value->op == WVI_OP_COMBINE) {
    use->step = emit_part(p, out, use);
  } else if (value->kind == WVI_VALUE_CONSTANT) {
    use->step = emit_constant(out, value->node, dtype);
  } else if (value->kind == WVI_VALUE_RANGE) {
    use->step = emit_operand(out, WVI_OP_INDEX, dtype, 0, use);
  } else if (wvi_halves_of(value)) {
    const uint8_t base = emit_input(p, out, use, 0);
    const int halves = wvi_halves_of(value);
    use->step = halves & 1 ? emit_half_power(out, base, halves) : emit_whole_power(out, base, halves / 2);
    exact = !wvi_is_half(dtype);
  } else if (!wvi_only_moves(value)) {
    uint8_t args[WVI_MAX_INPUTS] = {0};
    for (int i = 0; i < value->input_count && i < WVI_MAX_INPUTS; i++) args[i] = emit_input(p, out, use, i);
    use->step = value->op == WVI_OP_CAST ? args[0] : emit(out, (wvi_op)value->op, dtype, args[0]);
    if (value->op != WVI_OP_CAST) {
      wvi_step *step = &out->steps[use->step];
      step->arg[1] = args[1];
      step->arg[2] = args[2];
      if (value->node->low_precision) step->stored = WV_FLOAT16;
      for (int i = 0; value->op == WVI_OP_ADD && i < 2 && !contracted; i++) {
        const wvi_value *input = &p->values.at[value->in[i]];
        contracted = input->node->size == value->node->size && contract(out, step, i, input);
      }
    }
    /* An op that picks one of its rounded inputs needs no rounding itself. */
    const bool picks = value->op == WVI_OP_MAXIMUM || value->op == WVI_OP_MINIMUM ||
                       value->op == WVI_OP_MAX || value->op == WVI_OP_MIN ||
                       (value->op == WVI_OP_CAST && p->values.at[value->in[0]].node->dtype == dtype);
    exact = picks || !wvi_is_half(dtype);
  }
  use->exact = exact ? use->step : NO_STEP;
  return contracted;
}

static void drop_unused(wvi_step_list *out) {
  bool used[WVI_MAX_STEPS] = {false};
  for (int i = out->step_count - 1; i >= 0; i--) {
    const wvi_step *step = &out->steps[i];
    used[i] = used[i] || step->op == WVI_OP_STORE || step->op == WVI_OP_COMBINE;
    for (int a = 0; used[i] && a < wvi_ops[step->op].arity; a++) used[step->arg[a]] = true;
  }
  uint8_t moved_to[WVI_MAX_STEPS];
  int kept = 0;
  for (int i = 0; i < out->step_count; i++) {
    if (!used[i]) continue;
    wvi_step step = out->steps[i];
    for (int a = 0; a < wvi_ops[step.op].arity; a++) step.arg[a] = moved_to[step.arg[a]];
    moved_to[i] = (uint8_t)kept;
    out->steps[kept++] = step;
  }
  out->step_count = kept;
}

static void untype_copy(wvi_step_list *out) {
  wvi_step *load = &out->steps[out->gather_count], *store = load + 1;
  if (out->step_count != 2 + out->gather_count || !wvi_op_reads(load->op) || load->stored != store->stored)
    return;
  load->type = load->stored = store->type = store->stored = (uint8_t)wvi_bits_dtype((wv_dtype)load->stored);
}

void wvi_write_steps(wvi_planner *p, const wvi_group *g, wvi_step_list *out) {
  wvi_use *stored[WVI_MAX_OPERANDS];
  int store_count = 0;
  bool has_unused = false;
  out->step_count = out->operand_count = out->constant_count = out->combiner_count = out->gather_count = 0;
  for (int32_t i = g->uses; i != WVI_NONE; i = p->uses.at[i].next_in_group) {
    has_unused |= emit_use(p, out, &p->uses.at[i]);
    if (p->uses.at[i].stored) stored[store_count++] = &p->uses.at[i];
  }
  /* The store that founded the group, whose order the space has, comes first. A store rounds by itself. */
  while (store_count--) {
    wvi_use *use = stored[store_count];
    const wv_dtype dtype = (wv_dtype)p->values.at[use->value].node->dtype;
    (void)emit_operand(out, WVI_OP_STORE, dtype, behind_views(p, use)->step, use);
  }
  if (has_unused) drop_unused(out);
  untype_copy(out);
}
