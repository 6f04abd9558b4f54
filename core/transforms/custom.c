#include "core/transforms/custom.h"

#include <inttypes.h>

#include "backend/deferred_release.h"
#include "core/ops/unrounded.h"
#include "core/transforms/rebuild.h"
#include "core/transforms/vmap.h"

#define MAX_INPUTS (WVI_MAX_ROUTINE_INPUTS - 1)

/* The node's first input is the value. The rule's inputs follow. */
typedef struct user_rule {
  wvi_params base;
  wv_vjp_rule *vjp;
  wv_vmap_rule *vmap;
  void *context;
  wvi_deferred_release *release;
  /* Instead of all those: the rule for one example, with a reference, and the node's inputs that are batches.
   */
  struct user_rule *of_example;
  uint32_t batched;
} user_rule;

wv_array *wv_stop_gradient(wv_scope *s, wv_array *a) {
  const wvi_call call = {s, "stop_gradient"};
  WVI_CHECK_INPUTS(call, a);
  wv_array *out = wvi_as_constant(wvi_node(s, WVI_NODE_MOVE, a->dtype, a->rank, wvi_shape(a), &a, 1));
  out = wvi_as_unrounded_as(call, out, a);
  if (a->weak && !wvi_is_error(out)) out->weak = true;
  return out;
}

wv_array *wvi_annotate(wvi_call call, wv_array *value, wv_array *const *inputs, size_t count) {
  WVI_CHECK_INPUTS(call, value);
  if (!inputs && count) return WVI_REFUSE(call, WV_ERR_ARGUMENT, "the list of inputs is NULL");
  if (count > MAX_INPUTS)
    return WVI_REFUSE(call, WV_ERR_ARGUMENT, "it takes up to %d inputs, not %zu", MAX_INPUTS, count);
  wv_array *all[WVI_MAX_ROUTINE_INPUTS] = {value};
  for (size_t i = 0; i < count; i++) all[1 + i] = inputs[i];
  return wvi_node_of_list(call, WVI_NODE_MOVE, value->dtype, value->rank, wvi_shape(value), all,
                          1 + (int)count);
}

static void finish(wvi_params *params) {
  const user_rule *user = (const user_rule *)params;
  if (user->of_example)
    wvi_params_release(&user->of_example->base);
  else
    wvi_release_soon(user->release);
}

/* Its context is released if it fails. */
static wv_array *with_rule(wvi_call call, wv_array *output, wv_array *const *inputs, size_t count,
                           const user_rule *rule, void (*release)(void *context)) {
  wv_array *out = wvi_annotate(call, output, inputs, count);
  if (!wvi_is_error(out) && !rule->vjp && !rule->vmap)
    out = WVI_REFUSE(call, WV_ERR_ARGUMENT, "the rule is NULL");
  if (!wvi_is_error(out) && rule->vjp && !wvi_is_inexact(out->dtype))
    out = wvi_refuse_dtype(call, out->dtype);
  wvi_deferred_release *deferred = wvi_deferred_release_create(NULL, release, rule->context);
  user_rule *user = wvi_is_error(out) || !deferred ? NULL : wvi_params_create(sizeof *user, call.name);
  if (!user) {
    wvi_release_soon(deferred);
    return wvi_is_error(out) ? out : wvi_call_failed(call, WVI_NO_HOST_MEMORY());
  }
  user->base.finish = finish;
  user->vjp = rule->vjp;
  user->vmap = rule->vmap;
  user->context = rule->context;
  user->release = deferred;
  wvi_replace_params(out, &user->base);
  if (rule->vjp)
    out->flags = WVI_DIVERTS_GRADIENT;
  else
    out->op = WVI_BATCHED_BY_RULE;
  return out;
}

wv_array *wv_custom_vjp(wv_scope *s, wv_array *output, wv_array *const *inputs, size_t count,
                        wv_vjp_rule *rule, void *context, void (*release)(void *context)) {
  return with_rule((wvi_call){s, "custom_vjp"}, output, inputs, count,
                   &(user_rule){.vjp = rule, .context = context}, release);
}

wv_array *wv_custom_vmap(wv_scope *s, wv_array *output, wv_array *const *inputs, size_t count,
                         wv_vmap_rule *rule, void *context, void (*release)(void *context)) {
  return with_rule((wvi_call){s, "custom_vmap"}, output, inputs, count,
                   &(user_rule){.vmap = rule, .context = context}, release);
}

/* A user may keep whatever a rule is given or makes, for as long as the scope lasts. */
static void lend(wv_scope *s, wv_array *const *arrays, int count) {
  for (int i = 0; i < count; i++) (void)wv_hold(s, arrays[i]);
}

