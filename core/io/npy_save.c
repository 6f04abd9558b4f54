#include "core/io/npy.h"
#include "core/io/save.h"

wv_status wvi_npy_check(const wv_array *a) {
  if (a->dtype != WV_BFLOAT16) return WV_OK;
  return WVI_FAIL(WV_ERR_DTYPE, "the format has no bfloat16; use safetensors, or convert to float32 first");
}

static wv_status write_file(int descriptor, wv_array *a) {
  char header[WVI_NPY_HEADER_CAPACITY];
  const wv_dims shape = wv_shape(a);
  WVI_TRY(wvi_write_all(descriptor, header, wvi_npy_compose(a->dtype, &shape, header)));
  return wvi_write_array(descriptor, a);
}

static wv_status save(wv_array *a, const char *path) {
  wvi_sink sink;
  WVI_TRY(wvi_sink_open(path, &sink));
  return wvi_sink_close(&sink, write_file(sink.descriptor, a));
}

wv_status wv_save_npy(wv_array *a, const char *path) {
  const char *caller = "save_npy";
  WVI_TRY(wvi_array_check(caller, a));
  if (!path) return WVI_FAIL(WV_ERR_ARGUMENT, "%s: the path is NULL", caller);
  WVI_TRY(wvi_about(caller, wvi_npy_check(a)));
  WVI_TRY(wv_eval(&a, 1));
  return wvi_about(caller, wvi_about(path, save(a, path)));
}
