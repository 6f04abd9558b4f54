/* Computing arrays and reading them.
 *
 * An evaluation stores the arrays asked for, and the assigned ones that it passes through. Any other
 * intermediate gives its memory back after its last reader, unless lazy work outside the evaluation still
 * reads it; it is computed again if asked for, and kept if that is costly and happens often. After a failure
 * the graph can be evaluated again. */
#ifndef WEAVE_EVAL_H
#define WEAVE_EVAL_H

#include <weave/types.h>

WV_BEGIN_DECLS

/* Computes the arrays and waits for them. Arrays evaluated together share kernels. */
wv_status wv_eval(wv_array *const *arrays, size_t count);

/* The same, but on a GPU it only queues the work. An index out of range is reported by a later wait. */
wv_status wv_eval_async(wv_array *const *arrays, size_t count);

/* Computes a and copies it to dst in row-major order, cast to `as`. count must equal wv_size(a). */
wv_status wv_read(wv_array *a, void *dst, size_t count, wv_dtype as);

/* Computes an array of one element and gives its value. A complex array is WV_ERR_DTYPE: use wv_read. */
wv_status wv_item(wv_array *a, double *value);

/* Computes a and gives the strides of its storage, in elements. */
wv_status wv_strides(wv_array *a, wv_dims *strides);

WV_END_DECLS

#endif
