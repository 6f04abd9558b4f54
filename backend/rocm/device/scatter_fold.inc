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

/* The items whose loads are under way together. */
enum { GROUP = CARRIED ? 16 : 4, PARTIAL_GROUP = RUN * PARTS < 8 ? 8 / (RUN * PARTS) : 1 };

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

INLINE KEY key_at(const arguments *args, idx level, idx item) {
  return args->keys[item << (level * CHUNK_BITS)];
}

/* Where the key of a level's item `at` ends, or else `end`. Mostly it is one of the two extremes. */
INLINE idx end_of_key(const arguments *args, KEY key, idx level, idx at, idx end) {
  const KEY next = key_at(args, level, least(at + 1, end - 1)), last = key_at(args, level, end - 1);
  if (last == key) return end;
  if (next != key) return at + 1;
  NO_UNROLL for (end--; end - at > 1;) {
    const idx middle = at + (end - at) / 2;
    if (key_at(args, level, middle) == key)
      at = middle;
    else
      end = middle;
  }
  return end;
}

#if REPLACES
/* Of the items from `first` up to `end`, each that ends a segment is stored. */
INLINE void run_task(const arguments *args, const column *c, idx first, idx end) {
  const idx bound = least(end + 1, args->count);
  NO_UNROLL while (first < end) {
    const KEY key = args->keys[first];
    first = end_of_key(args, key, 0, first, bound);
    if (first > end) return;
    u32 raw[UPDATE_WORDS];
    load_item(args, c, args->payloads[first - 1], raw);
    store_targets(&args->of, place_for(args, c, key), raw);
  }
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

/* These two fold a level's items from `at` up to `end`. The payloads have room for whole groups. */
INLINE void fold_updates(const arguments *args, const column *c, idx at, idx end, fold_state *states) {
  NO_UNROLL for (idx group = at & -GROUP; group < end; group += GROUP) {
    u32 payloads[GROUP], raw[GROUP][UPDATE_WORDS];
    load_aligned(payloads, (const char *)(args->payloads + group), 4 * GROUP, 16, 4 * GROUP);
    UNROLL for (int j = 0; j < GROUP; j++) if (group + j >= at && group + j < end)
        load_item(args, c, payloads[j], raw[j]);
    UNROLL for (int j = 0; j < GROUP; j++) if (group + j >= at && group + j < end)
        fold_in(&args->of, states, raw[j]);
  }
}

INLINE void fold_partials(const arguments *args, const column *c, idx level, idx at, idx end,
                          fold_state *states) {
  const fold_state *partials = partial_at(args, c, level, at);
  const idx count = end - at;
  NO_UNROLL for (idx group = 0; group < count; group += PARTIAL_GROUP) {
    fold_state later[PARTIAL_GROUP * RUN];
    UNROLL for (int i = 0; i < PARTIAL_GROUP * RUN; i++) later[i] =
        partials[((i64)least(group + i / RUN, count - 1) * RUN + i % RUN) * args->columns];
    UNROLL for (int i = 0; i < PARTIAL_GROUP * RUN; i++) if (group + i / RUN < count) states[i % RUN] =
        fold_combine(states[i % RUN], later[i], args->of.constants);
  }
}

/* Folds from an item to the end of its segment, or in a sweep to that of its chunk. Returns the next item of
 * its level that it has not reached. */
INLINE idx fold_from(const arguments *args, const column *c, KEY key, idx at, fold_state *states) {
  idx reached = 0;
  NO_UNROLL for (idx level = args->level;; level++) {
    const idx count = items_at(args, level), next = (at >> CHUNK_BITS) + 1;
    const idx limit = level == args->top ? count : least(next << CHUNK_BITS, count);
    const idx end = end_of_key(args, key, level, at, limit);
    if (level)
      fold_partials(args, c, level, at, end, states);
    else
      fold_updates(args, c, at, end, states);
    if (level == args->level) reached = end;
    if (args->sweeps || end < limit || end == count || key_at(args, level, end) != key) return reached;
    at = next;
  }
}

/* A sweep's task is a chunk, of which it folds the start if a segment runs into it. Otherwise each segment
 * that starts from `first` up to `end`, within a chunk, is folded into its target. */
INLINE void run_task(const arguments *args, const column *c, idx first, idx end) {
  const idx sorted = first << (args->level * CHUNK_BITS);
  const int continues = args->keys[sorted - (sorted > 0)] == args->keys[sorted] && sorted > 0;
  if (args->sweeps)
    end = first + continues;
  else if (continues)
    first = end_of_key(args, args->keys[first], 0, first, end);
  NO_UNROLL while (first < end) {
    const KEY key = key_at(args, args->level, first);
    fold_state states[RUN];
    UNROLL for (int i = 0; i < RUN; i++) states[i] = fold_identity(args->of.constants);
    if (!args->sweeps) load_states(&args->of, place_for(args, c, key), states);
    const idx reached = fold_from(args, c, key, first, states);
    if (args->sweeps) {
      fold_state *partial = partial_at(args, c, args->level + 1, first >> CHUNK_BITS);
      UNROLL for (int i = 0; i < RUN; i++) partial[(i64)i * args->columns] = states[i];
    } else {
      store_states(&args->of, place_for(args, c, key), states);
    }
    first = reached;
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
  run_task(args, &c, first, least(first + args->task_items, args->count));
}
