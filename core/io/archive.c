#include "core/io/archive.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

#include "base/activity.h"
#include "core/io/sink.h"

/* libzip holds that UTF-8 has no control characters. So where a name has both those and others beyond ASCII,
 * it neither writes the flag that NumPy needs, nor reads an archive that has it. We set the flag on its way
 * to the file, and hide it on the way back. */
#define UTF8_FLAG 0x08 /* in the high byte of a header's flags */
enum { LOCAL_BYTES = 30, LOCAL_FLAGS = 7, CENTRAL_BYTES = 46, CENTRAL_FLAGS = 9, CENTRAL_DISK = 34 };

/* An entry's disk number is zero, which tells it from a name that has the signature in it. */
static void hide_utf8(unsigned char *data, size_t bytes) {
  for (size_t i = 0; i + CENTRAL_BYTES <= bytes; i++)
    if (memcmp(data + i, "PK\1\2", 4) == 0 && wvi_little_endian(data + i + CENTRAL_DISK, 2) == 0)
      data[i + CENTRAL_FLAGS] &= (unsigned char)~UTF8_FLAG;
}

/* libzip writes a header in one piece, and then the name. */
static const void *show_utf8(wvi_archive *archive, const void *data, size_t bytes, char copy[CENTRAL_BYTES]) {
  const bool local = bytes == LOCAL_BYTES && memcmp(data, "PK\3\4", 4) == 0;
  const bool central = bytes == CENTRAL_BYTES && memcmp(data, "PK\1\2", 4) == 0;
  archive->in_name = (local || central) && !archive->in_data && !archive->in_name;
  if (!archive->in_name) return data;
  memcpy(copy, data, bytes);
  copy[local ? LOCAL_FLAGS : CENTRAL_FLAGS] |= UTF8_FLAG;
  return copy;
}

zip_int64_t wvi_archive_result(wvi_archive *archive, wv_status status, size_t result) {
  if (status == WV_OK) return (zip_int64_t)result;
  archive->status = status;
  return -1;
}

zip_int64_t wvi_archive_answer_error(void *data, zip_uint64_t bytes) {
  return zip_error_to_data(&(zip_error_t){.zip_err = ZIP_ER_INCONS}, data, bytes);
}

zip_int64_t wvi_archive_answer_size(void *data, size_t size) {
  zip_stat_t *facts = data;
  facts->size = size;
  facts->valid |= ZIP_STAT_SIZE;
  return sizeof *facts;
}

static zip_int64_t read_here(wvi_archive *archive, void *to, size_t bytes) {
  wvi_source file = wvi_source_of_file(archive->descriptor, archive->size);
  size_t got = 0;
  file.position = archive->last_read = archive->position;
  const wv_status status = wvi_source_read_some(&file, to, bytes, &got);
  archive->position += got;
  if (archive->hide_utf8) hide_utf8(to, got);
  return wvi_archive_result(archive, status, got);
}

static zip_int64_t write_here(wvi_archive *archive, const void *from, size_t bytes) {
  char header[CENTRAL_BYTES];
  from = show_utf8(archive, from, bytes, header);
  archive->position += bytes;
  if (archive->position > archive->size) archive->size = archive->position;
  return wvi_archive_result(archive, wvi_write_all(archive->descriptor, from, bytes), bytes);
}

static zip_int64_t seek(wvi_archive *archive, void *data, zip_uint64_t bytes, bool writing) {
  const zip_int64_t offset =
      zip_source_seek_compute_offset(archive->position, archive->size, data, bytes, NULL);
  if (offset < 0) return -1;
  archive->position = (size_t)offset;
  if (!writing || lseek(archive->descriptor, offset, SEEK_SET) >= 0) return 0;
  return wvi_archive_result(archive, WVI_CANNOT("write"), 0);
}

/* An archive is either read or written, so one position serves both. */
static zip_int64_t serve(void *context, void *data, zip_uint64_t bytes, zip_source_cmd_t command) {
  wvi_archive *archive = context;
  switch (command) {
  case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_WRITABLE;
  case ZIP_SOURCE_STAT: return wvi_archive_answer_size(data, archive->size);
  case ZIP_SOURCE_ERROR: return wvi_archive_answer_error(data, bytes);
  case ZIP_SOURCE_READ: return read_here(archive, data, bytes);
  case ZIP_SOURCE_WRITE: return write_here(archive, data, bytes);
  case ZIP_SOURCE_SEEK:
  case ZIP_SOURCE_SEEK_WRITE: return seek(archive, data, bytes, command == ZIP_SOURCE_SEEK_WRITE);
  case ZIP_SOURCE_TELL:
  case ZIP_SOURCE_TELL_WRITE: return (zip_int64_t)archive->position;
  default: return 0; /* opening, committing and closing are the caller's */
  }
}

