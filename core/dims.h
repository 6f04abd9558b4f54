/* Shapes and axes. A failed check sets the thread's message, which names no op. */
#ifndef WEAVE_CORE_DIMS_H
#define WEAVE_CORE_DIMS_H

#include "base/error.h"

/* A list as Python writes a tuple, without the spaces: "(4,3)", "(5,)", "()". */
typedef struct {
  char text[WV_MAX_DIMS * sizeof "-9223372036854775808" + sizeof "()"];
} wvi_dims_text;

wvi_dims_text wvi_dims_format(int count, const int64_t *values);

/* That a caller's shape has between 0 and WV_MAX_DIMS axes. */
WVI_CHECKED wv_status wvi_rank_check(int rank);

/* That the rank is valid, no size is negative, and the bytes fit int64 even with each size of 0 taken as 1,
 * so that no stride or partial product overflows. */
WVI_CHECKED wv_status wvi_shape_check(int rank, const int64_t *shape, wv_dtype dtype);

/* The number of elements of a checked shape. */
int64_t wvi_shape_size(int rank, const int64_t *shape);

/* The row-major strides of a checked shape. */
void wvi_row_major_strides(int rank, const int64_t *shape, int64_t *out_strides);

/* An axis, which may count from the end, as an index below rank. */
WVI_CHECKED wv_status wvi_axis_index(int64_t axis, int rank, int *out_index);

/* A list of distinct axes, or WV_ALL_AXES, as a bit for each. */
WVI_CHECKED wv_status wvi_axes_mask(const wv_dims *axes, int rank, uint32_t *out_mask);

#endif
