/* The descriptors of attention and of its gradient. The gradients of queries, keys and values are one more
 * routine. All else, which is a mask's gradient, tangents and higher derivatives, comes from that routine's
 * formula, and so stores the scores. */
#include "core/ops/attention.h"

#include <math.h>

#include "core/ops/matmul.h"
#include "core/transforms/rules.h"

enum { FORWARD_MASK = 3 };

static wv_array *if_finite(wvi_call call, wv_array *a) { return WHERE(OP1(ISFINITE, a), a, NUM(0)); }

static wv_array *transposed(wvi_call call, wv_array *a) { return wv_swapaxes(call.scope, a, -1, -2); }

/* The same rows, dealt out to as many heads as `like` has. */
static wv_array *in_heads_of(wvi_call call, wv_array *a, const wv_array *like) {
  if (wvi_is_error(a) || a->rank == 2) return a;
  wv_dims shape = wv_shape(a);
  shape.at[shape.n - 3] = wvi_size_at(like, -3);
  shape.at[shape.n - 2] = wvi_size_at(a, -3) * wvi_size_at(a, -2) / wvi_size_at(like, -3);
  return wvi_in_shape(call, a, shape.n, shape.at);
}

/* Rows of the queries' heads, times their groups' matrices. */
static wv_array *by_groups(wvi_call call, wv_array *rows, wv_array *shared) {
  WVI_CHECK_INPUTS(call, rows, shared);
  return in_heads_of(
      call, wvi_matmul(call, in_heads_of(call, rows, shared), shared, wvi_working(rows->dtype)), rows);
}

/* Whether each pair takes part. */
static wv_array *seen_pairs(wvi_call call, const wvi_attention_params *params, wv_array *const *in,
                            wv_array *mask) {
  const int64_t m = wvi_size_at(in[WVI_IN_QUERIES], -2), n = wvi_size_at(in[WVI_IN_KEYS], -2);
  wv_array *last =
      ADD(wvi_positions(call, 2, (int64_t[]){m, 1}), wv_int(call.scope, params->causal ? n - m : n));
  wv_array *seen = OP2(LESS_EQUAL, wvi_positions(call, 1, &n), last);
  if (!mask) return seen;
  return OP2(LOGICAL_AND, seen, mask->dtype == WV_BOOL ? mask : OP2(NOT_EQUAL, mask, NUM(-INFINITY)));
}

/* The gradient of queries, keys, values or mask, from the operands of the backward routine. An infinity or a
 * NaN is kept out of the products, where it would reach hidden pairs. It spoils the rows that do see it by
 * way of their dots. */
static wv_array *gradient_formula(wvi_call call, const wvi_params *base, wv_array *const *in, int which) {
  const wvi_attention_params *params = (const wvi_attention_params *)base;
  const wv_dtype working = wvi_working(in[WVI_IN_QUERIES]->dtype);
  wv_array *queries = if_finite(call, in[WVI_IN_QUERIES]), *keys = if_finite(call, in[WVI_IN_KEYS]);
  wv_array *mask = params->has_mask ? in[WVI_IN_MASK] : NULL;
  wv_array *g = if_finite(call, in[WVI_IN_COTANGENT]), *seen = seen_pairs(call, params, in, mask);
  wv_array *scores = MUL(by_groups(call, queries, transposed(call, keys)), NUM(params->scale));
  if (mask && mask->dtype != WV_BOOL) scores = ADD(scores, mask);
  wv_array *weights = wv_softmax(call.scope, WHERE(seen, scores, NUM(-INFINITY)), -1);
  weights = WHERE(seen, MUL(weights, WHERE(OP1(ISFINITE, in[WVI_IN_DOTS]), NUM(1), NUM(NAN))), NUM(0));
  wv_array *pairs = weights;
  if (which != WVI_IN_VALUES) {
    wv_array *by_weights = by_groups(call, g, transposed(call, if_finite(call, in[WVI_IN_VALUES])));
    by_weights = WHERE(seen, by_weights, NUM(0)); /* a hidden one may have overflowed */
    wv_array *mean = wv_sum(call.scope, MUL(weights, by_weights), WV_DIMS(-1), true);
    pairs = WHERE(seen, MUL(weights, SUB(by_weights, mean)), NUM(0));
    if (which == FORWARD_MASK) return pairs;
    pairs = MUL(pairs, NUM(params->scale));
  }
  if (which == WVI_IN_QUERIES) return by_groups(call, pairs, keys);
  return wvi_matmul(call, transposed(call, in_heads_of(call, pairs, in[WVI_IN_KEYS])),
                    in_heads_of(call, which == WVI_IN_KEYS ? queries : g, in[WVI_IN_KEYS]), working);
}

