/* A scan in one pass over memory. A block takes a segment of THREADS_A rows, with THREADS_B threads for each.
 * A thread holds TILES runs of RUN elements. Neighbouring lanes go along a row, or if ACROSS_ROWS across the
 * rows. The LANES threads that a row has in one wave are a team: they take turns over a stretch of the
 * segment.
 *
 * If CHAINED, a row has several segments, and each block needs the fold of those before its own. */

#define LANE_STEP (ACROSS_ROWS ? THREADS_A : 1)
#define LANES (LANE_STEP >= WAVE ? 1 : THREADS_B < WAVE / LANE_STEP ? THREADS_B : WAVE / LANE_STEP)
#define TEAMS (THREADS_B / LANES)
#define WORDS ((int)sizeof(op_state) / 4)

#define IDENTITY op_identity(args->constants)
#define FOLD(earlier, later) op_combine(earlier, later, args->constants)

INLINE u32 thread_a(void) { return ACROSS_ROWS ? thread_id() % THREADS_A : thread_id() / THREADS_B; }

INLINE u32 thread_b(void) { return ACROSS_ROWS ? thread_id() / THREADS_A : thread_id() % THREADS_B; }

/* These two replace a state by the fold of all of them, and return the fold of those before it. */
INLINE op_state across_lanes(const arguments *args, op_state *total) {
  op_state before = IDENTITY;
  UNROLL for (u32 distance = 1; distance < LANES; distance *= 2) {
    const int later = (thread_b() & distance) != 0;
    const op_state other = op_shuffle_xor(*total, distance * LANE_STEP);
    before = op_pick(later, distance == 1 ? other : FOLD(other, before), before);
    *total = FOLD(op_pick(later, other, *total), op_pick(later, *total, other));
  }
  return before;
}

INLINE op_state across_teams(const arguments *args, op_state *total, op_state *shared) {
  op_state before = IDENTITY;
#if TEAMS > 1
  const u32 team = thread_b() / LANES;
  barrier();
  if (thread_b() % LANES == 0) shared[team * THREADS_A + thread_a()] = *total;
  barrier();
  *total = shared[thread_a()];
  UNROLL for (u32 other = 1; other < TEAMS; other++) {
    before = op_pick(other == team, *total, before);
    *total = FOLD(*total, shared[other * THREADS_A + thread_a()]);
  }
#endif
  return before;
}

#if CHAINED
/* The board starts zeroed. It has a ticket counter, and then entries of a state for each of a block's rows.
 * Each word of a state goes with a mark in one 64-bit access, so no fence is needed. */
INLINE u64 *entry_of(const arguments *args, idx entry) {
  return args->board + BOARD_START + (i64)entry * WORDS * THREADS_A + thread_a();
}

INLINE void post_state(u64 *entry, op_state s) {
  UNROLL for (int i = 0; i < WORDS; i++) post(entry + i * THREADS_A, (u64)1 << 32 | s.w[i]);
}

INLINE op_state await_state(const u64 *entry) {
  op_state s;
  for (u32 ready = 0; !ready;) {
    ready = 1;
    UNROLL for (int i = 0; i < WORDS; i++) {
      const u64 marked = peek(entry + i * THREADS_A);
      s.w[i] = (u32)marked;
      ready &= (u32)(marked >> 32);
    }
  }
  return s;
}

/* The fold of the segments before this one, in an order that timing cannot change. The board is a tree. An
 * entry of its first level is a segment's total. One of the next level folds THREADS_B of those, and is
 * posted by the last of their blocks, and so on. A block folds its elder siblings at each level. */
INLINE op_state look_back(const arguments *args, idx group, idx number, op_state total, op_state *shared) {
  op_state before = IDENTITY;
  idx level = 0, count = args->segments.size;
  NO_UNROLL for (int posts = 1;;) {
    const idx place = number % THREADS_B, own = level + group * count + number;
    if (posts && thread_b() == 0) post_state(entry_of(args, own), total);
    if (number == 0) return before;
    op_state elders = IDENTITY;
    if ((idx)thread_b() < place) elders = await_state(entry_of(args, own - place + (idx)thread_b()));
    across_lanes(args, &elders);
    across_teams(args, &elders, shared);
    before = FOLD(elders, before);
    total = FOLD(elders, total);
    posts = posts && place == THREADS_B - 1;
    level += args->groups.size * count;
    count = (count + THREADS_B - 1) / THREADS_B;
    number /= THREADS_B;
  }
}
#endif

