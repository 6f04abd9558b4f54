/* The walk of wv_vmap. */
#include "core/transforms/vmap.h"

#include <inttypes.h>

#include "core/combining.h"
#include "core/transforms/rebuild.h"
#include "core/transforms/tape.h"

typedef struct {
  wv_array *batch; /* NULL if it is the same for all examples */
  bool is_example;
  bool is_needed; /* the results read it or its batch */
} entry;

typedef struct {
  wvi_call call;
  wvi_tape tape;
  entry *entries; /* for each record */
  int64_t size;
} batcher;

/* Nodes that the planner takes together must be batched together: the blocks of a concatenation, and a fold
 * by an operator with the input that identifies it. */
static bool is_tied(const wv_array *node, int which, const wvi_record *input) {
  if (wvi_combines(node)) return which == 0;
  return wvi_fills_gap(node) && which == 1 && input->input_count;
}

/* Goes back from the outputs. Returns NULL, or an error. */
static wv_array *find_needed(batcher *v) {
  for (int32_t at = v->tape.records.count - 1; at >= 0; at--) {
    const wvi_record *record = &v->tape.records.at[at];
    if (!v->entries[at].is_needed || v->entries[at].is_example) continue;
    if (record->is_overwritten && !(record->varies && record->input_count))
      return WVI_REFUSE(v->call, WV_ERR_ARGUMENT,
                        "an array of shape %s was updated in place when the outputs were computed. Call "
                        "wv_vmap before that",
                        WVI_SHAPE_TEXT(record->node));
    if (record->is_stored && !record->varies) continue;
    const bool skips_value = record->varies && wvi_has_role(record->node, WVI_BATCHED_BY_RULE);
    for (int i = skips_value; i < record->input_count; i++) {
      const int32_t input = wvi_input_place(&v->tape, record, i);
      v->entries[input].is_needed = true;
      if (record->varies && is_tied(record->node, i, &v->tape.records.at[input]))
        v->tape.records.at[input].varies = true;
    }
  }
  return NULL;
}

/* Returns NULL, or an error. */
static wv_array *check_cuts(const batcher *v) {
  for (int32_t at = 0; at < v->tape.records.count; at++) {
    const wvi_record *record = &v->tape.records.at[at];
    if (!v->entries[at].is_needed || v->entries[at].is_example || record->input_count) continue;
    if (record->severed)
      return WVI_REFUSE(
          v->call, WV_ERR_ARGUMENT,
          "an array of shape %s that may come from an example was computed and has outlived its "
          "scope, so its past is gone. Call wv_vmap before that, or keep the scope open",
          WVI_SHAPE_TEXT(record->node));
  }
  return NULL;
}

static wvi_batching batching_of(const batcher *v, const wvi_record *record, wv_array **in) {
  wvi_batching b = {v->call, record->node, in, record->input_count, 0, v->size};
  for (int i = 0; i < record->input_count; i++) {
    const int32_t input = wvi_input_place(&v->tape, record, i);
    in[i] = v->entries[input].batch ? v->entries[input].batch : v->tape.records.at[input].node;
    b.batched |= (uint32_t)(v->entries[input].batch != NULL) << i;
  }
  return b;
}

/* The same array for every example. */
static wv_array *repeated(const batcher *v, wv_array *a) {
  return wvi_batched_input(&(wvi_batching){v->call, a, &a, 1, 0, v->size}, 0);
}

static wv_array *apply_rule(const batcher *v, const wvi_record *record) {
  wv_array *node = record->node, *in[WVI_MAX_ROUTINE_INPUTS];
  if (!record->input_count) return repeated(v, node);
  const int32_t first = wvi_input_place(&v->tape, record, 0);
  if (node->kind == WVI_NODE_OUTPUT) return wvi_output(v->call, v->entries[first].batch, node->output_number);
  if (node->kind == WVI_NODE_FOLD && !v->entries[first].is_example) {
    const wvi_batching product = batching_of(v, &v->tape.records.at[first], in);
    wv_array *contracted = wvi_batched_contraction(&product, node);
    if (contracted) return contracted;
  }
  const wvi_batching b = batching_of(v, record, in);
  return wvi_node_vmap(&b);
}

