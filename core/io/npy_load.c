/* Reads .npy files. All that a header claims is checked against the file's size before memory is taken. */
#include <stdlib.h>

#include "core/io/identify.h"
#include "core/io/npy.h"
#include "core/ops/ops.h"

/* NumPy's own default is 10,000. */
#define MAX_HEADER_BYTES ((size_t)1 << 20)

wv_status wvi_npy_read_header(wvi_source *source, wv_dtype void_as, wvi_file_layout *out) {
  WVI_TRY(wvi_source_peek(source, WVI_NPY_MAGIC_BYTES));
  const size_t known = source->head_bytes < WVI_NPY_MAGIC_BYTES ? source->head_bytes : WVI_NPY_MAGIC_BYTES;
  if (known == 0 || memcmp(source->head, WVI_NPY_MAGIC, known) != 0)
    return wvi_refuse_format(source, "a .npy file", "the magic string is missing");
  unsigned char version[2] = {0}, field[4] = {0};
  WVI_TRY(wvi_source_skip(source, WVI_NPY_MAGIC_BYTES, "the magic string"));
  WVI_TRY(wvi_source_read(source, version, sizeof version, "the version"));
  if (version[0] < 1 || version[0] > 3 || version[1] != 0)
    return WVI_FAIL(WV_ERR_FORMAT, "version %d.%d of the format is not supported", version[0], version[1]);
  WVI_TRY(wvi_source_read(source, field, version[0] == 1 ? 2 : 4, "the header's length"));
  const size_t length = wvi_little_endian(field, sizeof field);
  WVI_TRY(wvi_source_expect(source, length, "the header"));
  if (length > MAX_HEADER_BYTES)
    return WVI_FAIL(WV_ERR_FORMAT, "a header of %zu bytes is too long: the limit is %zu", length,
                    MAX_HEADER_BYTES);

  char *text = NULL;
  wv_status status = wvi_source_take(source, length, "the header", &text);
  if (status == WV_OK) status = wvi_npy_parse(text, void_as, out);
  free(text);
  return status;
}

wv_status wvi_npy_check_extent(const wvi_source *source, const wvi_file_layout *layout) {
  const size_t left = source->size - source->position;
  size_t bytes = 0;
  WVI_TRY(wvi_layout_bytes(layout, &bytes));
  if (left == bytes) return WV_OK;
  return WVI_FAIL(WV_ERR_FORMAT, "%s: shape %s of %s needs %zu bytes, but %zu follow the header",
                  left < bytes ? "truncated" : "too long",
                  wvi_dims_format(layout->shape.n, layout->shape.at).text, wv_dtype_name(layout->dtype),
                  bytes, left);
}

/* numpy.save may be given one open file repeatedly. */
static bool another_array_follows(wvi_source *source, const wvi_file_layout *layout) {
  char magic[WVI_NPY_MAGIC_BYTES];
  size_t bytes = 0;
  return wvi_layout_bytes(layout, &bytes) == WV_OK && bytes < source->size - source->position &&
         wvi_source_read_at(source, source->position + bytes, magic, sizeof magic, "the next array") ==
             WV_OK &&
         memcmp(magic, WVI_NPY_MAGIC, sizeof magic) == 0;
}

static wv_status read_file(wvi_source *source, wv_dtype stated, wvi_device *device, wv_array **out_array) {
  wvi_file_layout layout = {0};
  WVI_TRY(wvi_npy_read_header(source, stated, &layout));
  if (stated != WVI_NO_DTYPE && layout.dtype != stated)
    return WVI_FAIL(WV_ERR_DTYPE, "it holds %s, not %s", wv_dtype_name(layout.dtype), wv_dtype_name(stated));
  if (source->random_access && !another_array_follows(source, &layout))
    WVI_TRY(wvi_npy_check_extent(source, &layout));
  wvi_batch batch = {.device = device};
  return wvi_batch_finish(&batch, wvi_batch_add(&batch, source, &layout, out_array));
}

static wv_array *load(wvi_call call, const char *path, wv_dtype stated) {
  WVI_CHECK_SCOPE(call);
  if (!path) return WVI_REFUSE(call, WV_ERR_ARGUMENT, "the path is NULL");
  wvi_source source;
  wv_array *a = NULL;
  WVI_REQUIRE(call, wvi_about(path, wvi_source_open(path, &source)));
  const wv_status status = read_file(&source, stated, wvi_scope_device(call.scope), &a);
  wvi_source_close(&source);
  wv_array *held = status == WV_OK ? wv_hold(call.scope, a) : wvi_call_failed(call, wvi_about(path, status));
  wv_release(a);
  return held;
}

wv_array *wv_load_npy(wv_scope *s, const char *path) {
  return load((wvi_call){s, "load_npy"}, path, WVI_NO_DTYPE);
}

wv_array *wv_load_npy_as(wv_scope *s, const char *path, wv_dtype dtype) {
  const wvi_call call = {s, "load_npy_as"};
  WVI_REQUIRE(call, wvi_dtype_check(dtype));
  return load(call, path, dtype);
}
