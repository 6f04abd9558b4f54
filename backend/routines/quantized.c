#include "backend/routines/quantized.h"

#include "backend/routines/block_formats.h"

_Static_assert((int)Q8_0 == (int)WV_Q8_0 && (int)Q6_K == (int)WV_Q6_K, "the formats have the public numbers");

wvi_block_format wvi_block_format_of(wv_quantization format) {
  static const char *const names[] = {"Q4_0", "Q4_1", "Q5_0", "Q5_1", "Q8_0", "Q4_K", "Q5_K", "Q6_K"};
  return (wvi_block_format){names[format], GROUP_VALUES * (int64_t)block_groups((int)format),
                            block_bytes((int)format), (int)block_alignment((int)format)};
}

/* Returns the number of elements. */
static int64_t row_major(const wvi_tensor *t, int64_t *out_strides) {
  int64_t size = 1;
  for (int d = t->rank - 1; d >= 0; size *= t->shape[d--]) out_strides[d] = size;
  return size;
}

static wv_status copy_densely(wvi_device *device, const wvi_tensor *t, wv_dtype dtype, wvi_dense_rows *out) {
  int64_t strides[WV_MAX_DIMS];
  WVI_TRY(wvi_buffer_create(device, (size_t)row_major(t, strides) * wvi_dtypes[dtype].size, &out->copy));
  out->data = out->copy->memory;
  return wvi_copy_tensor(device, &(wvi_tensor){out->copy->memory, dtype, t->rank, t->shape, strides}, t);
}

wv_status wvi_dense_row_of(wvi_device *device, const wvi_tensor *t, size_t alignment, wvi_dense_rows *out) {
  int64_t strides[WV_MAX_DIMS];
  *out = (wvi_dense_rows){.data = t->data, .row = row_major(t, strides)};
  bool is_dense = (uintptr_t)t->data % alignment == 0;
  for (int d = 0; d < t->rank; d++) is_dense &= t->shape[d] == 1 || t->strides[d] == strides[d];
  return is_dense ? WV_OK : copy_densely(device, t, t->dtype, out);
}

wv_status wvi_dense_rows_of(wvi_device *device, const wvi_tensor *t, bool turned, wv_dtype dtype,
                            size_t alignment, wvi_dense_rows *out) {
  const int along = t->rank - 1 - turned, across = t->rank - 2 + turned;
  const bool has_batch = t->rank == 3 && t->shape[0] > 1 && t->strides[0];
  const int64_t shape[] = {has_batch ? t->shape[0] : 1, t->shape[across], t->shape[along]};
  const int64_t strides[] = {has_batch ? t->strides[0] : 0, shape[1] > 1 ? t->strides[across] : 0,
                             t->strides[along]};
  const int64_t size = wvi_dtypes[dtype].size;
  *out = (wvi_dense_rows){.data = t->data, .batch = strides[0] * size, .row = strides[1] * size};
  if (t->dtype == dtype && strides[2] == 1 &&
      ((uintptr_t)out->data | (uintptr_t)out->batch | (uintptr_t)out->row) % alignment == 0)
    return WV_OK;
  out->row = shape[2] * size;
  out->batch = has_batch ? shape[1] * out->row : 0;
  return copy_densely(device, &(wvi_tensor){t->data, t->dtype, 3, shape, strides}, dtype, out);
}

wv_status wvi_packed_product_open(wvi_device *device, const wvi_routine_call *call, wv_dtype a_dtype,
                                  const size_t alignments[2], wvi_packed_product *p) {
  const wvi_tensor *a = &call->inputs[0], *b = &call->inputs[1], *out = call->outputs;
  *p = (wvi_packed_product){.batches = out->rank == 3 ? out->shape[0] : 1,
                            .m = out->shape[out->rank - 2],
                            .n = out->shape[out->rank - 1],
                            .k = a->shape[a->rank - 1],
                            .params = (const wvi_packed_product_params *)call->params,
                            .a_is_packed = a->dtype == WV_UINT8,
                            .a_dtype = a->dtype == WV_UINT8 ? WV_UINT8 : a_dtype,
                            .out = out->data};
  const wvi_block_format format = wvi_block_format_of(p->params->formats[0]);
  if (p->a_is_packed) p->k = p->k / format.bytes * format.values;
  WVI_TRY(wvi_dense_rows_of(device, a, false, p->a_dtype, alignments[0], &p->a));
  return wvi_dense_rows_of(device, b, p->params->b_along_k, WV_UINT8, alignments[1], &p->b);
}

void wvi_packed_product_close(wvi_packed_product *p) {
  wvi_buffer_release(p->a.copy);
  wvi_buffer_release(p->b.copy);
}

bool wvi_packed_products_share_rows(const wvi_routine_call *first, const wvi_routine_call *second) {
  const wvi_packed_product_params *own = (const wvi_packed_product_params *)first->params,
                                  *others = (const wvi_packed_product_params *)second->params;
  const wvi_tensor *a = first->inputs, *other = second->inputs;
  bool is_same = a->data == other->data && a->dtype == other->dtype && a->rank == other->rank &&
                 own->b_along_k && others->b_along_k && own->formats[1] == others->formats[1] &&
                 (a->dtype != WV_UINT8 || own->formats[0] == others->formats[0]);
  for (int d = 0; is_same && d < a->rank; d++)
    is_same = a->shape[d] == other->shape[d] && a->strides[d] == other->strides[d];
  return is_same;
}