/* Where in its row a thread's k-th run starts. One beyond the row starts at its length or later. */
INLINE idx run_start(const arguments *args, idx segment, int k) {
  const idx within = (idx)((thread_b() / LANES * TILES + (u32)k) * LANES + thread_b() % LANES);
  const idx run = segment * (THREADS_B * TILES) + within, runs = (args->length + RUN - 1) / RUN;
  return (REVERSE && run < runs ? runs - 1 - run : run) * RUN;
}

INLINE void scan_block(const arguments *args, idx block, op_state *shared) {
  /* Blocks that start together read side by side. */
  const idx above = !CHAINED ? 0 : quotient(block, ACROSS_ROWS ? args->groups : args->segments);
  const idx group = !CHAINED ? block : ACROSS_ROWS ? block - above * args->groups.size : above;
  const idx segment = !CHAINED ? 0 : ACROSS_ROWS ? above : block - above * args->segments.size;
  const idx number = group * THREADS_A + (idx)thread_a();
  idx row[RANK];
  elem_to_point(least(number, args->rows - 1), args->extents, RANK, row);

  op_state x[TILES][RUN];
  UNROLL for (int k = 0; k < TILES; k++) {
    const idx at = run_start(args, segment, k);
    UNROLL for (int v = 0; v < RUN; v++) x[k][v] = IDENTITY;
    EACH_PART(load_part, x[k], args, row, at + RUN <= args->length ? at : 0);
  }
  /* What lies beyond a row is scanned after it, and changes nothing; but in reverse a short run comes first.
   */
  UNROLL for (int k = 0; RAGGED && k < (REVERSE ? 1 : TILES); k++) {
    const idx at = run_start(args, segment, k), valid = args->length - at;
    if (valid <= 0 || valid >= RUN) continue;
    EACH_PART(load_end, x[k], args, row, at);
    UNROLL for (int v = 0; REVERSE && v < RUN; v++) x[k][v] = op_pick(TURNED(v) < valid, x[k][v], IDENTITY);
  }

  op_state total = IDENTITY;
  UNROLL for (int k = 0; k < TILES; k++) {
    UNROLL for (int v = 1; v < RUN; v++) x[k][v] = FOLD(x[k][v - 1], x[k][v]);
    op_state stretch = x[k][RUN - 1];
    const op_state in_stretch = across_lanes(args, &stretch);
    const op_state before = LANES == 1 ? total : FOLD(total, in_stretch);
    total = FOLD(total, stretch);
    UNROLL for (int v = RUN - 1; v >= 0; v--) x[k][v] =
        INCLUSIVE ? FOLD(before, x[k][v]) : op_pick(v, FOLD(before, x[k][v ? v - 1 : 0]), before);
  }

  op_state before = across_teams(args, &total, shared);
#if CHAINED
  before = FOLD(look_back(args, group, segment, total, shared), before);
#endif
  UNROLL for (int k = 0; k < TILES; k++) {
    const idx at = run_start(args, segment, k);
    UNROLL for (int v = 0; TEAMS + CHAINED > 1 && v < RUN; v++) x[k][v] = FOLD(before, x[k][v]);
    if (number < args->rows && at < args->length) {
      EACH_PART(store_part, x[k], args, row, at);
    }
  }
}

INLINE void scan_blocks(const arguments *args) {
  SHARED op_state shared[TEAMS > 1 ? TEAMS * THREADS_A : 1];
  idx block = (idx)block_id();
  do {
#if CHAINED
    /* Work goes out in the order in which blocks start. So a block waits only for some that are running, in
     * whatever order the card starts them. */
    SHARED u32 ticket;
    if (WIDE) barrier();
    if (thread_id() == 0) ticket = count_up((u32 *)args->board);
    barrier();
    scan_block(args, (idx)ticket, shared);
#else
    scan_block(args, block, shared);
#endif
  } while (WIDE && (block += args->grid) < args->blocks);
}
