/* Reverse-mode differentiation: one walk over the tape, readers first. */
#include <stdlib.h>
#include <string.h>

#include "core/transforms/decompose.h"
#include "core/transforms/rules.h"
#include "core/transforms/tape.h"

/* How the outputs depend on a node. Of several ways, the last here counts. */
typedef enum {
  UNSEEN,
  BY_INTEGERS, /* through integers or bools, which carry no gradient */
  FLAT,        /* with a gradient of zero */
  SMOOTH
} reach;

typedef struct {
  reach how;
  wv_array *cotangent;    /* if SMOOTH: the sum so far, which may be float32 for a 16-bit float */
  const wv_array *rounds; /* if BY_INTEGERS: a node on the way that turns floats into them */
} adjoint;

typedef struct {
  wvi_call call;
  wvi_tape tape;
  const wvi_tape_ends *ends;
  adjoint *adjoints; /* for each record */
} backward;

static const char *op_name(const wv_array *node) {
  if (node->has_params) return node->params->name;
  if (node->kind == WVI_NODE_REINTERPRET) return "view";
  return node->op == WVI_OP_CAST ? "astype" : wvi_ops[node->op].name;
}

wv_array *wvi_no_rule(wvi_call call, const char *op) {
  return WVI_REFUSE(call, WV_ERR_ARGUMENT, "%s has no gradient rule; wv_custom_vjp can give it one", op);
}

/* Undoes the broadcast and the cast that a reader made of `input`. Rounding to 16 bits waits for the other
 * terms. */
static wv_array *fitted(wvi_call call, wv_array *g, const wv_array *input) {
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
                                     : wvi_no_rule(p->call, op_name(p->out));
  case WVI_NODE_MOVE: return p->out->has_params ? wvi_user_rule(p, which) : p->cotangent;
  default: return p->cotangent;
  }
}

/* Integers that only choose among floats, as a condition or as indices do, leave the result flat. */
static bool chooses(const wv_array *node, int which) {
  if (node->kind == WVI_NODE_MAP) return node->op == WVI_OP_WHERE && which == 0;
  return node->kind == WVI_NODE_MOVE || wvi_rules_of(node)->indices >> which & 1;
}

static void reach_by(adjoint *to, reach how, const wv_array *rounds) {
  if (how > to->how) *to = (adjoint){.how = how, .rounds = rounds};
}

/* An input's cotangent so far, if any, plus its share from this node. NULL if that is flat. */
static wv_array *with_share(const wvi_pullback *p, int which, wv_array *so_far) {
  if (so_far) so_far = wvi_cast(p->call, so_far, wvi_working(so_far->dtype));
  if (p->out->kind == WVI_NODE_VIEW) return wvi_view_rule(p, so_far);
  if (wvi_rules_of(p->out)->add_vjp) return wvi_rules_of(p->out)->add_vjp(p, so_far);
  wv_array *g = apply_rule(p, which);
  return g ? wvi_accumulate(p->call, so_far, fitted(p->call, g, p->in[which])) : NULL;
}

/* Gives an input its share of a cotangent. Returns NULL, or an error. */
static wv_array *pull_back(const wvi_pullback *p, int which, adjoint *to) {
  const wv_array *input = p->in[which];
  if (!wvi_is_inexact(input->dtype)) {
    reach_by(to, chooses(p->out, which) ? FLAT : BY_INTEGERS, NULL);
    return NULL;
  }
  wv_array *g = input->size ? with_share(p, which, to->cotangent) : NULL;
  reach_by(to, g ? SMOOTH : FLAT, NULL);
  if (g) to->cotangent = g;
  return g && wvi_is_error(g) ? g : NULL;
}

static const wvi_record *input_record(const backward *b, const wvi_record *record, int which) {
  return &b->tape.records.at[b->tape.edges.at[record->first_edge + which]];
}

static adjoint *input_adjoint(const backward *b, const wvi_record *record, int which) {
  return &b->adjoints[b->tape.edges.at[record->first_edge + which]];
}

