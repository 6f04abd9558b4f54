/* Gives `count` items from `first` on a KEY that names their target, and a payload for the sort to take
 * along: the item's number, or its update of CARRIED bytes. The space's table strides count keys. */

typedef struct {
  KEY *keys;
  u32 *payloads;
  const char *updates;
  i64 first, count;
  index_space space;
} arguments;

INLINE void run_block(const arguments *args, idx block) {
  const index_space *space = &args->space;
  const idx first = block * TURNS * THREADS + (idx)thread_id(), count = (idx)args->count;
  INDEX indices[TURNS];
  idx starts[TURNS];
  u32 payloads[TURNS];
  UNROLL for (int turn = 0; turn < TURNS; turn++) {
    const idx item = least(first + turn * THREADS, count - 1);
    idx locs[OPERANDS];
    locate(space, (idx)args->first + item, locs);
    indices[turn] = space->indices[locs[INDICES]];
    starts[turn] = locs[TABLE];
#if CARRIED
    load_chunk(&payloads[turn], args->updates + (i64)locs[VALUES] * CARRIED, CARRIED);
#else
    payloads[turn] = (u32)item;
#endif
  }
  UNROLL for (int turn = 0; turn < TURNS; turn++) {
    const idx item = first + turn * THREADS;
    if (item >= count) break;
    args->keys[item] = (KEY)(starts[turn] + offset_of(space, indices[turn]));
    args->payloads[item] = payloads[turn];
    check_index(space, indices[turn]);
  }
}
