/* Folds of one tile, along its lines or across them. */
#include "backend/cpu/simd/math.h"

#define TEMPLATE "backend/cpu/simd/forms.inc"
#include "backend/cpu/simd/each_type.inc"

static const i64 set_then_clear[16] = {-1, -1, -1, -1, -1, -1, -1, -1};

#define TEMPLATE "backend/cpu/simd/folds.inc"
#include "backend/cpu/simd/each_type.inc"

void VARIANT(wvi_add_folds)(wvi_cpu_loops *loops) {
#define ADD(type) add_folds_##type(loops->folds[dtype_##type]);
  EACH_TYPE(ADD)
}
