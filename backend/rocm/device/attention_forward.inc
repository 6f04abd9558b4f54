/* The forward pass. Each row keeps its largest score so far, and its sums are scaled down whenever that
 * rises. If several blocks share a tile's keys, the last to finish merges their parts in order. */

/* A row of a part has its sums, its largest score and its sum of weights. After the rows comes whether
 * any value was dropped. */
#define PART_PITCH (COLUMNS + 2)
#define MERGED (C_SIZE == 8 ? 4 : 12) /* parts whose loads are under way together */

INLINE T share_of(T total) { return total != 0 ? 1 / total : 0; }

INLINE void store_statistics(const arguments *args, const task *t, idx own, T largest, T share) {
  if (!args->out[1] || t->first_column) return;
  T *to = (T *)args->out[1] + 2 * output_row(args, t, t->first + own);
  to[0] = largest, to[1] = share;
}

INLINE void finish_rows(sums *result, const arguments *args, const task *t, const T *largest,
                        const T *total) {
  EACH_OWN(r) {
    const T share = share_of(total[r]);
    UNROLL for (u32 c = 0; c < SUMMED; c++) SUM(result, r, c) *= share;
    if (own_line(r) < t->count && column_of(0) == 0)
      store_statistics(args, t, own_line(r), largest[r], share);
  }
  store_sums(result, args, t, args->out[0], args->value_width);
}

INLINE void store_part(T *part, const sums *result, const task *t, const T *largest, const T *total) {
  EACH_OWN(r) {
    if (own_line(r) >= t->count) continue;
    T *to = part + own_line(r) * PART_PITCH;
    UNROLL for (u32 c = 0; c < SUMMED; c++) to[column_of(c)] = SUM(result, r, c);
    if (column_of(0) == 0) to[COLUMNS] = largest[r], to[COLUMNS + 1] = total[r];
  }
}

INLINE void merge_parts(const arguments *args, const task *t, const T *first, idx apart) {
  const idx parts = args->pieces[5].size;
  NO_UNROLL for (idx i = 2 * (idx)thread_id(); i < t->count * COLUMNS; i += 2 * THREADS) {
    const idx own = i / COLUMNS, column = i % COLUMNS;
    const T *row = first + own * PART_PITCH;
    T largest = -FN(highest), total = 0, low = 0, high = 0;
    NO_UNROLL for (idx p = 0; p < parts; p += MERGED) {
      T tops[MERGED], totals[MERGED], lows[MERGED], highs[MERGED], top = largest;
      UNROLL for (int j = 0; j < MERGED; j++) {
        const T *part = row + least(p + j, parts - 1) * apart;
        tops[j] = part[COLUMNS], totals[j] = part[COLUMNS + 1], lows[j] = part[column],
        highs[j] = part[column + 1];
        top = MATH(fmax)(top, tops[j]);
      }
      const T change = weight_of(largest - top);
      largest = top, total *= change, low *= change, high *= change;
      UNROLL for (int j = 0; j < MERGED; j++) {
        const T factor = weight_of(tops[j] - top);
        if (p + j < parts) total += factor * totals[j], low += factor * lows[j], high += factor * highs[j];
      }
    }
    const T share = share_of(total);
    if (column == 0) store_statistics(args, t, own, largest, share);
    if (t->first_column + column < args->value_width)
      store_pair(result_at(args, t, args->out[0], args->value_width, own), column, low * share, high * share);
  }
}

/* Turns scores into weights. A thread's total is of its own pairs. */
INLINE void weigh(scores *s, sums *result, T *largest, T *total) {
  EACH_OWN(r) {
    T top = largest[r], sum = 0;
    UNROLL for (u32 c = 0; c < MET; c++) top = MATH(fmax)(top, SCORE(s, r, c));
    EACH_SHARER(mask) top = MATH(fmax)(top, from_lane(top, mask));
    UNROLL for (u32 c = 0; c < MET; c++) sum += SCORE(s, r, c) = weight_of(SCORE(s, r, c) - top);
    const T factor = weight_of(largest[r] - top);
    largest[r] = top, total[r] = total[r] * factor + sum;
    if (WAVE_HAS(factor != 1)) UNROLL for (u32 c = 0; c < SUMMED; c++) SUM(result, r, c) *= factor;
  }
}

