/* Inputs at the edges of a dtype, and judging results against long double. */
#ifndef WEAVE_TESTS_NUMERICS_EDGES_H
#define WEAVE_TESTS_NUMERICS_EDGES_H

#include "tests/support/number.h"
#undef COUNT_OF /* the next header has its own */
#include "tests/core/checks.h"

#define MAX_EDGES 64
#define FOR_EACH_FLOAT(dtype) for (wv_dtype dtype = WV_FLOAT16; dtype <= WV_FLOAT64; dtype++)

/* Zero, and tiny, ordinary, huge and infinite values of both signs. Returns how many. */
int edge_values(wv_dtype dtype, real *out);

real smallest_normal(wv_dtype dtype);

wv_array *array_of(const real *values, wv_dims shape, wv_dtype dtype);

/* Its elements. They last until the next call. */
const double *elements_of(wv_array *a);

/* Whether a result is within `error` of the true value, and one ULP of its own. It always is where the true
 * value is no finite number of the dtype. */
bool is_near(double got, real wanted, real error, wv_dtype dtype);

/* So many ULPs of the type that the dtype is computed in. */
static inline real ulps(real count, real size, wv_dtype dtype) {
  return count * ulp(widened(dtype), fabsl(size));
}

#endif
