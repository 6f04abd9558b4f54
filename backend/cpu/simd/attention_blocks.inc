/* What both directions of attention do with a block, in the type T. See attention.c. */

static T *FN(take)(T **room, size_t count) {
  T *start = *room;
  *room += count;
  return start;
}

static void FN(transpose)(T *to, size_t to_pitch, const T *from, size_t from_pitch, size_t lines,
                          size_t length) {
  const wvi_grid out = {.data = (char *)to, .lane = sizeof(T), .line = (ptrdiff_t)(to_pitch * sizeof(T))};
  const wvi_grid in = {.data = (char *)from, .lane = (ptrdiff_t)(from_pitch * sizeof(T)), .line = sizeof(T)};
  wvi_cpu_loops_in_use()->moves[__builtin_ctz(sizeof(T))](&out, &in, lines, length);
}

/* The block's rows of an operand, one after another. */
static void FN(fetch_rows)(const wvi_attention_block *b, wvi_attention_operand which, size_t count,
                           size_t width, T *to) {
  const char *rows[WVI_BLOCK_ROWS];
  find_rows(b, which, count, rows);
  for (size_t r = 0; r < count; r++) FN(widen)(to + r * width, rows[r], b->of->in[which].dtype, width);
}

/* Some keys or values, in their own dtype. */
static wvi_block FN(lines_at)(const wvi_attention_block *b, wvi_attention_operand which, int64_t first) {
  const wvi_heads *of = &b->of->in[which];
  return (wvi_block){wvi_slab_start(b->of, which, b->slab) + first * of->row,
                     of->row / wvi_dtypes[of->dtype].size, 1};
}

/* The same as T, which takes a copy if they are narrower. */
static wvi_block FN(fetch_lines)(const wvi_attention_block *b, wvi_attention_operand which, int64_t first,
                                 size_t count, size_t width, T *room) {
  const wvi_heads *of = &b->of->in[which];
  const wvi_block lines = FN(lines_at)(b, which, first);
  if (of->dtype == DTYPE) return lines;
  for (size_t j = 0; j < count; j++)
    FN(widen)(room + j * width, lines.data + (ptrdiff_t)j * of->row, of->dtype, width);
  return (wvi_block){(const char *)room, (ptrdiff_t)width, 1};
}

static wvi_block FN(dense)(const T *at, size_t pitch) {
  return (wvi_block){(const char *)at, (ptrdiff_t)pitch, 1};
}

static wvi_block FN(turned)(wvi_block of) { return (wvi_block){of.data, of.column, of.row}; }

static void FN(multiply)(T *c, size_t pitch, wvi_block a, wvi_block b, size_t m, size_t n, size_t k) {
  wvi_cpu_loops_in_use()->products[DTYPE].tiles(
      &(wvi_block_product){a, b, 0, (char *)c, (ptrdiff_t)pitch, m, n, k, false});
}

static void FN(read_mask)(T *restrict to, const wvi_heads *mask, const char *from, size_t count) {
  const ptrdiff_t step = mask->column;
  if (mask->dtype == WV_BOOL && step == 1) {
    for (size_t j = 0; j < count; j++) to[j] = from[j] ? 0 : -INFINITY;
  } else if (mask->dtype == WV_BOOL) {
    for (size_t j = 0; j < count; j++) to[j] = from[(ptrdiff_t)j * step] ? 0 : -INFINITY;
  } else if (step == wvi_dtypes[mask->dtype].size) {
    FN(widen)(to, from, mask->dtype, count);
  } else {
    for (size_t j = 0; j < count; j++) FN(widen)(to + j, from + (ptrdiff_t)j * step, mask->dtype, 1);
  }
}

/* What is added to the scores of some keys: -inf for a hidden pair. It writes a line for each of `lanes`
 * rows, unless all is plain. */
