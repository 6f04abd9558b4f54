/* A native loop: a run of a tile program's steps, compiled to one function. See docs/cpu.md. */
#ifndef WEAVE_CPU_NATIVE_LOOP_H
#define WEAVE_CPU_NATIVE_LOOP_H

#include "backend/cpu/view.h"
#include "backend/kernel/kernel.h"

#define WVI_MAX_PREFETCHES 5

/* What a loop's step has in its `stage`. */
enum {
  WVI_SHORT_NAN = 1,  /* a rounding to bfloat16, where any NaN has zeros in the bits that it drops */
  WVI_MAY_STREAM = 2, /* a store whose view may ask for it to go past the caches */
  WVI_EXACT = 4,      /* a store that must leave the spare lanes alone */
  WVI_ACROSS = 8,     /* a fold across the lines, not along them */
  WVI_LONG_LINE = 16, /* a fold along a line that has a block of results, not one vector */
  WVI_SCALED = 32,    /* a sum whose terms are multiplied by arg[1] */
};

/* What a loop's load has in its `varies`. */
enum { WVI_EACH_LANE, WVI_EACH_LINE, WVI_EACH_TILE };

/* Where an access of an unrolled loop lies, in bytes: from its cursor, and from lane to lane. */
typedef struct {
  int16_t offset, stride;
  int16_t run; /* if not 0, a load stands for so many bytes, which its store copies */
} wvi_spot;

/* All that a loop's source depends on, so its bytes are its key. The steps are those of a kernel, over one
 * tile: loads, elementwise steps, and anywhere among them stores and the starts of folds of floats. Their
 * slots number the call's operands, and those of the prefetches follow.
 *
 * An unrolled loop (unrolled.h) has indices too, and no folds, flags or prefetches. Its slots number cursors.
 */
typedef struct {
  uint8_t step_count, operand_count, prefetch_count;
  uint8_t prefetch_sizes[WVI_MAX_PREFETCHES]; /* of their elements */
  bool is_unrolled;
  wvi_step steps[WVI_MAX_STEPS];
  wvi_spot spots[WVI_MAX_STEPS]; /* only of an unrolled loop */
} wvi_loop_description;

/* Without the spots. */
static inline size_t wvi_description_bytes(const wvi_loop_description *loop) {
  return offsetof(wvi_loop_description, steps) + loop->step_count * sizeof *loop->steps;
}

/* A description with its code, if that has been built. See builder.h. */
typedef struct wvi_native_loop wvi_native_loop;

typedef struct {
  wvi_native_function *function; /* NULL until the loop is built */
  const wvi_native_operand *operands;
  wvi_native_loop *loop;
} wvi_native_call;

#endif
