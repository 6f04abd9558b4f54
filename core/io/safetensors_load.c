/* Loads a safetensors file, or the shards of an index. Entries are named in the order of the header or the
 * index, and then read in the order of their data, which is all that a pipe allows. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/io/identify.h"
#include "core/io/safetensors.h"

/* Gives each wanted entry its place in the dictionary, with no array yet. */
static wv_status name_entries(const wvi_load *load, json_t *object) {
  const char *name;
  json_t *value;
  json_object_foreach(object, name, value) {
    wvi_named *item = NULL;
    if (strcmp(name, WVI_SAFETENSORS_METADATA) != 0 && wvi_load_wants(load, name))
      WVI_TRY(wvi_names_add(&load->dict->arrays, name, &item));
  }
  return WV_OK;
}

/* Other values than strings are left out. An index has such: its total_size. */
static wv_status read_metadata(const wvi_load *load, json_t *metadata) {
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
    wvi_layout layout;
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

/* Reads the named entries; of a shard, only those that `assigned` has. */
static wv_status read_data(const wvi_load *load, wvi_source *source, const wvi_safetensors_header *header,
                           const json_t *assigned) {
  wvi_batch batch = {.device = load->device};
  wv_status status = WV_OK;
  for (size_t i = 0; i < header->count && status == WV_OK; i++) {
    const wvi_file_tensor *tensor = &header->tensors[i];
    const bool here = !assigned || json_object_get(assigned, tensor->name);
    wvi_named *item = here ? wvi_names_find(&load->dict->arrays, tensor->name) : NULL;
    status = wvi_about_entry(tensor->name, read_tensor(load, &batch, source, tensor, item));
  }
  WVI_TRY(wvi_batch_finish(&batch, status));
  return read_metadata(load, json_object_get(header->root, WVI_SAFETENSORS_METADATA));
}

static wv_status read_single(const wvi_load *load, wvi_source *source) {
  wvi_safetensors_header header;
  wv_status status = wvi_safetensors_read_header(source, &header);
  if (status == WV_OK) status = name_entries(load, header.root);
  if (status == WV_OK) status = read_data(load, source, &header, NULL);
  wvi_safetensors_free_header(&header);
  return status;
}

static wv_status check_assigned(const wvi_safetensors_header *header, json_t *assigned) {
  const char *name;
  json_t *value;
  json_object_foreach(assigned, name, value) {
    if (!json_object_get(header->root, name))
      return WVI_FAIL(WV_ERR_FORMAT, "the index puts '%.256s' here, but the shard lacks it", name);
  }
  return WV_OK;
}

static wv_status visit_shard(const wvi_load *load, const char *shard, json_t *assigned, bool with_data) {
  char path[PATH_MAX];
  wvi_source source;
  WVI_TRY(wvi_path_beside(load->path, shard, path));
  WVI_TRY(wvi_source_open(path, &source));
  wvi_safetensors_header header;
  wv_status status = wvi_safetensors_read_header(&source, &header);
  if (status == WV_OK) status = check_assigned(&header, assigned);
  if (status == WV_OK && with_data) status = read_data(load, &source, &header, assigned);
  wvi_safetensors_free_header(&header);
  wvi_source_close(&source);
  return status;
}

/* Makes `shards` map each file that is needed to the set of its wanted names. */
static wv_status group_by_shard(const wvi_load *load, const json_t *weight_map, json_t *shards) {
  for (size_t i = 0; i < wv_dict_count(load->dict); i++) {
    const char *name = wv_dict_name(load->dict, i);
    const char *shard = json_string_value(json_object_get(weight_map, name));
    if (!json_object_get(shards, shard) && json_object_set_new(shards, shard, json_object()) != 0)
      return WVI_NO_HOST_MEMORY();
    if (json_object_set_new(json_object_get(shards, shard), name, json_true()) != 0)
      return WVI_NO_HOST_MEMORY();
  }
  return WV_OK;
}

static wv_status visit_shards(const wvi_load *load, json_t *shards, bool with_data) {
  const char *shard;
  json_t *assigned;
  json_object_foreach(shards, shard, assigned) {
    WVI_TRY(wvi_about(shard, visit_shard(load, shard, assigned, with_data)));
  }
  return WV_OK;
}

static wv_status read_sharded(const wvi_load *load, wvi_source *source) {
  json_t *index = NULL, *shards = json_object();
  wv_status status = shards ? wvi_safetensors_read_index(source, &index) : (wv_status)WVI_NO_HOST_MEMORY();
  json_t *weight_map = json_object_get(index, "weight_map");
  if (status == WV_OK) status = name_entries(load, weight_map);
  if (status == WV_OK) status = group_by_shard(load, weight_map, shards);
  /* Every shard is checked before any is read, so that an unfinished download is refused at once. */
  if (status == WV_OK) status = visit_shards(load, shards, false);
  if (status == WV_OK) status = visit_shards(load, shards, true);
  if (status == WV_OK) status = read_metadata(load, json_object_get(index, "metadata"));
  json_decref(shards);
  json_decref(index);
  return status;
}

static wv_status read_either(const wvi_load *load, wvi_source *source) {
  WVI_TRY(wvi_source_peek(source, WVI_SIGNATURE_BYTES));
  return wvi_looks_like_json(source) ? read_sharded(load, source) : read_single(load, source);
}

wv_dict *wv_load_safetensors(wv_scope *s, const char *path, const wv_load_options *options) {
  return wvi_load_dict(s, "load_safetensors", path, options, read_either);
}
