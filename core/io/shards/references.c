#include "core/io/shards/references.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/io/identify.h"
#include "core/io/shards/ownership.h"

/* A longer JSON file is read only if it starts as an index does. The folder may hold a data set. */
#define SHORT_FILE_BYTES ((size_t)1 << 20)

#define MAX_LISTINGS 16
#define QUOTED(key) "\"" key "\""

typedef struct {
  wvi_journal *journal;
  struct stat folder;
  struct stat target; /* the journal's index; all zeros if there is none */
  json_t *seen;       /* the set of the files looked at */
  json_t *named;      /* each file that an index names: true if the journal's index does, or else false */
  /* When the newest file changed that may be an index, but is unreadable or damaged. It cannot name a shard
   * that was written later. */
  struct timespec unreadable;
  bool vanished; /* whether a listed file was gone, and so perhaps renamed */
} search;

static bool is_later(struct timespec a, struct timespec b) {
  return a.tv_sec != b.tv_sec ? a.tv_sec > b.tv_sec : a.tv_nsec > b.tv_nsec;
}

static void note_unreadable(search *found, const struct stat *facts) {
  if (is_later(facts->st_ctim, found->unreadable)) found->unreadable = facts->st_ctim;
}

static wv_status note_name(search *found, const char *name, bool by_target) {
  if (!by_target && json_object_get(found->named, name)) return WV_OK;
  if (json_object_set_new_nocheck(found->named, name, json_boolean(by_target)) != 0)
    return WVI_NO_HOST_MEMORY();
  return WV_OK;
}

static bool is_here(const search *found, const char *path) {
  char folder[PATH_MAX];
  struct stat facts;
  return wvi_path_beside(path, ".", folder) == WV_OK && stat(folder, &facts) == 0 &&
         wvi_same_file(&facts, &found->folder);
}

/* A name may lead to a file of this folder through links, or be spelled as "./name". */
static wv_status note_shard(search *found, const char *shard, bool by_target) {
  char path[PATH_MAX];
  if (wvi_path_beside(found->journal->index_path, shard, path) != WV_OK) return WV_OK;
  for (int links = 0; links < WVI_MAX_LINKS && wvi_path_follow(path); links++) continue;
  WVI_TRY(note_name(found, shard, by_target));
  return is_here(found, path) ? note_name(found, wvi_path_name(path), by_target) : WV_OK;
}

static wv_status note_index(search *found, const wvi_index *index, const struct stat *facts) {
  const bool is_target = wvi_same_file(facts, &found->target);
  const char *shard;
  json_t *assigned;
  json_object_foreach(index->shards, shard, assigned) WVI_TRY(note_shard(found, shard, is_target));
  /* An earlier save to our name, since renamed. Its shards are ours to delete once it is gone. */
  const char *saved_as = wvi_index_signature(index, WVI_INDEX_SAVED_AS);
  if (is_target || !saved_as || strcmp(saved_as, wvi_path_name(found->journal->index_path)) != 0)
    return WV_OK;
  return wvi_shards_claim(index, found->journal);
}

static bool mentions(const void *text, size_t bytes, const char *word) {
  return memmem(text, bytes, word, strlen(word)) != NULL;
}

static wv_status read_if_index(search *found, wvi_source *source, const struct stat *facts) {
  WVI_TRY(wvi_source_peek(source, WVI_SIGNATURE_BYTES));
  if (!wvi_looks_like_json(source)) return WV_OK;
  WVI_TRY(wvi_source_peek(source, WVI_HEAD_BYTES));
  if (source->size > SHORT_FILE_BYTES &&
      !mentions(source->head, source->head_bytes, QUOTED(WVI_INDEX_METADATA)) &&
      !mentions(source->head, source->head_bytes, QUOTED(WVI_INDEX_WEIGHT_MAP)))
    return WV_OK;
  char *text = NULL;
  size_t bytes = 0;
  wvi_index index = {0};
  wv_status status = wvi_source_collect(source, WVI_MAX_JSON_BYTES, &text, &bytes);
  if (status == WV_OK && mentions(text, bytes, QUOTED(WVI_INDEX_WEIGHT_MAP)))
    status = wvi_index_parse(text, bytes, &index);
  free(text);
  if (status == WV_OK && index.root) status = note_index(found, &index, facts);
  wvi_index_free(&index);
  if (status != WV_ERR_FORMAT) return status;
  note_unreadable(found, facts);
  return WV_OK;
}

