/* Writes .npz archives. libzip pulls the members one after another, so one array is open at a time. */
#include <stdlib.h>
#include <unistd.h>

#include "base/activity.h"
#include "core/io/archive.h"
#include "core/io/npy.h"
#include "core/io/save.h"

/* As NumPy has them. A fixed date, the first that the format knows, makes the bytes repeatable. */
#define DEFLATE_LEVEL 6
#define DOS_DATE_1980_01_01 0x21

#define MAX_NAME_BYTES (UINT16_MAX - strlen(WVI_NPY_SUFFIX))

typedef struct {
  wvi_archive *archive;
  wv_array *array;
  wvi_pieces pieces;
  const char *unread; /* of the header, and then of each piece */
  size_t unread_bytes;
  size_t header_bytes;
  char header[WVI_NPY_HEADER_CAPACITY];
} member;

static zip_int64_t read_member(member *m, void *to, size_t bytes) {
  if (m->unread_bytes == 0) {
    const wv_status status = wvi_pieces_next(&m->pieces, &m->unread, &m->unread_bytes);
    if (status != WV_OK) return wvi_archive_result(m->archive, status, 0);
  }
  if (bytes > m->unread_bytes) bytes = m->unread_bytes;
  memcpy(to, m->unread, bytes);
  m->unread += bytes;
  m->unread_bytes -= bytes;
  return (zip_int64_t)bytes;
}

static zip_int64_t serve(void *context, void *data, zip_uint64_t bytes, zip_source_cmd_t command) {
  member *m = context;
  switch (command) {
  case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_READABLE;
  case ZIP_SOURCE_STAT: return wvi_archive_answer_size(data, m->header_bytes + wvi_data_bytes(m->array));
  case ZIP_SOURCE_ERROR: return wvi_archive_answer_error(data, bytes);
  case ZIP_SOURCE_OPEN:
    m->archive->in_data = true;
    m->unread = m->header;
    m->unread_bytes = m->header_bytes;
    return wvi_archive_result(m->archive, wvi_pieces_open(m->array, &m->pieces), 0);
  case ZIP_SOURCE_READ: return read_member(m, data, bytes);
  case ZIP_SOURCE_CLOSE:
  case ZIP_SOURCE_FREE:
    m->archive->in_data = false;
    wvi_pieces_close(&m->pieces);
    return 0;
  default: return -1;
  }
}

static wv_status add_member(member *m, const char *name, bool compress) {
  zip_t *zip = m->archive->zip;
  const wv_dims shape = wv_shape(m->array);
  m->header_bytes = wvi_npy_compose(m->array->dtype, &shape, m->header);
  char *file_name = NULL;
  if (asprintf(&file_name, "%s" WVI_NPY_SUFFIX, name) < 0) return WVI_NO_HOST_MEMORY();
  zip_source_t *source = zip_source_function(zip, serve, m);
  const zip_int64_t added = source ? zip_file_add(zip, file_name, source, ZIP_FL_ENC_GUESS) : -1;
  free(file_name);
  if (added < 0) zip_source_free(source);
  const zip_uint64_t index = (zip_uint64_t)added;
  if (added < 0 ||
      zip_set_file_compression(zip, index, compress ? ZIP_CM_DEFLATE : ZIP_CM_STORE,
                               compress ? DEFLATE_LEVEL : 0) != 0 ||
      zip_file_set_dostime(zip, index, 0, DOS_DATE_1980_01_01, 0) != 0)
    return wvi_archive_failed(m->archive, NULL);
  return WV_OK;
}

static wv_status write_archive(const wv_dict *d, bool compress, int descriptor, size_t *out_bytes) {
  member *members = calloc(d->arrays.count + 1, sizeof *members);
  if (!members) return WVI_NO_HOST_MEMORY();
  wvi_activity_begin(); /* for the dates, as in wvi_archive_open */
  wvi_archive archive;
  wv_status status = wvi_archive_open(descriptor, 0, true, &archive);
  for (size_t i = 0; i < d->arrays.count && status == WV_OK; i++) {
    members[i].archive = &archive;
    members[i].array = d->arrays.items[i]->value;
    status = add_member(&members[i], d->arrays.items[i]->name, compress);
  }
  if (status == WV_OK) status = wvi_archive_finish(&archive);
  *out_bytes = archive.size;
  wvi_archive_close(&archive);
  wvi_activity_end();
  free(members);
  return status;
}

static wv_status write_to(const wv_dict *d, bool compress, const wvi_sink *sink) {
  size_t bytes = 0;
  if (!sink->direct) return write_archive(d, compress, sink->descriptor, &bytes);
  int scratch = -1;
  WVI_TRY(wvi_scratch_file(&scratch));
  wv_status status = write_archive(d, compress, scratch, &bytes);
  wvi_source written = wvi_source_of_file(scratch, bytes);
  if (status == WV_OK) status = wvi_source_drain(&written, sink->descriptor);
  (void)close(scratch);
  return status;
}

static wv_status save(const wv_dict *d, const char *path, bool compress) {
  wvi_sink sink;
  WVI_TRY(wvi_sink_open(path, &sink));
  return wvi_sink_close(&sink, write_to(d, compress, &sink));
}

static wv_status check_entry(const char *name, const wv_array *a) {
  if (strlen(name) > MAX_NAME_BYTES)
    return WVI_FAIL(WV_ERR_ARGUMENT, "the name is too long: the limit is %zu bytes", MAX_NAME_BYTES);
  return wvi_npy_check(a);
}

wv_status wv_save_npz(const wv_dict *d, const char *path, bool compress) {
  const char *caller = "save_npz";
  WVI_TRY(wvi_save_prepare(caller, d, path, check_entry));
  return wvi_about(caller, wvi_about(path, save(d, path, compress)));
}
