/* The backward pass over a block, in the type T. It makes the weights again from the statistics, and all
 * three gradients from those. See attention.c. */

/* The queries or the cotangents of a block, both ways round. */
typedef struct {
  T *rows, *across;
  size_t width;
} FN(held);

typedef struct {
  T largest[WVI_BLOCK_ROWS], share[WVI_BLOCK_ROWS], dot[WVI_BLOCK_ROWS];
} FN(facts);

static FN(held) FN(hold)(const wvi_attention_block *b, wvi_attention_operand which, size_t lanes,
                         size_t width, T **room) {
  FN(held) h = {.rows = FN(take)(room, lanes * width), .width = width};
  h.across = FN(take)(room, lanes * width);
  FN(fetch_rows)(b, which, lanes, width, h.rows);
  FN(transpose)(h.across, lanes, h.rows, width, lanes, width);
  return h;
}

static void FN(find_facts)(const wvi_attention_block *b, size_t lanes, FN(facts) * out) {
  T statistics[2 * WVI_BLOCK_ROWS];
  FN(fetch_rows)(b, WVI_IN_STATISTICS, lanes, 2, statistics);
  FN(fetch_rows)(b, WVI_IN_DOTS, lanes, 1, out->dot);
  for (size_t r = 0; r < lanes; r++)
    out->largest[r] = statistics[2 * r], out->share[r] = statistics[2 * r + 1];
}

/* Turns the products of queries and keys into weights, and those of cotangents and values into the gradients
 * of the first. A score may come out a little above the forward pass's largest, which rounded otherwise. */
ALWAYS_INLINE void FN(weigh_again)(const FN(facts) * rows, T *weights, T *slopes, const T *bias, size_t lanes,
                                   size_t keys, VECTOR scale) {
  for (size_t x = 0; x < lanes; x += LANES(T)) {
    const VECTOR largest = FN(load)(rows->largest + x), share = FN(load)(rows->share + x),
                 dot = FN(load)(rows->dot + x);
    for (size_t at = x; at < keys * lanes; at += lanes) {
      const VECTOR below = FN(smaller)((VECTOR){0}, FN(scores_at)(weights, bias, at, scale) - largest);
      const VECTOR weight = FN(weight)(below) * share, slope = weight * (FN(load)(slopes + at) - dot) * scale;
      const MASK seen = bias ? ~FN(is_hidden)(bias + at) : ~(MASK){0};
      FN(store)(weights + at, (VECTOR)((MASK)weight & seen));
      FN(store)(slopes + at, (VECTOR)((MASK)slope & seen));
    }
  }
}

/* Adds the block's weighted rows to the gradient of each of some keys or values. */
static void FN(add_down)(T *sums, const T *weights, const T *bias, size_t lanes, size_t keys, FN(held) h,
                         size_t rows) {
  FN(add_weighted)
  (wvi_cpu_loops_in_use()->products[DTYPE].tiles, sums, (layout){(ptrdiff_t)h.width, 1}, weights, bias,
   (layout){(ptrdiff_t)lanes, 1}, keys, FN(dense)(h.rows, h.width), rows, h.width);
}

static void FN(backward)(const wvi_attention_block *b) {
  const wvi_attention *a = b->of;
  const size_t width = (size_t)a->width, value_width = (size_t)a->value_width;
  const size_t lanes = wvi_align_up(b->rows, LANES(T)), pairs = lanes * WVI_BLOCK_KEYS;
  T *room = b->room, *weights = FN(take)(&room, pairs), *slopes = FN(take)(&room, pairs);
  T *bias_across = FN(take)(&room, pairs), *bias_rows = FN(take)(&room, pairs);
  const FN(held) queries = FN(hold)(b, WVI_IN_QUERIES, lanes, width, &room);
  const FN(held) cotangents = FN(hold)(b, WVI_IN_COTANGENT, lanes, value_width, &room);
  T *sums = memset(FN(take)(&room, lanes * width), 0, lanes * width * sizeof(T));
  T *of_keys = b->partial, *of_values = of_keys + a->n * a->width;
  const VECTOR scale = FN(splat)((T)a->scale);
  FN(facts) facts;
  FN(find_facts)(b, lanes, &facts);
  for (int64_t first = 0; first < b->end_key; first += WVI_BLOCK_KEYS) {
    const size_t count = wvi_min(WVI_BLOCK_KEYS, (size_t)(b->end_key - first));
    const coverage covered = FN(find_bias)(b, lanes, first, count, bias_rows, WVI_BLOCK_KEYS);
    if (covered == ALL_HIDDEN) continue;
    FN(multiply)
    (slopes, lanes, FN(fetch_lines)(b, WVI_IN_VALUES, first, count, value_width, room),
     FN(dense)(cotangents.across, lanes), count, lanes, value_width);
    const wvi_block keys = FN(fetch_lines)(b, WVI_IN_KEYS, first, count, width, room);
    FN(multiply)(weights, lanes, keys, FN(dense)(queries.across, lanes), count, lanes, width);
    const T *bias = covered == ALL_PLAIN ? NULL : bias_across;
    if (bias) {
      FN(transpose)(bias_across, lanes, bias_rows, WVI_BLOCK_KEYS, lanes, count);
      FN(weigh_again)(&facts, weights, slopes, bias, lanes, count, scale);
    } else {
      FN(weigh_again)(&facts, weights, slopes, NULL, lanes, count, scale);
    }
    FN(add_across)(sums, slopes, bias, lanes, keys, count, width);
    FN(add_down)(of_keys + first * a->width, slopes, bias, lanes, count, queries, b->rows);
    FN(add_down)(of_values + first * a->value_width, weights, bias, lanes, count, cotangents, b->rows);
  }
  FN(transpose)(queries.rows, width, sums, lanes, width, b->rows);
  for (size_t r = 0; r < b->rows; r++) FN(round_to)
  (a->out[0] + output_row(b, r) * width * wvi_dtypes[a->dtype].size, a->dtype, queries.rows + r * width,
   width);
}

static void FN(merge_backward)(const wvi_attention_block *b, size_t parts, size_t apart) {
  const wvi_attention *a = b->of;
  const size_t sizes[] = {(size_t)(a->n * a->width), (size_t)(a->n * a->value_width)};
  T *sums = b->partial;
  for (size_t part = 1; part < parts; part++)
    EACH_LANE(x, sizes[0] + sizes[1]) sums[x] += sums[part * apart + x];
  for (int i = 0; i < 2; sums += sizes[i++]) FN(round_to)
  (a->out[1 + i] + (size_t)b->slab * sizes[i] * wvi_dtypes[a->dtype].size, a->dtype, sums, sizes[i]);
}
