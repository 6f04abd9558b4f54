/* The descriptor of a matrix product. */
#include "backend/routines/matmul.h"

#include "core/ops/matmul.h"
#include "core/transforms/rules.h"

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

const wvi_primitive wvi_matmul_primitive = {
    .forms = {wvi_cpu_matmul, wvi_gpu_matmul},
    .rules = &(const wvi_rules){.vjp = vjp},
};
