/* Means, variances and norms of rows that are huge, tiny, equal or far from 0, and their gradients. */
#include <stdlib.h>

#include "edges.h"

enum { LENGTH = 768, MAX_ROWS = 8 * MAX_EDGES };
enum { EQUAL, ALTERNATING, NARROW, WIDE, ONE_OUTLIER, PATTERNS };

static real values[MAX_ROWS][LENGTH];

static real element(int pattern, real size, int at, wv_dtype dtype) {
  const real noise = (at * 7919 % 101) / 101.0L;
  switch (pattern) {
  case EQUAL: return size;
  case ALTERNATING: return at % 2 ? -size : size;
  case NARROW: return size - copysignl(ulp(dtype, fabsl(size)), size) * (at % 13);
  case WIDE: return size * noise;
  default: return at ? noise * fminl(fabsl(size), 1) : size;
  }
}

static wv_array *edge_rows(wv_dtype dtype) {
  real sizes[MAX_EDGES];
  int rows = 0;
  for (int i = edge_values(dtype, sizes) - 1; i >= 0; i--)
    for (int pattern = 0; pattern < PATTERNS && isfinite(sizes[i]); pattern++, rows++)
      for (int at = 0; at < LENGTH; at++)
        values[rows][at] = creall(rounded(dtype, element(pattern, sizes[i], at, dtype)));
  return array_of(values[0], WV_DIMS(rows, LENGTH), dtype);
}

typedef struct {
  real first, offset; /* the mean is their sum */
  real magnitude, variance, square;
} moments;

static moments moments_of(const real *row) {
  moments m = {.first = row[0]};
  for (int i = 0; i < LENGTH; i++)
    m.offset += row[i] - row[0], m.magnitude += fabsl(row[i]) / LENGTH, m.square += row[i] * row[i] / LENGTH;
  m.offset /= LENGTH;
  for (int i = 0; i < LENGTH; i++) m.variance += powl(row[i] - row[0] - m.offset, 2) / LENGTH;
  return m;
}

static real deviation(moments m, real x) { return x - m.first - m.offset; }

static void judge(const char *what, wv_dtype dtype, int row, double got, real wanted, real error) {
  if (!is_near(got, wanted, error, dtype))
    fail_msg("%s of %s row %d (%Lg, %Lg, ...): %.17g, not %.17Lg", what, wv_dtype_name(dtype), row,
             values[row][0], values[row][1], got, wanted);
}

static wv_array *pulled_back(wv_array *y, wv_array *cotangent, wv_array *x) {
  wv_array *g = NULL;
  assert_ok(wv_vjp(s, &y, &cotangent, 1, &x, 1, &g));
  return g;
}

/* The same rows, or else columns that repeat them, and are too long for a kernel to hold. */
static wv_array *spread_of(wv_array *rows, bool root, bool is_long) {
  return (root ? wv_std : wv_var)(s, is_long ? wv_tile(s, wv_swapaxes(s, rows, 0, 1), WV_DIMS(4, 1)) : rows,
                                  WV_DIMS(!is_long), false, 0);
}

static void means_and_spreads(void **state) {
  FOR_EACH_FLOAT(dtype) {
    wv_array *x = edge_rows(dtype);
    wv_array *results[] = {wv_mean(s, x, WV_DIMS(1), false), spread_of(x, false, false),
                           spread_of(x, true, false), spread_of(x, false, true), spread_of(x, true, true)};
    for (int which = 0; which < 5; which++) {
      const double *got = elements_of(results[which]);
      for (int row = 0; row < wv_dim(x, 0); row++) {
        const moments m = moments_of(values[row]);
        const real wanted = which == 0 ? m.first + m.offset : which % 2 ? m.variance : sqrtl(m.variance);
        judge(which ? "spread" : "mean", dtype, row, got[row], wanted,
              ulps(40, which ? wanted : m.magnitude, dtype));
      }
    }
  }
}

