/* Activations, dropout and cross-entropy. */
#include <math.h>

#include "core/ops/composite.h"
#include "core/ops/formula.h"
#include "core/ops/index.h"
#include "core/ops/mixed.h"
#include "core/ops/nn.h"

/* Beyond this, every gate is 0 or 1 in any dtype. */
#define GATE_LIMIT 1024

wv_array *wv_relu(wv_scope *s, wv_array *a) {
  const wvi_call call = {s, "relu"};
  WVI_CHECK_INPUTS(call, a);
  WVI_REQUIRE(call, wvi_check_real(WV_ARRAYS(a)));
  wv_array *zero = a->unrounded && a->dtype != WV_BOOL ? wv_int(s, 0) : wvi_number(call, 0, a->dtype);
  return WHERE(OP2(LESS_EQUAL, a, zero), zero, a);
}

/* 1 + erf(u) is erfc(-u), which does not cancel where u is far below 0. */
static wv_array *normal_gate(wvi_call call, wv_array *x) {
  return MUL(NUM(0.5), OP1(ERFC, MUL(x, NUM(-M_SQRT1_2))));
}

/* (1 + tanh u) / 2 is sigmoid(2 u), which does not cancel where u is far below 0. */
static wv_array *tanh_gate(wvi_call call, wv_array *x) {
  const double slope = M_2_SQRTPI * M_SQRT2;
  return OP1(SIGMOID, MUL(x, ADD(MUL(OP1(SQUARE, x), NUM(0.044715 * slope)), NUM(slope))));
}

static wv_array *logistic_gate(wvi_call call, wv_array *x) { return OP1(SIGMOID, x); }

typedef enum { NORMAL, TANH, LOGISTIC } gate_kind;

/* a times gate(a), which goes from 0 to 1. The limits keep an infinity from meeting a zero, in the gradient
 * too. */
static wv_array *gated(wvi_call call, wv_array *const *arrays, wvi_options options) {
  static wv_array *(*const gates[])(wvi_call, wv_array *) = {
      [NORMAL] = normal_gate, [TANH] = tanh_gate, [LOGISTIC] = logistic_gate};
  wv_array *a = arrays[0];
  WVI_REQUIRE(call, wvi_check_real(WV_ARRAYS(a)));
  const bool exact = wvi_is_exact_scalar(a);
  wv_array *x = exact ? a : wvi_cast(call, a, wvi_working(a->dtype)),
           *bounded = OP2(MAXIMUM, x, NUM(-GATE_LIMIT));
  wv_array *clipped = OP2(MINIMUM, bounded, NUM(GATE_LIMIT));
  if (exact) return MUL(bounded, gates[options.choice](call, clipped));
  clipped = wvi_with_gradient_of(call, clipped, x);
  wv_array *opening = wvi_as_precise_as(a, gates[options.choice](call, clipped));
  return wvi_cast(call, wvi_with_gradient_of(call, MUL(bounded, opening), MUL(clipped, opening)),
                  wvi_floating(a->dtype));
}

static wv_array *activation(wvi_call call, wv_array *a, gate_kind gate) {
  return wvi_composite(call, gated, (wvi_options){.choice = gate}, wv_size(a), &a, 1);
}

wv_array *wv_gelu(wv_scope *s, wv_array *a) { return activation((wvi_call){s, "gelu"}, a, NORMAL); }
wv_array *wv_gelu_tanh(wv_scope *s, wv_array *a) { return activation((wvi_call){s, "gelu_tanh"}, a, TANH); }
wv_array *wv_silu(wv_scope *s, wv_array *a) { return activation((wvi_call){s, "silu"}, a, LOGISTIC); }

wv_array *wv_dropout(wv_scope *s, wv_array *key, wv_array *a, double rate) {
  WVI_DEFAULT_FLOATS;
  const wvi_call call = {s, "dropout"};
  WVI_CHECK_INPUTS(call, key, a);
  WVI_REQUIRE(call, wvi_check_real(WV_ARRAYS(a)));
  if (!(rate >= 0 && rate <= 1))
    return WVI_REFUSE(call, WV_ERR_ARGUMENT, "the rate is %g, not from 0 to 1", rate);
  if (key->dtype != WV_UINT64 || key->rank)
    return WVI_REFUSE(call, WV_ERR_ARGUMENT, "the key is %s of shape %s, not a uint64 without axes",
                      wv_dtype_name(key->dtype), WVI_SHAPE_TEXT(key));
  const wv_dtype dtype = wvi_floating(a->dtype);
  if (rate == 0) return wv_astype(s, a, dtype);
  wv_array *stays = wv_random_bernoulli(s, key, NUM(1 - rate), wv_shape(a));
  wv_array *scaled =
      wvi_binary_as(call, WVI_OP_MULTIPLY, wvi_working(dtype), a, NUM(rate < 1 ? 1 / (1 - rate) : 0));
  return wvi_cast(call, WHERE(stays, scaled, NUM(0)), dtype);
}