static wv_array *apply_vjp(const user_rule *user, const wvi_pullback *p, int which);

/* The rule for one example is traced on placeholders, and that graph is batched. */
static wv_array *apply_to_each(const user_rule *user, const wvi_pullback *p, int which) {
  const wvi_call call = p->call;
  wv_array *in[WVI_MAX_ROUTINE_INPUTS],
      *batches[WVI_MAX_ROUTINE_INPUTS + 1] = {p->cotangent, p->out}, *examples[WVI_MAX_ROUTINE_INPUTS + 1];
  examples[0] = wvi_example_of(call, p->cotangent);
  examples[1] = in[0] = wvi_example_of(call, p->out);
  size_t count = 2;
  for (int i = 1; i < p->input_count; i++) {
    in[i] = p->in[i];
    if (!(user->batched >> i & 1)) continue;
    batches[count] = p->in[i];
    examples[count++] = in[i] = wvi_example_of(call, p->in[i]);
  }
  WVI_CHECK_LIST(call, examples, count);
  const wvi_pullback one = {call, examples[1], in, p->input_count, examples[0], NULL, NULL};
  wv_array *g = wvi_fit_cotangent(call, apply_vjp(user->of_example, &one, which), in[which]);
  return wvi_vmap_of_new(call, g, examples, batches, count);
}

static wv_array *apply_vjp(const user_rule *user, const wvi_pullback *p, int which) {
  if (user->of_example) return apply_to_each(user, p, which);
  const wvi_call call = p->call;
  const wv_array *input = p->in[which];
  wv_array *cotangent = wvi_mirrored(call, p->cotangent);
  lend(call.scope, (wv_array *[]){cotangent, p->out}, 2);
  lend(call.scope, p->in + 1, p->input_count - 1);
  const size_t first_made = wvi_scope_size(call.scope);
  wv_array *g = user->vjp(call.scope, cotangent, p->out, p->in + 1, (size_t)which - 1, user->context);
  wvi_scope_pin(call.scope, first_made);
  if (!g) return WVI_REFUSE(call, WV_ERR_ARGUMENT, "a rule returned NULL for its input %d", which - 1);
  g = wv_hold(call.scope, g);
  if (wvi_is_error(g) || wvi_broadcasts_to(input, g)) return wvi_mirrored(call, g);
  return WVI_REFUSE(call, WV_ERR_SHAPE, "a rule returned shape %s for its input %d, of shape %s",
                    WVI_SHAPE_TEXT(g), which - 1, WVI_SHAPE_TEXT(input));
}

wv_array *wvi_user_rule(const wvi_pullback *p, int which) {
  return apply_vjp((const user_rule *)p->out->params, p, which);
}

wv_array *wvi_batch_user_vjp(const wvi_batching *b, wv_array *made) {
  if (wvi_is_error(made)) return made;
  user_rule *user = wvi_params_create(sizeof *user, made->params->name);
  if (!user) return wvi_call_failed(b->call, WVI_NO_HOST_MEMORY());
  user->base.finish = finish;
  user->of_example = (user_rule *)wvi_params_retain(made->params);
  user->batched = b->batched;
  wvi_replace_params(made, &user->base);
  return made;
}

wv_array *wvi_user_vmap(const wvi_batching *b) {
  const wvi_call call = b->call;
  const user_rule *user = (const user_rule *)b->node->params;
  wv_array *batches[MAX_INPUTS] = {NULL};
  const int count = b->input_count - 1;
  for (int i = 0; i < count; i++) batches[i] = wvi_batched_input(b, 1 + i);
  WVI_CHECK_LIST(call, batches, (size_t)count);
  lend(call.scope, batches, count);
  const size_t first_made = wvi_scope_size(call.scope);
  wv_array *out = user->vmap(call.scope, batches, user->context);
  wvi_scope_pin(call.scope, first_made);
  if (!out) return WVI_REFUSE(call, WV_ERR_ARGUMENT, "a rule returned NULL");
  out = wv_hold(call.scope, out);
  if (wvi_is_error(out) || (wvi_is_batch_of(out, b->node) && wvi_shape(out)[0] == b->size))
    return wvi_cast(call, out, b->node->dtype);
  return WVI_REFUSE(call, WV_ERR_SHAPE, "a rule returned shape %s for a batch of %" PRId64 " of shape %s",
                    WVI_SHAPE_TEXT(out), b->size, WVI_SHAPE_TEXT(b->node));
}
