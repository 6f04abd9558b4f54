/* The rules of the folds. */
#include "core/transforms/rules.h"

/* The cotangent, with the folded axes there to broadcast along. */
static wv_array *cotangent_of_rows(const wvi_pullback *p) {
  int64_t shape[WV_MAX_DIMS];
  const int rank =
      wvi_reduced_shape(p->in[0], (wvi_reduction){.mask = p->out->axes, .keepdims = true}, shape);
  return p->out->rank == rank ? p->cotangent : wvi_reshape(p->call, p->cotangent, rank, shape);
}

/* The product of the other elements of each row, which takes no division and so is right at zeros too. */
static wv_array *product_rule(wvi_call call, wv_array *a, wv_array *g, wvi_reduction over) {
  for (int axis = 0; axis < wv_ndim(a); axis++) {
    if (!(over.mask >> axis & 1) || wv_dim(a, axis) == 1) continue;
    g = MUL(g,
            MUL(wv_cumprod(call.scope, a, axis, false, false), wv_cumprod(call.scope, a, axis, true, false)));
    a = wv_prod(call.scope, a, WV_DIMS(axis), true);
  }
  return g;
}

static wv_array *extreme_rule(wvi_call call, wvi_op op, wv_array *a, wv_array *g, wvi_reduction over) {
  /* The view keeps the planner from merging the new fold with the first, and storing it when that is. */
  const wv_dims shape = wv_shape(a);
  a = wvi_reshape(call, a, shape.n, shape.at);
  wv_array *attains = wvi_attains(call, a, wvi_fold(call, op, wv_dtype_of(a), a, over));
  const wv_dtype counting = wvi_dtypes[wvi_working(wv_dtype_of(a))].real;
  return WHERE(attains, DIV(g, wvi_fold(call, WVI_OP_SUM, counting, attains, over)), NUM(0));
}

/* The maximum counts as a constant here, as it does in the formulas that put it back. */
static wv_array *sum_exp_rule(const wvi_pullback *p, wv_array *g, wvi_reduction over) {
  const wvi_call call = p->call;
  wv_array *peak = wvi_as_constant(wvi_fold(call, WVI_OP_MAX, p->out->operand_dtype, p->in[0], over));
  wv_array *weights = OP1(EXP, wvi_binary_as(call, WVI_OP_SUBTRACT, p->out->dtype, p->in[0], peak));
  return WHERE(OP1(ISFINITE, peak), MUL(g, weights), NUM(0));
}

/* g times the result's slope by each element. */
static wv_array *weighted(const wvi_pullback *p, wv_array *g, wvi_reduction over) {
  const wvi_call call = p->call;
  wv_array *a = p->in[0];
  switch (p->out->op) {
  case WVI_OP_SUM: return wvi_broadcast(call, g, a->rank, wvi_shape(a));
  case WVI_OP_PROD: return product_rule(call, wvi_cast(call, a, p->out->dtype), g, over);
  case WVI_OP_MAX:
  case WVI_OP_MIN: return extreme_rule(call, p->out->op, wvi_operand_of(p, 0), g, over);
  case WVI_OP_SUM_EXP: return sum_exp_rule(p, g, over);
  default: return wvi_no_rule(call, wvi_ops[p->out->op].name);
  }
}

static wvi_reduction rows_of(const wvi_pullback *p) {
  return (wvi_reduction){p->out->axes, true, p->in[0]->size / p->out->size};
}

wv_array *wvi_fold_rule(const wvi_pullback *p, int which) {
  (void)which;
  return weighted(p, cotangent_of_rows(p), rows_of(p));
}

wv_array *wvi_fold_jvp(const wvi_pushforward *forward) {
  const wvi_pullback *p = &forward->at;
  if (p->out->op == WVI_OP_SUM) return wvi_linear_jvp(forward);
  const wv_dtype working = wvi_working(p->out->dtype);
  wv_array *terms = weighted(p, wvi_cast(p->call, forward->tangents[0], working), rows_of(p));
  return wvi_in_shape(p->call, wvi_fold(p->call, WVI_OP_SUM, working, terms, rows_of(p)), p->out->rank,
                      wvi_shape(p->out));
}
