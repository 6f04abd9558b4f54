/* Helpers for one integer type T. See scalar_types.inc. */

/* Written without a comparison to zero, which compilers warn about when T is unsigned. */
INLINE int FN(is_negative)(T a) { return a < 1 && a != 0; }

INLINE T FN(floor_divide)(T a, T b) {
  if (b == 0) return 0;
  if (FN(is_negative)(b) && b == (T)-1) return (T)(0 - (U)a); /* the lowest value over -1 would trap */
  return (T)(a / b - (T)(a % b != 0 && FN(is_negative)(a) != FN(is_negative)(b)));
}

INLINE T FN(remainder)(T a, T b) {
  if (b == 0 || (FN(is_negative)(b) && b == (T)-1)) return 0;
  T rest = (T)(a % b);
  return (T)(rest != 0 && FN(is_negative)(rest) != FN(is_negative)(b) ? rest + b : rest);
}

INLINE T FN(power)(T a, T b) {
  if (FN(is_negative)(b) && a != 1 && a != (T)-1) return 0;
  U result = 1, base = (U)a;
  for (U rest = FN(is_negative)(b) ? (U)b & 1 : (U)b; rest; rest >>= 1) {
    if (rest & 1) result *= base;
    base *= base;
  }
  return (T)result;
}

/* Truncates and saturates; NaN gives 0. */
INLINE T FN(from_f32)(f32 a) {
  return (T)(a >= (f32)FN(highest) ? FN(highest) : a <= (f32)FN(lowest) ? FN(lowest) : a == a ? (T)a : 0);
}

INLINE T FN(from_f64)(f64 a) {
  return (T)(a >= (f64)FN(highest) ? FN(highest) : a <= (f64)FN(lowest) ? FN(lowest) : a == a ? (T)a : 0);
}
