/* A scan that is a step of a kernel with a held row. The writer defines T, F(name), COMBINE(a, b) and its
 * IDENTITY. */

/* Scans the next tile of each of a row's threads, in place. `done` is the fold of the row's earlier tiles.
 * All threads must call it. */
INLINE void F(next)(T *x, T *done, void *shared) {
  UNROLL for (int i = 1; i < TILE_B; i++) x[i] = COMBINE(x[i - 1], x[i]);
  T before = IDENTITY, total = x[TILE_B - 1];
  UNROLL for (u32 distance = 1; distance < (THREADS_B < WAVE ? THREADS_B : WAVE); distance *= 2) {
    union {
      T value;
      u32 words[sizeof(T) / 4];
    } other;
    other.value = total;
    UNROLL for (u32 i = 0; i < sizeof(T) / 4; i++) other.words[i] = shuffle_xor(other.words[i], distance);
    before = thread_id() & distance ? COMBINE(other.value, before) : before;
    total = COMBINE(total, other.value);
  }
  T start = *done;
#if THREADS_B > WAVE
  T *of_waves = (T *)shared + thread_a() * (THREADS_B / WAVE);
  barrier();
  if (thread_id() % WAVE == 0) of_waves[thread_b() / WAVE] = total;
  barrier();
  UNROLL for (u32 wave = 0; wave < THREADS_B / WAVE; wave++) {
    start = wave == thread_b() / WAVE ? *done : start;
    *done = COMBINE(*done, of_waves[wave]);
  }
#else
  *done = COMBINE(start, total);
#endif
  before = COMBINE(start, before);
  UNROLL for (int i = 0; i < TILE_B; i++) x[i] = COMBINE(before, x[i]);
}

#undef COMBINE
#undef IDENTITY
