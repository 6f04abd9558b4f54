/* Vector loops for the ops whose scalar forms call the C library. */
#include "backend/cpu/simd/math.h"

#define T f32
#include "backend/cpu/simd/math.inc"
#define T f64
#include "backend/cpu/simd/math.inc"

BLOCK_LOOP(loop_low_precision_tanh, f32, f32, f32, f32, LANES(f32),
           store_f32(to, low_precision_tanh(load_f32(a))))
BLOCK_LOOP(loop_low_precision_exp, f32, f32, f32, f32, LANES(f32),
           store_f32(to, exp_anywhere(load_f32(a), true)))
BLOCK_LOOP(loop_low_precision_divide, f32, f32, f32, f32, LANES(f32),
           store_f32(to, low_precision_divide(load_f32(a), load_f32(b))))

void VARIANT(wvi_add_math)(wvi_cpu_loops *loops) {
  add_math_f32(loops->steps[WV_FLOAT32], loops->steps[WV_COMPLEX64]);
  add_math_f64(loops->steps[WV_FLOAT64], loops->steps[WV_COMPLEX128]);
  loops->low_precision[WVI_OP_TANH] = loop_low_precision_tanh;
  loops->low_precision[WVI_OP_EXP] = loop_low_precision_exp;
  loops->low_precision[WVI_OP_DIVIDE] = loop_low_precision_divide;
}
