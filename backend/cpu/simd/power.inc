/* Powers in one floating-point type T. Each lane takes the quickest way that suits its own a and b. */

#define LARGEST_WHOLE_EXPONENT 63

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

ALWAYS_INLINE bool FN(is_small_whole)(T b) {
  return WIDE && MATH(fabs)(b) <= LARGEST_WHOLE_EXPONENT && b != 0 && (T)(int)b == b;
}

/* By squaring, which takes a fused multiply-add to be this exact. `out_right` leaves out the lanes that come
 * too near the ends of the range. */
ALWAYS_INLINE VECTOR FN(whole_power)(VECTOR a, int n, MASK *out_right) {
  FN(long_number) power = {a, FN(splat)(0)};
  const unsigned bits = (unsigned)(n < 0 ? -n : n);
  for (unsigned bit = 1U << (31 - __builtin_clz(bits)) >> 1; bit; bit >>= 1) {
    power = FN(long_product)(power, power);
    if (bits & bit) power = FN(long_product)(power, (FN(long_number)){a, FN(splat)(0)});
  }
  const T least = (T)(SINGLE ? 0x1p-96 : 0x1p-960);
  const VECTOR size = FN(magnitude)(power.high);
  *out_right = (MASK)(size > least) & (MASK)(size < 1 / least);
  if (n < 0) {
    const VECTOR r = 1 / power.high;
    const VECTOR error = FN(multiply_add)(-power.low, r, FN(multiply_add)(-power.high, r, FN(splat)(1)));
    return FN(multiply_add)(r, error, r);
  }
  *out_right |= (MASK)(a == 0);
  return (VECTOR)((MASK)(power.high + power.low) | FN(sign_bits)(power.high)); /* of a zero */
}

ALWAYS_INLINE MASK FN(is_positive)(VECTOR a) { return (MASK)(a > 0) & (MASK)(a <= FN(highest)); }

/* For the lanes that are `left`. */
static __attribute__((noinline)) VECTOR FN(general_power)(VECTOR a, VECTOR b, MASK left) {
  VECTOR result = FN(splat)(0);
  MASK untried = left;
  for (size_t i = 0; i < LANES(T); i++) {
    if (!untried[i] || !FN(is_small_whole)(b[i])) continue;
    MASK right;
    const VECTOR power = FN(whole_power)(a, (int)b[i], &right);
    right &= (MASK)(b == b[i]);
    result = FN(select)(right, power, result);
    left &= ~right, untried &= (MASK)(b != b[i]);
  }
  const MASK ordinary = left & FN(is_positive)(a) & (MASK)(FN(magnitude)(b) <= FN(highest));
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
  const MASK cubes = (MASK)(b == 3), multiplies = cubes | (MASK)(b == 4);
  const MASK others = ~(squares | multiplies | copies | inverts | roots);
  VECTOR result = FN(any)(others) ? FN(general_power)(a, b, others) : a;
  if (FN(any)(inverts)) result = FN(select)(inverts, 1 / a, result);
  if (FN(any)(roots)) result = FN(select)(roots, FN(root)(a), result);
  result = FN(select)(multiplies, a * a * FN(select)(cubes, a, a * a), result);
  return FN(select)(squares, a * a, FN(select)(copies, a, result));
}

BINARY_LOOP(FN(loop_any_power), FN(power_lanes))

/* With one exponent for all, the way is chosen once. */
static void FN(loop_power)(const wvi_view *out, const wvi_view *first, const wvi_view *second,
                           const wvi_view *third, size_t width, size_t height) {
  const T exponent = *(const T *)second->data;
  const bool is_whole = FN(is_small_whole)(exponent);
  const bool is_special = exponent == -1 || exponent == (T)0.5 || exponent == 1 || exponent == 2 ||
                          exponent == 3 || exponent == 4;
  if (second->mask || second->pitch || !first->mask || is_special ||
      !(is_whole || (SINGLE && isfinite(exponent)))) {
    FN(loop_any_power)(out, first, second, third, width, height);
    return;
  }
  const VECTOR b = FN(splat)(exponent);
  for (size_t y = 0; y < height; y++) {
    const T *from = (const T *)wvi_view_line(first, y);
    T *to = (T *)wvi_view_line(out, y);
    for (size_t x = 0; x < width; x += LANES(T)) {
      const VECTOR a = FN(load)(from + x);
      MASK right = FN(is_positive)(a);
      VECTOR power = is_whole ? FN(whole_power)(a, (int)exponent, &right) : FN(widened_power)(a, b);
      if (__builtin_expect(FN(any)(~right), 0))
        power = FN(select)(right, power, FN(general_power)(a, b, ~right));
      FN(store)(to + x, power);
    }
  }
}
