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
#define PLACE(i) ((i) / TILE_B * THREADS_B * TILE_B + (i) % TILE_B)

INLINE F(state) F(take)(F(state) s, const T *x, int count, idx first) {
#ifdef KEY_SIGN
  /* A narrow integer and its number, below 128, make one key, so that a plain maximum finds both. */
  i32 key = KEY_SIGN * x[0] * 128 + 127;
  UNROLL for (int i = 1; i < count; i++) {
    const i32 next = KEY_SIGN * x[i] * 128 + (127 - i);
    key = next > key ? next : key;
  }
  const F(state) best = {KEY_SIGN * (key >> 7), first + PLACE(~key & 127)};
  return BEATS(best.value, s.value) ? best : s;
#else
  int best = -1;
  UNROLL for (int i = 0; i < count; i++) {
    const int beats = BEATS(x[i], s.value);
    if (beats) s.value = x[i]; /* ?: would put complex128 values in scratch memory */
    best = beats ? PLACE(i) : best;
  }
  s.at = best < 0 ? s.at : first + best;
  return s;
#endif
}

INLINE i64 F(result)(F(state) s) { return s.at; }

#undef STATE
#undef BEATS
#undef KEY_SIGN
#undef PLACE
