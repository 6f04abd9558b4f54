/* Folds each segment of sorted items, those with one key, into its target, for each column.
 *
 * The items are level 0, cut into chunks of 2^CHUNK_BITS. Where a chunk starts inside a segment, the fold of
 * that segment's share of it is an item of the next level, and so on up to `top`. A launch that `sweeps`
 * computes those from one level. The last launch goes from each segment's start to the end of its chunk, and
 * on through ever higher levels. So a thread folds a chunk of each level at most, however long the segment
 * is, and each target is written once.
 *
 * The space has ITEM_RANK dimensions of items, and then those of the columns. */

typedef struct {
  operands of;
  const KEY *keys;
  const u32 *payloads;
  void *partials; /* states, by level, item, element of the run and column */
  idx first, count, columns, key_stride;
  idx level, sweeps, top;
  idx tasks, task_items; /* a task is a thread for each column */
  idx lanes_on_tasks;
  extent lanes; /* the tasks or the columns, whichever neighbouring lanes go along */
  index_space space;
} arguments;

enum { GROUP = 4 }; /* the items whose loads are under way together */

typedef struct {
  idx number;
  idx locs[OPERANDS];
} column;

/* Adds each operand's location along some of the dimensions. */
INLINE void move_along(const index_space *space, int from, int rank, idx elem, idx *locs) {
  idx point[RANK];
  elem_to_point(elem, space->extents + from, rank, point);
  UNROLL for (int i = TABLE; i < OPERANDS; i++) locs[i] +=
      point_to_loc(point, rank, space->strides[i] + from, ~0U);
}

INLINE void load_item(const arguments *args, const column *c, u32 payload, u32 *raw) {
#if CARRIED
  raw[0] = payload;
#else
  idx locs[OPERANDS];
  UNROLL for (int i = 0; i < OPERANDS; i++) locs[i] = c->locs[i];
  move_along(&args->space, 0, ITEM_RANK, args->first + (idx)payload, locs);
  load_updates(&args->of, locs + VALUES, raw);
#endif
}

INLINE idx place_for(const arguments *args, const column *c, KEY key) {
  return (idx)key * args->key_stride + c->locs[TABLE];
}

#if REPLACES
INLINE void visit(const arguments *args, const column *c, idx item) {
  if (item + 1 < args->count && args->keys[item + 1] == args->keys[item]) return;
  u32 raw[UPDATE_WORDS];
  load_item(args, c, args->payloads[item], raw);
  store_targets(&args->of, place_for(args, c, args->keys[item]), raw);
}
#else
INLINE idx items_at(const arguments *args, idx level) {
  return ((args->count - 1) >> (level * CHUNK_BITS)) + 1;
}

/* The first of an item's RUN states, which lie a row of columns apart. */
INLINE fold_state *partial_at(const arguments *args, const column *c, idx level, idx item) {
  NO_UNROLL for (idx below = 1; below < level; below++) item += items_at(args, below);
  return (fold_state *)args->partials + (i64)item * RUN * args->columns + c->number;
}

/* These two fold a level's items from `at` up to `end` while they have the key, and say whether all had. */
INLINE int fold_updates(const arguments *args, const column *c, KEY key, idx at, idx end,
                        fold_state *states) {
  int more = 1;
  NO_UNROLL for (idx group = at & -GROUP; more && group < end; group += GROUP) {
    u32 keys[GROUP * sizeof(KEY) / 4], payloads[GROUP], raw[GROUP][UPDATE_WORDS];
    int taken[GROUP];
    load_aligned(keys, (const char *)(args->keys + group), sizeof keys, 16, sizeof keys);
    load_chunk(payloads, (const char *)(args->payloads + group), 16);
    UNROLL for (int j = 0; j < GROUP; j++) {
      const int within = group + j >= at && group + j < end;
      taken[j] = within && JOIN(get_, KEY)(keys, j) == key;
      more = more && taken[j] == within;
      if (taken[j]) load_item(args, c, payloads[j], raw[j]);
    }
    UNROLL for (int j = 0; j < GROUP; j++) if (taken[j]) fold_in(&args->of, states, raw[j]);
  }
  return more;
}

INLINE int fold_partials(const arguments *args, const column *c, KEY key, idx level, idx at, idx end,
                         fold_state *states) {
  const fold_state *partial = partial_at(args, c, level, at);
  NO_UNROLL for (; at < end; at++, partial += (i64)RUN * args->columns) {
    if (args->keys[at << (level * CHUNK_BITS)] != key) return 0;
    UNROLL for (int i = 0; i < RUN; i++) states[i] =
        fold_combine(states[i], partial[(i64)i * args->columns], args->of.constants);
  }
  return 1;
}

/* A sweep visits the first item of each chunk, and the last launch every item. */
INLINE void visit(const arguments *args, const column *c, idx item) {
  const idx sorted = item << (args->level * CHUNK_BITS);
  const KEY key = args->keys[sorted];
  const idx continues = sorted > 0 && args->keys[sorted - 1] == key;
  if (continues != args->sweeps) return;
  fold_state states[RUN];
  UNROLL for (int i = 0; i < RUN; i++) states[i] = fold_identity(args->of.constants);
  if (!args->sweeps) load_states(&args->of, place_for(args, c, key), states);
  NO_UNROLL for (idx level = args->level, at = item;; level++) {
    const idx count = items_at(args, level), next = (at >> CHUNK_BITS) + 1;
    const idx end = level == args->top ? count : least(next << CHUNK_BITS, count);
    const int more = level ? fold_partials(args, c, key, level, at, end, states)
                           : fold_updates(args, c, key, at, end, states);
    if (args->sweeps || !more || end == count) break;
    at = next;
  }
  if (args->sweeps) {
    fold_state *partial = partial_at(args, c, args->level + 1, item >> CHUNK_BITS);
    UNROLL for (int i = 0; i < RUN; i++) partial[(i64)i * args->columns] = states[i];
  } else {
    store_states(&args->of, place_for(args, c, key), states);
  }
}
#endif

INLINE void run_block(const arguments *args, idx block) {
  const idx rank = block * THREADS + (idx)thread_id();
  if (rank >= args->tasks * args->columns) return;
  const idx slow = quotient(rank, args->lanes), fast = rank - slow * args->lanes.size;
  const idx task = args->lanes_on_tasks ? fast : slow;
  column c = {args->lanes_on_tasks ? slow : fast, {0}};
#if RANK > ITEM_RANK
  move_along(&args->space, ITEM_RANK, RANK - ITEM_RANK, c.number, c.locs);
#endif
  const idx first = task * args->task_items;
  const idx end = args->sweeps ? first + 1 : least(first + args->task_items, args->count);
  NO_UNROLL for (idx item = first; item < end; item++) visit(args, &c, item);
}
