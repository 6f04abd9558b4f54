/* The batches of the nodes that are not routines, and what the routines' rules are built from. */
#include "core/combining.h"
#include "core/ops/matmul.h"
#include "core/transforms/custom.h"
#include "core/transforms/decompose.h"
#include "core/transforms/rebuild.h"
#include "core/transforms/vmap.h"

/* A kernel holds a fold by an operator whose axes make up to this many runs: see fold_by.c. */
#define MOST_COMBINED_AXES 8

static wvi_growth growth_of(const wvi_batching *b) { return (wvi_growth){b->size, false}; }

static wv_array *with_first_axis(wvi_call call, wv_array *a, int64_t size) {
  WVI_REQUIRE(call, wvi_rank_check(a->rank + 1));
  wvi_region own, region = {.rank = a->rank + 1, .shape = {size}};
  wvi_whole_region(a, &own);
  for (int d = 0; d < a->rank; d++)
    region.shape[1 + d] = own.shape[d], region.strides[1 + d] = own.strides[d];
  return wvi_view(call, a, &region);
}

wv_array *wvi_batched_input(const wvi_batching *b, int i) {
  return wvi_is_batched(b, i) ? b->in[i] : with_first_axis(b->call, b->in[i], b->size);
}

wv_array *wvi_broadcastable_input(const wvi_batching *b, int i) {
  return wvi_is_batched(b, i) ? b->in[i] : with_first_axis(b->call, b->in[i], 1);
}

wv_array *wvi_leading_axis_vmap(const wvi_batching *b) {
  wv_array *in[WVI_MAX_ROUTINE_INPUTS];
  for (int i = 0; i < b->input_count; i++) in[i] = wvi_batched_input(b, i);
  return wvi_rebuild(b->call, b->node, in, b->input_count, growth_of(b));
}

wv_array *wvi_batched_routine(const wvi_batching *b, wvi_params *params, wv_array *const *in) {
  if (!params) return wvi_call_failed(b->call, WVI_NO_HOST_MEMORY());
  wv_array *out = wvi_rebuild(b->call, b->node, in, b->input_count, growth_of(b));
  if (wvi_is_error(out))
    wvi_params_release(params);
  else
    wvi_replace_params(out, params);
  return out;
}

wv_array *wvi_refuse_ragged(const wvi_batching *b) {
  return WVI_REFUSE(b->call, WV_ERR_ARGUMENT, "the shape that %s gives depends on an example's values",
                    wvi_op_name(b->node));
}

/* An operand that broadcasts against the batch of a map as it did against the map. */
static wv_array *aligned_operand(const wvi_batching *b, int i) {
  wv_array *a = b->in[i];
  const int rank = b->node->rank + 1, added = rank - a->rank;
  if (!wvi_is_batched(b, i) || !added) return a;
  int64_t shape[WV_MAX_DIMS] = {b->size};
  for (int d = 1; d < rank; d++) shape[d] = d <= added ? 1 : wvi_shape(a)[d - added];
  return wvi_reshape(b->call, a, rank, shape);
}

static wv_array *map_vmap(const wvi_batching *b) {
  wv_array *in[WVI_MAX_INPUTS];
  for (int i = 0; i < b->input_count; i++) in[i] = aligned_operand(b, i);
  return wvi_rebuild(b->call, b->node, in, b->input_count, growth_of(b));
}

/* The size along one of a product's last `rank` axes over which a factor's values differ. */
static int64_t extent(wv_array *a, int rank, int axis) {
  const int own = axis - (rank - a->rank);
  return own < 0 || (a->kind == WVI_NODE_VIEW && !wvi_view_strides(a)[own]) ? 1 : wvi_shape(a)[own];
}

/* A factor with all the axes of its product, less the repeats of a broadcast. */
static wv_array *compact_factor(wvi_call call, wv_array *a, int rank, bool keeps_first) {
  wvi_region own, region = {.rank = rank};
  wvi_whole_region(a, &own);
  for (int d = 0, added = rank - a->rank; d < rank; d++) {
    region.shape[d] = d == 0 && keeps_first ? own.shape[0] : extent(a, rank, d);
    region.strides[d] = d < added ? 0 : own.strides[d - added];
  }
  return wvi_view(call, a, &region);
}

static void append(wvi_axis_list *list, int axis) { list->at[list->count++] = axis; }

