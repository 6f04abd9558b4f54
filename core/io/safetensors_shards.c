/* Writes shards and their index. The new shards take names that the old index does not use, so the one rename
 * of the index replaces the whole set. */
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/io/safetensors.h"
#include "core/io/save.h"

typedef struct {
  const wv_dict *dict;
  const char *index_path;
  size_t shard_bytes;
  size_t count;     /* of shards */
  const char *stem; /* of their names, within index_path */
  int stem_length;
  bool alternate; /* whether their names have ALTERNATE after the stem */
} shard_set;

#define ALTERNATE ".b"

typedef struct {
  char text[NAME_MAX + 64]; /* so that the system refuses a name before it is cut */
} shard_name;

static shard_name name_of(const shard_set *set, size_t shard) {
  shard_name name;
  (void)snprintf(name.text, sizeof name.text, "%.*s%s-%05zu-of-%05zu.safetensors", set->stem_length,
                 set->stem, set->alternate ? ALTERNATE : "", shard + 1, set->count);
  return name;
}

static void find_stem(shard_set *set) {
  static const char *const suffixes[] = {".json", ".index", ".safetensors"};
  const char *slash = strrchr(set->index_path, '/');
  set->stem = slash ? slash + 1 : set->index_path;
  size_t length = strnlen(set->stem, NAME_MAX);
  for (size_t i = 0; i < sizeof suffixes / sizeof *suffixes; i++) {
    const size_t cut = strlen(suffixes[i]);
    if (length > cut && memcmp(set->stem + length - cut, suffixes[i], cut) == 0) length -= cut;
  }
  set->stem_length = (int)length;
}

/* Where the shard that starts with an entry ends. */
static size_t shard_end(const shard_set *set, size_t first) {
  const wvi_names *arrays = &set->dict->arrays;
  size_t end = first;
  for (size_t bytes = 0; end < arrays->count; end++) {
    bytes += wvi_data_bytes(arrays->items[end]->value);
    if (end > first && bytes > set->shard_bytes) break;
  }
  return end;
}

/* Leaves *out_index NULL if the target is no index. */
static wv_status read_old_index(const char *path, json_t **out_index) {
  struct stat facts;
  if (stat(path, &facts) != 0 || !S_ISREG(facts.st_mode)) return WV_OK;
  wvi_source source;
  WVI_TRY(wvi_source_open(path, &source));
  const wv_status status = wvi_safetensors_read_index(&source, out_index);
  wvi_source_close(&source);
  if (status != WV_ERR_FORMAT) return status;
  json_decref(*out_index);
  *out_index = NULL;
  return WV_OK;
}

/* Whether a file is named as the shards of this set are, whatever its numbers. */
static bool belongs(const shard_set *set, const char *file) {
  if (strncmp(file, set->stem, (size_t)set->stem_length) != 0) return false;
  file += set->stem_length;
  if (set->alternate && strncmp(file, ALTERNATE, strlen(ALTERNATE)) != 0) return false;
  if (set->alternate) file += strlen(ALTERNATE);
  int length = 0;
  (void)sscanf(file, "-%*[0-9]-of-%*[0-9].safetensors%n", &length);
  return length > 0 && file[length] == '\0';
}

static bool uses_names_of(const shard_set *set, json_t *weight_map) {
  const char *name;
  json_t *file;
  json_object_foreach(weight_map, name, file) {
    if (belongs(set, json_string_value(file))) return true;
  }
  return false;
}

static void delete_beside(const shard_set *set, const char *file) {
  char path[PATH_MAX];
  if (wvi_path_beside(set->index_path, file, path) == WV_OK) (void)unlink(path);
}

/* Only files under the set's other names go: an index may also point to files that others use. */
static void delete_old_shards(shard_set other, json_t *weight_map) {
  other.alternate = !other.alternate;
  const char *name;
  json_t *file;
  json_object_foreach(weight_map, name, file) {
    if (belongs(&other, json_string_value(file))) delete_beside(&other, json_string_value(file));
  }
}

static json_t *index_of(const shard_set *set) {
  json_t *weight_map = json_object(), *metadata = wvi_safetensors_metadata(set->dict), *index = json_object();
  size_t total = 0;
  int failed = 0;
  for (size_t shard = 0, i = 0; shard < set->count; shard++)
    for (const size_t end = shard_end(set, i); i < end; i++) {
      const wvi_named *item = set->dict->arrays.items[i];
      failed |= json_object_set_new(weight_map, item->name, json_string(name_of(set, shard).text));
      total += wvi_data_bytes(item->value);
    }
  failed |= json_object_set_new(metadata, "total_size", json_integer((json_int_t)total));
  failed |= json_object_set_new(index, "metadata", metadata);
  failed |= json_object_set_new(index, "weight_map", weight_map);
  return wvi_json_unless(failed, index);
}

static wv_status write_shard(const shard_set *set, size_t shard, size_t first) {
  char path[PATH_MAX];
  const shard_name name = name_of(set, shard);
  WVI_TRY(wvi_path_beside(set->index_path, name.text, path));
  return wvi_about(name.text, wvi_safetensors_write(set->dict, first, shard_end(set, first), path));
}

static wv_status write_set(const shard_set *set) {
  wvi_sink sink;
  WVI_TRY(wvi_sink_open(set->index_path, &sink));
  char *text = NULL;
  size_t bytes = 0, written = 0;
  wv_status status = wvi_json_text(index_of(set), JSON_INDENT(2), &text, &bytes);
  for (size_t first = 0; written < set->count && status == WV_OK; first = shard_end(set, first)) {
    status = write_shard(set, written, first);
    written += status == WV_OK;
  }
  if (status == WV_OK) status = wvi_write_all(sink.descriptor, text, bytes);
  free(text);
  status = wvi_sink_close(&sink, status);
  while (status != WV_OK && written > 0) delete_beside(set, name_of(set, --written).text);
  return status;
}

static wv_status save(shard_set *set) {
  find_stem(set);
  for (size_t first = 0; first < set->dict->arrays.count; first = shard_end(set, first)) set->count++;
  if (!wvi_is_utf8(name_of(set, 0).text)) return WVI_FAIL(WV_ERR_ARGUMENT, "the file's name is not UTF-8");
  json_t *old = NULL;
  wv_status status = read_old_index(set->index_path, &old);
  if (status == WV_OK) {
    set->alternate = uses_names_of(set, json_object_get(old, "weight_map"));
    status = write_set(set);
  }
  if (status == WV_OK) delete_old_shards(*set, json_object_get(old, "weight_map"));
  json_decref(old);
  return status;
}

wv_status wv_save_safetensors_sharded(const wv_dict *d, const char *index_path, size_t shard_bytes) {
  const char *caller = "save_safetensors_sharded";
  WVI_TRY(wvi_save_prepare(caller, d, index_path, wvi_safetensors_check));
  shard_set set = {.dict = d, .index_path = index_path, .shard_bytes = shard_bytes};
  return wvi_about(caller, wvi_about(index_path, save(&set)));
}
