/* Zip archives, through libzip, on descriptors that the caller has opened. */
#ifndef WEAVE_IO_ARCHIVE_H
#define WEAVE_IO_ARCHIVE_H

#include <zip.h>

#include "core/io/source.h"

/* It must not move while it is open. */
typedef struct {
  zip_t *zip;
  int descriptor;
  size_t size, position;
  size_t last_read;      /* where libzip's latest read began */
  wv_status status;      /* of a callback that failed, whose message is the thread's */
  bool hide_utf8;        /* from libzip, while it reads the directory */
  bool in_data, in_name; /* what libzip is writing, if not a header */
} wvi_archive;

/* Opens a file of this size for reading; or, if `create`, an empty one for writing. The caller closes it,
 * also on failure. */
WVI_CHECKED wv_status wvi_archive_open(int descriptor, size_t size, bool create, wvi_archive *out);

/* Writes the members that were added. */
WVI_CHECKED wv_status wvi_archive_finish(wvi_archive *archive);

void wvi_archive_close(wvi_archive *archive);

/* The status and message for a call of libzip that failed. NULL means the archive's own error. */
WVI_CHECKED wv_status wvi_archive_failed(const wvi_archive *archive, zip_error_t *error);

/* For a source's callback: keeps a failed status in the archive, and gives libzip's result for it. */
zip_int64_t wvi_archive_result(wvi_archive *archive, wv_status status, size_t result);

/* A callback's answer to ZIP_SOURCE_ERROR, and to ZIP_SOURCE_STAT. */
zip_int64_t wvi_archive_answer_error(void *data, zip_uint64_t bytes);
zip_int64_t wvi_archive_answer_size(void *data, size_t size);

/* An archive needs a file that can seek. For a pipe, this makes a nameless one in $TMPDIR or /tmp. */
WVI_CHECKED wv_status wvi_scratch_file(int *out_descriptor);

/* Writes all that is left of a source. */
WVI_CHECKED wv_status wvi_source_drain(wvi_source *source, int descriptor);

/* A member's contents as a source. */
typedef struct {
  wvi_source source;
  wvi_archive *archive;
  zip_file_t *file;
  size_t start; /* of a stored member, in the archive */
  uint32_t expected_crc;
  _Atomic uint32_t crc;
} wvi_member;

/* The member is not encrypted. The caller closes it, also on failure. */
WVI_CHECKED wv_status wvi_member_open(wvi_archive *archive, const zip_stat_t *facts, wvi_member *out);

/* Checks the CRC, after each byte has been read once. */
WVI_CHECKED wv_status wvi_member_verify(wvi_member *member);

/* A member with random access can still be read and verified after this. */
void wvi_member_close(wvi_member *member);

#endif