static coverage FN(find_bias)(const wvi_attention_block *b, size_t lanes, int64_t first, size_t keys, T *bias,
                              size_t pitch) {
  const wvi_attention *a = b->of;
  if (!a->has_mask && wvi_keys_in_reach(a, b->first_row) >= first + (int64_t)keys) return ALL_PLAIN;
  const char *rows[WVI_BLOCK_ROWS];
  if (a->has_mask) find_rows(b, WVI_IN_MASK, lanes, rows);
  int biased = 0, seen = 0;
  for (size_t r = 0; r < lanes; r++) {
    T *line = bias + r * pitch;
    const int64_t left = wvi_keys_in_reach(a, b->first_row + (int64_t)wvi_min(r, b->rows - 1)) - first;
    const size_t in_reach = left > 0 ? wvi_min((size_t)left, keys) : 0;
    if (a->has_mask)
      FN(read_mask)(line, &a->in[WVI_IN_MASK], rows[r] + first * a->in[WVI_IN_MASK].column, in_reach);
    else
      memset(line, 0, in_reach * sizeof(T));
    for (size_t j = in_reach; j < keys; j++) line[j] = -INFINITY;
    for (size_t j = 0; j < keys; j++) biased |= line[j] != 0, seen |= line[j] != -INFINITY;
  }
  return !seen ? ALL_HIDDEN : biased ? SOME_BIASED : ALL_PLAIN;
}

ALWAYS_INLINE MASK FN(is_hidden)(const T *bias) { return (MASK)(FN(load)(bias) == FN(splat)(-INFINITY)); }

/* The scores at a place, from the products there. */
ALWAYS_INLINE VECTOR FN(scores_at)(const T *products, const T *bias, size_t at, VECTOR scale) {
  if (!bias) return FN(load)(products + at) * scale;
  const VECTOR added = FN(load)(bias + at);
  return FN(select)(FN(is_hidden)(bias + at), added, FN(load)(products + at) * scale + added);
}

/* The first line, from one on, that has an infinity or a NaN. */
static ptrdiff_t FN(first_wild)(wvi_block lines, ptrdiff_t first, ptrdiff_t count, size_t width) {
  for (; first < count; first++) {
    const T *line = (const T *)lines.data + first * lines.row;
    int wild = 0;
    for (size_t x = 0; x < width; x++) wild |= !(MATH(fabs)(line[x]) < INFINITY);
    if (wild) break;
  }
  return first;
}

/* Adds `count` lines to each of `rows` sums, each by its weight. Where there is a bias, a line that is not
 * finite is added apart, since a weight of 0 would not keep it from the rows that it is hidden from. */
static void FN(add_weighted)(wvi_multiply *multiply, T *sums, layout of_sums, const T *weights, const T *bias,
                             layout of_pairs, size_t rows, wvi_block lines, size_t count, size_t width) {
  for (ptrdiff_t first = 0, end = 0; end < (ptrdiff_t)count; first = end + 1) {
    end = bias ? FN(first_wild)(lines, first, (ptrdiff_t)count, width) : (ptrdiff_t)count;
    const size_t depth = (size_t)(end - first);
    if (depth) {
      const wvi_block by = {(const char *)(weights + first * of_pairs.other), of_pairs.row, of_pairs.other};
      const wvi_block run = {lines.data + first * lines.row * (ptrdiff_t)sizeof(T), lines.row, 1};
      multiply(of_sums.other == 1
                   ? &(wvi_block_product){by, run, 0, (char *)sums, of_sums.row, rows, width, depth, true}
                   : &(wvi_block_product){FN(turned)(run), FN(turned)(by), 0, (char *)sums, of_sums.other,
                                          width, rows, depth, true});
    }
    for (ptrdiff_t r = 0; r < (ptrdiff_t)rows && end < (ptrdiff_t)count; r++) {
      const ptrdiff_t pair = r * of_pairs.row + end * of_pairs.other;
      for (ptrdiff_t x = 0; x < (ptrdiff_t)width && bias[pair] != -INFINITY; x++)
        sums[r * of_sums.row + x * of_sums.other] +=
            weights[pair] * ((const T *)lines.data)[end * lines.row + x];
    }
  }
}

/* Adds weighted keys or values to sums that have the block's rows across their lanes. */
static void FN(add_across)(T *sums, const T *weights, const T *bias, size_t lanes, wvi_block lines,
                           size_t count, size_t width) {
  const layout across = {1, (ptrdiff_t)lanes};
  FN(add_weighted)
  (wvi_cpu_loops_in_use()->products[DTYPE].tiles, sums, across, weights, bias, across, lanes, lines, count,
   width);
}
