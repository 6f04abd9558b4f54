/* The main table: each workload checked, then timed. */
#include "bench.h"
#include "host.h"
#include "reference.h"
#include "timing.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

typedef struct {
  bench_workload workload;
  wv_array *in[BENCH_MAX_INPUTS];
} prepared;

typedef struct {
  const char *problem; /* if this is set, the rest is not */
  double seconds, first_seconds, bytes_per_second, share;
  int64_t bytes, peak_bytes, kernels;
  long first_page_faults; /* on the CPU, touching fresh memory can outweigh the first call's work */
} measurement;

static void build(wv_scope *s, const void *context, wv_array **out) {
  const prepared *ready = context;
  ready->workload.formula(s, ready->in, out);
}

static long page_faults(void) {
  struct rusage usage;
  return getrusage(RUSAGE_SELF, &usage) == 0 ? usage.ru_minflt : 0;
}

/* The first call gives the cold time, the counters and the results to check. */
static measurement first_call(const char *device, const prepared *ready) {
  measurement result = {.bytes = bench_workload_bytes(&ready->workload)};
  wv_array *out[BENCH_MAX_OUTPUTS];
  wv_reset_peak(device);
  const int64_t kernels_before = wv_stat(device, WV_STAT_KERNELS_RUN);
  const long faults_before = page_faults();
  const double start = bench_now();
  wv_scope *s = wv_scope_open(device);
  build(s, ready, out);
  const wv_status status = wv_eval(out, ready->workload.output_count);
  result.first_seconds = bench_now() - start;
  result.first_page_faults = page_faults() - faults_before;
  result.kernels = wv_stat(device, WV_STAT_KERNELS_RUN) - kernels_before;
  result.peak_bytes = wv_stat(device, WV_STAT_BYTES_PEAK);
  result.problem = status == WV_OK ? bench_check_workload(&ready->workload, out) : wv_last_error();
  wv_scope_close(s);
  return result;
}

static measurement measure(const bench_options *options, const bench_workload *workload) {
  prepared ready = {.workload = *workload};
  wv_scope *inputs = wv_scope_open(options->device);
  bench_make_inputs(inputs, workload, ready.in);
  measurement result = {.problem = NULL};
  if (wv_eval(ready.in, workload->input_count) == WV_OK && wv_synchronize(options->device) == WV_OK)
    result = first_call(options->device, &ready);
  else
    result.problem = wv_last_error();
  if (!result.problem && options->size != BENCH_SIZE_SMALL) {
    const bench_formula formula = {options->device, build, &ready, workload->output_count};
    if (options->size == BENCH_SIZE_CPU) bench_wait_for_native_code(&formula);
    result.seconds = bench_time_formula(&formula, options->size == BENCH_SIZE_GPU ? 0.01 : 0.04);
    result.bytes_per_second = (double)result.bytes / result.seconds;
    result.share = result.bytes_per_second / options->copy_bytes_per_second;
  }
  wv_scope_close(inputs);
  return result;
}

static void print_operand(bench_operand operand) {
  printf("%s[", wv_dtype_name(operand.dtype));
  for (int axis = 0; axis < operand.shape.n; axis++)
    printf("%s%" PRId64, axis ? "," : "", operand.shape.at[axis]);
  putchar(']');
}

static void print_json(const bench_workload *workload, const measurement *result) {
  printf("\"%s\": {", workload->name);
  if (result->problem) {
    bench_print_json_text("error", result->problem);
    putchar('}');
    return;
  }
  printf("\"operands\": \"");
  for (size_t i = 0; i < workload->input_count; i++) {
    print_operand(workload->inputs[i]);
    putchar(' ');
  }
  printf("->");
  for (size_t i = 0; i < workload->output_count; i++) {
    putchar(' ');
    print_operand(workload->outputs[i]);
  }
  printf("\", \"memory_bound\": %s, \"seconds\": %.6g, \"first_seconds\": %.6g, \"gbps\": %.6g, ",
         workload->memory_bound ? "true" : "false", result->seconds, result->first_seconds,
         result->bytes_per_second / 1e9);
  printf("\"first_page_faults\": %ld, ", result->first_page_faults);
  printf("\"share\": %.6g, \"kernels\": %" PRId64 ", \"bytes\": %" PRId64 ", \"peak_bytes\": %" PRId64 "}",
         result->share, result->kernels, result->bytes, result->peak_bytes);
}

static void print_row(const bench_workload *workload, const measurement *result) {
  printf("%-15s %10.1f", workload->name, result->seconds * 1e6);
  if (workload->memory_bound)
    printf(" %8.1f %7.1f%%", result->bytes_per_second / 1e9, result->share * 100);
  else
    printf(" %8s %8s", "-", "-");
  printf(" %8" PRId64 " %9.1f %8.3f %9.2f\n", result->kernels, (double)result->peak_bytes / 1e6,
         (double)result->peak_bytes / (double)result->bytes, result->first_seconds * 1e3);
}

typedef struct {
  double sum_of_logs;
  int count;
} geometric_mean;

static void include(geometric_mean *mean, double value) {
  mean->sum_of_logs += log(value);
  mean->count++;
}

static double value_of(geometric_mean mean) { return exp(mean.sum_of_logs / mean.count); }

static void print_means(geometric_mean seconds, geometric_mean share, geometric_mean first, double copy) {
  printf("%-15s %10.1f", "geometric mean", value_of(seconds) * 1e6);
  if (share.count)
    printf(" %8.1f %7.1f%%", value_of(share) * copy / 1e9, value_of(share) * 100);
  else
    printf("%18s", "");
  printf(" %37.2f\n", value_of(first) * 1e3);
}

static bool is_chosen(const bench_options *options, const char *name) {
  for (int i = 0; i < options->word_count; i++)
    if (strcmp(options->words[i], name) == 0) return true;
  return options->word_count == 0;
}

int bench_run_table(const bench_options *options) {
  const bool timed = options->size != BENCH_SIZE_SMALL;
  if (options->json)
    printf("\"workloads\": {");
  else if (timed)
    printf("%-15s %10s %8s %8s %8s %9s %8s %9s\n", "workload", "time us", "GB/s", "of copy", "kernels",
           "peak MB", "/ in+out", "first ms");
  geometric_mean seconds = {0, 0}, share = {0, 0}, first = {0, 0};
  int done = 0, wrong = 0;
  for (size_t i = 0; i < BENCH_ALL_WORKLOADS; i++) {
    const bench_workload workload = bench_workload_at(i, options->size);
    if (!is_chosen(options, workload.name)) continue;
    const measurement result = measure(options, &workload);
    wrong += result.problem != NULL;
    if (options->json) {
      printf("%s\n  ", done++ ? "," : "");
      print_json(&workload, &result);
    } else if (result.problem) {
      printf("%-15s WRONG: %s\n", workload.name, result.problem);
    } else if (timed) {
      print_row(&workload, &result);
      include(&seconds, result.seconds);
      include(&first, result.first_seconds);
      if (workload.memory_bound) include(&share, result.share);
    } else {
      printf("%-15s right\n", workload.name);
    }
  }
  if (options->json) putchar('}');
  if (seconds.count > 1) print_means(seconds, share, first, options->copy_bytes_per_second);
  return wrong;
}
