#include "core/io/sink.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

/* A closed pipe, or the limit on file sizes, raises a signal as well. Unless the program handles that, it
 * would end the process, so it is held back and discarded. */
static ssize_t write_and_survive(int descriptor, const void *from, size_t bytes) {
  sigset_t held, before;
  sigemptyset(&held);
  sigaddset(&held, SIGPIPE);
  sigaddset(&held, SIGXFSZ);
  pthread_sigmask(SIG_BLOCK, &held, &before);
  const ssize_t written = write(descriptor, from, bytes);
  const int error = errno;
  struct sigaction action;
  /* A pipe that closes half way gives the signal and a short count. */
  const int raised = written < 0 && error == EFBIG ? SIGXFSZ : SIGPIPE;
  if (written != (ssize_t)bytes && !sigismember(&before, raised) && sigaction(raised, NULL, &action) == 0 &&
      action.sa_handler == SIG_DFL) {
    sigdelset(&held, raised == SIGPIPE ? SIGXFSZ : SIGPIPE);
    (void)sigtimedwait(&held, NULL, &(struct timespec){0, 0});
  }
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  errno = error;
  return written;
}

wv_status wvi_write_all(int descriptor, const void *from, size_t bytes) {
  for (size_t done = 0; done < bytes;) {
    const ssize_t written = write_and_survive(descriptor, (const char *)from + done, bytes - done);
    if (written < 0 && errno != EINTR) return WVI_CANNOT("write");
    if (written > 0) done += (size_t)written;
  }
  return WV_OK;
}

/* Whether a link stands for a descriptor, rather than for the name that it shows. */
static bool is_in_proc(const struct stat *link) {
  struct stat proc;
  return lstat("/proc/self", &proc) == 0 && link->st_dev == proc.st_dev;
}

wv_status wvi_sink_resolve(const char *path, char out_target[PATH_MAX], bool *out_direct) {
  struct stat facts;
  const bool exists = stat(path, &facts) == 0;
  /* A link that the kernel refuses to follow, such as a stranger's in /tmp, is not followed here either. */
  if (!exists && errno != ENOENT) return WVI_CANNOT("create");
  if (exists && S_ISDIR(facts.st_mode)) {
    errno = EISDIR;
    return WVI_CANNOT("create");
  }
  *out_direct = exists && !S_ISREG(facts.st_mode);
  WVI_TRY(wvi_path_beside("", path, out_target));
  for (int links = 0; !*out_direct && lstat(out_target, &facts) == 0 && S_ISLNK(facts.st_mode); links++) {
    *out_direct = is_in_proc(&facts);
    if (!*out_direct && (links == WVI_MAX_LINKS || !wvi_path_follow(out_target)))
      return WVI_FAIL(WV_ERR_IO, "cannot create: the links lead too far");
  }
  return WV_OK;
}

wvi_temporary_name wvi_new_temporary_name(void) {
  wvi_temporary_name name;
  (void)snprintf(name.text, sizeof name.text, ".weave-%s.tmp", wvi_random_tag().text);
  return name;
}

bool wvi_is_temporary_name(const char *name) { return fnmatch(".weave-*.tmp", name, 0) == 0; }

/* The file is beside the target, and so on its file system. It has its permissions before it has data. */
static wv_status open_aside(wvi_sink *sink, const wvi_temporary_name *temporary,
                            const wvi_permissions *permissions) {
  char folder[PATH_MAX];
  WVI_TRY(wvi_path_beside(sink->target, temporary->text, sink->aside));
  WVI_TRY(wvi_path_beside(sink->target, ".", folder));
  const mode_t mode = wvi_permissions_initial_mode(permissions);
  /* A nameless file leaves nothing behind if the process is killed. Naming it later needs /proc. */
  sink->descriptor =
      access("/proc/self/fd", X_OK) == 0 ? open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, mode) : -1;
  sink->named = sink->descriptor < 0;
  if (sink->named) sink->descriptor = open(sink->aside, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  if (sink->descriptor < 0) return WVI_CANNOT("create");
  wvi_permissions_apply(permissions, sink->descriptor);
  return WV_OK;
}

wv_status wvi_sink_open(const char *path, wvi_sink *out) {
  const wvi_temporary_name temporary = wvi_new_temporary_name();
  return wvi_sink_open_named(path, &temporary, out);
}

wv_status wvi_sink_open_named(const char *path, const wvi_temporary_name *temporary, wvi_sink *out) {
  *out = (wvi_sink){0};
  WVI_TRY(wvi_sink_resolve(path, out->target, &out->direct));
  if (out->direct) {
    out->descriptor = open(path, O_WRONLY | O_TRUNC | O_CLOEXEC);
    return out->descriptor < 0 ? WVI_CANNOT("create") : WV_OK;
  }
  /* As with a plain write, a file that may not be written is refused. */
  const wvi_permissions old = wvi_permissions_of(out->target);
  if (old.known && faccessat(AT_FDCWD, out->target, W_OK, AT_EACCESS) != 0 && errno != ENOENT)
    return WVI_CANNOT("write");
  return open_aside(out, temporary, &old);
}

wv_status wvi_sink_open_exclusive(const char *path, const wvi_temporary_name *temporary,
                                  const wvi_permissions *permissions, wvi_sink *out) {
  *out = (wvi_sink){.exclusive = true};
  WVI_TRY(wvi_path_beside("", path, out->target));
  return open_aside(out, temporary, permissions);
}

/* Some file systems report a full disk only here. */
wv_status wvi_sink_flush(const wvi_sink *sink) {
  return fdatasync(sink->descriptor) == 0 || errno == EINVAL ? WV_OK : WVI_CANNOT("write");
}

/* The data must reach the disk before the new name does. */
static wv_status settle(wvi_sink *sink) {
  WVI_TRY(wvi_sink_flush(sink));
  if (sink->named) return WV_OK;
  char opened[64];
  (void)snprintf(opened, sizeof opened, "/proc/self/fd/%d", sink->descriptor);
  sink->named = linkat(AT_FDCWD, opened, AT_FDCWD, sink->aside, AT_SYMLINK_FOLLOW) == 0;
  return sink->named ? WV_OK : WVI_CANNOT("create");
}

/* NFS lacks the flag but has hard links. Some FUSE file systems have neither, and leave only a look first. */
static bool rename_exclusive(const char *from, const char *to) {
  if (renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) == 0) return true;
  if (errno != EEXIST && link(from, to) == 0) {
    (void)unlink(from);
    return true;
  }
  struct stat facts;
  if (errno != EEXIST && lstat(to, &facts) == 0) errno = EEXIST;
  return errno == ENOENT && rename(from, to) == 0;
}

static wv_status publish(wvi_sink *sink) {
  if (sink->exclusive ? rename_exclusive(sink->aside, sink->target) : rename(sink->aside, sink->target) == 0)
    return WV_OK;
  sink->taken = errno == EEXIST;
  return WVI_CANNOT("create");
}

wv_status wvi_sink_close(wvi_sink *sink, wv_status status) {
  if (status == WV_OK && !sink->direct) status = settle(sink);
  if (close(sink->descriptor) != 0 && status == WV_OK) status = WVI_CANNOT("write");
  if (status == WV_OK && !sink->direct) status = publish(sink);
  if (status != WV_OK && sink->named) (void)unlink(sink->aside);
  return status;
}