static wv_array *batch_of(const batcher *v, const wvi_record *record) {
  const wvi_call call = v->call;
  const wv_array *node = record->node;
  wv_dims shape = {node->rank + 1, {v->size}};
  WVI_REQUIRE(call, wvi_rank_check(shape.n));
  for (int d = 0; d < node->rank; d++) shape.at[1 + d] = wvi_shape(node)[d];
  wvi_scope_move(call.scope, node->device);
  const bool nested = wvi_scope_differentiate(call.scope, node->training == WVI_GRADIENT);
  wv_array *out = apply_rule(v, record);
  if (!wvi_is_error(out) && !node->output_count) out = wvi_in_shape(call, out, shape.n, shape.at);
  if (!wvi_is_error(out) && node->flags & ~out->flags & WVI_STOPS_GRADIENT)
    out = wv_stop_gradient(call.scope, out);
  (void)wvi_scope_differentiate(call.scope, nested);
  return out;
}

/* Returns NULL, or an error. */
static wv_array *walk(batcher *v) {
  int32_t *order = wvi_varying_in_order(&v->tape);
  if (!order) return wvi_call_failed(v->call, WVI_NO_HOST_MEMORY());
  wvi_device *device = wvi_scope_device(v->call.scope);
  wv_array *error = NULL;
  for (const int32_t *place = order; !error && *place != WVI_NONE; place++) {
    entry *e = &v->entries[*place];
    if (!e->is_needed || e->is_example) continue;
    e->batch = batch_of(v, &v->tape.records.at[*place]);
    if (wvi_is_error(e->batch)) error = e->batch;
  }
  wvi_scope_move(v->call.scope, device);
  free(order);
  return error;
}

/* Returns NULL, or an error. */
static wv_array *start(batcher *v, const wvi_tape_ends *ends, wv_array *const *batches) {
  if (wvi_tape_record(&v->tape, ends)) v->entries = calloc((size_t)v->tape.records.count, sizeof *v->entries);
  if (!v->entries) return wvi_call_failed(v->call, WVI_NO_HOST_MEMORY());
  const int32_t *places = v->tape.edges.at;
  for (size_t i = 0; i < ends->count; i++) {
    if (places[ends->output_count + i] == WVI_NONE) continue;
    entry *e = &v->entries[places[ends->output_count + i]];
    if (e->is_example) return WVI_REFUSE(v->call, WV_ERR_ARGUMENT, "examples[%zu] is in the list twice", i);
    *e = (entry){.batch = batches[i], .is_example = true};
  }
  for (size_t i = 0; i < ends->output_count; i++) v->entries[places[i]].is_needed = true;
  wv_array *error = find_needed(v);
  return error || ends->since ? error : check_cuts(v);
}

/* Of checked arguments, with an output or more. Returns NULL, or an error. */
static wv_array *batch_all(wvi_call call, const wvi_tape_ends *ends, wv_array *const *batches,
                           wv_array **results) {
  batcher v = {.call = call, .size = wvi_shape(batches[0])[0]};
  wv_array *error = start(&v, ends, batches);
  if (!error && v.size) error = walk(&v);
  for (size_t i = 0; i < ends->output_count && !error; i++) {
    wv_array *batch = v.entries[v.tape.edges.at[i]].batch;
    results[i] = batch ? wv_to_device(call.scope, batch) : repeated(&v, ends->outputs[i]);
    if (wvi_is_error(results[i])) error = results[i];
  }
  free(v.entries);
  wvi_tape_free(&v.tape);
  return error;
}

wv_array *wvi_example_of(wvi_call call, const wv_array *batch) {
  return wvi_node(call.scope, WVI_NODE_PLACEHOLDER, batch->dtype, batch->rank - 1, wvi_shape(batch) + 1, NULL,
                  0);
}

