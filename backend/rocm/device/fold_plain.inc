/* A fold by one commutative operator. Like every fold it has, under the names F(...):
 *   state     what a thread accumulates
 *   start     the state of no elements
 *   take      adds `count` elements to a state; a missing one is given as F(blank)
 *   merge     joins two states, and gives the same bits whichever comes first
 *   result    the fold's value
 * T is the elements' type. Here the writer also defines STATE, COMBINE(a, b), and PART, which holds the
 * fold of a few elements. Folding those apart first keeps long sums accurate, and narrow ones cheap. */

typedef STATE F(state);

INLINE F(state) F(start)(void) { return F(blank)(); }

INLINE F(state) F(merge)(F(state) a, F(state) b) { return COMBINE(a, b); }

INLINE F(state) F(take)(F(state) s, const T *x, int count, idx first) {
  PART part = x[0];
  UNROLL for (int i = 1; i < count; i++) part = COMBINE(part, x[i]);
  return F(merge)(s, part);
}

#ifdef MULTIPLY_ADD /* a sum of real floats */
INLINE F(state) F(take_squared)(F(state) s, const T *x, int count, idx first) {
  PART part = x[0] * x[0];
  UNROLL for (int i = 1; i < count; i++) part = MULTIPLY_ADD(x[i], x[i], part);
  return F(merge)(s, part);
}

INLINE F(state) F(take_scaled)(F(state) s, const T *x, int count, T factor) {
  PART part = x[0] * factor;
  UNROLL for (int i = 1; i < count; i++) part = MULTIPLY_ADD(x[i], factor, part);
  return F(merge)(s, part);
}
#undef MULTIPLY_ADD
#endif

INLINE F(state) F(result)(F(state) s) { return s; }

#undef STATE
#undef PART
#undef COMBINE
