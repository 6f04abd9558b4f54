/* What the products are built from. */
#ifndef WEAVE_OPS_MATMUL_H
#define WEAVE_OPS_MATMUL_H

#include "core/ops/ops.h"

/* wv_matmul of the operands cast to a dtype. For float32, 16-bit floats are read as they are, with no copy.
 * The node is the routine of backend/routines/matmul.h. */
wv_array *wvi_matmul(wvi_call call, wv_array *a, wv_array *b, wv_dtype dtype);

/* Axes of an array, in some order. */
typedef struct {
  int count;
  int at[WV_MAX_DIMS];
} wvi_axis_list;

/* The elements along some axes of a sound array. */
int64_t wvi_size_along(const wv_array *a, const wvi_axis_list *axes);

/* An operand of wvi_contract. Each of its axes is in one list, or has size 1. */
typedef struct {
  wv_array *array;
  wvi_axis_list batch, kept, summed;
} wvi_factor;

/* The batch axes of two sound factors match in size, and so do the summed ones. The result has the batch
 * axes, the kept axes of a, and those of b. */
wv_array *wvi_contract(wvi_call call, const wvi_factor *a, const wvi_factor *b, wv_dtype dtype);

/* `a` as the operand of a product of this dtype. 16-bit floats are read into float32 as they are. */
wv_array *wvi_as_factor(wvi_call call, wv_array *a, wv_dtype dtype);

/* `a` with the leading axes of a result of this shape. */
wv_array *wvi_with_batch(wvi_call call, wv_array *a, int rank, const int64_t *shape);

#endif
