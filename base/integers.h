/* Arithmetic on sizes, strides and offsets. */
#ifndef WEAVE_BASE_INTEGERS_H
#define WEAVE_BASE_INTEGERS_H

#include <stdint.h>

static inline int64_t wvi_min_i64(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t wvi_max_i64(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t wvi_gcd(int64_t a, int64_t b) { return b ? wvi_gcd(b, a % b) : a; }

#endif
