/* The loops of fft/loops.h. */
#include "backend/cpu/simd/vector.h"

#define VECTOR FN(vector)
#define MASK FN(mask)

/* A complex number in each lane. */
#define COMPLEX FN(complex_vector)

/* The stages of a part of a line that is this small run one after another; it stays in the first cache. */
#define CACHED_BYTES (16 << 10)

#define T f32
#include "backend/cpu/simd/fft_stages.inc"

#include "backend/cpu/simd/fft_lines.inc"
#undef T
#define T f64
#include "backend/cpu/simd/fft_stages.inc"

#include "backend/cpu/simd/fft_lines.inc"

void VARIANT(wvi_add_fft)(wvi_cpu_loops *loops) {
  loops->fft[0] = (wvi_fft_loops){LANES(f32), transform_f32, untangle_f32};
  loops->fft[1] = (wvi_fft_loops){LANES(f64), transform_f64, untangle_f64};
}
