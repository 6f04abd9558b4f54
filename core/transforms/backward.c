#include "core/transforms/backward.h"

#include <stdio.h>
#include <stdlib.h>

#include "core/history.h"
#include "core/transforms/decompose.h"

const char *wvi_op_name(const wv_array *node) {
  if (node->has_params) return node->params->name;
  if (node->kind == WVI_NODE_REINTERPRET) return "view";
  return node->op == WVI_OP_CAST ? "astype" : wvi_ops[node->op].name;
}

wv_array *wvi_no_rule(wvi_call call, const char *op) {
  return WVI_REFUSE(call, WV_ERR_ARGUMENT, "%s has no gradient rule; wv_custom_vjp can give it one", op);
}

wv_array *wvi_fit_cotangent(wvi_call call, wv_array *g, const wv_array *input) {
  WVI_CHECK_INPUTS(call, g);
  wvi_reduction over = {.keepdims = g->rank == input->rank, .count = g->size / input->size};
  for (int d = 0, own = input->rank - g->rank; d < g->rank; d++, own++)
    if (own < 0 || wvi_shape(input)[own] != wvi_shape(g)[d]) over.mask |= 1U << d;
  if (over.count > 1) g = wvi_fold(call, WVI_OP_SUM, wvi_floating(g->dtype), g, over);
  if (g->rank != input->rank) g = wvi_reshape(call, g, input->rank, wvi_shape(input));
  return g->dtype == input->dtype ? g : wvi_cast(call, g, wvi_working(input->dtype));
}

static wv_array *apply_rule(const wvi_pullback *p, int which) {
  switch ((wvi_node_kind)p->out->kind) {
  case WVI_NODE_MAP: return wvi_map_rule(p, which);
  case WVI_NODE_FOLD: return wvi_fold_rule(p, which);
  case WVI_NODE_UPDATE: return wvi_update_rule(p, which);
  case WVI_NODE_REINTERPRET: return wvi_reinterpret_rule(p, which);
  case WVI_NODE_ROUTINE:
  case WVI_NODE_OUTPUT:
    return wvi_rules_of(p->out)->vjp ? wvi_rules_of(p->out)->vjp(p, which)
                                     : wvi_no_rule(p->call, wvi_op_name(p->out));
  case WVI_NODE_MOVE: return wvi_has_user_vjp(p->out) ? wvi_user_rule(p, which) : p->cotangent;
  default: return p->cotangent;
  }
}

/* Integers that only choose among floats, as a condition or as indices do, leave the result flat. */
static bool chooses(const wv_array *node, int which) {
  if (node->kind == WVI_NODE_MAP) return node->op == WVI_OP_WHERE && which == 0;
  return node->kind == WVI_NODE_MOVE || wvi_rules_of(node)->indices >> which & 1;
}

static void reach_by(wvi_adjoint *to, wvi_reach how, const wv_array *rounds) {
  if (how > to->how) *to = (wvi_adjoint){.how = how, .rounds = rounds};
}

wv_array *wvi_cotangent_of_input(const wvi_pullback *p, int which, wv_array *so_far) {
  if (so_far) so_far = wvi_cast(p->call, so_far, wvi_working(so_far->dtype));
  if (p->out->kind == WVI_NODE_VIEW) return wvi_view_rule(p, so_far);
  if (wvi_rules_of(p->out)->add_vjp) return wvi_rules_of(p->out)->add_vjp(p, so_far);
  wv_array *g = apply_rule(p, which);
  return g ? wvi_accumulate(p->call, so_far, wvi_fit_cotangent(p->call, g, p->in[which])) : NULL;
}

/* Gives an input its share of a cotangent. Returns NULL, or an error. */
static wv_array *pull_back(const wvi_pullback *p, int which, wvi_adjoint *to) {
  const wv_array *input = p->in[which];
  if (!wvi_is_inexact(input->dtype)) {
    reach_by(to, chooses(p->out, which) ? WVI_FLAT : WVI_BY_INTEGERS, NULL);
    return NULL;
  }
  if (!p->cotangent) {
    reach_by(to, input->size && wvi_passes_gradient(p->out, which) ? WVI_SMOOTH : WVI_FLAT, NULL);
    return NULL;
  }
  wv_array *g = input->size ? wvi_cotangent_of_input(p, which, to->cotangent) : NULL;
  reach_by(to, g ? WVI_SMOOTH : WVI_FLAT, NULL);
  if (g) to->cotangent = g;
  return g && wvi_is_error(g) ? g : NULL;
}

