/* Constants, ranges and identity matrices. */
#include "tests/conformance/twin.h"

static void expect_constant(const char *what, wv_array *array, wv_dtype dtype, wv_dims shape, real value) {
  twin *t = twin_new(dtype, shape, "%s %Lg", what, value);
  for (int64_t i = 0; i < t->size; i++) t->at[i].value = converted(WV_COMPLEX128, dtype, value);
  t->array = array;
  expect(t);
}

static void constants(case_key key) {
  static const double values[] = {-2.7, 0.1, 300, -0.0, 1e19, 1e300, NAN, -INFINITY, 0x1.0020000000001p0};
  const wv_dtype dtype = key.dtype;
  const wv_dims shape = WV_DIMS(3, 43);
  wv_array *model = twin_input(dtype, shape, sample_any, TRANSPOSED)->array;
  for (int i = 0; i < COUNT_OF(values); i++)
    expect_constant("full", wv_full(scope, shape, values[i], dtype), dtype, shape, values[i]);
  expect_constant("zeros", wv_zeros(scope, shape, dtype), dtype, shape, 0);
  expect_constant("ones", wv_ones(scope, shape, dtype), dtype, shape, 1);
  expect_constant("full_like", wv_full_like(scope, model, 7), dtype, shape, 7);
  expect_constant("zeros_like", wv_zeros_like(scope, model), dtype, shape, 0);
  expect_constant("ones_like", wv_ones_like(scope, model), dtype, shape, 1);
  expect_constant("empty", wv_ones(scope, WV_DIMS(2, 0), dtype), dtype, WV_DIMS(2, 0), 1);
}

/* start + i * step, as exact as float64 arithmetic and one rounding allow. */
static twin *progression(const char *what, wv_array *array, wv_dtype dtype, real start, real step,
                         int64_t count) {
  twin *t = twin_new(dtype, WV_DIMS(count), "%s from %Lg by %Lg", what, start, step);
  for (int64_t i = 0; i < count; i++) {
    const real value = start + (real)i * step;
    if (!is_inexact(dtype))
      t->at[i] = exactly(floorl(value));
    else if (step * 1024 == rintl(step * 1024))
      t->at[i] = (answer){rounded(dtype, value), 0, true};
    else
      t->at[i] =
          (answer){value, ulp(dtype, value) + 2 * ulp(WV_FLOAT64, fabsl(start) + fabsl(value - start)), true};
  }
  t->array = array;
  return t;
}

static void expect_arange(wv_dtype dtype, double start, double stop, double step, int64_t count) {
  expect(progression("arange", wv_arange(scope, start, stop, step, dtype), dtype, start, step, count));
}

static void expect_linspace(wv_dtype dtype, double start, double stop, int64_t count) {
  const real step = count > 1 ? ((real)stop - start) / (real)(count - 1) : 0;
  twin *t = progression("linspace", wv_linspace(scope, start, stop, count, dtype), dtype, start, step, count);
  if (count > 1 && is_inexact(dtype)) {
    t->at[0] = exactly(rounded(dtype, start));
    t->at[count - 1] = exactly(rounded(dtype, stop));
  }
  expect(t);
}

static void ranges(case_key key) {
  const wv_dtype dtype = key.dtype;
  const bool is_signed = dtypes[dtype].lowest < 0;
  expect_arange(dtype, 0, 41, 1, 41);
  expect_arange(dtype, 125, 4, -3, 41);
  expect_arange(dtype, 5, 2, 1, 0);
  expect_linspace(dtype, is_signed ? -7 : 3, is_signed ? 3 : 13, 41);
  expect_linspace(dtype, 3, 9, 0);
  if (is_inexact(dtype)) {
    expect_arange(dtype, -1.3, 2.75, 0.1, 41);
    expect_linspace(dtype, 0.1, -7.3, 41);
  }
  if (dtypes[dtype].size == 8 && !is_complex(dtype)) expect_arange(dtype, 0x1p52, 0x1p52 + 41, 1, 41);
  if (dtype == WV_INT64)
    expect(progression("arange_int",
                       wv_arange_int(scope, INT64_C(1) << 62, (INT64_C(1) << 62) + 3072, 75, dtype), dtype,
                       0x1p62, 75, 41));
  settle();
  if (settings.thrifty && dtype != WV_FLOAT16) return;
  expect_linspace(dtype, 3, 9, 1);
  if (dtypes[dtype].highest > 5000) expect_arange(dtype, 0, 5000, 1, 5000);
}

static void eyes(case_key key) {
  static const int64_t forms[][3] = {{9, 35, 0}, {9, 35, 30},  {9, 35, -4}, {9, 35, 35},
                                     {0, 3, 0},  {40, 3, -38}, {1, 1, 0}};
  for (int f = 0; f < (settings.thrifty ? 5 : COUNT_OF(forms)); f++) {
    const int64_t rows = forms[f][0], columns = forms[f][1], diagonal = forms[f][2];
    twin *t = twin_new(key.dtype, WV_DIMS(rows, columns), "eye with diagonal %d", (int)diagonal);
    for (int64_t i = 0; i < t->size; i++) t->at[i].value = i % columns - i / columns == diagonal;
    t->array = wv_eye(scope, rows, columns, diagonal, key.dtype);
    expect(t);
  }
}

void add_creation_cases(void) {
  for (wv_dtype dtype = 0; dtype < DTYPE_COUNT; dtype++) {
    const char *name = dtypes[dtype].name;
    const case_key key = {.dtype = dtype};
    add_case(small_if(dtype % 3 == 0), constants, key, "create/%s/constants", name);
    if (dtype != WV_BOOL) add_case(small_if(dtype % 3 == 1), ranges, key, "create/%s/ranges", name);
    if (!settings.thrifty || dtype % 3 == 2)
      add_case(small_if(dtype % 3 == 2), eyes, key, "create/%s/eye", name);
  }
}
