/* The loops of products.h. */
#include <stdlib.h>

#include "backend/cpu/simd/totals.h"

#ifdef __aarch64__
#include <arm_neon.h>
#endif

typedef u64 vector_u64 __attribute__((vector_size(VECTOR_BYTES)));

#define VECTOR FN(vector)

/* The width of a tile, whose sums take three quarters of the vector registers. */
#if VECTOR_BYTES == 64 || defined(__aarch64__)
#define TILE_VECTORS 4
#else
#define TILE_VECTORS 2
#endif
#define PANEL_WIDTH(type) (TILE_VECTORS * LANES(type))

/* The address may be outside any array, so it is a number. */
ALWAYS_INLINE void read_ahead(const void *at) { __builtin_prefetch((const void *)((uintptr_t)at + 512)); }

/* Operands up to this size are taken to be in a cache already. */
#define CACHED_BYTES (128 << 10)

/* Whether short tiles cover the last rows with less waste than a full one would leave. */
#define SHORT_TILE_ROWS 4
ALWAYS_INLINE bool ends_in_short_tiles(size_t rows) {
  return rows <= SHORT_TILE_ROWS || (rows > WVI_TILE_ROWS && rows <= 2 * SHORT_TILE_ROWS);
}

#ifdef __aarch64__
#define MULTIPLY_ADD(a, b, c) ((VECTOR)JOIN(vfmaq_, T)(c, a, b))
#else
#define MULTIPLY_ADD FN(multiply_add)
#endif
#define T f32
#include "backend/cpu/simd/product_tiles.inc"
#define STORED f32
#include "backend/cpu/simd/product_lines.inc"
#define HALF f16
#include "backend/cpu/simd/product_lines.inc"
#define HALF bf16
#include "backend/cpu/simd/product_lines.inc"
#undef T
#define T f64
#include "backend/cpu/simd/product_tiles.inc"
#define STORED f64
#include "backend/cpu/simd/product_lines.inc"
#undef T
#undef MULTIPLY_ADD

#define MULTIPLY_ADD(a, b, c) ((a) * (b) + (c))
#define T u32
#include "backend/cpu/simd/product_tiles.inc"
#define STORED u32
#include "backend/cpu/simd/product_lines.inc"
#undef T
#define T u64
#include "backend/cpu/simd/product_tiles.inc"
#define STORED u64
#include "backend/cpu/simd/product_lines.inc"

void VARIANT(wvi_add_products)(wvi_cpu_loops *loops) {
  wvi_product_loops *of = loops->products;
  of[WV_FLOAT16] = (wvi_product_loops){.dots = any_dots_f16, .sums = any_sums_f16};
  of[WV_BFLOAT16] = (wvi_product_loops){.dots = any_dots_bf16, .sums = any_sums_bf16};
  of[WV_FLOAT32] =
      (wvi_product_loops){tiles_f32, pack_f32, PANEL_WIDTH(f32), dots_f32, sums_f32, turn_pairs_f32};
  of[WV_FLOAT64] =
      (wvi_product_loops){tiles_f64, pack_f64, PANEL_WIDTH(f64), dots_f64, sums_f64, turn_pairs_f64};
  of[WV_INT32] = of[WV_UINT32] =
      (wvi_product_loops){tiles_u32, pack_u32, PANEL_WIDTH(u32), dots_u32, sums_u32, NULL};
  of[WV_INT64] = of[WV_UINT64] =
      (wvi_product_loops){tiles_u64, pack_u64, PANEL_WIDTH(u64), dots_u64, sums_u64, NULL};
}
