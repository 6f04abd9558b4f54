#include "core/io/path.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

wv_status wvi_path_beside(const char *path, const char *name, char out[PATH_MAX]) {
  const size_t folder = name[0] == '/' ? 0 : (size_t)(wvi_path_name(path) - path), bytes = strlen(name) + 1;
  if (folder + bytes > PATH_MAX) return WVI_FAIL(WV_ERR_IO, "the path is too long");
  memmove(out, path, folder);
  memcpy(out + folder, name, bytes);
  return WV_OK;
}

const char *wvi_path_name(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? slash + 1 : path;
}

bool wvi_path_follow(char path[PATH_MAX]) {
  char next[PATH_MAX];
  const ssize_t length = readlink(path, next, sizeof next - 1);
  if (length < 0) return false;
  next[length] = '\0';
  return wvi_path_beside(path, next, path) == WV_OK;
}

wvi_tag wvi_random_tag(void) {
  uint64_t bits = 0;
  if (getrandom(&bits, sizeof bits, GRND_NONBLOCK) != sizeof bits) { /* early in boot, or in a sandbox */
    static _Atomic uint64_t serial;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    bits = ((uint64_t)now.tv_sec << 30) + (uint64_t)now.tv_nsec + ((uint64_t)getpid() << 26) + serial++;
  }
  wvi_tag tag;
  (void)snprintf(tag.text, sizeof tag.text, "%012" PRIx64, bits & UINT64_C(0xffffffffffff));
  return tag;
}
