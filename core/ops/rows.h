/* Views and folds for composite ops that work along the last axis. Each passes on an error. */
#ifndef WEAVE_OPS_ROWS_H
#define WEAVE_OPS_ROWS_H

#include "core/ops/ops.h"

/* All the elements as a vector. */
wv_array *wvi_flat(wvi_call call, wv_array *a);

/* `count` elements of each row, from `first` on. */
wv_array *wvi_part_of_rows(wvi_call call, wv_array *a, int64_t first, int64_t count);

/* A matrix with a row for each result of a reduction. */
wv_array *wvi_rows_over(wvi_call call, wv_array *a, wvi_reduction over);

/* As wvi_fold gives it, without the last axis. */
wv_array *wvi_sum_of_rows(wvi_call call, wv_array *a);

#endif
