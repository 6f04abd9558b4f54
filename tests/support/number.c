#include "tests/support/number.h"

#include <string.h>

const dtype_facts dtypes[DTYPE_COUNT] = {
    {"bool", 1, KIND_BOOL, WV_BOOL, 0, 1, 0, 1},
    {"int8", 1, KIND_INTEGER, WV_INT8, 0, 1, INT8_MIN, INT8_MAX},
    {"int16", 2, KIND_INTEGER, WV_INT16, 0, 1, INT16_MIN, INT16_MAX},
    {"int32", 4, KIND_INTEGER, WV_INT32, 0, 1, INT32_MIN, INT32_MAX},
    {"int64", 8, KIND_INTEGER, WV_INT64, 0, 1, INT64_MIN, INT64_MAX},
    {"uint8", 1, KIND_INTEGER, WV_UINT8, 0, 1, 0, UINT8_MAX},
    {"uint16", 2, KIND_INTEGER, WV_UINT16, 0, 1, 0, UINT16_MAX},
    {"uint32", 4, KIND_INTEGER, WV_UINT32, 0, 1, 0, UINT32_MAX},
    {"uint64", 8, KIND_INTEGER, WV_UINT64, 0, 1, 0, UINT64_MAX},
    {"float16", 2, KIND_FLOAT, WV_FLOAT16, 11, 0x1p-24L, -65504, 65504},
    {"bfloat16", 2, KIND_FLOAT, WV_BFLOAT16, 8, 0x1p-133L, -0x1.fep127L, 0x1.fep127L},
    {"float32", 4, KIND_FLOAT, WV_FLOAT32, 24, FLT_TRUE_MIN, -FLT_MAX, FLT_MAX},
    {"float64", 8, KIND_FLOAT, WV_FLOAT64, 53, DBL_TRUE_MIN, -DBL_MAX, DBL_MAX},
    {"complex64", 8, KIND_COMPLEX, WV_FLOAT32, 24, FLT_TRUE_MIN, -FLT_MAX, FLT_MAX},
    {"complex128", 16, KIND_COMPLEX, WV_FLOAT64, 53, DBL_TRUE_MIN, -DBL_MAX, DBL_MAX},
};

real ulp(wv_dtype dtype, real size) {
  const dtype_facts *facts = &dtypes[dtype];
  size = fabsl(size) < facts->highest ? fabsl(size) : facts->highest;
  if (size <= facts->tiniest) return facts->tiniest;
  const real gap = ldexp(1, ilogb((double)size) + 1 - facts->digits);
  return gap > facts->tiniest ? gap : facts->tiniest;
}

static real rounded_part(wv_dtype dtype, real a) {
  if (dtypes[dtype].part == WV_FLOAT32) return (float)a;
  if (dtypes[dtype].part == WV_FLOAT64) return (double)a;
  if (!isfinite(a)) return a;
  const real gap = ulp(dtype, a), nearest = rintl(a / gap) * gap;
  return fabsl(nearest) > dtypes[dtype].highest ? copysignl(INFINITY, a) : nearest;
}

number rounded(wv_dtype dtype, number a) {
  return number_of(rounded_part(dtype, creall(a)), is_complex(dtype) ? rounded_part(dtype, cimagl(a)) : 0);
}

__int128 integer_of(number a) {
  /* On x86 a cast changes the rounding mode twice, which takes far longer than llrintl. */
  const bool high = creall(a) >= 0x1p63L;
  return llrintl(high ? creall(a) - 0x1p63L : creall(a)) + ((__int128)high << 63);
}

number wrapped(wv_dtype dtype, __int128 a) {
  const int spare = 64 - 8 * dtypes[dtype].size;
  const uint64_t top = (uint64_t)a << spare;
  return dtypes[dtype].lowest < 0 ? (real)((int64_t)top >> spare) : (real)(top >> spare);
}

