/* The loops of products.h. */
#include "backend/cpu/simd/vector.h"

typedef u64 vector_u64 __attribute__((vector_size(VECTOR_BYTES)));

#define VECTOR FN(vector)

/* The address may be outside any array, so it is a number. */
ALWAYS_INLINE void read_ahead(const void *at) { __builtin_prefetch((const void *)((uintptr_t)at + 512)); }

#define MULTIPLY_ADD FN(multiply_add)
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
  of[WV_FLOAT16] = (wvi_product_loops){NULL, dots_f16, sums_f16, NULL};
  of[WV_BFLOAT16] = (wvi_product_loops){NULL, dots_bf16, sums_bf16, NULL};
  of[WV_FLOAT32] = (wvi_product_loops){tiles_f32, dots_f32, sums_f32, turn_pairs_f32};
  of[WV_FLOAT64] = (wvi_product_loops){tiles_f64, dots_f64, sums_f64, turn_pairs_f64};
  of[WV_INT32] = of[WV_UINT32] = (wvi_product_loops){tiles_u32, dots_u32, sums_u32, NULL};
  of[WV_INT64] = of[WV_UINT64] = (wvi_product_loops){tiles_u64, dots_u64, sums_u64, NULL};
}
