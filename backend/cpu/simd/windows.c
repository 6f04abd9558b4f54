/* The loops of window_loops.h. */
#include "backend/cpu/simd/vector.h"

#define VECTOR FN(vector)
#define MASK FN(mask)

/* The sums that a loop keeps in registers: so many lines of two vectors, or one line of four. */
#define TILE_LINES 4
#define SHORT_LINES 6 /* or one lane of so many */

/* Runs its statement with each tap's offset in the image, `at`, and in the filter, `tap`. */
#define EACH_TAP(l)                                                                                          \
  for (ptrdiff_t z = 0; z < (ptrdiff_t)(l)->taps[0].count; z++)                                              \
    for (ptrdiff_t y = 0; y < (ptrdiff_t)(l)->taps[1].count; y++)                                            \
      for (ptrdiff_t left = (ptrdiff_t)(l)->taps[2].count,                                                   \
                     at = z * (l)->taps[0].image + y * (l)->taps[1].image,                                   \
                     tap = z * (l)->taps[0].filter + y * (l)->taps[1].filter;                                \
           left; left--, at += (l)->taps[2].image, tap += (l)->taps[2].filter)

#define T f32
#include "backend/cpu/simd/windows.inc"
#define HALF f16
#include "backend/cpu/simd/windows.inc"
#define HALF bf16
#include "backend/cpu/simd/windows.inc"
#undef T
#define T f64
#include "backend/cpu/simd/windows.inc"

#define LOOPS(type)                                                                                          \
  (wvi_window_loops) { convolve_##type, max_pool_##type, argmax_##type, add_to_filter_##type }

void VARIANT(wvi_add_windows)(wvi_cpu_loops *loops) {
  loops->windows[WV_FLOAT16] = LOOPS(f16);
  loops->windows[WV_BFLOAT16] = LOOPS(bf16);
  loops->windows[WV_FLOAT32] = LOOPS(f32);
  loops->windows[WV_FLOAT64] = LOOPS(f64);
}
