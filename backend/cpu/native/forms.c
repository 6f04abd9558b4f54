#include "backend/cpu/native/forms.h"

#include "backend/cpu/native/loop.h"

#define LANE_BY_LANE_EFFORT 16 /* of compiling a scalar form */
#define MASK_EFFORT 3          /* a mask may have to change its width */
#define SHORT_EFFORT 3         /* an op of no more calls no function */
#define LONG_EFFORT 10         /* and one of no less has a polynomial, which is inlined */

static const char *scalar_form(int op, wv_dtype type) { return wvi_ops[op].forms[wvi_dtypes[type].kind]; }

static bool compares(int op) { return op >= WVI_OP_EQUAL && op <= WVI_OP_GREATER_EQUAL; }

static const char *float32_form(const wvi_step *step) {
  const bool low_precision = wvi_is_half(step->stored);
  switch (step->op) {
  case WVI_OP_NARROW:
    if (step->stored == WV_FLOAT16) return "narrow_f16(a)";
    return step->stage & WVI_SHORT_NAN ? "narrow_bf16_numbers(a)" : "narrow_bf16(a)";
  case WVI_OP_EXP: return low_precision ? "exp_anywhere(a, true)" : NULL;
  case WVI_OP_TANH: return low_precision ? "low_precision_tanh(a)" : NULL;
  case WVI_OP_DIVIDE: return low_precision ? "low_precision_divide(a, b)" : NULL;
  default: return NULL;
  }
}

static const char *float_form(int op, wv_dtype type) {
  switch (op) {
  case WVI_OP_NEGATIVE:
  case WVI_OP_SQUARE:
  case WVI_OP_RECIPROCAL:
  case WVI_OP_ISNAN:
  case WVI_OP_ADD:
  case WVI_OP_SUBTRACT:
  case WVI_OP_MULTIPLY:
  case WVI_OP_DIVIDE: return scalar_form(op, type);
  case WVI_OP_ABS: return "FN(magnitude)(a)";
  case WVI_OP_SQRT: return "FN(root)(a)";
  case WVI_OP_RSQRT: return "1 / FN(root)(a)";
  case WVI_OP_ISINF: return "FN(magnitude)(a) > FN(highest)";
  case WVI_OP_ISFINITE: return "FN(magnitude)(a) <= FN(highest)";
  case WVI_OP_MAXIMUM: return "FN(maximum)(a, b)";
  case WVI_OP_MINIMUM: return "FN(minimum)(a, b)";
  case WVI_OP_FMA: return "FN(multiply_add)(a, b, c)";
  case WVI_OP_POWER: return "FN(power_lanes)(a, b)";
#define MATH_FUNCTION(NAME, name, arity)                                                                     \
  case WVI_OP_##NAME:                                                                                        \
    return (arity) == 1 ? "FN(" #name "_lanes)(a)" : "FN(" #name "_lanes)(a, b)";
#include "backend/cpu/simd/math.def"
  default: return NULL;
  }
}

static const char *complex_form(int op, wv_dtype type) {
  switch (op) {
  case WVI_OP_REAL:
  case WVI_OP_EQUAL:
  case WVI_OP_NOT_EQUAL:
  case WVI_OP_IMAG: return scalar_form(op, type);
  case WVI_OP_NEGATIVE: return "(VECTOR){-a.re, -a.im}";
  case WVI_OP_CONJUGATE: return "(VECTOR){a.re, -a.im}";
  case WVI_OP_ADD: return "(VECTOR){a.re + b.re, a.im + b.im}";
  case WVI_OP_SUBTRACT: return "(VECTOR){a.re - b.re, a.im - b.im}";
  case WVI_OP_MULTIPLY: return "FN(multiply_lanes)(a, b)";
  case WVI_OP_DIVIDE: return "FN(divide_lanes)(a, b)";
  case WVI_OP_SQUARE: return "FN(multiply_lanes)(a, a)";
  case WVI_OP_ABS: return "REAL_FN(hypot_lanes)(a.re, a.im)";
  default: return NULL;
  }
}

