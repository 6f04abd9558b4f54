/* An optimiser's step, in two evaluations. The first has the gradients, so an error in them leaves the
 * weights alone. The second has nothing but the updates, and those of small weights then share their
 * launches. */
#include <math.h>

#include "core/optimize/optimizer.h"
#include "core/transforms/rules.h"

/* It keeps the scale finite where all the gradients are zero, and is PyTorch's. */
#define NORM_PADDING 1e-6

/* A weight that has a gradient. */
typedef struct {
  size_t index; /* in the dictionary */
  wvi_trainee *trainee;
  wv_array *weight;
  wv_array *next[WVI_PARTS];
} update;

typedef struct {
  wv_optimizer *optimizer;
  double rate;
  update *updates;
  size_t count;
  wv_array **list;        /* with room for every part of every weight */
  wv_array *norm, *scale; /* slots; NULL where they are not wanted */
} step;

static wv_status find_updates(step *s) {
  const wv_optimizer *o = s->optimizer;
  for (size_t i = 0; i < o->weights->arrays.count; i++) {
    const update u = {i, wvi_trainee_at(o, i), wvi_weight_at(o, i), {NULL}};
    if (!u.trainee || !u.trainee->gradient) continue;
    WVI_TRY(wvi_array_check("optimizer_step", u.weight));
    const wv_array *before = u.trainee->parts[WVI_WEIGHT] ? u.trainee->parts[WVI_WEIGHT] : u.weight;
    if (before->dtype != u.weight->dtype || !wvi_has_shape(before, u.weight->rank, wvi_shape(u.weight)) ||
        !wvi_has_shape(u.trainee->gradient, u.weight->rank, wvi_shape(u.weight)))
      return WVI_FAIL(WV_ERR_ARGUMENT, "optimizer_step: '%.512s' has changed its shape or its dtype",
                      wv_dict_name(o->weights, i));
    s->updates[s->count++] = u;
  }
  return s->count ? WV_OK : WVI_FAIL(WV_ERR_ARGUMENT, "optimizer_step: there are no gradients");
}

static wv_status measure_norm(step *s) {
  wvi_device *home = s->updates->weight->device;
  const wvi_call call = {wvi_scope_open_on(home), "optimizer_step"};
  for (size_t i = 0; i < s->count; i++) {
    wv_array *g = s->updates[i].trainee->gradient;
    (void)wvi_scope_swap_device(call.scope, g->device);
    s->list[i] =
        wv_sum(call.scope, wvi_unary_as(call, WVI_OP_SQUARE, wvi_working(g->dtype), g), WV_ALL_AXES, false);
  }
  (void)wvi_scope_swap_device(call.scope, home);
  wv_assign(&s->norm,
            OP1(SQRT, wv_sum(call.scope, wv_stack(call.scope, s->list, s->count, 0), WV_ALL_AXES, false)));
  const double most = s->optimizer->max_norm;
  if (isfinite(most))
    wv_assign(&s->scale, OP2(MINIMUM, DIV(NUM(most), ADD(s->norm, NUM(NORM_PADDING))), NUM(1)));
  return wv_scope_close(call.scope);
}

/* keep * old + fresh, where there may be no old value yet. */
static wv_array *decayed_sum(wvi_call call, wv_array *old, double keep, wv_array *fresh) {
  return old ? ADD(MUL(old, NUM(keep)), fresh) : fresh;
}

/* These fill in the new state, and give the new weight. w and g have the state's dtype. */

static wv_array *sgd(wvi_call call, const step *s, update *u, wv_array *w, wv_array *g) {
  const wv_optimizer *o = s->optimizer;
  if (u->trainee->decay > 0) g = ADD(g, MUL(w, NUM(u->trainee->decay)));
  if (o->beta1 > 0) {
    wv_array *old = u->trainee->parts[WVI_MEAN];
    wv_array *velocity = u->next[WVI_MEAN] =
        decayed_sum(call, old ? old : wvi_zeros_like(call, w), o->beta1, g);
    g = o->nesterov ? decayed_sum(call, velocity, o->beta1, g) : velocity;
  }
  return SUB(w, MUL(g, NUM(s->rate)));
}

