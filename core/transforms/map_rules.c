/* The rules of the elementwise ops. In each, g is the cotangent, Y the result, and A and B the operands. */
#include <math.h>

#include "core/transforms/rules.h"

#define Y (p->out)
#define A wvi_operand_of(p, 0)
#define B wvi_operand_of(p, 1)
#define TIMES_I(a) MUL(a, wv_complex(call.scope, 0, 1))

static wv_array *one_less_square(wvi_call call, wv_array *a) { return MUL(SUB(NUM(1), a), ADD(NUM(1), a)); }

/* With the result's conjugate for `sign`, this gives a tangent. */
static wv_array *complex_sign(const wvi_pullback *p, wv_array *sign) {
  const wvi_call call = p->call;
  wv_array *turn = DIV(OP1(IMAG, MUL(p->cotangent, sign)), OP1(ABS, A));
  return WHERE(OP2(EQUAL, A, NUM(0)), NUM(0), MUL(turn, TIMES_I(OP1(CONJUGATE, sign))));
}

static wv_array *where_finite(wvi_call call, wv_array *a, wv_array *g) {
  if (!wvi_is_complex(wv_dtype_of(a))) return WHERE(OP1(ISFINITE, a), g, NUM(0));
  return ADD(WHERE(OP1(ISFINITE, OP1(REAL, a)), OP1(REAL, g), NUM(0)),
             TIMES_I(WHERE(OP1(ISFINITE, OP1(IMAG, a)), OP1(IMAG, g), NUM(0))));
}

/* The slope of the sigmoid, from its argument: the result has lost it by the time that it rounds to 1. */
static wv_array *logistic_slope(const wvi_pullback *p, wv_array *a) {
  const wvi_call call = p->call;
  const bool is_complex = wvi_is_complex(wv_dtype_of(a));
  /* The slope is even. The absolute value is the quicker way to the lower half, but it has no slope at 0. */
  wv_array *lower = WHERE(OP2(LESS, is_complex ? OP1(REAL, a) : a, NUM(0)), a, NEG(a));
  wv_array *small = OP1(SIGMOID, is_complex ? lower : wvi_with_gradient_of(call, NEG(OP1(ABS, a)), lower));
  if (!wvi_is_error(small)) small->low_precision = Y->low_precision;
  return MUL(small, SUB(NUM(1), small));
}

/* A power of two that brings the larger of two real numbers near 1, so that their squares are in range. */
static wv_array *common_scale(wvi_call call, wv_array *a, wv_array *b) {
  return wvi_as_constant(
      wvi_unary_as(call, WVI_OP_UNIT_SCALE, wv_dtype_of(a), OP2(MAXIMUM, OP1(ABS, a), OP1(ABS, b))));
}

/* a / (a^2 + b^2) for real numbers, but 0 at the origin and at infinity. */
static wv_array *over_squared_distance(wvi_call call, wv_array *a, wv_array *b) {
  wv_array *scale = common_scale(call, a, b);
  a = MUL(a, scale);
  wv_array *square = ADD(OP1(SQUARE, a), OP1(SQUARE, MUL(b, scale)));
  wv_array *vanishes = OP2(LOGICAL_OR, OP2(EQUAL, square, NUM(0)), OP1(ISINF, square));
  return MUL(DIV(WHERE(vanishes, NUM(0), a), WHERE(vanishes, NUM(1), square)), scale);
}

static wv_array *arctan_slope(wvi_call call, wv_array *a) {
  if (!wvi_is_complex(wv_dtype_of(a)))
    return over_squared_distance(call, wvi_number(call, 1, wv_dtype_of(a)), a);
  return DIV(OP1(RECIPROCAL, ADD(NUM(1), TIMES_I(a))), SUB(NUM(1), TIMES_I(a)));
}

static wv_array *arcsinh_slope(wvi_call call, wv_array *a) {
  wv_array *scale = common_scale(call, a, NUM(1));
  return MUL(scale, OP1(RSQRT, ADD(OP1(SQUARE, scale), OP1(SQUARE, MUL(a, scale)))));
}

static wv_array *bell(wvi_call call, wv_array *a) {
  return MUL(NUM(M_2_SQRTPI), OP1(EXP, NEG(OP1(SQUARE, a))));
}

/* a / hypot(a, b), but 0 at the origin. */
static wv_array *cosine_of(wvi_call call, wv_array *a, wv_array *b) {
  wv_array *scale = common_scale(call, a, b), *own = MUL(a, scale), *length = OP2(HYPOT, own, MUL(b, scale));
  return WHERE(OP1(ISINF, a), OP1(SIGN, a), DIV(own, WHERE(OP2(EQUAL, length, NUM(0)), NUM(1), length)));
}

