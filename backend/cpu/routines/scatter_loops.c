#include "backend/cpu/routines/scatter_loops.h"

#include "backend/kernel/scalar.h"

#define TEMPLATE "backend/kernel/forms.inc"
#include "backend/kernel/each_type.inc"

#define ALWAYS_INLINE static inline __attribute__((always_inline))

typedef void scattered(void *table, const int64_t *places, const void *values, int64_t step, int64_t count);

#define LOOP_OF(name)                                                                                        \
  static void FN(scattered_##name)(void *table, const int64_t *places, const void *values, int64_t step,     \
                                   int64_t count) {                                                          \
    FN(merge_scattered)(FN(op_##name), table, places, values, step, count);                                  \
  }

#define TEMPLATE "backend/cpu/routines/scatter_loops.inc"
#include "backend/kernel/each_type.inc"

wvi_scatter_loops wvi_scatter_loops_for(wvi_op op, wv_dtype dtype) {
#define ENTRY(type) [dtype_##type] = loops_##type,
  static scattered *const *const by_dtype[WVI_DTYPE_COUNT] = {EACH_TYPE(ENTRY)};
  const wvi_cpu_loops *engine = wvi_cpu_loops_in_use();

  return (wvi_scatter_loops){by_dtype[dtype][wvi_scatter_op_of(op)], engine->steps[dtype][op],
                             wvi_dtypes[dtype].size,
                             (int64_t)engine->vector_bytes / wvi_dtypes[wvi_dtypes[dtype].real].size};
}
