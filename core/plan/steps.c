#include "core/plan/steps.h"

#include "backend/kernel/emit.h"
#include "core/plan/instance.h"

#define NO_STEP UINT8_MAX

static uint8_t emit(wvi_step_list *out, wvi_op op, wv_dtype dtype, uint8_t a) {
  return wvi_emit(out->steps, &out->step_count, op, dtype, a);
}

static uint8_t emit_operand(wvi_step_list *out, wvi_op op, wv_dtype dtype, uint8_t a,
                            const wvi_instance *instance) {
  const uint8_t step = emit(out, op, dtype, a);
  out->steps[step].slot = (uint8_t)out->operand_count;
  out->operands[out->operand_count++] = instance;
  return step;
}

static uint8_t emit_constant(wvi_step_list *out, const wv_array *node, wv_dtype dtype) {
  const uint8_t step = emit(out, WVI_OP_CONSTANT, (wv_dtype)wvi_dtypes[dtype].compute, 0);
  out->steps[step].slot = (uint8_t)out->constant_count;
  out->constants[out->constant_count++] = (wvi_constant_use){.source = node->entry, .dtype = dtype};
  return step;
}

static uint8_t emit_cast(wvi_step_list *out, uint8_t step, wv_dtype to) {
  return wvi_emit_cast(out->steps, &out->step_count, step, to);
}

/* The instance that really holds a value: a view only passes on its base's. */
static wvi_instance *behind_views(const wvi_planner *p, wvi_instance *instance) {
  while (instance->computed && wvi_only_moves(&p->entries.at[instance->entry]))
    instance = &p->instances.at[instance->in[0]];
  return instance;
}

static bool may_keep_precision(const wvi_entry *entry) {
  /* A cast is asked for to round. A 16-bit quotient may be approximate until it is rounded. */
  return !entry->rounded && !entry->must_store && entry->op != WVI_OP_CAST &&
         !(wvi_is_half(entry->node->dtype) && (entry->op == WVI_OP_DIVIDE || entry->op == WVI_OP_RECIPROCAL));
}

static uint8_t value_of(const wvi_planner *p, wvi_step_list *out, wvi_instance *instance) {
  instance = behind_views(p, instance);
  const wvi_entry *entry = &p->entries.at[instance->entry];
  if (instance->exact != NO_STEP) return instance->exact;
  if (may_keep_precision(entry)) return instance->step;
  return instance->exact = emit(out, WVI_OP_NARROW, (wv_dtype)entry->node->dtype, instance->step);
}

/* Input i as its reader's operand type, but not yet rounded to it if it had to be cast. */
static uint8_t emit_input(const wvi_planner *p, wvi_step_list *out, const wvi_instance *reader, int i) {
  const wvi_entry *entry = &p->entries.at[reader->entry];
  const wv_array *input = p->entries.at[entry->in[i]].node;
  const wv_dtype dtype = wvi_input_dtype(entry, i);
  if (reader->in[i] == WVI_NONE) return emit_constant(out, input, dtype);
  uint8_t step = value_of(p, out, &p->instances.at[reader->in[i]]);
  if (input->dtype == dtype) return step;
  step = emit_cast(out, step, dtype);
  return wvi_is_half(dtype) && entry->op != WVI_OP_CAST ? emit(out, WVI_OP_NARROW, dtype, step) : step;
}

/* Makes a sum a multiply-add if its argument i is a product that nothing else sees. That depends on the graph
 * alone, so every kernel that computes the sum does the same. */
