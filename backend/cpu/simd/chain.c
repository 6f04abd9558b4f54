/* Runs chains. See links.h. */
#include "backend/cpu/simd/math.h"

#define WIDTH LANES(f32)
#define EACH(k) UNROLLED for (size_t k = 0; k < vectors; k++)
#define EACH_PAIR(k) UNROLLED for (size_t k = 0; k < vectors; k += 2)

/* Equal bands of a tile. The first starts at (x, y), and each other one (band_x, band_y) further on. */
typedef struct {
  size_t x, y, width, height;
  size_t bands, band_x, band_y;
  size_t first_x; /* of the block that comes first in each of the tile's lines */
} region;

typedef struct {
  size_t x, y; /* within a band */
  size_t tile_width, first_x;
} place;

/* Writes the links for each band, one after another, and returns the place of their end. */
static wvi_bound_link *bind(const wvi_link *links, const wvi_view *views, const void *const *labels,
                            const region *part, wvi_bound_link *to) {
  for (size_t band = 0; band < part->bands; band++) {
    const size_t x = part->x + band * part->band_x, y = part->y + band * part->band_y;
    for (const wvi_link *link = links; link->code != WVI_LINK_NONE; link++, to++) {
      to->label = labels[link->code];
      to->detail = link->detail;
      to->x = (uint32_t)x, to->y = (uint32_t)y;
      to->size = link->forms[0].size;
      to->streams = views[link->operands[0]].streams;
      for (int i = 0; i < 2; i++) {
        const wvi_view *view = &views[link->operands[i]];
        const size_t size = link->forms[i].size, mask = link->forms[i].by_line ? 0 : view->mask;
        const ptrdiff_t pitch = link->forms[i].by_line ? (ptrdiff_t)size : size ? view->pitch : 0;
        to->operands[i].line = view->data + (ptrdiff_t)y * pitch + (x & mask) * size;
        to->operands[i].pitch = pitch;
        to->masks[i] = (uint32_t)mask;
      }
    }
  }
  to->label = labels[WVI_LINK_NONE];
  return to;
}

ALWAYS_INLINE char *block_of(place at, const wvi_bound_link *link, int which, size_t size) {
  return link->operands[which].line + ((uint32_t)at.x & link->masks[which]) * size;
}

typedef struct {
  bool scalar;
  const f32 *lanes;
  vector_f32 value;
} operand;

ALWAYS_INLINE operand operand_of(place at, const wvi_bound_link *link, int which, bool scalar) {

  if (!scalar) return (operand){.lanes = (const f32 *)block_of(at, link, which, sizeof(f32))};
  return (operand){true, NULL, splat_f32(*(const f32 *)link->operands[which].line)};
}

ALWAYS_INLINE vector_f32 vector_of(operand from, size_t k) {
  return from.scalar ? from.value : load_f32(from.lanes + k * WIDTH);
}

ALWAYS_INLINE void store_block(place at, const wvi_bound_link *link, size_t size, const vector_f32 *bits,
                               size_t vectors) {
  char *to = block_of(at, link, 0, size);
  if (link->streams) {
    EACH(k) stream_vector(to + k * VECTOR_BYTES, bits[k]);
  } else {
    EACH(k) store_f32(to + k * VECTOR_BYTES, bits[k]);
  }
}

/* NaN is rare, so one test for a whole block lets the rounding ignore it. */
ALWAYS_INLINE bool has_nan(const vector_f32 *x, size_t vectors) {
  mask_f32 found = {0};
  EACH_PAIR(k) found |= either_nan_f32(x[k], x[k + 1]);
  return __builtin_expect(any_f32(found), 0);
}

ALWAYS_INLINE bool nan_needs_care(const wvi_bound_link *link, const vector_f32 *x, size_t vectors) {
  return !link->detail && has_nan(x, vectors);
}

ALWAYS_INLINE void store_bf16(place at, const wvi_bound_link *link, const vector_f32 *x, size_t vectors) {
  vector_f32 bits[WVI_BLOCK_VECTORS / 2];
  if (nan_needs_care(link, x, vectors)) {
    EACH_PAIR(k) bits[k / 2] = upper_halves(nearest_bf16_lanes(x[k]), nearest_bf16_lanes(x[k + 1]));
  } else {
    EACH_PAIR(k) bits[k / 2] = upper_halves(nearest_bf16_numbers(x[k]), nearest_bf16_numbers(x[k + 1]));
  }
  store_block(at, link, sizeof(u16), bits, vectors / 2);
}

ALWAYS_INLINE void round_bf16(const wvi_bound_link *link, vector_f32 *x, size_t vectors) {
  if (nan_needs_care(link, x, vectors)) {
    EACH(k) x[k] = narrow_bf16(x[k]);
  } else {
    EACH(k) x[k] = (vector_f32)(nearest_bf16_numbers(x[k]) & 0xffff0000);
  }
}

