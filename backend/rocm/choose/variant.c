#include <string.h>

#include "backend/rocm/choose/survey.h"

/* A card that allows fewer blocks than this strides in most launches, so it gets just the kernels that can.
 */
#define AMPLE_GRID 65536

static void choose(const wvi_survey *s, bool wide, wvi_variant *v, wvi_geometry *g) {
  memset(v, 0, wvi_variant_bytes(s->launch->kernel));
  v->wide = wide;
  v->tile_a = v->tile_b = v->unroll = 1;
  v->threads_a = v->threads_b = 1;
  g->splits = g->whole_row_tiles = 1;
  (s->launch->kernel->reduced_rank ? wvi_choose_fold : wvi_choose_map)(s, v, g);
}

int wvi_block_threads(const wvi_variant *v) {
  return v->family == WVI_MAP_TRANSPOSED ? WVI_BLOCK : wvi_variant_threads(v);
}

void wvi_choose_variant(const wvi_launch *launch, const wvi_card *card, wvi_variant *v, wvi_geometry *g) {
  wvi_survey s;
  wvi_survey_launch(launch, card, &s);
  choose(&s, card->max_blocks < AMPLE_GRID || !wvi_fits_narrow(launch), v, g);
  if (!v->wide && wvi_grid_for(card, g->blocks, wvi_block_threads(v)) < g->blocks) choose(&s, true, v, g);
}
