/* Loads .npz archives, in two passes: every wanted member's header is checked before any data is read. */
#include <stdlib.h>
#include <unistd.h>

#include "base/activity.h"
#include "core/io/archive.h"
#include "core/io/identify.h"
#include "core/io/npy.h"

static bool has_suffix(const char *text, const char *suffix) {
  const size_t length = strlen(text);
  return length >= strlen(suffix) && strcmp(text + length - strlen(suffix), suffix) == 0;
}

/* Names are taken as they are if they can be, since libzip would turn control characters into pictures. */
static wv_status describe(wvi_archive *archive, zip_int64_t index, zip_stat_t *out) {
  wvi_activity_begin(); /* for the date, as in wvi_archive_open */
  const bool failed = zip_stat_index(archive->zip, (zip_uint64_t)index, ZIP_FL_ENC_RAW, out) != 0;
  wvi_activity_end();
  if (failed) return wvi_archive_failed(archive, NULL);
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

/* Leaves *out_layout alone, and makes an error entry, if no array can represent the member. */
static wv_status read_header(const wvi_load *load, wvi_member *member, const char *name,
                             wvi_file_layout *out_layout) {
  const wv_dtype void_as = load->options.void_is_bfloat16 ? WV_BFLOAT16 : WVI_NO_DTYPE;
  const wv_status status = wvi_npy_read_header(&member->source, void_as, out_layout);
  if (status == WV_ERR_DTYPE || status == WV_ERR_SHAPE) return wvi_load_error_entry(load, name, status);
  return status == WV_OK ? wvi_npy_check_extent(&member->source, out_layout) : status;
}

/* A member whose data is in the batch, and so has yet to be verified. */
typedef struct pending {
  wvi_member member;
  const char *name;
  struct pending *next;
} pending;

/* One of the two passes. */
typedef struct {
  const wvi_load *load;
  wvi_archive *archive;
  bool with_data;
  wvi_batch batch;
  pending *pending;
} pass;

static wv_status read_data(pass *p, wvi_member *member, const wvi_file_layout *layout, wvi_named *item) {
  wv_array *a = NULL;
  WVI_TRY(wvi_batch_add(&p->batch, &member->source, layout, &a));
  wv_release(item->value);
  item->value = a;
  return member->source.random_access ? WV_OK : wvi_member_verify(member);
}

static wv_status read_member(pass *p, const zip_stat_t *facts, wvi_named *item) {
  pending *entry = malloc(sizeof *entry);
  if (!entry) return WVI_NO_HOST_MEMORY();
  wvi_file_layout layout = {.dtype = WVI_NO_DTYPE};
  wv_status status = wvi_member_open(p->archive, facts, &entry->member);
  if (status == WV_OK) status = read_header(p->load, &entry->member, item->name, &layout);
  const bool has_data = p->with_data && layout.dtype != WVI_NO_DTYPE;
  if (status == WV_OK && has_data) status = read_data(p, &entry->member, &layout, item);
  wvi_member_close(&entry->member);
  if (status == WV_OK && has_data && entry->member.source.random_access) {
    entry->name = item->name;
    entry->next = p->pending;
    p->pending = entry;
  } else {
    free(entry);
  }
  return status;
}

/* The first pass gives each wanted entry its place in the dictionary. Of two with one name the later wins, as
 * in NumPy. */
static wv_status visit_member(pass *p, const zip_stat_t *facts, const char *name) {
  wvi_names *arrays = &p->load->dict->arrays;
  wvi_named *item = wvi_names_find(arrays, name);
  if (!p->with_data && !item && wvi_load_wants(p->load, name)) WVI_TRY(wvi_names_add(arrays, name, &item));
  if (!item) return WV_OK;
  const wv_status status = check_readable(facts);
  return status == WV_OK ? read_member(p, facts, item) : wvi_load_error_entry(p->load, name, status);
}

static wv_status visit_members(pass *p) {
  for (zip_int64_t i = 0; i < zip_get_num_entries(p->archive->zip, 0); i++) {
    zip_stat_t facts;
    WVI_TRY(describe(p->archive, i, &facts));
    if (has_suffix(facts.name, "/")) continue; /* a folder */
    const size_t suffix = has_suffix(facts.name, WVI_NPY_SUFFIX) ? strlen(WVI_NPY_SUFFIX) : 0;
    char *name = strndup(facts.name, strlen(facts.name) - suffix);
    if (!name) return WVI_NO_HOST_MEMORY();
    const wv_status status = wvi_about_entry(name, visit_member(p, &facts, name));
    free(name);
    WVI_TRY(status);
  }
  return WV_OK;
}

static wv_status run_pass(const wvi_load *load, wvi_archive *archive, bool with_data) {
  pass p = {load, archive, with_data, {.device = load->device}, NULL};
  wv_status status = wvi_batch_finish(&p.batch, visit_members(&p));
  while (p.pending) {
    pending *entry = p.pending;
    p.pending = entry->next;
    if (status == WV_OK) status = wvi_about_entry(entry->name, wvi_member_verify(&entry->member));
    free(entry);
  }
  return status;
}

static wv_status read_archive(const wvi_load *load, int descriptor, size_t size) {
  wvi_archive archive;
  wv_status status = wvi_archive_open(descriptor, size, false, &archive);
  if (status == WV_OK) status = check_directory(&archive);
  if (status == WV_OK) status = run_pass(load, &archive, false);
  if (status == WV_OK) status = run_pass(load, &archive, true);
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
