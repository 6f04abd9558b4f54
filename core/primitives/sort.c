/* The descriptor of a sort. */
#include "backend/routines/sort.h"

#include "core/ops/index.h"
#include "core/transforms/rules.h"

static wv_array *vjp(const wvi_pullback *p, int which) {
  const wvi_call call = p->call;
  wv_array *a = p->in[which];
  const bool descending = ((const wvi_sort_params *)p->out->params)->descending;
  return wvi_scatter(call, WVI_SCATTER_SET, wvi_zeros_like(call, a),
                     wvi_sorted(call, a, -1, true, descending), p->cotangent, -1, WV_SCATTER_EXCLUSIVE);
}

const wvi_primitive wvi_sort_primitive = {
    .forms = {wvi_cpu_sort, wvi_gpu_sort},
    .rules = &(const wvi_rules){.vjp = vjp, .vmap = wvi_leading_axis_vmap},
};
