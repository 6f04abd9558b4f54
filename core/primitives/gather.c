/* The descriptor of a gather. */
#include "backend/routines/gather.h"

#include "core/ops/index.h"
#include "core/transforms/rules.h"

static int axis_of(const wvi_params *params) { return ((const wvi_gather_params *)params)->axis; }

static wv_array *add_vjp(const wvi_pullback *p, wv_array *so_far) {
  const int axis = axis_of(p->out->params);
  return wvi_scatter(p->call, WVI_SCATTER_ADD, so_far ? so_far : wvi_zeros_like(p->call, p->in[0]), p->in[1],
                     p->cotangent, axis, WV_SCATTER_SHARED);
}

static wv_array *vmap(const wvi_batching *b) {
  wvi_gather_params *params = wvi_params_copy(b->node->params, sizeof *params);
  if (params) params->axis++;
  wv_array *const in[] = {wvi_broadcastable_input(b, 0), wvi_broadcastable_input(b, 1)};
  return wvi_batched_routine(b, (wvi_params *)params, in);
}

const wvi_primitive wvi_gather_primitive = {
    .forms = {wvi_cpu_gather, wvi_gpu_gather},
    .rules = &(const wvi_rules){.add_vjp = add_vjp, .jvp = wvi_linear_jvp, .vmap = vmap, .indices = 1 << 1},
    .checks_indices = true,
    .load_axis = axis_of,
    .sparse = {.table = 0, .moved = WVI_OUTPUT},
};