/* Native code is compiled so that integers wrap. */
static const char *integer_form(int op, wv_dtype type) {
  switch (op) {
  case WVI_OP_NEGATIVE: return "-a";
  case WVI_OP_ADD: return "a + b";
  case WVI_OP_SUBTRACT: return "a - b";
  case WVI_OP_BITWISE_INVERT: return "~a";
  case WVI_OP_BITWISE_AND:
  case WVI_OP_BITWISE_OR:
  case WVI_OP_BITWISE_XOR: return scalar_form(op, type);
  default: return NULL;
  }
}

static const char *bool_form(int op) {
  switch (op) {
  case WVI_OP_LOGICAL_NOT:
  case WVI_OP_BITWISE_INVERT: return "~a";
  case WVI_OP_LOGICAL_AND:
  case WVI_OP_LOGICAL_OR:
  case WVI_OP_LOGICAL_XOR:
  case WVI_OP_BITWISE_AND:
  case WVI_OP_BITWISE_OR:
  case WVI_OP_BITWISE_XOR: return scalar_form(op, WV_BOOL);
  default: return NULL;
  }
}

static const char *cast_form(wv_dtype from, wv_dtype to) {
  if (wvi_is_complex(to) && wvi_dtypes[to].real == from) return "JOIN(complex_of_, T)(a)";
  return to == WV_BOOL && from != WV_BOOL && !wvi_is_complex(from) ? "a != 0" : NULL;
}

const char *wvi_vector_form(const wvi_step *steps, const wvi_step *step) {
  const wv_dtype type = wvi_form_type(steps, step);
  if (step->op == WVI_OP_CAST) return cast_form(type, step->type);
  if (type == WV_BOOL) return bool_form(step->op);
  if (step->op == WVI_OP_WHERE) return "FN(select)(a, b, c)";
  if (wvi_is_complex(type)) return complex_form(step->op, type);
  if (compares(step->op)) return scalar_form(step->op, type);
  if (!wvi_is_inexact(type)) return integer_form(step->op, type);
  const char *own = type == WV_FLOAT32 ? float32_form(step) : NULL;
  return own ? own : float_form(step->op, type);
}

/* The scalar forms of complex ops are left out, as GCC fuses their products and sums whatever it is told. */
bool wvi_has_native_form(const wvi_step *steps, const wvi_step *step) {
  const bool is_complex = wvi_is_complex(wvi_form_type(steps, step));
  switch (step->op) {
  case WVI_OP_WHERE:
  case WVI_OP_CAST:
  case WVI_OP_CAST_ODD:
  case WVI_OP_UNIT_SCALE: return true;
  case WVI_OP_NAN_TO_NUM: return !is_complex;
  default:
    return wvi_vector_form(steps, step) ||
           (wvi_op_in_table(step->op) && !is_complex && wvi_ops[step->op].effort <= SHORT_EFFORT);
  }
}

bool wvi_has_exact_scalar_form(const wvi_step *steps, const wvi_step *step) {
  if (wvi_is_complex(wvi_form_type(steps, step)) || !wvi_has_native_form(steps, step)) return false;
  switch (step->op) {
  case WVI_OP_DIVIDE: return !wvi_is_half(step->stored);
  case WVI_OP_SQRT:
  case WVI_OP_RSQRT:
  case WVI_OP_RECIPROCAL: return true;
  default: return !wvi_op_in_table(step->op) || wvi_ops[step->op].effort <= SHORT_EFFORT;
  }
}

int wvi_compile_effort(const wvi_step *steps, const wvi_step *step) {
  if (step->op < WVI_OP_CONSTANT && !wvi_vector_form(steps, step)) return LANE_BY_LANE_EFFORT;
  if (wvi_op_in_table(step->op) && !wvi_is_complex(step->type) && wvi_ops[step->op].effort >= LONG_EFFORT)
    return wvi_ops[step->op].effort / (step->type == WV_FLOAT64 ? 1 : 2);
  return step->type == WV_BOOL ? MASK_EFFORT : 1;
}
