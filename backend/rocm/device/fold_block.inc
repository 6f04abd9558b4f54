/* Merges one fold's states across a block and across blocks, always in the same order. See block.inc.
 * F(across_block) leaves every thread with the states of its whole rows; all threads must call it. It starts
 * with a barrier, so that whoever used the LDS before has done with it. Only a combiner has constants. */

#ifndef MERGE
#define START F(start)()
#define MERGE F(merge)
#define MERGE_PAIR(own, other, later) MERGE(own, other)
#endif

#if THREADS_B == 1
INLINE void F(across_block)(F(state) * s, void *shared, const u32 *constants) {}

#elif ACROSS_ROWS
/* A thread has many rows here, so the work is shared out: a table in LDS is folded in half again and again.
 */
INLINE void F(across_block)(F(state) * s, void *shared, const u32 *constants) {
  const u32 width = TILE_A * THREADS_A;
  F(state) *table = (F(state) *)shared;
  barrier();
  FOR_A table[thread_b() * width + (u32)a * THREADS_A + thread_a()] = s[a];
  barrier();
  NO_UNROLL for (u32 height = THREADS_B; height > 1; height -= height / 2) {
    const u32 lower = (height - height / 2) * width;
    NO_UNROLL for (u32 i = thread_id(); i < height / 2 * width; i += THREADS) table[i] =
        MERGE(table[i], table[lower + i]);
    barrier();
  }
  FOR_A s[a] = table[(u32)a * THREADS_A + thread_a()];
}

#else
INLINE F(state) F(across_lanes)(F(state) s, u32 lanes, const u32 *constants) {
  UNROLL for (u32 distance = 1; distance < lanes; distance *= 2) {
    union {
      F(state) state;
      u32 words[sizeof(F(state)) / 4];
    } other;
    other.state = s;
    other.words[0] = shuffle_xor(other.words[0], distance);
    UNROLL for (u32 i = 1; i < sizeof(F(state)) / 4; i++) other.words[i] =
        shuffle_xor(other.words[i], distance);
    s = MERGE_PAIR(s, other.state, thread_id() & distance);
  }
  return s;
}

/* Across the lanes of each wave, and then across the row's waves, of which there are no more than lanes. */
INLINE void F(across_block)(F(state) * s, void *shared, const u32 *constants) {
  FOR_A {
    s[a] = F(across_lanes)(s[a], THREADS_B < WAVE ? THREADS_B : WAVE, constants);
#if THREADS_B > WAVE
    F(state) *of_waves = (F(state) *)shared;
    barrier();
    if (thread_id() % WAVE == 0) of_waves[thread_id() / WAVE] = s[a];
    barrier();
    s[a] = F(across_lanes)(of_waves[thread_a() * (THREADS_B / WAVE) + thread_b() % (THREADS_B / WAVE)],
                           THREADS_B / WAVE, constants);
#endif
  }
}
#endif

#if SPLIT
/* `parts` has room for TILE_A * THREADS_A states from each of the blocks that share these rows. */
INLINE void F(leave_part)(const F(state) * s, char *parts, idx part, const u32 *constants) {
  F(state) *mine = (F(state) *)parts + part * TILE_A * THREADS_A + thread_a();
  if (thread_b() == 0) FOR_A mine[a * THREADS_A] = s[a];
}

INLINE void F(gather_parts)(F(state) * s, const char *parts, idx first, idx count, const u32 *constants) {
  FOR_A s[a] = START;
  NO_UNROLL for (idx part = (idx)thread_b(); part < count; part += THREADS_B) {
    const F(state) *from = (const F(state) *)parts + (first + part) * TILE_A * THREADS_A + thread_a();
    FOR_A s[a] = MERGE(s[a], from[a * THREADS_A]);
  }
}
#endif

#undef START
#undef MERGE
#undef MERGE_PAIR
