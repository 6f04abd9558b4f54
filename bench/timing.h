/* Timing: calls run back to back in a batch, which ends when the device is idle. */
#ifndef WEAVE_BENCH_TIMING_H
#define WEAVE_BENCH_TIMING_H

#include <weave/weave.h>

/* Seconds on a monotonic clock. */
double bench_now(void);

/* Reorders the values. */
double bench_median(double *values, size_t count);

/* Makes this many calls and waits for them. */
typedef void bench_batch(const void *context, int64_t calls);

/* Seconds for a call: the median of five batches of about batch_seconds, after a warm-up. A call that takes
 * over a second is timed only once. */
double bench_time(bench_batch *batch, const void *context, double batch_seconds);

/* Something to compute from arrays that exist. */
typedef struct {
  const char *device;
  void (*build)(wv_scope *s, const void *context, wv_array **out);
  const void *context;
  size_t output_count; /* at most BENCH_MAX_OUTPUTS */
} bench_formula;

/* bench_time for calls that each build the formula, queue it and free it. Exits if one fails. */
double bench_time_formula(const bench_formula *formula, double batch_seconds);

/* Compiles its kernels, which would otherwise pass for a call that is too long to repeat. */
void bench_run_once(const bench_formula *formula);

/* Runs it for long enough that the CPU compiles its kernels in the background, and settles on their forms. */
void bench_wait_for_native_code(const bench_formula *formula);

#endif
