/* A gather of units of UNIT bytes: elements, or aligned pieces of rows. A thread takes TURNS runs of RUN
 * units, and stores each run at once. It asks for all its indices, and then for all its units, before it uses
 * any. */

typedef struct {
  const char *table;
  char *output;
  index_space space;
} arguments;

INLINE void run_block(const arguments *args, idx block) {
  const index_space *space = &args->space;
  const idx first = (block * TURNS * THREADS + (idx)thread_id()) * RUN;
  INDEX indices[TURNS * RUN];
  idx starts[TURNS * RUN];
  u32 words[TURNS][UNIT * RUN / 4];
  UNROLL for (int i = 0; i < TURNS * RUN; i++) {
    idx locs[OPERANDS];
    locate(space, least(first + i / RUN * THREADS * RUN + i % RUN, space->points - 1), locs);
    indices[i] = space->indices[locs[INDICES]];
    starts[i] = locs[TABLE];
  }
  UNROLL for (int i = 0; i < TURNS * RUN; i++) load_element(
      words[i / RUN], i % RUN, args->table + (i64)(starts[i] + offset_of(space, indices[i])) * UNIT, UNIT);
  UNROLL for (int turn = 0; turn < TURNS; turn++) {
    const idx at = first + turn * THREADS * RUN;
    if (at < space->points)
      store_aligned(args->output + (i64)at * UNIT, words[turn], UNIT * RUN, UNIT * RUN,
                    (int)least(RUN, space->points - at) * UNIT, UNIT);
  }
  UNROLL for (int i = 0; i < TURNS * RUN; i++) check_index(space, indices[i]);
}
