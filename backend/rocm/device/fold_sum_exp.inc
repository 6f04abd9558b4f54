/* The sum of exp(x - max x) in one pass; see fold_plain.inc. The sum is rescaled when the maximum grows.
 * The writer defines EXP. */

typedef struct {
  T max, sum;
} F(state);

/* The maximum starts finite, so that subtracting it from a blank gives no NaN. */
INLINE F(state) F(start)(void) {
  F(state) s = {-FN(highest), 0};
  return s;
}

INLINE F(state) F(merge)(F(state) a, F(state) b) {
  const T scale = EXP(-MATH(fabs)(a.max - b.max));
  F(state) s = {MATH(fmax)(a.max, b.max), a.max < b.max ? a.sum * scale + b.sum : a.sum + b.sum * scale};
  return s;
}

INLINE F(state) F(take)(F(state) s, const T *x, int count, idx first) {
  T max = s.max, part = 0;
  UNROLL for (int i = 0; i < count; i++) max = MATH(fmax)(max, x[i]);
  UNROLL for (int i = 0; i < count; i++) part += EXP(x[i] - max);
  s.sum = s.sum * EXP(s.max - max) + part;
  s.max = max;
  return s;
}

INLINE T F(result)(F(state) s) { return s.sum; }

#undef EXP
