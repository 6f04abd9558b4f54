/* The start of every native source. It stands in for the C library's headers, which need not be installed. */

/* All of immintrin.h takes ten times as long to read as the parts that AVX2 needs. Those are a compiler's own
 * files, and ask only that its guard is defined. */
#define _MM_MALLOC_H_INCLUDED
#if defined(WVI_VARIANT_avx512)
#include <immintrin.h>
#elif defined(WVI_VARIANT_avx2)
#define _IMMINTRIN_H_INCLUDED
#define __IMMINTRIN_H
#include <smmintrin.h>

#include <avxintrin.h>

#include <avx2intrin.h>
#include <f16cintrin.h>
#include <fmaintrin.h>
#else
#include <emmintrin.h>
#endif

#include <stdbool.h>
#include <stddef.h>

#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")
#define memcpy __builtin_memcpy

/* What scalar_types.inc and the text of scalar steps ask for. */
#define INLINE static inline __attribute__((always_inline))
#define math_f32(name) __builtin_##name##f
#define math_f64(name) __builtin_##name
#define wrapped_short(a) (a)