number converted(wv_dtype from, wv_dtype to, number a) {
  if (from == to) return a;
  if (to == WV_BOOL) return a != 0;
  if (is_inexact(to)) return rounded(to, a);
  if (!is_inexact(from)) return wrapped(to, integer_of(a));
  if (isnan(creall(a))) return 0;
  if (creall(a) <= dtypes[to].lowest) return dtypes[to].lowest;
  return creall(a) >= dtypes[to].highest ? dtypes[to].highest : wrapped(to, integer_of(truncl(creall(a))));
}

/* Read without its sign, a 16-bit float's pattern counts the values from zero up: each exponent holds
 * 2^fraction of them, twice as far apart as those of the one before. */
static real half_of_pattern(wv_dtype dtype, unsigned pattern) {
  const int fraction = dtypes[dtype].digits - 1, exponent = (int)(pattern & 0x7fff) >> fraction;
  const unsigned count = pattern & ((1U << fraction) - 1);
  real size = count * dtypes[dtype].tiniest;
  if (exponent > 0) size = ldexp(count + (1U << fraction), exponent - 1) * dtypes[dtype].tiniest;
  if (exponent == 0x7fff >> fraction) size = count ? NAN : INFINITY;
  return pattern & 0x8000 ? -size : size;
}

static unsigned pattern_of_half(wv_dtype dtype, real a) {
  const int fraction = dtypes[dtype].digits - 1;
  const unsigned sign = signbit(a) ? 0x8000 : 0, infinity = 0x7fffU >> fraction << fraction;
  if (isnan(a)) return infinity | 1U << (fraction - 1);
  if (isinf(a)) return sign | infinity;
  const real gap = ulp(dtype, a);
  const int doublings = ilogb((double)(gap / dtypes[dtype].tiniest));
  return sign | (unsigned)((doublings << fraction) + (int)(fabsl(a) / gap));
}

/* The host is little-endian, so a narrow integer is the start of a wide one. */
typedef union {
  uint64_t bits;
  float singles[2];
  double doubles[2];
} element;

number number_load(wv_dtype dtype, const void *from) {
  element e = {.doubles = {0, 0}};
  memcpy(&e, from, (size_t)dtypes[dtype].size);
  if (!is_inexact(dtype)) return wrapped(dtype, e.bits);
  if (is_half(dtype)) return half_of_pattern(dtype, (unsigned)e.bits);
  if (dtypes[dtype].part == WV_FLOAT32) return number_of(e.singles[0], e.singles[1]);
  return number_of(e.doubles[0], e.doubles[1]);
}

void number_store(wv_dtype dtype, void *to, number a) {
  element e;
  if (!is_inexact(dtype))
    e = (element){.bits = (uint64_t)integer_of(a)};
  else if (is_half(dtype))
    e = (element){.bits = pattern_of_half(dtype, creall(a))};
  else if (dtypes[dtype].part == WV_FLOAT32)
    e = (element){.singles = {(float)creall(a), (float)cimagl(a)}};
  else
    e = (element){.doubles = {(double)creall(a), (double)cimagl(a)}};
  memcpy(to, &e, (size_t)dtypes[dtype].size);
}

static bool holds(wv_dtype wide, wv_dtype narrow) {
  return dtypes[wide].kind >= dtypes[narrow].kind && dtypes[wide].digits >= dtypes[narrow].digits &&
         dtypes[wide].lowest <= dtypes[narrow].lowest && dtypes[wide].highest >= dtypes[narrow].highest;
}

/* The smallest dtype that holds both, except that an integer never widens a float. */
wv_dtype promoted(wv_dtype a, wv_dtype b) {
  if (is_inexact(a) != is_inexact(b)) return is_inexact(a) ? a : b;
  int best = -1;
  for (int d = 0; d < DTYPE_COUNT; d++)
    if (is_inexact(d) == is_inexact(a) && holds(d, a) && holds(d, b) &&
        (best < 0 || dtypes[d].size < dtypes[best].size))
      best = d;
  return best < 0 ? WV_FLOAT64 : (wv_dtype)best;
}

wv_dtype promoted_with_weak(wv_dtype a, dtype_kind weak) {
  if (weak <= dtypes[a].kind) return a;
  return weak == KIND_INTEGER ? WV_INT32 : promoted(a, weak == KIND_FLOAT ? WV_FLOAT32 : WV_COMPLEX64);
}
