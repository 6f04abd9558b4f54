/* Products of blocks of type T, a tile of c at a time in registers. See products.c. */

ALWAYS_INLINE VECTOR FN(read)(const T *from) {
  VECTOR a;
  memcpy(&a, from, sizeof a);
  return a;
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

/* The tile at (i, j), whose size is constant. Rows past the end repeat the last one. */
ALWAYS_INLINE void FN(tile)(const wvi_block_product *p, size_t i, size_t j, size_t rows, size_t vectors) {
  const T *lines[WVI_TILE_ROWS], *b = (const T *)p->b.data + j;
  VECTOR sums[WVI_TILE_ROWS][2];
  UNROLLED for (size_t r = 0; r < rows; r++) {
    lines[r] = (const T *)p->a.data + (ptrdiff_t)wvi_min(i + r, p->m - 1) * p->a.row;
    sums[r][0] = sums[r][1] = (VECTOR){0};
  }
  const ptrdiff_t a_step = p->a.column, b_step = p->b.row, depth = (ptrdiff_t)p->k;
  _Pragma("GCC unroll 2") for (ptrdiff_t k = 0; k < depth; k++) {
    VECTOR across[2];
    UNROLLED for (size_t v = 0; v < vectors; v++) across[v] = FN(read)(b + k * b_step + v * LANES(T));
    UNROLLED for (size_t r = 0; r < rows; r++) {
      const VECTOR factor = FN(spread)(lines[r][k * a_step]);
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
  VECTOR edge[WVI_TILE_ROWS][2];
  UNROLLED for (size_t r = 0; r < rows; r++) edge[r][0] = sums[r][0], edge[r][1] = sums[r][1];
  for (size_t r = 0; r < wvi_min(rows, height); r++)
    for (size_t v = 0; v < vectors; v++)
      FN(finish)(c + (ptrdiff_t)r * c_row + v * LANES(T), edge[r][v], width - v * LANES(T), adds);
}

static void FN(tiles)(const wvi_block_product *p) {
  for (size_t j = 0; j < p->n; j += 2 * LANES(T))
    for (size_t i = 0; i < p->m; i += WVI_TILE_ROWS)
      if (p->n - j <= LANES(T))
        FN(tile)(p, i, j, WVI_TILE_ROWS, 1);
      else if (p->m - i <= 4)
        FN(tile)(p, i, j, 4, 2);
      else
        FN(tile)(p, i, j, WVI_TILE_ROWS, 2);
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