static wv_array *walk_back(backward *b, const wvi_tape_ends *ends, wv_array *const *cotangents);

static void finish(backward *b) {
  free(b->adjoints);
  wvi_tape_free(&b->tape);
}

/* Differentiates a node's decomposition, back to copies of the inputs. That has no such node in it, so walks
 * nest once at most. Returns NULL, or an error. */
static wv_array *through_decomposition(backward *b, const wvi_record *record, const wv_array *node,
                                       wv_array *cotangent) {
  const wvi_call call = b->call;
  wv_array *copies[WVI_MAX_ROUTINE_INPUTS], *wrt[WVI_MAX_ROUTINE_INPUTS];
  size_t count = 0;
  for (int i = 0; i < record->input_count; i++) {
    const wvi_record *input = input_record(b, record, i);
    copies[i] = wvi_reshape(call, input->node, input->node->rank, wvi_shape(input->node));
    if (input->varies) wrt[count++] = copies[i];
  }
  WVI_CHECK_LIST(call, copies, record->input_count);
  wv_array *value =
      wvi_reshape(call, wvi_decompose(call, node, copies), cotangent->rank, wvi_shape(cotangent));
  cotangent = wvi_mirrored(call, cotangent);
  WVI_CHECK_INPUTS(call, value, cotangent);
  backward inner = {.call = call};
  wv_array *error = walk_back(&inner, &(wvi_tape_ends){&value, 1, wrt, count, true}, &cotangent);
  for (int i = 0, edge = 1; i < record->input_count && !error; i++) {
    if (!input_record(b, record, i)->varies) continue;
    const int32_t place = inner.tape.edges.at[edge++];
    const adjoint found = place == WVI_NONE ? (adjoint){FLAT, NULL, NULL} : inner.adjoints[place];
    adjoint *to = input_adjoint(b, record, i);
    reach_by(to, found.how, found.rounds);
    if (found.how != SMOOTH) continue;
    to->cotangent = wvi_accumulate(call, to->cotangent, found.cotangent);
    if (wvi_is_error(to->cotangent)) error = to->cotangent;
  }
  finish(&inner);
  return error;
}

static wv_array *refuse_cut(const backward *b, const wv_array *cut) {
  size_t index = 0;
  while (index + 1 < b->ends->count && !wvi_was_made_from(cut, b->ends->wrt[index])) index++;
  return WVI_REFUSE(
      b->call, WV_ERR_ARGUMENT,
      "the way to wrt[%zu] leads through an array of shape %s that was computed and has outlived its "
      "scope, so its past is gone. Keep that scope open, or make the array a constant with "
      "wv_stop_gradient",
      index, WVI_SHAPE_TEXT(cut));
}

/* Passes a node's cotangent to its inputs. Returns NULL, or an error. */
static wv_array *pass_cotangent(backward *b, const wvi_record *record, int first_input, wv_array *cotangent) {
  wv_array *node = record->node, *in[WVI_MAX_ROUTINE_INPUTS], *error = NULL;
  wvi_scope_move(b->call.scope, node->device);
  wv_array *routine = NULL;
  if (node->kind == WVI_NODE_OUTPUT) {
    record = input_record(b, record, 0);
    routine = record->node;
  }
  const wvi_pullback p = {b->call, node, in, record->input_count, wvi_cast(b->call, cotangent, node->dtype),
                          routine};
  WVI_CHECK_INPUTS(b->call, p.cotangent);
  if (wvi_decomposed_parts(node)) return through_decomposition(b, record, node, p.cotangent);
  if (node->kind == WVI_NODE_REINTERPRET && !wvi_is_inexact(input_record(b, record, 0)->node->dtype))
    return wvi_no_rule(b->call, "view");
  for (int i = 0; i < record->input_count; i++) in[i] = input_record(b, record, i)->node;
  for (int i = first_input; i < record->input_count && !error; i++)
    if (input_record(b, record, i)->varies) error = pull_back(&p, i, input_adjoint(b, record, i));
  return error;
}

