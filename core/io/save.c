#include "core/io/save.h"

#include <stdlib.h>

#include "core/io/load.h"
#include "core/read.h"

/* A multiple of every element's size. */
#define PIECE_BYTES ((size_t)1 << 20)

wv_status wvi_pieces_open(wv_array *a, wvi_pieces *out) {
  *out = (wvi_pieces){0};
  WVI_TRY(wvi_dense(a, a->dtype, &out->dense));
  out->staging = malloc(wvi_data_bytes(a) < PIECE_BYTES ? wvi_data_bytes(a) + 1 : PIECE_BYTES);
  return out->staging ? WV_OK : WVI_NO_HOST_MEMORY();
}

wv_status wvi_pieces_next(wvi_pieces *pieces, const char **out_data, size_t *out_bytes) {
  const size_t size = wvi_dtypes[pieces->dense->dtype].size;
  const size_t left = (size_t)(pieces->dense->size - pieces->done);
  const size_t count = left < PIECE_BYTES / size ? left : PIECE_BYTES / size;
  WVI_TRY(wvi_read_stored(pieces->dense, pieces->done, count, pieces->staging));
  pieces->done += (int64_t)count;
  *out_data = pieces->staging;
  *out_bytes = count * size;
  return WV_OK;
}

void wvi_pieces_close(wvi_pieces *pieces) {
  wv_release(pieces->dense);
  free(pieces->staging);
  *pieces = (wvi_pieces){0};
}

wv_status wvi_write_array(int descriptor, wv_array *a) {
  wvi_pieces pieces;
  wv_status status = wvi_pieces_open(a, &pieces);
  for (size_t bytes = 1; status == WV_OK && bytes > 0;) {
    const char *data = NULL;
    status = wvi_pieces_next(&pieces, &data, &bytes);
    if (status == WV_OK) status = wvi_write_all(descriptor, data, bytes);
  }
  wvi_pieces_close(&pieces);
  return status;
}

wv_status wvi_save_prepare_forms(const char *caller, const wv_dict *d, const char *path,
                                 wv_status (*check)(const char *name, const wv_array *a),
                                 wv_array *(*form)(wv_array *a)) {
  WVI_TRY(wvi_dict_check(caller, d));
  if (!path) return WVI_FAIL(WV_ERR_ARGUMENT, "%s: the path is NULL", caller);
  const size_t count = d->arrays.count;
  for (size_t i = 0; i < count; i++) {
    const wvi_named *item = d->arrays.items[i];
    WVI_TRY(wvi_array_check(caller, item->value));
    WVI_TRY(wvi_about(caller, wvi_about_entry(item->name, check(item->name, item->value))));
  }
  if (count == 0) return WV_OK;
  wv_array **arrays = malloc(count * sizeof *arrays);
  if (!arrays) return WVI_NO_HOST_MEMORY();
  for (size_t i = 0; i < count; i++)
    arrays[i] = form ? form(d->arrays.items[i]->value) : d->arrays.items[i]->value;
  const wv_status status = wv_eval(arrays, count);
  free(arrays);
  return status;
}
