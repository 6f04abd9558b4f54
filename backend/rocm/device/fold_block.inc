/* Merges one fold's states across lanes, waves and blocks, always in the same order. See block.inc. */

INLINE F(state) F(across_lanes)(F(state) s, int lanes) {
  UNROLL for (int distance = 1; distance < lanes; distance *= 2) {
    union {
      F(state) state;
      u32 words[sizeof(F(state)) / 4];
    } other;
    other.state = s;
    UNROLL for (u32 i = 0; i < sizeof(F(state)) / 4; i++) other.words[i] =
        shuffle_xor(other.words[i], (u32)(distance * LANE_STEP));
    s = F(merge)(s, other.state);
  }
  return s;
}

/* Leaves every thread with the states of its whole rows. All of a block's threads must call it. */
INLINE void F(across_block)(F(state) * s, void *shared) {
  UNROLL for (int a = 0; a < TILE_A; a++) s[a] = F(across_lanes)(s[a], IN_WAVE);
  if (WAVES == 1) return;
  const u32 readers = WAVES < IN_WAVE ? WAVES : IN_WAVE;
  F(state) *mine = (F(state) *)shared + thread_a();
  barrier(); /* whoever used the memory before has done with it */
  if (thread_b() % IN_WAVE == 0) {
    UNROLL for (u32 a = 0; a < TILE_A; a++) mine[(a * WAVES + thread_b() / IN_WAVE) * THREADS_A] = s[a];
  }
  barrier();
  UNROLL for (u32 a = 0; a < TILE_A; a++) {
    const F(state) *from = mine + (a * WAVES + thread_b() % readers) * THREADS_A;
    s[a] = *from;
    UNROLL for (u32 wave = readers; wave < WAVES; wave += readers) s[a] =
        F(merge)(s[a], from[wave * THREADS_A]);
    s[a] = F(across_lanes)(s[a], (int)readers);
  }
}

#if SPLIT
/* `parts` has room for TILE_A * THREADS_A states from each of the blocks that share these rows. */
INLINE void F(leave_part)(const F(state) * s, char *parts, idx part) {
  F(state) *mine = (F(state) *)parts + part * TILE_A * THREADS_A + thread_a();
  if (thread_b() == 0) {
    UNROLL for (int a = 0; a < TILE_A; a++) mine[a * THREADS_A] = s[a];
  }
}

INLINE void F(gather_parts)(F(state) * s, const char *parts, idx first, idx count) {
  UNROLL for (int a = 0; a < TILE_A; a++) s[a] = F(start)();
  for (idx part = (idx)thread_b(); part < count; part += THREADS_B) {
    const F(state) *from = (const F(state) *)parts + (first + part) * TILE_A * THREADS_A + thread_a();
    UNROLL for (int a = 0; a < TILE_A; a++) s[a] = F(merge)(s[a], from[a * THREADS_A]);
  }
}
#endif
