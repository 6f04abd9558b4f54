/* The three things that weave-bench runs. Each prints its results and returns how many were wrong. With
 * `json` set, it prints the last members of an object that main opens and closes. */
#ifndef WEAVE_BENCH_BENCH_H
#define WEAVE_BENCH_BENCH_H

#include "workloads.h"

typedef struct {
  const char *device; /* its full name */
  bench_size size;    /* at BENCH_SIZE_SMALL, results are checked and nothing is timed */
  bool json;
  double copy_bytes_per_second;
  char *const *words; /* workload names or sweep filters; none means everything */
  int word_count;
} bench_options;

int bench_run_table(const bench_options *options);
int bench_run_sweep(const bench_options *options);
int bench_run_graph(const bench_options *options);

#endif
