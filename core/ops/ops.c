#include "core/ops/ops.h"

wv_array *wvi_call_failed(wvi_call call, wv_status status) {
  return wvi_op_error(call.scope, status, "%s: %s", call.name, wv_last_error());
}

wv_array *wvi_refuse_dtype(wvi_call call, wv_dtype dtype) {
  return WVI_REFUSE(call, WV_ERR_DTYPE, "not defined for %s", wv_dtype_name(dtype));
}

wv_status wvi_dtype_check(wv_dtype dtype) {
  return wvi_dtype_valid(dtype) ? WV_OK : WVI_FAIL(WV_ERR_DTYPE, "%d is not a dtype", (int)dtype);
}

wv_array *wvi_checked_node(wvi_call call, wvi_node_kind kind, wv_dtype dtype, int rank, const int64_t *shape,
                           wv_array *const *inputs, int input_count) {
  WVI_REQUIRE(call, wvi_shape_check(rank, shape, dtype));
  return wvi_node(call.scope, kind, dtype, rank, shape, inputs, input_count);
}

wv_status wvi_report_list(wv_array *error, size_t count, wv_array **results) {
  if (!error) return WV_OK;
  for (size_t i = 0; results && i < count; i++) results[i] = error;
  return wv_status_of(error);
}
