/* Powers in one floating-point type T. Each lane takes the quickest way that suits its own a and b. */

#define LARGEST_WHOLE_EXPONENT 63

/* Adding it to a small whole number leaves that in the sum's low bits. */
#define WHOLE_ROUNDER (T)(SINGLE ? 0x1.8p23 : 0x1.8p52)

/* Its pow gives infinity for the last millionth of the range. */
static __attribute__((noinline)) VECTOR FN(sleef_power)(VECTOR a, VECTOR b) {
  VECTOR result = SLEEF(pow, u10)(a, b);
  const MASK infinite = (MASK)(FN(magnitude)(result) > FN(highest));
  if (!FN(any)(infinite)) return result;
  for (size_t i = 0; i < LANES(T); i++)
    if (infinite[i]) result[i] = MATH(pow)(a[i], b[i]);
  return result;
}

/* exp(b log a) in float64, whose errors hardly show in a float32. Only for a finite a > 0. */
ALWAYS_INLINE VECTOR FN(widened_power)(VECTOR a, VECTOR b) {
  typedef T half __attribute__((vector_size(LANES(f64) * sizeof(T))));
  half bases[LANES(T) / LANES(f64)], exponents[LANES(T) / LANES(f64)];
  memcpy(bases, &a, sizeof a), memcpy(exponents, &b, sizeof b);
  UNROLLED for (size_t i = 0; i < LANES(T) / LANES(f64); i++) {
    const vector_f64 logarithm = log_if_normal_f64(__builtin_convertvector(bases[i], vector_f64));
    bases[i] = __builtin_convertvector(
        exp_lanes_f64(logarithm * __builtin_convertvector(exponents[i], vector_f64)), half);
  }
  return FN(load)(bases);
}

/* A number and what its rounding lost. */
typedef struct {
  VECTOR high, low;
} FN(long_number);

ALWAYS_INLINE FN(long_number) FN(long_product)(FN(long_number) a, FN(long_number) b) {
  const VECTOR high = a.high * b.high, lost = FN(multiply_add)(a.high, b.high, -high);
  return (FN(long_number)){high, FN(multiply_add)(a.high, b.low, FN(multiply_add)(a.low, b.high, lost))};
}

/* By squaring, where b is whole. It clears the lanes of `serves` that come too near the ends of the range for
 * the lost parts to be exact. That takes a fused multiply-add. */
ALWAYS_INLINE VECTOR FN(whole_power)(VECTOR a, VECTOR b, MASK *serves) {
  const MASK bits = (MASK)(FN(magnitude)(b) + WHOLE_ROUNDER) & *serves & LARGEST_WHOLE_EXPONENT;
  const VECTOR zero = FN(splat)(0);
  FN(long_number) square = {a, zero}, power = {FN(select)((bits & 1) == 1, a, FN(splat)(1)), zero};
  for (int bit = 2; FN(any)(bits >= bit); bit *= 2) {
    square = FN(long_product)(square, square);
    const FN(long_number) next = FN(long_product)(power, square);
    const MASK takes = (bits & bit) == bit;
    power =
        (FN(long_number)){FN(select)(takes, next.high, power.high), FN(select)(takes, next.low, power.low)};
  }
  const T least = (T)(SINGLE ? 0x1p-96 : 0x1p-960);
  const MASK inverts = (MASK)(b < 0), is_zero = (MASK)(a == 0) & ~inverts;
  *serves &=
      ((MASK)(FN(magnitude)(power.high) > least) & (MASK)(FN(magnitude)(power.high) < 1 / least)) | is_zero;
  const VECTOR result = FN(select)(is_zero, power.high, power.high + power.low);
  if (!FN(any)(inverts)) return result;
  const VECTOR r = 1 / power.high;
  const VECTOR error = FN(multiply_add)(-power.low, r, FN(multiply_add)(-power.high, r, FN(splat)(1)));
  return FN(select)(inverts, FN(multiply_add)(r, error, r), result);
}

/* For the lanes that are `left`. */
static __attribute__((noinline)) VECTOR FN(general_power)(VECTOR a, VECTOR b, MASK left) {
  VECTOR result = FN(splat)(0);
  MASK whole = left & (MASK)(FN(magnitude)(b) <= LARGEST_WHOLE_EXPONENT) &
               (MASK)(b + WHOLE_ROUNDER - WHOLE_ROUNDER == b);
  if (WIDE && FN(any)(whole)) {
    result = FN(whole_power)(a, b, &whole);
    left &= ~whole;
    if (!FN(any)(left)) return result;
  }
  const MASK ordinary =
      left & (MASK)(a > 0) & (MASK)(a <= FN(highest)) & (MASK)(FN(magnitude)(b) <= FN(highest));
  if (SINGLE && FN(any)(ordinary)) {
    result = FN(select)(ordinary, FN(widened_power)(a, b), result);
    left &= ~ordinary;
  }
  const MASK vanishes = left & ((MASK)a == 0) & (MASK)(b > 0); /* +0, as after a ReLU */
  left &= ~vanishes;
  result = FN(select)(vanishes, a, result);
  return FN(any)(left) ? FN(select)(left, FN(sleef_power)(a, b), result) : result;
}

/* With the special exponents of the scalar form. */
ALWAYS_INLINE VECTOR FN(power_lanes)(VECTOR a, VECTOR b) {
  const MASK squares = (MASK)(b == 2);
  if (!FN(any)(~squares)) return a * a;
  const MASK copies = (MASK)(b == 1), inverts = (MASK)(b == -1), roots = (MASK)(b == (T)0.5) & (MASK)(a > 0);
  const MASK others = ~(squares | copies | inverts | roots);
  VECTOR result = FN(any)(others) ? FN(general_power)(a, b, others) : a;
  if (FN(any)(inverts)) result = FN(select)(inverts, 1 / a, result);
  if (FN(any)(roots)) result = FN(select)(roots, FN(root)(a), result);
  return FN(select)(squares, a * a, FN(select)(copies, a, result));
}
