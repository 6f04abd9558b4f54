/* Powers in one floating-point type T. See math.h. Each lane takes the quickest way that suits its own a and
 * b.
 */

#define LARGEST_WHOLE_EXPONENT 63

/* A number and what its rounding lost. Products of these take a fused multiply-add. */
typedef struct {
  VECTOR high, low;
} FN(long_number);

ALWAYS_INLINE FN(long_number) FN(exact_product)(VECTOR a, VECTOR b) {
  return (FN(long_number)){a * b, FN(multiply_add)(a, b, -(a * b))};
}

/* Only if |a| >= |b|, or a is 0. */
ALWAYS_INLINE FN(long_number) FN(exact_sum)(VECTOR a, VECTOR b) {
  return (FN(long_number)){a + b, a - (a + b) + b};
}

ALWAYS_INLINE FN(long_number) FN(long_multiple)(FN(long_number) a, VECTOR b) {
  const FN(long_number) product = FN(exact_product)(a.high, b);
  return (FN(long_number)){product.high, FN(multiply_add)(a.low, b, product.low)};
}

ALWAYS_INLINE FN(long_number) FN(long_product)(FN(long_number) a, FN(long_number) b) {
  const FN(long_number) product = FN(long_multiple)(a, b.high);
  return (FN(long_number)){product.high, FN(multiply_add)(a.high, b.low, product.low)};
}

/* For a positive and normal a = 2^n m, log m is 2 s + 2 s^3 / 3 + ..., where s = (m - 1) / (m + 1). */
ALWAYS_INLINE FN(long_number) FN(long_log)(VECTOR a) {
  VECTOR n;
  const VECTOR m = FN(split_exponent)(a, &n), sum = m + 1, inverse = 1 / sum, rough = (m - 1) * inverse;
  const VECTOR rest = FN(multiply_add)(rough, sum - 1 - m, FN(multiply_add)(-rough, sum, m - 1));
  const FN(long_number) s = {rough, rest * inverse}, square = FN(long_product)(s, s);
  const VECTOR z = square.high;
  const VECTOR p =
      SINGLE ? POLYNOMIAL(z, 0.400000151, 0.285622362, 0.230482325)
             : POLYNOMIAL(z, 0.4, 0.28571428571429364, 0.22222222221655907, 0.181818183353876,
                          0.1538459496307413, 0.13334804663624544, 0.11706237148811655, 0.11723170160841832);
  FN(long_number) factor = FN(exact_sum)(FN(splat)((T)(2.0 / 3)), z * p);
  factor.low += BY_TYPE(-1.98682149e-08, 3.700743415417188e-17);
  const FN(long_number) later = FN(long_product)(FN(long_product)(square, s), factor);
  const FN(long_number) first = FN(exact_sum)(n * LN2_HIGH, 2 * s.high),
                        all = FN(exact_sum)(first.high, later.high);
  const VECTOR low =
      FN(multiply_add)(n, FN(splat)(LN2_LOW), FN(multiply_add)(s.low, FN(splat)(2), later.low));
  return (FN(long_number)){all.high, first.low + all.low + low};
}

/* exp(b log a), with one rounding that matters, so that a power which T can hold is exact. */
ALWAYS_INLINE VECTOR FN(general_power)(VECTOR a, VECTOR b, MASK *out_right) {
  const MASK vanishes = ((MASK)a == 0) & (MASK)(b > 0); /* +0, as after a ReLU */
  *out_right = (FN(is_positive_normal)(a) & (MASK)(FN(magnitude)(b) < INFINITY)) | vanishes;
  const FN(long_number) y = FN(long_multiple)(FN(long_log)(a), b);
  const VECTOR x = FN(clamp_exponent)(y.high), rounded = FN(rounded_exponent)(x), n = ROUNDER - rounded;
  const VECTOR low = FN(multiply_add)(n, FN(splat)(LN2_LOW), FN(clamp_lanes)(y.low, (T)-0x1p-8, (T)0x1p-8));
  const FN(long_number) r = FN(exact_sum)(FN(multiply_add)(n, FN(splat)(LN2_HIGH), x), low);
  const FN(long_number) start = FN(exact_sum)(FN(splat)(1), r.high);
  const VECTOR rest = FN(multiply_add)(FN(exp_curve)(r.high), r.high * r.high,
                                       FN(multiply_add)(r.low, start.high, start.low));
  return FN(select)(vanishes, a, FN(scale_anywhere)(start.high + rest, rounded));
}

