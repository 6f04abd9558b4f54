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

const wvi_primitive wvi_gather_primitive = {
    .forms = {wvi_cpu_gather, wvi_gpu_gather},
    .rules = &(const wvi_rules){.add_vjp = add_vjp, .indices = 1 << 1},
    .checks_indices = true,
    .load_axis = axis_of,
    .sparse = {.table = 0, .moved = WVI_OUTPUT},
};
