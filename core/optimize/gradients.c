/* Gradients by name, and their sum for an optimiser's next step. */
#include "core/optimize/optimizer.h"
#include "core/transforms/backward.h"

/* Returns NULL, or an error. */
static wv_array *fill_in(wvi_call call, wv_array *loss, const wv_dict *wrt, wv_dict *out) {
  WVI_CHECK_INPUTS(call, loss);
  const wv_status status = wvi_dict_check(call.name, wrt);
  if (status != WV_OK) return wv_error_array(call.scope, status, wv_last_error());
  const size_t count = wrt->arrays.count;
  wv_array **arrays = wvi_array_list_new(2 * count), *error = NULL;
  if (!arrays) return wvi_call_failed(call, WVI_NO_HOST_MEMORY());
  for (size_t i = 0; i < count && !error; i++) {
    const wv_array *a = arrays[i] = wrt->arrays.items[i]->value;
    if (!wvi_is_error(a) && !wvi_is_inexact(a->dtype))
      error = WVI_REFUSE(call, WV_ERR_DTYPE, "'%.512s' is %s, which has no gradient", wv_dict_name(wrt, i),
                         wv_dtype_name(a->dtype));
  }
  if (!error)
    error = wvi_grad((wvi_backward){.call = call, .named = wrt}, loss, arrays, count, arrays + count);
  for (size_t i = 0; i < count && !error; i++) {
    const wv_status put = wvi_dict_put(out, wv_dict_name(wrt, i), arrays[count + i]);
    if (put != WV_OK) error = wvi_call_failed(call, put);
  }
  free((void *)arrays);
  return error;
}

wv_dict *wv_grad_dict(wv_scope *s, wv_array *loss, const wv_dict *wrt) {
  const wvi_call call = {s, "grad_dict"};
  wv_dict *out = wvi_dict_new(s, call.name);
  wv_array *error = out->error ? NULL : fill_in(call, loss, wrt, out);
  if (error) wvi_dict_fail(out, error);
  return out;
}

static wv_status check_gradient(const char *name, const wv_array *gradient, const wv_array *weight) {
  WVI_TRY(wvi_array_check(name, weight));
  WVI_TRY(wvi_array_check(name, gradient));
  const wv_array *odd = wvi_dtypes[weight->dtype].kind != WVI_FLOAT ? weight : gradient;
  if (wvi_dtypes[odd->dtype].kind != WVI_FLOAT)
    return WVI_FAIL(WV_ERR_DTYPE, "%s'%.512s' is %s, not a real float",
                    odd == weight ? "" : "the gradient of ", name, wv_dtype_name(odd->dtype));
  if (wvi_has_shape(gradient, weight->rank, wvi_shape(weight))) return WV_OK;
  return WVI_FAIL(WV_ERR_SHAPE, "'%.512s' has shape %s, but its gradient has %s", name,
                  WVI_SHAPE_TEXT(weight), WVI_SHAPE_TEXT(gradient));
}

static void clear_also(wv_optimizer *o) {
  while (o->also.count) wv_release(o->also.at[--o->also.count]);
}

wv_status wvi_compute_gradients(wv_optimizer *o, wv_array *last, bool waits) {
  if (!WVI_RESERVE(o->also, (int32_t)o->weights->arrays.count + 1)) return WVI_NO_HOST_MEMORY();
  size_t count = (size_t)o->also.count;
  /* The last layers' come first, so each layer's values can go when the walk back has passed it. */
  for (size_t i = o->weights->arrays.count; i-- > 0;) {
    const wvi_trainee *t = wvi_trainee_at(o, i);
    if (t && t->gradient) o->also.at[count++] = t->gradient;
  }
  if (last) o->also.at[count++] = last;
  const wv_status status = (waits ? wv_eval : wv_eval_async)(o->also.at, count);
  clear_also(o);
  return status;
}

void wvi_drop_gradients(wv_optimizer *o) {
  for (size_t i = 0; i < o->trainees.count; i++) {
    wvi_trainee *t = o->trainees.items[i]->value;
    if (t) wv_assign(&t->gradient, NULL);
  }
  clear_also(o);
  wv_release(o->spoiler);
  o->spoiler = NULL;
}

static wv_status add_gradient(wvi_trainee *t, wv_array *gradient) {
  if (!t->gradient) {
    wv_assign(&t->gradient, gradient);
    return WV_OK;
  }
  const wvi_call call = {wvi_scope_open_on(gradient->device), "add"};
  const wv_dtype dtype = wvi_working(wvi_promote_dtypes(t->gradient->dtype, gradient->dtype));
  wv_assign(&t->gradient, wvi_binary_as(call, WVI_OP_ADD, dtype, t->gradient, gradient));
  return wv_scope_close(call.scope);
}

static wv_status accumulate(wv_optimizer *o, const wvi_names *gradients, wv_array *const *also,
                            size_t count) {
  if (count && !also) return WVI_FAIL(WV_ERR_ARGUMENT, "the list of %zu arrays is NULL", count);
  for (size_t i = 0; i < count; i++) WVI_TRY(wvi_array_check("also", also[i]));
  WVI_TRY(wvi_compute_gradients(o, NULL, false));
  if (count > INT32_MAX || !WVI_RESERVE(o->also, (int32_t)count)) return WVI_NO_HOST_MEMORY();
  for (size_t i = 0; i < count; i++) o->also.at[o->also.count++] = wv_retain(also[i]);
  for (size_t i = 0; i < gradients->count; i++) {
    const wvi_named *g = gradients->items[i];
    wvi_trainee *t = NULL;
    WVI_TRY(wvi_trainee_add(o, g->name, &t));
    WVI_TRY(check_gradient(g->name, g->value, wvi_names_find(&o->weights->arrays, g->name)->value));
    WVI_TRY(add_gradient(t, g->value));
  }
  return WV_OK;
}

wv_status wv_optimizer_accumulate(wv_optimizer *o, const wv_dict *gradients, wv_array *const *also,
                                  size_t count) {
  WVI_TRY(wvi_optimizer_check("optimizer_accumulate", o));
  wv_status status = wvi_dict_check("optimizer_accumulate", gradients);
  if (status == WV_OK) {
    status = accumulate(o, &gradients->arrays, also, count);
    if (status != WV_OK) wvi_set_error("optimizer_accumulate: %s", wv_last_error());
  }
  if (status != WV_OK && !o->spoiler) o->spoiler = wvi_error_array(status, wv_last_error());
  return status;
}
