/* Writes shards and their index. The shards take names that no file has, so the one rename of the index
 * replaces the whole set. Only then are the old shards deleted, by way of the journal. */
#include "core/io/save.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/activity.h"
#include "core/io/shards/ownership.h"
#include "core/io/shards/references.h"

/* It leaves room in a file's name for the tag and the numbers. */
#define MAX_STEM_BYTES 200

typedef struct {
  const wv_dict *dict;
  size_t shard_bytes;
  size_t count;                /* of shards */
  char prefix[NAME_MAX + 1];   /* of their names */
  wvi_permissions permissions; /* that they get */
  bool collided;               /* whether another file took one of their names first */
  char index_path[PATH_MAX];   /* with its links followed */
  wvi_journal journal;
} shard_set;

typedef struct {
  char text[NAME_MAX + 64];
} shard_name;

static shard_name name_of(const shard_set *set, size_t shard) {
  shard_name name;
  (void)snprintf(name.text, sizeof name.text, "%s-%05zu-of-%05zu.safetensors", set->prefix, shard + 1,
                 set->count);
  return name;
}

/* "model", as Hugging Face has it, or with a tag "model.5f0c29d7e1ab". */
static void set_prefix(shard_set *set, bool tagged) {
  const char *name = wvi_path_name(set->index_path);
  int length = wvi_index_stem_length(name);
  while (length > MAX_STEM_BYTES || (name[length] & 0xc0) == 0x80) length--; /* not within a character */
  (void)snprintf(set->prefix, sizeof set->prefix, "%.*s%s%s", length, name, tagged ? "." : "",
                 tagged ? wvi_random_tag().text : "");
}

static bool has_prefix(const char *name, const void *context) {
  const shard_set *set = context;
  const size_t length = strlen(set->prefix);
  return strncmp(name, set->prefix, length) == 0 && name[length] == '-';
}

/* A name is not free while an index has it, even if the file is gone: that index would load our values. */
static bool names_are_free(shard_set *set) {
  for (size_t shard = 0; shard < set->count; shard++) {
    char path[PATH_MAX];
    struct stat facts;
    if (wvi_path_beside(set->index_path, name_of(set, shard).text, path) == WV_OK && lstat(path, &facts) == 0)
      return false;
  }
  return !wvi_shards_any_named(&set->journal, has_prefix, set);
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

static json_t *signature_of(const shard_set *set) {
  json_t *signature = json_object();
  int failed =
      json_object_set_new(signature, WVI_INDEX_SAVED_AS, json_string(wvi_path_name(set->index_path)));
  failed |= json_object_set_new(signature, WVI_INDEX_SHARD_PREFIX, json_string(set->prefix));
  return wvi_json_unless(failed, signature);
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
  failed |= json_object_set_new(metadata, WVI_INDEX_TOTAL_SIZE, json_integer((json_int_t)total));
  failed |= json_object_set_new(index, WVI_INDEX_METADATA, metadata);
  failed |= json_object_set_new(index, WVI_INDEX_WEIGHT_MAP, weight_map);
  failed |= json_object_set_new(index, WVI_INDEX_SIGNATURE, signature_of(set));
  return wvi_json_unless(failed, index);
}

/* Each name is in the journal before a file has it, so that no kill can leave one unlisted. */
static wv_status list_temporary(shard_set *set, wvi_temporary_name *out) {
  *out = wvi_new_temporary_name();
  return wvi_journal_add(&set->journal, out->text, NULL);
}

static wv_status fill_shard(shard_set *set, size_t first, const wvi_sink *sink) {
  WVI_TRY(wvi_safetensors_write(set->dict, first, shard_end(set, first), sink->descriptor));
  WVI_TRY(wvi_sink_flush(sink)); /* a file server sets the time of a write when it arrives */
  struct stat facts;
  if (fstat(sink->descriptor, &facts) != 0) return WVI_CANNOT("write");
  return wvi_journal_add(&set->journal, wvi_path_name(sink->target), &facts);
}

static wv_status write_shard(shard_set *set, const char *name, size_t first) {
  char path[PATH_MAX];
  wvi_sink sink;
  WVI_TRY(wvi_path_beside(set->index_path, name, path));
  wvi_temporary_name temporary;
  WVI_TRY(list_temporary(set, &temporary));
  WVI_TRY(wvi_sink_open_exclusive(path, &temporary, &set->permissions, &sink));
  const wv_status status = wvi_sink_close(&sink, fill_shard(set, first, &sink));
  set->collided = sink.taken;
  return status;
}

/* Puts the folder's names on the disk, so that a power cut keeps the order of shards, index and deletions. */
static wv_status flush_folder(const shard_set *set) {
  char path[PATH_MAX];
  WVI_TRY(wvi_path_beside(set->index_path, ".", path));
  const int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0) return WV_OK; /* a folder may allow writing but not reading */
  const wv_status status =
      fsync(folder) == 0 || (errno != EIO && errno != ENOSPC) ? WV_OK : WVI_CANNOT("write");
  (void)close(folder);
  return status;
}

