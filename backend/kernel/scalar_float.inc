/* Helpers for one real floating-point type T. See scalar_types.inc. */

INLINE int FN(isinf)(T a) { return MATH(fabs)(a) > FN(highest); }

INLINE int FN(isfinite)(T a) { return MATH(fabs)(a) <= FN(highest); }

/* AMD's device library gives these +0 for -0. */
INLINE T FN(expm1)(T a) { return MATH(copysign)(MATH(expm1)(a), a); }

INLINE T FN(log1p)(T a) { return MATH(copysign)(MATH(log1p)(a), a); }

/* The commonest exponents are correctly rounded. */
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

/* erfinv(a) / a is smooth in w = -log(1 - a^2) near 0, and in its root beyond. Least-squares polynomials give
 * it to 1e-7, and for float64 one step of Halley's method gives the rest. */
INLINE T FN(erfinv)(T a) {
  const T size = MATH(fabs)(a), w = -MATH(log)((1 - size) * (1 + size)),
          t = w < 4 ? w - 2 : MATH(sqrt)(w) - 4;
  T p;
  if (w < 4) {
    p = ((((T)6.9001744e-08 * t + (T)2.16154298e-07) * t - (T)4.88945558e-06) * t + (T)7.8682766e-06) * t +
        (T)0.000215989664;
    p = (((p * t - (T)0.00169245718) * t - (T)0.00196819121) * t + (T)0.249768159) * t + (T)1.37721522;
  } else {
    p = ((((T)-3.43826868e-07 * t + (T)1.54511879e-06) * t + (T)8.88625856e-07) * t - (T)1.50468339e-05) * t +
        (T)2.81035269e-05;
    p = (((p * t - (T)2.29872293e-05) * t + (T)3.9041743e-05) * t - (T)0.00012511307) * t + (T)0.000333914807;
    p = (((p * t - (T)0.000866678922) * t + (T)0.00125615578) * t + (T)1.00949305) * t + (T)3.83978397;
  }
  T y = p * size;
  if (sizeof(T) == 8) {
    const T excess = size < (T)0.5 ? MATH(erf)(y) - size : (1 - size) - MATH(erfc)(y);
    const T step = excess * MATH(exp)(y * y) * (T)0.88622692545275801365;
    y -= step / (1 + y * step);
  }
  return MATH(copysign)(size == 1 ? FN(infinity) : y, a);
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
