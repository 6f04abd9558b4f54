/* Checks a result against values worked out on the host. */
#ifndef WEAVE_BENCH_CHECK_H
#define WEAVE_BENCH_CHECK_H

#include "data.h"
#include "workloads.h"

typedef struct {
  double value;
  double tolerance; /* what rounding can explain, and no more */
} bench_expected;

/* The right value at a row-major index of a result. */
typedef bench_expected bench_oracle(const void *context, int64_t index);

enum { BENCH_MAX_RUN_LENGTH = 64 };

/* Runs of neighbouring elements: one at each end of a result and the others spread between. A result that
 * is no larger than all of them is checked whole. */
typedef struct {
  int64_t runs, run_length;
} bench_sampling;

/* Checks the dtype, the shape, that the storage is row-major, and the sampled values. Returns NULL, or what
 * is wrong, valid until the next check. */
const char *bench_check(wv_array *result, bench_operand wanted, bench_sampling sampling, bench_oracle *oracle,
                        const void *context);

/* The greatest relative error of rounding to a dtype; 0 for integers. */
double bench_roundoff(wv_dtype dtype);

/* The expected sum of a region, and softmax of its element x, as results of this dtype. */
bench_expected bench_expect_sum(bench_summary region, wv_dtype dtype);
bench_expected bench_expect_softmax(bench_summary region, double x, wv_dtype dtype);

#endif
