#include "backend/rocm/routines/tiling.h"

#include "backend/rocm/kernel_utils.h"
#include "backend/rocm/programs.h"
#include "base/integers.h"

enum { THREADS = 256 }; /* of most blocks */

/* Blocks share a tile until each compute unit has so many, unless they would then have fewer steps than repay
 * storing and adding up their sums. */
enum { BLOCKS_PER_UNIT = 2, LEAST_STEPS = 8, LEAST_DEPTH = 256 };

static int64_t tile_count(const wvi_tile_question *q, int rows, int columns) {
  return q->batches * wvi_ceil_div(q->m, rows) * wvi_ceil_div(q->n, columns);
}

/* Large tiles read less from the cache, whose speed is the limit, but there must be one for each compute
 * unit. */
static bool takes_large_tiles(const wvi_tile_question *q, const wvi_card *card) {
  return q->m > 64 && q->n > 64 && !q->is_costly && q->sum_dtype == WV_FLOAT32 &&
         tile_count(q, 128, 128) >= card->compute_units;
}

/* A line of a panel takes 64 bytes of LDS. */
static wvi_tile_shape shape_for_lanes(const wvi_tile_question *q, const wvi_card *card) {
  const uint8_t side = takes_large_tiles(q, card) ? 128 : 64;
  return (wvi_tile_shape){
      side, side, (uint8_t)(64 / wvi_dtypes[q->sum_dtype].size), (uint8_t)(THREADS / card->wave_size), 2, 1,
      2,    false};
}

static wvi_tile_shape shape_for_units(const wvi_tile_question *q, const wvi_card *card) {
  const uint8_t stages =
      card->wave_size == 32 ? 2 : 1; /* the others have too little LDS for two blocks with two */
  const uint8_t waves = (uint8_t)(THREADS / card->wave_size);
  if (q->is_costly) return (wvi_tile_shape){64, 64, 32, waves, 2, 1, 2, false};
  /* Each row of tiles decodes the weights again. RDNA's fragments take more registers, and so more waves. */
  if (q->is_packed && q->m > 64)
    return (wvi_tile_shape){128, 64, 64, card->nvidia ? 4 : waves, 2, 1, 3, false};
  if (takes_large_tiles(q, card)) return (wvi_tile_shape){128, 128, 32, waves, 2, stages, 2, false};
  /* Other rows may lie across k, and then a fragment takes 32. */
  if (q->is_packed && q->m <= 16) return (wvi_tile_shape){16, 64, 64, 4, 1, stages, 5, false};
  if (q->m <= 32) return (wvi_tile_shape){32, 64, 64, 4, 1, stages, 4, false};
  if (q->n <= 32) return (wvi_tile_shape){128, 32, 64, 4, 4, 1, 3, false};
  return (wvi_tile_shape){64, 64, 64, 4, 2, stages, 4, false};
}

wvi_tiles wvi_cut_product(const wvi_tile_question *q, const wvi_card *card) {
  wvi_tiles t = {.shape = (q->units ? shape_for_units : shape_for_lanes)(q, card)};
  const int64_t fill =
      q->is_packed && q->m <= 32 ? 2 * BLOCKS_PER_UNIT : BLOCKS_PER_UNIT; /* such tiles wait for memory */
  t.down = wvi_ceil_div(q->m, t.shape.rows), t.across = wvi_ceil_div(q->n, t.shape.columns);
  const int64_t tiles = q->batches * t.down * t.across,
                steps = wvi_max_i64(wvi_ceil_div(q->k, t.shape.depth), 1);
  const int64_t room = wvi_grid_for(card, fill * card->compute_units, t.shape.waves * card->wave_size);
  const int64_t parts = !q->may_split || tiles > WVI_GPU_COUNTERS
                            ? 1
                            : wvi_min_i64(room / tiles, wvi_min_i64(steps / LEAST_STEPS, q->k / LEAST_DEPTH));
  const int64_t part_steps = wvi_ceil_div(steps, wvi_max_i64(parts, 1));
  t.part_depth = part_steps * t.shape.depth;
  t.parts = wvi_ceil_div(steps, part_steps);
  t.shape.splits = t.parts > 1;
  if (t.shape.splits) t.part_bytes = (size_t)t.shape.rows * t.shape.columns * wvi_dtypes[q->sum_dtype].size;
  return t;
}
