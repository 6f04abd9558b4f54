/* The variant of a kernel without folds. */
#include <stdlib.h>

#include "backend/rocm/choose/survey.h"

/* The bytes that a thread should have in flight to keep memory busy. */
#define BYTES_IN_FLIGHT 32

/* The dimension along which a major operand is dense, if that is not the innermost; else -1. */
static int turning_dim(const wvi_survey *s) {
  const int last = s->rank - 1;
  const wvi_surveyed *turned = NULL;
  int dim = -1;
  for (int i = 0; i < s->count; i++) {
    const wvi_surveyed *o = &s->operands[i];
    if (!o->major || llabs(o->operand->strides[last]) <= 1 || (turned && turned->bytes >= o->bytes)) continue;
    int64_t smallest = llabs(o->operand->strides[last]);
    for (int d = 0; d < last; d++) {
      if (!o->operand->strides[d] || llabs(o->operand->strides[d]) >= smallest) continue;
      smallest = llabs(o->operand->strides[d]);
      turned = o;
      dim = d;
    }
  }
  return dim;
}

static void choose_transposed(const wvi_survey *s, wvi_variant *v, wvi_geometry *g) {
  const int64_t size_a = s->launch->sizes[v->dim_a], size_b = s->launch->sizes[v->dim_b];
  const bool large = s->points >= WVI_LARGE;
  int a = wvi_run_length(s, v->dim_a), b = wvi_run_length(s, v->dim_b);
  if (large && size_a <= wvi_min(WVI_THIN, s->max_elements) && size_a <= size_b) {
    a = (int)size_a;
    b = wvi_packing(s, size_a, s->leader->size, b);
  } else if (large && size_b <= wvi_min(WVI_THIN, s->max_elements)) {
    b = (int)size_b;
    while (a * b > s->max_elements) a /= 2;
  } else {
    while (a * b > s->max_elements) *(a > b ? &a : &b) /= 2;
  }
  v->family = WVI_MAP_TRANSPOSED;
  v->tile_a = (uint8_t)a;
  v->tile_b = (uint8_t)b;
  wvi_fit_tiles(s, v, g);

  /* Lanes go along A for 128 bytes, and the rest of the block along B, unless either is too short. */
  const int wanted_a = (int)wvi_min(wvi_max(128 / (a * s->leader->size), 8), 32);
  const int most_a = wvi_pow2_above(g->extents[v->dim_a]), most_b = wvi_pow2_above(g->extents[v->dim_b]);
  v->threads_a = (uint16_t)wvi_min(most_a, wvi_max(wanted_a, WVI_BLOCK / most_b));
  v->threads_b = (uint16_t)wvi_min(most_b, WVI_BLOCK / v->threads_a);
  v->across_rows = true;
  /* A patch smaller than a block leaves the rest of the block to further patches. */
  g->extents[v->dim_a] = wvi_ceil_div(g->extents[v->dim_a], v->threads_a);
  g->extents[v->dim_b] = wvi_ceil_div(g->extents[v->dim_b], v->threads_b);
  g->outer_tiles = 1;
  for (int d = 0; d < s->rank; d++) g->outer_tiles *= g->extents[d];
  g->blocks = wvi_ceil_div(g->outer_tiles, WVI_BLOCK / wvi_variant_threads(v));
}

static bool is_dense(const wvi_survey *s, const wvi_surveyed *o) {
  int64_t dense = 1;
  for (int d = s->rank - 1; d >= 0; dense *= s->launch->sizes[d--])
    if (o->operand->strides[d] != dense) return false;
  return true;
}

static wvi_access flat_access(const wvi_survey *s, const wvi_variant *v, const wvi_surveyed *o) {
  const int64_t inner = s->launch->sizes[v->dim_a];
  wvi_access access = {.moving = wvi_moving_dims(o->operand, s->rank), .mode = WVI_EACH};
  if (!access.moving) return access;
  access.mode = is_dense(s, o) ? (uint8_t)wvi_run_mode(s, o, ~0U, v->tile_a) : WVI_EACH;
  if (access.mode != WVI_EACH) return access;
  /* A run pays where few tiles cross a row's end, since a wave that has one goes both ways. */
  const bool runs = o->step->op == WVI_OP_LOAD && o->operand->strides[v->dim_a] == 1 && o->size < 8 &&
                    v->tile_a * o->size >= 4 && inner >= (int64_t)s->card->wave_size * v->tile_a;
  access.mode = runs ? WVI_CARRIED_RUN : inner >= v->tile_a ? WVI_CARRIED : WVI_SCATTERED;
  return access;
}

/* 16 bytes of the narrowest operand that moves, within 32 of the widest. */
static int tile_length(const wvi_survey *s) {
  int length = 1, most = wvi_pow2_below(s->max_elements);
  for (int i = 0; i < s->count; i++) {
    const wvi_surveyed *o = &s->operands[i];
    if (!o->size || !wvi_moving_dims(o->operand, s->rank)) continue;
    length = (int)wvi_max(length, 16 / o->size);
    most = (int)wvi_min(most, 32 / o->size);
    /* Elements that are fetched one by one coalesce only if neighbouring lanes stay close. */
    const int64_t inner = o->operand->strides[s->rank - 1];
    if (o->major && inner != 0 && inner != 1) most = (int)wvi_min(most, 4);
  }
  return (int)wvi_min(length, most);
}

void wvi_choose_map(const wvi_survey *s, wvi_variant *v, wvi_geometry *g) {
  v->dim_a = (uint8_t)(s->rank - 1);
  v->dim_b = (int8_t)turning_dim(s);
  if (v->dim_b >= 0) {
    choose_transposed(s, v, g);
    return;
  }
  v->tile_a = (uint8_t)tile_length(s);
  v->threads_a = WVI_BLOCK;
  v->across_rows = true;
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

  int in_flight = 0;
  for (int i = 0; i < s->count; i++)
    if (s->operands[i].major && s->operands[i].step->op == WVI_OP_LOAD)
      in_flight += v->tile_a * s->operands[i].size;
  /* While there are fewer blocks than the card can run at once, more threads are better than longer ones. */
  const bool full = tiles >= (int64_t)s->card->compute_units * 16 * WVI_BLOCK;
  while (full && v->unroll < 4 && v->unroll * in_flight < BYTES_IN_FLIGHT &&
         2 * v->unroll * v->tile_a <= s->max_elements)
    v->unroll *= 2;
  g->blocks = wvi_ceil_div(tiles, (int64_t)WVI_BLOCK * v->unroll);
}
