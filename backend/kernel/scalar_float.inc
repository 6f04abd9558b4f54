/* Helpers for one real floating-point type T. See scalar_types.inc. */

INLINE int FN(isinf)(T a) { return MATH(fabs)(a) > FN(highest); }

INLINE int FN(isfinite)(T a) { return MATH(fabs)(a) <= FN(highest); }

/* AMD's device library gives these +0 for -0. */
INLINE T FN(expm1)(T a) { return MATH(copysign)(MATH(expm1)(a), a); }

INLINE T FN(log1p)(T a) { return MATH(copysign)(MATH(log1p)(a), a); }

/* The commonest exponents are correctly rounded, and quick. */
INLINE T FN(power)(T a, T b) {
  if (b == 2) return a * a;
  if (b == 1) return a;
  if (b == -1) return 1 / a;
  return b == (T)0.5 && a > 0 ? MATH(sqrt)(a) : MATH(pow)(a, b);
}

INLINE T FN(sigmoid)(T a) {
  T small = MATH(exp)(-MATH(fabs)(a));
  return (a < 0 ? small : 1) / (1 + small);
}

INLINE T FN(logaddexp)(T a, T b) {
  T gap = a == b ? 0 : MATH(fabs)(a - b); /* equal infinities have no difference */
  return (a > b ? a : b) + MATH(log1p)(MATH(exp)(-gap));
}

INLINE T FN(remainder)(T a, T b) {
  T rest = MATH(fmod)(a, b);
  if (rest == 0) return MATH(copysign)((T)0, b);
  return (rest < 0) != (b < 0) ? rest + b : rest;
}

/* Consistent with the remainder, which floor(a / b) is not: 1 // 0.1 is 9. */
INLINE T FN(floor_divide)(T a, T b) {
  if (b == 0) return a / b;
  T rest = MATH(fmod)(a, b);
  T quotient = (a - rest) / b;
  if (rest != 0 && (rest < 0) != (b < 0)) quotient -= 1;
  if (quotient == 0) return MATH(copysign)((T)0, a / b);
  T whole = MATH(floor)(quotient);
  return quotient - whole > (T)0.5 ? whole + 1 : whole;
}

INLINE T FN(nan_to_num)(T a, T limit) { return a > limit ? limit : a < -limit ? -limit : a == a ? a : 0; }
