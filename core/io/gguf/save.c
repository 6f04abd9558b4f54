/* Writes a GGUF file, in the dictionary's order. */
#include "core/io/save.h"

#include <stdlib.h>

#include "core/io/gguf/header.h"
#include "core/ops/quantize.h"

/* What other readers take. */
enum { MAX_RANK = 4, MAX_NAME_BYTES = 63 };

static wv_status check_entry(const char *name, const wv_array *a) {
  if (strlen(name) > MAX_NAME_BYTES)
    return WVI_FAIL(WV_ERR_ARGUMENT, "the format takes names of up to %d bytes", MAX_NAME_BYTES);
  if (a->rank > MAX_RANK) return WVI_FAIL(WV_ERR_SHAPE, "the format takes up to %d axes", MAX_RANK);
  if (wvi_gguf_type_of(a) >= 0) return WV_OK;
  return WVI_FAIL(WV_ERR_DTYPE, "the format has no %s%s", wv_dtype_name(a->dtype),
                  a->dtype == WV_UINT8 ? "; for packed bytes, save their wv_dequantize" : "");
}

static wv_array *stored_form(wv_array *a) {
  wv_array *bytes = wvi_own_bytes(a, NULL);
  return bytes ? bytes : a;
}

/* Without memory, it only counts. */
typedef struct {
  unsigned char *bytes;
  size_t count;
} writer;

static void put(writer *w, const void *from, size_t bytes) {
  if (w->bytes) memcpy(w->bytes + w->count, from, bytes);
  w->count += bytes;
}

static void put_number(writer *w, uint64_t number, size_t bytes) { put(w, &number, bytes); }

static void put_string(writer *w, const char *text) {
  put_number(w, strlen(text), 8);
  put(w, text, strlen(text));
}

static size_t padding_after(size_t bytes, size_t alignment) { return -bytes & (alignment - 1); }

static void put_header(writer *w, const wv_dict *d, size_t alignment) {
  put(w, WVI_GGUF_MAGIC, 4);
  put_number(w, WVI_GGUF_VERSION, 4);
  put_number(w, d->arrays.count, 8);
  put_number(w, d->metadata.count, 8);
  for (size_t i = 0; i < d->metadata.count; i++) {
    const wvi_metadata *value = d->metadata.items[i]->value;
    put_string(w, d->metadata.items[i]->name);
    put_number(w, value->type, 4);
    put(w, value->data, value->bytes);
  }
  for (size_t i = 0, offset = 0; i < d->arrays.count; i++) {
    wv_array *a = d->arrays.items[i]->value;
    put_string(w, d->arrays.items[i]->name);
    put_number(w, a->rank, 4);
    for (int axis = a->rank - 1; axis >= 0; axis--) put_number(w, (uint64_t)wvi_shape(a)[axis], 8);
    put_number(w, (uint64_t)wvi_gguf_type_of(a), 4);
    put_number(w, offset, 8);
    offset += wvi_data_bytes(stored_form(a));
    offset += padding_after(offset, alignment);
  }
}

static wv_status pad(int descriptor, size_t bytes, size_t alignment) {
  static const char zeros[1024];
  for (size_t left = padding_after(bytes, alignment), some; left; left -= some)
    WVI_TRY(wvi_write_all(descriptor, zeros, some = left < sizeof zeros ? left : sizeof zeros));
  return WV_OK;
}

static wv_status write_file(const wv_dict *d, size_t header_bytes, size_t alignment, int descriptor) {
  writer header = {malloc(header_bytes), 0};
  if (!header.bytes) return WVI_NO_HOST_MEMORY();
  put_header(&header, d, alignment);
  const wv_status status = wvi_write_all(descriptor, header.bytes, header_bytes);
  free(header.bytes);
  WVI_TRY(status);
  WVI_TRY(pad(descriptor, header_bytes, alignment));
  for (size_t i = 0; i < d->arrays.count; i++) {
    wv_array *a = stored_form(d->arrays.items[i]->value);
    WVI_TRY(wvi_write_array(descriptor, a));
    WVI_TRY(pad(descriptor, wvi_data_bytes(a), alignment));
  }
  return WV_OK;
}

static wv_status save(const wv_dict *d, const char *path) {
  size_t alignment = 0;
  WVI_TRY(wvi_gguf_alignment(&d->metadata, WV_ERR_ARGUMENT, &alignment));
  if (wvi_names_find(&d->metadata, "")) return WVI_FAIL(WV_ERR_ARGUMENT, "the format takes no empty key");
  writer counter = {0};
  put_header(&counter, d, alignment);
  if (counter.count > WVI_MAX_GGUF_HEADER_BYTES)
    return WVI_FAIL(WV_ERR_ARGUMENT, "the names and metadata take more than %zu bytes",
                    WVI_MAX_GGUF_HEADER_BYTES);
  wvi_sink sink;
  WVI_TRY(wvi_sink_open(path, &sink));
  return wvi_sink_close(&sink, write_file(d, counter.count, alignment, sink.descriptor));
}

wv_status wv_save_gguf(const wv_dict *d, const char *path) {
  const char *caller = "save_gguf";
  WVI_TRY(wvi_save_prepare_forms(caller, d, path, check_entry, stored_form));
  return wvi_about(caller, wvi_about(path, save(d, path)));
}
