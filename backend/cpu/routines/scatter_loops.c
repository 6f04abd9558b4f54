/* They wait for memory, so the baseline instructions serve. */
#include "backend/cpu/routines/scatter_loops.h"

#include "backend/kernel/scalar.h"

#define TEMPLATE "backend/cpu/simd/forms.inc"
#include "backend/cpu/simd/each_type.inc"

#define ALWAYS_INLINE static inline __attribute__((always_inline))

#define LOOPS_OF(name)                                                                                       \
  static void FN(scattered_##name)(void *table, const int64_t *places, const void *values, int64_t step,     \
                                   int64_t count) {                                                          \
    FN(merge_scattered)(FN(op_##name), table, places, values, step, count);                                  \
  }                                                                                                          \
  static void FN(row_##name)(void *row, const void *values, int64_t count) {                                 \
    FN(merge_row)(FN(op_##name), row, values, count);                                                        \
  }

#define TEMPLATE "backend/cpu/routines/scatter_loops.inc"
#include "backend/cpu/simd/each_type.inc"

const wvi_scatter_loops *wvi_scatter_loops_for(wvi_scatter_op op, wv_dtype dtype) {
#define ENTRY(type) [dtype_##type] = loops_##type,
  static const wvi_scatter_loops *const by_dtype[WVI_DTYPE_COUNT] = {EACH_TYPE(ENTRY)};
  return &by_dtype[dtype][op];
}
