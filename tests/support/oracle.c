/* Type rules, the ops that mean the same for every dtype, and the judging of results. */
#include "tests/support/oracle.h"

enum {
  WHOLE = KIND_BOOL | KIND_INTEGER,
  NOT_COMPLEX = WHOLE | KIND_FLOAT,
  ANY = NOT_COMPLEX | KIND_COMPLEX,
  NOT_BOOL = ANY & ~KIND_BOOL
};

const op_facts ops[OP_COUNT] = {
#define UNARY(NAME, name, takes, rule, ...) {#name, wv_##name, NULL, takes, RULE_##rule, __VA_ARGS__},
#define BINARY(NAME, name, takes, rule, ...) {#name, NULL, wv_##name, takes, RULE_##rule, __VA_ARGS__},
#include "tests/support/ops.def"
};

bool op_takes(op_id op, wv_dtype common) { return ops[op].takes & (int)dtypes[common].kind; }

wv_dtype op_operand_dtype(op_id op, wv_dtype common) {
  switch (ops[op].rule) {
  case RULE_NUMERIC: return common == WV_BOOL ? WV_INT8 : common;
  case RULE_FLOATING: return floating(common);
  case RULE_LOGIC: return WV_BOOL;
  default: return common;
  }
}

wv_dtype op_result_dtype(op_id op, wv_dtype common) {
  if (ops[op].rule == RULE_TEST) return WV_BOOL;
  return ops[op].rule == RULE_PART ? dtypes[common].part : op_operand_dtype(op, common);
}

/* By the real part, then by the imaginary part. A NaN in either part is unordered. */
static bool precedes(number a, number b) {
  if (has_nan(a) || has_nan(b)) return false;
  return creall(a) != creall(b) ? creall(a) < creall(b) : cimagl(a) < cimagl(b);
}

static answer extreme(bool largest, number a, number b) {
  if (has_nan(a) || has_nan(b)) return exactly(has_nan(a) ? a : b);
  return (answer){.value = precedes(a, b) == largest ? b : a, .any_signs = a == b};
}

static real made_finite(wv_dtype dtype, real a) {
  return isnan(a) ? 0 : isinf(a) ? copysignl(dtypes[dtype].highest, a) : a;
}

answer oracle_map(op_id op, wv_dtype dtype, number a, number b) {
  switch (op) {
  case OP_ISNAN: return exactly(has_nan(a));
  case OP_ISINF: return exactly(has_infinity(a));
  case OP_ISFINITE: return exactly(is_finite(a));
  case OP_LOGICAL_NOT: return exactly(a == 0);
  case OP_LOGICAL_AND: return exactly(a != 0 && b != 0);
  case OP_LOGICAL_OR: return exactly(a != 0 || b != 0);
  case OP_LOGICAL_XOR: return exactly((a != 0) != (b != 0));
  case OP_SIGNBIT: return has_nan(a) ? unspecified() : exactly(signbit(creall(a)) != 0);
  case OP_EQUAL: return exactly(a == b);
  case OP_NOT_EQUAL: return exactly(a != b);
  case OP_LESS: return exactly(precedes(a, b));
  case OP_LESS_EQUAL: return exactly(precedes(a, b) || a == b);
  case OP_GREATER: return exactly(precedes(b, a));
  case OP_GREATER_EQUAL: return exactly(precedes(b, a) || a == b);
  case OP_MAXIMUM:
  case OP_MINIMUM: return extreme(op == OP_MAXIMUM, a, b);
  case OP_REAL: return exactly(creall(a));
  case OP_IMAG: return exactly(cimagl(a));
  case OP_CONJUGATE: return exactly(is_complex(dtype) ? conjl(a) : a);
  case OP_ROUND: return exactly(number_of(rintl(creall(a)), rintl(cimagl(a))));
  case OP_FLOOR: return exactly(floorl(creall(a)));
  case OP_CEIL: return exactly(ceill(creall(a)));
  case OP_TRUNC: return exactly(truncl(creall(a)));
  case OP_NAN_TO_NUM: return exactly(number_of(made_finite(dtype, creall(a)), made_finite(dtype, cimagl(a))));
  default: break;
  }
  if (is_complex(dtype)) return oracle_complex(op, dtype, a, b);
  return is_inexact(dtype) ? oracle_real(op, dtype, creall(a), creall(b)) : oracle_integer(op, dtype, a, b);
}

real slack_of(wv_dtype dtype, real ulps, real size, real result) {
  return ulps * ulp(widened(dtype), size) + (is_half(dtype) ? ulp(dtype, result) : 0);
}

static bool part_admits(wv_dtype dtype, real want, real slack, bool any_signs, real got) {
  if (isnan(want) || isnan(got)) return isnan(want) && isnan(got);
  if (want == got) return any_signs || !signbit(want) == !signbit(got);
  if (slack == 0 || isinf(want)) return false;
  if (isinf(got)) return creall(rounded(dtype, want + copysignl(slack, got))) == got;
  return fabsl(got - want) <= slack;
}

bool answer_admits(wv_dtype dtype, const answer *want, number got) {
  if (isinf(want->slack) || (want->value == got && creall(got) != 0 && !is_complex(dtype))) return true;
  real re = creall(want->value), im = cimagl(want->value);
  if (!is_complex(dtype)) return part_admits(dtype, re, want->slack, want->any_signs, creall(got));
  /* Beside a NaN, the C standard leaves the sign of a computed zero or infinity open. */
  if (want->slack > 0 && isnan(im) && (re == 0 || isinf(re))) re = copysignl(re, creall(got));
  if (want->slack > 0 && isnan(re) && (im == 0 || isinf(im))) im = copysignl(im, cimagl(got));
  return part_admits(dtype, re, want->slack, want->any_signs, creall(got)) &&
         part_admits(dtype, im, want->slack, want->any_signs, cimagl(got));
}
