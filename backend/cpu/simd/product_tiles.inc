/* Products of blocks of type T, a tile of c at a time in registers. See products.c. */

ALWAYS_INLINE VECTOR FN(read)(const T *from) {
  VECTOR a;
  memcpy(&a, from, sizeof a);
  return a;
}

/* Prefetches elements that may lie outside the array. */
ALWAYS_INLINE void FN(ask_for)(const void *array, ptrdiff_t first, size_t count) {
  for (size_t x = 0; x < count * sizeof(T); x += 64)
    __builtin_prefetch((const void *)((uintptr_t)array + (uintptr_t)first * sizeof(T) + x));
}

ALWAYS_INLINE VECTOR FN(spread)(T a) { return a - (VECTOR){0}; }

static __attribute__((noinline)) void FN(finish_part)(T *c, VECTOR sum, size_t width, bool adds) {
  for (size_t x = 0; x < width; x++) c[x] = adds ? c[x] + sum[x] : sum[x];
}

/* Puts the first `width` lanes of a sum, or all, into c. */
ALWAYS_INLINE void FN(finish)(T *c, VECTOR sum, size_t width, bool adds) {
  if (width < LANES(T)) {
    FN(finish_part)(c, sum, width, adds);
    return;
  }
  if (adds) sum += FN(read)(c);
  memcpy(c, &sum, sizeof sum);
}

/* The tile at (i, j), whose size is constant, from the columns of b that start at `b`. Rows past the end
 * repeat the last one. */
ALWAYS_INLINE void FN(tile)(const wvi_block_product *p, const T *b, size_t i, size_t j, size_t rows,
                            size_t vectors) {
  const T *lines[WVI_TILE_ROWS];
  VECTOR sums[WVI_TILE_ROWS][TILE_VECTORS];
  UNROLLED for (size_t r = 0; r < rows; r++) {
    lines[r] = (const T *)p->a.data + (ptrdiff_t)wvi_min(i + r, p->m - 1) * p->a.row;
    UNROLLED for (size_t v = 0; v < vectors; v++) sums[r][v] = (VECTOR){0};
  }
  const ptrdiff_t a_step = p->a.column, b_step = p->b.row, depth = (ptrdiff_t)p->k;
  ptrdiff_t at = 0;
  _Pragma("GCC unroll 4") for (ptrdiff_t k = 0; k < depth; k++, at += a_step) {
    __asm__(
        ""
        : "+r"(at)); /* or GCC derives each row's address from another's, at two more instructions a step */
    VECTOR across[TILE_VECTORS];
    UNROLLED for (size_t v = 0; v < vectors; v++) across[v] = FN(read)(b + k * b_step + v * LANES(T));
    UNROLLED for (size_t r = 0; r < rows; r++) {
      const VECTOR factor = FN(spread)(lines[r][at]);
      UNROLLED for (size_t v = 0; v < vectors; v++) sums[r][v] = MULTIPLY_ADD(factor, across[v], sums[r][v]);
    }
  }
  const size_t height = p->m - i, width = p->n - j;
  const ptrdiff_t c_row = p->c_row;
  const bool adds = p->adds;
  T *c = (T *)p->c + (ptrdiff_t)i * c_row + j;
  if (height >= rows && width >= vectors * LANES(T)) {
    UNROLLED for (size_t r = 0; r < rows; r++) {
      UNROLLED for (size_t v = 0; v < vectors; v++)
          FN(finish)(c + (ptrdiff_t)r * c_row + v * LANES(T), sums[r][v], LANES(T), adds);
    }
    return;
  }
  VECTOR edge[WVI_TILE_ROWS][TILE_VECTORS];
  UNROLLED for (size_t r = 0; r < rows; r++) {
    UNROLLED for (size_t v = 0; v < vectors; v++) edge[r][v] = sums[r][v];
  }
  for (size_t r = 0; r < wvi_min(rows, height); r++)
    for (size_t v = 0; v < vectors; v++)
      FN(finish)(c + (ptrdiff_t)r * c_row + v * LANES(T), edge[r][v], width - v * LANES(T), adds);
}

