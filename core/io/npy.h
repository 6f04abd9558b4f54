/* What loading and saving share. A .npy file starts with a magic string, a version, a length, and a Python
 * dictionary as text. */
#ifndef WEAVE_IO_NPY_H
#define WEAVE_IO_NPY_H

#include "core/io/source.h"

#define WVI_NPY_MAGIC "\x93NUMPY"
#define WVI_NPY_MAGIC_BYTES (sizeof WVI_NPY_MAGIC - 1)

/* Enough for any header that is written here. */
#define WVI_NPY_HEADER_CAPACITY 512

/* The bytes that loading and saving move at a time: a multiple of every element's size. */
#define WVI_NPY_PIECE_BYTES ((size_t)4 << 20)

typedef struct {
  wv_dtype dtype;
  bool swapped; /* whether its byte order is not the host's */
  bool fortran_order;
  wv_dims shape; /* not yet checked for overflow */
} wvi_npy_header;

/* Reads the dictionary, which ends with a NUL. */
WVI_CHECKED wv_status wvi_npy_parse(const char *text, wvi_npy_header *out);

/* Writes all that comes before row-major data in the host's byte order, and returns its length. The dtype is
 * not bfloat16. */
size_t wvi_npy_compose(wv_dtype dtype, const wv_dims *shape, char out[WVI_NPY_HEADER_CAPACITY]);

#endif
