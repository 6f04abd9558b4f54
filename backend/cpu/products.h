/* The innermost loops of a matrix product. */
#ifndef WEAVE_CPU_PRODUCTS_H
#define WEAVE_CPU_PRODUCTS_H

#include <stddef.h>

#include "backend/kernel/dtype.h"

/* A matrix in memory. Strides are in elements. */
typedef struct {
  const char *data;
  ptrdiff_t row, column;
} wvi_block;

/* c = a b, or c += a b, for an m by k and a k by n block. The rows of c are dense.
 *
 * For `tiles`, b may be packed: cut into panels that are one tile wide, each a dense matrix of its own. */
typedef struct {
  wvi_block a, b;
  ptrdiff_t panel_step; /* the elements from one panel of b to the next; 0 if it is not packed */
  char *c;
  ptrdiff_t c_row;
  size_t m, n, k;
  bool adds;
} wvi_block_product;

typedef void wvi_multiply(const wvi_block_product *p);

/* The rows of a that `tiles` takes at a time. */
#define WVI_TILE_ROWS 6

/* The bytes across a panel divide this, for every instruction set. */
#define WVI_WIDEST_PANEL 256

/* By the dtype of b: the floats, and integers of 32 and 64 bits. a and c have its compute type. */
typedef struct {
  /* The rows of b are dense, and can be read to the end of their last vector. Not for 16-bit floats. */
  wvi_multiply *tiles;
  /* Copies dense rows into the panels at `to`, and fills up the last with zeros. */
  void (*pack)(void *to, ptrdiff_t panel_step, wvi_block from, size_t rows, size_t columns);
  size_t panel_width;
  /* For few rows of a, which are dense. `dots` reads dense columns of b, and `sums` dense rows. */
  wvi_multiply *dots, *sums;
  /* Multiplies `count` complex numbers, whose parts have this dtype, by i. */
  void (*times_i)(void *to, const void *from, size_t count);
} wvi_product_loops;

#endif
