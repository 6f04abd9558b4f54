/* Large maps that share a launch and have one space, as a single kernel description. What they all read is
 * then loaded once, and results that interleave in memory are stored together. */
#ifndef WEAVE_ROCM_MERGE_H
#define WEAVE_ROCM_MERGE_H

#include "backend/kernel/kernel.h"

/* It points into itself and into the launches, and holds their addresses, so it serves one run. */
typedef struct {
  wvi_launch launch;
  wvi_operand operands[WVI_MAX_OPERANDS];
  wvi_scalar constants[WVI_MAX_ARGUMENT_WORDS];
  union {
    wvi_kernel kernel;
    char room[sizeof(wvi_kernel) + WVI_MAX_STEPS * sizeof(wvi_step)];
  } description;
} wvi_merged_launch;

/* Merges the first launch with those after it that suit, and returns how many they are in all. If that is 1,
 * `out` is of no use. */
int wvi_merge_launches(const wvi_launch *const *launches, size_t count, wvi_merged_launch *out);

#endif
