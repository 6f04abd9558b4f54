#include "backend/routines/scan.h"

static bool continues(const wvi_scan_dim *outer, const wvi_scan_dim *inner) {
  for (int i = 0; i <= WVI_SCAN_RESULT; i++)
    if (outer->strides[i] != inner->strides[i] * inner->size) return false;
  return true;
}

void wvi_scan_space_of(const wvi_routine_call *call, wvi_scan_space *out) {
  const wvi_tensor *first = &call->inputs[0];
  int64_t dense = 1;
  for (int d = 0; d < first->rank; d++) dense *= first->shape[d];
  *out = (wvi_scan_space){.dims = {{.size = 1}}, .rows = 1};
  for (int d = 0; d < first->rank; d++) {
    wvi_scan_dim dim = {.size = first->shape[d]};
    dim.strides[WVI_SCAN_RESULT] = dense /= dim.size;
    for (int p = 0; p < call->input_count; p++) dim.strides[p] = call->inputs[p].strides[d];
    if (d == ((const wvi_scan_params *)call->params)->axis) {
      out->along = dim;
    } else if (dim.size > 1) {
      out->rows *= dim.size;
      if (out->rank && continues(&out->dims[out->rank - 1], &dim)) dim.size *= out->dims[--out->rank].size;
      out->dims[out->rank++] = dim;
    }
  }
  if (!out->rank) out->rank = 1;
}
