/* The ops that go over a row more than once, on rows that fit in registers, in one block, or in neither. */
#include "tests/conformance/twin.h"

#include <inttypes.h>

static const struct {
  int64_t length, rows;
} sizes[] = {{1, 9},   {2, 9},     {3, 22001}, {7, 2401}, {12, 5471}, {33, 499},  {64, 272},  {100, 167},
             {257, 9}, {1024, 18}, {2049, 9},  {8192, 7}, {16385, 7}, {65536, 2}, {65537, 3}, {70001, 7}};

enum { ROW_KINDS = 9 };

/* A masked start makes a running maximum infinite, a rising row changes it at every element, and a far one
 * overflows exp and cancels in a variance. */
static number element_of_row(wv_dtype dtype, int64_t row, int64_t e, int64_t length) {
  const number value = sample_moderate(dtype);
  if (!is_inexact(dtype)) return value;
  switch (row % ROW_KINDS) {
  case 0: return rounded(dtype, value + 1000);
  case 1: return e < length * 2 / 3 ? -INFINITY : value;
  case 2: return rounded(dtype, 30 * (real)e / (real)length);
  case 3: return e == length - 1 ? NAN : value;
  case 4: return e == length / 2 ? INFINITY : value;
  case 5: return -INFINITY;
  case 6: return rounded(dtype, value * 8 - 200);
  default: return value;
  }
}

static void row_ops(case_key key) {
  const int axis = key.variant;
  const int64_t length = sizes[key.index].length, count = sizes[key.index].rows;
  twin *a = twin_new(key.dtype, axis ? WV_DIMS(count, length) : WV_DIMS(length, count), "input");
  const row_set rows = rows_along(a->shape, WV_DIMS(axis));
  for (int64_t r = 0; r < count; r++)
    for (int64_t e = 0; e < length; e++)
      a->at[rows.starts[r] + rows.steps[e]].value = element_of_row(key.dtype, r, e, length);
  twin_upload(a, DENSE);

  verify(twin_softmax(false, a, axis));
  expect(twin_softmax(true, a, axis));
  expect(twin_fold(FOLD_LOGSUMEXP, a, WV_DIMS(axis), false));
  expect(twin_fold(FOLD_VAR, a, WV_DIMS(axis), false));
}

static void strided_rows(case_key key) {
  twin *a = twin_input(key.dtype, WV_DIMS(5, 67, 12), sample_moderate, key.index);
  const int axis = key.index % 2 ? 1 : -1;
  expect(twin_softmax(false, a, axis));
  expect(twin_fold_ddof(FOLD_STD, a, WV_DIMS(axis), true, 1));
}

static void add_size(int index, int axis, wv_dtype dtype, case_reach reach) {
  add_case(reach, row_ops, (case_key){dtype, index, axis}, "rows/%s/axis_%d/%" PRId64, dtypes[dtype].name,
           axis, sizes[index].length);
}

void add_row_cases(void) {
  static const wv_dtype others[] = {WV_BFLOAT16, WV_FLOAT16, WV_FLOAT64, WV_BFLOAT16, WV_INT16};
  for (int i = 0; i < COUNT_OF(sizes); i++) {
    const bool light = sizes[i].length * sizes[i].rows < 60000;
    for (int axis = 0; axis < 2; axis++) {
      add_size(i, axis, WV_FLOAT32, small_if((light || sizes[i].length == 65537) && i % 2 != axis));
      if (axis == 1 || (light && (!settings.thrifty || i % 4 == 1)))
        add_size(i, axis, others[i % COUNT_OF(others)], small_if(light && i % 4 == 1));
    }
  }
  for (int how = TRANSPOSED; how <= PADDED; how++)
    add_case(small_if(how % 2), strided_rows, (case_key){how < OFFSET ? WV_FLOAT32 : WV_FLOAT16, how, 0},
             "rows/%s", layout_names[how]);
}
