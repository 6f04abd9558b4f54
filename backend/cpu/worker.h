/* One thread's state as it runs a program over tiles. */
#ifndef WEAVE_CPU_WORKER_H
#define WEAVE_CPU_WORKER_H

#include "backend/cpu/program.h"

typedef struct {
  const wvi_tile_program *program;
  char *scratch;
  wvi_bound_link *bound;
  wvi_view *views; /* of each instruction's value */

  size_t tile[WVI_MAX_RANK];                              /* which tile, in each dimension */
  ptrdiff_t offsets[WVI_MAX_OPERANDS];                    /* of its first element in each operand, in bytes */
  size_t width[WVI_SHAPE_COUNT], height[WVI_SHAPE_COUNT]; /* of a value of each shape in it */
  size_t folded; /* how many parts the folds of this pass have taken */
} wvi_worker;

/* The memory that a worker needs, a multiple of 64 bytes. */
size_t wvi_worker_bytes(const wvi_tile_program *program);

/* Goes to the first tile and runs section 0. */
void wvi_worker_start(wvi_worker *worker, const wvi_tile_program *program, char *memory);

/* Goes to a tile, by its row-major number among those of dimensions `from` to `to` - 1. */
void wvi_worker_seek(wvi_worker *worker, int from, int to, size_t number);

/* Goes to the next such tile; after the last, to the first. */
void wvi_worker_advance(wvi_worker *worker, int from, int to);

void wvi_worker_run(wvi_worker *worker, int section);

/* Merges what a pass's folds have taken into their results, and readies them for another row. */
void wvi_worker_finish_folds(wvi_worker *worker, int section);

/* For rows that are shared between workers: the finished results of a pass as bytes, and the taking of those
 * as one more part. */
size_t wvi_partial_bytes(const wvi_tile_program *program, int section);
void wvi_worker_save_folds(const wvi_worker *worker, int section, char *to);
void wvi_worker_take_folds(wvi_worker *worker, int section, const char *from);

#endif
