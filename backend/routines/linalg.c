#include "backend/routines/linalg.h"

static wvi_linalg_input input_of(const wvi_tensor *t) {
  return (wvi_linalg_input){t->data, t->strides[0], t->strides[1], t->strides[2]};
}

wvi_linalg_problem wvi_linalg_problem_of(const wvi_routine_call *call) {
  const wvi_linalg_params *params = (const wvi_linalg_params *)call->params;
  const wvi_tensor *a = &call->inputs[0];
  wvi_linalg_problem p = {.a = input_of(a),
                          .fault = (unsigned long long *)call->fault,
                          .op = params->op,
                          .dtype = a->dtype,
                          .count = a->shape[0],
                          .m = a->shape[1],
                          .n = a->shape[2],
                          .upper = params->upper,
                          .unit = params->unit};
  for (int i = 0; i < call->output_count; i++) p.out[i] = call->outputs[i].data;
  if (wvi_linalg_has_b(p.op)) {
    p.b = input_of(&call->inputs[1]);
    p.columns = call->inputs[1].shape[2];
  } else if (p.op != WVI_LU && call->output_count > 1) {
    p.columns = call->outputs[1].shape[1];
  }
  return p;
}

/* The matrix, two columns, and for the iterations the n by n vectors. */
int wvi_small_work_size(int op, int m, int n, bool vectors) {
  return m * n + 2 * m + (vectors && (op == WVI_EIGH || op == WVI_SVD) ? n * n : 0);
}

static wv_status copy_matrices(wvi_device *device, const wvi_linalg_problem *p, wvi_linalg_input from,
                               int64_t columns, void *to, int64_t to_stride) {
  const int64_t shape[] = {p->count, p->m, columns};
  const wv_dtype dtype = (wv_dtype)p->dtype;
  return wvi_copy_tensor(
      device, &(wvi_tensor){to, dtype, 3, shape, (int64_t[]){to_stride, 1, p->m}},
      &(wvi_tensor){(void *)from.data, dtype, 3, shape, (int64_t[]){from.matrix, from.row, from.column}});
}

/* A substitution only reads its triangle, and with few columns a copy would take longer than it does. */
static bool is_read_in_place(const wvi_linalg_problem *p, wvi_linalg_staging *out) {
  const bool transposed = p->a.column == 1;
  const int64_t pitch = transposed ? p->a.row : p->a.column;
  if (p->op != WVI_SUBSTITUTE || (!transposed && p->a.row != 1) || pitch < p->n || pitch > INT32_MAX ||
      p->a.matrix < 0)
    return false;
  *out = (wvi_linalg_staging){(char *)p->a.data, pitch, p->a.matrix, transposed, NULL};
  return true;
}

wv_status wvi_linalg_stage(wvi_device *device, const wvi_linalg_problem *p, wvi_linalg_staging *out) {
  *out = (wvi_linalg_staging){.pitch = p->m, .stride = p->m * p->n};
  if (p->m > INT32_MAX || p->n > INT32_MAX || p->columns > INT32_MAX)
    return WVI_FAIL(WV_ERR_SHAPE, "LAPACK takes fewer than 2^31 rows and columns");
  if (wvi_linalg_has_b(p->op))
    WVI_TRY(copy_matrices(device, p, p->b, p->columns, p->out[0], p->m * p->columns));
  if (is_read_in_place(p, out)) return WV_OK;
  if (p->op == WVI_LU || p->op == WVI_CHOLESKY || p->op == WVI_QR) {
    out->a = p->out[0];
  } else if (p->op == WVI_EIGH && p->columns) {
    out->a = p->out[1];
  } else {
    const size_t bytes = (size_t)(p->count * out->stride) * wvi_dtypes[p->dtype].size;
    WVI_TRY(wvi_buffer_create(device, bytes + wvi_linalg_overread(p), &out->scratch));
    out->a = out->scratch->memory;
  }
  return copy_matrices(device, p, p->a, p->n, out->a, out->stride);
}

wv_status wvi_linalg_copy_reflectors(wvi_device *device, const wvi_linalg_problem *p) {
  return copy_matrices(device, p, (wvi_linalg_input){p->out[0], p->m * p->n, 1, p->m},
                       p->m < p->n ? p->m : p->n, p->out[1], p->m * p->columns);
}
