/* Making arrays. All but wv_from_host take no memory until they are stored. */
#ifndef WEAVE_CREATE_H
#define WEAVE_CREATE_H

#include <weave/types.h>

WV_BEGIN_DECLS

/* Copies row-major data, which may be NULL if the shape is empty. A bool byte other than 0 is true. */
wv_array *wv_from_host(wv_scope *s, const void *data, wv_dims shape, wv_dtype dtype);

/* Weakly typed scalars. Each takes the other operand's type within its kind; on its own it is float32,
 * int32 (int64 if it must) or complex64. As in NumPy, an integer that the other operand's type cannot hold
 * is WV_ERR_DTYPE in integer arithmetic, and is compared by its value.
 *
 * A scalar is rounded once, to the dtype of the op or cast that consumes it. So is a view of one, a wv_where
 * between two, and the result of an elementwise op on scalars alone, which is worked out in double or int64.
 */
wv_array *wv_float(wv_scope *s, double value);
wv_array *wv_int(wv_scope *s, int64_t value);
wv_array *wv_complex(wv_scope *s, double real, double imag);

/* Constant arrays. The value is converted as by wv_astype. */
wv_array *wv_full(wv_scope *s, wv_dims shape, double value, wv_dtype dtype);
wv_array *wv_zeros(wv_scope *s, wv_dims shape, wv_dtype dtype);
wv_array *wv_ones(wv_scope *s, wv_dims shape, wv_dtype dtype);

/* The same, with the shape and dtype of a. */
wv_array *wv_full_like(wv_scope *s, wv_array *a, double value);
wv_array *wv_zeros_like(wv_scope *s, wv_array *a);
wv_array *wv_ones_like(wv_scope *s, wv_array *a);

/* start, start + step, ... up to but without stop. Integer dtypes step by a whole number, as in NumPy, and
 * refuse a bound of 2^53 or beyond, which a double may have rounded. */
wv_array *wv_arange(wv_scope *s, double start, double stop, double step, wv_dtype dtype);

/* The same from integers, which it never rounds. Each value is converted as by wv_astype. */
wv_array *wv_arange_int(wv_scope *s, int64_t start, int64_t stop, int64_t step, wv_dtype dtype);

/* count evenly spaced values from start to stop, both included. Integer dtypes round down. */
wv_array *wv_linspace(wv_scope *s, double start, double stop, int64_t count, wv_dtype dtype);

/* A matrix with ones on one diagonal: 0 is the main one, and positive ones lie above it. */
wv_array *wv_eye(wv_scope *s, int64_t rows, int64_t columns, int64_t diagonal, wv_dtype dtype);

WV_END_DECLS

#endif
