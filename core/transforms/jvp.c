/* Forward-mode differentiation. A walk back finds the nodes that the outputs depend on smoothly, with a
 * gradient's errors, and a walk forward gives those their tangents. */
#include "core/transforms/backward.h"
#include "core/transforms/custom.h"
#include "core/transforms/decompose.h"
#include "core/transforms/rebuild.h"

typedef struct {
  wvi_backward back;
  wv_array **tangents; /* for each record, in its shape and dtype; NULL for zeros */
} forward;

wv_array *wvi_linear_jvp(const wvi_pushforward *p) {
  const wvi_pullback *at = &p->at;
  wv_array *in[WVI_MAX_ROUTINE_INPUTS];
  for (int i = 0; i < at->input_count; i++) {
    const bool is_index = wvi_rules_of(at->out)->indices >> i & 1;
    in[i] = is_index ? at->in[i] : p->tangents[i] ? p->tangents[i] : wvi_zeros_like(at->call, at->in[i]);
  }
  return wvi_rebuild(at->call, at->out, in, at->input_count, WVI_SAME_SHAPE);
}

wv_array *wvi_transposed_jvp(const wvi_pushforward *p) {
  wv_array *shared = NULL;
  wvi_pullback at = p->at;
  at.shared = &shared;
  at.cotangent = wvi_zeros_like(at.call, at.out);
  WVI_CHECK_INPUTS(at.call, at.cotangent);
  wv_array *shares[WVI_MAX_ROUTINE_INPUTS], *tangents[WVI_MAX_ROUTINE_INPUTS];
  size_t count = 0;
  for (int i = wvi_first_differentiated(at.out); i < at.input_count; i++) {
    shares[count] = p->tangents[i] ? wvi_cotangent_of_input(&at, i, NULL) : NULL;
    if (shares[count]) tangents[count++] = p->tangents[i];
  }
  WVI_CHECK_LIST(at.call, shares, count);
  const wvi_tape_ends ends = wvi_ends_of_new(shares, count, &at.cotangent, 1);
  wvi_backward b = {.call = at.call};
  wv_array *error = wvi_walk_back(&b, &ends, tangents);
  wv_array *tangent = error ? error : wvi_adjoint_of_wrt(&b, 0).cotangent;
  wvi_backward_free(&b);
  return tangent;
}

static wv_array *push_forward(wvi_call call, const wvi_tape_ends *ends, wv_array *const *tangents,
                              wv_array **results);

static wv_array *through_decomposition(const wvi_pushforward *p) {
  wv_array *wrt[WVI_MAX_ROUTINE_INPUTS], *tangents[WVI_MAX_ROUTINE_INPUTS], *result = NULL;
  uint32_t varying = 0;
  size_t count = 0;
  for (int i = 0; i < p->at.input_count; i++) {
    if (p->tangents[i]) tangents[count++] = p->tangents[i];
    varying |= (uint32_t)(p->tangents[i] != NULL) << i;
  }
  wv_array *value = wvi_decompose_on_copies(&p->at, varying, wrt);
  WVI_CHECK_INPUTS(p->at.call, value);
  const wvi_tape_ends ends = wvi_ends_of_new(&value, 1, wrt, count);
  wv_array *error = push_forward(p->at.call, &ends, tangents, &result);
  return error ? error : result;
}

/* The tangent is a checkpoint too, of the inputs and their tangents, if one can hold them all. */
static wv_array *checkpoint_jvp(const wvi_pushforward *p) {
  wv_array *inputs[2 * WVI_MAX_ROUTINE_INPUTS];
  size_t count = 0;
  for (int i = 1; i < p->at.input_count; i++) {
    inputs[count++] = p->at.in[i];
    if (p->tangents[i]) inputs[count++] = p->tangents[i];
  }
  if (count >= WVI_MAX_ROUTINE_INPUTS) return p->tangents[0];
  return wv_checkpoint(p->at.call.scope, p->tangents[0], inputs, count);
}

