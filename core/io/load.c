#include "core/io/load.h"

#include <stdlib.h>

#include "backend/fill.h"
#include "core/ops/ops.h"

/* A pipe's length cannot be checked, nor a compressed member's. So this share of an array must really arrive
 * before the whole is allocated. */
#define ADVANCE_SHARE 16

typedef struct {
  wvi_source *source;
  const wvi_layout *layout;
  size_t start;
  char *advance; /* the first bytes, until they have been passed on */
  size_t advance_bytes;
} reading;

static void swap_bytes(char *data, size_t bytes, size_t width) {
  typedef uint16_t loose16 __attribute__((aligned(1), may_alias));
  typedef uint32_t loose32 __attribute__((aligned(1), may_alias));
  typedef uint64_t loose64 __attribute__((aligned(1), may_alias));
  if (width == 2)
    for (loose16 *at = (loose16 *)data; (char *)at < data + bytes; at++) *at = __builtin_bswap16(*at);
  if (width == 4)
    for (loose32 *at = (loose32 *)data; (char *)at < data + bytes; at++) *at = __builtin_bswap32(*at);
  if (width == 8)
    for (loose64 *at = (loose64 *)data; (char *)at < data + bytes; at++) *at = __builtin_bswap64(*at);
}

static wv_status produce(void *context, size_t offset, char *to, size_t bytes) {
  reading *r = context;
  size_t done = 0;
  if (offset < r->advance_bytes) {
    done = r->advance_bytes - offset < bytes ? r->advance_bytes - offset : bytes;
    memcpy(to, r->advance + offset, done);
    if (offset + done == r->advance_bytes) {
      free(r->advance);
      r->advance = NULL;
    }
  }
  WVI_TRY(wvi_source_read_at(r->source, r->start + offset + done, to + done, bytes - done, "the data"));
  const wv_dtype dtype = r->layout->dtype;
  if (r->layout->swapped) swap_bytes(to, bytes, wvi_dtypes[wvi_dtypes[dtype].real].size);
  if (dtype == WV_BOOL)
    for (size_t i = 0; i < bytes; i++) to[i] = (char)(to[i] != 0);
  return WV_OK;
}

/* The caller releases the buffer, also on failure. */
static wv_status read_buffer(wvi_source *source, const wvi_layout *layout, wvi_device *device,
                             wvi_buffer **out_buffer) {
  size_t bytes = 0;
  WVI_TRY(wvi_layout_bytes(layout, &bytes));
  WVI_TRY(wvi_source_expect(source, bytes, "the data"));
  reading r = {source, layout, source->position, NULL, source->random_access ? 0 : bytes / ADVANCE_SHARE};
  wv_status status =
      r.advance_bytes ? wvi_source_take(source, r.advance_bytes, "the data", &r.advance) : WV_OK;
  if (status == WV_OK) status = wvi_buffer_create(device, bytes, out_buffer);
  if (status == WV_OK) status = wvi_buffer_fill(*out_buffer, produce, &r, !source->random_access);
  free(r.advance);
  source->position = r.start + bytes;
  return status;
}

wv_status wvi_layout_bytes(const wvi_layout *layout, size_t *out_bytes) {
  const wv_dims *shape = &layout->shape;
  if (wvi_shape_check(shape->n, shape->at, layout->dtype) != WV_OK) return WV_ERR_FORMAT;
  *out_bytes = (size_t)wvi_shape_size(shape->n, shape->at) * wvi_dtypes[layout->dtype].size;
  return WV_OK;
}

wv_status wvi_read_array(wvi_source *source, const wvi_layout *layout, wvi_device *device,
                         wv_array **out_array) {
  wvi_buffer *buffer = NULL;
  const wv_status status = read_buffer(source, layout, device, &buffer);
  if (status != WV_OK) {
    wvi_buffer_release(buffer);
    return status;
  }
  int64_t column_major[WV_MAX_DIMS], stride = 1;
  for (int i = 0; i < layout->shape.n; i++) {
    column_major[i] = stride;
    stride *= layout->shape.at[i];
  }
  /* In a scope of its own, so that removing an entry from a dictionary can free it. */
  const wvi_call call = {wvi_scope_open_on(device), "load"};
  wv_array *a = wvi_stored(call, buffer, layout->dtype, layout->shape.n, layout->shape.at,
                           layout->fortran_order ? column_major : NULL);
  if (!wvi_is_error(a)) *out_array = wv_retain(a);
  return wv_scope_close(call.scope);
}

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