/* The index is opened first, so that a target which cannot be written is refused at once. */
static wv_status write_set(shard_set *set) {
  wvi_sink sink;
  wvi_temporary_name temporary;
  WVI_TRY(list_temporary(set, &temporary));
  WVI_TRY(wvi_sink_open_named(set->index_path, &temporary, &sink));
  char *text = NULL;
  size_t bytes = 0;
  wv_status status = wvi_json_text(index_of(set), WVI_INDEX_LAYOUT, &text, &bytes);
  for (size_t shard = 0, first = 0; shard < set->count && status == WV_OK; first = shard_end(set, first)) {
    const shard_name name = name_of(set, shard++);
    status = wvi_about(name.text, write_shard(set, name.text, first));
  }
  if (status == WV_OK) status = flush_folder(set);
  if (status == WV_OK) status = wvi_write_all(sink.descriptor, text, bytes);
  free(text);
  return wvi_sink_close(&sink, status);
}

/* An entry may move to any shard, so each new one allows only what all the old ones did. */
static wv_status inherit_permissions(shard_set *set, const wvi_index *old, const char *given_path) {
  char place[PATH_MAX], path[PATH_MAX];
  WVI_TRY(wvi_index_locate(old, given_path, place));
  const char *shard;
  json_t *assigned;
  json_object_foreach(old->shards, shard, assigned) {
    if (wvi_path_beside(place, shard, path) != WV_OK) continue;
    const wvi_permissions own = wvi_permissions_of(path);
    wvi_permissions_intersect(&set->permissions, &own);
  }
  return WV_OK;
}

/* Lists the shards of the index that is there, and takes their permissions. Another kind of file has none. */
static wv_status take_over(shard_set *set, const char *given_path) {
  wvi_source source;
  WVI_TRY(wvi_source_open(set->index_path, &source));
  wvi_index old;
  wv_status status = wvi_index_read(&source, &old);
  wvi_source_close(&source);
  if (status == WV_OK) status = inherit_permissions(set, &old, given_path);
  if (status == WV_OK) status = wvi_shards_claim(&old, &set->journal);
  wvi_index_free(&old);
  return status == WV_ERR_FORMAT ? WV_OK : status;
}

static wv_status replace(shard_set *set, const char *given_path) {
  /* What a killed save left goes first: the disk may have no room for a third set. */
  if (set->journal.records.count > 0 && flush_folder(set) == WV_OK) wvi_shards_sweep(&set->journal);
  const wvi_permissions old_index = wvi_permissions_of(set->index_path);
  if (old_index.known) WVI_TRY(take_over(set, given_path));
  if (!set->permissions.known) set->permissions = old_index;
  /* Only a first save goes without a tag. If names came back, an old index could load new shards. */
  set_prefix(set, false);
  if (!old_index.known && names_are_free(set)) {
    const wv_status status = write_set(set);
    if (!set->collided) return status;
  }
  set_prefix(set, true);
  return write_set(set);
}

/* After a success the old shards are dead, and after a failure the new ones. */
static wv_status tidy(shard_set *set, wv_status status) {
  char message[WVI_MESSAGE_SIZE];
  (void)snprintf(message, sizeof message, "%s", wv_last_error());
  if (status != WV_OK || flush_folder(set) == WV_OK) wvi_shards_sweep(&set->journal);
  wvi_journal_close(&set->journal);
  return WVI_FAIL(status, "%s", message);
}

static wv_status save(shard_set *set, const char *path) {
  bool direct = false;
  WVI_TRY(wvi_sink_resolve(path, set->index_path, &direct));
  if (direct) return WVI_FAIL(WV_ERR_ARGUMENT, "an index must be a file in a folder, not a pipe or a device");
  if (!wvi_is_utf8(wvi_path_name(set->index_path)))
    return WVI_FAIL(WV_ERR_ARGUMENT, "the file's name is not UTF-8");
  for (size_t first = 0; first < set->dict->arrays.count; first = shard_end(set, first)) set->count++;
  wvi_activity_begin(); /* a forked child would keep the journal locked, and so would a cancelled thread */
  wv_status status = wvi_journal_open(set->index_path, &set->journal);
  if (status == WV_OK) status = replace(set, path);
  status = tidy(set, status);
  wvi_activity_end();
  return status;
}

wv_status wv_save_safetensors_sharded(const wv_dict *d, const char *index_path, size_t shard_bytes) {
  const char *caller = "save_safetensors_sharded";
  WVI_TRY(wvi_save_prepare(caller, d, index_path, wvi_safetensors_check));
  shard_set set = {.dict = d, .shard_bytes = shard_bytes};
  return wvi_about(caller, wvi_about(index_path, save(&set, index_path)));
}
