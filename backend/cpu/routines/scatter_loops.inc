/* The scatter loops of one type T. See each_type.inc. */

ALWAYS_INLINE void FN(merge_scattered)(T (*merge)(T, T), T *restrict table, const int64_t *places,
                                       const T *values, int64_t step, int64_t count) {
  if (!places) {
    for (int64_t i = 0; i < count; i++) table[i] = merge(table[i], values[i * step]);
    return;
  }

#pragma GCC unroll 4
  for (int64_t i = 0; i < count; i++) table[places[i]] = merge(table[places[i]], values[i * step]);
}

LOOP_OF(add)
LOOP_OF(multiply)
LOOP_OF(maximum)
LOOP_OF(minimum)

static scattered *const FN(loops)[WVI_SCATTER_SET] = {[WVI_SCATTER_ADD] = FN(scattered_add),
                                                      [WVI_SCATTER_PROD] = FN(scattered_multiply),
                                                      [WVI_SCATTER_MAX] = FN(scattered_maximum),
                                                      [WVI_SCATTER_MIN] = FN(scattered_minimum)};
