/* The descriptor of a compaction. */
#include "backend/routines/compact.h"

#include "core/ops/index.h"
#include "core/transforms/rules.h"

/* Where the elements of a node's result came from. */
static wv_array *positions_of(wvi_call call, const wv_array *node, wv_array *const *in) {
  return wvi_routine_node(call, &wvi_compact_primitive, 0, wvi_params_create(sizeof(wvi_params), call.name),
                          WV_INT64, 1, wvi_shape(node), in, WVI_COMPACT_VALUES);
}

static wv_array *vmap(const wvi_batching *b) {
  if (b->batched != 1 << WVI_COMPACT_VALUES) return wvi_refuse_ragged(b);
  return wvi_take(b->call, b->in[WVI_COMPACT_VALUES], positions_of(b->call, b->node, b->in), 1);
}

static wv_array *vjp(const wvi_pullback *p, int which) {
  const wvi_call call = p->call;
  wv_array *positions = positions_of(call, p->out, p->in);
  return wvi_scatter(call, WVI_SCATTER_SET, wvi_zeros_like(call, p->in[which]), positions, p->cotangent, 0,
                     WV_SCATTER_EXCLUSIVE);
}

const wvi_primitive wvi_compact_primitive = {
    .forms = {wvi_cpu_compact, wvi_gpu_compact},
    .rules = &(const wvi_rules){.vjp = vjp,
                                .jvp = wvi_linear_jvp,
                                .vmap = vmap,
                                .indices = 1 << WVI_COMPACT_MASK | 1 << WVI_COMPACT_COUNTS},
};
