/* Helpers for one integer type T. See scalar_types.inc. */

/* Written without a comparison to zero, which compilers warn about when T is unsigned. */
INLINE int FN(is_negative)(T a) { return a < 1 && a != 0; }

INLINE U FN(quotient)(U a, U b) {
#ifdef __AMDGCN__
  /* Hides where a came from. ROCm 6.3 takes an unsigned number whose top bits are all ones for a small one,
   * and drops those bits. */
  __asm__("" : "+v"(a));
#endif
  return a / b;
}

/* Division works on unsigned magnitudes, where the complement of a quotient is the floor of its negation.
 * What depends on b alone is done once for a scalar divisor. Nothing branches: ROCm 6.3 miscompiled branches
 * where floor_divide and remainder shared an int16 divisor, so that every negative one left a remainder of 0.
 */
INLINE T FN(floor_divide)(T a, T b) {
  const U turns = (U)FN(is_negative)(b), is_below = (U)(a < (T)turns);
  const U divisor = (turns ? 0 - (U)b : (U)b) | (U)(b == 0), size = ((U)a - turns) ^ (0 - is_below);
  /* For numbers of 16 bits, a 32-bit reciprocal is exact. */
  const U quotient = sizeof(T) <= 2 ? (U)((u64)(size + 1) * FN(quotient)(0xffffffffU, divisor) >> 32)
                                    : FN(quotient)(size, divisor);
  return (T)((quotient ^ (0 - (is_below ^ turns))) & (0 - (U)(b != 0)));
}

INLINE T FN(remainder)(T a, T b) {
  return (T)(((U)a - (U)FN(floor_divide)(a, b) * (U)b) & (0 - (U)(b != 0)));
}

INLINE T FN(power)(T a, T b) {
  if (FN(is_negative)(b) & (a != 1) & (a != (T)-1)) return 0;
  U result = 1, base = (U)a;
  for (U rest = FN(is_negative)(b) ? (U)b & 1 : (U)b; rest; rest >>= 1) {
    if (rest & 1) result *= base;
    base *= base;
  }
  return (T)result;
}

/* Truncates and saturates; NaN gives 0. A narrow type is clamped first, which compilers can vectorise. */
INLINE T FN(from_f32)(f32 a) {
  if (sizeof(T) <= 2) {
    f32 number = a == a ? a : 0;
    number = number > (f32)FN(lowest) ? number : (f32)FN(lowest);
    return (T)(i32)(number < (f32)FN(highest) ? number : (f32)FN(highest));
  }
  return (T)(a >= (f32)FN(highest) ? FN(highest) : a <= (f32)FN(lowest) ? FN(lowest) : a == a ? (T)a : 0);
}

INLINE T FN(from_f64)(f64 a) {
  return (T)(a >= (f64)FN(highest) ? FN(highest) : a <= (f64)FN(lowest) ? FN(lowest) : a == a ? (T)a : 0);
}