ALWAYS_INLINE vector_f32 add_square(vector_f32 a, vector_f32 sum) { return multiply_add_f32(a, a, sum); }

ALWAYS_INLINE void exp_block(vector_f32 *x, size_t vectors, bool low_precision) {
  vector_f32 squares[2] = {x[0] * x[0], x[1] * x[1]}; /* a cheap bound on the largest */
  UNROLLED for (size_t k = 2; k < vectors; k++) squares[k % 2] = add_square(x[k], squares[k % 2]);
  if (any_f32(~(mask_f32)(squares[0] + squares[1] <= EXP_IS_NORMAL * EXP_IS_NORMAL))) {
    EACH(k) x[k] = exp_anywhere(x[k], low_precision);
  } else {
    EACH(k) x[k] = exp_if_normal(x[k], low_precision);
  }
}

ALWAYS_INLINE void sigmoid_block(vector_f32 *x, size_t vectors) {
  vector_f32 small[WVI_BLOCK_VECTORS];
  EACH(k) small[k] = -magnitude_f32(x[k]);
  exp_block(small, vectors, false);
  EACH(k) x[k] = select_f32((mask_f32)(x[k] < 0), small[k], splat_f32(1)) / (1 + small[k]);
}

ALWAYS_INLINE void divide_at_low_precision(vector_f32 *x, size_t vectors, operand p) {
  if (p.scalar && !any_f32(lacks_reciprocal(p.value))) {
    const vector_f32 reciprocal = 1 / p.value;
    EACH(k) x[k] *= reciprocal;
  } else {
    EACH(k) x[k] = low_precision_divide(x[k], vector_of(p, k));
  }
}

typedef enum { SUM, MAX, MIN } fold_kind;

ALWAYS_INLINE vector_f32 combine(fold_kind kind, vector_f32 a, vector_f32 b, bool with_nan) {
  if (kind == SUM) return a + b;
  const vector_f32 extreme = kind == MAX ? larger_f32(a, b) : smaller_f32(a, b);
  return with_nan ? select_f32(is_nan_f32(a), a, extreme) : extreme;
}

ALWAYS_INLINE vector_f32 identity_of(fold_kind kind) {
  return splat_f32(kind == SUM ? 0 : kind == MAX ? -INFINITY : INFINITY);
}

/* A long line's blocks take turns between several results, to keep a sum accurate. */
ALWAYS_INLINE void add_to_line(place at, const wvi_bound_link *link, fold_kind kind, vector_f32 block) {
  f32 *results = (f32 *)link->operands[0].line;
  const size_t lane = link->x + at.x, count = (size_t)link->detail;
  f32 *to = results + (lane / (WVI_BLOCK_VECTORS * WIDTH) & (count - 1)) * WIDTH;
  if (__builtin_expect(lane == at.first_x, 0))
    for (size_t i = 0; i < count; i++) store_f32(results + i * WIDTH, identity_of(kind));
  store_f32(to, combine(kind, load_f32(to), block, true));
}

ALWAYS_INLINE void fold_along(place at, const wvi_bound_link *link, fold_kind kind, const vector_f32 *x,
                              size_t vectors) {
  const vector_f32 identity = identity_of(kind);
  const size_t lane = link->x + at.x;
  vector_f32 all;
  if (__builtin_expect(lane + vectors * WIDTH > at.tile_width, 0) || (kind != SUM && has_nan(x, vectors))) {
    const mask_f32 lanes = lane_numbers_f32() + (i32)lane - (i32)at.tile_width;
    all = identity;
    EACH(k)
    all = combine(kind, all, select_f32((mask_f32)(lanes + (i32)(k * WIDTH) < 0), x[k], identity), true);
  } else {
    vector_f32 pairs[WVI_BLOCK_VECTORS / 2];
    EACH_PAIR(k) pairs[k / 2] = combine(kind, x[k], x[k + 1], false);
    UNROLLED for (size_t k = 2; k < vectors / 2; k++) pairs[k % 2] =
        combine(kind, pairs[k % 2], pairs[k], false);
    all = vectors > 2 ? combine(kind, pairs[0], pairs[1], false) : pairs[0];
  }
  add_to_line(at, link, kind, all);
}

ALWAYS_INLINE void fold_across(place at, const wvi_bound_link *link, fold_kind kind, const vector_f32 *x,
                               size_t vectors) {
  f32 *to = (f32 *)link->operands[0].line + at.x;
  if (link->y + at.y) {
    EACH(k) store_f32(to + k * WIDTH, combine(kind, load_f32(to + k * WIDTH), x[k], true));
  } else {
    EACH(k) store_f32(to + k * WIDTH, x[k]);
  }
}

