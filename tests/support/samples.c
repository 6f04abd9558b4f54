#include "tests/support/samples.h"

static uint64_t state;

void random_seed(uint64_t seed) { state = seed; }

/* SplitMix64. */
static uint64_t random_bits(void) {
  uint64_t bits = state += 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

int64_t random_between(int64_t low, int64_t high) {
  return low + (int64_t)(random_bits() % (uint64_t)(high - low + 1));
}

static real random_fraction(void) { return (real)(int64_t)random_bits() * 0x1p-63L; }

static number from_parts(wv_dtype dtype, real (*part)(wv_dtype)) {
  const real re = part(dtype), im = is_complex(dtype) ? part(dtype) : 0;
  return rounded(dtype, number_of(re, im));
}

static real any_part(wv_dtype dtype) {
  const wv_dtype part = dtypes[dtype].part;
  const int least = ilogbl(dtypes[dtype].tiniest), most = ilogbl(dtypes[dtype].highest) + 1;
  switch (random_between(0, 11)) {
  case 0: return creall(special_value(part, (int)random_between(0, special_count(part) - 1)));
  case 1: return ldexpl(random_fraction(), (int)random_between(least, most));
  case 2: return (real)random_between(-20, 20) / 2;
  case 3:
    return (one_in(2) ? 1 : -1) + ldexpl(random_fraction(), -(int)random_between(1, dtypes[dtype].digits));
  case 4:
  case 5: return random_fraction();
  case 6: return ldexpl(random_fraction(), (int)random_between(-30, 30));
  default: return ldexpl(random_fraction(), (int)random_between(0, 7));
  }
}

number sample_any(wv_dtype dtype) {
  if (is_inexact(dtype)) return from_parts(dtype, any_part);
  if (dtype == WV_BOOL) return one_in(2);
  if (one_in(8)) return special_value(dtype, (int)random_between(0, special_count(dtype) - 1));
  const int64_t bits = (int64_t)random_bits();
  return wrapped(dtype, one_in(3) ? bits % 70 : bits >> random_between(0, 56));
}

static real moderate_part(wv_dtype dtype) {
  (void)dtype;
  return 4 * random_fraction();
}

static real whole_part(wv_dtype dtype) {
  return (real)random_between(dtypes[dtype].lowest < 0 ? -4 : 0, dtype == WV_BOOL ? 1 : 4);
}

number sample_whole(wv_dtype dtype) {
  const real re = whole_part(dtype);
  return number_of(re, is_complex(dtype) ? whole_part(dtype) : 0);
}

number sample_moderate(wv_dtype dtype) {
  return is_inexact(dtype) ? from_parts(dtype, moderate_part) : sample_whole(dtype);
}

/* Shift counts, the edges of narrower types, and values that round twice on their way to a float. */
static const real integer_sizes[] = {0,
                                     1,
                                     2,
                                     3,
                                     7,
                                     8,
                                     15,
                                     16,
                                     31,
                                     32,
                                     63,
                                     64,
                                     127,
                                     128,
                                     255,
                                     257,
                                     2049,
                                     32767,
                                     65519,
                                     65520,
                                     0x1000001,
                                     0x1010001,
                                     0x7fffffff,
                                     0x80000000,
                                     0x100000001,
                                     0x20000000000001,
                                     0x1000001000000001,
                                     0x1010000000000001,
                                     0x7fffffffffffffff};

/* Ties, the limits of exp and sinh, near multiples of pi / 2, and the edges of the integer types. */
static const real float_sizes[] = {0,       1,           INFINITY, 0.5,     2,     1e-4L,       1.5,
                                   2.5,     3,           0.1L,     M_PI_2,  M_PI,  11.09L,      17,
                                   88.6L,   89.3L,       100,      103.5,   127.5, 255.5,       709.7L,
                                   710.4L,  744,         32767.5,  65535.5, 1e6L,  0x1p23L + 1, 0x1p31L,
                                   0x1p32L, 0x1p52L + 1, 0x1p63L,  0x1p64L, 1e20L, 1e-20L,      1e200L};

enum { COMPLEX_SIZES = 6, DTYPE_SIZES = 6 };

/* First the sizes that depend on the dtype, each with both signs, after a NaN. */
static real special_part(wv_dtype dtype, int index) {
  if (index == 0) return NAN;
  const dtype_facts *facts = &dtypes[dtype];
  const real normal = facts->tiniest / ulp(dtype, 1), below_one = 1 - ulp(dtype, 0.5);
  const real own[DTYPE_SIZES] = {facts->highest, facts->tiniest, 1 + ulp(dtype, 1),
                                 below_one,      normal,         (1 - ulp(dtype, 0.25) * 2) / 2};
  const int which = (index - 1) / 2;
  const real size = which < DTYPE_SIZES ? own[which] : float_sizes[which - DTYPE_SIZES];
  return index % 2 ? size : -size;
}

static int part_count(wv_dtype dtype) {
  return 1 + 2 * (DTYPE_SIZES + (is_complex(dtype) ? COMPLEX_SIZES : COUNT_OF(float_sizes)));
}

int special_count(wv_dtype dtype) {
  if (is_inexact(dtype)) return part_count(dtype) * (is_complex(dtype) ? part_count(dtype) : 1);
  return dtype == WV_BOOL ? 2 : 2 + 2 * COUNT_OF(integer_sizes);
}

number special_value(wv_dtype dtype, int index) {
  if (is_inexact(dtype)) {
    const int parts = part_count(dtype);
    return rounded(dtype, number_of(special_part(dtype, index % parts), special_part(dtype, index / parts)));
  }
  if (index < 2) return index ? dtypes[dtype].highest : dtypes[dtype].lowest;
  return wrapped(dtype, integer_of(integer_sizes[index / 2 - 1]) * (index % 2 ? -1 : 1));
}
