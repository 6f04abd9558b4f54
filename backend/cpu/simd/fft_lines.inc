/* Moves lines of type T between memory and lanes, around the stages of fft_stages.inc. See fft.c. */

/* Swaps the corners of ever smaller blocks. */
ALWAYS_INLINE void FN(transpose)(VECTOR *rows) {
  const MASK lane = FN(lane_numbers)();
  UNROLLED for (int level = __builtin_ctz(LANES(T)) - 1; level >= 0; level--) {
    const int block = 1 << level;
    const MASK left = lane + (((lane & block) != 0) & ((int)LANES(T) - block));
    UNROLLED for (int i = 0; i < (int)LANES(T); i++) {
      if (i & block) continue;
      const VECTOR a = rows[i], b = rows[i + block];
      rows[i] = FN(pick)(a, b, left), rows[i + block] = FN(pick)(a, b, left + block);
    }
  }
}

/* Complex numbers that lie side by side, one to a lane, in rising order or else in falling. */
ALWAYS_INLINE COMPLEX FN(read_run)(const T *lowest, bool falling) {
  const VECTOR a = FN(load)(lowest), b = FN(load)(lowest + LANES(T));
  const MASK parts = 2 * (falling ? (int)LANES(T) - 1 - FN(lane_numbers)() : FN(lane_numbers)());
  return (COMPLEX){FN(pick)(a, b, parts), FN(pick)(a, b, parts + 1)};
}

ALWAYS_INLINE void FN(write_run)(T *lowest, COMPLEX z, bool falling) {
  const MASK lane = FN(lane_numbers)(), part = (lane & 1) * (int)LANES(T);
  UNROLLED for (int half = 0; half < 2; half++) {
    const MASK number = (lane + half * (int)LANES(T)) >> 1;
    FN(store)
    (lowest + (size_t)half * LANES(T),
     FN(pick)(z.re, z.im, (falling ? (int)LANES(T) - 1 - number : number) + part));
  }
}

static bool FN(lanes_are_apart)(const ptrdiff_t *lanes, size_t count, ptrdiff_t distance) {
  bool are = count == LANES(T);
  for (size_t i = 1; are && i < LANES(T); i++) are = lanes[i] - lanes[i - 1] == distance;
  return are;
}

/* The floats of a line are dense if it has one part after another, or real parts alone. */
ALWAYS_INLINE bool FN(is_dense)(wvi_fft_line line) {
  return line.real ? line.step == 1 : line.step == 2 && line.imaginary == 1;
}

/* Part `part` of element j, in scratch memory. */
#define PART(j, part) ((VECTOR *)&x[j] + ((size_t)(part) ^ swap))

/* Reads `count` elements of each line to the table's places, with their parts swapped if `swap` is 1. */
static void FN(read_lines)(const wvi_fft_group *g, COMPLEX *x, size_t count, size_t swap) {
  const wvi_fft_line line = g->from;
  const T *data = (const T *)line.data, *first = data + g->from_lanes[0];
  const uint32_t *places = g->table->places;
  size_t j = 0;
  if (FN(is_dense)(line)) {
    const T *starts[LANES(T)];
    for (size_t i = 0; i < LANES(T); i++) starts[i] = data + g->from_lanes[i < g->lanes ? i : 0];
    for (const size_t run = line.real ? LANES(T) : LANES(T) / 2; j + run <= count; j += run) {
      VECTOR rows[LANES(T)];
      UNROLLED for (size_t i = 0; i < LANES(T); i++) rows[i] = FN(load)(starts[i] + (ptrdiff_t)j * line.step);
      FN(transpose)(rows);
      if (line.real)
        UNROLLED for (size_t i = 0; i < LANES(T); i++) x[places[j + i]] = (COMPLEX){rows[i], {0}};
      else
        UNROLLED for (size_t i = 0; i < LANES(T); i++) * PART(places[j + i / 2], i % 2) = rows[i];
    }
  } else if (!line.real && line.imaginary == 1 && FN(lanes_are_apart)(g->from_lanes, g->lanes, 2)) {
    for (; j < count; j++) {
      const COMPLEX z = FN(read_run)(first + (ptrdiff_t)j * line.step, false);
      *PART(places[j], 0) = z.re, *PART(places[j], 1) = z.im;
    }
  } else if (FN(lanes_are_apart)(g->from_lanes, g->lanes, 1)) {
    for (; j < count; j++) {
      const T *at = first + (ptrdiff_t)j * line.step;
      *PART(places[j], 0) = FN(load)(at);
      *PART(places[j], 1) = line.real ? (VECTOR){0} : FN(load)(at + line.imaginary);
    }
  }
  for (; j < count; j++) {
    x[places[j]] = (COMPLEX){{0}, {0}};
    T *re = (T *)PART(places[j], 0), *im = (T *)PART(places[j], 1);
    for (size_t i = 0; i < g->lanes; i++) {
      const T *at = data + g->from_lanes[i] + (ptrdiff_t)j * line.step;
      re[i] = *at;
      if (!line.real) im[i] = at[line.imaginary];
    }
  }
}

