/* The CPU's sort of many short rows of real numbers, without indices.
 *
 * It takes as many rows as a vector has lanes, and turns them so that each lies in one lane. Batcher's
 * odd-even merge sort then orders them all at once, by minima and maxima of whole vectors, with no branch or
 * shuffle. */
#ifndef WEAVE_CPU_NETWORK_SORT_H
#define WEAVE_CPU_NETWORK_SORT_H

#include "backend/cpu/loops.h"
#include "backend/routines/sort.h"

typedef struct {
  size_t rows; /* that it sorts at a time; 0 if it is empty */
  size_t length, comparator_count;
  wv_dtype dtype;
  wvi_comparator *comparators;
  char *vectors; /* `length` for each worker */
} wvi_network;

/* Makes an empty one if another sort suits these rows better. Returns false if memory ran out. Either way,
 * the network is to be destroyed. */
bool wvi_network_create(wv_dtype dtype, wvi_rows rows, size_t workers, wvi_network *out_network);
void wvi_network_destroy(wvi_network *network);

/* Sorts dense rows into ascending order; `to` may be `from`. Returns false, with nothing written, if they
 * hold a NaN or -0: a network is not stable, and only those are equal to elements with other bits. */
bool wvi_network_sort(const wvi_network *network, char *from, char *to, size_t worker);

#endif
