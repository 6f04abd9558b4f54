/* An entry is the code, then the three strings of its key with their NULs, then a checksum of all that.
 * Its name is a hash of the key, but a hit compares the key itself, so no collision can give the wrong code.
 */
#include "backend/codegen/cache.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/settings.h"

#define SUFFIX ".kernel"
enum { KEY_PARTS = 3, HASH_DIGITS = 16, NAME_SIZE = 64, LARGEST_ENTRY = 256 << 20, WRITES_PER_TRIM = 256 };

typedef struct {
  const char *part[KEY_PARTS];
  size_t size[KEY_PARTS];
  size_t total;
  uint64_t hash;
  char name[NAME_SIZE];
} entry_key;

static entry_key lay_out(const wvi_cache_key *key) {
  entry_key entry = {.part = {key->compiler, key->target, key->source}, .hash = WVI_HASH_START};
  for (int i = 0; i < KEY_PARTS; i++) {
    entry.size[i] = strlen(entry.part[i]) + 1;
    entry.total += entry.size[i];
    entry.hash = wvi_hash_bytes(entry.hash, entry.part[i], entry.size[i]);
  }
  (void)snprintf(entry.name, sizeof entry.name, "%016" PRIx64 SUFFIX, entry.hash);
  return entry;
}

static uint64_t checksum_of(const entry_key *key, const char *code, size_t size) {
  return wvi_hash_bytes(key->hash, code, size);
}

bool wvi_is_private(const struct stat *file) {
  return (file->st_uid == geteuid() || file->st_uid == 0) && !(file->st_mode & (S_IWGRP | S_IWOTH));
}

static bool choose_folder(char path[PATH_MAX]) {
  const char *chosen = wvi_setting("WEAVE_CACHE_DIR");
  if (chosen) return snprintf(path, PATH_MAX, "%s", chosen) < PATH_MAX;
  if (wvi_setting_folder("XDG_CACHE_HOME", "weave", path) && *path == '/') return true;
  return wvi_setting_folder("HOME", ".cache/weave", path) != NULL;
}

static void make_folders(char *path) {
  for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
    *slash = '\0';
    (void)mkdir(path, S_IRWXU);
    *slash = '/';
  }
  (void)mkdir(path, S_IRWXU);
}

void wvi_cache_locate(wvi_cache *cache) {
  cache->folder = -1;
  if (!choose_folder(cache->path)) cache->path[0] = '\0';
}

void wvi_cache_open_located(wvi_cache *cache, bool create) {
  const int flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;
  cache->problem = NULL;
  if (!*cache->path) {
    cache->problem = "none of WEAVE_CACHE_DIR, XDG_CACHE_HOME and HOME names a folder";
    return;
  }
  cache->folder = open(cache->path, flags);
  if (cache->folder < 0 && errno == ENOENT && create) {
    make_folders(cache->path);
    cache->folder = open(cache->path, flags);
  }
  struct stat folder;
  if (cache->folder < 0) {
    cache->problem = strcmp(cache->path, "/dev/null") == 0 ? "it is switched off"
                                                           : "the folder cannot be created or opened";
  } else if (fstat(cache->folder, &folder) != 0 || !wvi_is_private(&folder)) {
    wvi_cache_close(cache);
    cache->problem = "another user can write to the folder";
  }
}

void wvi_cache_open(wvi_cache *cache) {
  wvi_cache_locate(cache);
  wvi_cache_open_located(cache, true);
}

void wvi_cache_close(wvi_cache *cache) {
  if (cache->folder >= 0) close(cache->folder);
  cache->folder = -1;
}

/* The whole of a private, regular file, or NULL. */
static char *read_file(int file, size_t *size) {
  struct stat facts;
  if (fstat(file, &facts) != 0 || !S_ISREG(facts.st_mode) || !wvi_is_private(&facts)) return NULL;
  if (facts.st_size == 0 || facts.st_size > LARGEST_ENTRY) return NULL;
  *size = (size_t)facts.st_size;
  char *bytes = malloc(*size);
  if (bytes && read(file, bytes, *size) == facts.st_size) return bytes;
  free(bytes);
  return NULL;
}

/* The size of the code in a sound entry for this key, or 0. */
static size_t code_size_in(const char *bytes, size_t size, const entry_key *key) {
  uint64_t checksum;
  if (size <= key->total + sizeof checksum) return 0;
  const size_t code_size = size - key->total - sizeof checksum;
  const char *at = bytes + code_size;
  for (int i = 0; i < KEY_PARTS; at += key->size[i++])
    if (memcmp(at, key->part[i], key->size[i]) != 0) return 0;
  memcpy(&checksum, at, sizeof checksum);
  return checksum == checksum_of(key, bytes, code_size) ? code_size : 0;
}

