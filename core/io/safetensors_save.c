/* Writes a safetensors file. The header keeps the dictionary's order. The data goes from the widest elements
 * to the narrowest, which aligns each tensor for readers that map the file. */
#include <stdlib.h>

#include "core/io/safetensors.h"
#include "core/io/save.h"

_Static_assert(!WVI_HOST_IS_BIG_ENDIAN, "the data is written as it lies in memory");

#define WIDEST 8

wv_status wvi_safetensors_check(const char *name, const wv_array *a) {
  if (strcmp(name, WVI_SAFETENSORS_METADATA) == 0)
    return WVI_FAIL(WV_ERR_ARGUMENT, "the format keeps this name for the metadata");
  if (wvi_safetensors_dtype(a->dtype)) return WV_OK;
  return WVI_FAIL(WV_ERR_DTYPE, "the format has no %s; use .npz", wv_dtype_name(a->dtype));
}

/* The builders give NULL if the host is out of memory. Jansson's setters take that as a failure. */

static json_t *list_of(int count, const int64_t *values) {
  json_t *list = json_array();
  int failed = 0;
  for (int i = 0; i < count; i++) failed |= json_array_append_new(list, json_integer(values[i]));
  return wvi_json_unless(failed, list);
}

static json_t *describe(const wv_array *a, size_t begin) {
  const int64_t offsets[] = {(int64_t)begin, (int64_t)(begin + wvi_data_bytes(a))};
  json_t *tensor = json_object();
  int failed = json_object_set_new(tensor, "dtype", json_string(wvi_safetensors_dtype(a->dtype)));
  failed |= json_object_set_new(tensor, "shape", list_of(a->rank, wvi_shape(a)));
  failed |= json_object_set_new(tensor, "data_offsets", list_of(2, offsets));
  return wvi_json_unless(failed, tensor);
}

json_t *wvi_safetensors_metadata(const wv_dict *d) {
  json_t *metadata = json_object();
  int failed = 0;
  for (size_t i = 0; i < d->metadata.count; i++) {
    const wvi_named *item = d->metadata.items[i];
    const char *text = ((const wvi_metadata *)item->value)->text;
    if (text && wvi_is_utf8(text)) failed |= json_object_set_new(metadata, item->name, json_string(text));
  }
  return wvi_json_unless(failed, metadata);
}

static json_t *header_of(const wv_dict *d, size_t first, size_t end) {
  size_t next[WIDEST + 1] = {0}; /* by element size: where the next such tensor goes */
  for (size_t i = first; i < end; i++) {
    const wv_array *a = d->arrays.items[i]->value;
    for (size_t size = wvi_dtypes[a->dtype].size / 2; size > 0; size /= 2) next[size] += wvi_data_bytes(a);
  }
  json_t *header = json_object();
  int failed = d->metadata.count
                   ? json_object_set_new(header, WVI_SAFETENSORS_METADATA, wvi_safetensors_metadata(d))
                   : 0;
  for (size_t i = first; i < end; i++) {
    const wv_array *a = d->arrays.items[i]->value;
    size_t *place = &next[wvi_dtypes[a->dtype].size];
    failed |= json_object_set_new(header, d->arrays.items[i]->name, describe(a, *place));
    *place += wvi_data_bytes(a);
  }
  return wvi_json_unless(failed, header);
}

wv_status wvi_json_text(json_t *root, size_t flags, char **out_text, size_t *out_bytes) {
  /* Not json_dumps, which ignores some failures of its growing buffer. */
  *out_bytes = root ? json_dumpb(root, NULL, 0, flags) : 0;
  const bool too_long = *out_bytes > WVI_MAX_JSON_BYTES;
  *out_text = *out_bytes && !too_long ? malloc(*out_bytes) : NULL;
  const bool written = *out_text && json_dumpb(root, *out_text, *out_bytes, flags) == *out_bytes;
  json_decref(root);
  if (too_long)
    return WVI_FAIL(WV_ERR_ARGUMENT, "the names and metadata take more than %zu bytes", WVI_MAX_JSON_BYTES);
  return written ? WV_OK : WVI_NO_HOST_MEMORY();
}

static wv_status write_header(int descriptor, const char *text, size_t bytes) {
  const uint64_t padded = (bytes + WIDEST - 1) / WIDEST * WIDEST;
  WVI_TRY(wvi_write_all(descriptor, &padded, sizeof padded));
  WVI_TRY(wvi_write_all(descriptor, text, bytes));
  return wvi_write_all(descriptor, "        ", padded - bytes);
}

wv_status wvi_safetensors_write(const wv_dict *d, size_t first, size_t end, int descriptor) {
  char *text = NULL;
  size_t bytes = 0;
  wv_status status = wvi_json_text(header_of(d, first, end), JSON_COMPACT, &text, &bytes);
  if (status == WV_OK) status = write_header(descriptor, text, bytes);
  free(text);
  WVI_TRY(status);
  for (size_t size = WIDEST; size > 0; size /= 2)
    for (size_t i = first; i < end; i++) {
      wv_array *a = d->arrays.items[i]->value;
      if (wvi_dtypes[a->dtype].size == size) WVI_TRY(wvi_write_array(descriptor, a));
    }
  return WV_OK;
}

static wv_status save(const wv_dict *d, const char *path) {
  wvi_sink sink;
  WVI_TRY(wvi_sink_open(path, &sink));
  return wvi_sink_close(&sink, wvi_safetensors_write(d, 0, d->arrays.count, sink.descriptor));
}

wv_status wv_save_safetensors(const wv_dict *d, const char *path) {
  const char *caller = "save_safetensors";
  WVI_TRY(wvi_save_prepare(caller, d, path, wvi_safetensors_check));
  return wvi_about(caller, wvi_about(path, save(d, path)));
}
