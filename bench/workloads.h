/* The benchmark's workloads: ordinary formulas on the public API, with their shapes and dtypes. */
#ifndef WEAVE_BENCH_WORKLOADS_H
#define WEAVE_BENCH_WORKLOADS_H

#include <weave/weave.h>

/* The first set, and the second set's longer formulas, which follow it. */
enum {
  BENCH_WORKLOADS = 27,
  BENCH_SECOND_SET = 14,
  BENCH_ALL_WORKLOADS = BENCH_WORKLOADS + BENCH_SECOND_SET
};

enum { BENCH_MAX_INPUTS = 6, BENCH_MAX_OUTPUTS = 3, BENCH_TINY_STEPS = 25 };

typedef enum {
  BENCH_SIZE_GPU,
  BENCH_SIZE_CPU,  /* mostly an eighth of the GPU's */
  BENCH_SIZE_SMALL /* for checking the results; too small to time */
} bench_size;

typedef struct {
  wv_dtype dtype;
  wv_dims shape;
} bench_operand;

typedef struct {
  const char *name;
  /* Builds the results in s. It computes nothing, and errors travel in the results. */
  void (*formula)(wv_scope *s, wv_array *const *in, wv_array **out);
  bool memory_bound;
  size_t input_count, output_count;
  bench_operand inputs[BENCH_MAX_INPUTS], outputs[BENCH_MAX_OUTPUTS];
} bench_workload;

/* index is below BENCH_ALL_WORKLOADS. */
bench_workload bench_workload_at(size_t index, bench_size size);

/* The bytes that must move: each input read once and each result written once. */
int64_t bench_workload_bytes(const bench_workload *workload);

int64_t bench_elements(wv_dims shape);
int64_t bench_operand_bytes(bench_operand operand);

#endif