/* The products are exact, so fusing them changes no bits. */
ALWAYS_INLINE void scaled_sum_along(place at, const wvi_bound_link *link, const vector_f32 *x,
                                    vector_f32 scale, size_t vectors) {
  vector_f32 terms[WVI_BLOCK_VECTORS];
  if (__builtin_expect(link->x + at.x + vectors * WIDTH > at.tile_width, 0)) {
    EACH(k) terms[k] = x[k] * scale;
    fold_along(at, link, SUM, terms, vectors);
    return;
  }
  EACH_PAIR(k) terms[k / 2] = multiply_add_f32(x[k], scale, x[k + 1] * scale);
  UNROLLED for (size_t k = 2; k < vectors / 2; k++) terms[k % 2] += terms[k];
  add_to_line(at, link, SUM, vectors > 2 ? terms[0] + terms[1] : terms[0]);
}

ALWAYS_INLINE void scaled_sum_across(place at, const wvi_bound_link *link, const vector_f32 *x,
                                     vector_f32 scale, size_t vectors) {
  f32 *to = (f32 *)link->operands[0].line + at.x;
  if (link->y + at.y) {
    EACH(k) store_f32(to + k * WIDTH, multiply_add_f32(x[k], scale, load_f32(to + k * WIDTH)));
  } else {
    EACH(k) store_f32(to + k * WIDTH, x[k] * scale);
  }
}

ALWAYS_INLINE void prefetch(place at, const wvi_bound_link *link, size_t vectors) {
  wvi_prefetch((uintptr_t)block_of(at, link, 0, link->size) + (uintptr_t)link->detail,
               vectors * WIDTH * link->size);
}

ALWAYS_INLINE void widen(place at, const wvi_bound_link *link, wv_dtype dtype, vector_f32 *x,
                         size_t vectors) {
  const u16 *from = (const u16 *)(link->operands[0].line + at.x * sizeof(u16));
  /* Steps that wait for memory soon fill the processor's queues, which keeps it from reading ahead. */
  EACH(k)
  if (k * WIDTH * sizeof(u16) % 64 == 0)
    __builtin_prefetch((const void *)((uintptr_t)(from + k * WIDTH) + 1024));
  EACH(k) x[k] = dtype == WV_FLOAT16 ? load_f16(from + k * WIDTH) : load_bf16(from + k * WIDTH);
}

ALWAYS_INLINE void store_f16_block(place at, const wvi_bound_link *link, const vector_f32 *x,
                                   size_t vectors) {
  vector_f32 bits[WVI_BLOCK_VECTORS / 2];
  EACH_PAIR(k) bits[k / 2] = pack_f16_pair(x[k], x[k + 1]);
  store_block(at, link, sizeof(u16), bits, vectors / 2);
}

#define RUN_BLOCKS run_long_blocks
#define VECTORS WVI_BLOCK_VECTORS
#include "backend/cpu/simd/blocks.inc"
#define RUN_BLOCKS run_blocks_of_6
#define VECTORS 6
#include "backend/cpu/simd/blocks.inc"
#define RUN_BLOCKS run_blocks_of_4
#define VECTORS 4
#include "backend/cpu/simd/blocks.inc"
#define RUN_BLOCKS run_blocks_of_2
#define VECTORS 2
#include "backend/cpu/simd/blocks.inc"

/* The ends of the lines go first, as their spare lanes may lie over the start of the next line. */
static void run_chain(const wvi_link *links, const wvi_view *views, const wvi_sweep *sweep) {
  const size_t height = sweep->height, bands = sweep->bands, block = WVI_BLOCK_VECTORS * WIDTH;
  const size_t padded = wvi_align_up(sweep->width, 2 * WIDTH), blocked = padded / block * block;
  const region whole = {
      .width = blocked, .height = height, .bands = 1, .first_x = blocked < padded ? blocked : 0};
  region part = whole, rest = whole;
  part.x = blocked, part.width = padded - blocked;
  if (part.width == 2 * WIDTH) run_blocks_of_2(links, views, sweep, &part);
  if (part.width == 4 * WIDTH) run_blocks_of_4(links, views, sweep, &part);
  if (part.width == 6 * WIDTH) run_blocks_of_6(links, views, sweep, &part);
  if (!blocked) return;

  part = whole, part.bands = bands;
  if (bands > 1 && height >= bands) {
    part.band_y = part.height = height / bands;
    rest.y = bands * part.height, rest.height -= rest.y;
  } else if (bands > 1 && blocked >= bands * block) {
    part.band_x = part.width = blocked / block / bands * block;
    rest.x = bands * part.width, rest.width -= rest.x;
  }
  if (rest.x || rest.y) run_long_blocks(links, views, sweep, &part);
  if (rest.width && rest.height) run_long_blocks(links, views, sweep, &rest);
}

void VARIANT(wvi_add_chain)(wvi_cpu_loops *loops) { loops->run_chain = run_chain; }