/* The sum over each row of the logits times their probabilities, of which a zero hides even an infinity. */
static wv_array *soft_loss(wvi_call call, wv_array *logits, wv_array *targets, wvi_reduction over) {
  const wv_dtype dtype = wvi_promote(logits, targets), working = wvi_working(dtype);
  wv_array *x = wvi_near_zero(call, logits, over, working), *logs = wv_log_softmax(call.scope, x, -1);
  logs = WHERE(OP2(LOGICAL_AND, OP1(ISINF, logs), OP2(EQUAL, targets, NUM(0))), NUM(0), logs);
  /* A logit's distance from the largest may overflow though its probability would bring it back. */
  wv_array *peak = wvi_fold(call, WVI_OP_MAX, working, x, (wvi_reduction){over.mask, true, over.count});
  wv_array *half_distance = SUB(MUL(peak, NUM(0.5)), MUL(x, NUM(0.5))), *terms = MUL(targets, NEG(logs));
  wv_array *rescued = WHERE(OP1(ISINF, logs), MUL(ADD(targets, targets), half_distance), terms);
  return wvi_cast(call, wvi_fold(call, WVI_OP_SUM, working, wvi_with_gradient_of(call, rescued, terms), over),
                  dtype);
}

/* The labels with a last axis of size 1, after a gather that only checks them. They are taken as unsigned, so
 * that a negative one does not count from the end. */
static wv_array *checked_labels(wvi_call call, wv_array *labels, const wv_array *logits) {
  wv_dtype dtype = labels->dtype;
  if (wvi_dtypes[dtype].kind == WVI_SIGNED) {
    if (!wvi_integer_fits(wv_dim(logits, -1), dtype)) labels = wvi_cast(call, labels, dtype = WV_INT64);
    labels = wv_view(call.scope, labels, dtype + (WV_UINT8 - WV_INT8));
  }
  wv_array *column = wv_expand_dims(call.scope, labels, WV_DIMS(-1));
  return wvi_gather(call, wvi_broadcast(call, column, logits->rank, wvi_shape(logits)), column, -1);
}

/* The right class is picked by comparison, so that one pass over the logits does everything, and the gradient
 * needs no scatter. */
static wv_array *label_loss(wvi_call call, wv_array *logits, wv_array *labels, wvi_reduction over) {
  const wv_dtype working = wvi_working(logits->dtype);
  wv_array *x = wvi_near_zero(call, logits, over, working), *classes = wvi_positions(call, 1, &over.count);
  wv_array *is_right =
      wvi_binary_as(call, WVI_OP_EQUAL, WV_INT64, checked_labels(call, labels, logits), classes);
  wv_array *right = wvi_fold(call, WVI_OP_SUM, working, WHERE(is_right, x, NUM(0)), over);
  wv_array *peak = wvi_as_constant(wvi_fold(call, WVI_OP_MAX, working, x, over));
  wv_array *total = WHERE(OP1(ISFINITE, peak), wvi_fold(call, WVI_OP_SUM_EXP, working, x, over), NUM(1));
  return wvi_cast(call, ADD(SUB(peak, right), OP1(LOG, total)), wvi_floating(logits->dtype));
}

wv_array *wv_cross_entropy(wv_scope *s, wv_array *logits, wv_array *targets) {
  const wvi_call call = {s, "cross_entropy"};
  WVI_CHECK_INPUTS(call, logits, targets);
  WVI_REQUIRE(call, wvi_check_real(WV_ARRAYS(logits, targets)));
  if (targets->dtype == WV_BOOL) return wvi_refuse_dtype(call, WV_BOOL);
  wvi_reduction over;
  WVI_REQUIRE(call, wvi_last_axis(logits, &over));
  over.keepdims = false;
  if (over.count == 0)
    return WVI_REFUSE(call, WV_ERR_SHAPE, "logits of shape %s have no classes", WVI_SHAPE_TEXT(logits));
  const bool soft = wvi_is_inexact(targets->dtype);
  bool fits = targets->rank == logits->rank - !soft;
  for (int d = 0; fits && d < targets->rank; d++) fits = wvi_shape(targets)[d] == wvi_shape(logits)[d];
  if (!fits)
    return WVI_REFUSE(call, WV_ERR_SHAPE, "%s of shape %s do not go with logits of shape %s",
                      soft ? "probabilities" : "labels", WVI_SHAPE_TEXT(targets), WVI_SHAPE_TEXT(logits));
  return soft ? soft_loss(call, logits, targets, over) : label_loss(call, logits, targets, over);
}
