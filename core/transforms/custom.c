/* Ops that keep a value and change its gradient. To the planner each is a move, which takes no kernel. */
#include "backend/deferred_release.h"
#include "core/ops/unrounded.h"
#include "core/transforms/rules.h"

#define MAX_INPUTS (WVI_MAX_ROUTINE_INPUTS - 1)

/* The node's first input is the value. The rule's inputs follow. */
typedef struct {
  wvi_params base;
  wv_vjp_rule *rule;
  void *context;
  wvi_deferred_release *release;
} user_rule;

wv_array *wv_stop_gradient(wv_scope *s, wv_array *a) {
  const wvi_call call = {s, "stop_gradient"};
  WVI_CHECK_INPUTS(call, a);
  wv_array *out = wvi_as_constant(wvi_node(s, WVI_NODE_MOVE, a->dtype, a->rank, wvi_shape(a), &a, 1));
  out = wvi_as_unrounded_as(call, out, a);
  if (a->weak && !wvi_is_error(out)) out->weak = true;
  return out;
}

static void release_context(wvi_params *params) { wvi_release_soon(((user_rule *)params)->release); }

static wv_array *ruled_node(wvi_call call, wv_array *output, wv_array *const *inputs, size_t count,
                            wv_vjp_rule *rule) {
  WVI_CHECK_INPUTS(call, output);
  if (!rule) return WVI_REFUSE(call, WV_ERR_ARGUMENT, "the rule is NULL");
  if (!inputs && count) return WVI_REFUSE(call, WV_ERR_ARGUMENT, "the list of inputs is NULL");
  if (count > MAX_INPUTS)
    return WVI_REFUSE(call, WV_ERR_ARGUMENT, "a rule takes up to %d inputs, not %zu", MAX_INPUTS, count);
  if (!wvi_is_inexact(output->dtype)) return wvi_refuse_dtype(call, output->dtype);
  wv_array *all[WVI_MAX_ROUTINE_INPUTS] = {output};
  for (size_t i = 0; i < count; i++) all[1 + i] = inputs[i];
  return wvi_node_of_list(call, WVI_NODE_MOVE, output->dtype, output->rank, wvi_shape(output), all,
                          1 + (int)count);
}

wv_array *wv_custom_vjp(wv_scope *s, wv_array *output, wv_array *const *inputs, size_t count,
                        wv_vjp_rule *rule, void *context, void (*release)(void *context)) {
  const wvi_call call = {s, "custom_vjp"};
  wv_array *out = ruled_node(call, output, inputs, count, rule);
  wvi_deferred_release *deferred = wvi_deferred_release_create(NULL, release, context);
  user_rule *user = wvi_is_error(out) || !deferred ? NULL : wvi_params_create(sizeof *user, call.name);
  if (!user) {
    wvi_release_soon(deferred);
    return wvi_is_error(out) ? out : wvi_call_failed(call, WVI_NO_HOST_MEMORY());
  }
  user->base.finish = release_context;
  user->rule = rule;
  user->context = context;
  user->release = deferred;
  out->params = &user->base;
  out->has_params = true;
  out->flags = WVI_DIVERTS_GRADIENT;
  return out;
}

wv_array *wvi_user_rule(const wvi_pullback *p, int which) {
  const wvi_call call = p->call;
  const user_rule *user = (const user_rule *)p->out->params;
  const wv_array *input = p->in[which];
  wv_array *g = user->rule(call.scope, wvi_mirrored(call, p->cotangent), p->out, p->in + 1, (size_t)which - 1,
                           user->context);
  if (!g) return WVI_REFUSE(call, WV_ERR_ARGUMENT, "a rule returned NULL for its input %d", which - 1);
  g = wv_hold(call.scope, g);
  if (wvi_is_error(g) || wvi_broadcasts_to(input, g)) return wvi_mirrored(call, g);
  return WVI_REFUSE(call, WV_ERR_SHAPE, "a rule returned shape %s for its input %d, of shape %s",
                    WVI_SHAPE_TEXT(g), which - 1, WVI_SHAPE_TEXT(input));
}
