/* Which generated kernel makes a product, and its launch. The kernels for few rows take their whole geometry
 * as arguments, so a size that grows from call to call compiles nothing. */
#include <stdlib.h>
#include <string.h>

#include "backend/rocm/kernel_utils.h"
#include "backend/rocm/routines/matmul.h"

enum { THREADS = WVI_MATMUL_THREADS, FEW = 4 };

static bool is_wide(const wvi_product *p) {
  double a_reach = (double)llabs(p->a.row) * (double)p->m + (double)llabs(p->a.column) * (double)p->k;
  double b_reach = (double)llabs(p->b.row) * (double)p->k + (double)llabs(p->b.column) * (double)p->n;
  for (int i = 0; i < p->batch_rank; i++) {
    a_reach += (double)llabs(p->a.batch[i]) * (double)p->batch_shape[i];
    b_reach += (double)llabs(p->b.batch[i]) * (double)p->batch_shape[i];
  }
  return a_reach >= WVI_NARROW_LIMIT || b_reach >= WVI_NARROW_LIMIT || p->k >= WVI_NARROW_LIMIT ||
         p->batches * p->m * p->n >= WVI_NARROW_LIMIT;
}

/* Whether an operand has dense lines, `apart` apart, that all start on 16 bytes. */
static bool has_aligned_lines(const wvi_product *p, const wvi_matrices *of, int64_t along, int64_t apart) {
  uint64_t strides = (uint64_t)apart;
  for (int i = 0; i < p->batch_rank; i++) strides |= (uint64_t)of->batch[i];
  return along == 1 && (strides * wvi_dtypes[of->dtype].size | (uintptr_t)of->data) % 16 == 0;
}

/* The least number of bits, up to `most`, that count to this. */
static int bits_for(int64_t count, int most) {
  int bits = 0;
  while (bits < most && (INT64_C(1) << bits) < count) bits++;
  return bits;
}

/* Cuts k so that the card has blocks enough, while each has `least` values of it or more. The parts must fit
 * one launch, as they share counters with all others. */
static void cut_into_parts(const wvi_card *card, int64_t groups, int64_t least, wvi_matmul_launch *l) {
  const int64_t k = l->product.k;
  const int64_t wanted = wvi_grid_for(card, WVI_LINE_BLOCKS * (int64_t)card->compute_units, THREADS) / groups;
  const int64_t parts = groups > WVI_GPU_COUNTERS ? 1 : wanted < k / least ? wanted : k / least;
  l->part_depth = wvi_ceil_div(wvi_ceil_div(k, parts > 1 ? parts : 1), 16) * 16;
  l->pieces[3] = wvi_ceil_div(k, l->part_depth);
  l->blocks = groups * l->pieces[3];
  l->part_bytes = (size_t)l->width * wvi_dtypes[wvi_matmul_sum_dtype(l->product.dtype)].size;
}

static void choose_dots(const wvi_card *card, int run, wvi_matmul_launch *l) {
  const wvi_product *p = &l->product;
  const int64_t results = p->batches * p->m * p->n, runs = wvi_ceil_div(p->k, run);
  l->variant.form = WVI_MATMUL_DOTS;
  l->a_aligned = has_aligned_lines(p, &p->a, p->a.column, p->m > 1 ? p->a.row : 0);
  l->b_aligned = has_aligned_lines(p, &p->b, p->b.row, p->b.column);
  /* A wave to a sum, unless the sums are too short for that, or too few to fill the card. */
  const int filling = bits_for((int64_t)card->compute_units * 1024 / results, 8);
  l->lane_bits = bits_for(wvi_ceil_div(runs, runs > 8 ? 4 : 2), filling > 5 ? filling : 5);
  l->width = THREADS >> l->lane_bits;
  l->pieces[1] = p->n;
  cut_into_parts(card, wvi_ceil_div(results, l->width), (int64_t)16 * run << l->lane_bits, l);
}

static void choose_sums(const wvi_card *card, int run, wvi_matmul_launch *l) {
  const wvi_product *p = &l->product;
  const int64_t rows = p->batches * p->m, runs = wvi_ceil_div(p->n, run);
  l->variant.form = WVI_MATMUL_SUMS;
  l->b_aligned = has_aligned_lines(p, &p->b, p->b.column, p->b.row);
  /* Narrower blocks need fewer parts, but must still read 128 bytes of a row. */
  l->lane_bits = bits_for(runs, 5);
  while (l->lane_bits > 3 && 4 * (THREADS >> l->lane_bits) < p->k &&
         rows * (runs >> l->lane_bits) * 4 < (int64_t)card->compute_units)
    l->lane_bits--;
  l->width = run << l->lane_bits;
  l->pieces[1] = wvi_ceil_div(p->n, l->width);
  cut_into_parts(card, rows * l->pieces[1], 8 * (THREADS >> l->lane_bits), l);
}