wv_array *wvi_vmap_of_new(wvi_call call, wv_array *output, wv_array *const *examples,
                          wv_array *const *batches, size_t count) {
  WVI_CHECK_INPUTS(call, output);
  const wvi_tape_ends ends = wvi_ends_of_new(&output, 1, examples, count);
  wv_array *result = NULL, *error = batch_all(call, &ends, batches, &result);
  return error ? error : result;
}

/* Returns NULL, or an error. */
static wv_array *check_pair(wvi_call call, size_t i, const wv_array *example, wv_array *const *batches) {
  const wv_array *batch = batches[i];
  if (!wvi_is_batch_of(batch, example))
    return WVI_REFUSE(call, WV_ERR_SHAPE,
                      "batches[%zu] has shape %s, which is not a first axis and then its example's %s", i,
                      WVI_SHAPE_TEXT(batch), WVI_SHAPE_TEXT(example));
  if (wvi_shape(batch)[0] != wvi_shape(batches[0])[0])
    return WVI_REFUSE(call, WV_ERR_SHAPE,
                      "batches[%zu] has %" PRId64 " examples, but batches[0] has %" PRId64, i,
                      wvi_shape(batch)[0], wvi_shape(batches[0])[0]);
  if (batch->dtype != example->dtype)
    return WVI_REFUSE(call, WV_ERR_DTYPE, "batches[%zu] is %s, but its example is %s", i,
                      wv_dtype_name(batch->dtype), wv_dtype_name(example->dtype));
  /* The host works out what follows from a weak scalar, or from a random key that is a constant. */
  if (example->unrounded ||
      (example->kind == WVI_NODE_CONSTANT && !example->rank && example->dtype == WV_UINT64))
    return WVI_REFUSE(call, WV_ERR_ARGUMENT,
                      "examples[%zu] is a number whose value the ops have already used. Take the example "
                      "from its batch, as by wv_index(s, batch, \"0\")",
                      i);
  return NULL;
}

static wv_array *vmap(wvi_call call, const wvi_tape_ends *ends, wv_array *const *batches,
                      wv_array **results) {
  WVI_CHECK_SCOPE(call);
  if (!ends->count) return WVI_REFUSE(call, WV_ERR_ARGUMENT, "there are no examples");
  if (!ends->wrt || !batches || (ends->output_count && (!ends->outputs || !results)))
    return WVI_REFUSE(call, WV_ERR_ARGUMENT, "a list is NULL");
  WVI_CHECK_LIST(call, ends->outputs, ends->output_count);
  WVI_CHECK_LIST(call, ends->wrt, ends->count);
  WVI_CHECK_LIST(call, batches, ends->count);
  wv_array *error = NULL;
  for (size_t i = 0; i < ends->count && !error; i++) error = check_pair(call, i, ends->wrt[i], batches);
  if (error || !ends->output_count) return error;
  const size_t first_made = wvi_scope_size(call.scope);
  error = batch_all(call, ends, batches, results);
  for (size_t i = 0; i < ends->count && !error; i++)
    if (ends->wrt[i]->has_emptied)
      error = WVI_REFUSE(call, WV_ERR_ARGUMENT,
                         "an op such as wv_argwhere has made an empty array from examples[%zu], so a shape "
                         "depends on an example's values",
                         i);
  if (!error) wvi_scope_trim(call.scope, first_made, results, ends->output_count);
  return error;
}

wv_status wv_vmap(wv_scope *s, wv_array *const *outputs, size_t output_count, wv_array *const *examples,
                  wv_array *const *batches, size_t count, wv_array **results) {
  const wvi_tape_ends ends = {outputs, output_count, examples, count, count == 1, 0, WVI_THROUGH_ALL};
  return wvi_report_list(vmap((wvi_call){s, "vmap"}, &ends, batches, results), output_count, results);
}
