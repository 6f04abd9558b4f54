#include "core/io/load.h"

#include "core/ops/ops.h"

wv_status wvi_about(const char *subject, wv_status status) {
  return status == WV_OK ? WV_OK : WVI_FAIL(status, "%.768s: %s", subject, wv_last_error());
}

wv_status wvi_about_entry(const char *name, wv_status status) {
  return status == WV_OK ? WV_OK : WVI_FAIL(status, "'%.256s': %s", name, wv_last_error());
}

wv_status wvi_load_error_entry(const wvi_load *load, const char *name, wv_status status) {
  (void)wvi_about(load->caller, wvi_about(load->path, wvi_about_entry(name, status)));
  wv_array *error = wvi_error_array(status, wv_last_error());
  if (error == &wvi_no_memory_array) return WVI_NO_HOST_MEMORY();
  const wv_status put = wvi_dict_put(load->dict, name, error);
  wv_release(error);
  return put;
}

/* NULL, or the error array that the call raises. */
static wv_array *load_into(wv_scope *s, const wvi_load *load,
                           wv_status (*read)(const wvi_load *load, wvi_source *source)) {
  const wvi_call call = {s, load->caller};
  WVI_CHECK_SCOPE(call);
  if (!load->path) return WVI_REFUSE(call, WV_ERR_ARGUMENT, "the path is NULL");
  wvi_source source;
  WVI_REQUIRE(call, wvi_about(load->path, wvi_source_open(load->path, &source)));
  const wv_status status = read(load, &source);
  wvi_source_close(&source);
  WVI_REQUIRE(call, wvi_about(load->path, status));
  return NULL;
}

wv_dict *wvi_load_dict(wv_scope *s, const char *caller, const char *path, const wv_load_options *options,
                       wv_status (*read)(const wvi_load *load, wvi_source *source)) {
  wv_dict *d = wvi_dict_new(s, caller);
  if (d->error) return d;
  const wvi_load load = {caller, path, options ? *options : (wv_load_options){0}, wvi_scope_device(s), d};
  wv_array *error = load_into(s, &load, read);
  if (error) wvi_dict_fail(d, error);
  return d;
}
