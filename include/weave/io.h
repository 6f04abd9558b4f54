/* Printing, and NumPy files. These compute the array that they are given. */
#ifndef WEAVE_IO_H
#define WEAVE_IO_H

#include <weave/types.h>

#include <stdio.h>

WV_BEGIN_DECLS

/* Writes a as NumPy's print does, and a newline. Over 1000 elements, only the edges are shown. */
wv_status wv_print(wv_array *a, FILE *out);

/* The same text without the newline, in the manner of snprintf: at most capacity bytes are written, the
 * closing NUL included, and *length (unless length is NULL) gets the length of the whole text. */
wv_status wv_format(wv_array *a, char *buffer, size_t capacity, size_t *length);

/* Reads a .npy file onto the scope's device. The file may change once this returns. */
wv_array *wv_load_npy(wv_scope *s, const char *path);

/* Writes a .npy file in row-major order. The format has no bfloat16: that is WV_ERR_DTYPE. */
wv_status wv_save_npy(wv_array *a, const char *path);

WV_END_DECLS

#endif
