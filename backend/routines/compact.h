/* A compaction: the elements of a vector where a mask is true, in order.
 *
 * The inputs are vectors: the mask, which is dense; how many are true in each whole span of it, as dense
 * int64; and the values. Without values, the output is the positions, as int64. It has a place for each true
 * element. The counts tell each span where its elements go, so spans need not wait for each other. */
#ifndef WEAVE_ROUTINES_COMPACT_H
#define WEAVE_ROUTINES_COMPACT_H

#include "backend/routine.h"

enum { WVI_COMPACT_MASK, WVI_COMPACT_COUNTS, WVI_COMPACT_VALUES };

/* A span is whole tiles of a GPU. There are enough spans to fill a card, and few enough that each of its
 * blocks can add up the counts before its own. */
enum { WVI_COMPACT_TILE = 2048, WVI_COMPACT_MAX_SPANS = 2048 };

static inline int64_t wvi_compact_span(int64_t length) {
  return (length / WVI_COMPACT_TILE / WVI_COMPACT_MAX_SPANS + 1) * WVI_COMPACT_TILE;
}

extern const wvi_primitive wvi_compact_primitive;
wvi_routine_function wvi_cpu_compact, wvi_gpu_compact;

#endif
