#include "core/io/source.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define SMALL_PIECE_BYTES ((size_t)16 << 10)
#define PIPE_BYTES (1 << 20)

static wv_status read_descriptor(wvi_source *source, size_t offset, void *to, size_t bytes,
                                 size_t *out_bytes) {
  ssize_t got;
  do {
    got = source->random_access ? pread(source->descriptor, to, bytes, (off_t)offset)
                                : read(source->descriptor, to, bytes);
  } while (got < 0 && errno == EINTR);
  if (got < 0) return WVI_CANNOT("read");
  *out_bytes = (size_t)got;
  return WV_OK;
}

wv_status wvi_source_open(const char *path, wvi_source *out) {
  *out = (wvi_source){.read = read_descriptor, .size = WVI_UNKNOWN_SIZE};
  do {
    out->descriptor = open(path, O_RDONLY | O_CLOEXEC);
  } while (out->descriptor < 0 && errno == EINTR);
  if (out->descriptor < 0) return WVI_CANNOT("open");
  struct stat facts;
  out->random_access = fstat(out->descriptor, &facts) == 0 && S_ISREG(facts.st_mode);
  if (out->random_access) out->size = (size_t)facts.st_size;
  /* With more room than its usual 64 KB, a pipe's writer goes on while we clear a fresh huge page. */
  const int room = out->random_access ? -1 : fcntl(out->descriptor, F_GETPIPE_SZ);
  if (room > 0 && room < PIPE_BYTES) (void)fcntl(out->descriptor, F_SETPIPE_SZ, PIPE_BYTES);
  return WV_OK;
}

wvi_source wvi_source_of_file(int descriptor, size_t size) {
  return (wvi_source){.read = read_descriptor, .descriptor = descriptor, .random_access = true, .size = size};
}

void wvi_source_close(wvi_source *source) { (void)close(source->descriptor); }

static wv_status read_up_to(wvi_source *source, size_t offset, void *to, size_t bytes, size_t *out_bytes) {
  size_t done = 0;
  if (offset < source->head_bytes) {
    done = source->head_bytes - offset < bytes ? source->head_bytes - offset : bytes;
    memcpy(to, source->head + offset, done);
  }
  for (size_t got = 1; got > 0 && done < bytes; done += got)
    WVI_TRY(source->read(source, offset + done, (char *)to + done, bytes - done, &got));
  *out_bytes = done;
  return WV_OK;
}

wv_status wvi_source_peek(wvi_source *source, size_t bytes) {
  const size_t have = source->head_bytes;
  size_t got = 0;
  if (bytes > have) WVI_TRY(read_up_to(source, have, source->head + have, bytes - have, &got));
  source->head_bytes += got;
  return WV_OK;
}

static wv_status ends_within(const char *what) {
  return WVI_FAIL(WV_ERR_FORMAT, "truncated: the file ends within %s", what);
}

wv_status wvi_source_expect(const wvi_source *source, size_t bytes, const char *what) {
  const size_t left = source->size - source->position;
  if (bytes <= left) return WV_OK;
  return WVI_FAIL(WV_ERR_FORMAT, "truncated: %s needs %zu bytes, but only %zu are left", what, bytes, left);
}

wv_status wvi_source_read_at(wvi_source *source, size_t offset, void *to, size_t bytes, const char *what) {
  size_t got = 0;
  WVI_TRY(read_up_to(source, offset, to, bytes, &got));
  return got == bytes ? WV_OK : ends_within(what);
}

wv_status wvi_source_read(wvi_source *source, void *to, size_t bytes, const char *what) {
  WVI_TRY(wvi_source_expect(source, bytes, what));
  WVI_TRY(wvi_source_read_at(source, source->position, to, bytes, what));
  source->position += bytes;
  return WV_OK;
}

wv_status wvi_source_skip(wvi_source *source, size_t bytes, const char *what) {
  WVI_TRY(wvi_source_expect(source, bytes, what));
  const size_t end = source->position + bytes;
  char scrap[SMALL_PIECE_BYTES];
  while (!source->random_access && source->position < end) {
    const size_t left = end - source->position;
    WVI_TRY(wvi_source_read(source, scrap, left < sizeof scrap ? left : sizeof scrap, what));
  }
  source->position = end;
  return WV_OK;
}

wv_status wvi_source_read_some(wvi_source *source, void *to, size_t bytes, size_t *out_bytes) {
  const size_t left = source->size - source->position;
  WVI_TRY(read_up_to(source, source->position, to, bytes < left ? bytes : left, out_bytes));
  source->position += *out_bytes;
  return WV_OK;
}

wv_status wvi_source_collect(wvi_source *source, size_t bytes, char **out_data, size_t *out_bytes) {
  *out_data = NULL;
  *out_bytes = 0;
  for (size_t capacity = SMALL_PIECE_BYTES;; capacity *= 2) {
    if (capacity > bytes) capacity = bytes;
    char *grown = realloc(*out_data, capacity + 1);
    if (!grown) return WVI_NO_HOST_MEMORY();
    *out_data = grown;
    size_t got = 0;
    WVI_TRY(wvi_source_read_some(source, grown + *out_bytes, capacity - *out_bytes, &got));
    *out_bytes += got;
    grown[*out_bytes] = '\0';
    if (*out_bytes < capacity || capacity == bytes) return WV_OK;
  }
}

wv_status wvi_source_take(wvi_source *source, size_t bytes, const char *what, char **out_data) {
  size_t got = 0;
  *out_data = NULL;
  WVI_TRY(wvi_source_expect(source, bytes, what));
  WVI_TRY(wvi_source_collect(source, bytes, out_data, &got));
  return got == bytes ? WV_OK : ends_within(what);
}
