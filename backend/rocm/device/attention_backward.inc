/* The backward pass, which makes the weights again from the statistics. Its *slopes* are the gradients of the
 * products of queries and keys. A block sums the gradients of its own lines alone, so it needs no atomics: if
 * BY_SLOPES those of its queries or keys, and if BY_WEIGHTS those of its values. */

typedef struct {
  sight sees;
  T largest, share, dot;
} facts;

/* Rows from `end` on see nothing. */
INLINE facts facts_of(const arguments *args, const task *t, idx row, idx end) {
  const lines statistics = lines_of(args, t, &args->statistics, 0, 0),
              dots = lines_of(args, t, &args->dots, 0, 0);
  const T *own = (const T *)line_at(&statistics, row);
  const facts f = {sight_of(args, t, SPLITS && row >= end ? args->rows : row), own[0], own[1],
                   *(const T *)line_at(&dots, row)};
  return f;
}

#if OWNS_KEYS
#define FACTS(r, c) met[stage][first_met + other_step(c)]
#define KEY(r, c) (t.first + own_line(r))
#else
#define FACTS(r, c) own[r]
#define KEY(r, c) (other + first_met + other_step(c))
#endif

#if SPLITS
/* Neighbouring blocks share a tile of keys, each with a part of the rows. This is true in the last of them to
 * finish, which then has the totals, added in order, and knows whether any dropped a line. */
INLINE int add_parts(sums *by_slopes, sums *by_weights, u32 *dropped, const arguments *args, const task *t,
                     u32 *is_last) {
  enum { OF_ONE = OWNED * SUMMED, APART = ((BY_SLOPES + BY_WEIGHTS) * OF_ONE + 1) * THREADS };
  T *own = args->parts + (i64)block_id() * APART + thread_id();
  if (BY_SLOPES) EACH_SUM(r, c) own[(1 + r * SUMMED + c) * THREADS] = SUM(by_slopes, r, c);
  if (BY_WEIGHTS)
    EACH_SUM(r, c) own[(1 + BY_SLOPES * OF_ONE + r * SUMMED + c) * THREADS] = SUM(by_weights, r, c);
  own[0] = *dropped != 0;
  const idx count = args->pieces[5].size;
  if (!arrives_last(args->counters + quotient((idx)block_id(), args->pieces[5]), (u32)count, is_last))
    return 0;
  clear_sums(by_slopes), clear_sums(by_weights);
  const T *part = own - t->piece[5] * APART;
  NO_UNROLL for (idx p = 0; p < count; p++, part += APART) {
    if (BY_SLOPES) EACH_SUM(r, c) SUM(by_slopes, r, c) += part[(1 + r * SUMMED + c) * THREADS];
    if (BY_WEIGHTS)
      EACH_SUM(r, c) SUM(by_weights, r, c) += part[(1 + BY_SLOPES * OF_ONE + r * SUMMED + c) * THREADS];
    *dropped |= part[0] != 0;
  }
  return 1;
}
#endif