/* The slope of lgamma. A negative argument is reflected, and a recurrence takes it up to where the asymptotic
 * series is as precise as the dtype. */
static wv_array *digamma(wvi_call call, wv_array *a) {
  /* The Bernoulli numbers B(2k), over 2k. */
  static const double series[] = {1. / 12, -1. / 120, 1. / 252, -1. / 240, 1. / 132, -691. / 32760, 1. / 12};
  const bool wide = wv_dtype_of(a) == WV_FLOAT64;
  const int shift = wide ? 10 : 5, terms = wide ? 7 : 3;
  wv_array *negative = OP2(LESS, a, NUM(0)), *x = WHERE(negative, SUB(NUM(1), a), a);
  wv_array *far = ADD(x, NUM(shift)), *inverse = OP1(RECIPROCAL, far), *square = OP1(SQUARE, inverse),
           *sum = NUM(0);
  for (int k = terms - 1; k >= 0; k--) sum = MUL(ADD(sum, NUM(series[k])), square);
  sum = ADD(sum, MUL(inverse, NUM(0.5)));
  for (int k = shift - 1; k >= 0; k--) sum = ADD(sum, OP1(RECIPROCAL, ADD(x, NUM(k))));
  wv_array *angle = MUL(WHERE(negative, SUB(a, OP1(ROUND, a)), NUM(0.25)), NUM(M_PI));
  return SUB(SUB(OP1(LOG, far), sum), WHERE(negative, DIV(NUM(M_PI), OP1(TAN, angle)), NUM(0)));
}

static wv_array *unary_rule(const wvi_pullback *p) {
  const wvi_call call = p->call;
  const bool is_complex = wvi_is_complex((wv_dtype)Y->operand_dtype);
  wv_array *g = p->cotangent;
  switch (Y->op) {
  case WVI_OP_CAST:
  case WVI_OP_REAL: return g;
  case WVI_OP_IMAG: return is_complex ? NEG(TIMES_I(g)) : NULL;
  case WVI_OP_CONJUGATE: return wvi_mirrored(call, g);
  case WVI_OP_ABS: return MUL(g, wvi_mirrored(call, OP1(SIGN, A)));
  case WVI_OP_NEGATIVE: return NEG(g);
  case WVI_OP_SIGN: return is_complex ? complex_sign(p, Y) : NULL;
  case WVI_OP_SQUARE: return MUL(MUL(g, NUM(2)), A);
  case WVI_OP_SQRT: return DIV(MUL(g, NUM(0.5)), Y);
  case WVI_OP_RSQRT: return MUL(MUL(g, NUM(-0.5)), DIV(Y, A));
  case WVI_OP_CBRT: return DIV(g, MUL(NUM(3), OP1(SQUARE, Y)));
  case WVI_OP_RECIPROCAL: return NEG(MUL(MUL(g, Y), Y));
  case WVI_OP_EXP: return MUL(g, Y);
  case WVI_OP_EXPM1: return MUL(g, OP1(EXP, A));
  case WVI_OP_LOG: return DIV(g, A);
  case WVI_OP_LOG2: return DIV(MUL(g, NUM(M_LOG2E)), A);
  case WVI_OP_LOG10: return DIV(MUL(g, NUM(M_LOG10E)), A);
  case WVI_OP_LOG1P: return DIV(g, ADD(NUM(1), A));
  case WVI_OP_SIN: return MUL(g, OP1(COS, A));
  case WVI_OP_COS: return NEG(MUL(g, OP1(SIN, A)));
  case WVI_OP_TAN: return MUL(g, ADD(NUM(1), OP1(SQUARE, Y)));
  case WVI_OP_ARCSIN: return MUL(g, OP1(RSQRT, one_less_square(call, A)));
  case WVI_OP_ARCCOS: return NEG(MUL(g, OP1(RSQRT, one_less_square(call, A))));
  case WVI_OP_ARCTAN: return MUL(g, arctan_slope(call, A));
  case WVI_OP_SINH: return MUL(g, OP1(COSH, A));
  case WVI_OP_COSH: return MUL(g, OP1(SINH, A));
  case WVI_OP_TANH: return MUL(g, MUL(NUM(4), logistic_slope(p, MUL(A, NUM(2)))));
  case WVI_OP_ARCSINH: return is_complex ? DIV(g, OP1(COSH, Y)) : MUL(g, arcsinh_slope(call, A));
  case WVI_OP_ARCCOSH:
    return is_complex ? DIV(g, OP1(SINH, Y))
                      : MUL(g, MUL(OP1(RSQRT, SUB(A, NUM(1))), OP1(RSQRT, ADD(A, NUM(1)))));
  case WVI_OP_ARCTANH: return DIV(g, one_less_square(call, A));
  case WVI_OP_ERF: return MUL(g, bell(call, A));
  case WVI_OP_ERFC: return NEG(MUL(g, bell(call, A)));
  case WVI_OP_ERFINV: return DIV(g, bell(call, Y));
  case WVI_OP_LGAMMA: return MUL(g, digamma(call, A));
  case WVI_OP_SIGMOID: return MUL(g, logistic_slope(p, A));
  case WVI_OP_FLOOR:
  case WVI_OP_CEIL:
  case WVI_OP_TRUNC:
  case WVI_OP_ROUND: return NULL;
  default: return wvi_no_rule(call, wvi_ops[Y->op].name);
  }
}

