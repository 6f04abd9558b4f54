/* The loops of the built-in scatters. */
#ifndef WEAVE_CPU_SCATTER_LOOPS_H
#define WEAVE_CPU_SCATTER_LOOPS_H

#include "backend/routines/scatter.h"

typedef struct {
  /* Merges values[i * step] into table[places[i]], one after another. */
  void (*scattered)(void *table, const int64_t *places, const void *values, int64_t step, int64_t count);
  /* Merges values[i] into row[i]. */
  void (*row)(void *row, const void *values, int64_t count);
} wvi_scatter_loops;

/* For an op before WVI_SCATTER_SET, and a dtype that is not a 16-bit float. */
const wvi_scatter_loops *wvi_scatter_loops_for(wvi_scatter_op op, wv_dtype dtype);

#endif
