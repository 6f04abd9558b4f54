/* The backward pass, which makes the weights again from the statistics. Its *slopes* are the gradients of the
 * products of queries and keys. A block sums the gradients of its own lines alone, so it needs no atomics: if
 * BY_SLOPES those of its queries or keys, and if BY_WEIGHTS those of its values. */

typedef struct {
  sight sees;
  T largest, share, dot;
} facts;

INLINE facts facts_of(const arguments *args, const task *t, idx row) {
  const lines statistics = lines_of(args, t, &args->statistics, 0, 0),
              dots = lines_of(args, t, &args->dots, 0, 0);
  const T *own = (const T *)line_at(&statistics, row);
  const facts f = {sight_of(args, t, row), own[0], own[1], *(const T *)line_at(&dots, row)};
  return f;
}

#if OWNS_KEYS
#define FACTS(r, c) met[first_met + other_step(c)]
#define KEY(r, c) (t.first + own_line(r))
#else
#define FACTS(r, c) own[r]
#define KEY(r, c) (other + first_met + other_step(c))
#endif

KERNEL(THREADS) NAME(const arguments args) {
  SHARED panels lds;
  SHARED u32 votes[THREADS / WAVE];

  const task t = task_of(&args);
  const lines queries = lines_of(&args, &t, &args.queries, args.width, 0);
  const lines cotangent = lines_of(&args, &t, &args.cotangent, args.value_width, 0);
  const lines keys = lines_of(&args, &t, &args.keys, args.width, 1);
  const lines values = lines_of(&args, &t, &args.values, args.value_width, 1);
  held own_first, own_second;
  stream other_first, other_second;
#if OWNS_KEYS
  SHARED facts met[OTHERS];
  const idx first = (t.first > args.reach ? t.first - args.reach : 0) * args.sharing.size, end = args.rows;
  facts next = facts_of(&args, &t, first + (idx)(thread_id() % OTHERS));
  hold(&own_first, &keys, &t), hold(&own_second, &values, &t);
  start_stream(&other_first, queries, 0), start_stream(&other_second, cotangent, 1);
#else
  const idx first = 0, end = keys_in_reach(&args, t.first + t.count - 1);
  facts own[OWNED];
  EACH_OWN(r) own[r] = facts_of(&args, &t, t.first + own_line(r));
  hold(&own_first, &queries, &t), hold(&own_second, &cotangent, &t);
  start_stream(&other_first, keys, 0), start_stream(&other_second, values, 1);
#endif
  if (first < end) fetch(&other_first, first), fetch(&other_second, first);
  sums by_slopes, by_weights;
  clear_sums(&by_slopes), clear_sums(&by_weights);
  const int has_lines = WAVE_HAS(own_line(0) < t.count);

  NO_UNROLL for (idx other = first; other < end; other += OTHERS) {
    const int hides =
        MASKED || (OWNS_KEYS ? other + OTHERS > end || keys_in_reach(&args, other) < t.first + t.count
                             : other + OTHERS > keys_in_reach(&args, t.first));
    barrier();
    stash(&other_first, &lds, hides && BY_SLOPES), stash(&other_second, &lds, hides && BY_WEIGHTS);
#if OWNS_KEYS
    if (thread_id() < OTHERS) met[thread_id()] = next;
    next = facts_of(&args, &t, other + OTHERS + (idx)(thread_id() % OTHERS));
#endif
    barrier();
    if (other + OTHERS < end) fetch(&other_first, other + OTHERS), fetch(&other_second, other + OTHERS);
    if (!has_lines) continue;
    const idx first_met = first_other();
    u32 seen = 0;
    if (hides) EACH_PAIR(r, c) seen |= sees(&args, FACTS(r, c).sees, KEY(r, c)) * PAIR_BIT(r, c);
    if (hides && !WAVE_HAS(seen)) continue;
    scores weights, slopes;
    multiply(&weights, &own_first, &other_first, &lds);
    EACH_PAIR(r, c) { /* a score may come out a little above the largest, which was rounded otherwise */
      const T below =
          SCORE_OF(SCORE(&weights, r, c), &args, FACTS(r, c).sees, KEY(r, c)) - FACTS(r, c).largest;
      SCORE(&weights, r, c) = weight_of(below > 0 ? 0 : below) * FACTS(r, c).share;
    }
    if (BY_SLOPES) {
      multiply(&slopes, &own_second, &other_second, &lds);
      EACH_PAIR(r, c)
      SCORE(&slopes, r, c) = SCORE(&weights, r, c) * (SCORE(&slopes, r, c) - FACTS(r, c).dot) * (T)args.scale;
      if (hides) EACH_PAIR(r, c) SCORE(&slopes, r, c) = seen & PAIR_BIT(r, c) ? SCORE(&slopes, r, c) : 0;
      add_weighted(&by_slopes, &slopes, &other_first, &lds, &t);
    }
    if (BY_WEIGHTS) {
      if (hides) EACH_PAIR(r, c) SCORE(&weights, r, c) = seen & PAIR_BIT(r, c) ? SCORE(&weights, r, c) : 0;
      add_weighted(&by_weights, &weights, &other_second, &lds, &t);
    }
  }
  if (BY_SLOPES) finish_sums(&by_slopes), store_sums(&by_slopes, &args, &t, args.out[0], args.width);
  if (BY_WEIGHTS) finish_sums(&by_weights), store_sums(&by_weights, &args, &t, args.out[1], args.value_width);
  if (!block_has(other_first.dropped | other_second.dropped, votes)) return;
  if (BY_SLOPES) add_dropped(&args, &t, args.out[0], &other_first.from, first, end);
  if (BY_WEIGHTS) add_dropped(&args, &t, args.out[1], &other_second.from, first, end);
}
