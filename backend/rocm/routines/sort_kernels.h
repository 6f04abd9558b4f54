/* The generated sort. Its device code is device/sort_*.inc. */
#ifndef WEAVE_ROCM_SORT_KERNELS_H
#define WEAVE_ROCM_SORT_KERNELS_H

#include "backend/rocm/gpu.h"
#include "backend/rocm/kernel_utils.h"
#include "backend/routines/sort.h"

/* Dense rows to be sorted. */
typedef struct {
  wvi_gpu *gpu;
  wv_dtype dtype;
  bool descending;
  int64_t rows, length;
  int digits;        /* how many of a key's low bytes can differ */
  int index_bytes;   /* of what moves with each element: 0, 4 or 8 */
  bool wide_result;  /* the sorted indices have 64 bits in any case */
  bool skips_digits; /* those that never vary, in long rows of integers of 32 bits or more */
} wvi_sort_task;

typedef struct {
  void *elements; /* NULL in a result that drops them */
  void *indices;  /* NULL in an input whose indices are the places in each row */
} wvi_sort_side;

/* Whether rows are short enough for wvi_sort_short. */
bool wvi_sort_is_short(const wvi_sort_task *task);

/* One launch that sorts in LDS. The two sides may share their elements. */
WVI_CHECKED wv_status wvi_sort_short(const wvi_sort_task *task, wvi_sort_side from, wvi_sort_side to);

/* A radix sort. Pass p writes sides[p % 2], except the last, which writes `to`. */
WVI_CHECKED wv_status wvi_sort_long(const wvi_sort_task *task, wvi_sort_side from,
                                    const wvi_sort_side sides[2], wvi_sort_side to);

/* The rest goes around a sort by the module, of fewer than 2^31 real numbers. */

/* Writes the elements' keys, and their 32-bit places in their rows if `to` has indices. */
WVI_CHECKED wv_status wvi_sort_encode(const wvi_sort_task *task, const void *from, wvi_sort_side to);

/* The reverse, but for the bits of zeros and NaNs. */
WVI_CHECKED wv_status wvi_sort_decode(const wvi_sort_task *task, const void *keys, void *to);

/* Writes the zeros and NaNs of unsorted floats where an ascending sort puts them. */
WVI_CHECKED wv_status wvi_sort_restore(const wvi_sort_task *task, void *from, void *to);

#endif
