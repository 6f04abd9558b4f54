#include "backend/routines/scatter.h"

#include "backend/buffer.h"

wvi_scatter_op wvi_scatter_op_of(wvi_op op) {
  switch (op) {
  case WVI_OP_ADD: return WVI_SCATTER_ADD;
  case WVI_OP_MULTIPLY: return WVI_SCATTER_PROD;
  case WVI_OP_MAXIMUM: return WVI_SCATTER_MAX;
  case WVI_OP_MINIMUM: return WVI_SCATTER_MIN;
  default: return WVI_SCATTER_CUSTOM;
  }
}

wv_status wvi_scatter_open(wvi_device *device, const wvi_routine_call *call, wvi_scatter_job *out) {
  const wvi_scatter_params *params = (const wvi_scatter_params *)call->params;
  const int parts = params->parts;
  const wvi_tensor *olds = parts > 1 ? call->inputs + 1 + parts : call->outputs;
  *out = (wvi_scatter_job){.device = device, .params = params, .fault = call->fault, .table_size = 1};
  int64_t strides[WV_MAX_DIMS];
  for (int d = olds->rank - 1; d >= 0; d--) {
    strides[d] = out->table_size;
    out->table_size *= olds->shape[d];
  }
  wvi_tensor table = {call->outputs->data, olds->dtype, olds->rank, olds->shape, strides};
  wvi_index_space_of(call->inputs, &table, params->axis, call->inputs + 1, parts, &out->space);
  bool may_collide = false;
  for (const wvi_index_dim *dim = out->space.dims; dim < out->space.dims + out->space.rank; dim++)
    may_collide = may_collide || (dim->size > 1 && !dim->strides[WVI_TABLE]);
  out->exclusive = !may_collide || params->mode == WV_SCATTER_EXCLUSIVE;
  for (int p = 0; p < parts; p++) {
    out->tables.data[p] = call->outputs[p].data;
    out->tables.dtypes[p] = olds[p].dtype;
    if (parts > 1) WVI_TRY(wvi_copy_tensor(device, &call->outputs[p], &olds[p]));
  }
  return WV_OK;
}

static int64_t distinct_bytes(const wvi_index_space *space, int operand) {
  int64_t bytes = wvi_dtypes[space->dtypes[operand]].size;
  for (int d = 0; d < space->rank; d++) bytes *= space->dims[d].strides[operand] ? space->dims[d].size : 1;
  return bytes;
}

int64_t wvi_scatter_budget(const wvi_scatter_job *job, int64_t table_bytes) {
  int64_t bytes = 0;
  for (int i = 0; i < job->space.operand_count; i++)
    bytes += i == WVI_TABLE ? table_bytes : distinct_bytes(&job->space, i);
  return bytes / 2 * 3 + (1 << 20);
}

static wv_status copy_tables(const wvi_scatter_job *job, const wvi_tables *to, const wvi_tables *from) {
  static const int64_t dense = 1;
  for (int p = 0; p < job->params->parts; p++)
    WVI_TRY(wvi_copy_tensor(job->device,
                            &(wvi_tensor){to->data[p], to->dtypes[p], 1, &job->table_size, &dense},
                            &(wvi_tensor){from->data[p], from->dtypes[p], 1, &job->table_size, &dense}));
  return WV_OK;
}

wv_status wvi_scatter_on_copies(const wvi_scatter_job *job, wv_status (*run)(const wvi_scatter_job *job)) {
  const int parts = job->params->parts;
  wvi_scatter_job copy = *job;
  int64_t starts[WV_MAX_PARTS + 1] = {0};
  for (int p = 0; p < parts; p++) {
    wv_dtype *dtype = &copy.tables.dtypes[p];
    if (job->params->op != WVI_SCATTER_SET) *dtype = (wv_dtype)wvi_dtypes[*dtype].compute;
    starts[p + 1] = starts[p] + wvi_scatter_part_bytes(job->table_size, *dtype);
  }
  wvi_buffer *scratch = NULL;
  WVI_TRY(wvi_buffer_create(job->device, (size_t)starts[parts], &scratch));
  for (int p = 0; p < parts; p++) copy.tables.data[p] = scratch->memory + starts[p];
  copy.space.data[WVI_TABLE] = copy.tables.data[0];
  copy.space.dtypes[WVI_TABLE] = copy.tables.dtypes[0];
  wv_status status = copy_tables(job, &copy.tables, &job->tables);
  if (status == WV_OK) status = run(&copy);
  if (status == WV_OK) status = copy_tables(job, &job->tables, &copy.tables);
  wvi_buffer_release(scratch);
  return status;
}
