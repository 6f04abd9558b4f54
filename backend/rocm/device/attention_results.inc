/* How attention's sums become results.
 *
 * A hidden pair has a weight of 0, which would not keep an infinity or a NaN out of a product. So where some
 * pairs are hidden, those are dropped from the weighted lines, and added afterwards for the pairs that see
 * them. */

INLINE void start_stream(stream *s, lines from, u32 panel) {
  s->from = from, s->panel = panel, s->dropped = 0;
}

/* Called by all the threads, with a barrier between two calls. */
INLINE u32 block_has(u32 condition, u32 *votes) {
  const u32 vote = ballot(condition) != 0;
  if (thread_id() % WAVE == 0) votes[thread_id() / WAVE] = vote;
  barrier();
  u32 any = 0;
  UNROLL for (int wave = 0; wave < THREADS / WAVE; wave++) any |= votes[wave];
  return any;
}

/* Where the block's columns of an own line start in a result. */
INLINE char *result_at(const arguments *args, const task *t, char *out, idx width, idx own) {
  const i64 row = OWNS_KEYS ? (i64)t->slab * args->n + t->first + own : output_row(args, t, t->first + own);
  return out + (row * width + t->first_column) * C_SIZE;
}

INLINE void store_pair(char *line, idx column, T first, T second) {
  const T values[2] = {first, second};
  u32 words[4];
  UNROLL for (int i = 0; i < C_SIZE / 2; i++) words[i] = JOIN(word_, C)(values, i);
  store_chunk(line + column * C_SIZE, words, 2 * C_SIZE);
}

INLINE void store_sums(const sums *s, const arguments *args, const task *t, char *out, idx width) {
  EACH_OWN(r) {
    if (own_line(r) >= t->count) continue;
    char *line = result_at(args, t, out, width, own_line(r));
    const idx left = width - t->first_column;
    UNROLL for (u32 c = 0; c < SUMMED; c += 2) {
      if (column_of(c) < left) store_pair(line, column_of(c), SUM(s, r, c), SUM(s, r, c + 1));
    }
  }
}

INLINE void load_pair(T *to, const char *line, idx column, int are_keys) {
  u32 words[4];
  const int size = are_keys ? K_SIZE : C_SIZE;
  load_chunk(words, line + (i64)column * size, 2 * size);
  UNROLL for (int i = 0; i < 2; i++) to[i] = are_keys ? JOIN(get_, K)(words, i) : JOIN(get_, C)(words, i);
}

INLINE u32 is_wild(const lines *l, idx number) {
  u32 wild = 0;
  NO_UNROLL for (idx column = 0; column < l->width; column += 2) {
    T pair[2];
    load_pair(pair, line_at(l, number), column, l->are_keys);
    wild |= (u32)(!is_finite(pair[0]) || !is_finite(pair[1]));
  }
  return wild;
}

/* The gradient of a query is NaN throughout, since the key was dropped from its scores too. */
INLINE void add_wild_line(char *line, const task *t, const lines *l, idx number) {
  NO_UNROLL for (u32 c = 0; c < SUMMED && t->first_column + column_of(c) < l->width; c += 2) {
    T pair[2], sum[2];
    load_pair(pair, line_at(l, number), t->first_column + column_of(c), l->are_keys);
    load_pair(sum, line, column_of(c), 0);
    UNROLL for (int i = 0; i < 2; i++) sum[i] += !FORWARD && !OWNS_KEYS ? FN(infinity) * 0
                                                 : is_finite(pair[i])   ? 0
                                                                        : pair[i];
    store_pair(line, column_of(c), sum[0], sum[1]);
  }
}

/* Mends a result that has been stored. The lanes of a wave look at a line each. */
INLINE void add_dropped(const arguments *args, const task *t, char *out, const lines *l, idx first, idx end) {
  NO_UNROLL for (; first < end; first += WAVE) {
    u64 wild = ballot(is_wild(l, first + (idx)(thread_id() % WAVE)));
    NO_UNROLL for (idx other = first; wild && other < end; wild >>= 1, other++) {
      NO_UNROLL for (u32 r = 0; r < OWNED && wild & 1 && own_line(r) < t->count; r++) {
        const idx own = t->first + own_line(r);
        if (sees(args, sight_of(args, t, OWNS_KEYS ? other : own), OWNS_KEYS ? own : other))
          add_wild_line(result_at(args, t, out, l->width, own_line(r)), t, l, other);
      }
    }
  }
}
