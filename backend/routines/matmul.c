#include "backend/routines/matmul.h"

#include <stdlib.h>
#include <string.h>

#include "backend/kernel/dtype.h"
#include "base/settings.h"

static void read_matrices(const wvi_tensor *t, wvi_matrices *out) {
  out->data = t->data;
  out->dtype = t->dtype;
  out->row = t->strides[t->rank - 2];
  out->column = t->strides[t->rank - 1];
}

static void add_batch_axis(wvi_product *p, int64_t size, int64_t a_stride, int64_t b_stride) {
  int last = p->batch_rank - 1;
  if (last >= 0 && p->a.batch[last] == a_stride * size && p->b.batch[last] == b_stride * size)
    p->batch_shape[last] *= size;
  else
    p->batch_shape[last = p->batch_rank++] = size;
  p->a.batch[last] = a_stride;
  p->b.batch[last] = b_stride;
  p->batches *= size;
}

static void join_batch_to_rows(wvi_product *p) {
  const int last = p->batch_rank - 1;
  if (last < 0 || p->b.batch[last] != 0 || (p->m > 1 && p->a.batch[last] != p->m * p->a.row)) return;
  if (p->m == 1) p->a.row = p->a.batch[last];
  p->m *= p->batch_shape[last];
  p->batches /= p->batch_shape[last];
  p->batch_rank--;
}

static wvi_matrices transposed(wvi_matrices of) {
  const int64_t row = of.row;
  of.row = of.column;
  of.column = row;
  return of;
}

void wvi_product_turn(wvi_product *p) {
  const wvi_matrices a = p->a;
  const int64_t m = p->m;
  p->a = transposed(p->b);
  p->b = transposed(a);
  p->m = p->n;
  p->n = m;
}

void wvi_product_of(const wvi_routine_call *call, wvi_product *out) {
  const wvi_tensor *a = &call->inputs[0], *b = &call->inputs[1];
  const int rank = a->rank;
  *out = (wvi_product){.m = a->shape[rank - 2],
                       .n = b->shape[rank - 1],
                       .k = a->shape[rank - 1],
                       .batches = 1,
                       .out = call->outputs->data,
                       .dtype = call->outputs->dtype};
  read_matrices(a, &out->a);
  read_matrices(b, &out->b);
  for (int i = 0; i < rank - 2; i++)
    if (a->shape[i] > 1) add_batch_axis(out, a->shape[i], a->strides[i], b->strides[i]);
  join_batch_to_rows(out);
  if (out->n == 1 && out->m > 1) {
    wvi_product_turn(out);
    join_batch_to_rows(out);
  }
  if (out->m == 1) out->a.row = 1;
  if (out->n == 1) out->b.column = 0;
  if (out->k == 1) out->a.column = out->b.row = 1;
}

const char *wvi_matrix_at(const wvi_product *p, const wvi_matrices *of, int64_t batch) {
  int64_t offset = 0;
  for (int i = p->batch_rank - 1; i >= 0; batch /= p->batch_shape[i--])
    offset += batch % p->batch_shape[i] * of->batch[i];
  return of->data + offset * wvi_dtypes[of->dtype].size;
}

bool wvi_blas_wanted(void) { return wvi_is_switched_on("WEAVE_BLAS", true); }
