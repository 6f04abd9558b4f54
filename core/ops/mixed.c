#include "core/ops/mixed.h"

#include "core/ops/formula.h"

/* The bits of a 64-bit integer that float64 may lack. */
#define LOW_BITS 0x7ff

/* A scalar takes the op's dtype, whatever its value. */
static int integer_bytes(const wv_array *a) {
  return wvi_is_inexact(a->dtype) || a->unrounded ? 0 : wvi_dtypes[a->dtype].size;
}

/* What rounding a 64-bit integer to float64 takes off it. Every step is exact. */
static wv_array *rounding_error(wvi_call call, wv_array *a) {
  wv_array *low = OP2(BITWISE_AND, a, wv_int(call.scope, LOW_BITS));
  wv_array *gap = wvi_binary_as(call, WVI_OP_SUBTRACT, WV_FLOAT64, SUB(a, low), a);
  return wvi_binary_as(call, WVI_OP_ADD, WV_FLOAT64, gap, low);
}

/* Where the operands nearly cancel, their rounded values do so exactly, and the errors make up the rest. */
static wv_array *compensated(wvi_call call, wvi_op op, wv_dtype dtype, wv_array *a, wv_array *b) {
  wv_array *out = wvi_binary_as(call, op, dtype, a, b);
  if (integer_bytes(a) == 8) out = ADD(out, rounding_error(call, a));
  return integer_bytes(b) == 8 ? wvi_binary(call, op, out, rounding_error(call, b)) : out;
}

wv_array *wvi_mixed_binary(wvi_call call, wvi_op op, wv_dtype dtype, wv_array *a, wv_array *b) {
  const int bytes = integer_bytes(a) > integer_bytes(b) ? integer_bytes(a) : integer_bytes(b);
  if (bytes < 2 || op == WVI_OP_MAXIMUM || op == WVI_OP_MINIMUM) return NULL;
  const bool compares = wvi_ops[op].result == WVI_RESULT_BOOLEAN,
             adds = op == WVI_OP_ADD || op == WVI_OP_SUBTRACT;
  const bool cancels = compares || adds || op == WVI_OP_REMAINDER || op == WVI_OP_FLOOR_DIVIDE;
  const wv_dtype working = cancels && bytes >= 4 ? wvi_widest_dtype(dtype) : wvi_working(dtype);
  if (bytes == 8 && compares)
    return wvi_binary(call, op, compensated(call, WVI_OP_SUBTRACT, working, a, b), NUM(0));
  if (bytes == 8 && adds) return wvi_cast(call, compensated(call, op, working, a, b), dtype);
  if (working == dtype) return NULL;
  wv_array *out = wvi_binary_as(call, op, working, a, b);
  return compares ? out : wvi_cast(call, out, dtype);
}

wv_array *wvi_difference(wvi_call call, wv_dtype dtype, wv_array *a, wv_array *b) {
  return compensated(call, WVI_OP_SUBTRACT, dtype, a, b);
}

wv_array *wvi_distance_below(wvi_call call, wv_array *a, wv_array *bound) {
  return wvi_binary_as(call, WVI_OP_SUBTRACT, wv_dtype_size(wv_dtype_of(a)) == 8 ? WV_UINT64 : WV_UINT32,
                       bound, a);
}

wv_array *wvi_near_zero(wvi_call call, wv_array *a, wvi_reduction over, wv_dtype dtype) {
  if (!wvi_is_wide_integer(a) || !over.count) return wvi_cast(call, a, dtype);
  over.keepdims = true;
  wv_array *distance = wvi_distance_below(call, a, wvi_fold(call, WVI_OP_MAX, a->dtype, a, over));
  return wvi_binary_as(call, WVI_OP_SUBTRACT, dtype, NUM(0), distance);
}
