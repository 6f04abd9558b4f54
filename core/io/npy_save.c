/* Writes .npy files. A file is written aside and renamed, so a failure leaves the old one as it was. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/io/npy.h"
#include "core/read.h"

static wv_status write_bytes(int descriptor, const char *from, size_t bytes) {
  for (size_t done = 0; done < bytes;) {
    const ssize_t written = write(descriptor, from + done, bytes - done);
    if (written < 0 && errno != EINTR) return WVI_CANNOT("write");
    if (written > 0) done += (size_t)written;
  }
  return WV_OK;
}

static wv_status write_array(int descriptor, wv_array *dense) {
  char header[WVI_NPY_HEADER_CAPACITY];
  const wv_dims shape = wv_shape(dense);
  WVI_TRY(write_bytes(descriptor, header, wvi_npy_compose(dense->dtype, &shape, header)));
  if (dense->size == 0) return WV_OK;

  const size_t size = wvi_dtypes[dense->dtype].size, total = (size_t)dense->size;
  const size_t piece = total < WVI_NPY_PIECE_BYTES / size ? total : WVI_NPY_PIECE_BYTES / size;
  char *staging = malloc(piece * size);
  if (!staging) return WVI_NO_HOST_MEMORY();
  wv_status status = WV_OK;
  for (size_t done = 0; done < total && status == WV_OK; done += piece) {
    const size_t count = total - done < piece ? total - done : piece;
    status = wvi_read_stored(dense, (int64_t)done, count, staging);
    if (status == WV_OK) status = write_bytes(descriptor, staging, count * size);
  }
  free(staging);
  return status;
}

static wv_status write_and_close(int descriptor, wv_array *dense) {
  if (descriptor < 0) return WVI_CANNOT("create");
  const wv_status status = write_array(descriptor, dense);
  return close(descriptor) != 0 && status == WV_OK ? WVI_CANNOT("write") : status;
}

/* Opens a new file in the same folder as path, and so on the same file system. */
static int create_beside(const char *path, char out_name[PATH_MAX]) {
  static _Atomic unsigned serial;
  const char *slash = strrchr(path, '/');
  const int folder_length = slash ? (int)(slash - path + 1) : 0;
  for (;;) {
    if (snprintf(out_name, PATH_MAX, "%.*s.weave-%ld-%u.tmp", folder_length, path, (long)getpid(),
                 atomic_fetch_add(&serial, 1)) >= PATH_MAX) {
      errno = ENAMETOOLONG;
      return -1;
    }
    const int descriptor = open(out_name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor >= 0 || errno != EEXIST) return descriptor;
  }
}

static wv_status save(wv_array *dense, const char *path) {
  struct stat old;
  const bool exists = stat(path, &old) == 0;
  /* A pipe or a device is written to, never replaced. */
  if (exists && !S_ISREG(old.st_mode)) return write_and_close(open(path, O_WRONLY | O_CLOEXEC), dense);

  /* As with a plain write, a link is followed, and the file's permissions are heeded and kept. */
  char target[PATH_MAX], aside[PATH_MAX];
  if (exists && faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) != 0) return WVI_CANNOT("write");
  if (exists && realpath(path, target)) path = target;
  const int descriptor = create_beside(path, aside);
  if (descriptor >= 0 && exists) (void)fchmod(descriptor, old.st_mode & 0777);
  wv_status status = write_and_close(descriptor, dense);
  if (status == WV_OK && rename(aside, path) != 0) status = WVI_CANNOT("create");
  if (status != WV_OK && descriptor >= 0) (void)unlink(aside);
  return status;
}

wv_status wv_save_npy(wv_array *a, const char *path) {
  WVI_TRY(wvi_array_check("save_npy", a));
  if (!path) return WVI_FAIL(WV_ERR_ARGUMENT, "save_npy: the path is NULL");
  if (a->dtype == WV_BFLOAT16)
    return WVI_FAIL(WV_ERR_DTYPE, "save_npy: the format has no bfloat16; convert to float32 first");
  wv_array *dense = NULL;
  WVI_TRY(wvi_dense(a, a->dtype, &dense));
  const wv_status status = save(dense, path);
  wv_release(dense);
  return status == WV_OK ? WV_OK : WVI_FAIL(status, "save_npy: %.1024s: %s", path, wv_last_error());
}
