/* Helpers for one complex type T; those of R come first. See scalar_types.inc.
 * Branch cuts and signed zeros follow Annex G of the C standard. The inverse functions use Kahan's
 * formulas, which take them from two square roots. */

#define LN2 ((R)0.69314718055994530942)
#define HALF_PI ((R)1.57079632679489661923)
#define FAR ((R)1e9) /* beyond it, 1 is nothing beside the square of a number */

INLINE T FN(make)(R re, R im) {
  T z;
  z.re = re;
  z.im = im;
  return z;
}

INLINE int FN(isnan)(T a) { return (a.re != a.re) | (a.im != a.im); }

INLINE int FN(isinf)(T a) { return REAL_FN(isinf)(a.re) | REAL_FN(isinf)(a.im); }

INLINE int FN(isfinite)(T a) { return REAL_FN(isfinite)(a.re) & REAL_FN(isfinite)(a.im); }

INLINE int FN(is_far)(T a) { return MATH(fabs)(a.re) > FAR || MATH(fabs)(a.im) > FAR; }

/* Some libraries' hypot rounds the largest finite number up to infinity, however small the other part is. */
INLINE R FN(abs)(T a) {
  R x = MATH(fabs)(a.re), y = MATH(fabs)(a.im);
  return y * FAR < x ? x : x * FAR < y ? y : MATH(hypot)(x, y);
}

INLINE int FN(less)(T a, T b) {
  return (a.re < b.re && a.im == a.im && b.im == b.im) || (a.re == b.re && a.im < b.im);
}

INLINE int FN(less_equal)(T a, T b) { return FN(less)(a, b) || (a.re == b.re && a.im == b.im); }

INLINE T FN(times_i)(T a) { return FN(make)(-a.im, a.re); }

INLINE T FN(over_i)(T a) { return FN(make)(a.im, -a.re); }

INLINE T FN(scale)(T a, R factor) { return FN(make)(a.re * factor, a.im * factor); }

INLINE T FN(multiply)(T a, T b) { return FN(make)(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re); }

/* Smith's method, which squares nothing and so does not overflow early. */
INLINE T FN(divide)(T a, T b) {
  if (b.re == 0 && b.im == 0) return FN(make)(a.re / MATH(fabs)(b.re), a.im / MATH(fabs)(b.re));
  if (MATH(fabs)(b.re) < MATH(fabs)(b.im)) {
    a = FN(over_i)(a);
    b = FN(over_i)(b);
  }
  R ratio = b.im / b.re, below = b.re + b.im * ratio;
  return FN(make)((a.re + a.im * ratio) / below, (a.im - a.re * ratio) / below);
}

INLINE T FN(reciprocal)(T a) { return FN(divide)(FN(make)(1, 0), a); }

/* An even power of two that brings a's magnitude away from overflow and from the subnormals. */
INLINE R FN(safe_factor)(T a) {
  R larger = MATH(fmax)(MATH(fabs)(a.re), MATH(fabs)(a.im));
  return larger > (R)1e30 ? (R)0.0625 : larger < (R)1e-30 ? (R)18446744073709551616.0 : 1;
}

INLINE T FN(sign)(T a) {
  int wide = REAL_FN(isinf)(a.re), tall = REAL_FN(isinf)(a.im);
  if (wide && !tall) return FN(make)(MATH(copysign)((R)1, a.re), 0);
  if (tall && !wide) return FN(make)(0, MATH(copysign)((R)1, a.im));
  a = FN(scale)(a, FN(safe_factor)(a));
  R size = MATH(hypot)(a.re, a.im);
  return size == 0 ? FN(make)(0, 0) : FN(make)(a.re / size, a.im / size);
}

INLINE T FN(sqrt)(T a) {
  if (REAL_FN(isinf)(a.im)) return FN(make)(REAL_FN(infinity), a.im);
  if (a.re == 0 && a.im == 0) return FN(make)(0, a.im);
  R factor = FN(safe_factor)(a);
  T b = FN(scale)(a, factor);
  R large = MATH(sqrt)((MATH(fabs)(b.re) + MATH(hypot)(b.re, b.im)) / 2) / MATH(sqrt)(factor);
  R small = MATH(fabs)(a.im) / (2 * large);
  return a.re < 0 ? FN(make)(small, MATH(copysign)(large, a.im))
                  : FN(make)(large, MATH(copysign)(small, a.im));
}

