#include "core/ops/next_after.h"

#include "core/ops/formula.h"

/* Kernels compute 16-bit floats in float32, whose own neighbours would round back to where they started. A
 * step of 9/16 of the dtype's epsilon, relative to a, is between half a gap and one and a half, on either
 * side of a power of two too. So it rounds to the neighbour. */
static wv_array *next_half(wvi_call call, wv_dtype dtype, wv_array *rounded_a, wv_array *rounded_b) {
  const wv_float_info limits = wv_finfo(dtype);
  wv_array *a = wvi_cast(call, rounded_a, WV_FLOAT32), *b = wvi_cast(call, rounded_b, WV_FLOAT32);
  wv_array *direction = OP1(SIGN, SUB(b, a));
  wv_array *step = OP2(MAXIMUM, MUL(OP1(ABS, a), NUM(limits.eps * 9 / 16)), NUM(limits.smallest_subnormal));
  wv_array *moved = WHERE(OP1(ISINF, a), MUL(direction, NUM(limits.max)), ADD(a, MUL(direction, step)));
  wv_array *next = OP2(COPYSIGN, moved, WHERE(OP2(EQUAL, a, NUM(0)), b, a));
  return wvi_cast(call, WHERE(OP2(EQUAL, a, b), b, next), dtype);
}

wv_array *wvi_next_after(wvi_call call, wv_dtype dtype, wv_array *a, wv_array *b) {
  WVI_DEFAULT_FLOATS;
  a = wvi_cast(call, a, dtype), b = wvi_cast(call, b, dtype);
  wv_array *plain = wvi_binary_as(call, WVI_OP_NEXTAFTER, dtype, a, b);
  return wvi_is_half(dtype) ? wvi_with_gradient_of(call, next_half(call, dtype, a, b), plain) : plain;
}
