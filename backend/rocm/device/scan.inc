/* A scan in one pass over memory; see scan_space.inc. If CHAINED, a row has several segments, and each block
 * needs the fold of those before its own. */

#define WORDS ((int)sizeof(op_state) / 4)

#define IDENTITY op_identity(args->constants)
#define FOLD(earlier, later) op_combine(earlier, later, args->constants)

/* Has a state computed here. AMD's compiler would put that off until the stores, and keep every shuffled
 * word. */
INLINE op_state settled(op_state s) {
#ifdef __AMDGCN__
  UNROLL for (int i = 0; i < WORDS; i++) __asm__ volatile("" : "+v"(s.w[i]));
#endif
  return s;
}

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

INLINE void scan_block(const arguments *args, idx block, op_state *shared) {
  share own = share_of(args, block);
  op_state x[TILES][RUN];
  UNROLL for (int k = 0; k < TILES; k++) { UNROLL for (int v = 0; v < RUN; v++) x[k][v] = IDENTITY; }
  EACH_PART(load_part, x, args, &own);
  /* Only the first run can have a gap before the row. What lies after the row changes nothing. */
  UNROLL for (int v = 0; RAGGED && v < RUN - 1; v++) x[0][v] =
      op_pick(lies_within(&own, TURNED(v), 1), x[0][v], IDENTITY);
  /* While blocks wait for each other, memory should not. */
  if (CHAINED && args->ahead && block < args->blocks - args->ahead) {
    const share later = share_of(args, block + args->ahead);
    EACH_PART(prefetch_part, args, &later);
  }

  op_state total = IDENTITY;
  UNROLL for (int k = 0; k < TILES; k++) {
    UNROLL for (int v = 1; v < RUN; v++) x[k][v] = FOLD(x[k][v - 1], x[k][v]);
    op_state stretch = x[k][RUN - 1];
    const op_state in_stretch = across_lanes(args, &stretch);
    const op_state before = LANES == 1 ? total : FOLD(total, in_stretch);
    total = FOLD(total, stretch);
    UNROLL for (int v = RUN - 1; v >= 0; v--) x[k][v] =
        settled(INCLUSIVE ? FOLD(before, x[k][v]) : op_pick(v, FOLD(before, x[k][v ? v - 1 : 0]), before));
  }

  op_state before = across_teams(args, &total, shared);
#if CHAINED
  before = FOLD(look_back(args, own.group, own.segment, total, shared), before);
#endif
#ifdef __AMDGCN__
  /* This adds 0. It has the bounds of each run worked out again, where keeping them would spill registers. */
  own.first += (idx)(fresh_thread_id() - thread_id());
#endif
  UNROLL for (int k = 0; k < TILES; k++) {
    UNROLL for (int v = 0; TEAMS + CHAINED > 1 && v < RUN; v++) x[k][v] = FOLD(before, x[k][v]);
    EACH_PART(store_part, x[k], args, &own, k);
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
