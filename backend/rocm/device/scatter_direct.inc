/* A scatter in which each thread merges TURNS points straight into the tables: with plain stores, or for
 * ATOMIC with one instruction, NATIVE, or else a compare-and-swap loop on the WORD that holds the target. */

typedef struct {
  operands of;
  index_space space;
} arguments;

#if REPLACES
INLINE void merge(const operands *of, idx place, const u32 *updates) { store_targets(of, place, updates); }
#elif !ATOMIC
INLINE void merge(const operands *of, idx place, const u32 *updates) {
  fold_state states[RUN];
  load_states(of, place, states);
  fold_in(of, states, updates);
  store_states(of, place, states);
}
#elif defined(NATIVE)
INLINE void merge(const operands *of, idx place, const u32 *updates) {
  (void)NATIVE((WORD *)of->tables[0] + place, (WORD)fold_part0(update_state(updates, 0)));
}
#else
INLINE void merge(const operands *of, idx place, const u32 *updates) {
  const i64 byte = (i64)place * TARGET_BYTES;
  const u32 shift = 8 * (u32)(byte & (i64)(sizeof(WORD) - 1));
  const WORD mask = ~(WORD)0 >> 8 * (sizeof(WORD) - TARGET_BYTES) << shift;
  WORD *word = (WORD *)(of->tables[0] + (byte - shift / 8));
  WORD seen = atomic_read(word), wanted;
  do {
    u32 raw[2] = {(u32)(seen >> shift), (u32)((u64)seen >> 32)};
    fold_state state = target_state(raw, 0);
    fold_in(of, &state, updates);
    pack_targets(&state, raw);
    wanted = (seen & ~mask) | ((WORD)get_u64(raw, 0) << shift & mask);
  } while (wanted != seen && !compare_and_swap(word, &seen, wanted));
}
#endif

INLINE void run_block(const arguments *args, idx block) {
  const index_space *space = &args->space;
  const idx first = block * TURNS * THREADS + (idx)thread_id();
  INDEX indices[TURNS];
  idx starts[TURNS];
  u32 updates[TURNS][UPDATE_WORDS];
  UNROLL for (int turn = 0; turn < TURNS; turn++) {
    idx locs[OPERANDS];
    locate(space, least(first + turn * THREADS, space->points - 1), locs);
    indices[turn] = space->indices[locs[INDICES]];
    starts[turn] = locs[TABLE];
    load_updates(&args->of, locs + VALUES, updates[turn]);
  }
  UNROLL for (int turn = 0; turn < TURNS; turn++) {
    if (first + turn * THREADS < space->points && in_range(space, indices[turn]))
      merge(&args->of, starts[turn] + offset_of(space, indices[turn]), updates[turn]);
    check_index(space, indices[turn]);
  }
}
