/* The loops of the built-in scatters. */
#ifndef WEAVE_CPU_SCATTER_LOOPS_H
#define WEAVE_CPU_SCATTER_LOOPS_H

#include "backend/cpu/loops.h"
#include "backend/routines/scatter.h"

typedef struct {
  /* Merges values[i * step] into table[places[i]], one after another. Without places, into table[i]. */
  void (*scattered)(void *table, const int64_t *places, const void *values, int64_t step, int64_t count);
  wvi_loop *vectors;   /* the tile engine's loop for the op */
  int64_t size, lanes; /* an element's bytes, and how many that loop takes at a time */
} wvi_scatter_loops;

/* For WVI_OP_ADD, WVI_OP_MULTIPLY, WVI_OP_MAXIMUM or WVI_OP_MINIMUM, and a dtype that is not a 16-bit float.
 */
wvi_scatter_loops wvi_scatter_loops_for(wvi_op op, wv_dtype dtype);

/* Merges values[i] into row[i]. */
static inline void wvi_merge_dense(const wvi_scatter_loops *loops, char *row, const char *values,
                                   int64_t count) {
  const int64_t whole = count & -loops->lanes, done = whole * loops->size;
  const wvi_view into = {.data = row, .mask = SIZE_MAX}, later = {.data = (char *)values, .mask = SIZE_MAX};
  if (whole) loops->vectors(&into, &into, &later, &later, (size_t)whole, 1);
  if (whole < count) loops->scattered(row + done, NULL, values + done, 1, count - whole);
}

#endif
