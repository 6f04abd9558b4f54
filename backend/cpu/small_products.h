/* Batches of small matrix products, for which a task of routines/matmul.h each would cost more than the
 * terms. */
#ifndef WEAVE_CPU_SMALL_PRODUCTS_H
#define WEAVE_CPU_SMALL_PRODUCTS_H

#include "backend/cpu/products.h"

/* `count` products of an m by k and a k by n matrix. The results are dense, and follow one another. */
typedef struct {
  wvi_block a, b;
  ptrdiff_t a_step, b_step; /* the elements from one matrix to the next */
  bool b_is_padded;         /* each of its rows is whole vectors */
  char *c;
  size_t m, n, k, count;
} wvi_small_batch;

typedef void wvi_multiply_batch(const wvi_small_batch *batch);

#endif