static void gradients_of_spreads(void **state) {
  FOR_EACH_FLOAT(dtype) {
    wv_array *x = edge_rows(dtype);
    for (int form = 0; form < (dtype == WV_FLOAT32 ? 4 : 2); form++) {
      const bool root = form % 2;
      wv_array *y = spread_of(x, root, form >= 2);
      const double *got = elements_of(pulled_back(y, wv_ones_like(s, y), x));
      for (int row = 0; row < wv_dim(x, 0); row++) {
        const moments m = moments_of(values[row]);
        const real factor = (!root ? 2 : m.variance > 0 ? 1 / sqrtl(m.variance) : 0) / LENGTH;
        for (int i = 0; i < LENGTH; i++) {
          const real d = deviation(m, values[row][i]);
          judge(root ? "gradient of std" : "gradient of var", dtype, row, got[row * LENGTH + i], d * factor,
                ulps(40, (fabsl(d) + sqrtl(m.variance)) * factor, dtype));
        }
      }
    }
  }
}

static void check_norm(wv_dtype dtype, bool centred, double epsilon) {
  wv_array *x = edge_rows(dtype), *one = wv_float(s, 1);
  wv_array *y = centred ? wv_layer_norm(s, x, one, wv_float(s, 0), epsilon) : wv_rms_norm(s, x, one, epsilon);
  wv_array *is_second = wv_equal(s, wv_arange_int(s, 0, LENGTH, 1, WV_INT32), wv_int(s, 1));
  for (int slopes = 0; slopes < 2; slopes++) {
    const double *got =
        elements_of(slopes ? pulled_back(y, wv_broadcast_to(s, is_second, wv_shape(y)), x) : y);
    for (int row = 0; row < wv_dim(x, 0); row++) {
      moments m = moments_of(values[row]);
      if (!centred) m = (moments){.variance = m.square};
      const real factor = 1 / sqrtl(m.variance + epsilon), second = deviation(m, values[row][1]) * factor;
      for (int i = 0; i < LENGTH && factor < (slopes ? dtypes[dtype].highest : INFINITY); i++) {
        const real normal = deviation(m, values[row][i]) * factor;
        const real wanted = slopes ? factor * ((i == 1) - (centred + normal * second) / LENGTH) : normal;
        const real size = slopes ? factor : fabsl(normal) + sqrtl(m.variance) * factor;
        judge(slopes ? "gradient of a norm" : "norm", dtype, row, got[row * LENGTH + i], wanted,
              ulps(40, size, dtype));
      }
    }
  }
}

static void norms(void **state) {
  FOR_EACH_FLOAT(dtype)
  for (int way = 0; way < 4; way++) check_norm(dtype, way % 2, way < 2 ? 1e-5 : 0);
}

static void long_rows_and_complex_ones(void **state) {
  wv_array *huge = wv_broadcast_to(s, VECTOR(float, WV_FLOAT32, 0x1p127F, 0x1p126F), WV_DIMS(1 << 16, 2));
  for (wv_dtype dtype = WV_BFLOAT16; dtype <= WV_FLOAT32; dtype++) {
    assert_values(wv_mean(s, wv_astype(s, huge, dtype), WV_ALL_AXES, false), 0x3p125);
    assert_values(wv_std(s, wv_astype(s, huge, dtype), WV_ALL_AXES, false, 0), 0x1p125);
  }
  assert_values(wv_median(s, VECTOR(float, WV_FLOAT32, 3e38F, 3e38F), WV_ALL_AXES, false), 3e38F);
  wv_array *z =
      wv_from_host(s, (float[]){0x3p100F, 0x4p100F, -0x3p100F, -0x4p100F}, WV_DIMS(2), WV_COMPLEX64);
  assert_values(wv_std(s, z, WV_ALL_AXES, false, 0), 0x5p100);
}

static void ranges_as_wide_as_a_double(void **state) {
  assert_values(wv_linspace(s, -0x1p1023, 0x1p1023, 5, WV_FLOAT64), -0x1p1023, -0x1p1022, 0, 0x1p1022,
                0x1p1023);
  assert_values(wv_arange(s, -0x1.8p1023, 0x1.8p1023, 0x1p1023, WV_FLOAT64), -0x1.8p1023, -0x1p1022,
                0x1p1022);
}

int main(void) {
  if (!wv_device_available(NULL)) return SKIPPED;
  const struct CMUnitTest tests[] = {DEVICE_TEST(means_and_spreads), DEVICE_TEST(gradients_of_spreads),
                                     DEVICE_TEST(norms), DEVICE_TEST(long_rows_and_complex_ones),
                                     DEVICE_TEST(ranges_as_wide_as_a_double)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
