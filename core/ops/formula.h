/* Shorthand for long formulas, in a function that has a wvi_call named `call`. */
#ifndef WEAVE_OPS_FORMULA_H
#define WEAVE_OPS_FORMULA_H

#include "core/ops/ops.h"
#include "core/ops/promote.h"

#define OP1(NAME, a) wvi_unary(call, WVI_OP_##NAME, a)
#define OP2(NAME, a, b) wvi_binary(call, WVI_OP_##NAME, a, b)
#define ADD(a, b) OP2(ADD, a, b)
#define SUB(a, b) OP2(SUBTRACT, a, b)
#define MUL(a, b) OP2(MULTIPLY, a, b)
#define DIV(a, b) OP2(DIVIDE, a, b)
#define NEG(a) OP1(NEGATIVE, a)
#define WHERE(condition, a, b) wvi_where(call, condition, a, b)

/* A weak scalar. */
#define NUM(value) wv_float(call.scope, value)

#endif
