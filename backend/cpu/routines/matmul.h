/* Matrix products on the CPU. A task is a block of one result and a part of its sum, which it goes through a
 * block of each operand at a time. Those that the innermost loop cannot read as they lie are copied first. */
#ifndef WEAVE_CPU_MATMUL_H
#define WEAVE_CPU_MATMUL_H

#include "backend/routines/matmul.h"

/* The loops of products.h. */
typedef enum { WVI_BY_TILES, WVI_BY_DOTS, WVI_BY_SUMS } wvi_product_form;

typedef struct {
  wvi_product_form form;
  wv_dtype working;            /* the dtype of the arithmetic */
  size_t rows, columns, depth; /* of a block */
  size_t strip;                /* the columns of b that are read, or copied, at a time */
  size_t parts, part_depth;    /* of each sum; they are added up afterwards, in order */
  bool copies_a, copies_b;
  bool packs_b;      /* whether its copy is in panels */
  bool a_by_columns; /* whether it is the columns of a's copy that are dense */
  bool mirrors;      /* the blocks are square, and those below the diagonal are copies of those above it */
} wvi_product_plan;

/* How many threads a product can keep busy, if there are that many. */
size_t wvi_product_threads(const wvi_product *p);

/* The number of threads changes no sum's order. */
wvi_product_plan wvi_plan_product(const wvi_product *p, size_t threads);

/* Computes a large batch of small float32 or float64 products, and returns false for any other. */
bool wvi_run_small_products(const wvi_product *p);

#endif