static int32_t input_place(const wvi_backward *b, const wvi_record *record, int which) {
  return wvi_input_place(&b->tape, record, which);
}

static const wvi_record *input_record(const wvi_backward *b, const wvi_record *record, int which) {
  return &b->tape.records.at[input_place(b, record, which)];
}

static wvi_adjoint *input_adjoint(const wvi_backward *b, const wvi_record *record, int which) {
  return &b->adjoints[input_place(b, record, which)];
}

/* The end of the inputs that a gradient goes to. */
static int end_of_differentiated(const wvi_record *record) {
  const bool only_first = record->node->kind == WVI_NODE_MOVE && !wvi_first_differentiated(record->node);
  return only_first && record->input_count ? 1 : record->input_count;
}

void wvi_backward_free(wvi_backward *b) {
  free(b->adjoints);
  free(b->recomputed);
  wvi_tape_free(&b->tape);
}

wvi_adjoint wvi_adjoint_of_wrt(const wvi_backward *b, size_t index) {
  const int32_t place = b->tape.edges.at[b->ends->output_count + index];
  return place == WVI_NONE ? (wvi_adjoint){WVI_UNSEEN, NULL, NULL} : b->adjoints[place];
}

/* Differentiates a node's decomposition, back to copies of the inputs. That has no such node in it, so walks
 * nest once at most. Returns NULL, or an error. */
static wv_array *through_decomposition(wvi_backward *b, const wvi_record *record, const wvi_pullback *p) {
  const wvi_call call = b->call;
  wv_array *wrt[WVI_MAX_ROUTINE_INPUTS];
  uint32_t varying = 0;
  for (int i = 0; i < record->input_count; i++) varying |= (uint32_t)input_record(b, record, i)->varies << i;
  wv_array *value = wvi_decompose_on_copies(p, varying, wrt);
  WVI_CHECK_INPUTS(call, value);
  const wvi_tape_ends ends = wvi_ends_of_new(&value, 1, wrt, (size_t)__builtin_popcount(varying));
  wvi_backward inner = {.call = call};
  wv_array *error = wvi_walk_back(&inner, &ends, &p->cotangent);
  for (int i = 0, index = 0; i < record->input_count && !error; i++) {
    if (!(varying >> i & 1)) continue;
    const wvi_adjoint found = wvi_adjoint_of_wrt(&inner, (size_t)index++);
    wvi_adjoint *to = input_adjoint(b, record, i);
    reach_by(to, found.how == WVI_UNSEEN ? WVI_FLAT : found.how, found.rounds);
    if (found.how != WVI_SMOOTH) continue;
    to->cotangent = wvi_accumulate(call, to->cotangent, found.cotangent);
    if (wvi_is_error(to->cotangent)) error = to->cotangent;
  }
  wvi_backward_free(&inner);
  return error;
}

typedef struct {
  char text[160];
} short_text;

static short_text wrt_text(const wvi_backward *b, size_t index) {
  short_text out;
  if (b->named)
    (void)snprintf(out.text, sizeof out.text, "'%.150s'", wv_dict_name(b->named, index));
  else
    (void)snprintf(out.text, sizeof out.text, "wrt[%zu]", index);
  return out;
}

static wv_array *refuse_cut(const wvi_backward *b, const wv_array *cut) {
  size_t index = 0;
  while (index + 1 < b->ends->count && !wvi_was_made_from(cut, b->ends->wrt[index])) index++;
  return WVI_REFUSE(b->call, WV_ERR_ARGUMENT,
                    "the way to %s leads through an array of shape %s that was computed and has outlived its "
                    "scope, so its past is gone. Keep that scope open, or make the array a constant with "
                    "wv_stop_gradient",
                    wrt_text(b, index).text, WVI_SHAPE_TEXT(cut));
}