/* a * weight * e^x, in steps where e^x alone would overflow. */
INLINE T FN(times_exp)(T a, R weight, R x) {
  if (x < 80) return FN(scale)(a, weight * MATH(exp)(x));
  R root = MATH(exp)(x / 4);
  return FN(scale)(FN(scale)(FN(scale)(FN(scale)(a, root), weight * root), root), root);
}

INLINE T FN(exp)(T a) {
  if (a.im == 0) return FN(make)(MATH(exp)(a.re), a.im);
  if (REAL_FN(isinf)(a.re) && !REAL_FN(isfinite)(a.im))
    return a.re < 0 ? FN(make)(0, 0) : FN(make)(a.re, a.im * 0);
  return FN(times_exp)(FN(make)(MATH(cos)(a.im), MATH(sin)(a.im)), 1, a.re);
}

INLINE T FN(expm1)(T a) {
  T whole = FN(exp)(a);
  if (!(MATH(fabs)(a.re) < 1)) return FN(make)(whole.re - 1, whole.im);
  R half = MATH(sin)(a.im / 2);
  return FN(make)(REAL_FN(expm1)(a.re) * MATH(cos)(a.im) - 2 * half * half, whole.im);
}

INLINE T FN(log)(T a) {
  R angle = MATH(atan2)(a.im, a.re), factor = FN(safe_factor)(a);
  R size = MATH(hypot)(a.re * factor, a.im * factor);
  if (factor != 1 || !(size > (R)0.7 && size < (R)1.5))
    return FN(make)(MATH(log)(size) - MATH(log)(factor), angle);
  R x = MATH(fmax)(MATH(fabs)(a.re), MATH(fabs)(a.im)), y = MATH(fmin)(MATH(fabs)(a.re), MATH(fabs)(a.im));
  return FN(make)(MATH(log1p)((x - 1) * (x + 1) + y * y) / 2, angle);
}

INLINE T FN(log1p)(T a) {
  if (!(MATH(fabs)(a.re) < (R)0.5 && MATH(fabs)(a.im) < (R)0.5)) return FN(log)(FN(make)(1 + a.re, a.im));
  return FN(make)(MATH(log1p)(a.re * (2 + a.re) + a.im * a.im) / 2, MATH(atan2)(a.im, 1 + a.re));
}

INLINE T FN(sigmoid)(T a) {
  T small = FN(exp)(a.re < 0 ? a : FN(make)(-a.re, -a.im));
  return FN(divide)(a.re < 0 ? small : FN(make)(1, 0), FN(make)(1 + small.re, small.im));
}

INLINE T FN(sinh)(T a) {
  if (a.im == 0) return FN(make)(MATH(sinh)(a.re), a.im);
  if (!REAL_FN(isfinite)(a.im) && (a.re == 0 || REAL_FN(isinf)(a.re))) return FN(make)(a.re, a.im * 0);
  R c = MATH(cos)(a.im), s = MATH(sin)(a.im);
  if (MATH(fabs)(a.re) > 40) return FN(times_exp)(FN(make)(a.re < 0 ? -c : c, s), (R)0.5, MATH(fabs)(a.re));
  return FN(make)(MATH(sinh)(a.re) * c, MATH(cosh)(a.re) * s);
}

INLINE T FN(cosh)(T a) {
  if (a.im == 0) return FN(make)(MATH(cosh)(a.re), a.im * MATH(copysign)((R)1, a.re));
  if (!REAL_FN(isfinite)(a.im) && a.re == 0) return FN(make)(a.im * 0, a.re);
  if (!REAL_FN(isfinite)(a.im) && REAL_FN(isinf)(a.re)) return FN(make)(MATH(fabs)(a.re), a.im * 0);
  R c = MATH(cos)(a.im), s = MATH(sin)(a.im);
  if (MATH(fabs)(a.re) > 40) return FN(times_exp)(FN(make)(c, a.re < 0 ? -s : s), (R)0.5, MATH(fabs)(a.re));
  return FN(make)(MATH(cosh)(a.re) * c, MATH(sinh)(a.re) * s);
}

