/* What the sort kernels share. An element has PARTS parts of the unsigned type PART, which hold floats if
 * FLOATING. A digit is a byte of its key. A block has a thread for each value of a digit, and works on a tile
 * of ITEMS elements a thread. */

#define THREADS 256
#define TILE (THREADS * ITEMS)
#define WAVES (THREADS / WAVE)
#define MAX_WAVES (THREADS / 32)
#define SIGN ((sort_word)1 << (8 * sizeof(PART) - 1))
#define FOR_ITEMS UNROLL for (int i = 0; i < ITEMS; i++)

/* Also a key, whose high word is the last part. */
typedef struct __attribute__((aligned(PARTS * sizeof(PART)))) {
  PART part[PARTS];
} element;

INLINE element key_of(element e, sort_word infinity, sort_word flip) {
  const sort_word real = FLOATING ? float_key(e.part[0], SIGN, infinity) : e.part[0];
#if PARTS == 2
  const sort_word imaginary = float_key(e.part[1], SIGN, infinity);
  const element key = {
      {low_complex_key(real, imaginary, SIGN) ^ flip, high_complex_key(real, imaginary, SIGN) ^ flip}};
#else
  const element key = {{(PART)(real ^ flip)}};
#endif
  return key;
}

INLINE u32 digit_of(element key, u32 digit) {
  const sort_word low = key.part[0], high = key.part[PARTS - 1];
  return (u32)((digit < sizeof(PART) ? low + 0 : high + 0) >> digit % sizeof(PART) * 8) & 255;
}

INLINE u32 divide_by_length(u32 place, sort_arguments a) {
  return (multiply_high(place, a.multiplier) + place) >> a.shift;
}

INLINE u32 lane_id(void) { return thread_id() & (WAVE - 1); }

INLINE u32 wave_id(void) { return WAVE == 64 ? thread_id() / 64 : thread_id() / 32; }

/* Waves take consecutive parts of a tile. */
INLINE int place_of_item(int i) { return ((int)wave_id() * ITEMS + i) * WAVE + (int)lane_id(); }

INLINE int wave_has_items(int valid) { return (int)wave_id() * ITEMS * WAVE < valid; }

/* A place beyond the `valid` ones stands for the last of them, and repeats its loads and stores. That needs
 * no branch, and no mask that an AMD card would have to keep in scalar registers. */
INLINE int clamped(int first, int step, int valid) {
  const int room = valid - 1 - first;
  return first + (step < room ? step : room);
}

INLINE int clamped_item(int i, int valid) { return clamped(place_of_item(0), i * WAVE, valid); }

/* All ones for an item beyond the valid ones. */
INLINE int beyond(int i, int valid) { return (valid - 1 - place_of_item(0) - i * WAVE) >> 31; }

INLINE void load_items(element *held, const element *from, int valid) {
  if (valid == TILE) {
    FOR_ITEMS held[i] = (from + place_of_item(0))[i * WAVE];
  } else {
    FOR_ITEMS held[i] = from[clamped_item(i, valid)];
  }
}

INLINE idx shuffle_index(idx value, u32 mask) {
  const u64 low = shuffle_xor((u32)value, mask);
  return (idx)(WIDE ? low | (u64)shuffle_xor((u32)((u64)value >> 32), mask) << 32 : low);
}

/* The sum of the earlier threads' values. A barrier must come between two calls. */
INLINE idx sum_before(idx value) {
  SHARED idx wave_sums[MAX_WAVES];
  idx before = 0;
  UNROLL for (u32 mask = 1; mask < WAVE; mask *= 2) {
    const idx other = shuffle_index(value, mask);
    before += lane_id() & mask ? other : 0;
    value += other;
  }
  if (lane_id() == 0) wave_sums[wave_id()] = value;
  barrier();
  UNROLL for (u32 wave = 0; wave < WAVES - 1; wave++) before += wave < wave_id() ? wave_sums[wave] : 0;
  return before;
}

/* How many lanes have this lane's digit: before it, and in all. */
INLINE u32 count_alike(u32 digit, u32 *out_all) {
  u32 low = ~0U, high = WAVE == 64 ? ~0U : 0;
  UNROLL for (int bit = 0; bit < 8; bit++) {
    const u32 set = (u32)((int)(digit << (31 - bit)) >> 31);
    const u64 votes = ballot(set);
    low &= ~((u32)votes ^ set);
    high &= ~((u32)(votes >> 32) ^ set);
  }
  const u64 earlier = ((u64)1 << lane_id()) - 1;
  *out_all = count_ones(low) + count_ones(high);
  return count_ones(low & (u32)earlier) + count_ones(high & (u32)(earlier >> 32));
}

/* Replaces each item's digit by its place in a stable sort of the tile, and returns the first place of the
 * value that is the thread's id. A wave that is not `active` has no items, but must come here for the
 * barriers. */
INLINE int rank_tile(u32 *digits, int active) {
  SHARED u16 tallies[MAX_WAVES][256];
  u16 *own = tallies[wave_id()];
  wave_barrier();
  UNROLL for (u32 value = 0; value < 256; value += WAVE) own[value + lane_id()] = 0;
  if (active) {
    FOR_ITEMS {
      u32 all;
      const u32 earlier = count_alike(digits[i], &all);
      wave_barrier();
      const u32 seen = own[digits[i]];
      wave_barrier();
      if (earlier == 0) own[digits[i]] = (u16)(seen + all);
      digits[i] |= (seen + earlier) << 8;
    }
  }
  barrier();

  int counts[MAX_WAVES], count = 0;
  UNROLL for (int wave = 0; wave < WAVES; wave++) count += counts[wave] = tallies[wave][thread_id()];
  const int first = (int)sum_before(count);
  UNROLL for (int wave = 0, place = first; wave < WAVES; place += counts[wave++]) tallies[wave][thread_id()] =
      (u16)place;
  barrier();
  FOR_ITEMS digits[i] = own[digits[i] & 255] + (digits[i] >> 8);
  return first;
}

/* INDEX is the type of from_indices. */
INLINE void store_index(sort_arguments a, i64 place, INDEX index) {
  if (a.wide_result)
    ((u64 *)a.to_indices)[place] = index;
  else
    ((INDEX *)a.to_indices)[place] = index;
}