/* What a rule reads for a record. Behind a checkpoint that is a copy. */
static wv_array *value_at(const wvi_backward *b, int32_t place, bool as_input) {
  wv_array *node = b->tape.records.at[place].node;
  return b->recomputed ? wvi_recomputed_value(&b->recomputed[place], node, as_input) : node;
}

/* The gradient of a weight is stored as soon as its layer has been computed again. If it were fused with its
 * reader, the layer's values would have to last until that ran. Returns NULL, or an error. */
static wv_array *store_outgoing(wvi_backward *b, const wvi_record *record) {
  for (int i = 0; i < record->input_count; i++) {
    const wvi_recomputed *input = &b->recomputed[input_place(b, record, i)];
    wv_array **g = &input_adjoint(b, record, i)->cotangent;
    if (!*g || input->copy || (input->barrier && input_record(b, record, i)->input_count)) continue;
    *g = wvi_barrier(b->call, *g);
    if (wvi_is_error(*g)) return *g;
  }
  return NULL;
}

static wv_array *enter_checkpoint(wvi_backward *b, int32_t place) {
  if (!b->recomputed) b->recomputed = calloc((size_t)b->tape.records.count, sizeof *b->recomputed);
  if (!b->recomputed) return wvi_call_failed(b->call, WVI_NO_HOST_MEMORY());
  return wvi_recompute(b->call, &b->tape, place, b->recomputed);
}

/* Passes a node's cotangent to its inputs, or without one, just notes how they are reached. Returns NULL, or
 * an error. */
static wv_array *pass_cotangent(wvi_backward *b, int32_t place, wv_array *cotangent) {
  const wvi_record *record = &b->tape.records.at[place];
  wv_array *node = record->node, *in[WVI_MAX_ROUTINE_INPUTS], *error = NULL, *shared = NULL;
  wvi_pullback p = {.call = b->call, .out = value_at(b, place, false), .in = in, .shared = &shared};
  if (node->kind == WVI_NODE_OUTPUT) {
    p.routine = value_at(b, input_place(b, record, 0), false);
    record = input_record(b, record, 0);
  }
  if (node->kind == WVI_NODE_REINTERPRET && !wvi_is_inexact(input_record(b, record, 0)->node->dtype))
    return wvi_no_rule(b->call, "view");
  p.input_count = record->input_count;
  for (int i = 0; i < record->input_count; i++) in[i] = value_at(b, input_place(b, record, i), true);
  wvi_scope_move(b->call.scope, node->device);
  if (cotangent) {
    p.cotangent = wvi_cast(b->call, cotangent, node->dtype);
    WVI_CHECK_INPUTS(b->call, p.cotangent);
  }
  if (cotangent && wvi_decomposed_parts(node)) {
    error = through_decomposition(b, record, &p);
  } else {
    for (int i = wvi_first_differentiated(node); i < end_of_differentiated(record) && !error; i++)
      if (input_record(b, record, i)->varies) error = pull_back(&p, i, input_adjoint(b, record, i));
  }
  if (error || !cotangent) return error;
  if (wvi_has_role(node, WVI_CHECKPOINT)) return enter_checkpoint(b, place);
  return b->recomputed && b->recomputed[place].copy ? store_outgoing(b, record) : NULL;
}

/* Passes on what has reached a node. Returns NULL, or an error. */
static wv_array *step_back(wvi_backward *b, int32_t place) {
  const wvi_record *record = &b->tape.records.at[place];
  const wv_array *node = record->node;
  wvi_adjoint from = b->adjoints[place];
  if (from.how == WVI_UNSEEN) return NULL;
  const int first = wvi_first_differentiated(node), end = end_of_differentiated(record);
  bool goes_on = record->severed;
  for (int i = first; i < end; i++) goes_on |= input_record(b, record, i)->varies;
  if (!goes_on) return NULL;
  if (node->flags & WVI_STOPS_GRADIENT || (from.how == WVI_SMOOTH && !node->size)) from.how = WVI_FLAT;
  if (from.how == WVI_SMOOTH && record->severed) return refuse_cut(b, node);
  if (from.how == WVI_SMOOTH) return pass_cotangent(b, place, from.cotangent);
  for (int i = first; i < end; i++)
    reach_by(input_adjoint(b, record, i), from.how, wvi_is_inexact(node->dtype) ? from.rounds : node);
  return NULL;
}