static wv_array *adamw(wvi_call call, const step *s, update *u, wv_array *w, wv_array *g) {
  const wv_optimizer *o = s->optimizer;
  const wvi_trainee *t = u->trainee;
  const double steps = (double)t->steps + 1;
  u->next[WVI_MEAN] = decayed_sum(call, t->parts[WVI_MEAN], o->beta1, MUL(g, NUM(1 - o->beta1)));
  u->next[WVI_SQUARE] =
      decayed_sum(call, t->parts[WVI_SQUARE], o->beta2, MUL(OP1(SQUARE, g), NUM(1 - o->beta2)));
  wv_array *size = OP1(SQRT, MUL(u->next[WVI_SQUARE], NUM(1 / (1 - pow(o->beta2, steps)))));
  wv_array *move = MUL(u->next[WVI_MEAN], NUM(s->rate / (1 - pow(o->beta1, steps))));
  /* Weights with and without a decay have one formula, so that they can share a launch. */
  return SUB(MUL(w, NUM(1 - s->rate * t->decay)), DIV(move, ADD(size, NUM(o->epsilon))));
}

static void build_update(wvi_call call, const step *s, update *u) {
  const wv_dtype working = wvi_working(u->weight->dtype);
  (void)wvi_scope_swap_device(call.scope, u->weight->device);
  wv_array *master = wvi_master_of(call, u->trainee, u->weight),
           *g = wvi_cast(call, u->trainee->gradient, working);
  wv_array *w = master ? master : wvi_cast(call, u->weight, working);
  if (s->scale) g = wvi_binary_as(call, WVI_OP_MULTIPLY, working, g, s->scale);
  w = wvi_is_error(w) ? w : (s->optimizer->is_adam ? adamw : sgd)(call, s, u, w, g);
  if (working != u->weight->dtype) u->next[WVI_MASTER] = w;
  u->next[WVI_WEIGHT] = wvi_cast(call, w, u->weight->dtype);
}

/* Nothing changes until every update has been built. */
static wv_status apply_updates(step *s) {
  wv_optimizer *o = s->optimizer;
  const wvi_call call = {wvi_scope_open_on(s->updates->weight->device), "optimizer_step"};
  for (size_t i = 0; i < s->count && !wv_scope_error(call.scope); i++) build_update(call, s, &s->updates[i]);
  if (wv_scope_error(call.scope)) return wv_scope_close(call.scope);
  size_t count = 0;
  for (update *u = s->updates; u < s->updates + s->count; u++) {
    wvi_trainee_assign(o, u->index, u->next);
    u->trainee->steps++;
    for (int part = 0; part < WVI_PARTS; part++)
      if (u->next[part]) s->list[count++] = u->next[part];
  }
  o->steps++;
  wv_assign(&o->norm, s->norm);
  wvi_drop_gradients(o);
  WVI_TRY(wv_scope_close(call.scope));
  return wv_eval_async(s->list, count);
}

static wv_status take_step(step *s) {
  wv_optimizer *o = s->optimizer;
  if (o->spoiler) return wvi_array_check("optimizer_step", o->spoiler);
  if (!(s->rate >= 0 && isfinite(s->rate)))
    return WVI_FAIL(WV_ERR_ARGUMENT, "optimizer_step: the rate is %g, not a finite number from 0 up",
                    s->rate);
  s->updates = calloc(o->weights->arrays.count + 1, sizeof *s->updates);
  s->list = wvi_array_list_new(WVI_PARTS * o->weights->arrays.count);
  if (!s->updates || !s->list) return WVI_NO_HOST_MEMORY();
  WVI_TRY(find_updates(s));
  if (o->max_norm > 0) WVI_TRY(measure_norm(s));
  WVI_TRY(wvi_compute_gradients(o, s->scale ? s->scale : s->norm, true));
  return apply_updates(s);
}

wv_status wv_optimizer_step(wv_optimizer *o, double rate) {
  WVI_DEFAULT_FLOATS;
  WVI_TRY(wvi_optimizer_check("optimizer_step", o));
  step s = {.optimizer = o, .rate = rate};
  const wv_status status = take_step(&s);
  wvi_drop_gradients(o);
  wv_assign(&s.norm, NULL);
  wv_assign(&s.scale, NULL);
  free(s.updates);
  free((void *)s.list);
  return status;
}
