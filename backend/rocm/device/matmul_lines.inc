/* Products that read b once for each row of a, at the speed of memory. 2^lane_bits neighbouring threads go
 * along b's dense lines, RUN elements each. With DOTS those lines are its columns, and else its rows.
 *
 * A block makes `width` sums over one part of k. Its threads add their shares in a fixed order, and so does
 * the last block to finish with the parts. The pieces are the batch, the column or the group of `width`
 * columns, the row, and the part. With DOTS, a block takes any `width` results that follow each other. */

#define RUN (B_SIZE == 1 ? 8 : 16 / B_SIZE)
#define A_BYTES (RUN * A_SIZE)
#define B_BYTES (RUN * B_SIZE)
#define LOADS 4 /* that a thread has under way */

/* Where the lines of one thread start, and the elements of them that its block takes. */
typedef struct {
  const char *a, *b;
  idx a_step, b_step, first, end;
} lines;

#if DOTS
#define SUMS 1

/* Whole runs from lines that are dense and aligned. */
INLINE T dot_runs(lines l, idx lane, idx lanes) {
  T sum = ZERO;
  NO_UNROLL for (idx k = l.first + lane * RUN; k < l.end; k += LOADS * lanes * RUN) {
    u32 a[LOADS][(A_BYTES + 3) / 4], b[LOADS][B_BYTES / 4];
    UNROLL for (int i = 0; i < LOADS; i++) {
      const i64 at = k + i * lanes * RUN < l.end ? k + i * lanes * RUN : k;
      load_chunk(b[i], l.b + at * B_SIZE, B_BYTES);
      load_aligned(a[i], l.a + at * A_SIZE, A_BYTES, A_BYTES < 16 ? A_BYTES : 16, A_BYTES);
    }
    UNROLL for (int i = 0; i < LOADS; i++) {
      T more = sum;
      UNROLL for (int e = 0; e < RUN; e++) more = multiply_add(A_VALUE(a[i], e), B_VALUE(b[i], e), more);
      if (k + i * lanes * RUN < l.end) sum = more;
    }
  }
  return sum;
}

INLINE T dot_elements(lines l, idx lane, idx lanes, T sum) {
  NO_UNROLL for (idx k = l.first + lane; k < l.end; k += 2 * LOADS * lanes) {
    u32 a[2 * LOADS][4], b[2 * LOADS][4];
    UNROLL for (int i = 0; i < 2 * LOADS; i++) {
      const idx at = k + i * lanes < l.end ? k + i * lanes : k;
      load_chunk(a[i], l.a + (i64)(at * l.a_step) * A_SIZE, A_SIZE);
      load_chunk(b[i], l.b + (i64)(at * l.b_step) * B_SIZE, B_SIZE);
    }
    UNROLL for (int i = 0; i < 2 * LOADS; i++) {
      if (k + i * lanes < l.end) sum = multiply_add(A_VALUE(a[i], 0), B_VALUE(b[i], 0), sum);
    }
  }
  return sum;
}

INLINE T from_lane(T value, u32 mask) {
  union {
    T value;
    u32 words[sizeof(T) / 4];
  } pun;
  pun.value = value;
  UNROLL for (u32 i = 0; i < sizeof(T) / 4; i++) pun.words[i] = shuffle_xor(pun.words[i], mask);
  return pun.value;
}
#else
#define SUMS RUN

/* Adds every `step`th row to the sums of RUN columns, which lie in one aligned run, or else at `places`. */
INLINE void add_rows(T *sums, lines l, idx step, const idx *places, int aligned) {
  const int loads = aligned ? 2 * LOADS : 2;
  NO_UNROLL for (idx k = l.first; k < l.end; k += loads * step) {
    u32 a[2 * LOADS][4], b[2 * LOADS][B_BYTES / 4];
    UNROLL for (int i = 0; i < loads; i++) {
      const idx at = k + i * step < l.end ? k + i * step : k;
      const char *row = l.b + (i64)(at * l.b_step) * B_SIZE;
      if (aligned)
        load_chunk(b[i], row + (i64)places[0] * B_SIZE, B_BYTES);
      else
        UNROLL for (int e = 0; e < RUN; e++) load_element(b[i], e, row + (i64)places[e] * B_SIZE, B_SIZE);
      load_chunk(a[i], l.a + (i64)(at * l.a_step) * A_SIZE, A_SIZE);
    }
    UNROLL for (int i = 0; i < loads; i++) {
      UNROLL for (int e = 0; e < RUN; e++) {
        const T more = multiply_add(A_VALUE(a[i], 0), B_VALUE(b[i], e), sums[e]);
        if (k + i * step < l.end) sums[e] = more;
      }
    }
  }
}
#endif

