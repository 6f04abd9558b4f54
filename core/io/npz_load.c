/* Loads .npz archives, in two passes: every wanted member's header is checked before any data is read. */
#include <stdlib.h>
#include <unistd.h>

#include "core/io/archive.h"
#include "core/io/identify.h"
#include "core/io/npy.h"

static bool has_suffix(const char *text, const char *suffix) {
  const size_t length = strlen(text);
  return length >= strlen(suffix) && strcmp(text + length - strlen(suffix), suffix) == 0;
}

/* Names are taken as they are if they can be, since libzip would turn control characters into pictures. */
static wv_status describe(wvi_archive *archive, zip_int64_t index, zip_stat_t *out) {
  if (zip_stat_index(archive->zip, (zip_uint64_t)index, ZIP_FL_ENC_RAW, out) != 0)
    return wvi_archive_failed(archive, NULL);
  if (!wvi_is_utf8(out->name)) out->name = zip_get_name(archive->zip, (zip_uint64_t)index, ZIP_FL_ENC_GUESS);
  if (!out->name) return wvi_archive_failed(archive, NULL);
  return wvi_is_utf8(out->name) ? WV_OK : WVI_FAIL(WV_ERR_FORMAT, "a member's name is not UTF-8");
}

static wv_status check_directory(wvi_archive *archive) {
  const zip_int64_t count = zip_get_num_entries(archive->zip, 0);
  bool has_array = false, has_pickle = false;
  size_t room = archive->size;
  for (zip_int64_t i = 0; i < count; i++) {
    zip_stat_t facts;
    WVI_TRY(describe(archive, i, &facts));
    has_array |= has_suffix(facts.name, WVI_NPY_SUFFIX);
    has_pickle |= has_suffix(facts.name, "data.pkl");
    if (__builtin_sub_overflow(room, facts.comp_size, &room))
      return WVI_FAIL(WV_ERR_FORMAT, "the archive is damaged: its members are larger than the file");
  }
  if (has_array || count == 0) return WV_OK;
  return WVI_FAIL(WV_ERR_FORMAT, "not an .npz archive, but %s",
                  has_pickle ? WVI_PYTORCH_CHECKPOINT : "a zip archive without .npy files");
}

static wv_status check_readable(const zip_stat_t *facts) {
  if (!has_suffix(facts->name, WVI_NPY_SUFFIX)) return WVI_FAIL(WV_ERR_FORMAT, "not a .npy file");
  if (facts->encryption_method != ZIP_EM_NONE) return WVI_FAIL(WV_ERR_FORMAT, "it is encrypted");
  if (zip_compression_method_supported(facts->comp_method, false)) return WV_OK;
  return WVI_FAIL(WV_ERR_FORMAT, "compression method %d is not supported", facts->comp_method);
}

static wv_status read_member(const wvi_load *load, wvi_member *member, const char *name, bool with_data) {
  const wv_dtype void_as = load->options.void_is_bfloat16 ? WV_BFLOAT16 : WVI_NO_DTYPE;
  wvi_layout layout = {0};
  wv_status status = wvi_npy_read_header(&member->source, void_as, &layout);
  if (status == WV_ERR_DTYPE || status == WV_ERR_SHAPE) return wvi_load_error_entry(load, name, status);
  WVI_TRY(status);
  WVI_TRY(wvi_npy_check_extent(&member->source, &layout));
  if (!with_data) return WV_OK;
  wv_array *a = NULL;
  WVI_TRY(wvi_read_array(&member->source, &layout, load->device, &a));
  status = wvi_member_verify(member);
  if (status == WV_OK) status = wvi_dict_put(load->dict, name, a);
  wv_release(a);
  return status;
}

/* The first pass gives each wanted entry its place in the dictionary. Of two with one name the later wins, as
 * in NumPy. */
static wv_status visit_member(const wvi_load *load, wvi_archive *archive, const zip_stat_t *facts,
                              const char *name, bool with_data) {
  wvi_named *item = wvi_names_find(&load->dict->arrays, name);
  if (!with_data && !item && wvi_load_wants(load, name))
    WVI_TRY(wvi_names_add(&load->dict->arrays, name, &item));
  if (!item) return WV_OK;
  wv_status status = check_readable(facts);
  if (status != WV_OK) return wvi_load_error_entry(load, name, status);
  wvi_member member;
  status = wvi_member_open(archive, facts, &member);
  if (status == WV_OK) status = read_member(load, &member, name, with_data);
  wvi_member_close(&member);
  return status;
}

static wv_status visit_members(const wvi_load *load, wvi_archive *archive, bool with_data) {
  for (zip_int64_t i = 0; i < zip_get_num_entries(archive->zip, 0); i++) {
    zip_stat_t facts;
    WVI_TRY(describe(archive, i, &facts));
    if (has_suffix(facts.name, "/")) continue; /* a folder */
    const size_t suffix = has_suffix(facts.name, WVI_NPY_SUFFIX) ? strlen(WVI_NPY_SUFFIX) : 0;
    char *name = strndup(facts.name, strlen(facts.name) - suffix);
    if (!name) return WVI_NO_HOST_MEMORY();
    const wv_status status = wvi_about_entry(name, visit_member(load, archive, &facts, name, with_data));
    free(name);
    WVI_TRY(status);
  }
  return WV_OK;
}

static wv_status read_archive(const wvi_load *load, int descriptor, size_t size) {
  wvi_archive archive;
  wv_status status = wvi_archive_open(descriptor, size, false, &archive);
  if (status == WV_OK) status = check_directory(&archive);
  if (status == WV_OK) status = visit_members(load, &archive, false);
  if (status == WV_OK) status = visit_members(load, &archive, true);
  wvi_archive_close(&archive);
  return status;
}

static wv_status read_file(const wvi_load *load, wvi_source *source) {
  WVI_TRY(wvi_source_peek(source, WVI_SIGNATURE_BYTES));
  if (!wvi_looks_like_zip(source))
    return wvi_refuse_format(source, "an .npz archive", "it does not start as a zip archive does");
  if (source->random_access) return read_archive(load, source->descriptor, source->size);
  int scratch = -1;
  WVI_TRY(wvi_scratch_file(&scratch));
  wv_status status = wvi_source_drain(source, scratch);
  if (status == WV_OK) status = read_archive(load, scratch, source->position);
  (void)close(scratch);
  return status;
}

wv_dict *wv_load_npz(wv_scope *s, const char *path, const wv_load_options *options) {
  return wvi_load_dict(s, "load_npz", path, options, read_file);
}