static wv_status look_at(search *found, int folder, const char *name) {
  struct stat facts;
  if (fstatat(folder, name, &facts, AT_SYMLINK_NOFOLLOW) != 0) {
    found->vanished = true;
    return errno == ENOENT ? WV_OK : WVI_CANNOT("read");
  }
  if (json_object_set_new_nocheck(found->seen, name, json_true()) != 0) return WVI_NO_HOST_MEMORY();
  if (S_ISLNK(facts.st_mode) && fstatat(folder, name, &facts, 0) != 0) return WV_OK;
  if (!S_ISREG(facts.st_mode) || facts.st_size == 0 || (size_t)facts.st_size > WVI_MAX_JSON_BYTES)
    return WV_OK;
  const int descriptor = openat(folder, name, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
  if (descriptor < 0) {
    if (errno == ENOENT)
      found->vanished = true;
    else if (errno != EACCES && errno != EPERM && errno != EWOULDBLOCK)
      return WVI_CANNOT("open");
    else if (strstr(name, ".json") || strstr(name, "index"))
      note_unreadable(found, &facts);
    return WV_OK;
  }
  wv_status status = fstat(descriptor, &facts) == 0 ? WV_OK : WVI_CANNOT("read");
  wvi_source source = wvi_source_of_file(descriptor, (size_t)facts.st_size);
  if (status == WV_OK) status = read_if_index(found, &source, &facts);
  (void)close(descriptor);
  return status;
}

static wv_status look_at_new_files(search *found, const char *path) {
  DIR *folder = opendir(path);
  if (!folder) return WVI_CANNOT("open");
  wv_status status = WV_OK;
  while (status == WV_OK) {
    errno = 0;
    const struct dirent *entry = readdir(folder);
    if (!entry && errno != 0) status = WVI_CANNOT("read");
    if (!entry) break;
    if (!wvi_is_temporary_name(entry->d_name) && !json_object_get(found->seen, entry->d_name))
      status = look_at(found, dirfd(folder), entry->d_name);
  }
  (void)closedir(folder);
  return status;
}

/* Returns whether the search is complete. The caller frees `named`, in any case. */
static bool search_folder(wvi_journal *journal, search *out) {
  *out = (search){.journal = journal};
  char path[PATH_MAX];
  if (wvi_path_beside(journal->index_path, ".", path) != WV_OK || stat(path, &out->folder) != 0) return false;
  if (stat(journal->index_path, &out->target) != 0) out->target = (struct stat){0};
  out->seen = json_object();
  out->named = json_object();
  bool sound = out->seen && out->named;
  out->vanished = true;
  for (int listings = 0; sound && out->vanished && listings < MAX_LISTINGS; listings++) {
    out->vanished = false;
    sound = look_at_new_files(out, path) == WV_OK;
  }
  json_decref(out->seen);
  return sound && !out->vanished;
}

bool wvi_shards_any_named(wvi_journal *journal, bool (*matches)(const char *name, const void *context),
                          const void *context) {
  search found;
  bool any = !search_folder(journal, &found) || found.unreadable.tv_sec != 0;
  const char *name;
  json_t *by_target;
  json_object_foreach(found.named, name, by_target) any = any || matches(name, context);
  json_decref(found.named);
  return any;
}

static wvi_sweep_action decide(const char *name, const struct stat *facts, void *context) {
  const search *found = context;
  const json_t *by_target = json_object_get(found->named, name);
  if (json_is_true(by_target)) return WVI_SWEEP_FORGET; /* the save that replaces the index lists it again */
  return by_target || !is_later(facts->st_mtim, found->unreadable) ? WVI_SWEEP_LATER : WVI_SWEEP_DELETE;
}

void wvi_shards_sweep(wvi_journal *journal) {
  search found;
  if (search_folder(journal, &found)) wvi_journal_sweep(journal, decide, &found);
  json_decref(found.named);
}
