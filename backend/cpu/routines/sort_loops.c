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

#define LOOPS "backend/cpu/routines/sort_loops.inc"
#include "backend/cpu/routines/each_key_type.inc"

const wvi_sort_loops *wvi_sort_loops_for(wv_dtype dtype) {
  const bool floating = wvi_is_inexact(dtype);
  switch (wvi_dtypes[dtype].size) {
  case 1: return &loops_integer8;
  case 2: return floating ? &loops_float16 : &loops_integer16;
  case 4: return floating ? &loops_float32 : &loops_integer32;
  case 8: return dtype == WV_COMPLEX64 ? &loops_complex64 : floating ? &loops_float64 : &loops_integer64;
  default: return &loops_complex128;
  }
}