/* Passes on what has reached a node. Returns NULL, or an error. */
static wv_array *step_back(backward *b, const wvi_record *record, adjoint from) {
  const wv_array *node = record->node;
  const int first_input = wvi_first_differentiated(node);
  bool goes_on = record->severed;
  for (int i = first_input; i < record->input_count; i++) goes_on |= input_record(b, record, i)->varies;
  if (!goes_on || from.how == UNSEEN) return NULL;
  if (node->flags & WVI_STOPS_GRADIENT || (from.how == SMOOTH && !node->size)) from.how = FLAT;
  if (from.how == SMOOTH && record->severed) return refuse_cut(b, node);
  if (from.how == SMOOTH) return pass_cotangent(b, record, first_input, from.cotangent);
  for (int i = first_input; i < record->input_count; i++)
    reach_by(input_adjoint(b, record, i), from.how, wvi_is_inexact(node->dtype) ? from.rounds : node);
  return NULL;
}

/* For a wrt that the walk has not reached, since it may lie behind a cut. */
static wv_array *gradient_of_unseen(const backward *b, wv_array *wrt, size_t index) {
  bool has_cut = false;
  for (int32_t at = 0; at < b->tape.records.count; at++) {
    const wvi_record *record = &b->tape.records.at[at];
    if (record->severed && b->adjoints[at].how == FLAT && wvi_was_made_from(record->node, wrt))
      return wvi_zeros_like(b->call, wrt);
    has_cut |= !record->input_count && record->node->kind > WVI_NODE_RANGE;
  }
  return WVI_REFUSE(b->call, WV_ERR_ARGUMENT, "the result does not depend on wrt[%zu], of shape %s%s", index,
                    WVI_SHAPE_TEXT(wrt),
                    has_cut ? ", unless through wv_stop_gradient or the like in a scope that has closed"
                            : "");
}

static wv_array *gradient_of(const backward *b, wv_array *wrt, size_t index, int32_t place) {
  const adjoint found = place == WVI_NONE ? (adjoint){UNSEEN, NULL, NULL} : b->adjoints[place];
  if (found.how == FLAT || !wrt->size) return wvi_zeros_like(b->call, wrt);
  if (found.how == UNSEEN) return gradient_of_unseen(b, wrt, index);
  if (found.how == BY_INTEGERS)
    return WVI_REFUSE(b->call, WV_ERR_ARGUMENT,
                      "the result depends on wrt[%zu] only through %s, which has no gradient", index,
                      op_name(found.rounds));
  return wv_to_device(b->call.scope, wvi_mirrored(b->call, wvi_cast(b->call, found.cotangent, wrt->dtype)));
}

/* Fills in the tape and the adjoints, which the caller must finish. Returns NULL, or an error. */
static wv_array *walk_back(backward *b, const wvi_tape_ends *ends, wv_array *const *cotangents) {
  b->ends = ends;
  if (wvi_tape_record(&b->tape, ends))
    b->adjoints = calloc((size_t)b->tape.records.count + 1, sizeof *b->adjoints);
  if (!b->adjoints) return wvi_call_failed(b->call, WVI_NO_HOST_MEMORY());
  for (size_t i = 0; i < ends->output_count; i++) {
    const int32_t place = b->tape.edges.at[i];
    wv_array *g = wvi_cast(b->call, cotangents[i], b->tape.records.at[place].node->dtype);
    g = wvi_accumulate(b->call, b->adjoints[place].cotangent, wvi_mirrored(b->call, g));
    if (wvi_is_error(g)) return g;
    b->adjoints[place] = (adjoint){SMOOTH, g, NULL};
  }
  wvi_device *device = wvi_scope_device(b->call.scope);
  wv_array *error = NULL;
  for (int32_t at = b->tape.records.count - 1; at >= 0 && !error; at--)
    error = step_back(b, &b->tape.records.at[at], b->adjoints[at]);
  wvi_scope_move(b->call.scope, device);
  return error;
}

