/* A compaction of elements of UNIT bytes, or of their POSITIONS. A block takes a span, a tile of ITEMS
 * elements a thread at a time. Ballots rank the chosen elements, so neighbouring lanes store to neighbouring
 * places. */

#define WAVES (THREADS / WAVE)
#define MAX_WAVES (THREADS / 32)
#define FOR_ITEMS UNROLL for (int i = 0; i < ITEMS; i++)

INLINE u32 lane_id(void) { return thread_id() & (WAVE - 1); }

INLINE u32 wave_id(void) { return WAVE == 64 ? thread_id() / 64 : thread_id() / 32; }

INLINE u32 count_votes(u64 votes) { return count_ones((u32)votes) + count_ones((u32)(votes >> 32)); }

/* Given each wave's number: the sum over the earlier waves, and over all. */
INLINE i64 sum_of_waves(i64 own, i64 *out_all) {
  SHARED i64 sums[MAX_WAVES];
  barrier();
  if (lane_id() == 0) sums[wave_id()] = own;
  barrier();
  i64 before = 0, all = 0;
  UNROLL for (u32 wave = 0; wave < WAVES; wave++) {
    before = wave == wave_id() ? all : before;
    all += sums[wave];
  }
  *out_all = all;
  return before;
}

INLINE i64 count_before(compact_arguments a, i64 span) {
  u64 sum = 0;
  for (i64 earlier = thread_id(); earlier < span; earlier += THREADS) sum += (u64)a.counts[earlier];
  UNROLL for (u32 mask = 1; mask < WAVE; mask *= 2) sum +=
      shuffle_xor((u32)sum, mask) | (u64)shuffle_xor((u32)(sum >> 32), mask) << 32;
  i64 all;
  sum_of_waves((i64)sum, &all);
  return all;
}

/* Returns how many it wrote, from `place` on. */
INLINE i64 compact_tile(compact_arguments a, i64 tile, i64 place) {
  const i64 first = tile + wave_id() * ITEMS * WAVE + lane_id();
  u32 chosen[ITEMS], ranks[ITEMS], held[ITEMS][4], count = 0;
  FOR_ITEMS chosen[i] = first + i * WAVE < a.length ? a.mask[first + i * WAVE] : 0;
  FOR_ITEMS {
    const i64 position = first + i * WAVE;
    held[i][0] = (u32)position, held[i][1] = (u32)(position >> 32), held[i][2] = held[i][3] = 0;
    if (!POSITIONS && chosen[i])
      load_chunk(held[i], (const char *)a.values + position * a.stride * UNIT, UNIT);
  }
  FOR_ITEMS {
    const u64 votes = ballot(chosen[i]);
    ranks[i] = count + count_votes(votes & (((u64)1 << lane_id()) - 1));
    count += count_votes(votes);
  }
  i64 all;
  place += sum_of_waves(count, &all);
  FOR_ITEMS {
    if (chosen[i] && place + ranks[i] < a.count)
      store_chunk((char *)a.output + (place + ranks[i]) * UNIT, held[i], UNIT);
  }
  return all;
}

INLINE void compact_main(compact_arguments a) {
  NO_UNROLL for (i64 span = block_id(); span * a.span < a.length; span += a.blocks) {
    i64 place = count_before(a, span);
    NO_UNROLL for (i64 tile = span * a.span; tile < (span + 1) * a.span && tile < a.length;
                   tile += THREADS * ITEMS) place += compact_tile(a, tile, place);
  }
}
