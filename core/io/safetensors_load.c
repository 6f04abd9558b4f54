/* Loads a safetensors file. Entries are named in the order of the header or the index, and then read in the
 * order of their data, which is all that a pipe allows. */
#include "core/io/identify.h"
#include "core/io/safetensors.h"
#include "core/io/shards/load.h"

wv_status wvi_safetensors_name_entries(const wvi_load *load, json_t *object) {
  const char *name;
  json_t *value;
  json_object_foreach(object, name, value) {
    wvi_named *item = NULL;
    if (strcmp(name, WVI_SAFETENSORS_METADATA) != 0 && wvi_load_wants(load, name))
      WVI_TRY(wvi_names_add(&load->dict->arrays, name, &item));
  }
  return WV_OK;
}

wv_status wvi_safetensors_read_metadata(const wvi_load *load, json_t *metadata) {
  const char *key;
  json_t *value;
  json_object_foreach(metadata, key, value) {
    if (json_is_string(value)) WVI_TRY(wvi_dict_put_metadata(load->dict, key, json_string_value(value)));
  }
  return WV_OK;
}

static wv_status read_tensor(const wvi_load *load, wvi_batch *batch, wvi_source *source,
                             const wvi_file_tensor *tensor, wvi_named *item) {
  if (item) {
    wvi_file_layout layout;
    const wv_status status = wvi_tensor_layout(tensor, &layout);
    if (status == WV_OK) {
      wv_array *a = NULL;
      WVI_TRY(wvi_batch_add(batch, source, &layout, &a));
      item->value = a;
      return WV_OK;
    }
    WVI_TRY(wvi_load_error_entry(load, tensor->name, status));
  }
  return wvi_source_skip(source, tensor->end - tensor->begin, "the data");
}

wv_status wvi_safetensors_read_data(const wvi_load *load, wvi_source *source,
                                    const wvi_safetensors_header *header, const json_t *assigned) {
  wvi_batch batch = {.device = load->device};
  wv_status status = WV_OK;
  for (size_t i = 0; i < header->count && status == WV_OK; i++) {
    const wvi_file_tensor *tensor = &header->tensors[i];
    const bool here = !assigned || json_object_get(assigned, tensor->name);
    wvi_named *item = here ? wvi_names_find(&load->dict->arrays, tensor->name) : NULL;
    status = wvi_about_entry(tensor->name, read_tensor(load, &batch, source, tensor, item));
  }
  WVI_TRY(wvi_batch_finish(&batch, status));
  return wvi_safetensors_read_metadata(load, json_object_get(header->root, WVI_SAFETENSORS_METADATA));
}

static wv_status read_single(const wvi_load *load, wvi_source *source) {
  wvi_safetensors_header header;
  wv_status status = wvi_safetensors_read_header(source, &header);
  if (status == WV_OK) status = wvi_safetensors_name_entries(load, header.root);
  if (status == WV_OK) status = wvi_safetensors_read_data(load, source, &header, NULL);
  wvi_safetensors_free_header(&header);
  return status;
}

/* A load starts again only because a whole save has ended meanwhile. This many in a row is no bad luck. */
#define MAX_ATTEMPTS 1000

/* The caller's filter with its answers so far, so that a load which starts again asks nothing twice. */
typedef struct {
  const wv_load_options *options;
  json_t *answers;
  bool starved;
} cached_filter;

static bool keep_once(const char *name, void *context) {
  cached_filter *filter = context;
  const json_t *known = json_object_get(filter->answers, name);
  if (known) return json_is_true(known);
  const bool wanted = filter->options->keep(name, filter->options->context);
  filter->starved |= json_object_set_new(filter->answers, name, json_boolean(wanted)) != 0;
  return wanted;
}

static wv_status read_either(const wvi_load *load, wvi_source *source, bool *out_replaced) {
  *out_replaced = false;
  WVI_TRY(wvi_source_peek(source, WVI_SIGNATURE_BYTES));
  return wvi_looks_like_json(source) ? wvi_shards_load(load, source, out_replaced)
                                     : read_single(load, source);
}

static wv_status read_again(const wvi_load *load, bool *out_replaced) {
  wvi_dict_empty(load->dict);
  *out_replaced = false;
  wvi_source source;
  WVI_TRY(wvi_source_open(load->path, &source));
  const wv_status status = read_either(load, &source, out_replaced);
  wvi_source_close(&source);
  return status;
}

static wv_status read_latest(const wvi_load *given, wvi_source *source) {
  wvi_load load = *given;
  cached_filter filter = {.options = &given->options};
  if (given->options.keep) {
    filter.answers = json_object();
    load.options.keep = keep_once;
    load.options.context = &filter;
  }
  bool replaced = false;
  wv_status status = read_either(&load, source, &replaced);
  for (int attempts = 1; replaced && !filter.starved && attempts < MAX_ATTEMPTS; attempts++)
    status = read_again(&load, &replaced);
  json_decref(filter.answers);
  if (!replaced) return status;
  if (filter.starved) return WVI_NO_HOST_MEMORY();
  return WVI_FAIL(WV_ERR_IO, "the index was replaced %d times while it was being read", MAX_ATTEMPTS);
}

wv_dict *wv_load_safetensors(wv_scope *s, const char *path, const wv_load_options *options) {
  return wvi_load_dict(s, "load_safetensors", path, options, read_latest);
}
