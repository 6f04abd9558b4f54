#include "backend/cpu/routines/sort_loops.h"

#include <string.h>

#include "backend/cpu/loops.h"

#define INLINE static inline
#define BLOCK 512

/* Narrow words fill vectors better, so the keys come in both widths. */
typedef uint32_t word_32;
typedef uint64_t word_64;
#define sort_word KEY_NAME(word)
#define KEY_NAME(name) name##_32
#include "backend/routines/sort_key.inc"
#undef KEY_NAME
#define KEY_NAME(name) name##_64
#include "backend/routines/sort_key.inc"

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

#define PARTS 1
#define FLOATING false
#define PART uint8_t
#define WORD(name) name##_32
#define NAME(name) name##_integer8
#include "backend/cpu/routines/sort_loops.inc"
#define PART uint16_t
#define WORD(name) name##_32
#define NAME(name) name##_integer16
#include "backend/cpu/routines/sort_loops.inc"
#define PART uint32_t
#define WORD(name) name##_32
#define NAME(name) name##_integer32
#include "backend/cpu/routines/sort_loops.inc"
#define PART uint64_t
#define WORD(name) name##_64
#define NAME(name) name##_integer64
#include "backend/cpu/routines/sort_loops.inc"

#undef FLOATING
#define FLOATING true
#define PART uint16_t
#define WORD(name) name##_32
#define NAME(name) name##_float16
#include "backend/cpu/routines/sort_loops.inc"
#define PART uint32_t
#define WORD(name) name##_32
#define NAME(name) name##_float32
#include "backend/cpu/routines/sort_loops.inc"
#define PART uint64_t
#define WORD(name) name##_64
#define NAME(name) name##_float64
#include "backend/cpu/routines/sort_loops.inc"

#undef PARTS
#define PARTS 2
#define PART uint32_t
#define WORD(name) name##_32
#define NAME(name) name##_complex64
#include "backend/cpu/routines/sort_loops.inc"
#define PART uint64_t
#define WORD(name) name##_64
#define NAME(name) name##_complex128
#include "backend/cpu/routines/sort_loops.inc"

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
