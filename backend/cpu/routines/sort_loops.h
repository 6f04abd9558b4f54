/* The inner loops of the CPU's sort. A digit is a byte of an element's key; digit 0 is the lowest. */
#ifndef WEAVE_CPU_SORT_LOOPS_H
#define WEAVE_CPU_SORT_LOOPS_H

#include "backend/routines/sort.h"

#define WVI_DIGIT_VALUES 256
#define WVI_MAX_RANKED_ROW 128

/* A row's elements, and where each of them started. */
typedef struct {
  char *elements; /* as a destination, NULL to drop them */
  char *indices;  /* NULL as a source for 0, 1, 2..., and as a destination to drop them */
} wvi_sort_row;

/* Part of one pass over a row. */
typedef struct {
  wvi_sort_order order;
  wvi_sort_row from, to;
  bool wide; /* indices have 64 bits, not 32 */
  unsigned digit;
  size_t begin, end;
} wvi_sort_pass;

typedef struct {
  /* Adds up how often the digit has each value. */
  void (*count)(const wvi_sort_pass *pass, size_t *counts);
  /* Moves each element to the place for its digit's value, and advances that. */
  void (*scatter)(const wvi_sort_pass *pass, size_t *places);
  /* Sorts a row of up to WVI_MAX_RANKED_ROW by comparing all its pairs. `to` has 64-bit indices or elements,
   * and may be `from`. */
  void (*rank)(wvi_sort_order order, const char *from, wvi_sort_row to, size_t length);
} wvi_sort_loops;

const wvi_sort_loops *wvi_sort_loops_for(wv_dtype dtype);

#endif
