/* The forward transform of a line in each lane, in place in scratch memory, for type T. See fft.c. */

typedef struct {
  VECTOR re, im;
} COMPLEX;

ALWAYS_INLINE COMPLEX FN(plus)(COMPLEX a, COMPLEX b) { return (COMPLEX){a.re + b.re, a.im + b.im}; }
ALWAYS_INLINE COMPLEX FN(minus)(COMPLEX a, COMPLEX b) { return (COMPLEX){a.re - b.re, a.im - b.im}; }
ALWAYS_INLINE COMPLEX FN(plus_i)(COMPLEX a, COMPLEX b) { return (COMPLEX){a.re - b.im, a.im + b.re}; }
ALWAYS_INLINE COMPLEX FN(minus_i)(COMPLEX a, COMPLEX b) { return (COMPLEX){a.re + b.im, a.im - b.re}; }

/* With the parts of its input and its output swapped, a forward transform is an inverse one. */
ALWAYS_INLINE COMPLEX FN(swapped)(COMPLEX a) { return (COMPLEX){a.im, a.re}; }

ALWAYS_INLINE COMPLEX FN(times)(COMPLEX a, COMPLEX b) {
  return (COMPLEX){FN(multiply_add)(a.re, b.re, -(a.im * b.im)), FN(multiply_add)(a.re, b.im, a.im * b.re)};
}

/* A table's number, in every lane. */
ALWAYS_INLINE COMPLEX FN(constant)(const T *table, size_t index) {
  return (COMPLEX){FN(splat)(table[2 * index]), FN(splat)(table[2 * index + 1])};
}

ALWAYS_INLINE void FN(butterfly_4)(COMPLEX *y, COMPLEX x0, COMPLEX x1, COMPLEX x2, COMPLEX x3) {
  const COMPLEX a = FN(plus)(x0, x2), b = FN(minus)(x0, x2), c = FN(plus)(x1, x3), d = FN(minus)(x1, x3);
  y[0] = FN(plus)(a, c), y[1] = FN(minus_i)(b, d), y[2] = FN(minus)(a, c), y[3] = FN(plus_i)(b, d);
}

/* Element q of a butterfly, times its twiddle factor unless there are none. */
#define INPUT(q)                                                                                             \
  (twiddles && (q) != 0 ? FN(times)(x[(q)*span], FN(constant)(twiddles, (size_t)(q)-1)) : x[(q)*span])

ALWAYS_INLINE void FN(even_butterfly)(COMPLEX *x, size_t radix, size_t span, const T *twiddles) {
  COMPLEX even[4], odd[4];
  if (radix == 2) {
    const COMPLEX a = x[0], b = INPUT(1);
    x[0] = FN(plus)(a, b), x[span] = FN(minus)(a, b);
  } else if (radix == 4) {
    FN(butterfly_4)(even, x[0], INPUT(1), INPUT(2), INPUT(3));
    UNROLLED for (size_t k = 0; k < 4; k++) x[k * span] = even[k];
  } else {
    FN(butterfly_4)(odd, INPUT(1), INPUT(3), INPUT(5), INPUT(7));
    const VECTOR r = FN(splat)((T)M_SQRT1_2);
    UNROLLED for (size_t k = 1; k < 4; k += 2) odd[k] =
        (COMPLEX){(odd[k].re + odd[k].im) * r, (odd[k].im - odd[k].re) * r};
    FN(butterfly_4)(even, x[0], INPUT(2), INPUT(4), INPUT(6));
    UNROLLED for (size_t k = 0; k < 2; k++) {
      x[k * span] = FN(plus)(even[k], odd[k]);
      x[(k + 4) * span] = FN(minus)(even[k], odd[k]);
      x[(k + 2) * span] = FN(minus_i)(even[k + 2], odd[k + 2]);
      x[(k + 6) * span] = FN(plus_i)(even[k + 2], odd[k + 2]);
    }
  }
}

/* Elements q and radix - q meet conjugate roots, so their sum needs only cosines, and their difference sines.
 */
ALWAYS_INLINE void FN(odd_butterfly)(COMPLEX *x, size_t radix, size_t span, const T *twiddles,
                                     const T *roots) {
  COMPLEX sums[WVI_FFT_MAX_RADIX / 2], differences[WVI_FFT_MAX_RADIX / 2];
  const COMPLEX first = x[0];
  COMPLEX total = first;
  _Pragma("GCC unroll 3") for (size_t q = 1; q <= radix / 2; q++) {
    const COMPLEX a = INPUT(q), b = INPUT(radix - q);
    sums[q - 1] = FN(plus)(a, b), differences[q - 1] = FN(minus)(a, b);
    total = FN(plus)(total, sums[q - 1]);
  }
  x[0] = total;
  _Pragma("GCC unroll 3") for (size_t k = 1; k <= radix / 2; k++) {
    COMPLEX even = first, odd = {{0}, {0}};
    size_t power = 0;
    _Pragma("GCC unroll 3") for (size_t q = 0; q < radix / 2; q++) {
      power = power + k < radix ? power + k : power + k - radix;
      const COMPLEX w = FN(constant)(roots, power), sum = sums[q], difference = differences[q];
      even = (COMPLEX){FN(multiply_add)(sum.re, w.re, even.re), FN(multiply_add)(sum.im, w.re, even.im)};
      odd = (COMPLEX){FN(multiply_add)(difference.re, w.im, odd.re),
                      FN(multiply_add)(difference.im, w.im, odd.im)};
    }
    x[k * span] = FN(plus_i)(even, odd), x[(radix - k) * span] = FN(minus_i)(even, odd);
  }
}

