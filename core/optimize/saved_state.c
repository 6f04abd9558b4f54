/* An optimiser's state as a dictionary. A weight that has missed some steps has its own count, in the
 * metadata NAME.step. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/ops/promote.h"
#include "core/optimize/optimizer.h"

#define STEP_KEY "step"

/* NULL for a part that the optimiser never has. */
static const char *suffix_of(const wv_optimizer *o, wvi_part part) {
  switch (part) {
  case WVI_MEAN: return o->is_adam ? ".mean" : o->beta1 > 0 ? ".velocity" : NULL;
  case WVI_SQUARE: return o->is_adam ? ".square" : NULL;
  case WVI_MASTER: return ".master";
  default: return "";
  }
}

/* For the caller to free; NULL if the host is out of memory. */
static char *name_with(const wv_optimizer *o, size_t index, const char *suffix) {
  char *name = NULL;
  return asprintf(&name, "%s%s", wv_dict_name(o->weights, index), suffix) < 0 ? NULL : name;
}

static wv_status put_part(wv_dict *d, const char *name, wv_array *a) {
  if (!name) return WVI_NO_HOST_MEMORY();
  if (wv_dict_has(d, name))
    return WVI_FAIL(WV_ERR_ARGUMENT, "'%.512s' names a weight and another's state", name);
  return wvi_dict_put(d, name, a);
}

static wv_status put_count(wv_dict *d, const char *key, int64_t count) {
  char text[24];
  (void)snprintf(text, sizeof text, "%" PRId64, count);
  if (!key) return WVI_NO_HOST_MEMORY();
  return wvi_dict_put_metadata(d, key, text);
}

static wv_status put_entry(wvi_call call, const wv_optimizer *o, size_t index, wv_dict *d) {
  static const wvi_trainee untrained;
  const wvi_trainee *found = wvi_trainee_at(o, index), *t = found ? found : &untrained;
  wv_array *weight = wvi_weight_at(o, index);
  wvi_device *home = wvi_scope_swap_device(call.scope, weight->device);
  wv_array *master = wvi_master_of(call, t, weight);
  (void)wvi_scope_swap_device(call.scope, home);
  wv_array *const parts[WVI_PARTS] = {[WVI_MEAN] = t->parts[WVI_MEAN],
                                      [WVI_SQUARE] = t->parts[WVI_SQUARE],
                                      [WVI_MASTER] = master,
                                      [WVI_WEIGHT] = weight};
  wv_status status = WV_OK;
  for (int part = 0; part < WVI_PARTS && status == WV_OK; part++) {
    char *name = parts[part] ? name_with(o, index, suffix_of(o, (wvi_part)part)) : NULL;
    if (parts[part]) status = put_part(d, name, parts[part]);
    free(name);
  }
  if (status != WV_OK || t->steps == o->steps) return status;
  char *key = name_with(o, index, "." STEP_KEY);
  status = put_count(d, key, t->steps);
  free(key);
  return status;
}

wv_dict *wv_optimizer_state(wv_scope *s, const wv_optimizer *o) {
  const wvi_call call = {s, "optimizer_state"};
  wv_dict *d = wvi_dict_new(s, call.name);
  if (d->error) return d;
  wv_status status = wvi_optimizer_check(call.name, o);
  if (status != WV_OK) {
    wvi_dict_fail(d, wv_error_array(s, status, wv_last_error()));
    return d;
  }
  status = put_count(d, STEP_KEY, o->steps);
  for (size_t i = 0; i < o->weights->arrays.count && status == WV_OK; i++) status = put_entry(call, o, i, d);
  if (status != WV_OK) wvi_dict_fail(d, wvi_call_failed(call, status));
  return d;
}

/* What is restored of one weight. */
typedef struct {
  wv_array *parts[WVI_PARTS];
  int64_t steps;
} entry;

/* It leaves `*count` as it is if there is no such key. */
static wv_status get_count(const wv_dict *d, const char *key, int64_t *count) {
  if (!key) return WVI_NO_HOST_MEMORY();
  const char *text = wv_dict_metadata(d, key);
  if (!text) return WV_OK;
  char *end = NULL;
  *count = strtoll(text, &end, 10);
  if (*count >= 0 && *count < INT64_MAX && end != text && !*end) return WV_OK;
  return WVI_FAIL(WV_ERR_FORMAT, "the metadata '%.512s' is '%.64s', not a count", key, text);
}

