/* What the savers share. */
#ifndef WEAVE_IO_SAVE_H
#define WEAVE_IO_SAVE_H

#include "core/io/dict.h"
#include "core/io/sink.h"

/* An array's bytes in row-major order, a piece at a time. All zeros is a closed one. */
typedef struct {
  wv_array *dense;
  int64_t done; /* elements */
  char *staging;
} wvi_pieces;

/* The caller closes it, also on failure. */
WVI_CHECKED wv_status wvi_pieces_open(wv_array *a, wvi_pieces *out);

/* The next piece, valid until the one after it. At the end it has no bytes. */
WVI_CHECKED wv_status wvi_pieces_next(wvi_pieces *pieces, const char **out_data, size_t *out_bytes);

void wvi_pieces_close(wvi_pieces *pieces);

static inline size_t wvi_data_bytes(const wv_array *a) { return (size_t)a->size * wvi_dtypes[a->dtype].size; }

/* Writes all of a sound array's bytes. */
WVI_CHECKED wv_status wvi_write_array(int descriptor, wv_array *a);

/* Checks the arguments, has `check` look at each entry, and computes the arrays together; or if there is a
 * `form`, what that gives for each. */
WVI_CHECKED wv_status wvi_save_prepare_forms(const char *caller, const wv_dict *d, const char *path,
                                             wv_status (*check)(const char *name, const wv_array *a),
                                             wv_array *(*form)(wv_array *a));

WVI_CHECKED static inline wv_status wvi_save_prepare(const char *caller, const wv_dict *d, const char *path,
                                                     wv_status (*check)(const char *name,
                                                                        const wv_array *a)) {
  return wvi_save_prepare_forms(caller, d, path, check, NULL);
}

#endif
