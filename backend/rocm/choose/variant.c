#include <string.h>

#include "backend/rocm/choose/traits.h"

/* A card that allows fewer blocks than this strides in most launches, so it gets just the kernels that can.
 */
#define AMPLE_GRID 65536

/* A launch with fewer points, or less work for each, waits for memory however it is compiled. */
#define THOROUGH_POINTS (1 << 20)
#define THOROUGH_EFFORT 7

static void choose(const wvi_launch_traits *s, bool wide, wvi_variant *v, wvi_geometry *g) {
  memset(v, 0, wvi_variant_bytes(s->launch->kernel));
  v->wide = wide;
  v->tile_a = v->tile_b = v->unroll = 1;
  v->threads_a = v->threads_b = 1;
  g->splits = g->whole_row_tiles = 1;
  (s->launch->kernel->reduced_rank ? wvi_choose_fold : wvi_choose_map)(s, v, g);
  v->thorough = s->points >= THOROUGH_POINTS && s->effort >= THOROUGH_EFFORT;
}

int wvi_block_threads(const wvi_variant *v) {
  return v->family == WVI_MAP_TRANSPOSED ? WVI_BLOCK : wvi_variant_threads(v);
}

/* A table is read in runs along a dimension in which it is dense and its index stays the same. */
static wvi_access table_access(const wvi_launch_traits *s, const wvi_variant *v, const wvi_step *gather) {
  const wvi_operand_traits *table = &s->operands[gather->slot];
  const int64_t *strides = table->operand->strides, *indices = s->launch->operands[gather[-1].slot].strides;
  if (v->family == WVI_MAP_FLAT) return wvi_carried_access(s, v, table, !indices[v->dim_a]);
  const bool along_b = v->tile_b > 1 && strides[v->dim_b] == 1 && !indices[v->dim_b];
  const int dim = along_b ? v->dim_b : v->dim_a, length = along_b ? v->tile_b : v->tile_a;
  const bool runs = strides[dim] == 1 && !indices[dim] && v->family != WVI_MAP_SPREAD;
  wvi_access access = wvi_run_access(s, table, 1U << dim, runs ? length : 1);
  access.along_b = along_b && access.mode != WVI_EACH;
  access.staged = v->access[gather->slot].staged;
  return access;
}

/* The tile has been chosen for the gathers' results. This fits the accesses to their tables and indices. */
static void fit_gathers(const wvi_launch *launch, const wvi_card *card, wvi_variant *v) {
  const wvi_kernel *kernel = launch->kernel;
  for (const wvi_step *step = kernel->steps; step < kernel->steps + kernel->step_count; step++) {
    if (step->op != WVI_OP_GATHER) continue;
    wvi_launch_traits s;
    wvi_find_traits(launch, card, &s);
    const wvi_operand_traits *indices = &s.operands[step[-1].slot];
    v->access[step->slot] = table_access(&s, v, step);
    v->access[step[-1].slot] = v->family == WVI_MAP_FLAT ? wvi_carried_access(&s, v, indices, false)
                                                         : wvi_run_access(&s, indices, 0, 1);
  }
}

void wvi_choose_variant(const wvi_launch *launch, const wvi_card *card, wvi_variant *v, wvi_geometry *g) {
  wvi_operand operands[WVI_MAX_OPERANDS];
  const wvi_launch gathered = wvi_as_if_gathered(launch, operands);
  wvi_launch_traits s;
  wvi_find_traits(&gathered, card, &s);
  choose(&s, card->max_blocks < AMPLE_GRID || !wvi_fits_narrow(launch), v, g);
  if (!v->wide && wvi_grid_for(card, g->blocks, wvi_block_threads(v)) < g->blocks) choose(&s, true, v, g);
  fit_gathers(launch, card, v);
}
