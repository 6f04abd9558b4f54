/* How a product or a convolution is cut into the tiles of device/tile_core.inc. */
#ifndef WEAVE_ROCM_TILING_H
#define WEAVE_ROCM_TILING_H

#include "backend/rocm/card.h"
#include "backend/routines/matmul.h"

/* A part of a kernel's key. */
typedef struct {
  uint8_t rows, columns, depth; /* of a tile, and of a step along k */
  uint8_t waves, waves_down;    /* of a block, and the rows that they form */
  uint8_t stages, resident_blocks;
  bool splits; /* blocks share a tile */
} wvi_tile_shape;

typedef struct {
  int64_t batches, m, n, k;
  wv_dtype sum_dtype;
  char units; /* UNITS of device/matrix_units.inc, or 0 */
  bool is_packed, may_split;
  bool is_costly; /* to fetch, in registers, so that only small tiles fit */
} wvi_tile_question;

typedef struct {
  wvi_tile_shape shape;
  int64_t down, across, parts, part_depth; /* the tiles of a matrix, and the blocks of each */
  size_t part_bytes;                       /* of a block's sums; 0 unless it splits */
} wvi_tiles;

/* A pure function. If it splits, all its blocks fit one launch. */
wvi_tiles wvi_cut_product(const wvi_tile_question *q, const wvi_card *card);

#endif