static wv_array *move_jvp(const wvi_pushforward *p) {
  const wv_array *node = p->at.out;
  if (wvi_has_user_vjp(node)) return wvi_transposed_jvp(p);
  wv_array *tangent = p->tangents[wvi_first_differentiated(node)];
  if (tangent && wvi_has_role(node, WVI_CHECKPOINT)) return checkpoint_jvp(p);
  return tangent && wvi_has_role(node, WVI_BARRIER) ? wvi_barrier(p->at.call, tangent) : tangent;
}

static wv_array *apply_rule(const wvi_pushforward *p) {
  const wv_array *node = p->at.out;
  if (wvi_decomposed_parts(node)) return through_decomposition(p);
  switch ((wvi_node_kind)node->kind) {
  case WVI_NODE_MAP: return wvi_map_jvp(p);
  case WVI_NODE_FOLD: return wvi_fold_jvp(p);
  case WVI_NODE_MOVE: return move_jvp(p);
  case WVI_NODE_VIEW:
  case WVI_NODE_UPDATE: return wvi_linear_jvp(p);
  case WVI_NODE_REINTERPRET:
    return wvi_keeps_numbers(node, p->at.in[0]) ? wvi_linear_jvp(p) : wvi_no_rule(p->at.call, "view");
  case WVI_NODE_ROUTINE:
  case WVI_NODE_OUTPUT: return (wvi_rules_of(node)->jvp ? wvi_rules_of(node)->jvp : wvi_transposed_jvp)(p);
  default: return p->tangents[0];
  }
}

/* Adds a term to a record's tangent. Returns NULL, or an error. */
static wv_array *add_term(forward *f, int32_t place, wv_array *term) {
  const wvi_call call = f->back.call;
  const wv_array *node = f->back.tape.records.at[place].node;
  if (!term || !node->size) return NULL;
  wv_array *t = wvi_cast(call, wvi_accumulate(call, f->tangents[place], term), node->dtype);
  if (!wvi_is_error(t) && !wvi_has_shape(t, node->rank, wvi_shape(node)))
    t = wvi_broadcast(call, t, node->rank, wvi_shape(node));
  f->tangents[place] = t;
  return wvi_is_error(t) ? t : NULL;
}

/* Returns NULL, or an error. */
static wv_array *step_forward(forward *f, int32_t place) {
  const wvi_tape *tape = &f->back.tape;
  const wvi_record *record = &tape->records.at[place];
  wv_array *node = record->node, *in[WVI_MAX_ROUTINE_INPUTS], *tangents[WVI_MAX_ROUTINE_INPUTS];
  if (f->back.adjoints[place].how != WVI_SMOOTH || !node->size || !record->input_count ||
      node->flags & WVI_STOPS_GRADIENT)
    return NULL;
  wvi_pushforward p = {{.call = f->back.call, .out = node, .in = in}, tangents};
  if (node->kind == WVI_NODE_OUTPUT) {
    record = &tape->records.at[wvi_input_place(tape, record, 0)];
    p.at.routine = record->node;
  }
  bool has_tangent = wvi_fills_gap(node);
  p.at.input_count = record->input_count;
  for (int i = 0; i < record->input_count; i++) {
    in[i] = tape->records.at[wvi_input_place(tape, record, i)].node;
    tangents[i] = f->tangents[wvi_input_place(tape, record, i)];
    has_tangent |= tangents[i] != NULL;
  }
  wvi_scope_move(p.at.call.scope, node->device);
  return has_tangent ? add_term(f, place, apply_rule(&p)) : NULL;
}

/* The constant blocks at the start of a concatenation get tangents too, of zeros. */
static void include_earlier_blocks(wvi_backward *b) {
  for (int32_t at = b->tape.records.count - 1; at >= 0; at--) {
    const wvi_record *record = &b->tape.records.at[at];
    if (b->adjoints[at].how != WVI_SMOOTH || !wvi_fills_gap(record->node) || record->input_count < 2)
      continue;
    const int32_t earlier = wvi_input_place(&b->tape, record, 1);
    b->tape.records.at[earlier].varies |= record->varies;
    b->adjoints[earlier].how = WVI_SMOOTH;
  }
}

