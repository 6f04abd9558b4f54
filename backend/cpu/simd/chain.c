/* Runs chains of float32. See links.h. */
#include "backend/cpu/simd/math.h"

#define T f32
#include "backend/cpu/simd/chain_parts.inc"

#include "backend/cpu/simd/chain_folds.inc"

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
