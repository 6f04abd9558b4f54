/* One pass of a radix sort over long rows, as three kernels in which no block waits for another: count the
 * digit's values, scan the counts, and scatter the elements. A span is a few tiles of a row. Both tables have
 * a count for each value: span_counts in each span, and tile_counts in each tile with its span's earlier
 * ones.
 *
 * The scatter has a block for each tile, so blocks that run together write next to each other, and the cache
 * joins their short runs into whole lines. */

/* With BY_CLASS, the digit tells negative numbers, zeros, positive numbers and NaNs apart, and only zeros and
 * NaNs are stored. That gives them back their bits and their order after a sort of the keys alone. */
#define ZERO_CLASS 1
#define NAN_CLASS 3

INLINE u32 value_of(element e, sort_arguments a) {
#if BY_CLASS
  const sort_word key = float_key(e.part[0], SIGN, (sort_word)a.infinity);
  return (key >= SIGN) + (key > SIGN) + (key == largest_key(SIGN));
#else
  return digit_of(key_of(e, (sort_word)a.infinity, (sort_word)a.flip), a.digit);
#endif
}

#if KIND == COUNT_KERNEL

/* Neighbouring lanes count apart, so that a common value does not make them all take turns. */
#define COPIES 4

/* Given the bits in which some of each thread's elements differ from the first one. */
INLINE void note_varying(sort_arguments a, sort_word differing) {
  SHARED u32 varies[8];
  if (thread_id() < 8) varies[thread_id()] = 0;
  barrier();
  UNROLL for (int digit = 1; digit < SKIPPED_OF; digit++) {
    if (ballot((u32)(differing >> 8 * digit) & 255) && lane_id() == 0) count_up(&varies[digit]);
  }
  barrier();
  if (thread_id() < 8 && varies[thread_id()]) ((u8 *)a.varying)[thread_id()] = 1;
}

/* A block takes a span. */
INLINE void sort_main(sort_arguments a, i64 block) {
  SHARED u32 tallies[256][COPIES];
  const idx row = (idx)block / (idx)a.spans, first = ((idx)block - row * (idx)a.spans) << a.span_shift;
  const idx end = least(first + (1 << a.span_shift), (idx)a.tiles);
  u32 count = 0;
  sort_word differing = 0;
  UNROLL for (int copy = 0; copy < COPIES; copy++) tallies[thread_id()][copy] = 0;
  NO_UNROLL for (idx tile = first; tile < end; tile++) {
    const int valid = (int)least(TILE, (idx)a.length - tile * TILE);
    element held[ITEMS];
    load_items(held, (const element *)a.from + row * a.length + tile * TILE, valid);
    if (SKIPPED_OF && a.digit == 0) {
      FOR_ITEMS differing |= held[i].part[0] ^ ((const element *)a.from)->part[0];
    }
    barrier();
    FOR_ITEMS if (!beyond(i, valid)) count_up(&tallies[value_of(held[i], a)][thread_id() % COPIES]);
    barrier();
    count = 0;
    UNROLL for (int copy = 0; copy < COPIES; copy++) count += tallies[thread_id()][copy];
    a.tile_counts[(row * a.tiles + tile) * 256 + thread_id()] = (u16)count;
  }
  ((idx *)a.span_counts)[block * 256 + thread_id()] = (idx)count;
  if (SKIPPED_OF && a.digit == 0) note_varying(a, differing);
}

#elif KIND == SCAN_KERNEL

#define SHARES (THREADS / SCANNED_VALUES)

/* Sums the counts of some spans onto `sum`, ITEMS loads at a time. */
INLINE idx add_up(idx *counts, idx begin, idx end, idx sum, int stores) {
  NO_UNROLL for (idx at = begin; at < end; at += ITEMS) {
    idx held[ITEMS];
    FOR_ITEMS held[i] = counts[(i64)least(at + i, end - 1) * 256];
    FOR_ITEMS {
      sum += at + i < end ? held[i] : 0;
      if (stores) counts[(i64)least(at + i, end - 1) * 256] = sum;
    }
  }
  return sum;
}

/* A block takes a few neighbouring values in one row, and each thread a share of the spans. */
INLINE void sort_main(sort_arguments a, i64 block) {
  SHARED idx sums[SHARES][SCANNED_VALUES];
  const int column = (int)thread_id() % SCANNED_VALUES, share = (int)thread_id() / SCANNED_VALUES;
  const i64 line = block * SCANNED_VALUES + column;
  idx *counts = (idx *)a.span_counts + line / 256 * a.spans * 256 + line % 256;
  const idx each = ((idx)a.spans + SHARES - 1) / SHARES, begin = share * each,
            end = least(begin + each, (idx)a.spans);
  sums[share][column] = add_up(counts, begin, end, 0, 0);
  barrier();
  idx before = 0;
  for (int earlier = 0; earlier < share; earlier++) before += sums[earlier][column];
  add_up(counts, begin, end, before, 1);
}

