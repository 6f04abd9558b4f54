/* The place of the first extreme; see fold_plain.inc. BEATS(a, b) says whether a is strictly the better,
 * with NaN the best of all. Nothing loses to a blank, and a row of blanks has its extreme at 0. */

typedef struct {
  STATE value;
  idx at;
} F(state);

INLINE F(state) F(start)(void) {
  F(state) s = {F(blank)(), 0};
  return s;
}

INLINE F(state) F(merge)(F(state) a, F(state) b) {
  return BEATS(b.value, a.value) || (!BEATS(a.value, b.value) && b.at < a.at) ? b : a;
}

/* A thread takes its elements in order: runs of TILE_B, which lie THREADS_B runs apart from `first` on. */
INLINE F(state) F(take)(F(state) s, const T *x, int count, idx first) {
  int best = -1;
  UNROLL for (int i = 0; i < count; i++) {
    const int beats = BEATS(x[i], s.value);
    s.value = beats ? x[i] : s.value;
    best = beats ? i / TILE_B * THREADS_B * TILE_B + i % TILE_B : best;
  }
  s.at = best < 0 ? s.at : first + best;
  return s;
}

INLINE i64 F(result)(F(state) s) { return s.at; }

#undef STATE
#undef BEATS
