/* Facts about dtypes. A value outside the enum is of no kind, and has no limits. */
#ifndef WEAVE_DTYPE_H
#define WEAVE_DTYPE_H

#include <weave/types.h>

WV_BEGIN_DECLS

/* The kinds of dtype, as bits that can be joined with |. */
enum {
  WV_KIND_BOOL = 1,
  WV_KIND_SIGNED = 2,
  WV_KIND_UNSIGNED = 4,
  WV_KIND_FLOAT = 8,
  WV_KIND_COMPLEX = 16,
  WV_KIND_INTEGER = WV_KIND_SIGNED | WV_KIND_UNSIGNED
};

/* Whether a dtype is of one of these kinds. */
bool wv_isdtype(wv_dtype dtype, int kinds);

/* Whether every value of one dtype is also a value of another. */
bool wv_can_cast(wv_dtype from, wv_dtype to);

/* The dtype of a sum of arrays of these dtypes; see elementwise.h. One outside the enum is passed on. */
wv_dtype wv_promote_types(wv_dtype a, wv_dtype b);

/* The same for arrays, among which weak scalars give way. It is bool if there are none, and it passes over
 * NULL. */
wv_dtype wv_result_type(wv_array *const *arrays, size_t count);

typedef struct {
  int bits;
  wv_dtype dtype; /* the real one that is described */
  double eps;     /* the gap between 1 and the next value */
  double min, max;
  double smallest_normal, smallest_subnormal;
} wv_float_info;

typedef struct {
  int bits;
  int64_t min;
  uint64_t max;
} wv_int_info;

/* The finite range of a float dtype, or of a complex one's parts; and that of an integer dtype. For any other
 * dtype, all is zero. */
wv_float_info wv_finfo(wv_dtype dtype);
wv_int_info wv_iinfo(wv_dtype dtype);

WV_END_DECLS

#endif
