/* Complex ops. The functions of <complex.h> bring the branch cuts and special values of Annex G of the C
 * standard, which NumPy follows. For the rest, special values are those of NumPy's formulas. */
#include "tests/support/oracle.h"

#include <stdlib.h>

static real finite_part(real a) { return isfinite(a) ? a : 0; }

/* `growth` is how much the op's own conditioning multiplies its limit. */
static answer normwise(op_id op, wv_dtype dtype, number value, real growth) {
  const real size = hypotl(finite_part(creall(value)), finite_part(cimagl(value)));
  real gap = ulp(dtype, size);
  if (size > dtypes[dtype].highest) gap *= size / dtypes[dtype].highest;
  return (answer){value, ops[op].complex_ulps * growth * gap, true};
}

static number scaled(number a, real factor) { return number_of(creall(a) * factor, cimagl(a) * factor); }

static bool near_overflow(wv_dtype dtype, real size) {
  return isfinite(size) && size > dtypes[dtype].highest / 2;
}

static real largest_finite_part(number a) {
  return fmaxl(fabsl(finite_part(creall(a))), fabsl(finite_part(cimagl(a))));
}

static answer product(op_id op, wv_dtype dtype, number a, number b) {
  const real growth = near_overflow(dtype, largest_finite_part(a) * largest_finite_part(b)) ? INFINITY : 1;
  const real re = creall(a) * creall(b) - cimagl(a) * cimagl(b);
  return normwise(op, dtype, number_of(re, creall(a) * cimagl(b) + cimagl(a) * creall(b)), growth);
}

static answer quotient(op_id op, wv_dtype dtype, number a, number b) {
  if (b == 0) return exactly(scaled(a, INFINITY));
  if (has_nan(a) || has_nan(b)) return exactly(number_of(NAN, NAN));
  if (near_overflow(dtype, largest_finite_part(a)) || near_overflow(dtype, largest_finite_part(b)))
    return normwise(op, dtype, a / b, INFINITY);
  if (is_finite(a) && isfinite(creall(b)) != isfinite(cimagl(b))) return normwise(op, dtype, 0, 1);
  if (!is_finite(a) || !is_finite(b)) return unspecified();
  /* A subnormal operand has fewer digits than the limit assumes. */
  const real least = a == 0 ? cabsl(b) : fminl(cabsl(a), cabsl(b));
  return normwise(op, dtype, a / b, 1 + dtypes[dtype].tiniest / least / ulp(dtype, 1));
}

static answer sign(wv_dtype dtype, number a) {
  const real re = creall(a), im = cimagl(a);
  if (a == 0) return exactly(0);
  if (isinf(re) && !isinf(im)) return exactly(copysignl(1, re));
  if (isinf(im) && !isinf(re)) return exactly(number_of(0, copysignl(1, im)));
  return normwise(OP_SIGN, dtype, number_of(re / cabsl(a), im / cabsl(a)), 1);
}

/* exp(b log a), whose error grows with the size of that exponent and with the number of products. */
static answer power(wv_dtype dtype, number a, number b) {
  if (b == 0) return exactly(1);
  if (a == 0) return exactly(creall(b) > 0 ? 0 : number_of(NAN, NAN));
  if (!is_finite(a) || !is_finite(b)) return unspecified();
  const number exponent = b * clogl(a);
  const real growth = 1 + cabsl(exponent) + cabsl(b) / 8;
  if (growth * ulp(dtype, 1) > 1e-3 || fabsl(creall(exponent)) > logl(dtypes[dtype].highest) - 3)
    return unspecified();
  return normwise(OP_POWER, dtype, cexpl(exponent), growth);
}

static number exp_minus_one(number a) {
  const real re = creall(a), im = cimagl(a);
  const number whole = cexpl(a);
  if (!(fabsl(re) < 0.01)) return number_of(creall(whole) - 1, cimagl(whole));
  return scaled(cexpl(scaled(a, 0.5)) * csinhl(number_of(re / 2, im / 2)), 2);
}

static number log_one_plus(number a) {
  if (cabsl(a) < 0.25) return scaled(catanhl(a / (2 + a)), 2);
  return clogl(number_of(1 + creall(a), cimagl(a)));
}

/* Near its poles, the odd multiples of pi i, 1 + exp(-a) cancels. */
static answer sigmoid(wv_dtype dtype, number a) {
  if (!isfinite(cimagl(a)) || has_nan(a)) return unspecified();
  if (fabsl(creall(a)) > 1000) return normwise(OP_SIGMOID, dtype, creall(a) > 0, 1);
  const number value = 1 / (1 + cexpl(-a));
  const real growth = fmaxl(1, cabsl(value));
  return growth * ulp(dtype, 1) > 1e-3 ? unspecified() : normwise(OP_SIGMOID, dtype, value, growth);
}

static answer standard_function(op_id op, wv_dtype dtype, number a) {
  static number (*const functions[OP_COUNT])(number) = {
      [OP_SQRT] = csqrtl,     [OP_EXP] = cexpl,       [OP_LOG] = clogl,      [OP_SIN] = csinl,
      [OP_COS] = ccosl,       [OP_TAN] = ctanl,       [OP_ARCSIN] = casinl,  [OP_ARCCOS] = cacosl,
      [OP_ARCTAN] = catanl,   [OP_SINH] = csinhl,     [OP_COSH] = ccoshl,    [OP_TANH] = ctanhl,
      [OP_ARCSINH] = casinhl, [OP_ARCCOSH] = cacoshl, [OP_ARCTANH] = catanhl};
  if (!functions[op]) abort();
  answer result = normwise(op, dtype, functions[op](a), 1);
  result.any_signs = !is_finite(a);
  return result;
}

answer oracle_complex(op_id op, wv_dtype dtype, number a, number b) {
  const wv_dtype part = dtypes[dtype].part;
  switch (op) {
  case OP_ADD:
  case OP_SUBTRACT:
  case OP_NEGATIVE:
    return exactly(number_of(creall(oracle_real(op, part, creall(a), creall(b)).value),
                             creall(oracle_real(op, part, cimagl(a), cimagl(b)).value)));
  case OP_ABS: return normwise(op, dtype, cabsl(a), 1);
  case OP_SIGN: return sign(dtype, a);
  case OP_SQUARE: return product(op, dtype, a, a);
  case OP_MULTIPLY: return product(op, dtype, a, b);
  case OP_RECIPROCAL: return quotient(op, dtype, 1, a);
  case OP_RSQRT: return quotient(op, dtype, 1, csqrtl(a));
  case OP_DIVIDE: return quotient(op, dtype, a, b);
  case OP_POWER: return power(dtype, a, b);
  case OP_EXPM1: return normwise(op, dtype, exp_minus_one(a), 1);
  case OP_LOG2: return normwise(op, dtype, scaled(clogl(a), 1 / logl(2)), 1);
  case OP_LOG10: return normwise(op, dtype, scaled(clogl(a), 1 / logl(10)), 1);
  case OP_LOG1P: return normwise(op, dtype, log_one_plus(a), 1);
  case OP_SIGMOID: return sigmoid(dtype, a);
  default: return standard_function(op, dtype, a);
  }
}
