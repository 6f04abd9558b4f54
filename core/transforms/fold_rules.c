/* The rules of the folds. */
#include "core/transforms/rules.h"

/* A fold's result or cotangent, with the folded axes there to broadcast along. */
static wv_array *as_rows(const wvi_pullback *p, wv_array *a) {
  int64_t shape[WV_MAX_DIMS];
  const int rank =
      wvi_reduced_shape(p->in[0], (wvi_reduction){.mask = p->out->axes, .keepdims = true}, shape);
  return p->out->rank == rank ? a : wvi_reshape(p->call, a, rank, shape);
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

static wv_array *extreme_rule(wvi_call call, wv_array *a, wv_array *extreme, wv_array *g,
                              wvi_reduction over) {
  wv_array *attains = wvi_attains(call, a, extreme);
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

wv_array *wvi_fold_rule(const wvi_pullback *p, int which) {
  const wvi_call call = p->call;
  wv_array *a = p->in[which], *g = as_rows(p, p->cotangent);
  const wvi_reduction over = {p->out->axes, true, a->size / p->out->size};
  switch (p->out->op) {
  case WVI_OP_SUM: return wvi_broadcast(call, wvi_cast(call, g, a->dtype), a->rank, wvi_shape(a));
  case WVI_OP_PROD: return product_rule(call, wvi_cast(call, a, p->out->dtype), g, over);
  case WVI_OP_MAX:
  case WVI_OP_MIN: return extreme_rule(call, wvi_operand_of(p, 0), as_rows(p, p->out), g, over);
  case WVI_OP_SUM_EXP: return sum_exp_rule(p, g, over);
  default: return wvi_no_rule(call, wvi_ops[p->out->op].name);
  }
}
