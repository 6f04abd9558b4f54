/* Folds rows by a combiner, a tile at a time. The order within a row is not kept. */
#ifndef WEAVE_CPU_COMBINE_ROWS_H
#define WEAVE_CPU_COMBINE_ROWS_H

#include "backend/cpu/combine.h"
#include "backend/cpu/tiling.h"

typedef struct wvi_row_fold wvi_row_fold;

/* The memory that a worker needs for one, a multiple of 64 bytes. */
size_t wvi_row_fold_bytes(const wvi_combiner *combiner, const wvi_tiling *tiling);

/* Makes one at the start of that memory. `stored` has the dtypes of a tile's parts: the combiner's types, or
 * if it chains also 16-bit floats. Each part of `results` is a line with a lane for each row of a tile. */
void wvi_row_fold_start(char *memory, const wvi_combiner *combiner, const wvi_scalar *constants,
                        const wvi_tiling *tiling, const wv_dtype *stored, const wvi_states *results);

/* Takes a tile, whose views have full masks. The first of a row forgets the row before. */
void wvi_row_fold_take(wvi_row_fold *fold, const wvi_states *tile, size_t width, size_t height, bool first);

/* Instead of tiles, takes the results for another piece of the same rows. */
void wvi_row_fold_join(wvi_row_fold *fold, const wvi_states *results, size_t rows, bool first);

/* Completes the results. */
void wvi_row_fold_finish(wvi_row_fold *fold, size_t rows);

#endif
