#include "core/io/shards/index.h"

#include <stdlib.h>
#include <unistd.h>

#include "core/io/identify.h"

/* An index is not trusted to point outside its own folder. */
static bool stays_in_folder(const char *name) {
  if (!name || name[0] == '\0' || name[0] == '/') return false;
  for (const char *dots = name; (dots = strstr(dots, "..")); dots++)
    if ((dots == name || dots[-1] == '/') && (dots[2] == '/' || dots[2] == '\0')) return false;
  return true;
}

static wv_status group_by_shard(wvi_index *index) {
  index->shards = json_object();
  if (!index->shards) return WVI_NO_HOST_MEMORY();
  const char *name;
  json_t *value;
  json_object_foreach(index->weight_map, name, value) {
    const char *shard = json_string_value(value);
    if (!stays_in_folder(shard))
      return WVI_FAIL(WV_ERR_FORMAT, "'%.256s': its shard should be a file within the index's folder", name);
    if (!json_object_get(index->shards, shard) &&
        json_object_set_new(index->shards, shard, json_object()) != 0)
      return WVI_NO_HOST_MEMORY();
    if (json_object_set_new(json_object_get(index->shards, shard), name, json_true()) != 0)
      return WVI_NO_HOST_MEMORY();
  }
  return WV_OK;
}

wv_status wvi_index_parse(const char *text, size_t bytes, wvi_index *out) {
  *out = (wvi_index){.bytes = bytes};
  if (bytes > WVI_MAX_JSON_BYTES)
    return WVI_FAIL(WV_ERR_FORMAT, "the index is too long: the limit is %zu bytes", WVI_MAX_JSON_BYTES);
  const size_t start = wvi_byte_order_mark(text, bytes);
  WVI_TRY(wvi_json_parse(text + start, bytes - start, "the index", &out->root));
  out->weight_map = json_object_get(out->root, WVI_INDEX_WEIGHT_MAP);
  if (!json_is_object(out->weight_map))
    return WVI_FAIL(WV_ERR_FORMAT, "not a safetensors file or index, but JSON text without a weight_map");
  return group_by_shard(out);
}

wv_status wvi_index_read(wvi_source *source, wvi_index *out) {
  *out = (wvi_index){0};
  char *text = NULL;
  size_t bytes = 0;
  wv_status status = wvi_source_collect(source, WVI_MAX_JSON_BYTES + 1, &text, &bytes);
  if (status == WV_OK) status = wvi_index_parse(text, bytes, out);
  free(text);
  return status;
}

void wvi_index_free(wvi_index *index) {
  json_decref(index->root);
  json_decref(index->shards);
  *index = (wvi_index){0};
}

const char *wvi_index_signature(const wvi_index *index, const char *key) {
  return json_string_value(json_object_get(json_object_get(index->root, WVI_INDEX_SIGNATURE), key));
}

static size_t shards_beside(const wvi_index *index, const char *path) {
  size_t count = 0;
  const char *shard;
  json_t *names;
  json_object_foreach(index->shards, shard, names) {
    char file[PATH_MAX];
    count += wvi_path_beside(path, shard, file) == WV_OK && access(file, F_OK) == 0;
  }
  return count;
}

/* The place along the chain of links that has the most shards. In a tie, a signed index was saved with those
 * at the far end. Any other takes the nearest, as Hugging Face's loaders do, and version 0.1.0 wrote. */
wv_status wvi_index_locate(const wvi_index *index, const char *path, char out[PATH_MAX]) {
  char place[PATH_MAX];
  WVI_TRY(wvi_path_beside("", path, place));
  WVI_TRY(wvi_path_beside("", path, out));
  const bool is_signed = wvi_index_signature(index, WVI_INDEX_SAVED_AS) != NULL;
  size_t most = 0;
  for (int links = 0; links < WVI_MAX_LINKS && wvi_path_follow(place); links++) {
    if (links == 0) most = shards_beside(index, path);
    const size_t count = shards_beside(index, place);
    if (count < most || (count == most && !is_signed)) continue;
    most = count;
    WVI_TRY(wvi_path_beside("", place, out));
  }
  return WV_OK;
}

int wvi_index_stem_length(const char *name) {
  static const char *const suffixes[] = {".json", ".index", ".safetensors"};
  size_t length = strnlen(name, NAME_MAX);
  for (size_t i = 0; i < sizeof suffixes / sizeof *suffixes; i++) {
    const size_t cut = strlen(suffixes[i]);
    if (length > cut && memcmp(name + length - cut, suffixes[i], cut) == 0) length -= cut;
  }
  return (int)length;
}
