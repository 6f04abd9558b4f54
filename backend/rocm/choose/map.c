/* The variant of a kernel without folds. */
#include <string.h>

#include "backend/rocm/choose/traits.h"

/* Of a thread that stores them one by one; more only lengthen the code. Short rows fill only parts of
 * sectors, which should not wait long for the rest, so there it takes two. */
#define MAX_SINGLE_POINTS 8
#define SHORT_ROW 64

/* The awkwardness at which single elements do better than runs; and in a small launch, compile sooner. */
#define TOO_AWKWARD 8

/* A product's kernel holds several copies of its store program, so that must be short enough to unroll. */
#define LEAST_UNROLLED_STORE 16

static bool is_dense(const wvi_launch_traits *s, const wvi_operand_traits *o) {
  int64_t dense = 1;
  for (int d = s->rank - 1; d >= 0; dense *= s->launch->sizes[d--])
    if (o->operand->strides[d] != dense) return false;
  return true;
}

wvi_access wvi_carried_access(const wvi_launch_traits *s, const wvi_variant *v, const wvi_operand_traits *o,
                              bool may_run) {
  const int64_t inner = s->launch->sizes[v->dim_a];
  wvi_access access = wvi_run_access(s, o, ~0U, 1);
  /* A wave in which a tile crosses a row's end goes both ways. That pays unless rows are so short that all
   * its single loads fall into a few cache lines. */
  const bool runs = may_run && wvi_op_reads(o->step->op) && o->operand->strides[v->dim_a] == 1 &&
                    o->size < 8 && v->tile_a * o->size >= 4 && inner * o->size >= 256 &&
                    !s->launch->no_overread;
  access.mode = runs ? WVI_CARRIED_RUN : inner >= v->tile_a ? WVI_CARRIED : WVI_SCATTERED;
  if (runs) access.chunk = (uint16_t)wvi_chunk_for((int64_t)v->tile_a * o->size);
  return access;
}

static wvi_access flat_access(const wvi_launch_traits *s, const wvi_variant *v, const wvi_operand_traits *o) {
  const wvi_access access = wvi_run_access(s, o, ~0U, is_dense(s, o) ? v->tile_a : 1);
  return !access.moving || access.mode != WVI_EACH ? access : wvi_carried_access(s, v, o, true);
}

/* 16 bytes of the narrowest operand that moves, as far as the widest allows. */
static int tile_length(const wvi_launch_traits *s) {
  /* A long formula on few points is done soonest, and compiled soonest, with a thread for each. */
  if (s->points < WVI_LARGE && s->max_elements < 16) return 1;
  int length = 1, most = wvi_pow2_below(s->max_elements);
  for (int i = 0; i < s->count; i++) {
    const wvi_operand_traits *o = &s->operands[i];
    if (!o->size || !wvi_moving_dims(o->operand, s->rank)) continue;
    length = (int)wvi_max_i64(length, 16 / o->size);
    most = (int)wvi_min_i64(most, wvi_longest_run(o));
    /* Elements that are fetched one by one coalesce only if neighbouring lanes stay close. */
    const int64_t inner = o->operand->strides[s->rank - 1];
    if (o->major && inner != 0 && inner != 1) most = (int)wvi_min_i64(most, 4);
  }
  return (int)wvi_min_i64(length, most);
}

/* Gives the number of tiles. */
static int64_t cut_into_runs(const wvi_launch_traits *s, int length, wvi_variant *v, wvi_geometry *g) {
  v->family = WVI_MAP_ROWS;
  v->tile_a = (uint8_t)length;
  wvi_fit_tiles(s, v, g);
  int64_t tiles = g->outer_tiles;
  if (v->ragged_a && s->rank > 1) {
    v->family = WVI_MAP_FLAT;
    v->ragged_a = s->points % v->tile_a != 0;
    for (int i = 0; i < s->count; i++) v->access[i] = flat_access(s, v, &s->operands[i]);
    g->extents[v->dim_a] = s->launch->sizes[v->dim_a];
    g->outer_tiles = s->points;
    tiles = wvi_ceil_div(s->points, v->tile_a);
  }
  return tiles;
}

