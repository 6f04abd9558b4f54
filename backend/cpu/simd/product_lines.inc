/* Products of a few rows of type T with a matrix of STORED, or of the 16-bit float HALF. Memory sets their
 * speed, so they read several lines of the matrix at once, each far from the others and from end to end. */

#ifdef HALF
#define STORED u16
#define OWN(name) JOIN(name##_, HALF)
#define READ_VECTOR JOIN(load_, HALF)
#define READ_ONE(from) JOIN(f32_of_, HALF)(*(from))
#else
#define OWN FN
#define READ_VECTOR FN(read)
#define READ_ONE(from) (*(from))
#endif

#define STREAMS 4

/* Columns `first`, and those that follow it `apart` apart. One past the end repeats the first. */
ALWAYS_INLINE void OWN(dot_columns)(const wvi_block_product *p, const T *x, T *c, size_t first,
                                    size_t apart) {
  const STORED *lines[STREAMS];
  VECTOR sums[STREAMS][2];
  UNROLLED for (size_t s = 0; s < STREAMS; s++) {
    const size_t j = first + s * apart;
    lines[s] = (const STORED *)p->b.data + (ptrdiff_t)(j < p->n ? j : first) * p->b.column;
    sums[s][0] = sums[s][1] = (VECTOR){0};
  }
  const size_t depth = p->k;
  size_t k = 0;
  for (; k + 2 * LANES(T) <= depth; k += 2 * LANES(T)) {
    UNROLLED for (size_t s = 0; s < STREAMS; s++) read_ahead(lines[s] + k);
    const VECTOR low = FN(read)(x + k), high = FN(read)(x + k + LANES(T));
    UNROLLED for (size_t s = 0; s < STREAMS; s++) {
      sums[s][0] = MULTIPLY_ADD(low, READ_VECTOR(lines[s] + k), sums[s][0]);
      sums[s][1] = MULTIPLY_ADD(high, READ_VECTOR(lines[s] + k + LANES(T)), sums[s][1]);
    }
  }
  T totals[STREAMS];
  UNROLLED for (size_t s = 0; s < STREAMS; s++) totals[s] = FN(total)(sums[s][0] + sums[s][1]);
  for (; k < depth; k++) {
    UNROLLED for (size_t s = 0; s < STREAMS; s++) totals[s] += x[k] * READ_ONE(lines[s] + k);
  }
  UNROLLED for (size_t s = 0; s < STREAMS; s++) {
    const size_t j = first + s * apart;
    if (j < p->n) c[j] = p->adds ? c[j] + totals[s] : totals[s];
  }
}

static void OWN(dots)(const wvi_block_product *p) {
  const size_t apart = wvi_divide_up(p->n, STREAMS);
  for (size_t first = 0; first < apart; first++)
    for (ptrdiff_t i = 0; i < (ptrdiff_t)p->m; i++)
      OWN(dot_columns)(p, (const T *)p->a.data + i * p->a.row, (T *)p->c + i * p->c_row, first, apart);
}

/* Adds to c a constant count of rows of b, `apart` apart, each times its element of x. */
ALWAYS_INLINE void OWN(add_rows)(const wvi_block_product *p, const T *x, T *c, size_t first, size_t apart,
                                 size_t count) {
  const STORED *lines[STREAMS];
  VECTOR factors[STREAMS];
  UNROLLED for (size_t s = 0; s < count; s++) {
    lines[s] = (const STORED *)p->b.data + (ptrdiff_t)(first + s * apart) * p->b.row;
    factors[s] = FN(spread)(x[first + s * apart]);
  }
  const size_t width = p->n;
  size_t j = 0;
  for (; j + LANES(T) <= width; j += LANES(T)) {
    UNROLLED for (size_t s = 0; s < count; s++) read_ahead(lines[s] + j);
    VECTOR sum = factors[0] * READ_VECTOR(lines[0] + j);
    UNROLLED for (size_t s = 1; s < count; s++) sum =
        MULTIPLY_ADD(factors[s], READ_VECTOR(lines[s] + j), sum);
    FN(finish)(c + j, sum, LANES(T), true);
  }
  for (; j < width; j++) {
    T sum = 0;
    UNROLLED for (size_t s = 0; s < count; s++) sum += factors[s][0] * READ_ONE(lines[s] + j);
    c[j] += sum;
  }
}

static void OWN(sums)(const wvi_block_product *p) {
  const size_t apart = p->k / STREAMS;
  const T *a = (const T *)p->a.data;
  T *c = (T *)p->c;
  const ptrdiff_t m = (ptrdiff_t)p->m;
  for (ptrdiff_t i = 0; i < m && !p->adds; i++) memset(c + i * p->c_row, 0, p->n * sizeof(T));
  for (size_t first = 0; first < apart; first++)
    for (ptrdiff_t i = 0; i < m; i++)
      OWN(add_rows)(p, a + i * p->a.row, c + i * p->c_row, first, apart, STREAMS);
  for (size_t k = apart * STREAMS; k < p->k; k++)
    for (ptrdiff_t i = 0; i < m; i++) OWN(add_rows)(p, a + i * p->a.row, c + i * p->c_row, k, 0, 1);
}

#ifdef HALF
#include "backend/cpu/simd/product_rows.inc"
#endif

#undef STORED
#undef HALF
#undef OWN
#undef READ_VECTOR
#undef READ_ONE
