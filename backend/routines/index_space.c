#include "backend/routines/index_space.h"

static bool continues(const wvi_index_dim *outer, const wvi_index_dim *inner, int operand_count) {
  for (int i = 0; i < operand_count; i++)
    if (outer->strides[i] != inner->strides[i] * inner->size) return false;
  return true;
}

void wvi_index_space_of(const wvi_tensor *indices, const wvi_tensor *table, int axis,
                        const wvi_tensor *values, int value_count, wvi_index_space *out) {
  const wvi_tensor *operands[WVI_MAX_INDEXED_OPERANDS] = {[WVI_INDICES] = indices, [WVI_TABLE] = table};
  for (int i = 0; i < value_count; i++) operands[WVI_VALUES + i] = &values[i];
  out->rank = 0;
  out->points = 1;
  out->axis_size = table->shape[axis];
  out->axis_stride = out->axis_size > 1 ? table->strides[axis] : 0;
  out->operand_count = WVI_VALUES + value_count;
  for (int i = 0; i < out->operand_count; i++) {
    out->data[i] = operands[i]->data;
    out->dtypes[i] = operands[i]->dtype;
  }
  for (int d = 0; d < table->rank; d++) {
    wvi_index_dim dim = {.size = 1};
    for (int i = 0; i < out->operand_count; i++) {
      if (operands[i]->shape[d] == 1 || (i == WVI_TABLE && d == axis)) continue;
      dim.size = operands[i]->shape[d];
      dim.strides[i] = operands[i]->strides[d];
    }
    if (dim.size == 1) continue;
    out->points *= dim.size;
    if (out->rank && continues(&out->dims[out->rank - 1], &dim, out->operand_count))
      dim.size *= out->dims[--out->rank].size;
    out->dims[out->rank++] = dim;
  }
  if (!out->rank) out->dims[out->rank++] = (wvi_index_dim){.size = 1};
}

bool wvi_moves_rows(const wvi_index_space *space) {
  const int64_t *strides = space->dims[space->rank - 1].strides;
  for (int i = 0; i < space->operand_count; i++)
    if (strides[i] != (i != WVI_INDICES)) return false;
  return true;
}
