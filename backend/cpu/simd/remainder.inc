/* remainder and floor_divide in one floating-point type T, with the bits of their scalar forms. They need a
 * fused multiply-add. */

/* C's fmod, in the lanes of `out_right`. There the rounded quotient is at most one too far from zero, and the
 * rest is exact. */
ALWAYS_INLINE VECTOR FN(truncated_rest)(VECTOR a, VECTOR b, MASK *out_right) {
  const VECTOR size = FN(magnitude)(b), quotient = FN(magnitude)(a) / size;
  *out_right = (MASK)(quotient < TO_NEAREST_WHOLE / 16) & (MASK)(size <= FN(highest));
  const VECTOR nearest = quotient + TO_NEAREST_WHOLE - TO_NEAREST_WHOLE;
  const VECTOR whole = FN(select)((MASK)(nearest > quotient), nearest - 1, nearest);
  const VECTOR rest = FN(multiply_add)(-whole, size, FN(magnitude)(a));
  return FN(with_sign_of)(FN(select)((MASK)(rest < 0), rest + size, rest), a);
}

ALWAYS_INLINE void FN(store_floored)(T *to, VECTOR a, VECTOR b, bool divides) {
  MASK right;
  const VECTOR rest = FN(truncated_rest)(a, b, &right);
  const MASK wraps = ((MASK)(rest < 0) ^ (MASK)(b < 0)) & (MASK)(rest != 0);
  const VECTOR whole = (a - rest) / b + TO_NEAREST_WHOLE - TO_NEAREST_WHOLE;
  const VECTOR result = divides ? FN(select)(wraps, whole - 1, whole) : FN(select)(wraps, rest + b, rest);
  const MASK sign = divides ? FN(sign_bits)(a) ^ FN(sign_bits)(b) : FN(sign_bits)(b);
  FN(store)(to, FN(select)((MASK)(result == 0), (VECTOR)sign, result));
  if (__builtin_expect(!FN(any)(~right), 1)) return;
  for (size_t i = 0; i < LANES(T); i++)
    if (!right[i]) to[i] = divides ? FN(floor_divide)(a[i], b[i]) : FN(remainder)(a[i], b[i]);
}

BLOCK_LOOP(FN(loop_remainder), T, T, T, T, LANES(T), FN(store_floored)(to, FN(load)(a), FN(load)(b), false))
BLOCK_LOOP(FN(loop_floor_divide), T, T, T, T, LANES(T), FN(store_floored)(to, FN(load)(a), FN(load)(b), true))
