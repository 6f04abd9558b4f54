/* Getting at an array's values. */
#ifndef WEAVE_CORE_READ_H
#define WEAVE_CORE_READ_H

#include "core/array.h"

/* Computes a sound array, and gives its values as `as`, stored row-major without gaps, for the caller to
 * release. That is the array itself where it can be. */
WVI_CHECKED wv_status wvi_dense(wv_array *a, wv_dtype as, wv_array **out_dense);

/* Copies count adjacent elements of a stored array, from `position` elements after its first. */
WVI_CHECKED wv_status wvi_read_stored(wv_array *a, int64_t position, size_t count, void *to);

#endif
