/* Appending to a list of steps. Each function returns the step that has its value. */
#ifndef WEAVE_KERNEL_EMIT_H
#define WEAVE_KERNEL_EMIT_H

#include "backend/kernel/kernel.h"

static inline uint8_t wvi_emit(wvi_step *steps, int *count, wvi_op op, wv_dtype dtype, uint8_t a) {
  steps[*count] =
      (wvi_step){.op = (uint8_t)op, .type = wvi_dtypes[dtype].compute, .arg = {a}, .stored = (uint8_t)dtype};
  return (uint8_t)(*count)++;
}

/* All of a cast but the last rounding to a 16-bit float, before which nothing may round to nearest. It takes
 * up to two steps. */
static inline uint8_t wvi_emit_cast(wvi_step *steps, int *count, uint8_t step, wv_dtype to) {
  wv_dtype from = (wv_dtype)steps[step].type;
  if (wvi_is_half(to)) {
    const bool wide_integer = from == WV_INT32 || from == WV_UINT32;
    if (from == WV_COMPLEX128 || (wide_integer && to == WV_BFLOAT16))
      step = wvi_emit(steps, count, WVI_OP_CAST, from = WV_FLOAT64, step);
    if (from == WV_FLOAT64 || from == WV_INT64 || from == WV_UINT64)
      return wvi_emit(steps, count, WVI_OP_CAST_ODD, WV_FLOAT32, step);
    to = WV_FLOAT32;
  }
  return from == to ? step : wvi_emit(steps, count, WVI_OP_CAST, to, step);
}

#endif