wv_status wvi_archive_failed(const wvi_archive *archive, zip_error_t *error) {
  if (archive->status != WV_OK) return archive->status;
  if (!error) error = zip_get_error(archive->zip);
  const int code = zip_error_code_zip(error);
  /* libzip sets no error for some failed allocations. */
  if (code == ZIP_ER_MEMORY || code == ZIP_ER_OK) return WVI_NO_HOST_MEMORY();
  if (code == ZIP_ER_ZLIB && zip_error_code_system(error) == Z_MEM_ERROR) return WVI_NO_HOST_MEMORY();
  if (code == ZIP_ER_NOZIP)
    return WVI_FAIL(WV_ERR_FORMAT, "truncated or damaged: the archive's directory is missing");
  /* Releases of libzip differ in the errors that they give on opening a file that is cut short. */
  if (!archive->zip) return WVI_FAIL(WV_ERR_FORMAT, "truncated or damaged: %s", zip_error_strerror(error));
  return WVI_FAIL(WV_ERR_FORMAT, "the archive is damaged: %s", zip_error_strerror(error));
}

wv_status wvi_archive_open(int descriptor, size_t size, bool create, wvi_archive *out) {
  *out = (wvi_archive){.descriptor = descriptor, .size = size};
  zip_error_t error;
  zip_error_init(&error);
  zip_source_t *source = zip_source_function_create(serve, out, &error);
  /* libzip converts the members' dates under a lock of libc's, which a child of fork would find taken. */
  wvi_activity_begin();
  errno = 0;
  if (source) out->zip = zip_open_from_source(source, create ? ZIP_TRUNCATE : ZIP_RDONLY, &error);
  if (!out->zip && zip_error_code_zip(&error) == ZIP_ER_INCONS && !create) {
    out->hide_utf8 = true;
    out->zip = zip_open_from_source(source, ZIP_RDONLY, &error);
    out->hide_utf8 = false;
  }
  /* It takes a directory that it had no memory to read for a missing one. */
  if (!out->zip && errno == ENOMEM) zip_error_set(&error, ZIP_ER_MEMORY, 0);
  wvi_activity_end();
  const wv_status status = out->zip ? WV_OK : wvi_archive_failed(out, &error);
  if (!out->zip) zip_source_free(source);
  zip_error_fini(&error);
  return status;
}

wv_status wvi_archive_finish(wvi_archive *archive) {
  /* libzip writes nothing for an archive without members. NumPy writes the directory's end record. */
  static const char empty[22] = "PK\5\6";
  if (zip_get_num_entries(archive->zip, 0) == 0) {
    (void)write_here(archive, empty, sizeof empty);
    return archive->status;
  }
  if (zip_close(archive->zip) != 0) return wvi_archive_failed(archive, NULL);
  archive->zip = NULL;
  return archive->status;
}

void wvi_archive_close(wvi_archive *archive) { zip_discard(archive->zip); }

wv_status wvi_scratch_file(int *out_descriptor) {
  const char *folder = secure_getenv("TMPDIR");
  char path[PATH_MAX];
  (void)snprintf(path, sizeof path, "%s/weave-XXXXXX", folder && folder[0] ? folder : "/tmp");
  *out_descriptor = mkostemp(path, O_CLOEXEC);
  if (*out_descriptor < 0) return WVI_CANNOT("create a temporary file");
  (void)unlink(path);
  return WV_OK;
}

wv_status wvi_source_drain(wvi_source *source, int descriptor) {
  enum { PIECE_BYTES = 256 << 10 };
  char *piece = malloc(PIECE_BYTES);
  if (!piece) return WVI_NO_HOST_MEMORY();
  wv_status status = WV_OK;
  for (size_t bytes = PIECE_BYTES; status == WV_OK && bytes == PIECE_BYTES;) {
    status = wvi_source_read_some(source, piece, PIECE_BYTES, &bytes);
    if (status == WV_OK) status = wvi_write_all(descriptor, piece, bytes);
  }
  free(piece);
  return status;
}
