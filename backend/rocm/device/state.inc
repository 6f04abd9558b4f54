/* Moving an operator's states, which are F(state): STATE_WORDS words. */

INLINE F(state) F(pick)(int first, F(state) a, F(state) b) {
  UNROLL for (int i = 0; i < STATE_WORDS; i++) a.w[i] = pick_word(first, a.w[i], b.w[i]);
  return a;
}

INLINE F(state) F(shuffle_xor)(F(state) s, u32 mask) {
  UNROLL for (int i = 0; i < STATE_WORDS; i++) s.w[i] = shuffle_xor(s.w[i], mask);
  return s;
}

INLINE F(state) F(identity)(const u32 *constants) {
  F(state) s;
  UNROLL for (int i = 0; i < STATE_WORDS; i++) s.w[i] = constants[i];
  return s;
}

#undef STATE_WORDS
#undef F
