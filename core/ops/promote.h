/* The type rules of weave/elementwise.h and weave/create.h. */
#ifndef WEAVE_OPS_PROMOTE_H
#define WEAVE_OPS_PROMOTE_H

#include "core/array.h"

wv_dtype wvi_promote_dtypes(wv_dtype a, wv_dtype b);

/* The common dtype of two sound arrays, either of which may be a weak scalar. */
wv_dtype wvi_promote(const wv_array *a, const wv_array *b);

/* That of one or more. */
wv_dtype wvi_promote_list(wv_array *const *arrays, size_t count);

/* Whether an integer dtype holds the value. */
bool wvi_integer_fits(int64_t value, wv_dtype dtype);

/* float32 for integers and bool, else the dtype itself. */
static inline wv_dtype wvi_floating(wv_dtype dtype) { return wvi_is_inexact(dtype) ? dtype : WV_FLOAT32; }

/* The dtype in which a composite op does its arithmetic: float32 for all but the wider inexact types. */
static inline wv_dtype wvi_working(wv_dtype dtype) { return wvi_dtypes[wvi_floating(dtype)].compute; }

#endif
