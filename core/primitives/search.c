/* The descriptor of a search. Its result is integers, so it has no gradient rule. */
#include "backend/routines/search.h"

#include "core/transforms/rules.h"

/* One sorted row that serves all stays one. Otherwise each example brings its own rows. */
static wv_array *vmap(const wvi_batching *b) {
  const wvi_call call = b->call;
  const int64_t own_rows = wv_dim(b->in[0], -2);
  const bool is_shared = !wvi_is_batched(b, 0) && own_rows == 1;
  const int64_t rows = is_shared ? 1 : b->size * own_rows;
  wv_array *values = wvi_batched_input(b, 1);
  const int64_t shape[] = {rows, values->size / rows};
  wv_array *const in[] = {
      is_shared ? b->in[0]
                : wvi_reshape(call, wvi_batched_input(b, 0), 2, (int64_t[]){rows, wv_dim(b->in[0], -1)}),
      wvi_reshape(call, values, 2, shape)};
  return wvi_routine_node(call, &wvi_search_primitive, 0,
                          wvi_params_copy(b->node->params, sizeof(wvi_search_params)), WV_INT64, 2, shape, in,
                          2);
}

const wvi_primitive wvi_search_primitive = {
    .forms = {wvi_cpu_search, wvi_gpu_search},
    .rules = &(const wvi_rules){.vmap = vmap},
};