KERNEL(THREADS) NAME(const arguments args) {
  SHARED panels stages[STAGES];
  SHARED u32 votes[THREADS / WAVE];

  const task t = task_of(&args);
  const lines queries = lines_of(&args, &t, &args.queries, args.width, 0);
  const lines cotangent = lines_of(&args, &t, &args.cotangent, args.value_width, 0);
  const lines keys = lines_of(&args, &t, &args.keys, args.width, 1);
  const lines values = lines_of(&args, &t, &args.values, args.value_width, 1);
  held own_first, own_second;
  stream other_first, other_second;
#if OWNS_KEYS
  SHARED facts met[STAGES][OTHERS];
  const idx lowest = (t.first > args.reach ? t.first - args.reach : 0) * args.sharing.size,
            highest = args.rows;
  /* The parts count from the last row, which sees every key. */
  const idx end = SPLITS ? highest - t.piece[5] * args.part_lines : highest;
  const idx first = SPLITS && end - args.part_lines > lowest ? end - args.part_lines : lowest;
  facts next = facts_of(&args, &t, first + (idx)(thread_id() % OTHERS), end);
  hold(&own_first, &keys, &t), hold(&own_second, &values, &t);
  start_stream(&other_first, queries, 0), start_stream(&other_second, cotangent, 1);
#else
  const idx first = 0, end = keys_in_reach(&args, t.first + t.count - 1), lowest = first, highest = end;
  facts own[OWNED];
  EACH_OWN(r) own[r] = facts_of(&args, &t, t.first + own_line(r), args.rows);
  hold(&own_first, &queries, &t), hold(&own_second, &cotangent, &t);
  start_stream(&other_first, keys, 0), start_stream(&other_second, values, 1);
#endif
  if (first < end) fetch(&other_first, first), fetch(&other_second, first);
  sums by_slopes, by_weights;
  clear_sums(&by_slopes), clear_sums(&by_weights);
  const int has_lines = WAVE_HAS(own_line(0) < t.count);

  NO_UNROLL for (idx other = first, stage = 0; other < end; other += OTHERS, stage ^= STAGES - 1) {
    panels *lds = &stages[stage];
    const int hides =
        MASKED || (OWNS_KEYS ? other + OTHERS > end || keys_in_reach(&args, other) < t.first + t.count
                             : other + OTHERS > keys_in_reach(&args, t.first));
    if (STAGES == 1) barrier();
    stash(&other_first, lds, hides && BY_SLOPES), stash(&other_second, lds, hides && BY_WEIGHTS);
#if OWNS_KEYS
    if (thread_id() < OTHERS) met[stage][thread_id()] = next;
    next = facts_of(&args, &t, other + OTHERS + (idx)(thread_id() % OTHERS), end);
#endif
    barrier();
    if (other + OTHERS < end) fetch(&other_first, other + OTHERS), fetch(&other_second, other + OTHERS);
    if (!has_lines) continue;
    const idx first_met = first_other();
    pair_bits seen = 0;
    if (hides) EACH_PAIR(r, c) seen |= sees(&args, FACTS(r, c).sees, KEY(r, c)) * PAIR_BIT(r, c);
    if (hides && !WAVE_HAS(seen != 0)) continue;
    scores weights, slopes;
    multiply(&weights, &own_first, &other_first, lds);
    EACH_PAIR(r, c) { /* a score may come out a little above the largest, which was rounded otherwise */
      const T below =
          SCORE_OF(SCORE(&weights, r, c), &args, FACTS(r, c).sees, KEY(r, c)) - FACTS(r, c).largest;
      SCORE(&weights, r, c) = weight_of(below > 0 ? 0 : below) * FACTS(r, c).share;
    }
    if (BY_SLOPES) {
      multiply(&slopes, &own_second, &other_second, lds);
      EACH_PAIR(r, c)
      SCORE(&slopes, r, c) = SCORE(&weights, r, c) * (SCORE(&slopes, r, c) - FACTS(r, c).dot) * (T)args.scale;
      if (hides) EACH_PAIR(r, c) SCORE(&slopes, r, c) = seen & PAIR_BIT(r, c) ? SCORE(&slopes, r, c) : 0;
      add_weighted(&by_slopes, &slopes, &other_first, lds, &t);
    }
    if (BY_WEIGHTS) {
      if (hides) EACH_PAIR(r, c) SCORE(&weights, r, c) = seen & PAIR_BIT(r, c) ? SCORE(&weights, r, c) : 0;
      add_weighted(&by_weights, &weights, &other_second, lds, &t);
    }
  }
  finish_sums(&by_slopes), finish_sums(&by_weights);
  u32 dropped = other_first.dropped | other_second.dropped;
#if SPLITS
  SHARED u32 is_last;
  if (!add_parts(&by_slopes, &by_weights, &dropped, &args, &t, &is_last)) return;
#endif
  if (BY_SLOPES) store_sums(&by_slopes, &args, &t, args.out[0], args.width);
  if (BY_WEIGHTS) store_sums(&by_weights, &args, &t, args.out[1], args.value_width);
  if (!block_has(dropped, votes)) return;
  if (BY_SLOPES) add_dropped(&args, &t, args.out[0], &other_first.from, lowest, highest);
  if (BY_WEIGHTS) add_dropped(&args, &t, args.out[1], &other_second.from, lowest, highest);
}