static wv_array *decompose(wvi_call call, const wvi_params *params, wv_array *const *in, int output) {
  return wvi_cast(call, gradient_formula(call, params, in, output), in[WVI_IN_QUERIES]->dtype);
}

static int decomposed_parts(const wvi_params *params) { return (void)params, 1; }

static wv_array *statistics_of(const wvi_pullback *p) {
  if (p->routine) return wvi_output(p->call, p->routine, 1);
  wv_array *statistics = NULL;
  (void)wvi_attention_node(p->call, wvi_params_copy(p->out->params, sizeof(wvi_attention_params)), p->in,
                           &statistics);
  return statistics;
}

/* The backward routine's first output. */
static wv_array *backward(const wvi_pullback *p, wv_array **in) {
  wv_output outputs[3];
  wv_array *results[3];
  for (int i = 0; i < 3; i++) outputs[i] = (wv_output){.shape = wv_shape(in[i]), .dtype = p->out->dtype};
  in[WVI_IN_STATISTICS] = statistics_of(p);
  return wvi_routine_outputs(p->call, &wvi_attention_gradient_primitive,
                             wvi_params_copy(p->out->params, sizeof(wvi_attention_params)), outputs, 3, in,
                             WVI_IN_MASK + (in[WVI_IN_MASK] != NULL), results);
}

static wv_array *vjp(const wvi_pullback *p, int which) {
  const wvi_call call = p->call;
  if (p->out->output_number || !p->in[WVI_IN_KEYS]->size) return NULL;
  if (!*p->shared || which == FORWARD_MASK) {
    wv_array *in[WVI_ATTENTION_OPERANDS] = {p->in[WVI_IN_QUERIES], p->in[WVI_IN_KEYS], p->in[WVI_IN_VALUES],
                                            p->cotangent};
    in[WVI_IN_DOTS] = wvi_as_constant(
        wv_sum(call.scope, wvi_widening_product(call, p->out, p->cotangent), WV_DIMS(-1), true));
    in[WVI_IN_MASK] = p->input_count > FORWARD_MASK ? p->in[FORWARD_MASK] : NULL;
    if (which == FORWARD_MASK) return gradient_formula(call, p->out->params, in, which);
    *p->shared = backward(p, in);
  }
  WVI_CHECK_INPUTS(call, *p->shared);
  return wvi_output(call, (*p->shared)->inputs[0], which);
}

static wv_array *jvp(const wvi_pushforward *p) {
  return p->at.out->output_number ? NULL : wvi_transposed_jvp(p);
}

const wvi_primitive wvi_attention_primitive = {
    .forms = {wvi_cpu_attention, wvi_gpu_attention},
    .rules = &(
        const wvi_rules){.vjp = vjp, .jvp = jvp, .vmap = wvi_leading_axis_vmap, .indices = 1 << FORWARD_MASK},
};

const wvi_primitive wvi_attention_gradient_primitive = {
    .forms = {wvi_cpu_attention, wvi_gpu_attention},
    .rules = &(const wvi_rules){.vmap = wvi_leading_axis_vmap,
                                .indices = 1 << WVI_IN_MASK,
                                .decomposed_parts = decomposed_parts,
                                .decompose = decompose},
};
