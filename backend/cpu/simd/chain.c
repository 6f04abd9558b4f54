/* Runs chains of float32. See links.h. */
#include "backend/cpu/simd/math.h"

#define T f32
#include "backend/cpu/simd/chain_parts.inc"

/* NaN is rare, so one test for a whole block lets the rounding ignore it. */
ALWAYS_INLINE bool has_nan(const vector_f32 *x, size_t vectors) {
  mask_f32 found = {0};
  EACH_PAIR(k) found |= either_nan_f32(x[k], x[k + 1]);
  return __builtin_expect(any_f32(found), 0);
}

ALWAYS_INLINE bool nan_needs_care(const wvi_bound_link *link, const vector_f32 *x, size_t vectors) {
  return !link->detail && has_nan(x, vectors);
}

ALWAYS_INLINE void store_bf16_block(place at, const wvi_bound_link *link, const vector_f32 *x,
                                    size_t vectors) {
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

/* Whether a block is what is left of its line after the whole ones. */
ALWAYS_INLINE bool is_end(place at, const wvi_bound_link *link, size_t vectors) {
  return vectors < WVI_BLOCK_VECTORS || __builtin_expect(link->x + at.x + vectors * WIDTH > at.tile_width, 0);
}

/* Native loops fold in this same order: see native/native_fold.inc. */
ALWAYS_INLINE void fold_along(place at, const wvi_bound_link *link, fold_kind kind, const vector_f32 *x,
                              size_t vectors) {
  const vector_f32 identity = identity_of(kind);
  const size_t lane = link->x + at.x;
  vector_f32 all;
  if (is_end(at, link, vectors) || (kind != SUM && has_nan(x, vectors))) {
    const mask_f32 lanes = lane_numbers_f32() + (i32)lane - (i32)at.tile_width;
    all = identity;
    EACH(k)
    all = combine(kind, all, select_f32((mask_f32)(lanes + (i32)(k * WIDTH) < 0), x[k], identity), true);
  } else {
    vector_f32 pairs[WVI_BLOCK_VECTORS / 2];
    EACH_PAIR(k) pairs[k / 2] = combine(kind, x[k], x[k + 1], false);
    UNROLLED for (size_t k = 2; k < vectors / 2; k++) pairs[k % 2] =
        combine(kind, pairs[k % 2], pairs[k], false);
    all = combine(kind, pairs[0], pairs[1], false);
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
  if (is_end(at, link, vectors)) {
    EACH(k) terms[k] = x[k] * scale;
    fold_along(at, link, SUM, terms, vectors);
    return;
  }
  EACH_PAIR(k) terms[k / 2] = multiply_add_f32(x[k], scale, x[k + 1] * scale);
  UNROLLED for (size_t k = 2; k < vectors / 2; k++) terms[k % 2] += terms[k];
  add_to_line(at, link, SUM, terms[0] + terms[1]);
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

ALWAYS_INLINE void widen(place at, const wvi_bound_link *link, wv_dtype dtype, vector_f32 *x,
                         size_t vectors) {
  const u16 *from = (const u16 *)(link->operands[0].line + at.x * sizeof(u16));
  /* Steps that wait for memory soon fill the processor's queues, which keeps it from reading ahead. */
  EACH(k)
  if (k * WIDTH * sizeof(u16) % WVI_CACHE_LINE == 0)
    __builtin_prefetch((const void *)((uintptr_t)(from + k * WIDTH) + WVI_HALF_PREFETCH));
  EACH(k) x[k] = dtype == WV_FLOAT16 ? load_f16(from + k * WIDTH) : load_bf16(from + k * WIDTH);
}

ALWAYS_INLINE void store_f16_block(place at, const wvi_bound_link *link, const vector_f32 *x,
                                   size_t vectors) {
  vector_f32 bits[WVI_BLOCK_VECTORS / 2];
  EACH_PAIR(k) bits[k / 2] = pack_f16_pair(x[k], x[k + 1]);
  store_block(at, link, sizeof(u16), bits, vectors / 2);
}

#define LINKS "backend/cpu/simd/links_f32.def"
#include "backend/cpu/simd/run_chain.inc"

void VARIANT(wvi_add_chain)(wvi_cpu_loops *loops) { loops->run_chain = run_chain; }
