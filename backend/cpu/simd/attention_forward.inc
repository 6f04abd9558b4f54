/* The forward pass over a block, in the type T. Each row keeps its largest score so far, and its sums are
 * scaled down whenever that rises. See attention.c. */

typedef struct {
  T largest[WVI_BLOCK_ROWS], total[WVI_BLOCK_ROWS];
} FN(softmax);

/* Turns products into weights. */
ALWAYS_INLINE void FN(weigh_across)(FN(softmax) * rows, T *products, const T *bias, size_t lanes, size_t keys,
                                    VECTOR scale, T *sums, size_t width) {
  for (size_t x = 0; x < lanes; x += LANES(T)) {
    const VECTOR before = FN(load)(rows->largest + x);
    VECTOR largest = before, total = {0};
    for (size_t at = x; at < keys * lanes; at += lanes) {
      const VECTOR scores = FN(scores_at)(products, bias, at, scale);
      FN(store)(products + at, scores);
      largest = FN(larger)(scores, largest);
    }
    for (size_t at = x; at < keys * lanes; at += lanes) {
      const VECTOR weights = FN(weight)(FN(load)(products + at) - largest);
      FN(store)(products + at, weights);
      total += weights;
    }
    const VECTOR factor = FN(weight)(before - largest);
    FN(store)(rows->largest + x, largest);
    FN(store)(rows->total + x, FN(load)(rows->total + x) * factor + total);
    if (!FN(any)((MASK)(largest != before))) continue;
    for (size_t at = x; at < width * lanes; at += lanes) FN(store)(sums + at, FN(load)(sums + at) * factor);
  }
}

/* Leaves the sums in `out`, a line for each row. */
static void FN(attend_across)(const wvi_attention_block *b, FN(softmax) * rows, T *out, T *room) {
  const size_t width = (size_t)b->of->width, value_width = (size_t)b->of->value_width;
  const size_t lanes = wvi_align_up(b->rows, LANES(T)), pairs = lanes * WVI_BLOCK_KEYS;
  T *products = FN(take)(&room, pairs), *bias = FN(take)(&room, pairs), *bias_rows = FN(take)(&room, pairs);
  T *queries = FN(take)(&room, lanes * width), *sums = FN(take)(&room, lanes * value_width);
  const VECTOR scale = FN(splat)((T)b->of->scale);
  FN(fetch_rows)(b, WVI_IN_QUERIES, lanes, width, room);
  FN(transpose)(queries, lanes, room, width, lanes, width);
  memset(sums, 0, lanes * value_width * sizeof(T));
  for (int64_t first = b->first_key; first < b->end_key; first += WVI_BLOCK_KEYS) {
    const size_t keys = wvi_min(WVI_BLOCK_KEYS, (size_t)(b->end_key - first));
    const coverage covered = FN(find_bias)(b, lanes, first, keys, bias_rows, WVI_BLOCK_KEYS);
    if (covered == ALL_HIDDEN) continue;
    FN(multiply)
    (products, lanes, FN(fetch_lines)(b, WVI_IN_KEYS, first, keys, width, room), FN(dense)(queries, lanes),
     keys, lanes, width);
    if (covered == ALL_PLAIN) {
      FN(weigh_across)(rows, products, NULL, lanes, keys, scale, sums, value_width);
    } else {
      FN(transpose)(bias, lanes, bias_rows, WVI_BLOCK_KEYS, lanes, keys);
      FN(weigh_across)(rows, products, bias, lanes, keys, scale, sums, value_width);
    }
    FN(add_across)
    (sums, products, covered == ALL_PLAIN ? NULL : bias, lanes,
     FN(fetch_lines)(b, WVI_IN_VALUES, first, keys, value_width, room), keys, value_width);
  }
  FN(transpose)(out, value_width, sums, lanes, value_width, b->rows);
}

/* The same as weigh_across, for one row whose keys lie across the lanes. */
static void FN(weigh_along)(FN(softmax) * rows, size_t r, T *products, T *bias, size_t keys, T scale, T *sums,
                            size_t width) {
  const size_t end = wvi_align_up(keys, LANES(T));
  for (size_t j = keys; j < end; j++) products[j] = 0;
  for (size_t j = keys; j < end && bias; j++) bias[j] = 0;
  for (size_t j = 0; j < end; j += LANES(T))
    FN(store)(products + j, FN(scores_at)(products, bias, j, FN(splat)(scale)));
  for (size_t j = keys; j < end; j++) products[j] = -INFINITY;
  VECTOR tops = FN(splat)(rows->largest[r]), totals = {0};
  for (size_t j = 0; j < end; j += LANES(T)) tops = FN(larger)(FN(load)(products + j), tops);
  T largest = tops[0];
  for (size_t i = 1; i < LANES(T); i++) largest = tops[i] > largest ? tops[i] : largest;
  for (size_t j = 0; j < end; j += LANES(T)) {
    const VECTOR weights = FN(weight)(FN(load)(products + j) - largest);
    FN(store)(products + j, weights);
    totals += weights;
  }
  const T factor = FN(weight)(FN(splat)(rows->largest[r] - largest))[0];
  T total = 0;
  for (size_t i = 0; i < LANES(T); i++) total += totals[i];
  rows->largest[r] = largest;
  rows->total[r] = rows->total[r] * factor + total;
  for (size_t x = 0; x < width; x++) sums[x] *= factor;
}