#else

/* How many elements have a value in the earlier tiles of a tile's span. */
INLINE int count_in_span(sort_arguments a, i64 block, idx tile, u32 value) {
  return tile & ((1 << a.span_shift) - 1) ? a.tile_counts[(block - 1) * 256 + value] : 0;
}

INLINE int tile_has(sort_arguments a, i64 block, idx tile, u32 value) {
  return a.tile_counts[block * 256 + value] != count_in_span(a, block, tile, value);
}

/* How many elements have the thread's value: in a row's earlier spans, and in all. */
INLINE idx count_in_row(sort_arguments a, idx row, idx span, idx *out_all) {
  const idx *counts = (const idx *)a.span_counts + row * a.spans * 256 + thread_id();
  if (a.scanned) {
    *out_all = counts[(a.spans - 1) * 256];
    return span ? counts[(i64)(span - 1) * 256] : 0;
  }
  idx before = 0, all = 0;
  for (int other = 0; other < (int)a.spans; other++) {
    before = other == span ? all : before;
    all += counts[other * 256];
  }
  *out_all = all;
  return before;
}

/* The tile is sorted in LDS first, so that neighbouring lanes store to neighbouring places. */
INLINE void sort_main(sort_arguments a, i64 block) {
  SHARED union {
    element elements[TILE];
    INDEX indices[INDEXED ? TILE : 1];
  } staged;
  SHARED idx shifts[256]; /* from a place in the sorted tile to one in the row */
  const idx row = (idx)block / (idx)a.tiles, tile = (idx)block - row * (idx)a.tiles, at = tile * TILE;
  if (BY_CLASS && !tile_has(a, block, tile, ZERO_CLASS) && !tile_has(a, block, tile, NAN_CLASS)) return;
  const i64 row_start = row * a.length;
  const int valid = (int)least(TILE, (idx)a.length - at), active = wave_has_items(valid);
  element held[ITEMS];
  u32 places[ITEMS];
  load_items(held, (const element *)a.from + row_start + at, valid);
  idx all;
  const idx before =
      count_in_row(a, row, tile >> a.span_shift, &all) + count_in_span(a, block, tile, thread_id());
  FOR_ITEMS places[i] = value_of(held[i], a);
  if (valid < TILE) {
    FOR_ITEMS places[i] |= (u32)beyond(i, valid) & 255; /* the rest go last */
  }
  const int first = rank_tile(places, active);
  if (active) {
    FOR_ITEMS staged.elements[places[i]] = held[i];
  }

  INDEX indices[ITEMS];
  idx targets[ITEMS];
  if (INDEXED && a.from_indices) {
    FOR_ITEMS indices[i] = ((const INDEX *)a.from_indices + row_start + at)[clamped_item(i, valid)];
  } else {
    FOR_ITEMS indices[i] = (INDEX)(at + place_of_item(0)) + (INDEX)(i * WAVE);
  }
  shifts[thread_id()] = sum_before(all) + before - first;
  barrier();
  FOR_ITEMS {
    const int place = clamped((int)thread_id(), i * THREADS, valid);
    const element e = staged.elements[place];
    const u32 value = value_of(e, a);
    targets[i] = shifts[value] + place;
    if (BY_CLASS ? value == ZERO_CLASS || value == NAN_CLASS : !INDEXED || a.to)
      ((element *)a.to + row_start)[targets[i]] = e;
  }
#if INDEXED
  barrier();
  if (active) {
    FOR_ITEMS staged.indices[places[i]] = indices[i];
  }
  barrier();
  FOR_ITEMS store_index(a, row_start + targets[i],
                        staged.indices[clamped((int)thread_id(), i * THREADS, valid)]);
#endif
}

#endif

#if SKIPPED_OF
/* The first pass finds out which of the other digits vary, so the host cannot know, and queues all the
 * passes. The next ones and the last take those digits, and the rest do nothing. They are an even number, so
 * the last pass reads the side that it always does. */
INLINE void sort_or_skip(sort_arguments a, i64 block) {
  if (a.digit > 0) {
    const u64 varying = *a.varying;
    u32 digits = 1;
    UNROLL for (int digit = 1; digit < SKIPPED_OF; digit++) digits |= (u32)(varying >> 8 * digit & 1)
                                                                      << digit;
    if (count_ones(digits) % 2) digits |= digits + 1;
    const u32 last = count_ones(digits) - 1;
    if (a.digit >= last && a.digit < SKIPPED_OF - 1) return;
    for (u32 pass = 0; pass < a.digit && pass < last; pass++) digits &= digits - 1;
    a.digit = count_ones((digits & (0 - digits)) - 1);
  }
  sort_main(a, block);
}
#endif