/* Returns NULL, or an error. */
static wv_array *walk_forward(forward *f, wv_array *const *tangents) {
  include_earlier_blocks(&f->back);
  const wvi_call call = f->back.call;
  const wvi_tape_ends *ends = f->back.ends;
  int32_t *order = wvi_varying_in_order(&f->back.tape);
  f->tangents = order ? wvi_array_list_new((size_t)f->back.tape.records.count) : NULL;
  wv_array *error = f->tangents ? NULL : wvi_call_failed(call, WVI_NO_HOST_MEMORY());
  for (size_t i = 0; f->tangents && i < ends->count && !error; i++) {
    const int32_t place = f->back.tape.edges.at[ends->output_count + i];
    if (place != WVI_NONE) error = add_term(f, place, tangents[i]);
  }
  wvi_device *device = wvi_scope_device(call.scope);
  for (const int32_t *place = order; f->tangents && !error && *place != WVI_NONE; place++)
    error = step_forward(f, *place);
  wvi_scope_move(call.scope, device);
  free(order);
  return error;
}

/* A result is NULL for zeros. A caller's wrts must each be reached. Returns NULL, or an error. */
static wv_array *push_forward(wvi_call call, const wvi_tape_ends *ends, wv_array *const *tangents,
                              wv_array **results) {
  forward f = {.back = {.call = call}};
  wv_array *error = wvi_walk_back(&f.back, ends, NULL);
  for (size_t i = 0; i < ends->count && !ends->since && !error; i++) error = wvi_check_reached(&f.back, i);
  if (!error) error = walk_forward(&f, tangents);
  for (size_t i = 0; f.tangents && i < ends->output_count && !error; i++)
    results[i] = f.tangents[f.back.tape.edges.at[i]];
  free((void *)f.tangents);
  wvi_backward_free(&f.back);
  return error;
}

static wv_array *jvp(wvi_call call, const wvi_tape_ends *ends, wv_array *const *tangents,
                     wv_array **results) {
  const size_t count = ends->output_count;
  wv_array *error = wvi_check_inexact(call, "outputs", ends->outputs, count);
  if (!error) error = wvi_check_inexact(call, "wrt", ends->wrt, ends->count);
  if (!error) error = wvi_check_shaped_like(call, "tangents", tangents, "wrt", ends->wrt, ends->count);
  if (error || !count) return error;
  if (!results) return WVI_REFUSE(call, WV_ERR_ARGUMENT, "results is NULL");
  /* The caller's list may be that of the outputs. */
  wv_array **found = wvi_array_list_new(count);
  if (!found) return wvi_call_failed(call, WVI_NO_HOST_MEMORY());
  const size_t first_made = wvi_scope_size(call.scope);
  const bool nested = wvi_scope_differentiate(call.scope, true);
  error = push_forward(call, ends, tangents, found);
  for (size_t i = 0; i < count && !error; i++) {
    results[i] = found[i] ? wv_to_device(call.scope, found[i]) : wvi_zeros_like(call, ends->outputs[i]);
    if (wvi_is_error(results[i])) error = results[i];
  }
  (void)wvi_scope_differentiate(call.scope, nested);
  if (!error) wvi_scope_trim(call.scope, first_made, results, count);
  free((void *)found);
  return error;
}

wv_status wv_jvp(wv_scope *s, wv_array *const *outputs, size_t output_count, wv_array *const *wrt,
                 wv_array *const *tangents, size_t count, wv_array **results) {
  const wvi_tape_ends ends = {outputs, output_count, wrt, count, count == 1, 0, WVI_TO_EARLIER_STEPS};
  return wvi_report_list(jvp((wvi_call){s, "jvp"}, &ends, tangents, results), output_count, results);
}