/* Writes the first `count` elements to each line. */
static void FN(write_lines)(const wvi_fft_group *g, COMPLEX *x, size_t count, size_t swap) {
  const wvi_fft_line line = g->to;
  T *data = (T *)line.data, *first = data + g->to_lanes[0];
  const size_t lanes = g->lanes;
  size_t j = 0;
  if (FN(is_dense)(line)) {
    for (const size_t run = line.real ? LANES(T) : LANES(T) / 2; j + run <= count; j += run) {
      VECTOR rows[LANES(T)];
      UNROLLED for (size_t i = 0; i < LANES(T); i++) rows[i] =
          line.real ? *PART(j + i, 0) : *PART(j + i / 2, i % 2);
      FN(transpose)(rows);
      UNROLLED for (size_t i = 0; i < LANES(T); i++) {
        if (i < lanes) FN(store)(data + g->to_lanes[i] + (ptrdiff_t)j * line.step, rows[i]);
      }
    }
  } else if (!line.real && line.imaginary == 1 && FN(lanes_are_apart)(g->to_lanes, lanes, 2)) {
    for (; j < count; j++)
      FN(write_run)(first + (ptrdiff_t)j * line.step, (COMPLEX){*PART(j, 0), *PART(j, 1)}, false);
  }
  for (; j < count; j++) {
    const T *re = (const T *)PART(j, 0), *im = (const T *)PART(j, 1);
    for (size_t i = 0; i < lanes; i++) {
      T *at = data + g->to_lanes[i] + (ptrdiff_t)j * line.step;
      *at = re[i];
      if (!line.real) at[line.imaginary] = im[i];
    }
  }
}

#undef PART

/* w(2 length)^power, times a number of a long table's for each lane. */
ALWAYS_INLINE COMPLEX FN(roots)(const wvi_fft_long_table *table, size_t power, const T *by_lane) {
  const wvi_fft_number w = wvi_fft_root(table, power);
  return FN(times)((COMPLEX){FN(load)(by_lane), FN(load)(by_lane + WVI_FFT_MAX_LANES)},
                   (COMPLEX){FN(splat)((T)w.re), FN(splat)((T)w.im)});
}

static void FN(complex_transform)(const wvi_fft_group *g, COMPLEX *x) {
  const size_t n = g->table->length, swap = g->kind == WVI_FFT_INVERSE;
  FN(read_lines)(g, x, n, swap);
  FN(forward)(g->table, x);
  if (g->whole) {
    const wvi_fft_long_table whole = *g->whole;
    const T *twiddles = whole.twiddles;
    for (size_t row = 1; row < n; row++)
      x[row] = FN(times)(
          x[row], FN(roots)(&whole, 2 * row * g->first_column, twiddles + row * 2 * WVI_FFT_MAX_LANES));
  }
  FN(write_lines)(g, x, n, swap);
}