wv_array *wvi_walk_back(wvi_backward *b, const wvi_tape_ends *ends, wv_array *const *cotangents) {
  b->ends = ends;
  if (wvi_tape_record(&b->tape, ends))
    b->adjoints = calloc((size_t)b->tape.records.count + 1, sizeof *b->adjoints);
  if (!b->adjoints) return wvi_call_failed(b->call, WVI_NO_HOST_MEMORY());
  for (size_t i = 0; i < ends->output_count; i++) {
    wvi_adjoint *seed = &b->adjoints[b->tape.edges.at[i]];
    seed->how = WVI_SMOOTH;
    if (!cotangents) continue;
    wv_array *g = wvi_cast(b->call, cotangents[i], ends->outputs[i]->dtype);
    seed->cotangent = wvi_accumulate(b->call, seed->cotangent, g);
    if (wvi_is_error(seed->cotangent)) return seed->cotangent;
  }
  wvi_device *device = wvi_scope_device(b->call.scope);
  wv_array *error = NULL;
  for (int32_t at = b->tape.records.count - 1; at >= 0 && !error; at--) error = step_back(b, at);
  wvi_scope_move(b->call.scope, device);
  return error;
}

/* For a wrt that the walk has not reached, since it may lie behind a cut. */
static wv_array *check_unseen(const wvi_backward *b, wv_array *wrt, size_t index) {
  bool has_cut = false;
  for (int32_t at = 0; at < b->tape.records.count; at++) {
    const wvi_record *record = &b->tape.records.at[at];
    if (record->severed && b->adjoints[at].how == WVI_FLAT && wvi_was_made_from(record->node, wrt))
      return NULL;
    has_cut |= !record->input_count && record->node->kind > WVI_NODE_RANGE;
  }
  return WVI_REFUSE(b->call, WV_ERR_ARGUMENT, "the result does not depend on %s, of shape %s%s",
                    wrt_text(b, index).text, WVI_SHAPE_TEXT(wrt),
                    has_cut ? ", unless through wv_stop_gradient or the like in a scope that has closed"
                            : "");
}

wv_array *wvi_check_reached(const wvi_backward *b, size_t index) {
  const wvi_adjoint found = wvi_adjoint_of_wrt(b, index);
  wv_array *wrt = b->ends->wrt[index];
  if (found.how >= WVI_FLAT || !wrt->size) return NULL;
  if (found.how == WVI_UNSEEN) return check_unseen(b, wrt, index);
  return WVI_REFUSE(b->call, WV_ERR_ARGUMENT,
                    "the result depends on %s only through %s, which has no gradient",
                    wrt_text(b, index).text, wvi_op_name(found.rounds));
}

wv_array *wvi_check_inexact(wvi_call call, const char *list, wv_array *const *arrays, size_t count) {
  if (!arrays && count) return WVI_REFUSE(call, WV_ERR_ARGUMENT, "%s is NULL", list);
  WVI_CHECK_LIST(call, arrays, count);
  for (size_t i = 0; i < count; i++)
    if (!wvi_is_inexact(arrays[i]->dtype))
      return WVI_REFUSE(call, WV_ERR_DTYPE, "%s[%zu] is %s, which has no gradient", list, i,
                        wv_dtype_name(arrays[i]->dtype));
  return NULL;
}

wv_array *wvi_check_shaped_like(wvi_call call, const char *list, wv_array *const *arrays, const char *other,
                                wv_array *const *like, size_t count) {
  if (!arrays && count) return WVI_REFUSE(call, WV_ERR_ARGUMENT, "%s is NULL", list);
  WVI_CHECK_LIST(call, arrays, count);
  for (size_t i = 0; i < count; i++)
    if (!wvi_has_shape(arrays[i], like[i]->rank, wvi_shape(like[i])))
      return WVI_REFUSE(call, WV_ERR_SHAPE, "%s[%zu] has shape %s, but its %s has %s", list, i,
                        WVI_SHAPE_TEXT(arrays[i]), other, WVI_SHAPE_TEXT(like[i]));
  return NULL;
}
