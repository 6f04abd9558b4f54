/* Products of a few rows with lines of blocks of B_FORMAT, at the speed of memory. 2^lane_bits neighbouring
 * threads of a wave make ROWS by COLUMNS results, and take the groups along k in turn.
 *
 * The rows have blocks of A_FORMAT, and then the products are those of integers. If that is not defined, they
 * are floats of the dtype A, of A_SIZE bytes, and start on 16 bytes. */

#ifdef A_FORMAT
typedef coded_run a_run;

INLINE void read_a(const char *row, u32 run, a_run *out) {
  read_run(A_FORMAT, (const u8 *)row, run, 0, 4, out);
}

INLINE f32 dot_codes(const u32 *a, const u32 *b) {
  i32 sum = 0;
  UNROLL for (int i = 0; i < 4; i++) sum = dot_bytes(a[i], b[i], sum);
  return (f32)sum;
}

INLINE f32 add_run(f32 sum, const a_run *a, const coded_run *b) {
  const u32 ones[4] = {EACH_BYTE(1), EACH_BYTE(1), EACH_BYTE(1), EACH_BYTE(1)};
  sum = MATH(fma)(dot_codes(a->codes, b->codes), a->scale * b->scale, sum);
  if (has_offsets(B_FORMAT))
    sum = MATH(fma)(b->offset, a->scale * dot_codes(a->codes, ones) + RUN_VALUES * a->offset, sum);
  return has_offsets(A_FORMAT) ? MATH(fma)(a->offset, b->scale * dot_codes(b->codes, ones), sum) : sum;
}
#else
typedef struct {
  u32 words[4 * A_SIZE];
} a_run;

INLINE void read_a(const char *row, u32 run, a_run *out) {
  load_aligned(out->words, row + (u64)run * sizeof *out, sizeof *out, 16, sizeof *out);
}

INLINE f32 add_run(f32 sum, const a_run *a, const coded_run *b) {
  UNROLL for (int i = 0; i < RUN_VALUES; i++) sum =
      MATH(fma)(JOIN(get_, A)(a->words, i), value_in_run(B_FORMAT, b, i), sum);
  return sum;
}
#endif

/* Neighbouring blocks take the same columns, which one of them then finds in the cache. A row or a column
 * past the end repeats the last. */
KERNEL(THREADS) NAME(const packed_dots_arguments args) {
  const u32 lanes = 1U << args.lane_bits, lane = thread_id() & (lanes - 1);
  const i64 block = args.first_block + block_id(), rest = block / args.row_blocks;
  const i64 row = (block - rest * args.row_blocks) * ROWS, batch = rest / args.column_blocks;
  const i64 column =
      (((rest - batch * args.column_blocks) * THREADS + thread_id()) >> args.lane_bits) * COLUMNS;
  const char *a[ROWS];
  const u8 *b[COLUMNS];
  f32 sums[ROWS][COLUMNS];
  UNROLL for (int r = 0; r < ROWS; r++) {
    a[r] = args.a + batch * args.a_batch + least(row + r, args.m - 1) * args.a_row;
    UNROLL for (int c = 0; c < COLUMNS; c++) sums[r][c] = 0;
  }
  UNROLL for (int c = 0; c < COLUMNS; c++) b[c] =
      (const u8 *)args.b + batch * args.b_batch + least(column + c, args.n - 1) * args.b_column;

  NO_UNROLL for (u32 group = lane; group < args.groups; group += lanes) {
    coded_run weights[2][COLUMNS];
    UNROLL for (u32 i = 0; i < 2 * COLUMNS; i++)
        read_run(B_FORMAT, b[i / 2], 2 * (u64)group + i % 2, 0, 4, &weights[i % 2][i / 2]);
    UNROLL for (u32 i = 0; i < 2 * ROWS; i++) {
      a_run run;
      read_a(a[i % ROWS], 2 * group + i / ROWS, &run);
      UNROLL for (int c = 0; c < COLUMNS; c++) sums[i % ROWS][c] =
          add_run(sums[i % ROWS][c], &run, &weights[i / ROWS][c]);
    }
  }

  NO_UNROLL for (u32 mask = 1; mask < lanes; mask *= 2) {
    UNROLL for (int i = 0; i < ROWS * COLUMNS; i++) sums[i % ROWS][i / ROWS] +=
        f32_of_bits(shuffle_xor(bits_of_f32(sums[i % ROWS][i / ROWS]), mask));
  }
  UNROLL for (int i = 0; i < ROWS * COLUMNS; i++) {
    if (lane == 0 && row + i % ROWS < args.m && column + i / ROWS < args.n)
      args.c[(batch * args.m + row + i % ROWS) * args.n + column + i / ROWS] = sums[i % ROWS][i / ROWS];
  }
}
