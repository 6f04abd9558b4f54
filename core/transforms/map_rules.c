/* The rules of the elementwise ops. In each, g is the cotangent, Y the result, and A and B the operands. */
#include <math.h>

#include "core/transforms/rules.h"

#define Y (p->out)
#define A wvi_operand_of(p, 0)
#define B wvi_operand_of(p, 1)
#define TIMES_I(a) MUL(a, wv_complex(call.scope, 0, 1))

static wv_array *one_less_square(wvi_call call, wv_array *a) { return MUL(SUB(NUM(1), a), ADD(NUM(1), a)); }

static wv_array *complex_sign(const wvi_pullback *p) {
  const wvi_call call = p->call;
  wv_array *turn = DIV(OP1(IMAG, MUL(p->cotangent, Y)), OP1(ABS, A));
  return WHERE(OP2(EQUAL, A, NUM(0)), NUM(0), MUL(turn, TIMES_I(OP1(CONJUGATE, Y))));
}

static wv_array *where_finite(wvi_call call, wv_array *a, wv_array *g) {
  if (!wvi_is_complex(wv_dtype_of(a))) return WHERE(OP1(ISFINITE, a), g, NUM(0));
  return ADD(WHERE(OP1(ISFINITE, OP1(REAL, a)), OP1(REAL, g), NUM(0)),
             TIMES_I(WHERE(OP1(ISFINITE, OP1(IMAG, a)), OP1(IMAG, g), NUM(0))));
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
  case WVI_OP_SIGN: return is_complex ? complex_sign(p) : NULL;
  case WVI_OP_SQUARE: return MUL(MUL(g, NUM(2)), A);
  case WVI_OP_SQRT: return DIV(MUL(g, NUM(0.5)), Y);
  case WVI_OP_RSQRT: return MUL(MUL(g, NUM(-0.5)), DIV(Y, A));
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
  case WVI_OP_ARCTAN: return DIV(g, ADD(NUM(1), OP1(SQUARE, A)));
  case WVI_OP_SINH: return MUL(g, OP1(COSH, A));
  case WVI_OP_COSH: return MUL(g, OP1(SINH, A));
  case WVI_OP_TANH: return MUL(g, one_less_square(call, Y));
  case WVI_OP_ARCSINH: return DIV(g, OP1(COSH, Y));
  case WVI_OP_ARCCOSH: return DIV(g, OP1(SINH, Y));
  case WVI_OP_ARCTANH: return DIV(g, one_less_square(call, A));
  case WVI_OP_ERF: return MUL(g, MUL(NUM(M_2_SQRTPI), OP1(EXP, NEG(OP1(SQUARE, A)))));
  case WVI_OP_SIGMOID: return MUL(g, MUL(Y, SUB(NUM(1), Y)));
  case WVI_OP_FLOOR:
  case WVI_OP_CEIL:
  case WVI_OP_TRUNC:
  case WVI_OP_ROUND: return NULL;
  default: return wvi_no_rule(call, wvi_ops[Y->op].name);
  }
}

/* A base of 0 is taken as 1 where a factor of 0 would otherwise meet an infinite one. */
static wv_array *power_slope(const wvi_pullback *p, int which) {
  const wvi_call call = p->call;
  wv_array *a = A, *b = B, *is_zero = OP2(EQUAL, a, NUM(0));
  if (which == 1) return MUL(Y, OP1(LOG, WHERE(is_zero, NUM(1), a)));
  wv_array *base = WHERE(OP2(LOGICAL_AND, is_zero, OP2(EQUAL, b, NUM(0))), NUM(1), a);
  return MUL(b, OP2(POWER, base, SUB(b, NUM(1))));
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

wv_array *wvi_map_rule(const wvi_pullback *p, int which) {
  if (p->input_count == 1) return unary_rule(p);
  const wvi_call call = p->call;
  const bool first = which == 0;
  wv_array *g = p->cotangent;
  switch (Y->op) {
  case WVI_OP_ADD: return g;
  case WVI_OP_SUBTRACT: return first ? g : NEG(g);
  case WVI_OP_MULTIPLY: return MUL(g, first ? B : A);
  case WVI_OP_DIVIDE: return first ? DIV(g, B) : NEG(MUL(DIV(g, B), Y));
  case WVI_OP_FLOOR_DIVIDE: return NULL;
  case WVI_OP_REMAINDER: return first ? g : NEG(MUL(g, OP2(FLOOR_DIVIDE, A, B)));
  case WVI_OP_POWER: return MUL(g, power_slope(p, which));
  case WVI_OP_MAXIMUM:
  case WVI_OP_MINIMUM: return if_chosen(p, which);
  case WVI_OP_ARCTAN2: return MUL(g, DIV(first ? B : NEG(A), ADD(OP1(SQUARE, A), OP1(SQUARE, B))));
  case WVI_OP_LOGADDEXP: return MUL(g, OP1(SIGMOID, first ? gap(call, A, B) : gap(call, B, A)));
  case WVI_OP_NAN_TO_NUM: return first ? where_finite(call, A, g) : NULL;
  case WVI_OP_WHERE:
    return first ? NULL : which == 1 ? WHERE(p->in[0], g, NUM(0)) : WHERE(p->in[0], NUM(0), g);
  default: return wvi_no_rule(call, wvi_ops[Y->op].name);
  }
}