static void choose_lines(const wvi_card *card, wvi_matmul_launch *l) {
  wvi_product *p = &l->product;
  if (p->n <= FEW && p->n < p->m) {
    l->c_row = 1;
    l->c_column = p->n;
    wvi_product_turn(p);
  }
  const int size = wvi_dtypes[p->b.dtype].size, run = size == 1 ? 8 : 16 / size;
  l->pieces[0] = p->batches;
  l->pieces[2] = p->m;
  const bool by_columns = p->b.column != 1 && llabs(p->b.row) <= llabs(p->b.column);
  /* A whole block is too much for a row of a tiny matrix. */
  const bool tiny = p->n * p->k < 1024 && p->batches * p->m > 8 * (int64_t)card->compute_units;
  (p->n == 1 || by_columns || tiny ? choose_dots : choose_sums)(card, run, l);
}

bool wvi_target_is(const wvi_card *card, const char *start) {
  return strncmp(card->target, start, strlen(start)) == 0;
}

char wvi_matrix_units(const wvi_card *card, wv_dtype dtype) {
  if (card->nvidia) return strtol(card->target + strlen("sm_"), NULL, 10) >= 80 ? 'n' : 0;
  if (wvi_target_is(card, "gfx908")) return dtype == WV_FLOAT16 ? 'm' : 0;
  if (wvi_target_is(card, "gfx90a") || wvi_target_is(card, "gfx94") || wvi_target_is(card, "gfx950"))
    return 'm';
  return wvi_target_is(card, "gfx110") || wvi_target_is(card, "gfx115") ? '3'
         : wvi_target_is(card, "gfx120")                                ? '4'
                                                                        : 0;
}

static void choose_tiles(const wvi_card *card, wvi_matmul_launch *l) {
  const wvi_product *p = &l->product;
  wvi_matmul_variant *v = &l->variant;
  v->form = WVI_MATMUL_TILES;
  if (wvi_is_half(p->a.dtype) && p->a.dtype == p->b.dtype) v->units = wvi_matrix_units(card, p->a.dtype);
  const wvi_tiles t =
      wvi_cut_product(&(wvi_tile_question){p->batches, p->m, p->n, p->k, wvi_matmul_sum_dtype(p->dtype),
                                           v->units, .is_packed = v->b_format != 0, .may_split = true},
                      card);
  v->tile = t.shape;
  v->a_along_k = p->a.column == 1 || (p->a.row != 1 && llabs(p->a.column) <= llabs(p->a.row));
  v->b_along_k = p->b.column != 1 && (p->b.row == 1 || llabs(p->b.row) < llabs(p->b.column));
  l->a_aligned = v->a_along_k ? has_aligned_lines(p, &p->a, p->a.column, p->a.row)
                              : has_aligned_lines(p, &p->a, p->a.row, p->a.column);
  l->b_aligned = v->b_along_k ? has_aligned_lines(p, &p->b, p->b.row, p->b.column)
                              : has_aligned_lines(p, &p->b, p->b.column, p->b.row);
  l->pieces[0] = p->batches;
  l->pieces[1] = t.down;
  l->pieces[2] = t.across;
  l->pieces[3] = t.parts;
  l->part_depth = t.part_depth;
  l->part_bytes = t.part_bytes;
  l->blocks = p->batches * t.down * t.across * t.parts;
}

static void choose_by(void (*choose)(const wvi_card *, wvi_matmul_launch *), const wvi_product *p,
                      int b_format, const wvi_card *card, wvi_matmul_launch *out) {
  *out = (wvi_matmul_launch){.variant.b_format = (uint8_t)b_format,
                             .product = *p,
                             .c_row = p->n,
                             .c_column = 1,
                             .pieces = {1, 1, 1, 1}};
  choose(card, out);
  wvi_matmul_variant *v = &out->variant;
  v->a_dtype = (uint8_t)out->product.a.dtype;
  v->b_dtype = (uint8_t)out->product.b.dtype;
  v->dtype = (uint8_t)p->dtype;
  v->batch_rank = p->batch_rank <= 2 ? 2 : WVI_MAX_BATCH_RANK;
  v->wide = is_wide(p) || wvi_forces_wide(card);
}

void wvi_choose_matmul(const wvi_product *p, const wvi_card *card, wvi_matmul_launch *out) {
  /* Tiles would be mostly empty, or leave most of the card idle. */
  const bool thin = p->m <= FEW || p->n <= FEW || p->m * p->n <= 256;
  const bool small = p->batches * p->m * p->n <= (int64_t)card->compute_units * THREADS;
  choose_by(thin || small ? choose_lines : choose_tiles, p, 0, card, out);
}

void wvi_choose_packed_tiles(const wvi_product *p, const wvi_packed_product *packed, const wvi_card *card,
                             wvi_matmul_launch *out) {
  choose_by(choose_tiles, p, (int)packed->params->formats[1] + 1, card, out);
  out->variant.a_format = packed->a_is_packed ? (uint8_t)(packed->params->formats[0] + 1) : 0;
  out->variant.b_along_k = packed->params->b_along_k;
}
