/* Sorts of more than 2^31 and 2^32 elements. Their order is known in closed form, and the device compares
 * every element with it. */
#include "tests/conformance/twin.h"

enum { PERIOD = 251 };

/* Each row is `repeats` times 250, 249, ..., 0, plus its number modulo 5. */
static const struct {
  const char *name;
  wv_dtype dtype;
  int64_t rows, repeats;
  bool indices;
} sorts[] = {{"2^32/sort/vector", WV_UINT8, 1, 17111500, false},
             {"2^32/sort/halves", WV_FLOAT16, 1, 17111500, false},
             {"2^32/sort/short_rows", WV_INT16, 17111500, 1, false},
             {"2^32/argsort/vector", WV_UINT8, 1, 17111500, true},
             {"2^31/argsort/vector", WV_FLOAT32, 1, 8556000, true},
             {"2^31/argsort/rows", WV_BFLOAT16, 8556, 1000, true}};

static wv_array *count_to(int64_t count) { return wv_arange(scope, 0, (double)count, 1, WV_INT64); }

static wv_array *column(wv_array *vector) { return wv_expand_dims(scope, vector, WV_DIMS(-1)); }

static void check_equal(wv_array *got, wv_array *wanted) {
  verify(twin_claim("all are right", wv_all(scope, wv_equal(scope, got, wanted), WV_ALL_AXES, false),
                    LISTED(WV_BOOL, WV_NO_DIMS, 1)));
}

static void periodic(case_key key) {
  wv_scope *s = scope;
  const int64_t rows = sorts[key.index].rows, repeats = sorts[key.index].repeats;
  const wv_dtype dtype = sorts[key.index].dtype;
  const bool indices = sorts[key.index].indices;
  wv_array *lift = column(column(wv_remainder(s, count_to(rows), wv_int(s, 5))));
  wv_array *falling = wv_subtract(s, wv_int(s, PERIOD - 1), count_to(PERIOD));
  wv_array *periods =
      wv_broadcast_to(s, wv_astype(s, wv_add(s, falling, lift), dtype), WV_DIMS(rows, repeats, PERIOD));
  wv_array *input = wv_reshape(s, wv_contiguous(s, periods), WV_DIMS(rows, -1));
  wv_array *result = (indices ? wv_argsort : wv_sort)(s, input, 1);
  if (!computed_with(result, 3 * wv_size(input) * dtypes[dtype].size, "sort")) return;
  check_equal(wv_reshape(s, result, WV_DIMS(rows, PERIOD, repeats)),
              indices ? wv_add(s, wv_multiply(s, count_to(repeats), wv_int(s, PERIOD)), column(falling))
                      : wv_astype(s, wv_add(s, column(count_to(PERIOD)), lift), dtype));
}

static void constant_rows(case_key key) {
  (void)key;
  wv_array *fills =
      column(wv_astype(scope, wv_remainder(scope, count_to(65537), wv_int(scope, PERIOD)), WV_UINT8));
  wv_array *result =
      wv_sort(scope, wv_contiguous(scope, wv_broadcast_to(scope, fills, WV_DIMS(65537, 65536))), 1);
  if (computed_with(result, wv_size(result), "sort")) check_equal(result, fills);
}

void add_large_sort_cases(void) {
  for (int i = 0; i < COUNT_OF(sorts); i++)
    add_case(FULL_ONLY, periodic, (case_key){.index = i}, "large/%s", sorts[i].name);
  add_case(FULL_ONLY, constant_rows, (case_key){0}, "large/2^32/sort/constant_rows");
}