/* 16-bit keys and values are read as they lie. Only values that have a bias are copied, to be looked at. */
static void FN(attend_along)(const wvi_attention_block *b, FN(softmax) * rows, T *sums, T *room) {
  const wvi_attention *a = b->of;
  const size_t width = (size_t)a->width, value_width = (size_t)a->value_width, pitch = FEW_ROWS_KEYS;
  const wvi_product_loops *loops = wvi_cpu_loops_in_use()->products, *own = loops + a->in[WVI_IN_KEYS].dtype;
  T *products = FN(take)(&room, b->rows * pitch), *bias = FN(take)(&room, b->rows * pitch);
  T *queries = FN(take)(&room, b->rows * width);
  FN(fetch_rows)(b, WVI_IN_QUERIES, b->rows, width, queries);
  memset(sums, 0, b->rows * value_width * sizeof(T));
  for (int64_t first = b->first_key, keys; first < b->end_key; first += keys) {
    const int64_t plain = a->has_mask ? 0 : wvi_keys_in_reach(a, b->first_row) - first;
    const size_t count = wvi_min(plain > WVI_BLOCK_KEYS ? wvi_min((size_t)plain, pitch) : WVI_BLOCK_KEYS,
                                 (size_t)(b->end_key - first));
    const coverage covered = FN(find_bias)(b, b->rows, first, count, bias, pitch);
    keys = (int64_t)count;
    if (covered == ALL_HIDDEN) continue;
    own->dots(&(wvi_block_product){FN(dense)(queries, width), FN(turned)(FN(lines_at)(b, WVI_IN_KEYS, first)),
                                   0, (char *)products, (ptrdiff_t)pitch, b->rows, count, width, false});
    for (size_t r = 0; r < b->rows; r++) FN(weigh_along)
    (rows, r, products + r * pitch, covered == ALL_PLAIN ? NULL : bias + r * pitch, count, (T)a->scale,
     sums + r * value_width, value_width);
    const bool is_plain = covered == ALL_PLAIN;
    FN(add_weighted)
    ((is_plain ? own : loops + DTYPE)->sums, sums, (layout){a->value_width, 1}, products,
     is_plain ? NULL : bias, (layout){(ptrdiff_t)pitch, 1}, b->rows,
     is_plain ? FN(lines_at)(b, WVI_IN_VALUES, first)
              : FN(fetch_lines)(b, WVI_IN_VALUES, first, count, value_width, room),
     count, value_width);
  }
}

static void FN(finish_row)(const wvi_attention_block *b, size_t r, T *sums, T largest, T total) {
  const wvi_attention *a = b->of;
  const size_t width = (size_t)a->value_width, row = output_row(b, r);
  for (size_t x = 0; x < width && total != 0; x++) sums[x] /= total;
  FN(round_to)(a->out[0] + row * width * wvi_dtypes[a->dtype].size, a->dtype, sums, width);
  if (a->out[1]) memcpy((T *)a->out[1] + 2 * row, (T[]){largest, total != 0 ? 1 / total : 0}, 2 * sizeof(T));
}

static void FN(forward)(const wvi_attention_block *b) {
  const size_t width = (size_t)b->of->value_width;
  T *room = b->room, *sums = FN(take)(&room, WVI_BLOCK_ROWS * width);
  FN(softmax) rows;
  for (size_t r = 0; r < WVI_BLOCK_ROWS; r++) rows.largest[r] = -FN(highest), rows.total[r] = 0;
  (b->rows > WVI_FEW_ROWS ? FN(attend_across) : FN(attend_along))(b, &rows, sums, room);
  for (size_t r = 0; r < b->rows; r++) {
    if (!b->partial) {
      FN(finish_row)(b, r, sums + r * width, rows.largest[r], rows.total[r]);
      continue;
    }
    T *to = memcpy((T *)b->partial + r * (width + 2), sums + r * width, width * sizeof(T));
    to[width] = rows.largest[r], to[width + 1] = rows.total[r];
  }
}

static void FN(merge_forward)(const wvi_attention_block *b, size_t parts, size_t apart) {
  const size_t width = (size_t)b->of->value_width;
  for (size_t r = 0; r < b->rows; r++) {
    const T *first = (const T *)b->partial + r * (width + 2), *const end = first + parts * apart;
    T *sums = memset(b->room, 0, width * sizeof(T)), largest = first[width], total = 0;
    for (const T *part = first; part < end; part += apart)
      largest = part[width] > largest ? part[width] : largest;
    for (const T *part = first; part < end; part += apart) {
      const T factor = FN(weight)(FN(splat)(part[width] - largest))[0];
      for (size_t x = 0; x < width; x++) sums[x] += factor * part[x];
      total += factor * part[width + 1];
    }
    FN(finish_row)(b, r, sums, largest, total);
  }
}
