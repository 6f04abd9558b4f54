#include "backend/cpu/routines/bucket_sort.h"

#include <stdatomic.h>
#include <string.h>

#include "backend/cpu/loops.h"
#include "base/threads.h"

#define INLINE static inline

enum {
  MAX_INSERTED = 16, /* elements that are left to the insertion sort without a look */
  DIGIT_BITS = 11,   /* the counts and the streams of stores of a longer digit would not fit the cache */
  DIGIT_VALUES = 1 << DIGIT_BITS,
  SELECTION_BITS = 8, /* of the cells that one step of a selection chooses among */
  HISTOGRAM_BITS = 16,
  BUCKETS = 256, /* as aimed for; a row has up to twice as many, and one */
  MAX_BUCKETS = 2 * BUCKETS + 1,
  MIN_DEALT = 1 << 16 /* elements of a row that is dealt into buckets */
};

#include "backend/cpu/routines/sort_keys.inc"

typedef struct {
  uint64_t low, high;
} key_range;

/* The cell of a key is (key - low) >> shift. */
typedef struct {
  uint64_t low;
  int shift;
  size_t count;
} cells;

/* The wanted places of a row, and its end, as addresses in the result. */
typedef struct {
  const char *first, *end, *row_end;
} selection;

/* Elements on their way to `to`. Each step moves them `into` the other of two places, and the next one
 * `back`. */
typedef struct {
  char *from, *into, *back, *to;
  size_t length;
  const selection *wanted; /* NULL for all */
} stretch;

typedef struct wvi_bucket_loops {
  size_t size;
  key_range (*range)(wvi_sort_order order, const char *from, size_t length);
  void (*count)(wvi_sort_order order, const char *from, size_t length, cells c, size_t *counts);
  /* Moves each element to the place for its cell's bucket, and advances that. */
  void (*deal)(wvi_sort_order order, const char *from, size_t length, cells c, const uint16_t *buckets,
               size_t *places, char *to);
  /* All the rest, by one worker, of fewer than 2^32 elements. */
  void (*finish)(wvi_sort_order order, const stretch *s, uint32_t *counts);
} wvi_bucket_loops;

static int bit_width(uint64_t a) { return a ? 64 - __builtin_clzll(a) : 0; }

/* At most 2^bits. */
static cells cells_over(key_range range, int bits) {
  const int width = bit_width(range.high - range.low), shift = width > bits ? width - bits : 0;
  return (cells){range.low, shift, (size_t)((range.high - range.low) >> shift) + 1};
}

/* A cell for each key, if that is affordable. Else a few for each element, and more where that takes two
 * digits anyway. */
static cells cells_for(key_range range, size_t length) {
  const int bits = bit_width(length - 1) + 1;
  if (bits <= DIGIT_BITS) return cells_over(range, bits);
  const bool exact = bit_width(range.high - range.low) <= 2 * DIGIT_BITS;
  return cells_over(range, exact || bits + 3 > 2 * DIGIT_BITS ? 2 * DIGIT_BITS : bits + 3);
}

/* Turns counts into first places. */
static void find_places(uint32_t *counts, size_t values) {
  uint32_t place = 0;
  for (size_t value = 0; value < values; value++) {
    const uint32_t count = counts[value];
    counts[value] = place;
    place += count;
  }
}

static stretch part_of(const stretch *s, size_t first, size_t length, size_t size) {
  const size_t at = first * size;
  return (stretch){s->from + at, s->into + at, s->back + at, s->to + at, length, s->wanted};
}

static bool is_wanted(const stretch *s, size_t size) {
  const char *end = s->to + s->length * size;
  return !s->wanted ||
         (s->length && (end == s->wanted->row_end || (end > s->wanted->first && s->to < s->wanted->end)));
}

static void keep_order(const stretch *s, size_t size) {
  if (s->from != s->to) memcpy(s->to, s->from, s->length * size);
}

#define FLOATING false
#define WORD(name) name##_32
#define NAME(name) name##_integer_32
#include "backend/cpu/routines/bucket_sort.inc"
#define WORD(name) name##_64
#define NAME(name) name##_integer_64
#include "backend/cpu/routines/bucket_sort.inc"
#undef FLOATING
#define FLOATING true
#define WORD(name) name##_32
#define NAME(name) name##_float_32
#include "backend/cpu/routines/bucket_sort.inc"
#define WORD(name) name##_64
#define NAME(name) name##_float_64
#include "backend/cpu/routines/bucket_sort.inc"

const wvi_bucket_loops *wvi_bucket_loops_for(wv_dtype dtype) {
  if (wvi_is_complex(dtype) || wvi_dtypes[dtype].size < 4) return NULL;
  if (wvi_is_inexact(dtype)) return dtype == WV_FLOAT32 ? &loops_float_32 : &loops_float_64;
  return wvi_dtypes[dtype].size == 4 ? &loops_integer_32 : &loops_integer_64;
}

/* A worker's tables while a row is dealt. Afterwards the same memory has its counts for `finish`. */
typedef struct {
  key_range range;
  size_t places[MAX_BUCKETS];
  size_t counts[1 << HISTOGRAM_BITS];
} worker_tables;

size_t wvi_bucket_table_bytes(size_t length, size_t workers) {
  return length < MIN_DEALT ? sizeof(uint32_t[2][DIGIT_VALUES])
                            : workers * sizeof(worker_tables) + (sizeof(uint16_t) << HISTOGRAM_BITS);
}

typedef struct {
  const wvi_bucket_sorter *sorter;
  const stretch *row;
  size_t workers;
  worker_tables *tables;
  cells cells;
  uint16_t *buckets; /* of each cell */
  size_t bucket_count, starts[MAX_BUCKETS + 1];
  _Atomic size_t next_bucket;
} dealer;