bool wvi_cache_read(const wvi_cache *cache, const wvi_cache_key *key, wvi_code *out_code) {
  if (cache->folder < 0) return false;
  const entry_key entry = lay_out(key);
  const int file = openat(cache->folder, entry.name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
  if (file < 0) return false;
  size_t size = 0;
  char *bytes = read_file(file, &size);
  size = bytes ? code_size_in(bytes, size, &entry) : 0;
  if (size) (void)futimens(file, NULL); /* for wvi_cache_trim */
  close(file);
  if (!size) {
    free(bytes);
    return false;
  }
  char *code = realloc(bytes, size);
  *out_code = (wvi_code){code ? code : bytes, size};
  return true;
}

static bool write_all(int file, const void *bytes, size_t size) {
  return write(file, bytes, size) == (ssize_t)size;
}

/* A write beyond the process's limit would raise SIGXFSZ, which ends it. */
static bool may_write(size_t size) {
  struct rlimit limit;
  return size <= LARGEST_ENTRY && getrlimit(RLIMIT_FSIZE, &limit) == 0 && size <= limit.rlim_cur;
}

/* The hash picks which writes pay for a look at the whole folder, however short the processes are. Few of its
 * bits depend on the last bytes of the key, so it is mixed first. */
static bool is_turn_to_trim(uint64_t hash) {
  return (hash ^ hash >> 32) * UINT64_C(0x9e3779b97f4a7c15) < UINT64_MAX / WRITES_PER_TRIM;
}

/* No fsync: an entry torn by a power cut fails its checksum. */
void wvi_cache_write(const wvi_cache *cache, const wvi_cache_key *key, const wvi_code *code) {
  static atomic_uint serial;
  if (cache->folder < 0) return;
  const entry_key entry = lay_out(key);
  if (!may_write(code->size + entry.total + sizeof(uint64_t))) return;
  char aside[2 * NAME_SIZE];
  (void)snprintf(aside, sizeof aside, "%s.%ld.%u", entry.name, (long)getpid(), serial++);
  const int file = openat(cache->folder, aside, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (file < 0) return;
  const uint64_t checksum = checksum_of(&entry, code->bytes, code->size);
  bool written = write_all(file, code->bytes, code->size);
  for (int i = 0; i < KEY_PARTS; i++) written = written && write_all(file, entry.part[i], entry.size[i]);
  written = written && write_all(file, &checksum, sizeof checksum);
  if (close(file) != 0 || !written || renameat(cache->folder, aside, cache->folder, entry.name) != 0)
    (void)unlinkat(cache->folder, aside, 0);
  if (is_turn_to_trim(entry.hash)) wvi_cache_trim(cache, WVI_CACHE_LIMIT_BYTES);
}

typedef struct {
  const char *name;
  int64_t bytes;
  time_t used;
} stored_entry;

/* An entry, or one that a killed process left aside. The folder may hold other files, which are not ours. */
static int is_entry(const struct dirent *file) {
  return strspn(file->d_name, "0123456789abcdef") == HASH_DIGITS &&
         strncmp(file->d_name + HASH_DIGITS, SUFFIX, strlen(SUFFIX)) == 0;
}

static int stalest_first(const void *a, const void *b) {
  const time_t first = ((const stored_entry *)a)->used;
  const time_t second = ((const stored_entry *)b)->used;
  return (first > second) - (first < second);
}

static void remove_stalest(int folder, struct dirent **files, size_t count, int64_t limit_bytes) {
  stored_entry *entries = calloc(count, sizeof *entries);
  if (!entries) return;
  int64_t total = 0;
  for (size_t i = 0; i < count; i++) {
    struct stat facts = {0};
    (void)fstatat(folder, files[i]->d_name, &facts, AT_SYMLINK_NOFOLLOW);
    entries[i] = (stored_entry){files[i]->d_name, facts.st_size, facts.st_mtime};
    total += facts.st_size;
  }
  if (total > limit_bytes) {
    qsort(entries, count, sizeof *entries, stalest_first);
    for (size_t i = 0; i < count && total > limit_bytes / 4 * 3; total -= entries[i++].bytes)
      (void)unlinkat(folder, entries[i].name, 0);
  }
  free(entries);
}

void wvi_cache_trim(const wvi_cache *cache, int64_t limit_bytes) {
  struct dirent **files = NULL;
  const int count = cache->folder < 0 ? 0 : scandirat(cache->folder, ".", &files, is_entry, NULL);
  if (count > 0) remove_stalest(cache->folder, files, (size_t)count, limit_bytes);
  for (int i = 0; i < count; i++) free(files[i]);
  free((void *)files);
}
