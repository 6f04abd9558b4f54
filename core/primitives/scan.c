/* The descriptor of a scan. No rule divides by an element, so all are right at zeros, to any order. */
#include "backend/routines/scan.h"
#include "core/transforms/decompose.h"
#include "core/transforms/rules.h"

/* A state stands for the map from h to state[0] + state[1] h. */
static void no_change(wv_scope *s, wv_array **state, wv_dtype dtype, void *context) {
  (void)context;
  state[0] = wv_zeros(s, WV_NO_DIMS, dtype);
  state[1] = wv_ones(s, WV_NO_DIMS, dtype);
}

static void compose(wv_scope *s, wv_array **state, wv_array *const *later, void *context) {
  (void)context;
  state[0] = wv_add(s, later[0], wv_multiply(s, later[1], state[0]));
  state[1] = wv_multiply(s, later[1], state[1]);
}

/* h, where h is 0 at the start of the axis, and terms + factors h at each element gives h at the next. */
static wv_array *carried(wvi_call call, wv_array *terms, wv_array *factors, int axis, bool reverse) {
  const wv_operator affine = {call.name, 2, 2, no_change, NULL, compose, NULL};
  return wv_scan(call.scope, WV_ARRAYS(terms, factors), axis, reverse, false, &affine, NULL);
}

/* For each element, the sum of the g of the results that it is part of, each times the factors between. */
static wv_array *carried_back(wvi_call call, wv_array *g, wv_array *factors, const wvi_scan_params *scan) {
  wv_array *later = carried(call, scan->inclusive ? MUL(g, factors) : g, factors, scan->axis, !scan->reverse);
  return scan->inclusive ? ADD(g, later) : later;
}

/* Its transpose: for each result, the sum of the terms of its elements, each times the factors after it. */
static wv_array *carried_on(wvi_call call, wv_array *terms, wv_array *factors, const wvi_scan_params *scan) {
  wv_array *earlier = carried(call, terms, factors, scan->axis, scan->reverse);
  return scan->inclusive ? ADD(terms, MUL(factors, earlier)) : earlier;
}

/* The elements that tie for an extreme share each result, until a new extreme ends their run. */
static wv_array *extreme_rule(wvi_call call, wv_array *a, wv_array *g, const wvi_scan_params *scan,
                              bool forward) {
  const bool largest = scan->primitive == WVI_OP_MAXIMUM;
  wv_array *before = (largest ? wv_cummax : wv_cummin)(call.scope, a, scan->axis, scan->reverse, false);
  wv_array *extreme = wvi_binary(call, scan->primitive, before, a);
  wv_array *attains = wvi_attains(call, a, extreme), *goes_on = wvi_attains(call, before, extreme);
  wv_array *ones = wvi_cast(call, attains, wvi_dtypes[wv_dtype_of(g)].real);
  wv_array *ties = wv_stop_gradient(call.scope, OP2(MAXIMUM, carried_on(call, ones, goes_on, scan), NUM(1)));
  if (forward) return DIV(carried_on(call, WHERE(attains, g, NUM(0)), goes_on, scan), ties);
  return WHERE(attains, carried_back(call, DIV(g, ties), goes_on, scan), NUM(0));
}

/* g is a tangent if `forward`, and else a cotangent. */
static wv_array *derivative(const wvi_pullback *p, wv_array *g, bool forward) {
  const wvi_call call = p->call;
  const wvi_scan_params *scan = (const wvi_scan_params *)p->out->params;
  if (scan->primitive == WVI_OP_ADD)
    return wv_cumsum(call.scope, g, scan->axis, scan->reverse == forward, scan->inclusive);
  const wv_dtype working = wvi_working(p->out->dtype);
  wv_array *a = wvi_cast(call, p->in[0], working);
  g = wvi_cast(call, g, working);
  if (scan->primitive != WVI_OP_MULTIPLY) return extreme_rule(call, a, g, scan, forward);
  wv_array *before = wv_cumprod(call.scope, a, scan->axis, scan->reverse, false);
  return forward ? carried_on(call, MUL(before, g), a, scan) : MUL(before, carried_back(call, g, a, scan));
}

static wv_array *vjp(const wvi_pullback *p, int which) {
  (void)which;
  return derivative(p, p->cotangent, false);
}

static wv_array *jvp(const wvi_pushforward *p) { return derivative(&p->at, p->tangents[0], true); }

static wv_array *vmap(const wvi_batching *b) {
  wv_array *in[WV_MAX_PARTS];
  for (int i = 0; i < b->input_count; i++) in[i] = wvi_batched_input(b, i);
  wvi_scan_params *params = wvi_params_copy(b->node->params, sizeof *params);
  if (params) params->axis++;
  return wvi_batched_routine(b, (wvi_params *)params, in);
}

static int decomposed_parts(const wvi_params *base) {
  const wvi_scan_params *params = (const wvi_scan_params *)base;
  return params->primitive == WVI_OP_COMBINE ? wvi_combiner_of(&params->folding)->parts : 0;
}

static wvi_op scan_step(const wvi_params *base, int rank) {
  const wvi_scan_params *params = (const wvi_scan_params *)base;
  if (params->axis != rank - 1 || params->reverse || !params->inclusive) return WVI_OP_COUNT;
  switch (params->primitive) {
  case WVI_OP_ADD: return WVI_OP_CUMSUM;
  case WVI_OP_MULTIPLY: return WVI_OP_CUMPROD;
  case WVI_OP_MAXIMUM: return WVI_OP_CUMMAX;
  case WVI_OP_MINIMUM: return WVI_OP_CUMMIN;
  default: return WVI_OP_COUNT;
  }
}

const wvi_primitive wvi_scan_primitive = {
    .forms = {wvi_cpu_scan, wvi_gpu_scan},
    .scan_step = scan_step,
    .rules = &(const wvi_rules){.vjp = vjp,
                                .jvp = jvp,
                                .vmap = vmap,
                                .decomposed_parts = decomposed_parts,
                                .decompose = wvi_decompose_scan},
};
