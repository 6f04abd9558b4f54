/* Real floating-point ops, from the C library's long double functions. */
#include "tests/support/oracle.h"

#include <stdlib.h>

/* Rounding twice is harmless if the first precision is over twice the second. long double is not that for
 * float64, which therefore uses the host's own IEEE arithmetic. */
static real arithmetic(op_id op, wv_dtype dtype, real a, real b) {
  const bool native = dtype == WV_FLOAT64;
  const double x = (double)a, y = (double)b;
  switch (op) {
  case OP_ADD: return native ? x + y : a + b;
  case OP_MULTIPLY: return native ? x * y : a * b;
  case OP_DIVIDE: return native ? x / y : a / b;
  default: return native ? sqrt(x) : sqrtl(a);
  }
}

static answer correctly_rounded(op_id op, wv_dtype dtype, real a, real b) {
  return exactly(rounded(dtype, arithmetic(op, dtype, a, b)));
}

static answer floor_remainder(wv_dtype dtype, real a, real b) {
  const real rest = fmodl(a, b);
  if (rest == 0) return exactly(copysignl(0, b));
  return !signbit(rest) == !signbit(b) ? exactly(rest) : correctly_rounded(OP_ADD, dtype, rest, b);
}

/* Exact while the quotient has two bits to spare in the working precision. */
static answer floor_quotient(wv_dtype dtype, real a, real b) {
  if (b == 0) return exactly(a / b);
  const real rest = fmodl(a, b);
  const real quotient = rintl((a - rest) / b) - (rest != 0 && !signbit(rest) != !signbit(b));
  if (quotient == 0) return exactly(copysignl(0, a / b));
  if (ulp(widened(dtype), quotient) < 0.5) return exactly(rounded(dtype, quotient));
  return (answer){.value = quotient, .slack = slack_of(dtype, 3, quotient, quotient)};
}

/* The error is measured on the two terms, which may cancel. The second inherits the rounding of the gap. */
static answer log_of_sum(wv_dtype dtype, real a, real b) {
  if (isnan(a) || isnan(b)) return exactly(NAN);
  const real larger = a > b ? a : b, gap = fabsl(a - b);
  if (isinf(a) || isinf(b)) return (answer){.value = larger, .any_signs = true};
  const real term = log1pl(expl(-gap)), size = fabsl(larger) + term * (1 + gap / 4);
  return (answer){larger + term, slack_of(dtype, ops[OP_LOGADDEXP].real_ulps, size, larger + term), true};
}

/* Newton's method, on erf near 0, and elsewhere on the logarithm of erfc, which is concave. */
static real inverse_erf(real a) {
  const real size = fabsl(a);
  if (!(size < 1)) return size == 1 ? a * INFINITY : NAN;
  real y = size < 0.5 ? size : sqrtl(-logl(1 - size));
  for (int turn = 0; turn < 6; turn++)
    y -= (size < 0.5 ? erfl(y) - size : erfcl(y) * logl((1 - size) / erfcl(y))) * expl(y * y) * sqrtl(M_PIl) /
         2;
  return copysignl(y, a);
}

/* A negative argument is reflected, and the error is measured on the terms, which may cancel. */
static answer log_gamma(wv_dtype dtype, real a) {
  const real value = lgammal_r(a, &(int){0});
  if (!isfinite(value)) return exactly(value);
  const real size = fabsl(value) + (a < 0 ? 1 + fabsl(lgammal_r(1 - a, &(int){0})) : 0);
  return (answer){value, slack_of(dtype, ops[OP_LGAMMA].real_ulps, size, value), true};
}

static real next_value(wv_dtype dtype, real a, real b) {
  if (isnan(a) || isnan(b)) return NAN;
  if (a == b) return b;
  if (a == 0) return copysignl(dtypes[dtype].tiniest, b);
  if (isinf(a)) return copysignl(dtypes[dtype].highest, a);
  const real size = fabsl(a);
  /* Below a power of two the values lie twice as close. */
  const real gap_below = ulp(dtype, size == ldexpl(1, ilogbl(size)) ? size * 0.75 : size);
  const real next = (b > a) == (a > 0) ? size + ulp(dtype, size) : size - gap_below;
  return copysignl(next > dtypes[dtype].highest ? INFINITY : next, a);
}

static real transcendental(op_id op, real a, real b) {
  static real (*const functions[OP_COUNT])(real) = {
      [OP_EXP] = expl,       [OP_EXPM1] = expm1l,      [OP_LOG] = logl,     [OP_LOG2] = log2l,
      [OP_LOG10] = log10l,   [OP_LOG1P] = log1pl,      [OP_SIN] = sinl,     [OP_COS] = cosl,
      [OP_TAN] = tanl,       [OP_ARCSIN] = asinl,      [OP_ARCCOS] = acosl, [OP_ARCTAN] = atanl,
      [OP_SINH] = sinhl,     [OP_COSH] = coshl,        [OP_TANH] = tanhl,   [OP_ARCSINH] = asinhl,
      [OP_ARCCOSH] = acoshl, [OP_ARCTANH] = atanhl,    [OP_ERF] = erfl,     [OP_ERFC] = erfcl,
      [OP_CBRT] = cbrtl,     [OP_ERFINV] = inverse_erf};
  switch (op) {
  case OP_RSQRT: return 1 / sqrtl(a);
  case OP_SIGMOID: return 1 / (1 + expl(-a));
  /* glibc on x86 has powl(-inf, -2^63) wrong. */
  case OP_POWER: return isinf(a) ? pow((double)a, (double)b) : powl(a, b);
  case OP_HYPOT: return hypotl(a, b);
  case OP_ARCTAN2: return atan2l(a, b);
  default:
    if (!functions[op]) abort();
    return functions[op](a);
  }
}

answer oracle_real(op_id op, wv_dtype dtype, real a, real b) {
  switch (op) {
  case OP_ABS: return exactly(fabsl(a));
  case OP_NEGATIVE: return exactly(-a);
  case OP_SIGN: return exactly(isnan(a) ? a : a == 0 ? 0 : copysignl(1, a));
  case OP_ADD:
  case OP_MULTIPLY:
  case OP_DIVIDE:
  case OP_SQRT: return correctly_rounded(op, dtype, a, b);
  case OP_SUBTRACT: return correctly_rounded(OP_ADD, dtype, a, -b);
  case OP_SQUARE: return correctly_rounded(OP_MULTIPLY, dtype, a, a);
  case OP_RECIPROCAL: return correctly_rounded(OP_DIVIDE, dtype, 1, a);
  case OP_FLOOR_DIVIDE: return floor_quotient(dtype, a, b);
  case OP_REMAINDER: return floor_remainder(dtype, a, b);
  case OP_LGAMMA: return log_gamma(dtype, a);
  case OP_COPYSIGN: return isnan(b) ? unspecified() : exactly(copysignl(a, b));
  case OP_NEXTAFTER: return (answer){.value = next_value(dtype, a, b), .any_signs = a == b};
  case OP_LOGADDEXP: return log_of_sum(dtype, a, b);
  default: break;
  }
  const real value = transcendental(op, a, b);
  if (value == 0 || !isfinite(value)) return exactly(value);
  return (answer){.value = value, .slack = (is_half(dtype) ? 1 : ops[op].real_ulps) * ulp(dtype, value)};
}