static wv_status get_part(wv_scope *s, const wv_dict *d, const char *name, const wv_array *weight,
                          wvi_part part, entry *e) {
  if (!name) return WVI_NO_HOST_MEMORY();
  const wvi_named *item = wvi_names_find(&d->arrays, name);
  if (!item) {
    const bool is_optional = part == WVI_MASTER || (part != WVI_WEIGHT && !e->steps);
    return is_optional ? WV_OK : WVI_FAIL(WV_ERR_FORMAT, "there is no '%.512s'", name);
  }
  wv_array *a = item->value;
  WVI_TRY(wvi_array_check(name, a));
  const wv_dtype dtype = part == WVI_WEIGHT ? weight->dtype : wvi_working(weight->dtype);
  if (a->dtype != dtype || !wvi_has_shape(a, weight->rank, wvi_shape(weight)))
    return WVI_FAIL(WV_ERR_FORMAT, "'%.512s' is %s of shape %s, not %s of shape %s", name,
                    wv_dtype_name(a->dtype), WVI_SHAPE_TEXT(a), wv_dtype_name(dtype), WVI_SHAPE_TEXT(weight));
  (void)wvi_scope_swap_device(s, weight->device);
  e->parts[part] = wv_to_device(s, a);
  return wv_eval_async(&e->parts[part], 1);
}

static wv_status get_entry(wv_scope *s, wv_optimizer *o, const wv_dict *d, size_t index, entry *e) {
  const wv_array *weight = wvi_weight_at(o, index);
  wvi_trainee *t = NULL;
  WVI_TRY(wvi_array_check(wv_dict_name(o->weights, index), weight));
  WVI_TRY(wvi_trainee_add(o, wv_dict_name(o->weights, index), &t));
  char *name = name_with(o, index, "." STEP_KEY);
  wv_status status = get_count(d, name, &e->steps);
  free(name);
  for (int part = WVI_PARTS - 1; part >= 0 && status == WV_OK; part--) {
    const char *suffix = suffix_of(o, (wvi_part)part);
    if (!suffix || (part == WVI_MASTER && !wvi_is_half(weight->dtype))) continue;
    name = name_with(o, index, suffix);
    status = get_part(s, d, name, weight, (wvi_part)part, e);
    free(name);
  }
  return status;
}

static wv_status restore(wv_scope *s, wv_optimizer *o, const wv_dict *d, entry *entries) {
  int64_t steps = -1;
  WVI_TRY(get_count(d, STEP_KEY, &steps));
  if (steps < 0) return WVI_FAIL(WV_ERR_FORMAT, "there is no metadata '" STEP_KEY "'");
  for (size_t i = 0; i < o->weights->arrays.count; i++) {
    entries[i].steps = steps;
    WVI_TRY(get_entry(s, o, d, i, &entries[i]));
  }
  for (size_t i = 0; i < o->weights->arrays.count; i++) {
    wvi_trainee_assign(o, i, entries[i].parts);
    wvi_trainee_at(o, i)->steps = entries[i].steps;
  }
  o->steps = steps;
  wv_assign(&o->norm, NULL);
  wvi_drop_gradients(o);
  return WV_OK;
}

wv_status wv_optimizer_restore(wv_optimizer *o, const wv_dict *state) {
  WVI_TRY(wvi_optimizer_check("optimizer_restore", o));
  WVI_TRY(wvi_dict_check("optimizer_restore", state));
  entry *entries = calloc(o->weights->arrays.count + 1, sizeof *entries);
  if (!entries) return WVI_NO_HOST_MEMORY();
  wv_scope *s = wvi_scope_open_on(NULL);
  const wv_status status = restore(s, o, state, entries);
  (void)wv_scope_close(s);
  free(entries);
  return status == WV_OK ? WV_OK : WVI_FAIL(status, "optimizer_restore: %s", wv_last_error());
}
