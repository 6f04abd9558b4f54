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

/* Twice the exponent, if it has a way of its own; else 0. */
ALWAYS_INLINE int FN(halves_of)(T b) {
  const int halves = MATH(fabs)(b) <= LARGEST_WHOLE_EXPONENT ? (int)(2 * b) : 0;
  const bool has_way =
      (halves >= -3 && halves <= 4) || (halves % 2 == 0 && (WIDE || halves == 6 || halves == 8));
  return has_way && (T)halves == 2 * b ? halves : 0;
}

/* The exponents -1, 0.5, 1, 2, 3 and 4 have the bits of the scalar form. */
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

ALWAYS_INLINE MASK FN(can_widen)(VECTOR a, VECTOR b) {
  return (MASK)(a > 0) & (MASK)(a <= FN(highest)) & (MASK)(FN(magnitude)(b) <= FN(highest));
}

static __attribute__((noinline)) VECTOR FN(any_power)(VECTOR a, VECTOR b) {
  VECTOR result = FN(splat)(0);
  MASK left = ~(MASK){0}, untried = left;
  for (size_t i = 0; i < LANES(T); i++) {
    const int halves = untried[i] ? FN(halves_of)(b[i]) : 0;
    if (!halves) continue;
    MASK right;
    const VECTOR power = FN(quick_power)(a, halves, &right);
    right &= (MASK)(b == b[i]);
    result = FN(select)(right, power, result);
    left &= ~right, untried &= (MASK)(b != b[i]);
  }
  const MASK widens = SINGLE ? left & FN(can_widen)(a, b) : (MASK){0};
  if (FN(any)(widens)) {
    result = FN(select)(widens, FN(widened_power)(a, b), result);
    left &= ~widens;
  }
  const MASK vanishes = left & ((MASK)a == 0) & (MASK)(b > 0); /* +0, as after a ReLU */
  left &= ~vanishes;
  result = FN(select)(vanishes, a, result);
  return FN(any)(left) ? FN(select)(left, FN(sleef_power)(a, b), result) : result;
}

/* The same, and quicker where one way serves all the lanes. `halves` is that of a scalar exponent. */
ALWAYS_INLINE VECTOR FN(power_lanes)(VECTOR a, VECTOR b, int halves) {
  MASK right = {0};
  if (halves) {
    const VECTOR power = FN(quick_power)(a, halves, &right);
    if (__builtin_expect(!FN(any)(~right), 1)) return power;
  } else if (SINGLE) {
    const VECTOR rounder = FN(splat)((T)0x1.8p22); /* to the nearest half */
    right = FN(can_widen)(a, b) & (MASK)(b + rounder - rounder != b);
    if (!FN(any)(~right)) return FN(widened_power)(a, b);
  }
  return FN(any_power)(a, b);
}

ALWAYS_INLINE void FN(power_line)(T *to, const T *a, size_t a_mask, const T *b, size_t b_mask, size_t width,
                                  int halves) {
  for (size_t x = 0; x < width; x += LANES(T))
    FN(store)(to + x, FN(power_lanes)(FN(load)(a + (x & a_mask)), FN(load)(b + (x & b_mask)), halves));
}

/* Squares and other whole powers get loops that make no choices. */
static void FN(loop_power)(const wvi_view *out, const wvi_view *first, const wvi_view *second,
                           const wvi_view *third, size_t width, size_t height) {
  (void)third;
  for (size_t y = 0; y < height; y++) {
    const T *a = (const T *)wvi_view_line(first, y), *b = (const T *)wvi_view_line(second, y);
    T *to = (T *)wvi_view_line(out, y);
    const int halves = second->mask ? 0 : FN(halves_of)(*b);
    if (halves == 4)
      FN(power_line)(to, a, first->mask, b, 0, width, 4);
    else if (halves % 2 == 0 && halves > 8)
      FN(power_line)(to, a, first->mask, b, 0, width, halves);
    else
      FN(power_line)(to, a, first->mask, b, second->mask, width, halves);
  }
}
