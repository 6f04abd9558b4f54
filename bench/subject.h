/* What the plain C forms of both sets of workloads are written with. */
#ifndef WEAVE_BENCH_SUBJECT_H
#define WEAVE_BENCH_SUBJECT_H

#include "check.h"

/* One result of a workload. A tolerance allows for rounding to the dtype after every op. */
typedef struct {
  const bench_workload *workload;
  size_t output;
  wv_dtype dtype;
  double roundoff;
} subject;

static inline bench_data data_of(const bench_workload *workload, size_t input) {
  return (bench_data){workload->inputs[input].dtype, (uint32_t)input + 1};
}

static inline double at(const subject *of, size_t input, int64_t index) {
  return bench_value(data_of(of->workload, input), index);
}

static inline const int64_t *sides(const subject *of, size_t input) {
  return of->workload->inputs[input].shape.at;
}

/* An int64 input holds places along the first input's first axis, all equally likely. */
static inline int64_t index_at(const bench_workload *workload, int64_t i) {
  return (int64_t)(bench_hash((uint64_t)i) % (uint64_t)workload->inputs[0].shape.at[0]);
}

typedef struct {
  const char *name;
  bench_expected (*expect)(const subject *of, int64_t index);
} reference;

extern const reference bench_second_references[BENCH_SECOND_SET];

bench_expected bench_expect_nearest(const subject *of, int64_t i);

#endif
