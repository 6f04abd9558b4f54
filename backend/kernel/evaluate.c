#include "backend/kernel/evaluate.h"

#include <string.h>

#include "backend/kernel/scalar.h"

#define TEMPLATE "backend/kernel/forms.inc"
#include "backend/kernel/each_type.inc"

#define OP(NAME, name, arity, operands, result, ...)                                                         \
  case WVI_OP_##NAME:                                                                                        \
    memcpy(&out, (RESULT_##result[]){FN(op_##name)(x, y)}, sizeof(RESULT_##result));                         \
    break;

#define T b8
#include "backend/kernel/evaluate.inc"
#define T i64
#include "backend/kernel/evaluate.inc"
#define T f64
#include "backend/kernel/evaluate.inc"
#define T c128
#include "backend/kernel/evaluate.inc"

wvi_scalar wvi_evaluate(wvi_op op, wv_dtype dtype, wvi_scalar a, wvi_scalar b) {
  switch (dtype) {
  case WV_BOOL: return evaluate_b8(op, a, b);
  case WV_INT64: return evaluate_i64(op, a, b);
  case WV_FLOAT64: return evaluate_f64(op, a, b);
  default: return evaluate_c128(op, a, b);
  }
}
