/* Vector loops for the ops whose scalar forms call the C library. */
#include "backend/cpu/simd/math.h"

/* SLEEF(exp, f32, u10) names the function for this variant's vectors. These are SLEEF's deterministic forms:
 * in the others, a lane's result can depend on its neighbours. */
#if VECTOR_BYTES == 64
#define SLEEF_f32(name, accuracy) Sleef_finz_##name##f16_##accuracy##avx512f
#define SLEEF_f64(name, accuracy) Sleef_finz_##name##d8_##accuracy##avx512f
#elif VECTOR_BYTES == 32
#define SLEEF_f32(name, accuracy) Sleef_finz_##name##f8_##accuracy##avx2
#define SLEEF_f64(name, accuracy) Sleef_finz_##name##d4_##accuracy##avx2
#elif defined(X86)
#define SLEEF_f32(name, accuracy) Sleef_cinz_##name##f4_##accuracy##sse2
#define SLEEF_f64(name, accuracy) Sleef_cinz_##name##d2_##accuracy##sse2
#elif defined(__aarch64__)
#define SLEEF_f32(name, accuracy) Sleef_finz_##name##f4_##accuracy##advsimd
#define SLEEF_f64(name, accuracy) Sleef_finz_##name##d2_##accuracy##advsimd
#endif

#ifdef SLEEF_f32
#include <sleef.h>
#define SLEEF(name, accuracy) JOIN(SLEEF_, T)(name, accuracy)
#endif

#define T f32
#include "backend/cpu/simd/math.inc"
#define T f64
#include "backend/cpu/simd/math.inc"

BLOCK_LOOP(loop_sin, f32, f32, f32, f32, LANES(f32), store_f32(to, sine_lanes(load_f32(a), false)))
BLOCK_LOOP(loop_cos, f32, f32, f32, f32, LANES(f32), store_f32(to, sine_lanes(load_f32(a), true)))
BLOCK_LOOP(loop_log1p, f32, f32, f32, f32, LANES(f32), store_f32(to, log1p_lanes(load_f32(a))))
BLOCK_LOOP(loop_erf, f32, f32, f32, f32, LANES(f32), store_f32(to, erf_lanes(load_f32(a))))
BLOCK_LOOP(loop_erfc, f32, f32, f32, f32, LANES(f32), store_f32(to, erfc_lanes(load_f32(a))))
BLOCK_LOOP(loop_low_precision_tanh, f32, f32, f32, f32, LANES(f32),
           store_f32(to, low_precision_tanh(load_f32(a))))
BLOCK_LOOP(loop_low_precision_exp, f32, f32, f32, f32, LANES(f32),
           store_f32(to, exp_anywhere(load_f32(a), true)))
BLOCK_LOOP(loop_low_precision_divide, f32, f32, f32, f32, LANES(f32),
           store_f32(to, low_precision_divide(load_f32(a), load_f32(b))))

void VARIANT(wvi_add_math)(wvi_cpu_loops *loops) {
  add_math_f32(loops->steps[WV_FLOAT32], loops->steps[WV_COMPLEX64]);
  add_math_f64(loops->steps[WV_FLOAT64], loops->steps[WV_COMPLEX128]);
  loops->steps[WV_FLOAT32][WVI_OP_SIN] = loop_sin;
  loops->steps[WV_FLOAT32][WVI_OP_COS] = loop_cos;
  loops->steps[WV_FLOAT32][WVI_OP_LOG1P] = loop_log1p;
  loops->steps[WV_FLOAT32][WVI_OP_ERF] = loop_erf;
  loops->steps[WV_FLOAT32][WVI_OP_ERFC] = loop_erfc;
  loops->low_precision[WVI_OP_TANH] = loop_low_precision_tanh;
  loops->low_precision[WVI_OP_EXP] = loop_low_precision_exp;
  loops->low_precision[WVI_OP_DIVIDE] = loop_low_precision_divide;
}