/* Each factor that may be infinite is replaced where it would meet a factor of 0. */
static wv_array *power_slope(const wvi_pullback *p, int which) {
  const wvi_call call = p->call;
  wv_array *a = A, *b = B, *is_zero = OP2(EQUAL, a, NUM(0));
  if (which == 1) return MUL(Y, OP1(LOG, WHERE(OP2(LOGICAL_OR, is_zero, OP2(EQUAL, Y, NUM(0))), NUM(1), a)));
  if (Y->halves > 3) {
    wv_array *product = OP2(POWER, a, SUB(b, NUM(1)));
    if (!wvi_is_error(product)) product->halves = (int8_t)(Y->halves - 2);
    return MUL(b, product);
  }
  wv_array *base = WHERE(OP2(LOGICAL_AND, is_zero, OP2(EQUAL, b, NUM(0))), NUM(1), a);
  wv_array *lower = OP2(POWER, base, SUB(b, NUM(1)));
  if (!wvi_is_complex(Y->dtype)) {
    /* An exponent this large is even, and so is the float nearest to the odd number below it. */
    wv_array *is_even = OP2(GREATER_EQUAL, OP1(ABS, b), NUM(Y->dtype == WV_FLOAT64 ? 0x1p53 : 0x1p24));
    lower = WHERE(OP2(LOGICAL_AND, is_even, OP2(LESS, a, NUM(0))), NEG(OP1(ABS, lower)), lower);
  }
  wv_array *slope = MUL(WHERE(OP2(LOGICAL_AND, OP1(ISINF, b), OP2(EQUAL, lower, NUM(0))), NUM(0), b), lower);
  /* The lower power of a tiny base may overflow though a small exponent would bring it back. */
  wv_array *overflows =
      OP2(LOGICAL_AND, OP1(ISINF, lower), OP2(LOGICAL_AND, OP1(ISFINITE, Y), OP1(LOGICAL_NOT, is_zero)));
  return WHERE(overflows, DIV(MUL(b, WHERE(overflows, Y, NUM(0))), WHERE(overflows, a, NUM(1))), slope);
}

/* A maximum or a minimum passes g to the operand that it chose, and half to each of two equal ones. */
static wv_array *if_chosen(const wvi_pullback *p, int which) {
  const wvi_call call = p->call;
  wv_array *own = wvi_operand_of(p, which), *other = wvi_operand_of(p, 1 - which), *g = p->cotangent;
  wv_array *loses = Y->op == WVI_OP_MAXIMUM ? OP2(LESS, own, other) : OP2(GREATER, own, other);
  return WHERE(loses, NUM(0), WHERE(OP2(EQUAL, own, other), MUL(g, NUM(0.5)), g));
}

/* a - b, but 0 for equal infinities. */
static wv_array *gap(wvi_call call, wv_array *a, wv_array *b) {
  return WHERE(OP2(LOGICAL_AND, OP2(EQUAL, a, b), OP1(ISINF, a)), NUM(0), SUB(a, b));
}

