#include "edges.h"

#include <float.h>

real smallest_normal(wv_dtype dtype) {
  return dtype == WV_FLOAT16 ? 0x1p-14 : dtype == WV_FLOAT64 ? DBL_MIN : FLT_MIN;
}

int edge_values(wv_dtype dtype, real *out) {
  const real top = dtypes[dtype].highest, bottom = smallest_normal(dtype);
  const real sizes[] = {ulp(dtype, 0),
                        bottom,
                        sqrtl(bottom) / 64,
                        1e-3,
                        0.3,
                        0.99,
                        1,
                        1.01,
                        2,
                        3.5,
                        5.25,
                        9,
                        18,
                        40,
                        80,
                        256,
                        700,
                        1e4,
                        cbrtl(top) * 8,
                        sqrtl(top) * 8,
                        top / 3,
                        top,
                        INFINITY};
  int count = 0;
  out[count++] = 0;
  for (size_t i = 0; i < 2 * COUNT_OF(sizes); i++)
    out[count++] = creall(rounded(dtype, i % 2 ? -sizes[i / 2] : sizes[i / 2]));
  return count;
}

wv_array *array_of(const real *values, wv_dims shape, wv_dtype dtype) {
  size_t count = 1;
  for (int d = 0; d < shape.n; d++) count *= (size_t)shape.at[d];
  char *bytes = test_malloc(count * wv_dtype_size(dtype));
  for (size_t i = 0; i < count; i++) number_store(dtype, bytes + i * wv_dtype_size(dtype), values[i]);
  wv_array *a = wv_from_host(s, bytes, shape, dtype);
  test_free(bytes);
  return a;
}

const double *elements_of(wv_array *a) {
  static double elements[1 << 19];
  assert_true(wv_size(a) <= (int64_t)COUNT_OF(elements));
  assert_ok(wv_read(a, elements, (size_t)wv_size(a), WV_FLOAT64));
  return elements;
}

bool is_near(double got, real wanted, real error, wv_dtype dtype) {
  if (!(fabsl(wanted) + error <= dtypes[dtype].highest)) return true;
  return fabsl(got - wanted) <= error + ulp(dtype, fabsl(wanted));
}
