/* Classic kernels of scientific computing. Each is one step of a loop over a few float64 arrays, its state.
 */
#ifndef WEAVE_BENCH_CLASSIC_H
#define WEAVE_BENCH_CLASSIC_H

#include <weave/weave.h>

enum { CLASSIC_MAX_ARRAYS = 6 };

/* Step k, which replaces the arrays that it changes. */
typedef void classic_step(wv_scope *s, wv_array **state, int k);

/* The same step in plain loops, for a size n of at most CLASSIC_CHECK_SIZE. */
typedef void classic_loops(double **state, int n, int k);

enum { CLASSIC_CHECK_SIZE = 37 };

#define KERNEL(name, state, size, steps)                                                                     \
  classic_step name##_step;                                                                                  \
  classic_loops name##_loops;
#include "kernels.def"
#undef KERNEL

#endif
