/* Products of a few rows with lines of blocks of B_FORMAT, in up to MOST_MATRICES matrices. A thread has ROWS
 * by COLUMNS sums. The threads that share those, a *team*, take the *spans* along k in turn: the runs whose
 * codes lie in the same bytes. All teams read the same rows, which wait in LDS, STAGED_SPANS at a time.
 *
 * The rows have blocks of A_FORMAT, and then the products are those of integers. If that is not defined, they
 * are floats of the dtype A, of A_SIZE bytes, and start on 16 bytes. */

#define BLOCK_SPANS (2 * block_groups(B_FORMAT) / SPAN_RUNS)

/* The number in its block of a span's run. */
INLINE u32 run_of_span(u32 span, u32 i) {
  const u32 own = span % BLOCK_SPANS;
  return B_FORMAT == Q6_K ? (span & 2) << 2 | (span & 1) | (2 * i) : (own * SPAN_RUNS) ^ i;
}

#ifdef A_FORMAT
typedef struct __attribute__((aligned(16))) {
  coded_run coded;
  f32 total; /* of the values */
} a_run;

typedef coded_run b_run;

INLINE f32 dot_codes(const u32 *a, const u32 *b) {
  i32 sum = 0;
  UNROLL for (int i = 0; i < 4; i++) sum = dot_bytes(a[i], b[i], sum);
  return (f32)sum;
}

INLINE f32 sum_of_codes(const coded_run *run) {
  const u32 ones[4] = {EACH_BYTE(1), EACH_BYTE(1), EACH_BYTE(1), EACH_BYTE(1)};
  return dot_codes(run->codes, ones);
}

INLINE a_run read_a(const char *row, u32 run) {
  a_run a;
  read_run(A_FORMAT, (const u8 *)row, run, 0, 4, &a.coded);
  a.total = a.coded.scale * sum_of_codes(&a.coded) + RUN_VALUES * a.coded.offset;
  return a;
}

INLINE void decode_b(const stored_run *stored, u32 run, b_run *out) {
  decode_run(B_FORMAT, stored, run, 0, 4, out);
}

INLINE f32 add_run(f32 sum, const a_run *a, const b_run *b) {
  sum = MATH(fma)(dot_codes(a->coded.codes, b->codes), a->coded.scale * b->scale, sum);
  if (has_offsets(B_FORMAT)) sum = MATH(fma)(b->offset, a->total, sum);
  return has_offsets(A_FORMAT) ? MATH(fma)(a->coded.offset, b->scale * sum_of_codes(b), sum) : sum;
}
#else
typedef struct __attribute__((aligned(16))) {
  f32 values[RUN_VALUES];
} a_run, b_run;

INLINE a_run read_a(const char *row, u32 run) {
  u32 words[4 * A_SIZE];
  load_aligned(words, row + (u64)run * sizeof words, sizeof words, 16, sizeof words);
  a_run a;
  UNROLL for (int i = 0; i < RUN_VALUES; i++) a.values[i] = JOIN(get_, A)(words, i);
  return a;
}

INLINE void decode_b(const stored_run *stored, u32 run, b_run *out) {
  decode_values(B_FORMAT, stored, run, 0, 4, out->values);
}

INLINE f32 add_run(f32 sum, const a_run *a, const b_run *b) {
  UNROLL for (int i = 0; i < RUN_VALUES; i++) sum = MATH(fma)(a->values[i], b->values[i], sum);
  return sum;
}
#endif

#define EACH_SUM(i) UNROLL for (u32 i = 0; i < ROWS * COLUMNS; i++)

typedef struct {
  a_run runs[SPAN_RUNS];
  chunk16 padding; /* spreads a team's spans over the banks */
} a_span;

typedef struct {
  stored_run runs[COLUMNS][SPAN_RUNS];
} b_spans;

/* A row past the end repeats the last. */
INLINE void stage_rows(a_span (*to)[STAGED_SPANS], const char *rows, i64 pitch, idx count, u32 first,
                       u32 end) {
  NO_UNROLL for (u32 i = thread_id(); i < ROWS * STAGED_SPANS * SPAN_RUNS; i += THREADS) {
    const u32 row = i / (STAGED_SPANS * SPAN_RUNS), own = i / SPAN_RUNS % STAGED_SPANS, span = first + own;
    const u32 run = span / BLOCK_SPANS * 2 * block_groups(B_FORMAT) + run_of_span(span, i % SPAN_RUNS);
    if (span < end) to[row][own].runs[i % SPAN_RUNS] = read_a(rows + least((idx)row, count - 1) * pitch, run);
  }
}

