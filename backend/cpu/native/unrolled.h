/* The unrolled form of launches that run as one: a single compiled loop over their long dimensions, whose
 * body has every point of their short ones.
 *
 * Tiles suit long, dense lines. With rows of a few elements they spend their time moving those in and out of
 * scratch memory. For stack([a + b, a - b], -1) this loop's body is two loads, two steps and two stores side
 * by side, and the compiler vectorises it. Each step rounds as in a tile, and a fold has the same order. */
#ifndef WEAVE_CPU_NATIVE_UNROLLED_H
#define WEAVE_CPU_NATIVE_UNROLLED_H

#include "backend/cpu/native/loop.h"
#include "backend/cpu/program.h"

/* An address that moves with the loop. Accesses that are interleaved in memory share one. */
typedef struct {
  uintptr_t start;        /* for an index, its value */
  const int64_t *strides; /* in units of `scale` */
  ptrdiff_t scale;
} wvi_cursor;

typedef struct {
  wvi_loop_description loop;
  wvi_native_function *function; /* for the caller to fill in */
  wvi_cursor cursors[WVI_MAX_STEPS];
  int rank; /* of the long dimensions. The last gives the function's lanes, and the one before it its lines */
  const int64_t *sizes;
  size_t width, height; /* of a task, at most */
  size_t tasks;
} wvi_unrolled;

/* False if the launches have no such form, or if tiles suit them. It holds their addresses, so it serves one
 * run.
 */
bool wvi_unroll(const wvi_tile_program *const *programs, int count, wvi_unrolled *out);

void wvi_run_unrolled_tasks(const wvi_unrolled *unrolled, size_t first, size_t end);

#endif
