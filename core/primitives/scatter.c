/* The descriptor of a scatter. */
#include "backend/routines/scatter.h"

#include "core/ops/index.h"
#include "core/transforms/decompose.h"
#include "core/transforms/rules.h"

static const wvi_scatter_params *params_of(const wvi_pullback *p) {
  return (const wvi_scatter_params *)p->out->params;
}

/* For each update, the element of a table that it goes to. */
static wv_array *at_targets(const wvi_pullback *p, wv_array *table) {
  return wvi_gather(p->call, table, p->in[1], params_of(p)->axis);
}

/* Another scatter to the same targets. */
static wv_array *scattered(const wvi_pullback *p, wvi_scatter_op op, wv_array *table, wv_array *updates) {
  return wvi_scatter(p->call, op, table, p->in[1], updates, params_of(p)->axis, params_of(p)->mode);
}

static wv_array *table_of(const wvi_pullback *p, double value, wv_dtype dtype) {
  return wvi_full(p->call, p->out->rank, wvi_shape(p->out), value, dtype);
}

/* Only the update that stays has a gradient. */
static wv_array *set_rule(const wvi_pullback *p, bool of_table) {
  const wvi_call call = p->call;
  if (of_table) return scattered(p, WVI_SCATTER_SET, p->cotangent, NUM(0));
  wv_array *g = at_targets(p, p->cotangent);
  if (wvi_is_error(g) || params_of(p)->mode == WV_SCATTER_EXCLUSIVE) return g;
  wv_array *numbers = wvi_positions(call, g->rank, wvi_shape(g));
  wv_array *last = scattered(p, WVI_SCATTER_SET, table_of(p, 0, WV_INT64), numbers);
  return WHERE(OP2(EQUAL, at_targets(p, last), numbers), g, NUM(0));
}

static wv_array *extreme_rule(const wvi_pullback *p, bool of_table) {
  const wvi_call call = p->call;
  wv_array *updates = wvi_cast(call, p->in[2], p->out->dtype);
  wv_array *extremes = scattered(p, params_of(p)->op, p->in[0], updates);
  wv_array *old_attains = wvi_attains(call, p->in[0], extremes);
  wv_array *update_attains = wvi_attains(call, updates, at_targets(p, extremes));
  wv_array *ties = scattered(p, WVI_SCATTER_ADD, wvi_cast(call, old_attains, WV_INT64), update_attains);
  wv_array *share = wvi_binary_as(call, WVI_OP_DIVIDE, wvi_working(p->out->dtype), p->cotangent, ties);
  return of_table ? WHERE(old_attains, share, NUM(0)) : WHERE(update_attains, at_targets(p, share), NUM(0));
}

/* The factors that are not zero can be divided out of their product. Of the zeros, a single other one is kept
 * as a factor, so that second derivatives are right too. */
static wv_array *product_rule(const wvi_pullback *p, bool of_table) {
  const wvi_call call = p->call;
  const wv_dtype working = wvi_working(p->out->dtype);
  wv_array *updates = wvi_cast(call, p->in[2], working), *ones = table_of(p, 1, working);
  if (of_table) return MUL(p->cotangent, scattered(p, WVI_SCATTER_PROD, ones, updates));
  wv_array *is_zero = OP2(EQUAL, updates, NUM(0));
  wv_array *factor = WHERE(is_zero, NUM(1), updates), *zero = WHERE(is_zero, updates, NUM(0));
  wv_array *product = scattered(p, WVI_SCATTER_PROD, wvi_cast(call, p->in[0], working), factor);
  wv_array *zero_count = at_targets(p, scattered(p, WVI_SCATTER_ADD, table_of(p, 0, WV_INT64), is_zero));
  wv_array *other_zeros = SUB(zero_count, is_zero);
  wv_array *other_zero =
      SUB(at_targets(p, scattered(p, WVI_SCATTER_ADD, table_of(p, 0, working), zero)), zero);
  wv_array *zeros_product =
      WHERE(other_zeros, WHERE(SUB(other_zeros, wv_int(call.scope, 1)), NUM(0), other_zero), NUM(1));
  return MUL(DIV(at_targets(p, MUL(p->cotangent, product)), factor), zeros_product);
}

static wv_array *vjp(const wvi_pullback *p, int which) {
  const bool of_table = which == 0;
  switch (params_of(p)->op) {
  case WVI_SCATTER_ADD: return of_table ? p->cotangent : at_targets(p, p->cotangent);
  case WVI_SCATTER_SET: return set_rule(p, of_table);
  case WVI_SCATTER_PROD: return product_rule(p, of_table);
  case WVI_SCATTER_MAX:
  case WVI_SCATTER_MIN: return extreme_rule(p, of_table);
  default: return wvi_no_rule(p->call, p->out->params->name);
  }
}

static wv_array *jvp(const wvi_pushforward *p) {
  const wvi_scatter_op op = params_of(&p->at)->op;
  return op == WVI_SCATTER_ADD || op == WVI_SCATTER_SET ? wvi_linear_jvp(p) : wvi_transposed_jvp(p);
}

/* Each example needs tables of its own. The other inputs broadcast. */
static wv_array *vmap(const wvi_batching *b) {
  const int parts = ((const wvi_scatter_params *)b->node->params)->parts;
  wv_array *in[WVI_MAX_ROUTINE_INPUTS];
  for (int i = 0; i < b->input_count; i++)
    in[i] = (parts > 1 ? i > parts : i == 0) ? wvi_batched_input(b, i) : wvi_broadcastable_input(b, i);
  wvi_scatter_params *params = wvi_params_copy(b->node->params, sizeof *params);
  if (params) params->axis++;
  return wvi_batched_routine(b, (wvi_params *)params, in);
}

static int decomposed_parts(const wvi_params *base) {
  const wvi_scatter_params *params = (const wvi_scatter_params *)base;
  return params->op == WVI_SCATTER_CUSTOM ? params->parts : 0;
}

static const wvi_rules rules = {.vjp = vjp,
                                .jvp = jvp,
                                .vmap = vmap,
                                .indices = 1 << 1,
                                .decomposed_parts = decomposed_parts,
                                .decompose = wvi_decompose_scatter};

const wvi_primitive wvi_scatter_primitive = {
    .forms = {wvi_cpu_scatter, wvi_gpu_scatter},
    .rules = &rules,
    .checks_indices = true,
    .sparse = {.table = WVI_OUTPUT, .moved = 1},
};
