#include "core/io/identify.h"

#include "core/io/npy.h"

#define BYTES(text) text, sizeof(text) - 1
#define UTF16_TEXT "UTF-16 text; an index must be saved as UTF-8"

static bool starts_with(const wvi_source *source, const char *bytes, size_t count) {
  return source->head_bytes >= count && memcmp(source->head, bytes, count) == 0;
}

static bool mentions(const wvi_source *source, const char *text) {
  return memmem(source->head, source->head_bytes, text, strlen(text)) != NULL;
}

static bool may_open_json(unsigned char byte) { return byte != '\0' && strchr("{ \t\r\n", byte); }

/* The format has no magic string. It starts with a 64-bit length, whose high half is zero, and then JSON. */
bool wvi_looks_like_safetensors(const wvi_source *source) {
  return source->head_bytes > 8 && wvi_little_endian(source->head + 4, 4) == 0 &&
         may_open_json(source->head[8]);
}

size_t wvi_byte_order_mark(const void *text, size_t bytes) {
  return bytes >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
}

bool wvi_looks_like_json(const wvi_source *source) {
  const size_t start = wvi_byte_order_mark(source->head, source->head_bytes);
  return source->head_bytes > start && may_open_json(source->head[start]) &&
         !memchr(source->head, '\0', source->head_bytes) && !mentions(source, "<");
}

bool wvi_looks_like_zip(const wvi_source *source) {
  return starts_with(source, BYTES("PK\3\4")) || starts_with(source, BYTES("PK\5\6"));
}

static const char *describe(const wvi_source *source) {
  static const struct {
    const char *magic;
    size_t bytes;
    const char *description;
  } formats[] = {
      {BYTES(WVI_NPY_MAGIC), "a .npy file; use wv_load_npy"},
      {BYTES("version https://git-lfs"), "a Git LFS pointer; fetch the file itself with git lfs pull"},
      {BYTES("\x80\x02\x8a\x0a\x6c\xfc\x9c\x46"), WVI_PYTORCH_CHECKPOINT}, /* as written before 1.6 */
      {BYTES("\x89HDF\r\n"), "an HDF5 file"},
      {BYTES("GGUF"), "a GGUF file; use wv_load_gguf"},
      {BYTES("MATLAB"), "a MATLAB file"},
      {BYTES("PAR1"), "a Parquet file"},
      {BYTES("\x1f\x8b\x08"), "a gzip file; unpack it first"},
      {BYTES("\xff\xfe"), UTF16_TEXT},
      {BYTES("\xfe\xff"), UTF16_TEXT},
      {BYTES("{\0\n\0"), UTF16_TEXT},
      {BYTES("{\0\r\0"), UTF16_TEXT},
      {BYTES("{\0\"\0"), UTF16_TEXT},
  };
  if (source->head_bytes == 0) return "an empty file";
  if (wvi_looks_like_safetensors(source)) return "a safetensors file; use wv_load_safetensors";
  for (size_t i = 0; i < sizeof formats / sizeof *formats; i++)
    if (starts_with(source, formats[i].magic, formats[i].bytes)) return formats[i].description;
  if (wvi_looks_like_zip(source)) {
    if (mentions(source, ".npy")) return "an .npz archive; use wv_load_npz";
    return mentions(source, "data.pkl") ? WVI_PYTORCH_CHECKPOINT : "a zip archive";
  }
  if (source->head_bytes > 2 && source->head[0] == 0x80 && source->head[1] >= 2 && source->head[1] <= 5)
    return "a Python pickle, which is never run";
  if (mentions(source, "<html") || mentions(source, "<!DOCTYPE") || mentions(source, "<!doctype"))
    return "a web page";
  if (wvi_looks_like_json(source)) return mentions(source, "{") ? "JSON text" : NULL;
  const bool has_index_keys = mentions(source, "\"weight_map\"") || mentions(source, "\"total_size\"");
  return has_index_keys ? "an index with other text before its JSON; remove that text" : NULL;
}

wv_status wvi_refuse_format(wvi_source *source, const char *expected, const char *flaw) {
  WVI_TRY(wvi_source_peek(source, WVI_HEAD_BYTES));
  const char *description = describe(source);
  if (description) return WVI_FAIL(WV_ERR_FORMAT, "not %s, but %s", expected, description);
  return WVI_FAIL(WV_ERR_FORMAT, "not %s: %s", expected, flaw);
}
