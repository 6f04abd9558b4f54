/* The scalar helpers of every type, compiled for the host. Its names are short, so only files that do
 * arithmetic include it. */
#ifndef WEAVE_KERNEL_SCALAR_H
#define WEAVE_KERNEL_SCALAR_H

#include <math.h>

#define INLINE static inline __attribute__((unused))
#define math_f32(name) name##f
#define math_f64(name) name
/* The plain forms write a global variable. */
#define lgammaf(a) lgammaf_r(a, &(int){0})
#define lgamma(a) lgamma_r(a, &(int){0})

#include "backend/kernel/scalar_types.inc"

#include "backend/kernel/scalar_convert.inc"

#include "backend/kernel/scalar_random.inc"

#define T i8
#include "backend/kernel/scalar_integer.inc"
#undef T
#define T i16
#include "backend/kernel/scalar_integer.inc"
#undef T
#define T i32
#include "backend/kernel/scalar_integer.inc"
#undef T
#define T i64
#include "backend/kernel/scalar_integer.inc"
#undef T
#define T u8
#include "backend/kernel/scalar_integer.inc"
#undef T
#define T u16
#include "backend/kernel/scalar_integer.inc"
#undef T
#define T u32
#include "backend/kernel/scalar_integer.inc"
#undef T
#define T u64
#include "backend/kernel/scalar_integer.inc"
#undef T
#define T f32
#include "backend/kernel/scalar_float.inc"
#undef T
#define T f64
#include "backend/kernel/scalar_float.inc"
#undef T
#define T c64
#include "backend/kernel/scalar_complex.inc"
#undef T
#define T c128
#include "backend/kernel/scalar_complex.inc"
#undef T

#include "backend/kernel/scalar_half.inc"

#endif
