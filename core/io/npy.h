/* What loading and saving share. A .npy file starts with a magic string, a version, a length, and a Python
 * dictionary as text. */
#ifndef WEAVE_IO_NPY_H
#define WEAVE_IO_NPY_H

#include "core/io/load.h"

#define WVI_NPY_MAGIC "\x93NUMPY"
#define WVI_NPY_MAGIC_BYTES (sizeof WVI_NPY_MAGIC - 1)

/* What a member's name ends with, in an .npz. */
#define WVI_NPY_SUFFIX ".npy"

/* Enough for any header that is written here. */
#define WVI_NPY_HEADER_CAPACITY 512

/* For `void_as`: the caller has not said what a void array holds. */
#define WVI_NO_DTYPE ((wv_dtype)WVI_DTYPE_COUNT)

/* Reads the dictionary, which ends with a NUL. Void elements of the size of `void_as` get that dtype. */
WVI_CHECKED wv_status wvi_npy_parse(const char *text, wv_dtype void_as, wvi_file_layout *out);

/* Reads all that comes before the data. WV_ERR_DTYPE and WV_ERR_SHAPE mean that no array can represent it. */
WVI_CHECKED wv_status wvi_npy_read_header(wvi_source *source, wv_dtype void_as, wvi_file_layout *out);

/* That the data is exactly the rest of a source of known size. */
WVI_CHECKED wv_status wvi_npy_check_extent(const wvi_source *source, const wvi_file_layout *layout);

/* That the format can hold an array. */
WVI_CHECKED wv_status wvi_npy_check(const wv_array *a);

/* Writes all that comes before row-major data in the host's byte order, and returns its length. The dtype is
 * not bfloat16. */
size_t wvi_npy_compose(wv_dtype dtype, const wv_dims *shape, char out[WVI_NPY_HEADER_CAPACITY]);

#endif
