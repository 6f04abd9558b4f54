/* How attention's sums become results.
 *
 * A hidden pair has a weight of 0, which would not keep an infinity or a NaN out of a product. So where some
 * pairs are hidden, those are dropped from the weighted lines, and added afterwards for the pairs that see
 * them. */

INLINE void start_stream(stream *s, lines from, u32 panel) {
  s->from = from, s->panel = panel, s->dropped = 0;
}

/* Called once, by all the threads. */
INLINE u32 block_has(u32 condition, u32 *votes) {
  const u32 vote = ballot(condition) != 0;
  if (thread_id() % WAVE == 0) votes[thread_id() / WAVE] = vote;
  barrier();
  u32 any = 0;
  UNROLL for (int wave = 0; wave < THREADS / WAVE; wave++) any |= votes[wave];
  return any;
}

INLINE void add_dropped(sums *s, const arguments *args, const task *t, const lines *l, idx first, idx end) {
  EACH_OWN(r) {
    const idx own = t->first + own_line(r);
    NO_UNROLL for (idx other = first; other < end; other++) {
      if (!sees(args, sight_of(args, t, OWNS_KEYS ? other : own), OWNS_KEYS ? own : other)) continue;
      UNROLL for (u32 c = 0; c < SUMMED; c += 2) {
        T pair[2] = {0, 0};
        if (t->first_column + column_of(c) < l->width)
          load_pair(pair, l, other, t->first_column + column_of(c));
        UNROLL for (u32 i = 0; i < 2; i++) SUM(s, r, c + i) += is_finite(pair[i]) ? 0 : pair[i];
      }
    }
  }
}

INLINE void store_sums(const sums *s, const arguments *args, const task *t, char *out, idx width) {
  EACH_OWN(r) {
    const idx own = t->first + own_line(r);
    if (own_line(r) >= t->count) continue;
    const i64 start =
        (OWNS_KEYS ? (i64)t->slab * args->n + own : output_row(args, t, own)) * width + t->first_column;
    UNROLL for (u32 c = 0; c < SUMMED; c += 2) {
      if (t->first_column + column_of(c) < width)
        store_pair(out, start + column_of(c), SUM(s, r, c), SUM(s, r, c + 1));
    }
  }
}
