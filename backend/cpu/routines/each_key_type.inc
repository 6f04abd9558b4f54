/* Includes the file that LOOPS names once for each kind of element that has a sort key. That defines
 * NAME(loops), a LOOPS_TYPE, and loops_for chooses among those. */

#define PARTS 1
#define FLOATING false
#define PART uint8_t
#define WORD(name) name##_32
#define NAME(name) name##_integer8
#include LOOPS
#define PART uint16_t
#define WORD(name) name##_32
#define NAME(name) name##_integer16
#include LOOPS
#define PART uint32_t
#define WORD(name) name##_32
#define NAME(name) name##_integer32
#include LOOPS
#define PART uint64_t
#define WORD(name) name##_64
#define NAME(name) name##_integer64
#include LOOPS

#undef FLOATING
#define FLOATING true
#define PART uint16_t
#define WORD(name) name##_32
#define NAME(name) name##_float16
#include LOOPS
#define PART uint32_t
#define WORD(name) name##_32
#define NAME(name) name##_float32
#include LOOPS
#define PART uint64_t
#define WORD(name) name##_64
#define NAME(name) name##_float64
#include LOOPS

#undef PARTS
#define PARTS 2
#define PART uint32_t
#define WORD(name) name##_32
#define NAME(name) name##_complex64
#include LOOPS
#define PART uint64_t
#define WORD(name) name##_64
#define NAME(name) name##_complex128
#include LOOPS

static const LOOPS_TYPE *loops_for(wv_dtype dtype) {
  const bool floating = wvi_is_inexact(dtype);
  switch (wvi_dtypes[dtype].size) {
  case 1: return &loops_integer8;
  case 2: return floating ? &loops_float16 : &loops_integer16;
  case 4: return floating ? &loops_float32 : &loops_integer32;
  case 8: return dtype == WV_COMPLEX64 ? &loops_complex64 : floating ? &loops_float64 : &loops_integer64;
  default: return &loops_complex128;
  }
}
