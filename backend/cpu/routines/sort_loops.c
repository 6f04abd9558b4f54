#include "backend/cpu/routines/sort_loops.h"

#include <string.h>

#include "backend/cpu/loops.h"

#define INLINE static inline
#define BLOCK 512

#include "backend/cpu/routines/sort_keys.inc"

INLINE void move_index(const wvi_sort_pass *pass, size_t place, size_t i) {
  if (pass->wide) {
    uint64_t index = i;
    if (pass->from.indices) memcpy(&index, pass->from.indices + i * sizeof index, sizeof index);
    memcpy(pass->to.indices + place * sizeof index, &index, sizeof index);
  } else {
    uint32_t index = (uint32_t)i;
    if (pass->from.indices) memcpy(&index, pass->from.indices + i * sizeof index, sizeof index);
    memcpy(pass->to.indices + place * sizeof index, &index, sizeof index);
  }
}

#define LOOPS_TYPE wvi_sort_loops
#define LOOPS "backend/cpu/routines/sort_loops.inc"
#include "backend/cpu/routines/each_key_type.inc"

const wvi_sort_loops *wvi_sort_loops_for(wv_dtype dtype) { return loops_for(dtype); }
