/* An optimiser's life, and its settings. */
#include "core/optimize/optimizer.h"

#include <math.h>
#include <stdlib.h>

/* What stands in when none can be made. They are shared; having failed, they are never written. */
static wv_optimizer no_memory_optimizer = {.error = &wvi_no_memory_array};
static wv_optimizer no_scope_optimizer = {.error = &wvi_no_scope_array};

static void free_trainee(void *value) {
  wvi_trainee *t = value;
  for (int part = 0; t && part < WVI_PARTS; part++) wv_assign(&t->parts[part], NULL);
  free(t);
}

static void destroy(wvi_scoped *object) {
  wv_optimizer *o = (wv_optimizer *)object;
  wvi_drop_gradients(o);
  free((void *)o->also.at);
  wvi_names_clear(&o->trainees, free_trainee);
  wv_assign(&o->norm, NULL);
  wv_release(o->error);
  free(o);
}

static wv_status check_fraction(const char *what, double value) {
  if (value >= 0 && value < 1) return WV_OK;
  return WVI_FAIL(WV_ERR_ARGUMENT, "%s is %g, not from 0 up to 1", what, value);
}

static wv_status check_amount(const char *what, double value) {
  return value >= 0 && isfinite(value) ? WV_OK : WVI_FAIL(WV_ERR_ARGUMENT, "%s is %g", what, value);
}

static wv_status check_settings(const wv_optimizer *o) {
  if (!o->weights) return WVI_FAIL(WV_ERR_ARGUMENT, "the dictionary is NULL");
  WVI_TRY(wv_dict_status(o->weights));
  WVI_TRY(check_fraction(o->is_adam ? "beta1" : "the momentum", o->beta1));
  WVI_TRY(check_fraction("beta2", o->beta2));
  WVI_TRY(check_amount("epsilon", o->epsilon));
  return check_amount("the weight decay", o->decay);
}

static wv_optimizer *create(wvi_call call, const wv_optimizer *settings) {
  if (!call.scope) {
    wvi_set_error("%s: the scope is NULL", call.name);
    return &no_scope_optimizer;
  }
  wv_optimizer *o = malloc(sizeof *o);
  if (o) *o = *settings;
  if (!o || !wvi_scope_own(call.scope, &o->scoped)) {
    free(o);
    (void)wv_hold(call.scope, &wvi_no_memory_array);
    return &no_memory_optimizer;
  }
  o->scoped.free = destroy;
  const wv_status status = check_settings(o);
  if (status != WV_OK) o->error = wv_retain(wvi_call_failed(call, status));
  return o;
}

wv_optimizer *wv_sgd(wv_scope *s, wv_dict *weights, double momentum, bool nesterov, double weight_decay) {
  return create(
      (wvi_call){s, "sgd"},
      &(wv_optimizer){.weights = weights, .nesterov = nesterov, .beta1 = momentum, .decay = weight_decay});
}

wv_optimizer *wv_adamw(wv_scope *s, wv_dict *weights, double beta1, double beta2, double epsilon,
                       double weight_decay) {
  const wv_optimizer settings = {.weights = weights,
                                 .is_adam = true,
                                 .beta1 = beta1,
                                 .beta2 = beta2,
                                 .epsilon = epsilon,
                                 .decay = weight_decay};
  return create((wvi_call){s, "adamw"}, &settings);
}

wv_status wvi_optimizer_check(const char *caller, const wv_optimizer *o) {
  if (!o) return WVI_FAIL(WV_ERR_ARGUMENT, "%s: the optimiser is NULL", caller);
  return o->error ? wvi_array_check(caller, o->error) : wvi_dict_check(caller, o->weights);
}

wv_status wvi_trainee_add(wv_optimizer *o, const char *name, wvi_trainee **out) {
  if (!name) return WVI_FAIL(WV_ERR_ARGUMENT, "the name is NULL");
  if (!wv_dict_has(o->weights, name)) return WVI_FAIL(WV_ERR_ARGUMENT, "no weight is named '%.512s'", name);
  wvi_named *item = NULL;
  WVI_TRY(wvi_names_add(&o->trainees, name, &item));
  if (!item->value && (item->value = malloc(sizeof **out)))
    *(wvi_trainee *)item->value = (wvi_trainee){.decay = o->decay};
  *out = item->value;
  return *out ? WV_OK : WVI_NO_HOST_MEMORY();
}

wvi_trainee *wvi_trainee_at(const wv_optimizer *o, size_t index) {
  const wvi_named *item = wvi_names_find(&o->trainees, wv_dict_name(o->weights, index));
  return item ? item->value : NULL;
}

void wvi_trainee_assign(wv_optimizer *o, size_t index, wv_array *const parts[WVI_PARTS]) {
  wvi_trainee *t = wvi_trainee_at(o, index);
  for (int part = 0; part < WVI_PARTS; part++) wv_assign(&t->parts[part], parts[part]);
  wv_array *old = wvi_weight_at(o, index);
  o->weights->arrays.items[index]->value = wv_retain(parts[WVI_WEIGHT]);
  wv_release(old);
}

wv_status wv_optimizer_set_weight_decay(wv_optimizer *o, const char *name, double weight_decay) {
  WVI_TRY(wvi_optimizer_check("optimizer_set_weight_decay", o));
  wvi_trainee *t = NULL;
  wv_status status = check_amount("the weight decay", weight_decay);
  if (status == WV_OK) status = wvi_trainee_add(o, name, &t);
  if (status != WV_OK) return WVI_FAIL(status, "optimizer_set_weight_decay: %s", wv_last_error());
  t->decay = weight_decay;
  return WV_OK;
}

wv_status wv_optimizer_set_max_norm(wv_optimizer *o, double max_norm) {
  WVI_TRY(wvi_optimizer_check("optimizer_set_max_norm", o));
  if (!(max_norm > 0))
    return WVI_FAIL(WV_ERR_ARGUMENT, "optimizer_set_max_norm: the norm is %g, not above 0", max_norm);
  o->max_norm = max_norm;
  return WV_OK;
}

int64_t wv_optimizer_steps(const wv_optimizer *o) { return o ? o->steps : 0; }

wv_array *wv_optimizer_norm(wv_scope *s, const wv_optimizer *o) {
  const wvi_call call = {s, "optimizer_norm"};
  WVI_CHECK_SCOPE(call);
  const wv_status status = wvi_optimizer_check(call.name, o);
  if (status != WV_OK) return wv_error_array(s, status, wv_last_error());
  if (o->norm) return wv_hold(s, o->norm);
  return WVI_REFUSE(call, WV_ERR_ARGUMENT, "no step has been taken since wv_optimizer_set_max_norm");
}

wv_array *wvi_master_of(wvi_call call, const wvi_trainee *t, wv_array *weight) {
  wv_array *master = t->parts[WVI_MASTER];
  const wv_array *before = t->parts[WVI_WEIGHT];
  if (!master || before == weight) return master;
  if (before->dtype != weight->dtype || !wvi_has_shape(before, weight->rank, wvi_shape(weight))) return NULL;
  return wvi_where(call, wvi_binary(call, WVI_OP_EQUAL, wvi_cast(call, master, weight->dtype), weight),
                   master, weight);
}
