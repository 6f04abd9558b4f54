/* The math loops of one floating-point type T. See math.c. */

#define SINGLE (sizeof(T) == sizeof(f32))
#define UNARY_LOOP(name, function)                                                                           \
  BLOCK_LOOP(name, T, T, T, T, LANES(T), FN(store)(to, function(FN(load)(a))))
#define BINARY_LOOP(name, function)                                                                          \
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

typedef struct {
  T parts[2];
} FN(pair);

UNARY_LOOP(FN(loop_exp), FN(exp_lanes))
UNARY_LOOP(FN(loop_log), FN(log_lanes))
UNARY_LOOP(FN(loop_tanh), FN(tanh_lanes))
UNARY_LOOP(FN(loop_sigmoid), FN(sigmoid_lanes))
BINARY_LOOP(FN(loop_hypot), FN(hypot_lanes))
BLOCK_LOOP(FN(loop_complex_abs), T, FN(pair), T, T, LANES(T), FN(complex_abs)(to, a->parts))

BLOCK_LOOP(FN(loop_complex_multiply), FN(pair), FN(pair), FN(pair), T, LANES(T) / 2,
           FN(store)(to, FN(complex_multiply)(FN(load)(a), FN(load)(b))))
BLOCK_LOOP(FN(loop_complex_square), FN(pair), FN(pair), T, T, LANES(T) / 2,
           FN(store)(to, FN(complex_multiply)(FN(load)(a), FN(load)(a))))

#ifdef SLEEF
/* Some of SLEEF's functions overflow early, so lanes beyond a limit go to the C library. */
ALWAYS_INLINE void FN(within_limit)(T *to, VECTOR a, VECTOR result, T limit, T (*function)(T)) {
  const MASK beyond = (MASK)(FN(magnitude)(a) > limit);
  FN(store)(to, result);
  if (!FN(any)(beyond)) return;
  for (size_t i = 0; i < LANES(T); i++)
    if (beyond[i]) to[i] = function(a[i]);
}

#include "backend/cpu/simd/power.inc"

INLINE VECTOR FN(logaddexp_lanes)(VECTOR a, VECTOR b) {
  const VECTOR gap = FN(select)((MASK)(a == b), FN(splat)(0), FN(magnitude)(a - b));
  return FN(larger)(a, b) + SLEEF(log1p, u10)(FN(exp_lanes)(-gap));
}

#define SLEEF_FUNCTIONS(X)                                                                                   \
  X(EXPM1, expm1)                                                                                            \
  X(CBRT, cbrt)                                                                                              \
  X(LOG2, log2)                                                                                              \
  X(LOG10, log10)                                                                                            \
  X(SIN, sin)                                                                                                \
  X(COS, cos)                                                                                                \
  X(TAN, tan) X(ARCSIN, asin) X(ARCCOS, acos) X(ARCTAN, atan) X(ARCTANH, atanh) X(ERF, erf)
#define LIMITED_FUNCTIONS(X)                                                                                 \
  X(LOG1P, log1p, 1e37, 1e306)                                                                               \
  X(SINH, sinh, 88, 709) X(COSH, cosh, 88, 709) X(ARCSINH, asinh, 1e18, 1e153) X(ARCCOSH, acosh, 1e18, 1e153)

#define PLAIN(NAME, name) UNARY_LOOP(FN(loop_##name), SLEEF(name, u10))
#define LIMITED(NAME, name, single, twice)                                                                   \
  BLOCK_LOOP(FN(loop_##name), T, T, T, T, LANES(T),                                                          \
             FN(within_limit)(to, FN(load)(a), SLEEF(name, u10)(FN(load)(a)),                                \
                              (T)(SINGLE ? (single) : (twice)), MATH(name)))
SLEEF_FUNCTIONS(PLAIN)
LIMITED_FUNCTIONS(LIMITED)
BINARY_LOOP(FN(loop_atan2), SLEEF(atan2, u10))
BINARY_LOOP(FN(loop_logaddexp), FN(logaddexp_lanes))
#endif

static void FN(add_math)(wvi_loop **steps, wvi_loop **complex_steps) {
  steps[WVI_OP_EXP] = FN(loop_exp);
  steps[WVI_OP_LOG] = FN(loop_log);
  steps[WVI_OP_TANH] = FN(loop_tanh);
  steps[WVI_OP_SIGMOID] = FN(loop_sigmoid);
  steps[WVI_OP_HYPOT] = FN(loop_hypot);
  if (WIDE) steps[WVI_OP_REMAINDER] = FN(loop_remainder), steps[WVI_OP_FLOOR_DIVIDE] = FN(loop_floor_divide);
  complex_steps[WVI_OP_ABS] = FN(loop_complex_abs);
  complex_steps[WVI_OP_MULTIPLY] = FN(loop_complex_multiply);
  complex_steps[WVI_OP_SQUARE] = FN(loop_complex_square);
#ifdef SLEEF
#define ADD_PLAIN(NAME, name) steps[WVI_OP_##NAME] = FN(loop_##name);
#define ADD_LIMITED(NAME, name, single, twice) ADD_PLAIN(NAME, name)
  SLEEF_FUNCTIONS(ADD_PLAIN)
  LIMITED_FUNCTIONS(ADD_LIMITED)
  steps[WVI_OP_POWER] = FN(loop_power);
  steps[WVI_OP_ARCTAN2] = FN(loop_atan2);
  steps[WVI_OP_LOGADDEXP] = FN(loop_logaddexp);
#endif
}

#undef T
