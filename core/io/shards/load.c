/* A save deletes shards only after it has replaced their index. So if the index is still in place once the
 * shards are open, they are its own, and being open they stay readable. That takes no lock, and no right to
 * write. */
#include "core/io/shards/load.h"

#include <stdlib.h>
#include <sys/resource.h>

#include "core/io/shards/index.h"

/* A load keeps open at most this share of the files that the process may have. */
#define DESCRIPTOR_SHARE 4

typedef struct {
  const char *name;
  json_t *assigned;  /* the set of the wanted names in it */
  wvi_source source; /* if it is held */
} shard;

typedef struct {
  const wvi_load *load;
  char place[PATH_MAX]; /* the path that they lie beside */
  shard *at;
  size_t count;
  size_t held; /* so many of the first are kept open; the others are opened for each visit */
} shard_list;

/* Lists the shards that have wanted entries, and takes the other entries out of the index's sets. */
static wv_status list_wanted(const wvi_index *index, shard_list *shards) {
  shards->at = calloc(json_object_size(index->shards) + 1, sizeof *shards->at);
  if (!shards->at) return WVI_NO_HOST_MEMORY();
  const char *file, *name;
  json_t *assigned, *value;
  void *next;
  json_object_foreach(index->shards, file, assigned) {
    json_object_foreach_safe(assigned, next, name, value) {
      if (!wv_dict_has(shards->load->dict, name)) json_object_del(assigned, name);
    }
    if (json_object_size(assigned) > 0) shards->at[shards->count++] = (shard){file, assigned, {0}};
  }
  return WV_OK;
}

static wv_status open_shard(const shard_list *shards, size_t i, wvi_source *out) {
  char path[PATH_MAX];
  WVI_TRY(wvi_path_beside(shards->place, shards->at[i].name, path));
  return wvi_source_open(path, out);
}

static void release(shard_list *shards) {
  while (shards->held > 0) wvi_source_close(&shards->at[--shards->held].source);
}

/* After a failure none is held. Then either descriptors were short, or the visit reports the cause. */
static void hold(shard_list *shards) {
  struct rlimit limit = {0};
  (void)getrlimit(RLIMIT_NOFILE, &limit);
  for (; shards->held < shards->count && shards->held < limit.rlim_cur / DESCRIPTOR_SHARE; shards->held++)
    if (open_shard(shards, shards->held, &shards->at[shards->held].source) != WV_OK) {
      release(shards);
      return;
    }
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

static wv_status visit(const shard_list *shards, size_t i, bool with_data) {
  wvi_source source = shards->at[i].source; /* a copy, so that each visit starts at the first byte */
  if (i >= shards->held) WVI_TRY(open_shard(shards, i, &source));
  wvi_safetensors_header header;
  wv_status status = wvi_safetensors_read_header(&source, &header);
  if (status == WV_OK) status = check_assigned(&header, shards->at[i].assigned);
  if (status == WV_OK && with_data)
    status = wvi_safetensors_read_data(shards->load, &source, &header, shards->at[i].assigned);
  wvi_safetensors_free_header(&header);
  if (i >= shards->held) wvi_source_close(&source);
  return status;
}

/* Every shard is checked before any is read, so that an unfinished download is refused at once. */
static wv_status read_all(const shard_list *shards) {
  for (int with_data = 0; with_data <= 1; with_data++)
    for (size_t i = 0; i < shards->count; i++)
      WVI_TRY(wvi_about(shards->at[i].name, visit(shards, i, with_data)));
  return WV_OK;
}

/* Whether the path leads to another file than the open one. */
static bool is_replaced(const char *path, const wvi_source *index) {
  struct stat opened, now;
  if (!index->random_access || stat(path, &now) != 0) return false;
  if (fstat(index->descriptor, &opened) != 0) return errno == ESTALE;
  return !wvi_same_file(&opened, &now);
}

wv_status wvi_shards_load(const wvi_load *load, wvi_source *source, bool *out_replaced) {
  wvi_index index;
  shard_list shards = {.load = load};
  wv_status status = wvi_index_read(source, &index);
  if (status == WV_OK) status = wvi_safetensors_name_entries(load, index.weight_map);
  if (status == WV_OK) status = wvi_index_locate(&index, load->path, shards.place);
  if (status == WV_OK) status = list_wanted(&index, &shards);
  if (status == WV_OK) hold(&shards);
  *out_replaced = is_replaced(load->path, source);
  if (status == WV_OK && !*out_replaced) {
    status = read_all(&shards);
    /* Over NFS, even an open file is lost when another machine deletes it. */
    if (status != WV_OK || shards.held < shards.count) *out_replaced = is_replaced(load->path, source);
  }
  if (status == WV_OK)
    status = wvi_safetensors_read_metadata(load, json_object_get(index.root, WVI_INDEX_METADATA));
  release(&shards);
  free(shards.at);
  wvi_index_free(&index);
  return status;
}