INLINE T FN(tanh)(T a) {
  if (a.im == 0) return FN(make)(MATH(tanh)(a.re), a.im);
  if (REAL_FN(isinf)(a.re) && !REAL_FN(isfinite)(a.im)) return FN(make)(MATH(copysign)((R)1, a.re), 0);
  if (a.re == 0) return FN(make)(a.re, MATH(tan)(a.im));
  R c = MATH(cos)(a.im), s = MATH(sin)(a.im);
  if (MATH(fabs)(a.re) > 22 && c == c)
    return FN(make)(MATH(copysign)((R)1, a.re), 4 * s * c * MATH(exp)(-2 * MATH(fabs)(a.re)));
  R h = MATH(sinh)(a.re), below = h * h + c * c;
  return FN(make)(h * MATH(cosh)(a.re) / below, s * c / below);
}

/* What the inverse functions tend to far from the origin: log |2a|. */
INLINE R FN(log_twice)(T a) { return FN(log)(a).re + LN2; }

INLINE T FN(asin)(T a) {
  if (FN(is_far)(a))
    return FN(make)(MATH(atan2)(a.re, MATH(fabs)(a.im)), MATH(copysign)(FN(log_twice)(a), a.im));
  if (a.re == 0) return FN(make)(a.re, MATH(asinh)(a.im));
  T p = FN(sqrt)(FN(make)(1 - a.re, -a.im)), q = FN(sqrt)(FN(make)(1 + a.re, a.im));
  return FN(make)(MATH(atan2)(a.re, p.re * q.re - p.im * q.im), MATH(asinh)(p.re * q.im - p.im * q.re));
}

INLINE T FN(acos)(T a) {
  if (FN(is_far)(a))
    return FN(make)(MATH(atan2)(MATH(fabs)(a.im), a.re), -MATH(copysign)(FN(log_twice)(a), a.im));
  if (a.re == 0) return FN(make)(HALF_PI, -MATH(asinh)(a.im));
  T p = FN(sqrt)(FN(make)(1 - a.re, -a.im)), q = FN(sqrt)(FN(make)(1 + a.re, a.im));
  return FN(make)(2 * MATH(atan2)(p.re, q.re), MATH(asinh)(q.re * p.im - q.im * p.re));
}

INLINE T FN(acosh)(T a) {
  T turned = FN(acos)(a);
  return FN(make)(MATH(fabs)(turned.im), MATH(copysign)(turned.re, a.im));
}

INLINE T FN(atanh)(T a) {
  R x = MATH(fabs)(a.re), y = a.im, edge = y == y ? MATH(copysign)(HALF_PI, y) : y;
  if (FN(isinf)(a)) return FN(make)(MATH(copysign)((R)0, a.re), edge);
  if (FN(is_far)(a)) {
    T inverse = FN(scale)(FN(reciprocal)(FN(scale)(a, (R)0.25)), (R)0.25);
    return FN(make)(MATH(copysign)(inverse.re, a.re), edge + inverse.im);
  }
  if (x == 0) return FN(make)(a.re, MATH(atan)(y));
  R gap = MATH(hypot)(1 - x, y);
  R re = gap < (R)1e-9 ? (MATH(log)(1 + x) - MATH(log)(gap)) / 2 : MATH(log1p)(4 * x / (gap * gap)) / 4;
  R im = x == 1 && y != 0 ? MATH(atan2)(MATH(copysign)((R)2, y), -MATH(fabs)(y))
                          : MATH(atan2)(2 * y, (1 - x) * (1 + x) - y * y);
  return FN(make)(MATH(copysign)(re, a.re), im / 2);
}

INLINE T FN(power)(T a, T b) {
  if (b.re == 0 && b.im == 0) return FN(make)(1, 0);
  if (a.re == 0 && a.im == 0) return FN(scale)(FN(make)(0, 0), b.re > 0 ? 1 : REAL_FN(infinity));
  if (b.im != 0 || !(MATH(fabs)(b.re) < 100) || b.re != MATH(floor)(b.re))
    return FN(exp)(FN(multiply)(b, FN(log)(a)));
  /* Small whole powers are multiplied out, so that i^2 is exactly -1. */
  int rest = (int)MATH(fabs)(b.re);
  for (; !(rest & 1); rest >>= 1) a = FN(multiply)(a, a);
  T result = a;
  for (rest >>= 1; rest; rest >>= 1) {
    a = FN(multiply)(a, a);
    if (rest & 1) result = FN(multiply)(result, a);
  }
  return b.re < 0 ? FN(reciprocal)(result) : result;
}

#undef LN2
#undef HALF_PI
#undef FAR
