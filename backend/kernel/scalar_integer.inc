/* Helpers for one integer type T. See scalar_types.inc. */

/* Written without a comparison to zero, which compilers warn about when T is unsigned. */
INLINE int FN(is_negative)(T a) { return a < 1 && a != 0; }

/* What follows tests 0 and -1 without branching. ROCm 6.3 miscompiled such branches where floor_divide and
 * remainder shared an int16 divisor: every negative divisor left a remainder of 0. */
INLINE int FN(is_minus_one)(T a) { return FN(is_negative)(a) & (a == (T)-1); }

/* 1 in place of 0, and of -1, by which the lowest value would trap. */
INLINE T FN(safe_divisor)(T b) { return (T)((b == 0) | FN(is_minus_one)(b) ? 1 : b); }

INLINE T FN(floor_divide)(T a, T b) {
  T divisor = FN(safe_divisor)(b);
  T quotient = (T)(a / divisor - (T)((a % divisor != 0) & (FN(is_negative)(a) != FN(is_negative)(b))));
  T factor = (T)(divisor == b ? 1 : b);
  return (T)((U)quotient * (U)factor);
}

INLINE T FN(remainder)(T a, T b) {
  T rest = (T)(a % FN(safe_divisor)(b));
  return (T)(rest != 0 && FN(is_negative)(rest) != FN(is_negative)(b) ? rest + b : rest);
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
