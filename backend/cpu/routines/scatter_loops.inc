/* The scatter loops of one type T. See each_type.inc. */

ALWAYS_INLINE void FN(merge_scattered)(T (*merge)(T, T), T *restrict table, const int64_t *places,
                                       const T *values, int64_t step, int64_t count) {

#pragma GCC unroll 4
  for (int64_t i = 0; i < count; i++) table[places[i]] = merge(table[places[i]], values[i * step]);
}

ALWAYS_INLINE void FN(merge_row)(T (*merge)(T, T), T *restrict row, const T *restrict values, int64_t count) {
  for (int64_t i = 0; i < count; i++) row[i] = merge(row[i], values[i]);
}

LOOPS_OF(add)
LOOPS_OF(multiply)
LOOPS_OF(maximum)
LOOPS_OF(minimum)

static const wvi_scatter_loops FN(loops)[WVI_SCATTER_SET] = {
    [WVI_SCATTER_ADD] = {FN(scattered_add), FN(row_add)},
    [WVI_SCATTER_PROD] = {FN(scattered_multiply), FN(row_multiply)},
    [WVI_SCATTER_MAX] = {FN(scattered_maximum), FN(row_maximum)},
    [WVI_SCATTER_MIN] = {FN(scattered_minimum), FN(row_minimum)}};
