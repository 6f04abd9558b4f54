/* The variant of a map whose operands are dense along different dimensions. */
#include <stdlib.h>

#include "backend/rocm/choose/traits.h"

/* What neighbouring lanes should cover along the dimension that is stored. */
#define PATCH_BYTES 256

/* The most points of a box that one thread takes; more would cost it registers. */
#define BOX_POINTS_EACH 16

/* Rows whose stores cannot be vectors are boxed from this length on. */
#define LONG_SIDE 64

/* A dimension is thin if it has few points, and they are fewer bytes than this. */
#define THIN_BYTES 64

/* The dimension, other than `skipped`, in which an operand has its smallest stride; -1 if it has none. */
static int densest_dim(const wvi_launch_traits *s, const wvi_operand_traits *o, int skipped) {
  const int64_t *strides = o->operand->strides;
  int dim = -1;
  for (int d = s->rank - 1; d >= 0; d--)
    if (d != skipped && strides[d] && (dim < 0 || llabs(strides[d]) < llabs(strides[dim]))) dim = d;
  return dim;
}

/* The largest operand that moves along `dim` but is denser along another, leaving `skipped` aside; or NULL.
 */
static const wvi_operand_traits *turned_operand(const wvi_launch_traits *s, int dim, int skipped) {
  const wvi_operand_traits *turned = NULL;
  for (int i = 0; i < s->count; i++) {
    const wvi_operand_traits *o = &s->operands[i];
    if (o->major && o->operand->strides[dim] && (!turned || o->bytes > turned->bytes) &&
        densest_dim(s, o, skipped) != dim)
      turned = o;
  }
  return turned;
}

/* Patches that run at the same time should be neighbours both ways, so that the cache lines which they share
 * are fetched once: A and B count fastest, and the shorter of them first. */
static void order_patches(const wvi_launch_traits *s, wvi_variant *v, wvi_geometry *g, int span_a, int span_b,
                          int thin) {
  const int64_t *sizes = s->launch->sizes;
  for (int d = 0; d < s->rank; d++)
    if (d != v->dim_a && d != v->dim_b && d != thin) v->patch_dims[v->patch_rank++] = (uint8_t)d;
  const bool b_first = sizes[v->dim_b] < sizes[v->dim_a];
  v->patch_dims[v->patch_rank++] = b_first ? v->dim_a : (uint8_t)v->dim_b;
  v->patch_dims[v->patch_rank++] = b_first ? (uint8_t)v->dim_b : v->dim_a;
  g->outer_tiles = 1;
  for (int i = 0; i < v->patch_rank; i++) {
    const int d = v->patch_dims[i];
    g->extents[i] = wvi_ceil_div(sizes[d], d == v->dim_a ? span_a : d == v->dim_b ? span_b : 1);
    g->outer_tiles *= g->extents[i];
  }
}

static void choose_in_registers(const wvi_launch_traits *s, wvi_variant *v, wvi_geometry *g) {
  const int64_t size_a = s->launch->sizes[v->dim_a], size_b = s->launch->sizes[v->dim_b];
  const int64_t thin = s->points >= WVI_LARGE ? wvi_min_i64(WVI_THIN, s->max_elements) : 0;
  int a = wvi_run_length(s, v->dim_a), b = wvi_run_length(s, v->dim_b);
  if (size_a <= thin && size_a <= size_b) {
    a = (int)size_a;
    b = wvi_packing(s, size_a, s->leader->size, b);
  } else if (size_b <= thin) {
    b = (int)size_b;
    while (a * b > s->max_elements) a /= 2;
  } else {
    while (a * b > s->max_elements) *(a > b ? &a : &b) /= 2;
  }
  v->family = WVI_MAP_TRANSPOSED;
  v->tile_a = (uint8_t)a;
  v->tile_b = (uint8_t)b;
  wvi_fit_tiles(s, v, g);

  /* A patch smaller than a block leaves the rest of the block to further patches. */
  const int wanted_a = (int)wvi_min_i64(wvi_max_i64(PATCH_BYTES / (a * s->leader->size), 8), 32);
  const int most_a = wvi_pow2_above(g->extents[v->dim_a]), most_b = wvi_pow2_above(g->extents[v->dim_b]);
  v->threads_a = (uint16_t)wvi_min_i64(most_a, wvi_max_i64(wanted_a, WVI_BLOCK / most_b));
  v->threads_b = (uint16_t)wvi_min_i64(most_b, WVI_BLOCK / v->threads_a);
  v->across_rows = true;
  order_patches(s, v, g, a * v->threads_a, b * v->threads_b, -1);
  g->blocks = wvi_ceil_div(g->outer_tiles, WVI_BLOCK / wvi_variant_threads(v));
}

