/* Bytes to be read from first to last: a file, a pipe, or a member of an archive. */
#ifndef WEAVE_IO_SOURCE_H
#define WEAVE_IO_SOURCE_H

#include <errno.h>
#include <string.h>

#include "base/error.h"

/* A system call's failure. */
#define WVI_CANNOT(verb) WVI_FAIL((wv_status)WV_ERR_IO, "cannot " verb ": %s", strerror(errno))

#define WVI_UNKNOWN_SIZE SIZE_MAX
#define WVI_HEAD_BYTES 512

typedef struct wvi_source wvi_source;

struct wvi_source {
  /* Reads up to `bytes` from `offset` on. It gives none only at the end. */
  wv_status (*read)(wvi_source *source, size_t offset, void *to, size_t bytes, size_t *out_bytes);
  int descriptor;
  /* Whether the bytes are known to be there, and any threads may read them in any order. Otherwise each read
   * goes on from the last, and `size` is unknown or a mere claim. */
  bool random_access;
  size_t size;
  size_t position;
  size_t head_bytes;
  unsigned char head[WVI_HEAD_BYTES]; /* the first bytes, as far as they were peeked at */
};

WVI_CHECKED wv_status wvi_source_open(const char *path, wvi_source *out);
void wvi_source_close(wvi_source *source);

/* The first `size` bytes of a regular file that is open. It needs no closing. */
wvi_source wvi_source_of_file(int descriptor, size_t size);

/* Before anything is read: fills `head` up to `bytes`, or as far as the source goes. */
WVI_CHECKED wv_status wvi_source_peek(wvi_source *source, size_t bytes);

/* That the size leaves room for so many more bytes. `what` names them in the message: "the header". */
WVI_CHECKED wv_status wvi_source_expect(const wvi_source *source, size_t bytes, const char *what);

/* Reads exactly these bytes, and leaves `position` alone. */
WVI_CHECKED wv_status wvi_source_read_at(wvi_source *source, size_t offset, void *to, size_t bytes,
                                         const char *what);

/* These go on from `position`, and advance it. */
WVI_CHECKED wv_status wvi_source_read(wvi_source *source, void *to, size_t bytes, const char *what);
WVI_CHECKED wv_status wvi_source_skip(wvi_source *source, size_t bytes, const char *what);

/* Reads up to `bytes`, and fewer only at the end. */
WVI_CHECKED wv_status wvi_source_read_some(wvi_source *source, void *to, size_t bytes, size_t *out_bytes);

/* The same into memory from malloc, which grows as the bytes arrive and has a NUL after them. The caller
 * frees it, also on failure. */
WVI_CHECKED wv_status wvi_source_collect(wvi_source *source, size_t bytes, char **out_data,
                                         size_t *out_bytes);

/* wvi_source_collect for exactly so many bytes. */
WVI_CHECKED wv_status wvi_source_take(wvi_source *source, size_t bytes, const char *what, char **out_data);

static inline size_t wvi_little_endian(const unsigned char *bytes, int count) {
  size_t value = 0;
  while (count--) value = value << 8 | bytes[count];
  return value;
}

#endif