/* Whether elements are stored one by one, each instruction to a part of many sectors. */
static bool scatters_stores(const wvi_launch_traits *s, const wvi_variant *v) {
  for (int i = 0; i < s->count; i++)
    if (s->operands[i].step->op == WVI_OP_STORE && s->operands[i].major && v->access[i].mode != WVI_ALIGNED)
      return true;
  return false;
}

/* How much of the work of runs would go into putting them together, from 0 up. An operand of 4 bytes or more
 * has less to gain from runs. */
static int awkwardness(const wvi_launch_traits *s, const wvi_variant *v) {
  int total = 0;
  for (int i = 0; i < s->count; i++) {
    const wvi_operand_traits *o = &s->operands[i];
    const bool is_whole =
        v->access[i].mode == WVI_ALIGNED && v->access[i].chunk == wvi_chunk_for((int64_t)v->tile_a * o->size);
    if (o->size && o->operand->strides[v->dim_a] && !is_whole)
      total += (o->major ? 2 : 1) * (o->size >= 4 ? 3 : 1);
  }
  return total;
}

void wvi_choose_map(const wvi_launch_traits *s, wvi_variant *v, wvi_geometry *g) {
  v->dim_a = (uint8_t)(s->rank - 1);
  if (wvi_choose_transpose(s, v, g)) return;
  v->dim_b = -1;
  v->threads_a = WVI_BLOCK;
  v->across_rows = true;
  if (wvi_choose_interleaved(s, v, g)) return;
  const int length = tile_length(s);
  int64_t tiles = cut_into_runs(s, length, v, g);
  const bool is_awkward = length > 1 && awkwardness(s, v) >= TOO_AWKWARD,
             scatters = length > 1 && scatters_stores(s, v);
  if (s->points >= WVI_LARGE && (is_awkward || scatters) && wvi_choose_spread(s, v, g)) return;
  if (s->points < WVI_LARGE && is_awkward) tiles = cut_into_runs(s, 1, v, g);
  /* A thread then takes as many single points, which neighbouring lanes store side by side. */
  if (s->points >= WVI_LARGE && scatters) {
    tiles = cut_into_runs(s, 1, v, g);
    v->unroll = (uint8_t)wvi_min_i64(
        length, s->launch->sizes[v->dim_a] < SHORT_ROW && length <= 4 ? 2 : MAX_SINGLE_POINTS);
  }

  int in_flight = 0;
  for (int i = 0; i < s->count; i++)
    if (s->operands[i].major) in_flight += v->tile_a * s->operands[i].size;
  /*  While there are fewer blocks than the card can run at once, more threads
   * are better than longer ones. */
  const bool full = tiles >= (int64_t)s->card->compute_units * 16 * WVI_BLOCK;
  while (full && v->tile_a == length && v->unroll < 4 && v->unroll * in_flight < WVI_BYTES_IN_FLIGHT &&
         2 * v->unroll * v->tile_a <= s->max_elements)
    v->unroll *= 2;

  g->blocks = wvi_ceil_div(tiles, (int64_t)WVI_BLOCK * v->unroll);
}

bool wvi_choose_store_program(const wvi_launch *launch, int operand, int run, bool may_wait,
                              const wvi_card *card, wvi_variant *v, wvi_geometry *g) {
  wvi_launch_traits s;
  wvi_find_traits(launch, card, &s);
  const int inner = s.rank - 1;
  if (!wvi_fits_narrow(launch) || !is_dense(&s, &s.operands[operand]) || launch->sizes[inner] % run ||
      s.max_elements < LEAST_UNROLLED_STORE)
    return false;
  memset(v, 0, wvi_variant_bytes(launch->kernel));
  v->dim_a = (uint8_t)inner;
  v->dim_b = -1;
  v->tile_b = v->unroll = 1;
  v->threads_a = v->threads_b = 1;
  *g = (wvi_geometry){.splits = 1};
  cut_into_runs(&s, run, v, g);
  for (int i = 0; i < s.count; i++) {
    const wvi_operand_traits *o = &s.operands[i];
    if (!o->major || i == operand) continue;
    if ((o->operand->strides[inner] && v->access[i].mode == WVI_EACH) ||
        (wvi_op_reads(o->step->op) && !may_wait))
      return false;
  }
  return true;
}