static void FN(real_forward)(const wvi_fft_group *g, COMPLEX *x) {
  const size_t n = g->table->length;
  const T *halves = g->table->halves;
  FN(read_lines)(g, x, n, 0);
  FN(forward)(g->table, x);
  if (g->from.real) {
    x[0].im = (VECTOR){0};
    FN(write_lines)(g, x, n / 2 + 1, 0);
    return;
  }
  x[n] = (COMPLEX){x[0].re - x[0].im, {0}};
  x[0] = (COMPLEX){x[0].re + x[0].im, {0}};
  for (size_t k = 1; k <= n / 2; k++) FN(untangle_pair)(&x[k], &x[n - k], FN(constant)(halves, k), false);
  FN(write_lines)(g, x, n + 1, 0);
}

static void FN(real_inverse)(const wvi_fft_group *g, COMPLEX *x) {
  const size_t n = g->table->length;
  const uint32_t *places = g->table->places;
  const T *halves = g->table->halves;
  FN(read_lines)(g, x, g->to.real ? n / 2 + 1 : n + 1, 0);
  if (g->to.real)
    x[0] = (COMPLEX){{0}, x[0].re};
  else
    x[0] = (COMPLEX){x[0].re - x[places[n]].re, x[0].re + x[places[n]].re};
  for (size_t k = 1; k <= n / 2; k++) {
    COMPLEX low = x[places[k]], high = g->to.real ? (COMPLEX){low.re, -low.im} : x[places[n - k]];
    if (!g->to.real) FN(untangle_pair)(&low, &high, FN(constant)(halves, k), true);
    x[places[n - k]] = FN(swapped)(high), x[places[k]] = FN(swapped)(low);
  }
  FN(forward)(g->table, x);
  FN(write_lines)(g, x, n, 1);
}

static void FN(transform)(const wvi_fft_group *g) {
  switch (g->kind) {
  case WVI_FFT_REAL_FORWARD: FN(real_forward)(g, g->scratch); break;
  case WVI_FFT_REAL_INVERSE: FN(real_inverse)(g, g->scratch); break;
  default: FN(complex_transform)(g, g->scratch);
  }
}

/* `count` elements of a complex line from j on, one to a lane, upwards or downwards. */
ALWAYS_INLINE COMPLEX FN(read_elements)(wvi_fft_line line, size_t j, size_t count, bool falling) {
  const T *at = (const T *)line.data + (ptrdiff_t)j * line.step;
  if (count == LANES(T) && line.step == 2) return FN(read_run)(falling ? at + 2 - 2 * LANES(T) : at, falling);
  T parts[2 * LANES(T)] = {0};
  for (ptrdiff_t i = 0; i < (ptrdiff_t)count; i++)
    memcpy(parts + 2 * i, at + (falling ? -i : i) * line.step, 2 * sizeof(T));
  return FN(read_run)(parts, false);
}

/* The line is dense. */
ALWAYS_INLINE void FN(write_elements)(wvi_fft_line line, size_t j, size_t count, bool falling, COMPLEX z) {
  T *at = (T *)line.data + 2 * j, parts[2 * LANES(T)];
  FN(write_run)(count < LANES(T) ? parts : falling ? at + 2 - 2 * LANES(T) : at, z, falling);
  if (count < LANES(T))
    memcpy(falling ? at + 2 - 2 * count : at, falling ? parts + 2 * (LANES(T) - count) : parts,
           2 * count * sizeof(T));
}

static void FN(untangle)(const wvi_fft_long_table *table, bool inverse, wvi_fft_line to, wvi_fft_line from,
                         size_t first, size_t end) {
  for (size_t k = first; k < end; k += LANES(T)) {
    const size_t count = wvi_min(end - k, LANES(T)), mirror = table->length - k;
    COMPLEX low = FN(read_elements)(from, k, count, false),
            high = FN(read_elements)(from, mirror, count, true);
    FN(untangle_pair)(&low, &high, FN(roots)(table, k, table->half_steps), inverse);
    FN(write_elements)(to, mirror, count, true, high);
    FN(write_elements)(to, k, count, false, low);
  }
}
