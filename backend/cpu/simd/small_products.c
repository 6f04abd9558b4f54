/* Batches of matrices so small that a row of a result is a vector or a few. */
#include "backend/cpu/simd/vector.h"

#define T f32
#include "backend/cpu/simd/small_products.inc"
#define T f64
#include "backend/cpu/simd/small_products.inc"

void VARIANT(wvi_add_small_products)(wvi_cpu_loops *loops) {
  loops->small_products[WV_FLOAT32] = multiply_batch_f32;
  loops->small_products[WV_FLOAT64] = multiply_batch_f64;
}
