/* A stable sort of integer keys with values, for other routines to build on. */
#ifndef WEAVE_ROCM_SORT_PAIRS_H
#define WEAVE_ROCM_SORT_PAIRS_H

#include "backend/rocm/gpu.h"

/* Four arrays of `count` unsigned integers in a card's memory. The pairs start on side 0, and both sides are
 * overwritten. */
typedef struct {
  void *keys[2], *values[2];
  size_t count;               /* at least 1 */
  int key_bytes, value_bytes; /* 4 or 8 each */
  int key_bits;               /* at least 1; every key is below 2^key_bits */
} wvi_pairs;

/* Queues the sort, by the module if the card has it, and tells on which side the pairs end. */
WVI_CHECKED wv_status wvi_gpu_sort_pairs(wvi_gpu *gpu, const wvi_pairs *pairs, int *out_side);

#endif
