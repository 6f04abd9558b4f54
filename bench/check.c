#include "check.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

static char message[512];

static const char *last_error(void) {
  snprintf(message, sizeof message, "%s", wv_last_error());
  return message;
}

static const char *check_layout(wv_array *result, bench_operand wanted) {
  wv_dims strides;
  if (wv_strides(result, &strides) != WV_OK) return last_error();
  if (wv_dtype_of(result) != wanted.dtype) return "the result has the wrong dtype";
  const wv_dims shape = wv_shape(result);
  if (shape.n != wanted.shape.n || memcmp(shape.at, wanted.shape.at, (size_t)shape.n * sizeof *shape.at) != 0)
    return "the result has the wrong shape";
  int64_t stride = 1;
  for (int axis = shape.n - 1; axis >= 0; stride *= shape.at[axis--])
    if (shape.at[axis] > 1 && strides.at[axis] != stride) return "the result is not row-major";
  return NULL;
}

/* Reads the stored bytes and decodes them here, so that no cast of the library's takes part. */
static const char *check_run(wv_array *run, int64_t start, bench_oracle *oracle, const void *context) {
  _Alignas(double) char bytes[BENCH_MAX_RUN_LENGTH * 2 * sizeof(double)];
  const wv_dtype dtype = wv_dtype_of(run);
  if (wv_read(run, bytes, (size_t)wv_size(run), dtype) != WV_OK) return last_error();
  for (int64_t i = 0; i < wv_size(run); i++) {
    const double got = bench_decode(bytes, dtype, i);
    const bench_expected expected = oracle(context, start + i);
    if (fabs(got - expected.value) <= expected.tolerance) continue;
    snprintf(message, sizeof message, "element %" PRId64 " is %.9g, not %.9g within %.3g", start + i, got,
             expected.value, expected.tolerance);
    return message;
  }
  return NULL;
}

static int64_t run_start(int64_t run, bench_sampling sampling, int64_t size) {
  if (size <= sampling.runs * sampling.run_length || run == 0) return run * sampling.run_length;
  const int64_t last = size - sampling.run_length, spacing = last / (sampling.runs - 1);
  if (run == sampling.runs - 1) return last;
  /* Jittered, or the runs could all fall in the same columns. */
  return run * spacing + (int64_t)(bench_hash((uint64_t)run) % (uint64_t)spacing);
}

const char *bench_check(wv_array *result, bench_operand wanted, bench_sampling sampling, bench_oracle *oracle,
                        const void *context) {
  const char *problem = check_layout(result, wanted);
  if (problem) return problem;
  wv_scope *s = wv_scope_open(wv_device_of(result));
  wv_array *flat = wv_reshape(s, result, WV_DIMS(-1));
  const int64_t size = wv_size(result);
  for (int64_t run = 0; run < sampling.runs && run * sampling.run_length < size && !problem; run++) {
    const int64_t start = run_start(run, sampling, size);
    problem = check_run(wv_slice(s, flat, 0, start, start + sampling.run_length, 1), start, oracle, context);
  }
  wv_scope_close(s);
  return problem;
}

double bench_roundoff(wv_dtype dtype) {
  switch (dtype) {
  case WV_BFLOAT16: return 0x1p-8;
  case WV_FLOAT16: return 0x1p-11;
  case WV_FLOAT32: return 0x1p-24;
  case WV_COMPLEX128:
  case WV_FLOAT64: return 0x1p-53;
  default: return 0;
  }
}

/* Rounding errors add up like a random walk. The cap refuses a single running sum over millions of terms. */
static double accumulated_roundoff(int64_t count, wv_dtype dtype) {
  return fmin(bench_roundoff(dtype), bench_roundoff(WV_FLOAT32)) * (32 + fmin(2 * sqrt((double)count), 1000));
}

bench_expected bench_expect_sum(bench_summary region, wv_dtype dtype) {
  const double accumulated = accumulated_roundoff(region.count, dtype) * sqrt(region.sum_of_squares);
  return (bench_expected){region.sum, bench_roundoff(dtype) * fabs(region.sum) + accumulated};
}

bench_expected bench_expect_softmax(bench_summary region, double x, wv_dtype dtype) {
  const double value = exp(x) / region.sum_of_exps;
  /* exp turns the rounding of x - max into a relative error. */
  const double relative =
      bench_roundoff(dtype) * (region.max - x + 5) + accumulated_roundoff(region.count, dtype);
  return (bench_expected){value, relative * value + FLT_MIN};
}