wv_array *wvi_batched_contraction(const wvi_batching *product, const wv_array *sum) {
  const wvi_call call = product->call;
  const wv_array *terms = product->node;
  const wv_dtype dtype = sum->dtype;
  if (sum->op != WVI_OP_SUM || terms->kind != WVI_NODE_MAP || terms->op != WVI_OP_MULTIPLY ||
      (product->batched != 1 && product->batched != 2) || !terms->size || terms->flags & WVI_STOPS_GRADIENT ||
      wvi_dtypes[dtype].kind != WVI_FLOAT || terms->operand_dtype != dtype || terms->dtype != dtype)
    return NULL;
  const int which = product->batched == 2, rank = terms->rank + 1;
  wv_array *vectors = aligned_operand(product, which), *matrix = product->in[1 - which];
  if (wvi_is_error(vectors)) return vectors;
  wvi_factor rows = {.kept = {1, {0}}}, columns = {0};
  for (int d = 1; d < rank; d++) {
    const int64_t size = wvi_shape(terms)[d - 1];
    const bool in_vectors = extent(vectors, rank, d) == size, in_matrix = extent(matrix, rank, d) == size;
    if (size == 1) continue;
    if (sum->axes >> (d - 1) & 1) {
      if (!in_vectors || !in_matrix) return NULL;
      append(&rows.summed, d), append(&columns.summed, d);
    } else {
      if (in_vectors || !in_matrix) return NULL;
      append(&columns.kept, d);
    }
  }
  if (!rows.summed.count || !columns.kept.count) return NULL;
  rows.array = compact_factor(call, vectors, rank, true);
  columns.array = compact_factor(call, matrix, rank, false);
  WVI_CHECK_INPUTS(call, rows.array, columns.array);
  return wvi_contract(call, &rows, &columns, dtype);
}

static wv_array *move_vmap(const wvi_batching *b) {
  const wv_array *node = b->node;
  if (wvi_has_role(node, WVI_SIZED_BY) && wvi_is_batched(b, 1)) return wvi_refuse_ragged(b);
  if (wvi_has_role(node, WVI_BATCHED_BY_RULE)) {
    if (b->batched >> 1) return wvi_user_vmap(b);
    return WVI_REFUSE(b->call, WV_ERR_ARGUMENT,
                      "the output of wv_custom_vmap depends on an example, but none of its inputs does");
  }
  /* A move that only diverts its gradient sends it to an array of its own shape. */
  if (node->flags & WVI_DIVERTS_GRADIENT && !wvi_has_user_vjp(node)) return wvi_leading_axis_vmap(b);
  wv_array *in[WVI_MAX_ROUTINE_INPUTS];
  for (int i = 0; i < b->input_count; i++) in[i] = i ? b->in[i] : wvi_batched_input(b, i);
  wv_array *out = wvi_rebuild(b->call, b->node, in, b->input_count, growth_of(b));
  return wvi_has_user_vjp(node) ? wvi_batch_user_vjp(b, out) : out;
}

static wv_array *through_decomposition(const wvi_batching *b) {
  wv_array *in[WVI_MAX_ROUTINE_INPUTS], *examples[WVI_MAX_ROUTINE_INPUTS], *batches[WVI_MAX_ROUTINE_INPUTS];
  size_t count = 0;
  for (int i = 0; i < b->input_count; i++) {
    in[i] = b->in[i];
    if (!wvi_is_batched(b, i)) continue;
    batches[count] = in[i];
    examples[count++] = in[i] = wvi_example_of(b->call, in[i]);
  }
  WVI_CHECK_LIST(b->call, examples, count);
  return wvi_vmap_of_new(b->call, wvi_decompose(b->call, b->node, in), examples, batches, count);
}

wv_array *wvi_node_vmap(const wvi_batching *b) {
  const wv_array *node = b->node;
  switch ((wvi_node_kind)node->kind) {
  case WVI_NODE_MAP: return map_vmap(b);
  case WVI_NODE_MOVE: return move_vmap(b);
  case WVI_NODE_COMPOSITE: return through_decomposition(b);
  case WVI_NODE_FOLD:
    return wvi_combines(node) && b->in[0]->rank > MOST_COMBINED_AXES ? through_decomposition(b)
                                                                     : wvi_leading_axis_vmap(b);
  case WVI_NODE_ROUTINE:
    if (wvi_rules_of(node)->vmap) return wvi_rules_of(node)->vmap(b);
    return WVI_REFUSE(b->call, WV_ERR_ARGUMENT, "%s has no batching rule; wv_custom_vmap can give it one",
                      wvi_op_name(node));
  default: return wvi_leading_axis_vmap(b);
  }
}
