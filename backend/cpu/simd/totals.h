/* For the sums of a tile. The totals of four vectors at once take a third of the steps of one after another.
 */
#ifndef WEAVE_CPU_SIMD_TOTALS_H
#define WEAVE_CPU_SIMD_TOTALS_H

#include "backend/cpu/simd/vector.h"

/* Or GCC may load a value again for each use, or make many products before it adds any. */
#if WIDE
#define KEEP_IN_REGISTER(a) __asm__("" : "+v"(a))
#else
#define KEEP_IN_REGISTER(a) (void)0
#endif

typedef f32 four_f32 __attribute__((vector_size(16)));

/* In each 16 bytes, the even or the odd elements of a and then of b. */
ALWAYS_INLINE vector_f32 every_other(vector_f32 a, vector_f32 b, i32 odd) {
  const mask_f32 lane = lane_numbers_f32();
  return pick_f32(a, b, (lane & ~3) + (lane & 1) * 2 + (lane >> 1 & 1) * (i32)LANES(f32) + odd);
}

ALWAYS_INLINE vector_f32 neighbour_sums(vector_f32 a, vector_f32 b) {
  return every_other(a, b, 0) + every_other(a, b, 1);
}

/* Of the neighbour_sums of two pairs. */
ALWAYS_INLINE four_f32 totals_of_pairs(vector_f32 left, vector_f32 right) {
  vector_f32 all = neighbour_sums(left, right);
  UNROLLED for (i32 half = VECTOR_BYTES / 8; half >= 4; half /= 2) all +=
      permute_f32(all, lane_numbers_f32() ^ half);
  return (four_f32){all[0], all[1], all[2], all[3]};
}

/* Puts the first `count` of them, or all, into c. */
ALWAYS_INLINE void put_four(f32 *c, four_f32 totals, size_t count, bool adds) {
  if (count < 4) {
    UNROLLED for (size_t i = 0; i < 3; i++) {
      if (i < count) c[i] = adds ? c[i] + totals[i] : totals[i];
    }
    return;
  }
  four_f32 old;
  if (adds) memcpy(&old, c, sizeof old), totals += old;
  memcpy(c, &totals, sizeof totals);
}

#endif
