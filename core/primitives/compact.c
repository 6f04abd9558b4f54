/* The descriptor of a compaction. */
#include "backend/routines/compact.h"

#include "core/ops/index.h"
#include "core/transforms/rules.h"

static wv_array *vjp(const wvi_pullback *p, int which) {
  const wvi_call call = p->call;
  wv_array *positions =
      wvi_routine_node(call, &wvi_compact_primitive, 0, wvi_params_create(sizeof(wvi_params), call.name),
                       WV_INT64, 1, wvi_shape(p->out), p->in, WVI_COMPACT_VALUES);
  return wvi_scatter(call, WVI_SCATTER_SET, wvi_zeros_like(call, p->in[which]), positions, p->cotangent, 0,
                     WV_SCATTER_EXCLUSIVE);
}

const wvi_primitive wvi_compact_primitive = {
    .forms = {wvi_cpu_compact, wvi_gpu_compact},
    .rules = &(const wvi_rules){.vjp = vjp, .indices = 1 << WVI_COMPACT_MASK | 1 << WVI_COMPACT_COUNTS},
};
