#include "backend/routines/attention.h"

#include "backend/buffer.h"

static int64_t heads_of(const wvi_tensor *t) { return t->rank > 2 ? t->shape[t->rank - 3] : 1; }

static bool is_readable(const wvi_tensor *t, int64_t alignment) {
  uint64_t strides = 0;
  for (int d = 0; d < t->rank - 1; d++) strides |= t->shape[d] > 1 ? (uint64_t)t->strides[d] : 0;
  const bool is_dense = t->strides[t->rank - 1] == 1 || t->shape[t->rank - 1] == 1;
  const uint64_t bits = strides * wvi_dtypes[t->dtype].size | (uintptr_t)t->data;
  return !t->data || (is_dense && bits % (uint64_t)alignment == 0);
}

/* Replaces a tensor by a copy with dense rows, in which a broadcast of rows stays one. */
static wv_status copy_rows(wvi_device *device, wvi_tensor *t, int64_t *strides, wvi_buffer **out_buffer) {
  int64_t shape[WV_MAX_DIMS], size = 1;
  for (int d = t->rank - 1; d >= 0; d--) {
    const bool repeats = d < t->rank - 1 && t->strides[d] == 0;
    shape[d] = repeats ? 1 : t->shape[d];
    strides[d] = repeats ? 0 : size;
    size *= shape[d];
  }
  WVI_TRY(wvi_buffer_create(device, (size_t)size * wvi_dtypes[t->dtype].size, out_buffer));
  const wvi_tensor from = {t->data, t->dtype, t->rank, shape, t->strides};
  t->data = (*out_buffer)->memory;
  t->strides = strides;
  return wvi_copy_tensor(device, &(wvi_tensor){t->data, t->dtype, t->rank, shape, strides}, &from);
}

static int64_t byte_stride(const wvi_tensor *t, int axis) {
  return axis >= 0 && t->shape[axis] > 1 && t->data ? t->strides[axis] * wvi_dtypes[t->dtype].size : 0;
}

static wvi_heads heads_in(const wvi_tensor *t) {
  wvi_heads out = {.data = t->data,
                   .dtype = t->dtype,
                   .head = byte_stride(t, t->rank - 3),
                   .row = byte_stride(t, t->rank - 2),
                   .column = byte_stride(t, t->rank - 1)};
  for (int d = 0; d < t->rank - 3; d++) out.batch[d] = byte_stride(t, d);
  return out;
}

/* Leaves as few batch axes as the strides allow. */
static void merge_batch(wvi_attention *a, const wvi_tensor *queries) {
  a->slabs = a->groups;
  for (int d = 0; d < queries->rank - 3; d++) {
    const int64_t size = queries->shape[d];
    if (size == 1) continue;
    bool joins = a->batch_rank > 0;
    for (int i = 0; joins && i < WVI_ATTENTION_OPERANDS; i++)
      joins = a->in[i].batch[a->batch_rank - 1] == a->in[i].batch[d] * size;
    if (!joins) a->batch_shape[a->batch_rank++] = 1;
    a->batch_shape[a->batch_rank - 1] *= size;
    for (int i = 0; i < WVI_ATTENTION_OPERANDS; i++) a->in[i].batch[a->batch_rank - 1] = a->in[i].batch[d];
    a->slabs *= size;
  }
}

static wvi_attention sizes_of(const wvi_routine_call *call) {
  const wvi_attention_params *params = (const wvi_attention_params *)call->params;
  const wvi_tensor *queries = &call->inputs[WVI_IN_QUERIES], *values = &call->inputs[WVI_IN_VALUES];
  const int last = queries->rank - 1;
  wvi_attention a = {.backward = call->input_count >= WVI_IN_MASK,
                     .has_mask = params->has_mask,
                     .dtype = queries->dtype,
                     .scale = params->scale,
                     .groups = heads_of(values),
                     .sharing = heads_of(queries) / heads_of(values),
                     .m = queries->shape[last - 1],
                     .n = values->shape[last - 1],
                     .width = queries->shape[last],
                     .value_width = values->shape[last]};
  a.rows = a.sharing * a.m;
  a.reach = params->causal ? a.n - a.m : a.n;
  for (int i = 0; i < call->output_count; i++) a.out[i] = call->outputs[i].data;
  return a;
}

wv_status wvi_run_attention(wvi_device *device, const wvi_routine_call *call, int64_t alignment,
                            wv_status (*run)(wvi_device *device, const wvi_attention *a)) {
  wvi_attention a = sizes_of(call);
  wvi_buffer *copies[WVI_ATTENTION_OPERANDS] = {NULL};
  wv_status status = WV_OK;
  for (int i = 0; i < call->input_count && status == WV_OK; i++) {
    const int which = a.has_mask && i == call->input_count - 1 ? WVI_IN_MASK : i;
    wvi_tensor t = call->inputs[i];
    int64_t strides[WV_MAX_DIMS];
    if (which != WVI_IN_MASK && !is_readable(&t, which < WVI_IN_STATISTICS ? alignment : 1))
      status = copy_rows(device, &t, strides, &copies[i]);
    a.in[which] = heads_in(&t);
  }
  merge_batch(&a, &call->inputs[WVI_IN_QUERIES]);
  if (status == WV_OK) status = run(device, &a);
  for (int i = 0; i < call->input_count; i++) wvi_buffer_release(copies[i]);
  return status;
}

const char *wvi_slab_start(const wvi_attention *a, wvi_attention_operand which, int64_t slab) {
  const wvi_heads *of = &a->in[which];
  if (!of->data) return NULL;
  int64_t offset =
      slab % a->groups * (which == WVI_IN_KEYS || which == WVI_IN_VALUES ? 1 : a->sharing) * of->head;
  slab /= a->groups;
  for (int d = a->batch_rank - 1; d >= 0; slab /= a->batch_shape[d--])
    offset += slab % a->batch_shape[d] * of->batch[d];
  return of->data + offset;
}
