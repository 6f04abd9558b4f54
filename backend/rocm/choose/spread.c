/* The variants of a map whose operands do not lie in aligned runs, such as a stencil's shifted views.
 * Neighbouring lanes take neighbouring points, so each instruction moves elements that lie side by side at
 * any alignment. A thread takes several points, and works out where each operand lies only once. */
#include "backend/rocm/choose/traits.h"

#define MOST_POINTS 8
#define LEAST_SPREAD_POINTS 4
#define MOST_LOADED_WORDS 72 /* of a thread */
#define LEAST_COLUMNS 24     /* or a wave's stores would be to parts of many sectors */

/* A wave takes a stretch of one row, so a thread's accesses to an operand differ by constant offsets. The
 * row's last stretch is moved back to end with it, and repeats some work of the one before. */
static bool spread_along_rows(const wvi_launch_traits *s, int64_t most, wvi_variant *v, wvi_geometry *g) {
  const int64_t row = s->launch->sizes[v->dim_a], wave = s->card->wave_size;
  const int64_t stretches = wvi_ceil_div(row, wave * wvi_min_i64(most, wvi_max_i64(row / wave, 1)));
  const int64_t length = wvi_ceil_div(row, wave * stretches);
  if (length < wvi_min_i64(most, LEAST_SPREAD_POINTS) || 7 * stretches * length * wave > 8 * row ||
      row < wave)
    return false;
  v->family = WVI_MAP_SPREAD;
  v->tile_a = (uint8_t)length;
  v->ragged_a = row % (length * wave) != 0;
  for (int i = 0; i < s->count; i++) v->access[i] = wvi_run_access(s, &s->operands[i], 0, 1);
  g->extents[v->dim_a] = stretches * wave;
  const int64_t rows = s->points / row, waves = WVI_BLOCK / wave;
  g->outer_tiles = rows * stretches * wave;
  /* Neighbouring rows of a stencil read the same memory, which one block then finds in its own cache. */
  v->stacked = rows >= 8 * waves;
  if (v->stacked) g->splits = stretches;
  g->blocks = v->stacked ? wvi_ceil_div(rows, waves) * stretches : wvi_ceil_div(g->outer_tiles, WVI_BLOCK);
  return true;
}

/* Where rows are too short for that, a thread takes one place in several rows. */
static bool spread_across_rows(const wvi_launch_traits *s, int64_t most, wvi_variant *v, wvi_geometry *g) {
  const int64_t *sizes = s->launch->sizes;
  if (s->rank < 2 || sizes[v->dim_a] < LEAST_COLUMNS || sizes[v->dim_a - 1] < 4 * most) return false;
  v->family = WVI_MAP_ROWS;
  v->dim_a--;
  v->tile_a = (uint8_t)wvi_pow2_below(most);
  wvi_fit_tiles(s, v, g);
  g->blocks = wvi_ceil_div(g->outer_tiles, WVI_BLOCK);
  return true;
}

bool wvi_choose_spread(const wvi_launch_traits *s, wvi_variant *v, wvi_geometry *g) {
  int words = 0;
  for (const wvi_operand_traits *o = s->operands; o < s->operands + s->count; o++)
    if (wvi_op_reads(o->step->op) && o->operand->strides[v->dim_a])
      words += wvi_words_for(1, o->step->stored);
  const int64_t most =
      wvi_min_i64(wvi_min_i64(MOST_POINTS, s->max_elements), MOST_LOADED_WORDS / wvi_max_i64(words, 1));
  return most >= 2 && (spread_along_rows(s, most, v, g) || spread_across_rows(s, most, v, g));
}