static bool contract(const wvi_step_list *out, wvi_step *sum, int i, const wvi_entry *product) {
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

static bool emit_partial_sum(const wvi_planner *p, wvi_step_list *out, wvi_instance *instance) {
  const wvi_entry *sum = &p->entries.at[instance->entry];
  instance->step = emit_cast(out, emit_input(p, out, instance, 0), (wv_dtype)sum->node->dtype);
  if (instance->in[1] == WVI_NONE) return false;
  instance->step = emit(out, WVI_OP_ADD, (wv_dtype)sum->node->dtype, instance->step);
  out->steps[instance->step].arg[1] = p->instances.at[instance->in[1]].step;
  return contract(out, &out->steps[instance->step], 0, &p->entries.at[sum->in[0]]);
}

/* The first of a fold's parts emits the steps of them all. */
static uint8_t emit_part(const wvi_planner *p, wvi_step_list *out, const wvi_instance *instance) {
  const wvi_entry *entry = &p->entries.at[instance->entry];
  const wvi_instance *first = wvi_fellow_part(p, instance);
  const int part = wvi_node_part(entry->node);
  if (first != instance)
    return (uint8_t)(first->step - wvi_node_part(p->entries.at[first->entry].node) + part);
  uint8_t args[WV_MAX_PARTS] = {0};
  for (int i = 0; i < entry->input_count && i < WV_MAX_PARTS; i++) args[i] = emit_input(p, out, instance, i);
  for (int i = 0; i < entry->input_count; i++) {
    wvi_step *step = &out->steps[emit(out, WVI_OP_COMBINE, wvi_input_dtype(entry, i), args[i])];
    step->arg[1] = (uint8_t)i;
    step->slot = (uint8_t)out->combiner_count;
  }
  out->combining[out->combiner_count++] = entry->node;
  return (uint8_t)(out->step_count - entry->input_count + part);
}

/* Returns whether it left a step unused. */
static bool emit_instance(const wvi_planner *p, wvi_step_list *out, wvi_instance *instance) {
  const wvi_entry *entry = &p->entries.at[instance->entry];
  const wv_dtype dtype = (wv_dtype)entry->node->dtype;
  bool exact = true, contracted = false;
  if (!instance->computed) {
    instance->step = emit_operand(out, WVI_OP_LOAD, dtype, 0, instance);
  } else if (entry->kind == WVI_ENTRY_ROUTINE) {
    const wv_dtype indices = (wv_dtype)p->entries.at[entry->in[1]].node->dtype;
    const uint8_t index = emit_operand(out, WVI_OP_LOAD, indices, 0, &p->instances.at[instance->in[1]]);
    instance->step = emit_operand(out, WVI_OP_GATHER, dtype, index, instance);
    out->gather_count++;
  } else if (instance->partial_sum) {
    contracted = emit_partial_sum(p, out, instance);
  } else if (entry->op == WVI_OP_COMBINE) {
    instance->step = emit_part(p, out, instance);
  } else if (entry->kind == WVI_ENTRY_CONSTANT) {
    instance->step = emit_constant(out, entry->node, dtype);
  } else if (entry->kind == WVI_ENTRY_RANGE) {
    instance->step = emit_operand(out, WVI_OP_INDEX, dtype, 0, instance);
  } else if (!wvi_only_moves(entry)) {
    uint8_t args[WVI_MAX_INPUTS] = {0};
    for (int i = 0; i < entry->input_count && i < WVI_MAX_INPUTS; i++)
      args[i] = emit_input(p, out, instance, i);
    instance->step = entry->op == WVI_OP_CAST ? args[0] : emit(out, (wvi_op)entry->op, dtype, args[0]);
    if (entry->op != WVI_OP_CAST) {
      wvi_step *step = &out->steps[instance->step];
      step->arg[1] = args[1];
      step->arg[2] = args[2];
      if (entry->node->low_precision) step->stored = WV_FLOAT16;
      for (int i = 0; entry->op == WVI_OP_ADD && i < 2 && !contracted; i++) {
        const wvi_entry *input = &p->entries.at[entry->in[i]];
        contracted = input->node->size == entry->node->size && contract(out, step, i, input);
      }
    }
    /* An op that picks one of its rounded inputs needs no rounding itself. */
    const bool picks = entry->op == WVI_OP_MAXIMUM || entry->op == WVI_OP_MINIMUM ||
                       entry->op == WVI_OP_MAX || entry->op == WVI_OP_MIN ||
                       (entry->op == WVI_OP_CAST && p->entries.at[entry->in[0]].node->dtype == dtype);
    exact = picks || !wvi_is_half(dtype);
  }
  instance->exact = exact ? instance->step : NO_STEP;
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
  wvi_instance *stored[WVI_MAX_OPERANDS];
  int store_count = 0;
  bool has_unused = false;
  out->step_count = out->operand_count = out->constant_count = out->combiner_count = out->gather_count = 0;
  for (int32_t i = g->instances; i != WVI_NONE; i = p->instances.at[i].next_in_group) {
    has_unused |= emit_instance(p, out, &p->instances.at[i]);
    if (p->instances.at[i].stored) stored[store_count++] = &p->instances.at[i];
  }
  /* The store that founded the group, whose order the space has, comes first. A store rounds by itself. */
  while (store_count--) {
    wvi_instance *instance = stored[store_count];
    const wv_dtype dtype = (wv_dtype)p->entries.at[instance->entry].node->dtype;
    (void)emit_operand(out, WVI_OP_STORE, dtype, behind_views(p, instance)->step, instance);
  }
  if (has_unused) drop_unused(out);
  untype_copy(out);
}
