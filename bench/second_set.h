/* The second set of workloads: stencils, all-pairs sums and longer formulas. */
#ifndef WEAVE_BENCH_SECOND_SET_H
#define WEAVE_BENCH_SECOND_SET_H

#include "workloads.h"

enum { BENCH_JACOBI_SWEEPS = 100, BENCH_MANDELBROT_STEPS = 50 };

#define BENCH_EPSILON 1e-5       /* of the norms */
#define BENCH_SIGMA_SQUARED 1e-4 /* of the Lennard-Jones potential */
#define BENCH_RATE 0.02          /* an option's rate of interest, */
#define BENCH_VOLATILITY 0.3     /* and its asset's volatility */

bench_workload bench_second_set_at(size_t index, bench_size size);

/* The formula of both sets' nearest neighbours. */
void bench_nearest(wv_scope *s, wv_array *const *in, wv_array **out);

#endif
