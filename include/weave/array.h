/* What is known of an array without computing it. An error array has shape (0) and dtype bool. */
#ifndef WEAVE_ARRAY_H
#define WEAVE_ARRAY_H

#include <weave/types.h>

WV_BEGIN_DECLS

/* The sizes of the axes, and their number. */
wv_dims wv_shape(const wv_array *a);
int wv_ndim(const wv_array *a);

/* The size of one axis, which may be negative; 0 if there is no such axis. */
int64_t wv_dim(const wv_array *a, int axis);

/* The number of elements. */
int64_t wv_size(const wv_array *a);

/* The type of the elements. */
wv_dtype wv_dtype_of(const wv_array *a);

/* The full name of the array's device; "none" for an error array. */
const char *wv_device_of(const wv_array *a);

/* WV_OK, or why a is an error. An index out of range shows here once a has been computed and waited for; such
 * an array keeps its shape and dtype. */
wv_status wv_status_of(const wv_array *a);

/* The first failed op and its values, or NULL if a is sound. The text lives as long as a. */
const char *wv_error(const wv_array *a);

/* The message of this thread's last failure, valid until its next one; "" if there was none. */
const char *wv_last_error(void);

WV_END_DECLS

#endif