/* The tiles of one panel, from row `first` up to `end`. The last panel's are as narrow as will do. */
static __attribute__((noinline)) void FN(panel_tiles)(const wvi_block_product *p, size_t panel, size_t first,
                                                      size_t end) {
  const size_t j = panel * PANEL_WIDTH(T), vectors = wvi_divide_up(p->n - j, LANES(T));
  const T *b = (const T *)p->b.data + (p->panel_step ? panel * (size_t)p->panel_step : j);
  size_t i = first;
  UNROLLED for (size_t v = 1; v < TILE_VECTORS; v++) for (; vectors == v && i < end; i += WVI_TILE_ROWS)
      FN(tile)(p, b, i, j, WVI_TILE_ROWS, v);
  for (; i < end && !ends_in_short_tiles(end - i); i += WVI_TILE_ROWS)
    FN(tile)(p, b, i, j, WVI_TILE_ROWS, TILE_VECTORS);
  for (; i < end; i += SHORT_TILE_ROWS) FN(tile)(p, b, i, j, SHORT_TILE_ROWS, TILE_VECTORS);
}

/* A tile's rows of a stay in the first cache, while the panels of b stream past them from the second. Each
 * tile asks for its part of c, which it needs last, and for a share of the next rows of a. */
static void FN(tiles_by_rows)(const wvi_block_product *p, size_t panels) {
  const size_t share = wvi_align_up(wvi_divide_up(p->k, panels), 64 / sizeof(T));
  for (size_t i = 0, end; i < p->m; i = end) {
    end = ends_in_short_tiles(p->m - i) ? p->m : wvi_min(i + WVI_TILE_ROWS, p->m);
    for (size_t panel = 0; panel < panels; panel++) {
      for (size_t r = i; r < end; r++) {
        FN(ask_for)(p->c, (ptrdiff_t)r * p->c_row + (ptrdiff_t)(panel * PANEL_WIDTH(T)), PANEL_WIDTH(T));
        if (panel * share < p->k) FN(ask_for)
        (p->a.data, (ptrdiff_t)(r + WVI_TILE_ROWS) * p->a.row + (ptrdiff_t)(panel * share), share);
      }
      FN(panel_tiles)(p, panel, i, end);
    }
  }
}

static void FN(tiles)(const wvi_block_product *p) {
  const size_t panels = wvi_divide_up(p->n, PANEL_WIDTH(T));
  if (p->panel_step && p->a.column == 1 && (p->m + p->n) * p->k * sizeof(T) > CACHED_BYTES)
    FN(tiles_by_rows)(p, panels);
  else
    for (size_t panel = 0; panel < panels; panel++) FN(panel_tiles)(p, panel, 0, p->m);
}

/* A row of a panel, of which `count` elements are real. The copies of constant size spare a call. */
ALWAYS_INLINE void FN(pack_row)(T *to, const T *from, size_t count) {
  UNROLLED for (size_t x = 0; x < PANEL_WIDTH(T); x += LANES(T))
      FN(finish)(to + x, x + LANES(T) <= count ? FN(read)(from + x) : (VECTOR){0}, LANES(T), false);
  UNROLLED for (size_t level = 1; level <= 4; level++) {
    const size_t part = LANES(T) >> level, at = count & ~(2 * part - 1);
    if (count & part) memcpy(to + at, from + at, part * sizeof(T));
  }
}

/* It goes along a few rows at a time, and asks for the next few meanwhile. */
static void FN(pack)(void *to, ptrdiff_t panel_step, wvi_block from, size_t rows, size_t columns) {
  enum { FEW = 8 };
  const size_t width = PANEL_WIDTH(T);
  for (size_t first = 0; first < rows; first += FEW)
    for (size_t j = 0; j < columns; j += width) {
      const T *in = (const T *)from.data + j;
      T *out = (T *)to + j / width * (size_t)panel_step;
      for (size_t k = first; k < wvi_min(first + FEW, rows); k++) {
        FN(ask_for)(in, (ptrdiff_t)(k + FEW) * from.row, width);
        if (j + width <= columns)
          FN(pack_row)(out + k * width, in + (ptrdiff_t)k * from.row, width);
        else
          FN(pack_row)(out + k * width, in + (ptrdiff_t)k * from.row, columns - j);
      }
    }
}

INLINE void FN(turn_pairs)(void *to, const void *from, size_t count) {
  T *out = to;
  const T *in = from;
  EACH_LANE(i, count) out[2 * i] = -in[2 * i + 1], out[2 * i + 1] = in[2 * i];
}

ALWAYS_INLINE T FN(total)(VECTOR a) {
  T lanes[LANES(T)];
  memcpy(lanes, &a, sizeof a);
  UNROLLED for (size_t level = 1; level <= 4; level++) {
    const size_t half = LANES(T) >> level;
    UNROLLED for (size_t i = 0; i < half; i++) lanes[i] += lanes[i + half];
  }
  return lanes[0];
}