INLINE void load_spans(b_spans *to, const u8 *const *lines, u32 span) {
  UNROLL for (u32 i = 0; i < COLUMNS * SPAN_RUNS; i++)
      load_run(B_FORMAT, lines[i / SPAN_RUNS] + span / BLOCK_SPANS * block_bytes(B_FORMAT),
               run_of_span(span, i % SPAN_RUNS), 0, 4, &to->runs[i / SPAN_RUNS][i % SPAN_RUNS]);
}

INLINE void add_spans(f32 *sums, a_span (*rows)[STAGED_SPANS], const b_spans *stored, u32 span) {
  UNROLL for (u32 i = 0; i < SPAN_RUNS; i++) {
    b_run weights[COLUMNS];
    UNROLL for (int c = 0; c < COLUMNS; c++) decode_b(&stored->runs[c][i], run_of_span(span, i), &weights[c]);
    UNROLL for (int r = 0; r < ROWS; r++) {
      const a_run a = rows[r][span % STAGED_SPANS].runs[i];
      UNROLL for (int c = 0; c < COLUMNS; c++) sums[r * COLUMNS + c] =
          add_run(sums[r * COLUMNS + c], &a, &weights[c]);
#ifdef __AMDGCN__ /* or the compiler reads all the rows ahead, and runs out of registers */
      if (ROWS > 1)
        __asm__ volatile("" : "+v"(sums[r * COLUMNS]), "+v"(sums[r * COLUMNS + COLUMNS - 1]) : : "memory");
#endif
    }
  }
}

/* Neighbouring blocks take the same columns, which one of them then finds in the cache. A column
 * past the end repeats the last. */
KERNEL(THREADS) NAME(const packed_dots_arguments args) {
  SHARED a_span rows[ROWS][STAGED_SPANS];
  SHARED f32 of_waves[ROWS * COLUMNS][THREADS / LEAST_SHARING_LANES];

  const u32 block = args.first_block + block_id(), rest = block / args.row_blocks,
            batch = rest / args.column_blocks;
  const u32 row = (block - rest * args.row_blocks) * ROWS, column_block = rest - batch * args.column_blocks;
  packed_matrix matrix = args.matrices[0];
  UNROLL for (int i = 1; i < MOST_MATRICES; i++) {
    if (column_block >= args.matrices[i].first_column_block) matrix = args.matrices[i];
  }
  const u32 lanes = 1U << args.lane_bits, waves = 1U << args.wave_bits, teams = WAVE >> args.lane_bits;
  const u32 wave = thread_id() / WAVE,
            first_span = (thread_id() & (lanes - 1)) + (wave & (waves - 1)) * lanes;
  const u32 first_wave = (column_block - matrix.first_column_block) * (THREADS / WAVE) + wave;
  const u32 column =
      ((first_wave >> args.wave_bits) * teams + (thread_id() % WAVE >> args.lane_bits)) * COLUMNS;
  const u8 *b[COLUMNS];
  UNROLL for (u32 c = 0; c < COLUMNS; c++) b[c] =
      (const u8 *)matrix.b + batch * matrix.b_batch +
      least((idx)(column + c), (idx)matrix.n - 1) * matrix.b_column;

  f32 sums[ROWS * COLUMNS];
  EACH_SUM(i) sums[i] = 0;
  b_spans next; /* the first are on their way while the rows are staged */
  load_spans(&next, b, (u32)least((idx)first_span, (idx)args.spans - 1));
  NO_UNROLL for (u32 first = 0; first < args.spans; first += lanes * waves) {
    if (first % STAGED_SPANS == 0) {
      if (first) barrier();
      stage_rows(rows, args.a + batch * args.a_batch + row * args.a_row, args.a_row, (idx)(args.m - row),
                 first, args.spans);
      barrier();
    }
    const u32 span = first + first_span;
    if (span < args.spans) add_spans(sums, rows, &next, span);
    if (span + lanes * waves < args.spans) load_spans(&next, b, span + lanes * waves);
  }
  NO_UNROLL for (u32 mask = 1; mask < lanes; mask *= 2) {
    EACH_SUM(i) sums[i] += f32_of_bits(shuffle_xor(bits_of_f32(sums[i]), mask));
  }
  if (waves > 1) {
    const u32 team = thread_id() >> args.lane_bits;
    if (!(thread_id() & (lanes - 1))) EACH_SUM(i) of_waves[i][team] = sums[i];
    barrier();
    NO_UNROLL for (u32 w = 1; w < waves && !first_span; w++) EACH_SUM(i) sums[i] +=
        of_waves[i][team + w * teams];
  }
  if (first_span) return;
  EACH_SUM(i) {
    if (row + i / COLUMNS < args.m && column + i % COLUMNS < matrix.n)
      matrix.c[(batch * args.m + row + i / COLUMNS) * matrix.n + column + i % COLUMNS] = sums[i];
  }
}
