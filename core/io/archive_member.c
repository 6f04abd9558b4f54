/* Reads a member of an archive. A compressed one comes through libzip. A stored one is read straight from the
 * file, so that several threads can share the reading and the checksum. */
#include <stdatomic.h>
#include <zlib.h>

#include "core/io/archive.h"

#ifdef WVI_HAVE_LIBDEFLATE
#include <libdeflate.h>
#define CRC_OF(data, bytes) libdeflate_crc32(0, data, bytes)
#else
#define CRC_OF(data, bytes) crc32_z(0, data, bytes)
#endif

/* No deflated stream expands by more than this. */
#define MAX_DEFLATE_RATIO 1032

static wv_status read_compressed(wvi_source *source, size_t offset, void *to, size_t bytes,
                                 size_t *out_bytes) {
  (void)offset;
  const wvi_member *member = (const wvi_member *)source;
  const zip_int64_t got = zip_fread(member->file, to, bytes);
  if (got < 0) return wvi_archive_failed(member->archive, zip_file_get_error(member->file));
  *out_bytes = (size_t)got;
  return WV_OK;
}

static wv_status read_stored(wvi_source *source, size_t offset, void *to, size_t bytes, size_t *out_bytes) {
  enum { CACHED_BYTES = 256 << 10 }; /* so that the checksum finds them in the cache */
  wvi_member *member = (wvi_member *)source;
  wvi_source file = wvi_source_of_file(source->descriptor, member->start + source->size);
  file.position = member->start + offset;
  WVI_TRY(wvi_source_read_some(&file, to, bytes < CACHED_BYTES ? bytes : CACHED_BYTES, out_bytes));
  /* A CRC is linear: the whole one is the XOR of the pieces', each shifted past the bytes that follow it. */
  const z_off_t following = (z_off_t)(file.size - file.position);
  atomic_fetch_xor(&member->crc, (uint32_t)crc32_combine(CRC_OF(to, *out_bytes), 0, following));
  return WV_OK;
}

/* libzip does not tell where a member's data starts, but it has to go there for the first byte. */
static wv_status locate_stored(wvi_member *member) {
  char first;
  size_t got = 0;
  WVI_TRY(read_compressed(&member->source, 0, &first, 1, &got));
  member->start = member->archive->last_read;
  if (got == 0 || member->source.size > member->archive->size - member->start)
    return WVI_FAIL(WV_ERR_FORMAT, "truncated: the member goes past the end of the archive");
  member->source.read = read_stored;
  member->source.random_access = true;
  return WV_OK;
}

wv_status wvi_member_open(wvi_archive *archive, const zip_stat_t *facts, wvi_member *out) {
  *out = (wvi_member){
      .source = {.read = read_compressed, .descriptor = archive->descriptor, .size = facts->size},
      .archive = archive,
      .expected_crc = facts->crc};
  const bool stored = facts->comp_method == ZIP_CM_STORE, deflated = facts->comp_method == ZIP_CM_DEFLATE;
  if ((stored && facts->size != facts->comp_size) ||
      (deflated && facts->size / MAX_DEFLATE_RATIO > facts->comp_size))
    return WVI_FAIL(WV_ERR_FORMAT, "the archive is damaged: a member of %zu bytes cannot hold %zu",
                    (size_t)facts->comp_size, (size_t)facts->size);
  out->file = zip_fopen_index(archive->zip, facts->index, 0);
  if (!out->file) return wvi_archive_failed(archive, NULL);
  return stored && facts->size > 0 ? locate_stored(out) : WV_OK;
}

wv_status wvi_member_verify(wvi_member *member) {
  if (member->source.random_access) {
    if (member->crc == member->expected_crc) return WV_OK;
    return WVI_FAIL(WV_ERR_FORMAT, "the archive is damaged: CRC error");
  }
  /* libzip checks when a read meets the end. */
  char more;
  size_t got = 0;
  WVI_TRY(read_compressed(&member->source, 0, &more, 1, &got));
  return got == 0 ? WV_OK : WVI_FAIL(WV_ERR_FORMAT, "the archive is damaged: the member is too long");
}

void wvi_member_close(wvi_member *member) {
  if (member->file) (void)zip_fclose(member->file);
}
