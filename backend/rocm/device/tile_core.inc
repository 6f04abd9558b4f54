/* What products and convolutions share: a block makes a tile of TILE_ROWS by TILE_COLUMNS results. While it
 * multiplies a pair of panels in LDS, the next pair is on its way from memory. With two STAGES in LDS, that
 * takes one barrier a step. A kernel gives the operands, and how to fetch them. */

typedef struct operands operands;
INLINE void fetch_panels(a_share *a, b_share *b, const operands *from, idx k);

typedef union {
  struct {
    a_panel a;
    b_panel b;
  } stages[STAGES];
  sum_strips strips;
} tile_lds;

INLINE void sum_tile(tile_sums *sums, tile_lds *lds, const operands *from, idx first, idx end) {
  a_share next_a;
  b_share next_b;
  clear_sums(sums);
  fetch_panels(&next_a, &next_b, from, first);
  u32 stage = 0;
  NO_UNROLL for (idx k = first; k < end; k += DEPTH, stage ^= STAGES - 1) {
    a_stash(&lds->stages[stage].a, &next_a);
    b_stash(&lds->stages[stage].b, &next_b);
    barrier();
    if (k + DEPTH < end) fetch_panels(&next_a, &next_b, from, k + DEPTH);
    multiply_panels(sums, &lds->stages[stage].a, &lds->stages[stage].b);
    if (STAGES == 1) barrier();
  }
}

/* Neighbouring blocks may share a tile, each with a part of k. This is true in the last of them to finish,
 * which then has the total. */
INLINE int add_parts(tile_sums *sums, char *parts, u32 *counters, extent count, u32 *is_last) {
  if (!SPLITS) return 1;
  typedef struct __attribute__((aligned(16))) {
    T at[4];
  } quad;
  const idx tile = quotient((idx)block_id(), count);
  quad *own = (quad *)parts + (i64)block_id() * (SUM_COUNT / 4 * THREADS) + thread_id();
  UNROLL for (u32 i = 0; i < SUM_COUNT; i += 4) {
    const quad q = {{SUM_AT(sums, i), SUM_AT(sums, i + 1), SUM_AT(sums, i + 2), SUM_AT(sums, i + 3)}};
    own[i / 4 * THREADS] = q;
  }
  if (!arrives_last(counters + tile, (u32)count.size, is_last)) return 0;
  clear_sums(sums);
  const quad *part = (const quad *)parts + (i64)(tile * count.size) * (SUM_COUNT / 4 * THREADS) + thread_id();
  NO_UNROLL for (idx p = 0; p < count.size; p++, part += SUM_COUNT / 4 * THREADS) {
    UNROLL for (u32 i = 0; i < SUM_COUNT; i += 4) {
      const quad q = part[i / 4 * THREADS];
      UNROLL for (u32 e = 0; e < 4; e++) SUM_AT(sums, i + e) = add(SUM_AT(sums, i + e), q.at[e]);
    }
  }
  return 1;
}
