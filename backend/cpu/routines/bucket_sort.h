/* The CPU's sort of real numbers of 32 or 64 bits, without indices. It is stable.
 *
 * A radix sort passes over the whole row for each byte. This one splits the range that the keys really have
 * into more cells than there are elements, and orders the elements by cell in one pass or two. An insertion
 * sort then has little left to do, and a crowded cell is split again. So the time hardly depends on the size
 * of an element.
 *
 * A long row is first dealt into buckets by all its workers. A bucket is a run of cells, chosen from a
 * histogram so that the buckets are of about one size, and mostly fit the cache.
 *
 * If only some places are wanted, it goes on only within the cells that hold those, which makes it a
 * selection. */
#ifndef WEAVE_CPU_BUCKET_SORT_H
#define WEAVE_CPU_BUCKET_SORT_H

#include "backend/routines/sort.h"

/* NULL for a dtype that it does not take. */
const struct wvi_bucket_loops *wvi_bucket_loops_for(wv_dtype dtype);

typedef struct {
  const struct wvi_bucket_loops *loops;
  wvi_sort_order order;
  size_t workers;
  char *tables;      /* of wvi_bucket_table_bytes */
  wvi_places wanted; /* see wvi_sort_params */
} wvi_bucket_sorter;

/* A multiple of 8. */
size_t wvi_bucket_table_bytes(size_t length, size_t workers);

/* `to` may be `from`, which is otherwise left as it is. `spare` has room for the row. */
void wvi_bucket_sort(const wvi_bucket_sorter *sorter, char *from, char *to, char *spare, size_t length);

#endif
