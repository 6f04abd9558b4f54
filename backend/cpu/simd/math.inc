/* The math loops of one floating-point type T. See math.c. */

#define LOOP_OF_1(name, function) BLOCK_LOOP(name, T, T, T, T, LANES(T), FN(store)(to, function(FN(load)(a))))
#define LOOP_OF_2(name, function)                                                                            \
  BLOCK_LOOP(name, T, T, T, T, LANES(T), FN(store)(to, function(FN(load)(a), FN(load)(b))))

/* The sums are taken within 16-byte parts, where shuffles are cheap, and then put in order. */
ALWAYS_INLINE void FN(complex_abs)(T *to, const T *pairs) {
  const int part = 16 / sizeof(T), half = part / 2, lanes = LANES(T);
  const MASK i = FN(lane_numbers)();
  const MASK reals = i % part / half * lanes + i / part * part + i % half * 2;
  const MASK order = i % (lanes / 2) / half * part + i % half + i / (lanes / 2) * half;
  const VECTOR low = FN(load)(pairs), high = FN(load)(pairs + lanes);
  const VECTOR re = FN(pick)(low, high, reals), im = FN(pick)(low, high, reals + 1);
  FN(store)(to, FN(permute)(FN(hypot_lanes)(re, im), order));
}

/* Written out because GCC fuses the scalar form's products and sums, whatever it is told. */
ALWAYS_INLINE VECTOR FN(complex_multiply)(VECTOR a, VECTOR b) {
  const MASK even = FN(lane_numbers)() & ~1, odd = even + 1, real = (MASK)(FN(lane_numbers)() == even);
  const VECTOR crossed = FN(permute)(a, odd) * FN(permute)(b, FN(lane_numbers)() ^ 1);
  return FN(permute)(a, even) * b + (VECTOR)((MASK)crossed ^ FN(sign_bits)((VECTOR)real));
}

#include "backend/cpu/simd/remainder.inc"
#include "backend/cpu/simd/scan_lines.inc"
#include "backend/cpu/simd/special.inc"

typedef struct {
  T parts[2];
} FN(pair);

#define MATH_FUNCTION(NAME, name, arity) LOOP_OF_##arity(FN(loop_##name), FN(name##_lanes))
#include "backend/cpu/simd/math.def"
LOOP_OF_1(FN(loop_erfinv), FN(erfinv_lanes))
LOOP_OF_1(FN(loop_lgamma), FN(lgamma_lanes))
BLOCK_LOOP(FN(loop_complex_abs), T, FN(pair), T, T, LANES(T), FN(complex_abs)(to, a->parts))

BLOCK_LOOP(FN(loop_complex_multiply), FN(pair), FN(pair), FN(pair), T, LANES(T) / 2,
           FN(store)(to, FN(complex_multiply)(FN(load)(a), FN(load)(b))))
BLOCK_LOOP(FN(loop_complex_square), FN(pair), FN(pair), T, T, LANES(T) / 2,
           FN(store)(to, FN(complex_multiply)(FN(load)(a), FN(load)(a))))

LOOP_OF_2(FN(loop_any_power), FN(power_lanes))

/* A base that is the same along each line has its logarithm taken once. */
static void FN(loop_power)(const wvi_view *out, const wvi_view *first, const wvi_view *second,
                           const wvi_view *third, size_t width, size_t height) {
  if (first->mask) {
    FN(loop_any_power)(out, first, second, third, width, height);
    return;
  }
  const size_t mask = second->mask;
  for (size_t y = 0; y < height; y++) {
    const VECTOR base = FN(load)(wvi_view_line(first, y));
    const T *exponents = (const T *)wvi_view_line(second, y);
    T *to = (T *)wvi_view_line(out, y);
    for (size_t x = 0; x < width; x += LANES(T))
      FN(store)(to + x, FN(power_lanes)(base, FN(load)(exponents + (x & mask))));
  }
}

static void FN(add_math)(wvi_loop **steps, wvi_loop **complex_steps) {
#define MATH_FUNCTION(NAME, name, arity) steps[WVI_OP_##NAME] = FN(loop_##name);
#include "backend/cpu/simd/math.def"
  FN(add_scans)(steps);
  steps[WVI_OP_ERFINV] = FN(loop_erfinv);
  steps[WVI_OP_LGAMMA] = FN(loop_lgamma);
  steps[WVI_OP_POWER] = FN(loop_power);
  if (WIDE) steps[WVI_OP_REMAINDER] = FN(loop_remainder), steps[WVI_OP_FLOOR_DIVIDE] = FN(loop_floor_divide);
  complex_steps[WVI_OP_ABS] = FN(loop_complex_abs);
  complex_steps[WVI_OP_MULTIPLY] = FN(loop_complex_multiply);
  complex_steps[WVI_OP_SQUARE] = FN(loop_complex_square);
}

#undef T
