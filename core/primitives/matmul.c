/* The descriptor of a matrix product. */
#include "backend/routines/matmul.h"

#include "core/ops/matmul.h"
#include "core/transforms/rules.h"

/* A product of fewer columns fills no tile. */
#define NARROW 16

static wv_array *transposed(wvi_call call, wv_array *a) { return wv_swapaxes(call.scope, a, -1, -2); }

static bool is_transposed_view(wv_array *a) {
  return a->kind == WVI_NODE_VIEW && wvi_view_strides(a)[a->rank - 2] == 1 &&
         wvi_view_strides(a)[a->rank - 1] > 1;
}

/* The gradient of x @ w^T is made in the layout of w, in which an optimiser will read it. */
static wv_array *vjp(const wvi_pullback *p, int which) {
  const wvi_call call = p->call;

  const bool turned = is_transposed_view(p->in[which]);
  wv_array *other = turned ? p->in[1 - which] : transposed(call, p->in[1 - which]);
  wv_array *g = turned ? transposed(call, p->cotangent) : p->cotangent;
  const bool g_first = (which == 0) != turned;
  g = wvi_matmul(call, g_first ? g : other, g_first ? other : g, p->out->dtype);
  return turned ? transposed(call, g) : g;
}

static wv_array *jvp(const wvi_pushforward *p) {
  const wvi_call call = p->at.call;
  const wv_dtype dtype = p->at.out->dtype;
  wv_array *left = p->tangents[0] ? wvi_matmul(call, p->tangents[0], p->at.in[1], dtype) : NULL;
  return p->tangents[1] ? wvi_accumulate(call, left, wvi_matmul(call, p->at.in[0], p->tangents[1], dtype))
                        : left;
}

/* A batch of narrow products with one matrix on the left is one tall product of the transposes. */
static wv_array *vmap(const wvi_batching *b) {
  const wvi_call call = b->call;
  const wv_array *node = b->node;
  if (wvi_is_batched(b, 0) || node->rank > 2 || wv_dim(node, 1) >= NARROW)
    return wvi_matmul(call, b->in[0], b->in[1], node->dtype);
  wv_array *rows = wvi_reshape(call, transposed(call, b->in[1]), 2,
                               (int64_t[]){b->size * wv_dim(node, 1), wv_dim(b->in[0], 1)});
  wv_array *turned = wvi_matmul(call, rows, transposed(call, b->in[0]), node->dtype);
  return transposed(call,
                    wvi_reshape(call, turned, 3, (int64_t[]){b->size, wv_dim(node, 1), wv_dim(node, 0)}));
}

const wvi_primitive wvi_matmul_primitive = {
    .forms = {wvi_cpu_matmul, wvi_gpu_matmul},
    .takes_store_program[WVI_GPU_FORM] = true,
    .rules = &(const wvi_rules){.vjp = vjp, .jvp = jvp, .vmap = vmap},
};