KERNEL(THREADS) NAME(const arguments args) {
  SHARED panels stages[STAGES];
  SHARED u32 votes[THREADS / WAVE], is_last;

  const task t = task_of(&args);
  const idx first = t.piece[5] * args.part_lines;
  const idx end = first + least(args.part_lines, keys_in_reach(&args, t.first + t.count - 1) - first);
  const idx seen_by_all = MASKED ? 0 : keys_in_reach(&args, t.first);
  const lines rows = lines_of(&args, &t, &args.queries, args.width, 0);
  stream keys, values;
  start_stream(&keys, lines_of(&args, &t, &args.keys, args.width, 1), 0);
  start_stream(&values, lines_of(&args, &t, &args.values, args.value_width, 1), 1);
  if (first < end) fetch(&keys, first), fetch(&values, first);
  held queries;
  hold(&queries, &rows, &t);
  sight sights[OWNED];
  T largest[OWNED], total[OWNED];
  EACH_OWN(r) sights[r] = sight_of(&args, &t, t.first + own_line(r)), largest[r] = -FN(highest), total[r] = 0;
  sums result;
  clear_sums(&result);
  const int has_rows = WAVE_HAS(own_line(0) < t.count);

  NO_UNROLL for (idx key = first, stage = 0; key < end; key += OTHERS, stage ^= STAGES - 1) {
    panels *lds = &stages[stage];
    const int hides = key + OTHERS > seen_by_all;
    if (STAGES == 1) barrier();
    stash(&keys, lds, 0), stash(&values, lds, hides);
    barrier();
    if (key + OTHERS < end) fetch(&keys, key + OTHERS), fetch(&values, key + OTHERS);
    if (!has_rows) continue;
    const idx first_met = key + first_other();
    pair_bits seen = 0;
    if (hides) EACH_PAIR(r, c) seen |= sees(&args, sights[r], first_met + other_step(c)) * PAIR_BIT(r, c);
    if (hides && !WAVE_HAS(seen != 0)) continue;
    scores s;
    multiply(&s, &queries, &keys, lds);
    EACH_PAIR(r, c) SCORE(&s, r, c) = SCORE_OF(SCORE(&s, r, c), &args, sights[r], first_met + other_step(c));
    if (hides) EACH_PAIR(r, c) SCORE(&s, r, c) = seen & PAIR_BIT(r, c) ? SCORE(&s, r, c) : HIDDEN;
    weigh(&s, &result, largest, total);
    add_weighted(&result, &s, &values, lds, &t);
  }
  finish_sums(&result);
  EACH_OWN(r) EACH_SHARER(mask) total[r] += from_lane(total[r], mask);

  u32 dropped = values.dropped;
  const idx parts = args.pieces[5].size;
  if (parts == 1) {
    finish_rows(&result, &args, &t, largest, total);
  } else {
    const idx apart = least(args.rows, OWN_TILE) * PART_PITCH + 1;
    T *own_part = args.parts + (i64)block_id() * apart;
    const T *first_part = own_part - t.piece[5] * apart;
    store_part(own_part, &result, &t, largest, total);
    dropped = block_has(dropped, votes);
    if (thread_id() == 0) own_part[apart - 1] = (T)dropped;
    if (!arrives_last(args.counters + quotient((idx)block_id(), args.pieces[5]), (u32)parts, &is_last))
      return;
    merge_parts(&args, &t, first_part, apart);
    dropped = first_part[least((idx)thread_id() + 1, parts) * apart - 1] != 0;
  }
  if (block_has(dropped, votes))
    add_dropped(&args, &t, args.out[0], &values.from, 0, keys_in_reach(&args, t.first + t.count - 1));
}
