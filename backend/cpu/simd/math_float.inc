/* The functions of math.h that have one form for both floating-point types T. */

ALWAYS_INLINE VECTOR FN(sigmoid_lanes)(VECTOR a) {
  const VECTOR small = FN(exp_lanes)(-FN(magnitude)(a));
  return FN(select)((MASK)(a < 0), small, FN(splat)(1)) / (1 + small);
}

static __attribute__((noinline, unused)) VECTOR FN(mend_abs)(VECTOR root, VECTOR re, VECTOR im, MASK safe) {
  for (size_t i = 0; i < LANES(T); i++)
    if (!safe[i] && (re[i] != 0 || im[i] != 0)) root[i] = MATH(hypot)(re[i], im[i]);
  return root;
}

/* The root of the sum of squares, except in lanes where that sum is near the ends of the range. */
ALWAYS_INLINE VECTOR FN(hypot_lanes)(VECTOR re, VECTOR im) {
  const VECTOR square = FN(multiply_add)(re, re, im * im);
  const MASK safe =
      (MASK)(square > (T)(sizeof(T) == sizeof(f32) ? 0x1p-100 : 0x1p-960)) & (MASK)(square <= FN(highest));
  const VECTOR root = FN(root)(square);
  return __builtin_expect(FN(any)(~safe), 0) ? FN(mend_abs)(root, re, im, safe) : root;
}

#undef T
