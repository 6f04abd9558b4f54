/* Seeded test values. */
#ifndef WEAVE_TESTS_SAMPLES_H
#define WEAVE_TESTS_SAMPLES_H

#include "tests/support/number.h"

void random_seed(uint64_t seed);

/* From low to high, both included. */
int64_t random_between(int64_t low, int64_t high);
static inline bool one_in(int64_t n) { return random_between(1, n) == 1; }

/* Each gives a value of the dtype. */
typedef number sampler(wv_dtype dtype);

/* Of every size, with special values among them. */
number sample_any(wv_dtype dtype);

/* Between -4 and 4, or 0 and 4, with a full significand. */
number sample_moderate(wv_dtype dtype);

/* The same range in whole numbers, whose sums are exact. */
number sample_whole(wv_dtype dtype);

/* The values at which ops tend to go wrong. Those of a complex dtype pair a shorter list in every way. */
int special_count(wv_dtype dtype);
number special_value(wv_dtype dtype, int index);

#endif
