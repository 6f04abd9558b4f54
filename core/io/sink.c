#include "core/io/sink.h"

#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_LINKS 40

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

wv_status wvi_path_beside(const char *path, const char *name, char out[PATH_MAX]) {
  const char *slash = name[0] == '/' ? NULL : strrchr(path, '/');
  const size_t folder = slash ? (size_t)(slash - path + 1) : 0, bytes = strlen(name) + 1;
  if (folder + bytes > PATH_MAX) return WVI_FAIL(WV_ERR_IO, "the path is too long");
  memmove(out, path, folder);
  memcpy(out + folder, name, bytes);
  return WV_OK;
}

/* Whether a link stands for a descriptor, rather than for the name that it shows. */
static bool is_in_proc(const char *link) {
  struct stat facts, proc;
  return lstat(link, &facts) == 0 && lstat("/proc/self", &proc) == 0 && facts.st_dev == proc.st_dev;
}

/* As with a plain write, links are followed, also to a file that does not exist yet. */
static wv_status find_target(const char *path, wvi_sink *sink) {
  WVI_TRY(wvi_path_beside("", path, sink->target));
  for (int links = 0; links < MAX_LINKS; links++) {
    char next[PATH_MAX];
    const ssize_t length = readlink(sink->target, next, sizeof next - 1);
    sink->direct |= length >= 0 && is_in_proc(sink->target);
    if (length < 0 || sink->direct) return WV_OK;
    next[length] = '\0';
    WVI_TRY(wvi_path_beside(sink->target, next, sink->target));
  }
  errno = ELOOP;
  return WVI_CANNOT("create");
}

/* Gives the file a fresh name beside the target, and so on its file system: by creating it, or by linking
 * the nameless one that is open. */
static wv_status name_aside(wvi_sink *sink) {
  static _Atomic unsigned serial;
  char name[64], opened[64], aside[PATH_MAX];
  (void)snprintf(opened, sizeof opened, "/proc/self/fd/%d", sink->descriptor);
  for (;;) {
    (void)snprintf(name, sizeof name, ".weave-%ld-%u.tmp", (long)getpid(), atomic_fetch_add(&serial, 1));
    WVI_TRY(wvi_path_beside(sink->target, name, aside));
    if (sink->descriptor >= 0
            ? linkat(AT_FDCWD, opened, AT_FDCWD, aside, AT_SYMLINK_FOLLOW) == 0
            : (sink->descriptor = open(aside, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666)) >= 0)
      break;
    if (errno != EEXIST) return WVI_CANNOT("create");
  }
  memcpy(sink->aside, aside, strlen(aside) + 1);
  return WV_OK;
}

wv_status wvi_sink_open(const char *path, wvi_sink *out) {
  struct stat old;
  const bool exists = stat(path, &old) == 0;
  out->aside[0] = '\0';
  out->direct = exists && !S_ISREG(old.st_mode);
  WVI_TRY(find_target(path, out));
  if (out->direct) {
    out->descriptor = open(path, O_WRONLY | O_TRUNC | O_CLOEXEC);
    return out->descriptor < 0 ? WVI_CANNOT("create") : WV_OK;
  }
  /* As with a plain write, the file's permissions are heeded and kept. */
  if (exists && faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) != 0) return WVI_CANNOT("write");
  char folder[PATH_MAX];
  WVI_TRY(wvi_path_beside(out->target, ".", folder));
  /* A nameless file leaves nothing behind if the process is killed. Naming it later needs /proc. */
  out->descriptor =
      access("/proc/self/fd", X_OK) == 0 ? open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0666) : -1;
  if (out->descriptor < 0) WVI_TRY(name_aside(out));
  if (exists) (void)fchmod(out->descriptor, old.st_mode & 0777);
  return WV_OK;
}

/* The data must reach the disk before the new name does. Some file systems report a full disk only here. */
static wv_status settle(wvi_sink *sink) {
  if (fdatasync(sink->descriptor) != 0 && errno != EINVAL) return WVI_CANNOT("write");
  return sink->aside[0] ? WV_OK : name_aside(sink);
}

wv_status wvi_sink_close(wvi_sink *sink, wv_status status) {
  if (status == WV_OK && !sink->direct) status = settle(sink);
  if (close(sink->descriptor) != 0 && status == WV_OK) status = WVI_CANNOT("write");
  if (status == WV_OK && !sink->direct && rename(sink->aside, sink->target) != 0)
    status = WVI_CANNOT("create");
  if (status != WV_OK && sink->aside[0]) (void)unlink(sink->aside);
  return status;
}
