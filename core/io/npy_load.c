/* Reads .npy files. All that a header claims is checked against the file's size before memory is taken. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/io/npy.h"
#include "core/ops/ops.h"

#define MAX_HEADER_BYTES ((size_t)1 << 20)

typedef struct {
  int descriptor;
  size_t size;
  size_t position;
} source;

static wv_status expect_bytes(const source *file, size_t bytes, const char *what) {
  if (bytes <= file->size - file->position) return WV_OK;
  return WVI_FAIL(WV_ERR_FORMAT, "truncated: %s needs %zu bytes, but only %zu are left", what, bytes,
                  file->size - file->position);
}

static wv_status take(source *file, void *to, size_t bytes, const char *what) {
  WVI_TRY(expect_bytes(file, bytes, what));
  for (size_t done = 0; done < bytes;) {
    const ssize_t got =
        pread(file->descriptor, (char *)to + done, bytes - done, (off_t)(file->position + done));
    if (got == 0) return WVI_FAIL(WV_ERR_FORMAT, "truncated while %s was being read", what);
    if (got < 0 && errno != EINTR) return WVI_CANNOT("read");
    if (got > 0) done += (size_t)got;
  }
  file->position += bytes;
  return WV_OK;
}

static wv_status read_magic(source *file) {
  char magic[WVI_NPY_MAGIC_BYTES];
  WVI_TRY(take(file, magic, sizeof magic, "the magic string"));
  if (memcmp(magic, WVI_NPY_MAGIC, sizeof magic) == 0) return WV_OK;
  if (memcmp(magic, "PK", 2) == 0)
    return WVI_FAIL(WV_ERR_FORMAT, "not a .npy file, but a zip archive such as .npz");
  return WVI_FAIL(WV_ERR_FORMAT, "not a .npy file: the magic string is missing");
}

static wv_status read_header(source *file, wvi_npy_header *out) {
  WVI_TRY(read_magic(file));
  unsigned char version[2] = {0}, field[4] = {0};
  WVI_TRY(take(file, version, sizeof version, "the version"));
  if (version[0] < 1 || version[0] > 3 || version[1] != 0)
    return WVI_FAIL(WV_ERR_FORMAT, "version %d.%d of the format is not supported", version[0], version[1]);
  WVI_TRY(take(file, field, version[0] == 1 ? 2 : 4, "the header's length"));
  size_t length = 0;
  for (int i = 3; i >= 0; i--) length = length << 8 | field[i];
  WVI_TRY(expect_bytes(file, length, "the header"));
  if (length > MAX_HEADER_BYTES) return WVI_FAIL(WV_ERR_FORMAT, "a header of %zu bytes is too long", length);

  char *text = calloc(length + 1, 1);
  if (!text) return WVI_NO_HOST_MEMORY();
  wv_status status = take(file, text, length, "the header");
  if (status == WV_OK) status = wvi_npy_parse(text, out);
  free(text);
  return status;
}

/* The data ends the file, or else another array follows: numpy.save may be given one file repeatedly. */
static wv_status check_extent(const source *file, const wvi_npy_header *header, size_t *out_bytes) {
  const wv_dims *shape = &header->shape;
  if (wvi_shape_check(shape->n, shape->at, header->dtype) != WV_OK) return WV_ERR_FORMAT;
  const size_t bytes = (size_t)wvi_shape_size(shape->n, shape->at) * wvi_dtypes[header->dtype].size;
  const size_t left = file->size - file->position;
  source rest = {file->descriptor, file->size, file->position + bytes};
  *out_bytes = bytes;
  if (left == bytes || (left > bytes && read_magic(&rest) == WV_OK)) return WV_OK;
  return WVI_FAIL(WV_ERR_FORMAT, "%s: shape %s of %s needs %zu bytes, but %zu follow the header",
                  left < bytes ? "truncated" : "too long", wvi_dims_format(shape->n, shape->at).text,
                  wv_dtype_name(header->dtype), bytes, left);
}

static void swap_bytes(char *data, size_t bytes, size_t width) {
  for (char *number = data; number < data + bytes; number += width)
    for (size_t low = 0, high = width - 1; low < high; low++, high--) {
      const char byte = number[low];
      number[low] = number[high];
      number[high] = byte;
    }
}

static wv_status read_data(source *file, const wvi_npy_header *header, wvi_buffer *buffer) {
  if (buffer->bytes == 0) return WV_OK;
  const size_t piece = buffer->bytes < WVI_NPY_PIECE_BYTES ? buffer->bytes : WVI_NPY_PIECE_BYTES;
  char *staging = malloc(piece);
  if (!staging) return WVI_NO_HOST_MEMORY();
  wv_status status = WV_OK;
  for (size_t done = 0; done < buffer->bytes && status == WV_OK; done += piece) {
    const size_t bytes = buffer->bytes - done < piece ? buffer->bytes - done : piece;
    status = take(file, staging, bytes, "the data");
    if (status != WV_OK) break;
    if (header->swapped) swap_bytes(staging, bytes, wvi_dtypes[wvi_dtypes[header->dtype].real].size);
    status = wvi_import(buffer, done, staging, bytes, header->dtype);
  }
  free(staging);
  return status;
}

/* The caller releases the buffer, also on failure. */
static wv_status read_file(int descriptor, wvi_device *device, wvi_npy_header *header,
                           wvi_buffer **out_buffer) {
  struct stat facts;
  if (fstat(descriptor, &facts) != 0) return WVI_CANNOT("read");
  if (!S_ISREG(facts.st_mode)) return WVI_FAIL(WV_ERR_IO, "not a regular file");
  source file = {descriptor, (size_t)facts.st_size, 0};
  size_t bytes = 0;
  WVI_TRY(read_header(&file, header));
  WVI_TRY(check_extent(&file, header, &bytes));
  WVI_TRY(wvi_buffer_create(device, bytes, out_buffer));
  return read_data(&file, header, *out_buffer);
}

wv_array *wv_load_npy(wv_scope *s, const char *path) {
  const wvi_call call = {s, "load_npy"};
  WVI_CHECK_SCOPE(call);
  if (!path) return WVI_REFUSE(call, WV_ERR_ARGUMENT, "the path is NULL");
  wvi_npy_header header = {0};
  wvi_buffer *buffer = NULL;
  /* Without O_NONBLOCK, opening a pipe would wait for a writer. */
  const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  const wv_status status =
      descriptor < 0 ? WVI_CANNOT("open") : read_file(descriptor, wvi_scope_device(s), &header, &buffer);
  if (descriptor >= 0) (void)close(descriptor);
  if (status != WV_OK) {
    wvi_buffer_release(buffer);
    return WVI_REFUSE(call, status, "%.1024s: %s", path, wv_last_error());
  }

  int64_t column_major[WV_MAX_DIMS], stride = 1;
  for (int i = 0; i < header.shape.n; i++) {
    column_major[i] = stride;
    stride *= header.shape.at[i];
  }
  return wvi_stored(call, buffer, header.dtype, header.shape.n, header.shape.at,
                    header.fortran_order ? column_major : NULL);
}