/* A worker's share of the row. */
static const char *share_of(const dealer *d, size_t worker, size_t *out_length) {
  const size_t share = d->row->length / d->workers;
  *out_length = worker + 1 < d->workers ? share : d->row->length - worker * share;
  return d->row->from + worker * share * d->sorter->loops->size;
}

static void find_range(void *context, size_t worker) {
  const dealer *d = context;
  size_t length;
  const char *from = share_of(d, worker, &length);
  d->tables[worker].range = d->sorter->loops->range(d->sorter->order, from, length);
}

static void count_cells(void *context, size_t worker) {
  const dealer *d = context;
  size_t length, *counts = d->tables[worker].counts;
  const char *from = share_of(d, worker, &length);
  memset(counts, 0, d->cells.count * sizeof *counts);
  d->sorter->loops->count(d->sorter->order, from, length, d->cells, counts);
}

/* Any two neighbouring buckets hold more than the size aimed for, and one that does so alone is a single
 * cell. */
static void choose_buckets(dealer *d) {
  const size_t aim = d->row->length / BUCKETS + 1;
  size_t start = 0;
  for (size_t cell = 0; cell < d->cells.count; d->bucket_count++) {
    const size_t first = cell;
    for (size_t held = 0; cell < d->cells.count; cell++) {
      size_t count = 0;
      for (size_t w = 0; w < d->workers; w++) count += d->tables[w].counts[cell];
      if (held && count && held + count > aim) break;
      held += count;
      d->buckets[cell] = (uint16_t)d->bucket_count;
    }
    d->starts[d->bucket_count] = start;
    for (size_t w = 0; w < d->workers; w++) {
      d->tables[w].places[d->bucket_count] = start;
      for (size_t c = first; c < cell; c++) start += d->tables[w].counts[c];
    }
  }
  d->starts[d->bucket_count] = start;
}

static void deal_share(void *context, size_t worker) {
  const dealer *d = context;
  size_t length;
  const char *from = share_of(d, worker, &length);
  d->sorter->loops->deal(d->sorter->order, from, length, d->cells, d->buckets, d->tables[worker].places,
                         d->row->into);
}

static stretch bucket_at(const dealer *d, size_t b) {
  const stretch dealt = {d->row->into, d->row->back,   d->row->into,
                         d->row->to,   d->row->length, d->row->wanted};
  return part_of(&dealt, d->starts[b], d->starts[b + 1] - d->starts[b], d->sorter->loops->size);
}

/* Whether one worker would hold the others up with it, or could not count it. */
static bool is_dealt_again(const dealer *d, const stretch *bucket) {
  return bucket->length > UINT32_MAX ||
         (bucket->length >= MIN_DEALT &&
          bucket->length > d->row->length / wvi_min(2 * d->workers, BUCKETS / 2));
}

static void finish_buckets(void *context, size_t worker) {
  dealer *d = context;
  for (size_t b;
       (b = atomic_fetch_add_explicit(&d->next_bucket, 1, memory_order_relaxed)) < d->bucket_count;) {
    const stretch bucket = bucket_at(d, b);
    if (is_wanted(&bucket, d->sorter->loops->size) && !is_dealt_again(d, &bucket))
      d->sorter->loops->finish(d->sorter->order, &bucket, (uint32_t *)&d->tables[worker]);
  }
}

static void deal_row(const wvi_bucket_sorter *sorter, const stretch *row) {
  dealer d = {.sorter = sorter,
              .row = row,
              .workers = wvi_min(sorter->workers, row->length / (MIN_DEALT / 2)),
              .tables = (worker_tables *)sorter->tables,
              .buckets = (uint16_t *)(sorter->tables + sorter->workers * sizeof(worker_tables))};
  wvi_run_workers(find_range, &d, d.workers);
  key_range range = d.tables[0].range;
  for (size_t w = 1; w < d.workers; w++) {
    if (d.tables[w].range.low < range.low) range.low = d.tables[w].range.low;
    if (d.tables[w].range.high > range.high) range.high = d.tables[w].range.high;
  }
  if (range.low == range.high) {
    keep_order(row, sorter->loops->size);
    return;
  }
  /* One thread merges the histograms, so all of them together are kept small beside a worker's share. */
  const size_t affordable = wvi_max(row->length / d.workers / d.workers / 2, BUCKETS);
  d.cells = cells_over(range, (int)wvi_min((size_t)bit_width(affordable), HISTOGRAM_BITS));
  wvi_run_workers(count_cells, &d, d.workers);
  choose_buckets(&d);
  wvi_run_workers(deal_share, &d, d.workers);
  wvi_run_workers(finish_buckets, &d, d.workers);
  for (size_t b = 0; b < d.bucket_count; b++) {
    const stretch bucket = bucket_at(&d, b);
    if (is_wanted(&bucket, sorter->loops->size) && is_dealt_again(&d, &bucket)) deal_row(sorter, &bucket);
  }
}

void wvi_bucket_sort(const wvi_bucket_sorter *sorter, char *from, char *to, char *spare, size_t length) {
  const size_t size = sorter->loops->size;
  const char *first = to + sorter->wanted.first * size;
  const selection wanted = {first, first + sorter->wanted.count * size, to + length * size};
  const stretch row = {from, spare, to, to, length, sorter->wanted.count ? &wanted : NULL};
  if (length < MIN_DEALT)
    sorter->loops->finish(sorter->order, &row, (uint32_t *)sorter->tables);
  else
    deal_row(sorter, &row);
}
