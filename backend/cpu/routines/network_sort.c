#include "backend/cpu/routines/network_sort.h"

#include <stdlib.h>

/* Places from the row's length on stand for infinities, so their comparators are left out. */
static void compare(wvi_network *n, size_t first, size_t second) {
  if (second < n->length)
    n->comparators[n->comparator_count++] = (wvi_comparator){(uint16_t)first, (uint16_t)second};
}

/* Sorts a power of two of places. Each half is finished first, while it is in the cache. */
static void add_sort(wvi_network *n, size_t start, size_t count) {
  if (count < 2 || start >= n->length) return;
  const size_t half = count / 2;
  add_sort(n, start, half);
  add_sort(n, start + half, half);
  if (start + half >= n->length) return;
  for (size_t i = start; i < start + half; i++) compare(n, i, i + half);
  for (size_t gap = half / 2; gap; gap /= 2)
    for (size_t run = start + gap; run + gap < start + count; run += 2 * gap)
      for (size_t i = run; i < run + gap; i++) compare(n, i, i + gap);
}

bool wvi_network_create(wv_dtype dtype, wvi_rows rows, size_t workers, wvi_network *out_network) {
  const wvi_cpu_loops *loops = wvi_cpu_loops_in_use();
  const size_t lanes = loops->vector_bytes / rows.element_bytes;
  wvi_network *n = out_network;
  *n = (wvi_network){.length = rows.length, .dtype = dtype};
  if (rows.length < 2 || rows.length > loops->networks[dtype].longest_row || rows.count / workers < lanes)
    return true;
  const size_t levels = (size_t)(64 - __builtin_clzll(rows.length - 1)), stages = levels * (levels + 1) / 2;
  n->comparators = malloc(stages * (rows.length / 2) * sizeof *n->comparators);
  n->vectors = aligned_alloc(64, workers * wvi_align_up(rows.length * loops->vector_bytes, 64));
  if (!n->comparators || !n->vectors) return false;
  n->rows = lanes;
  add_sort(n, 0, (size_t)1 << levels);
  return true;
}

void wvi_network_destroy(wvi_network *network) {
  free(network->comparators);
  free(network->vectors);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): a grid serves for reading and writing */
bool wvi_network_sort(const wvi_network *network, char *from, char *to, size_t worker) {
  const wvi_cpu_loops *loops = wvi_cpu_loops_in_use();
  const size_t length = network->length, size = wvi_dtypes[network->dtype].size;
  wvi_move *move = loops->moves[__builtin_ctzll(size)];
  char *vectors = network->vectors + worker * wvi_align_up(length * loops->vector_bytes, 64);
  const wvi_grid turned = {.data = vectors, .lane = (ptrdiff_t)size, .line = (ptrdiff_t)loops->vector_bytes};
  wvi_grid rows = {.data = from, .lane = (ptrdiff_t)(length * size), .line = (ptrdiff_t)size};
  move(&turned, &rows, network->rows, length);
  if (!loops->networks[network->dtype].sort(vectors, length, network->comparators, network->comparator_count))
    return false;
  rows.data = to;
  move(&rows, &turned, network->rows, length);
  return true;
}