/* A side of a box: a smaller one where that wastes much less at the end. */
static int box_side(int64_t size, int most) {
  const int side = wvi_pow2_below(wvi_min_i64(size, most));
  return side > 16 && wvi_ceil_div(size, side) * side > size + size / 3 ? side / 2 : side;
}

/* A box spans `thin`, if that is a dimension, and parts of A and B. Each thread takes `unroll` of its points.
 * The last box along a dimension overlaps the one before rather than be short, so some points are done twice.
 */
static bool choose_box(const wvi_launch_traits *s, wvi_variant *v, wvi_geometry *g, int thin) {
  const int64_t *sizes = s->launch->sizes;
  const int dim_a = s->rank - 1 - (thin == s->rank - 1);
  const wvi_operand_traits *turned = turned_operand(s, dim_a, thin);
  if (!turned || !wvi_op_reads(turned->step->op) || s->launch->in_place) return false;
  const int dim_b = densest_dim(s, turned, thin), depth = thin < 0 ? 1 : (int)sizes[thin],
            size = turned->size;
  /* Stores gain most from being long, unless a thin dimension makes them so already. */
  const int side = size <= 2 ? 64 : 32;
  const bool thin_stores = thin == s->rank - 1;
  int a = box_side(sizes[dim_a], thin_stores ? side : 2 * side);
  int b = box_side(sizes[dim_b], thin_stores ? side : thin < 0 ? side / 2 : side / 4);
  int threads = wvi_pow2_below(wvi_min_i64(s->card->max_threads, 384) / depth);
  while (a * b / threads > wvi_min_i64(s->max_elements, BOX_POINTS_EACH) ||
         (a * depth + 4) * b * size > s->card->shared_bytes / 2 || wvi_max_i64(a, b) > threads)
    *(a > b ? &a : &b) /= 2;
  threads = (int)wvi_min_i64(threads, (int64_t)a * b);
  if (threads * depth < s->card->wave_size) return false;

  v->family = WVI_MAP_BOXED;
  v->dim_a = (uint8_t)dim_a;
  v->dim_b = (int8_t)dim_b;
  wvi_fit_tiles(s, v, g);
  v->access[turned->step->slot].staged = true;
  v->threads_a = (uint16_t)threads;
  v->threads_b = (uint16_t)depth;
  v->unroll = (uint8_t)(a * b / threads);
  v->box.size_a = (uint8_t)a;
  v->box.size_b = (uint8_t)b;
  v->box.size_thin = (uint8_t)depth;
  v->box.dim_thin = (uint8_t)wvi_max_i64(thin, 0);
  v->box.thin_first_a = thin == s->rank - 1;
  v->box.thin_first_b = thin == densest_dim(s, turned, -1);
  /* An odd number of words, so that lanes along B meet different banks. */
  const int per_word = (int)wvi_max_i64(4 / size, 1);
  v->box.pitch = (uint16_t)((wvi_ceil_div((int64_t)a * depth, per_word) | 1) * per_word);
  order_patches(s, v, g, a, b, thin);
  g->blocks = g->outer_tiles;
  return true;
}

static bool is_thin(const wvi_launch_traits *s, int dim) {
  return s->launch->sizes[dim] <= WVI_THIN && s->launch->sizes[dim] * s->leader->size < THIN_BYTES;
}

bool wvi_choose_transpose(const wvi_launch_traits *s, wvi_variant *v, wvi_geometry *g) {
  const int last = s->rank - 1;
  if (last == 0) return false;
  const wvi_operand_traits *turned = turned_operand(s, last, -1);
  const int dim_b = turned ? densest_dim(s, turned, -1) : -1;
  /* Behind a thin dimension it is the next ones that must agree. */
  if (s->points >= WVI_LARGE && last > 1) {
    if (is_thin(s, last) && choose_box(s, v, g, last)) return true;
    if (turned && is_thin(s, dim_b) && choose_box(s, v, g, dim_b)) return true;
  }
  if (!turned) return false;
  /* Bytes go through LDS so slowly that it pays only for rows four times as long. */
  const bool is_long = s->launch->sizes[last] >= (turned->size == 1 ? 4 : 1) * (int64_t)LONG_SIDE &&
                       s->launch->sizes[dim_b] >= LONG_SIDE;
  if (s->points >= WVI_LARGE && is_long && turned->size <= 4 && wvi_run_length(s, last) == 1 &&
      choose_box(s, v, g, -1))
    return true;
  v->dim_b = (int8_t)dim_b;
  choose_in_registers(s, v, g);
  return true;
}