static wv_array *check_inexact(wvi_call call, const char *list, wv_array *const *arrays, size_t count) {
  if (!arrays && count) return WVI_REFUSE(call, WV_ERR_ARGUMENT, "%s is NULL", list);
  WVI_CHECK_LIST(call, arrays, count);
  for (size_t i = 0; i < count; i++)
    if (!wvi_is_inexact(arrays[i]->dtype))
      return WVI_REFUSE(call, WV_ERR_DTYPE, "%s[%zu] is %s, which has no gradient", list, i,
                        wv_dtype_name(arrays[i]->dtype));
  return NULL;
}

/* The outputs and their cotangents have been checked. Returns NULL, or an error. */
static wv_array *differentiate(wvi_call call, wv_array *const *outputs, wv_array *const *cotangents,
                               size_t output_count, wv_array *const *wrt, size_t count, wv_array **grads) {
  wv_array *error = check_inexact(call, "wrt", wrt, count);
  if (error || !count) return error;
  if (!grads) return WVI_REFUSE(call, WV_ERR_ARGUMENT, "grads is NULL");
  backward b = {.call = call};
  const wvi_tape_ends ends = {outputs, output_count, wrt, count, count == 1};
  const bool nested = wvi_scope_differentiate(call.scope, true);
  error = walk_back(&b, &ends, cotangents);
  for (size_t i = 0; i < count && !error; i++) {
    grads[i] = gradient_of(&b, wrt[i], i, b.tape.edges.at[output_count + i]);
    if (wvi_is_error(grads[i])) error = grads[i];
  }
  (void)wvi_scope_differentiate(call.scope, nested);
  finish(&b);
  return error;
}

static wv_array *grad(wvi_call call, wv_array *loss, wv_array *const *wrt, size_t count, wv_array **grads) {
  WVI_CHECK_INPUTS(call, loss);
  if (loss->size != 1)
    return WVI_REFUSE(call, WV_ERR_SHAPE, "the loss has shape %s, not one element", WVI_SHAPE_TEXT(loss));
  if (wvi_dtypes[loss->dtype].kind != WVI_FLOAT)
    return WVI_REFUSE(call, WV_ERR_DTYPE, "the loss is %s, not a real float", wv_dtype_name(loss->dtype));
  wv_array *one = wvi_full(call, loss->rank, wvi_shape(loss), 1, loss->dtype);
  return differentiate(call, &loss, &one, 1, wrt, count, grads);
}

static wv_array *vjp(wvi_call call, wv_array *const *outputs, wv_array *const *cotangents,
                     size_t output_count, wv_array *const *wrt, size_t count, wv_array **grads) {
  wv_array *error = check_inexact(call, "outputs", outputs, output_count);
  if (error) return error;
  if (!cotangents && output_count) return WVI_REFUSE(call, WV_ERR_ARGUMENT, "cotangents is NULL");
  WVI_CHECK_LIST(call, cotangents, output_count);
  for (size_t i = 0; i < output_count; i++) {
    const wv_array *output = outputs[i], *g = cotangents[i];
    if (g->rank != output->rank || memcmp(wvi_shape(g), wvi_shape(output), g->rank * sizeof(int64_t)) != 0)
      return WVI_REFUSE(call, WV_ERR_SHAPE, "cotangents[%zu] has shape %s, but its output has %s", i,
                        WVI_SHAPE_TEXT(g), WVI_SHAPE_TEXT(output));
  }
  return differentiate(call, outputs, cotangents, output_count, wrt, count, grads);
}

wv_status wv_grad(wv_scope *s, wv_array *loss, wv_array *const *wrt, size_t count, wv_array **grads) {
  return wvi_report_list(grad((wvi_call){s, "grad"}, loss, wrt, count, grads), count, grads);
}

wv_status wv_vjp(wv_scope *s, wv_array *const *outputs, wv_array *const *cotangents, size_t output_count,
                 wv_array *const *wrt, size_t count, wv_array **grads) {
  const wvi_call call = {s, "vjp"};
  return wvi_report_list(vjp(call, outputs, cotangents, output_count, wrt, count, grads), count, grads);
}
