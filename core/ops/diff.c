/* Differences of neighbours. */
#include "core/ops/formula.h"

wv_array *wv_diff(wv_scope *s, wv_array *a, int n, int axis) {
  const wvi_call call = {s, "diff"};
  WVI_CHECK_INPUTS(call, a);
  WVI_REQUIRE(call, wvi_axis_index(axis, a->rank, &axis));
  if (n < 0) return WVI_REFUSE(call, WV_ERR_ARGUMENT, "the order %d is negative", n);
  if (n == 0 || n >= wvi_shape(a)[axis]) return wv_slice(s, a, axis, n, WV_NONE, 1);
  const wvi_op op = a->dtype == WV_BOOL ? WVI_OP_NOT_EQUAL : WVI_OP_SUBTRACT;
  for (int order = 0; order < n && !wvi_is_error(a); order++)
    a = wvi_binary(call, op, wv_slice(s, a, axis, 1, WV_NONE, 1), wv_slice(s, a, axis, 0, -1, 1));
  return a;
}