/* Every `step`th of `count` values, from the thread's own on. */
INLINE T add_every(const T *values, u32 step, u32 count) {
  T total = ZERO;
  NO_UNROLL for (u32 first = thread_id(); first < count; first += 2 * LOADS * step) {
    T some[2 * LOADS];
    UNROLL for (u32 i = 0; i < 2 * LOADS; i++) some[i] =
        values[first + i * step < count ? first + i * step : first];
    UNROLL for (u32 i = 0; i < 2 * LOADS; i++) {
      if (first + i * step < count) total = add(total, some[i]);
    }
  }
  return total;
}

/* Adds up `layers` rows of `width` values in LDS. The first `width` threads get the totals. */
INLINE T add_layers(const T *shares, u32 width, u32 layers) {
  barrier();
  return add_every(shares, width, thread_id() < width ? layers * width : 0);
}

KERNEL(THREADS) NAME(const arguments args) {
  SHARED T shares[THREADS * SUMS];
  SHARED u32 is_last;
  const u32 id = thread_id(), lane_bits = (u32)args.lane_bits, lanes = 1U << lane_bits;
  const u32 lane = id & (lanes - 1), line = id >> lane_bits, line_count = THREADS >> lane_bits;
  const u32 width = DOTS ? line_count : lanes * RUN;
  const idx parts = args.pieces[3].size, results = args.pieces[0].size * args.m * args.n;
  const idx block = args.first_block + (idx)block_id();
  const idx group = quotient(block, args.pieces[3]), part = block - group * parts;
  idx point[3];
  elem_to_point(DOTS ? least(group * (idx)width + (idx)line, results - 1) : group, args.pieces, 3, point);
  lines l = {BATCH_START(args, point[0], a, A_SIZE) + (i64)(point[2] * args.a_row) * A_SIZE,
             BATCH_START(args, point[0], b, B_SIZE),
             args.a_column,
             args.b_row,
             part * args.part_depth,
             part * args.part_depth + least(args.part_depth, args.k - part * args.part_depth)};
#if DOTS
  l.b += (i64)(point[1] * args.b_column) * B_SIZE;
  lines runs = l;
  l.first = runs.end = args.a_aligned && args.b_aligned ? l.end / RUN * RUN : l.first;
  T sum = dot_elements(l, (idx)lane, (idx)lanes, dot_runs(runs, (idx)lane, (idx)lanes));
  for (u32 mask = 1; mask < lanes && mask < (u32)WAVE; mask *= 2) sum = add(sum, from_lane(sum, mask));
  if (lane % (u32)WAVE == 0) shares[lane / (u32)WAVE * width + line] = sum;
  T total = add_layers(shares, width, (lanes + (u32)WAVE - 1) / (u32)WAVE);
  const int real = group * (idx)width + (idx)id < results;
  elem_to_point(real ? group * (idx)width + (idx)id : 0, args.pieces, 3, point);
  const idx column = point[1];
#else
  const int whole = args.b_aligned && (args.n % RUN == 0 || (point[1] + 1) * (idx)width <= args.n);
  const u32 own = whole ? lane * RUN : lane, apart = whole ? 1 : lanes;
  T sums[RUN];
  idx places[RUN];
  UNROLL for (u32 e = 0; e < RUN; e++) {
    const idx at = point[1] * (idx)width + (idx)(own + e * apart);
    sums[e] = ZERO;
    places[e] = (at < args.n ? at : 0) * args.b_column;
  }
  l.first += (idx)line;
  if (whole)
    add_rows(sums, l, (idx)line_count, places, 1);
  else
    add_rows(sums, l, (idx)line_count, places, 0);
  UNROLL for (u32 e = 0; e < RUN; e++) shares[line * width + own + e * apart] = sums[e];
  T total = add_layers(shares, width, line_count);
  const idx column = point[1] * (idx)width + (idx)id;
  const int real = column < args.n;
#endif
  if (parts > 1) {
    T *const stored = (T *)args.parts + group * parts * (idx)width;
    if (id < width) stored[part * (idx)width + (idx)id] = total;
    if (!arrives_last(args.counters + group, (u32)parts, &is_last)) return;
    shares[id] = add_every(stored, THREADS, (u32)parts * width);
    total = add_layers(shares, width, THREADS / width);
  }
  if (id < width && real)
    store_sum(args.c, point[0] * args.m * args.n + point[2] * args.c_row + column * args.c_column, total);
}
