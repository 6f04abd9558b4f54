/* product_lines.inc for several rows of float32 and a matrix of the 16-bit float HALF, as the heads that
 * share a cache of keys make. Converting the matrix costs as much as a row does, so up to ROWS rows share
 * that. */

#define ROWS 4
#define LINES 32 /* of the matrix, that `sums` goes along at a time */

/* Goes through the rows in groups of 2 to ROWS, whose size is a constant in the call. */
#define EACH_ROW_GROUP(i, m, call)                                                                           \
  for (size_t i = 0, some; i < (m); i += some) {                                                             \
    some = (m)-i == ROWS + 1 ? ROWS - 1 : wvi_min((m)-i, ROWS);                                              \
    UNROLLED for (size_t rows = 2; rows <= ROWS; rows++) if (rows == some) call;                             \
  }

/* Of two columns, for each row from `a` on: the neighbour_sums of their whole vectors' products. */
ALWAYS_INLINE void OWN(dot_pair)(const wvi_block_product *p, const f32 *a, const u16 *const *lines,
                                 size_t rows, vector_f32 *out) {
  vector_f32 sums[ROWS][2];
  UNROLLED for (size_t r = 0; r < rows; r++) sums[r][0] = sums[r][1] = (vector_f32){0};
  /* Short columns, such as keys, are asked for whole. */
  const uintptr_t ahead = (uintptr_t)(llabs(p->b.column) < 256 ? 16 * p->b.column : 256) * sizeof(u16);
  for (size_t k = 0; k + LANES(f32) <= p->k; k += LANES(f32)) {
    __builtin_prefetch((const void *)((uintptr_t)(lines[0] + k) + ahead));
    __builtin_prefetch((const void *)((uintptr_t)(lines[1] + k) + ahead));
    const vector_f32 first = READ_VECTOR(lines[0] + k), second = READ_VECTOR(lines[1] + k);
    UNROLLED for (size_t r = 0; r < rows; r++) {
      vector_f32 x = load_f32(a + (ptrdiff_t)r * p->a.row + k);
      KEEP_IN_REGISTER(x);
      sums[r][0] = MULTIPLY_ADD(x, first, sums[r][0]);
      sums[r][1] = MULTIPLY_ADD(x, second, sums[r][1]);
    }
  }
  UNROLLED for (size_t r = 0; r < rows; r++) out[r] = neighbour_sums(sums[r][0], sums[r][1]);
}

/* Four columns of results, from row i and column j on. A column past the end repeats the first. */
ALWAYS_INLINE void OWN(dot_tile)(const wvi_block_product *p, size_t i, size_t j, size_t rows) {
  const u16 *lines[4];
  UNROLLED for (size_t c = 0; c < 4; c++) lines[c] =
      (const u16 *)p->b.data + (ptrdiff_t)(j + c < p->n ? j + c : j) * p->b.column;
  const f32 *a = (const f32 *)p->a.data + (ptrdiff_t)i * p->a.row;
  vector_f32 left[ROWS], right[ROWS];
  OWN(dot_pair)(p, a, lines, rows, left);
  OWN(dot_pair)(p, a, lines + 2, rows, right);
  UNROLLED for (size_t r = 0; r < rows; r++) {
    four_f32 totals = totals_of_pairs(left[r], right[r]);
    for (size_t k = p->k / LANES(f32) * LANES(f32); k < p->k; k++)
      totals += a[(ptrdiff_t)r * p->a.row + (ptrdiff_t)k] *
                (four_f32){READ_ONE(lines[0] + k), READ_ONE(lines[1] + k), READ_ONE(lines[2] + k),
                           READ_ONE(lines[3] + k)};
    put_four((f32 *)p->c + (ptrdiff_t)(i + r) * p->c_row + j, totals, p->n - j, p->adds);
  }
}

static void OWN(dots_of_rows)(const wvi_block_product *given) {
  const wvi_block_product p = *given; /* which no store can then change */
  for (size_t j = 0; j < p.n; j += 4) EACH_ROW_GROUP(i, p.m, OWN(dot_tile)(&p, i, j, rows))
}

/* Adds the terms from `first` up to `end` to up to four vectors of results, from row i and column j on. */
ALWAYS_INLINE void OWN(sum_tile)(const wvi_block_product *p, size_t i, size_t j, size_t first, size_t end,
                                 size_t rows, size_t vectors) {
  vector_f32 sums[ROWS][4];
  UNROLLED for (size_t s = 0; s < rows * vectors; s++) sums[s / vectors][s % vectors] = (vector_f32){0};
  const f32 *a = (const f32 *)p->a.data + (ptrdiff_t)i * p->a.row;
  const uintptr_t ahead = (uintptr_t)p->b.row * (llabs(p->b.row) < 256 ? 3 * LINES : LINES) * sizeof(u16);
  for (size_t k = first; k < end; k++) {
    const u16 *line = (const u16 *)p->b.data + (ptrdiff_t)k * p->b.row + j;
    __builtin_prefetch((const void *)((uintptr_t)line + ahead));
    vector_f32 x[ROWS];
    UNROLLED for (size_t r = 0; r < rows; r++) x[r] = splat_f32(a[(ptrdiff_t)r * p->a.row + (ptrdiff_t)k]);
    UNROLLED for (size_t v = 0; v < vectors; v++) {
      const vector_f32 values = READ_VECTOR(line + v * LANES(f32));
      UNROLLED for (size_t r = 0; r < rows; r++) sums[r][v] = MULTIPLY_ADD(x[r], values, sums[r][v]);
    }
  }
  UNROLLED for (size_t s = 0; s < rows * vectors; s++)
      finish_f32((f32 *)p->c + (ptrdiff_t)(i + s / vectors) * p->c_row + j + s % vectors * LANES(f32),
                 sums[s / vectors][s % vectors], LANES(f32), p->adds || first);
}

ALWAYS_INLINE void OWN(sum_tiles)(const wvi_block_product *p, size_t i, size_t first, size_t end,
                                  size_t rows) {
  const size_t vectors = rows > 2 ? 2 : 4;
  size_t j = 0;
  for (; j + vectors * LANES(f32) <= p->n; j += vectors * LANES(f32))
    OWN(sum_tile)(p, i, j, first, end, rows, vectors);
  for (; j + LANES(f32) <= p->n; j += LANES(f32)) OWN(sum_tile)(p, i, j, first, end, rows, 1);
}

static void OWN(sums_of_rows)(const wvi_block_product *given) {
  const wvi_block_product p = *given;
  for (size_t first = 0; first < p.k; first += LINES)
    EACH_ROW_GROUP(i, p.m, OWN(sum_tiles)(&p, i, first, wvi_min(first + LINES, p.k), rows))
  wvi_block_product rest = p;
  rest.n = p.n % LANES(f32);
  rest.b.data += (p.n - rest.n) * sizeof(u16);
  rest.c += (p.n - rest.n) * sizeof(f32);
  if (rest.n) OWN(sums)(&rest);
}

static void OWN(any_dots)(const wvi_block_product *p) { (p->m > 1 ? OWN(dots_of_rows) : OWN(dots))(p); }

static void OWN(any_sums)(const wvi_block_product *p) { (p->m > 1 ? OWN(sums_of_rows) : OWN(sums))(p); }