/* By squaring, for |n| >= 2. `out_right` leaves out the lanes that come too near the ends of the range. */
ALWAYS_INLINE VECTOR FN(whole_power)(VECTOR a, int n, MASK *out_right) {
  FN(long_number) power = FN(exact_product)(a, a);
  const unsigned bits = (unsigned)(n < 0 ? -n : n);
  for (int bit = 30 - __builtin_clz(bits); bit >= 0; bit--) {
    if (bits >> bit & 1) power = FN(long_multiple)(power, a);
    if (bit) power = FN(long_product)(power, power);
  }
  const T least = BY_TYPE(0x1p-96, 0x1p-960);
  const VECTOR size = FN(magnitude)(power.high);
  *out_right = (MASK)(size > least) & (MASK)(size < 1 / least);
  if (n < 0) {
    const VECTOR r = 1 / power.high;
    const VECTOR error = FN(multiply_add)(-power.low, r, FN(horner)(-power.high, r, 1));
    return FN(multiply_add)(r, error, r);
  }
  *out_right |= (MASK)(a == 0);
  return FN(with_sign_of)(power.high + power.low, power.high);
}

/* Twice the exponent, if it has a way of its own; else 0. */
ALWAYS_INLINE int FN(halves_of)(T b) {
  const int halves = MATH(fabs)(b) <= LARGEST_WHOLE_EXPONENT ? (int)(2 * b) : 0;
  const bool has_way =
      (halves >= -3 && halves <= 4) || (halves % 2 == 0 && (WIDE || halves == 6 || halves == 8));
  return has_way && (T)halves == 2 * b ? halves : 0;
}

/* The exponents -1, 0.5, 1 and 2 have the bits of the scalar form. */
ALWAYS_INLINE VECTOR FN(quick_power)(VECTOR a, int halves, MASK *out_right) {
  *out_right = ~(MASK){0};
  if (halves == 4) return a * a;
  if (halves == 6 || halves == 8) return a * a * (halves == 6 ? a : a * a);
  if (halves == 2 || halves == -2) return halves > 0 ? a : 1 / a;
  if (halves % 2 == 0) return FN(whole_power)(a, halves / 2, out_right);
  const VECTOR root = FN(root)(a);
  *out_right = (MASK)(a > 0);
  if (halves == 1 || halves == -1) return halves > 0 ? root : 1 / root;
  *out_right = (MASK)(a > (T)0x1p-80) & (MASK)(a < (T)0x1p80);
  return halves > 0 ? a * root : 1 / (a * root);
}

OUT_OF_LINE VECTOR FN(any_power)(VECTOR a, VECTOR b) {
  VECTOR result = FN(splat)(NAN);
  const MASK fractional =
      (MASK)(FN(magnitude)(b) < 1 << 20) & (MASK)(b + TO_NEAREST_WHOLE - TO_NEAREST_WHOLE != b);
  MASK right, left = ~(fractional & FN(is_positive_normal)(-a)), untried = left;
  for (size_t i = 0; i < LANES(T); i++) {
    const int halves = untried[i] ? FN(halves_of)(b[i]) : 0;
    if (!halves) continue;
    const VECTOR power = FN(quick_power)(a, halves, &right);
    right &= (MASK)(b == b[i]);
    result = FN(select)(right, power, result);
    left &= ~right, untried &= (MASK)(b != b[i]);
  }
  if (WIDE && FN(any)(left)) {
    const VECTOR power = FN(general_power)(a, b, &right);
    result = FN(select)(left & right, power, result);
    left &= ~right;
  }
  if (!FN(any)(left)) return result;
  for (size_t i = 0; i < LANES(T); i++)
    if (left[i]) result[i] = MATH(pow)(a[i], b[i]);
  return result;
}

/* The same, and quicker where one way serves all the lanes. `halves` is that of a scalar exponent. */
ALWAYS_INLINE VECTOR FN(power_lanes)(VECTOR a, VECTOR b, int halves) {
  if (!halves && !WIDE) return FN(any_power)(a, b);
  MASK right;
  const VECTOR power = halves ? FN(quick_power)(a, halves, &right) : FN(general_power)(a, b, &right);
  if (!halves) right &= (MASK)(b + TO_NEAREST_WHOLE / 2 - TO_NEAREST_WHOLE / 2 != b);
  return __builtin_expect(FN(any)(~right), 0) ? FN(any_power)(a, b) : power;
}