#undef INPUT

/* The first butterfly of each block has twiddle factors of 1. */
ALWAYS_INLINE void FN(butterflies)(const wvi_fft_stage *stage, size_t radix, bool odd, COMPLEX *x,
                                   size_t count) {
  const size_t span = stage->span;
  const T *const roots = stage->roots, *const twiddles = stage->twiddles;
  if (!twiddles) __builtin_unreachable();
  for (const COMPLEX *end = x + count; x < end; x += radix * span) {
    odd ? FN(odd_butterfly)(x, radix, span, NULL, roots) : FN(even_butterfly)(x, radix, span, NULL);
    for (size_t j = 1; j < span; j++) {
      const T *own = twiddles + 2 * j * (radix - 1);
      odd ? FN(odd_butterfly)(x + j, radix, span, own, roots) : FN(even_butterfly)(x + j, radix, span, own);
    }
  }
}

static __attribute__((noinline)) void FN(run_stage)(const wvi_fft_stage *stage, COMPLEX *x, size_t count) {
  switch (stage->radix) {
  case 2: FN(butterflies)(stage, 2, false, x, count); break;
  case 3: FN(butterflies)(stage, 3, true, x, count); break;
  case 4: FN(butterflies)(stage, 4, false, x, count); break;
  case 5: FN(butterflies)(stage, 5, true, x, count); break;
  case 7: FN(butterflies)(stage, 7, true, x, count); break;
  case 8: FN(butterflies)(stage, 8, false, x, count); break;
  default: FN(butterflies)(stage, stage->radix, true, x, count);
  }
}

/* The first `count` stages, depth first, so that each part is finished while it is in a cache. */
static void FN(run_stages)(const wvi_fft_stage *stages, int count, COMPLEX *x) {
  if (count == 0) return;
  const wvi_fft_stage *last = &stages[count - 1];
  const size_t length = last->radix * last->span;
  if (length * sizeof *x <= CACHED_BYTES)
    for (const wvi_fft_stage *stage = stages; stage < last; stage++) FN(run_stage)(stage, x, length);
  else
    for (size_t q = 0; q < last->radix; q++) FN(run_stages)(stages, count - 1, x + q * last->span);
  FN(run_stage)(last, x, length);
}

/* From elements at the table's places to frequencies in order. */
static void FN(forward)(const wvi_fft_short_table *table, COMPLEX *x) {
  const size_t n = table->length, m = table->padded_length;
  const uint32_t *places = table->places;
  if (!table->chirp) {
    FN(run_stages)(table->stages, table->stage_count, x);
    return;
  }
  COMPLEX *y = x + m;
  for (size_t j = 0; j < n; j++) x[places[j]] = FN(times)(x[places[j]], FN(constant)(table->chirp, j));
  for (size_t j = n; j < m; j++) x[places[j]] = (COMPLEX){{0}, {0}};
  FN(run_stages)(table->stages, table->stage_count, x);
  for (size_t k = 0; k < m; k++) y[places[k]] = FN(swapped)(FN(times)(x[k], FN(constant)(table->filter, k)));
  FN(run_stages)(table->stages, table->stage_count, y);
  for (size_t k = 0; k < n; k++) x[k] = FN(times)(FN(swapped)(y[k]), FN(constant)(table->chirp, k));
}

/* Reals taken in pairs have a transform Z of half the length h, in which those at even and at odd places are
 * mixed. This turns Z[k] and Z[h - k] into the reals' own frequencies k and h - k, or back; w is w(2 h)^k. */
ALWAYS_INLINE void FN(untangle_pair)(COMPLEX *low, COMPLEX *high, COMPLEX w, bool inverse) {
  const VECTOR scale = FN(splat)(inverse ? 1 : (T)0.5);
  const COMPLEX a = {low->re * scale, low->im * scale}, b = {high->re * scale, high->im * scale};
  const COMPLEX even = {a.re + b.re, a.im - b.im};
  const COMPLEX odd = FN(times)((COMPLEX){a.re - b.re, a.im + b.im}, (COMPLEX){inverse ? -w.re : w.re, w.im});
  *high = (COMPLEX){even.re - odd.im, 0 - even.im - odd.re};
  *low = FN(minus_i)(even, odd);
}
