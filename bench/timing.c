#include "timing.h"

#include "host.h"
#include "workloads.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { BATCHES = 5, WARM_UP_BATCHES = 2 };

double bench_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static int ascending(const void *a, const void *b) {
  const double x = *(const double *)a, y = *(const double *)b;
  return (x > y) - (x < y);
}

double bench_median(double *values, size_t count) {
  qsort(values, count, sizeof *values, ascending);
  return values[count / 2];
}

static double seconds_per_call(bench_batch *batch, const void *context, int64_t calls) {
  const double start = bench_now();
  batch(context, calls);
  return (bench_now() - start) / (double)calls;
}

double bench_time(bench_batch *batch, const void *context, double batch_seconds) {
  int64_t calls = 1;
  for (int i = 0; i < WARM_UP_BATCHES; i++) {
    const double seconds = seconds_per_call(batch, context, calls);
    if (seconds > 1) return seconds;
    calls = (int64_t)fmax(1, round(batch_seconds / fmax(seconds, 1e-8)));
  }
  double times[BATCHES];
  for (int i = 0; i < BATCHES; i++) times[i] = seconds_per_call(batch, context, calls);
  return bench_median(times, BATCHES);
}

static void formula_batch(const void *context, int64_t calls) {
  const bench_formula *formula = context;
  for (int64_t call = 0; call < calls; call++) {
    wv_array *out[BENCH_MAX_OUTPUTS];
    wv_scope *s = wv_scope_open(formula->device);
    formula->build(s, formula->context, out);
    if (wv_eval_async(out, formula->output_count) != WV_OK) bench_fatal("%s", wv_last_error());
    wv_scope_close(s);
  }
  if (wv_synchronize(formula->device) != WV_OK) bench_fatal("%s", wv_last_error());
}

void bench_run_once(const bench_formula *formula) { formula_batch(formula, 1); }

void bench_wait_for_native_code(const bench_formula *formula) {
  const char *mode = getenv("WEAVE_JIT");
  const bool is_prompt = mode && (strcmp(mode, "off") == 0 || strcmp(mode, "wait") == 0);
  const double start = bench_now();
  /* A slow formula is likely to be a long one, which takes longer to compile. */
  for (int calls = 0; bench_now() - start < (is_prompt ? 0.1 : calls < 500 ? 8 : 1.5); calls++)
    formula_batch(formula, 1);
}

double bench_time_formula(const bench_formula *formula, double batch_seconds) {
  return bench_time(formula_batch, formula, batch_seconds);
}