static wv_array *rule_of_several(const wvi_pullback *p, int which) {
  const wvi_call call = p->call;
  const bool first = which == 0;
  wv_array *g = p->cotangent;
  switch (Y->op) {
  case WVI_OP_ADD: return g;
  case WVI_OP_SUBTRACT: return first ? g : NEG(g);
  case WVI_OP_MULTIPLY: return MUL(g, first ? B : A);
  case WVI_OP_DIVIDE: return first ? DIV(g, B) : NEG(MUL(g, DIV(Y, B)));
  case WVI_OP_FLOOR_DIVIDE: return NULL;
  case WVI_OP_REMAINDER: return first ? g : NEG(MUL(g, OP2(FLOOR_DIVIDE, A, B)));
  case WVI_OP_POWER: return MUL(g, power_slope(p, which));
  case WVI_OP_MAXIMUM:
  case WVI_OP_MINIMUM: return if_chosen(p, which);
  case WVI_OP_ARCTAN2:
    return MUL(g, first ? over_squared_distance(call, B, A) : NEG(over_squared_distance(call, A, B)));
  case WVI_OP_LOGADDEXP: return MUL(g, OP1(SIGMOID, first ? gap(call, A, B) : gap(call, B, A)));
  case WVI_OP_HYPOT: return MUL(g, first ? cosine_of(call, A, B) : cosine_of(call, B, A));
  case WVI_OP_COPYSIGN: return first ? MUL(g, MUL(OP1(SIGN, A), OP1(SIGN, Y))) : NULL;
  case WVI_OP_NEXTAFTER: return first ? g : NULL;
  case WVI_OP_NAN_TO_NUM: return first ? where_finite(call, A, g) : NULL;
  case WVI_OP_WHERE:
    return first ? NULL : which == 1 ? WHERE(p->in[0], g, NUM(0)) : WHERE(p->in[0], NUM(0), g);
  default: return wvi_no_rule(call, wvi_ops[Y->op].name);
  }
}

/* Whether a rule takes several steps, any of which could overflow a 16-bit float or round its digits away. */
static bool has_steps(wvi_op op) {
  return (op >= WVI_OP_SQUARE && op <= WVI_OP_SIGMOID && op != WVI_OP_EXP) || op == WVI_OP_DIVIDE ||
         op == WVI_OP_REMAINDER || op == WVI_OP_POWER || op == WVI_OP_ARCTAN2 || op == WVI_OP_LOGADDEXP ||
         op == WVI_OP_HYPOT;
}

wv_array *wvi_map_rule(const wvi_pullback *p, int which) {
  const wvi_call call = p->call;
  wvi_pullback wide = *p;
  wv_array *in[2] = {NULL, NULL};
  if (wvi_is_half(Y->dtype) && has_steps(Y->op)) {
    for (int i = 0; i < p->input_count; i++) in[i] = wvi_cast(call, wvi_operand_of(p, i), WV_FLOAT32);
    wide.in = in;
    wide.out = p->input_count == 1 ? wvi_unary(call, Y->op, in[0]) : wvi_binary(call, Y->op, in[0], in[1]);
    wide.cotangent = wvi_cast(call, p->cotangent, WV_FLOAT32);
    WVI_CHECK_INPUTS(call, wide.out, wide.cotangent);
    wide.out->halves = Y->halves;
    wide.out->low_precision = Y->op == WVI_OP_TANH || Y->op == WVI_OP_SIGMOID;
  }
  return p->input_count == 1 ? unary_rule(&wide) : rule_of_several(&wide, which);
}

/* Whether its slope may be infinite or NaN at the edge of its domain. A gradient is kept from such a place by
 * choosing the argument, as in sqrt(where(x > 0, x, 0)). A tangent comes from the other side, as a zero. */
static bool has_edge(wvi_op op) {
  switch (op) {
  case WVI_OP_SQRT:
  case WVI_OP_CBRT:
  case WVI_OP_LOG:
  case WVI_OP_LOG2:
  case WVI_OP_LOG10:
  case WVI_OP_LOG1P:
  case WVI_OP_ARCSIN:
  case WVI_OP_ARCCOS:
  case WVI_OP_ARCCOSH:
  case WVI_OP_POWER: return true;
  default: return false;
  }
}

/* An elementwise op's Jacobian is diagonal, and so its own transpose: each rule above serves for tangents
 * too. Only the complex sign mixes the parts of a number in a way that is not. */
wv_array *wvi_map_jvp(const wvi_pushforward *forward) {
  wvi_pullback step = forward->at, *p = &step;
  const wvi_call call = p->call;
  const wv_dtype dtype = wvi_is_complex(Y->operand_dtype) ? Y->operand_dtype : Y->dtype;
  wv_array *sum = NULL;
  for (int i = 0; i < p->input_count; i++) {
    if (!forward->tangents[i]) continue;
    p->cotangent = wvi_cast(call, forward->tangents[i], dtype);
    const bool turns = Y->op == WVI_OP_SIGN && wvi_is_complex(dtype);
    wv_array *term = turns ? complex_sign(p, OP1(CONJUGATE, Y)) : wvi_map_rule(p, i);
    if (has_edge(Y->op))
      term = WHERE(OP2(LOGICAL_AND, OP2(EQUAL, p->cotangent, NUM(0)), OP1(ISNAN, term)), NUM(0), term);
    if (term) sum = wvi_accumulate(call, sum, term);
  }
  return sum;
}
