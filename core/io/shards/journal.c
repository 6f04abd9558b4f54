#include "core/io/shards/journal.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "core/io/sink.h"

#define MAGIC "weave-j1"
#define ANY_CONTENT (-1)

/* The file is a row of these, in the host's byte order. Of two with one name, the later counts. */
typedef struct {
  char magic[sizeof MAGIC - 1];
  uint64_t inode;
  int64_t bytes;                /* or ANY_CONTENT */
  int64_t seconds, nanoseconds; /* of the last write */
  char name[NAME_MAX + 1];
} record;

/* In a folder such as /tmp, a stranger's list could name files that the stranger may not delete. */
static bool may_trust(const wvi_journal *journal, const struct stat *facts) {
  char path[PATH_MAX];
  struct stat folder;
  return facts->st_uid == geteuid() || (wvi_path_beside(journal->path, ".", path) == WV_OK &&
                                        stat(path, &folder) == 0 && !(folder.st_mode & S_ISVTX));
}

static bool is_journal(int descriptor) {
  char magic[sizeof MAGIC - 1];
  const ssize_t got = pread(descriptor, magic, sizeof magic, 0);
  return got >= 0 && memcmp(magic, MAGIC, (size_t)got) == 0;
}

/* Returns the locked file, or -1. The holder before us may have removed the one that we waited for. */
static int lock(const wvi_journal *journal) {
  for (;;) {
    const int descriptor = open(journal->path, O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
    if (descriptor < 0) return -1;
    struct stat opened, now;
    bool usable = fstat(descriptor, &opened) == 0 && S_ISREG(opened.st_mode) && may_trust(journal, &opened);
    while (usable && flock(descriptor, LOCK_EX) != 0) {
      usable = errno == EINTR || errno == ESTALE;
      if (errno == ESTALE) break;
      if (!usable && opened.st_size == 0) (void)unlink(journal->path); /* a file system without locks */
    }
    const bool current = lstat(journal->path, &now) == 0 ? wvi_same_file(&opened, &now) : errno != ENOENT;
    if (usable && current && is_journal(descriptor)) return descriptor;
    (void)close(descriptor);
    if (!usable || current) return -1;
  }
}

static wv_status remember(wvi_journal *journal, const record *entry) {
  wvi_named *item = NULL;
  WVI_TRY(wvi_names_add(&journal->records, entry->name, &item));
  if (!item->value) item->value = malloc(sizeof *entry);
  if (!item->value) return WVI_NO_HOST_MEMORY();
  *(record *)item->value = *entry;
  return WV_OK;
}

/* Leaves the file's position after the last whole record. */
static wv_status read_records(wvi_journal *journal) {
  record entry;
  off_t end = 0;
  for (; pread(journal->descriptor, &entry, sizeof entry, end) == sizeof entry; end += (off_t)sizeof entry) {
    const bool sound = memcmp(entry.magic, MAGIC, sizeof entry.magic) == 0 && entry.name[NAME_MAX] == '\0' &&
                       !strchr(entry.name, '/') &&
                       (entry.bytes != ANY_CONTENT || wvi_is_temporary_name(entry.name));
    if (sound) WVI_TRY(remember(journal, &entry));
  }
  return lseek(journal->descriptor, end, SEEK_SET) == end ? WV_OK : WVI_CANNOT("read");
}

wv_status wvi_journal_open(const char *index_path, wvi_journal *out) {
  *out = (wvi_journal){.index_path = index_path, .descriptor = -1};
  /* Each user has one, so that a file which root left cannot shut the others out. */
  char name[NAME_MAX + 1];
  (void)snprintf(name, sizeof name, ".%.200s.journal-%u", wvi_path_name(index_path), (unsigned)geteuid());
  WVI_TRY(wvi_path_beside(index_path, name, out->path));
  out->descriptor = lock(out);
  const wv_status status = out->descriptor < 0 ? WV_OK : read_records(out);
  if (status != WV_OK) { /* so that a sweep does not write back half a list */
    (void)close(out->descriptor);
    out->descriptor = -1;
  }
  return status;
}

/* A failure costs only the tidying after a kill, so the save goes on. */
static bool append(const wvi_journal *journal, const record *entry) {
  if (journal->descriptor < 0) return false;
  const off_t start = lseek(journal->descriptor, 0, SEEK_CUR);
  if (wvi_write_all(journal->descriptor, entry, sizeof *entry) == WV_OK) return true;
  (void)lseek(journal->descriptor, start, SEEK_SET);
  return false;
}

wv_status wvi_journal_add(wvi_journal *journal, const char *name, const struct stat *facts) {
  record entry = {.bytes = ANY_CONTENT};
  if (facts)
    entry = (record){.inode = facts->st_ino,
                     .bytes = facts->st_size,
                     .seconds = facts->st_mtim.tv_sec,
                     .nanoseconds = facts->st_mtim.tv_nsec};
  memcpy(entry.magic, MAGIC, sizeof entry.magic);
  memcpy(entry.name, name, strnlen(name, NAME_MAX));
  WVI_TRY(remember(journal, &entry));
  (void)append(journal, &entry);
  return WV_OK;
}

static bool describes(const record *entry, const struct stat *facts) {
  if (!entry || !S_ISREG(facts->st_mode)) return false;
  return entry->bytes == ANY_CONTENT ||
         (entry->inode == facts->st_ino && entry->bytes == facts->st_size &&
          entry->seconds == facts->st_mtim.tv_sec && entry->nanoseconds == facts->st_mtim.tv_nsec);
}

bool wvi_journal_has(const wvi_journal *journal, const char *name, const struct stat *facts) {
  const wvi_named *item = wvi_names_find(&journal->records, name);
  return item && describes(item->value, facts);
}

/* The records that are left move to the front, in their order, so a kill half way loses none. */
static void compact(const wvi_journal *journal) {
  if (journal->descriptor < 0 || lseek(journal->descriptor, 0, SEEK_SET) != 0) return;
  off_t end = 0;
  for (size_t i = 0; i < journal->records.count; i++) {
    const record *entry = journal->records.items[i]->value;
    if (entry && append(journal, entry)) end += (off_t)sizeof *entry;
  }
  if (ftruncate(journal->descriptor, end) != 0) return; /* records that stay are checked again, as any are */
  if (end > 0) (void)fdatasync(journal->descriptor);
}

void wvi_journal_sweep(wvi_journal *journal,
                       wvi_sweep_action (*decide)(const char *name, const struct stat *facts, void *context),
                       void *context) {
  for (size_t i = 0; i < journal->records.count; i++) {
    wvi_named *item = journal->records.items[i];
    char path[PATH_MAX];
    struct stat facts;
    if (!item->value || wvi_path_beside(journal->index_path, item->name, path) != WV_OK) continue;
    if (lstat(path, &facts) != 0) {
      if (errno != ENOENT) continue;
    } else if (describes(item->value, &facts)) {
      const wvi_sweep_action action =
          wvi_is_temporary_name(item->name) ? WVI_SWEEP_DELETE : decide(item->name, &facts, context);
      if (action == WVI_SWEEP_LATER || (action == WVI_SWEEP_DELETE && unlink(path) != 0)) continue;
    }
    free(item->value);
    item->value = NULL;
  }
  compact(journal);
}

void wvi_journal_close(wvi_journal *journal) {
  if (journal->descriptor >= 0) {
    if (lseek(journal->descriptor, 0, SEEK_END) == 0) (void)unlink(journal->path);
    (void)close(journal->descriptor);
  }
  wvi_names_clear(&journal->records, free);
}
