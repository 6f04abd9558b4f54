/* One pass of a radix sort over long rows, as three kernels: count the digit's values in each span of a row,
 * scan those counts, and scatter the elements. No block waits for another. */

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

/* A block's part of a row. */
typedef struct {
  i64 row_start;
  idx number, begin, end;
  idx *counts; /* of the value that is the thread's id, in the row's first span; spans are 256 apart */
} span;

INLINE span span_of(sort_arguments a, idx work) {
  const idx row = work / (idx)a.spans, number = work - row * (idx)a.spans,
            begin = number * (idx)a.span_length;
  const span s = {row * a.length, number, begin, begin + least((idx)a.span_length, (idx)a.length - begin),
                  (idx *)a.counts + row * a.spans * 256 + thread_id()};
  return s;
}

#if KIND == COUNT_KERNEL

/* Neighbouring lanes count apart, so that a common value does not make them all take turns. */
#define COPIES 4

INLINE void work_on(sort_arguments a, idx work) {
  SHARED u32 tallies[256][COPIES];
  const span s = span_of(a, work);
  UNROLL for (int copy = 0; copy < COPIES; copy++) tallies[thread_id()][copy] = 0;
  barrier();
  NO_UNROLL for (idx at = s.begin + (idx)thread_id(); at < s.end; at += TILE) {
    const element *from = (const element *)a.from + s.row_start + at;
    const int valid = (int)least(TILE, s.end - at);
    element held[ITEMS];
    FOR_ITEMS held[i] = from[i * THREADS < valid ? i * THREADS : 0];
    FOR_ITEMS if (i * THREADS < valid) count_up(&tallies[value_of(held[i], a)][thread_id() % COPIES]);
  }
  barrier();
  idx count = 0;
  UNROLL for (int copy = 0; copy < COPIES; copy++) count += (idx)tallies[thread_id()][copy];
  s.counts[(i64)s.number * 256] = count;
}

#elif KIND == SCAN_KERNEL

/* A block takes one value in one row. */
INLINE void work_on(sort_arguments a, idx work) {
  idx *counts = (idx *)a.counts + work / 256 * a.spans * 256 + work % 256;
  const idx share = ((idx)a.spans + THREADS - 1) / THREADS;
  const idx begin = (idx)thread_id() * share, end = least(begin + share, (idx)a.spans);
  idx sum = 0;
  for (idx at = begin; at < end; at++) sum += counts[(i64)at * 256];
  sum = sum_before(sum);
  for (idx at = begin; at < end; at++) counts[(i64)at * 256] = sum += counts[(i64)at * 256];
  barrier();
}

#else

/* Moves a tile that starts at `at` in its row, and returns how many of its elements have the thread's value.
 * `next` is where in the row the first of those goes. The tile is sorted in LDS first, so that neighbouring
 * lanes store to neighbouring places. */
INLINE int scatter_tile(sort_arguments a, i64 row_start, idx at, int valid, idx next) {
  SHARED union {
    element elements[TILE];
    INDEX indices[INDEXED ? TILE : 1];
  } staged;
  SHARED idx shifts[256]; /* from a place in the sorted tile to one in the row */
  const int items = (valid + THREADS - 1) / THREADS, own = first_item(items);
  element held[ITEMS];
  u32 places[ITEMS];
  FOR_ITEMS held[i] = ((const element *)a.from + row_start + at)[own + i * WAVE < valid ? own + i * WAVE : 0];
  FOR_ITEMS places[i] = own + i * WAVE < valid ? value_of(held[i], a) : 255;
  const run mine = rank_tile(places, items);
  shifts[thread_id()] = next - mine.first;
  FOR_ITEMS if (i < items) staged.elements[places[i]] = held[i];

  INDEX indices[ITEMS];
  idx targets[ITEMS];
  if (INDEXED && a.from_indices) {
    FOR_ITEMS indices[i] =
        ((const INDEX *)a.from_indices + row_start + at)[own + i * WAVE < valid ? own + i * WAVE : 0];
  } else {
    FOR_ITEMS indices[i] = (INDEX)at + (INDEX)(own + i * WAVE);
  }
  barrier();
  FOR_ITEMS {
    const int place = i * THREADS + (int)thread_id();
    const element e = staged.elements[place];
    const u32 value = value_of(e, a);
    targets[i] = place < valid ? shifts[value] + place : 0;
    const int wanted = BY_CLASS ? value == ZERO_CLASS || value == NAN_CLASS : !INDEXED || a.to;
    if (place < valid && wanted) ((element *)a.to + row_start)[targets[i]] = e;
  }
#if INDEXED
  barrier();
  FOR_ITEMS if (i < items) staged.indices[places[i]] = indices[i];
  barrier();
  FOR_ITEMS if (i * THREADS + (int)thread_id() < valid)
      store_index(a, row_start + targets[i], staged.indices[i * THREADS + thread_id()]);
#endif
  return mine.count;
}

INLINE void work_on(sort_arguments a, idx work) {
  const span s = span_of(a, work);
  idx before = 0, all = 0; /* the elements with the thread's value: in earlier spans, and in the row */
  idx own = s.counts[(i64)s.number * 256];
  if (a.scanned) {
    before = s.number ? s.counts[(i64)(s.number - 1) * 256] : 0;
    all = s.counts[(a.spans - 1) * 256];
    own -= before;
  } else {
    for (int number = 0; number < (int)a.spans; number++) {
      if (number == s.number) before = all;
      all += s.counts[number * 256];
    }
  }
#if BY_CLASS
  SHARED idx present[256];
  barrier();
  present[thread_id()] = own;
  barrier();
  if (!present[ZERO_CLASS] && !present[NAN_CLASS]) return;
#endif
  idx next = sum_before(all) + before;
  NO_UNROLL for (idx at = s.begin; at < s.end; at += TILE) next +=
      scatter_tile(a, s.row_start, at, (int)least(TILE, s.end - at), next);
}

#endif

INLINE void sort_main(sort_arguments a) {
  const i64 count = a.rows * (KIND == SCAN_KERNEL ? 256 : a.spans);
  for (i64 work = block_id(); work < count; work += a.blocks) work_on(a, (idx)work);
}
