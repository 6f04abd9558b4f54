#include "core/io/dict.h"

#include <stdlib.h>
#include <string.h>

/* What stands in when no dictionary can be made. They are shared; having failed, they are never written. */
static wv_dict no_memory_dict = {.error = &wvi_no_memory_array};
static wv_dict no_scope_dict = {.error = &wvi_no_scope_array};

static void release_array(void *a) { wv_release(a); }

void wvi_dict_empty(wv_dict *d) {
  wvi_names_clear(&d->arrays, release_array);
  wvi_names_clear(&d->metadata, free);
}

static void destroy(wvi_scoped *object) {
  wv_dict *d = (wv_dict *)object;
  wvi_dict_empty(d);
  wv_release(d->error);
  free(d);
}

wv_dict *wvi_dict_new(wv_scope *s, const char *caller) {
  if (!s) {
    wvi_set_error("%s: the scope is NULL", caller);
    return &no_scope_dict;
  }
  wv_dict *d = calloc(1, sizeof *d);
  if (d && wvi_scope_own(s, &d->scoped)) {
    d->scoped.free = destroy;
    return d;
  }
  free(d);
  (void)wv_hold(s, &wvi_no_memory_array);
  return &no_memory_dict;
}

wv_dict *wv_dict_new(wv_scope *s) { return wvi_dict_new(s, "dict_new"); }

wv_status wvi_dict_check(const char *caller, const wv_dict *d) {
  if (!d) return WVI_FAIL(WV_ERR_ARGUMENT, "%s: the dictionary is NULL", caller);
  return d->error ? wvi_array_check(caller, d->error) : WV_OK;
}

wv_status wv_dict_status(const wv_dict *d) { return wvi_dict_check("dict_status", d); }

void wvi_dict_fail(wv_dict *d, wv_array *error) {
  wvi_dict_empty(d);
  d->error = wv_retain(error);
}

wv_status wvi_dict_changed(wv_dict *d, const char *caller, wv_status status) {
  if (status == WV_OK) return WV_OK;
  wvi_set_error("%s: %s", caller, wv_last_error());
  wv_array *error = wvi_error_array(status, wv_last_error());
  wvi_dict_fail(d, error);
  wv_release(error);
  return status;
}

wv_status wvi_text_check(const char *what, const char *text) {
  if (!text) return WVI_FAIL(WV_ERR_ARGUMENT, "the %s is NULL", what);
  return wvi_is_utf8(text) ? WV_OK : WVI_FAIL(WV_ERR_ARGUMENT, "the %s is not UTF-8", what);
}

wv_status wvi_dict_put(wv_dict *d, const char *name, wv_array *a) {
  WVI_TRY(wvi_text_check("name", name));
  if (!a) return WVI_FAIL(WV_ERR_ARGUMENT, "the array for '%s' is NULL", name);
  wvi_named *item = NULL;
  WVI_TRY(wvi_names_add(&d->arrays, name, &item));
  wv_array *old = item->value;
  item->value = wv_retain(a);
  wv_release(old);
  return WV_OK;
}

wv_status wv_dict_set(wv_dict *d, const char *name, wv_array *a) {
  WVI_TRY(wvi_dict_check("dict_set", d));
  WVI_TRY(wvi_dict_changed(d, "dict_set", wvi_dict_put(d, name, a)));
  return wvi_array_check("dict_set", a);
}

wv_array *wv_dict_get(wv_scope *s, const wv_dict *d, const char *name) {
  if (!s || !d || !name) {
    const char *argument = !s ? "scope" : !d ? "dictionary" : "name";
    return wvi_op_error(s, WV_ERR_ARGUMENT, "dict_get: the %s is NULL", argument);
  }
  if (d->error) return wv_hold(s, d->error);
  const wvi_named *item = wvi_names_find(&d->arrays, name);
  if (item) return wv_hold(s, item->value);
  if (d->arrays.count == 0)
    return wvi_op_error(s, WV_ERR_ARGUMENT, "dict_get: no array is named '%.512s': there are none", name);
  return wvi_op_error(s, WV_ERR_ARGUMENT,
                      "dict_get: no array is named '%.512s': the first of %zu is '%.512s'", name,
                      d->arrays.count, d->arrays.items[0]->name);
}

bool wv_dict_has(const wv_dict *d, const char *name) { return d && name && wvi_names_find(&d->arrays, name); }

bool wv_dict_remove(wv_dict *d, const char *name) {
  if (!wv_dict_has(d, name)) return false;
  wv_release(wvi_names_remove(&d->arrays, name));
  return true;
}

size_t wv_dict_count(const wv_dict *d) { return d ? d->arrays.count : 0; }

const char *wv_dict_name(const wv_dict *d, size_t index) {
  return index < wv_dict_count(d) ? d->arrays.items[index]->name : NULL;
}
