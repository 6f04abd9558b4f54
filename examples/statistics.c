/* The moments and a histogram of the finite values in a .npy file.
 *
 *   statistics FILE.npy [BINS [DEVICE]]
 *
 * One operator, Welford's, gives the moments of the whole file in one pass, and then those of each bin. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <weave/weave.h>

#include "output.h"

#define MAX_BINS 1000
#define BAR_WIDTH 40

enum { COUNT, MEAN, SQUARES, MOMENTS }; /* the last part sums the squared deviations from the mean */
enum { LOW, HIGH, ENDS };

static wv_array *scalar(wv_scope *s, double value) { return wv_full(s, WV_NO_DIMS, value, WV_FLOAT64); }

static void no_moments(wv_scope *s, wv_array **state, wv_dtype dtype, void *context) {
  (void)dtype, (void)context;
  state[COUNT] = state[MEAN] = state[SQUARES] = scalar(s, 0);
}

/* A count that is safe to divide by. */
static wv_array *at_least_one(wv_scope *s, wv_array *count) { return wv_maximum(s, count, scalar(s, 1)); }

static void add_value(wv_scope *s, wv_array **state, wv_array *const *value, void *context) {
  (void)context;
  wv_array *counts = wv_isfinite(s, value[0]), *x = wv_where(s, counts, value[0], state[MEAN]);
  wv_array *gap = wv_subtract(s, x, state[MEAN]);
  state[COUNT] = wv_add(s, state[COUNT], counts);
  state[MEAN] = wv_add(s, state[MEAN], wv_divide(s, gap, at_least_one(s, state[COUNT])));
  state[SQUARES] = wv_add(s, state[SQUARES], wv_multiply(s, gap, wv_subtract(s, x, state[MEAN])));
}

static void join_moments(wv_scope *s, wv_array **state, wv_array *const *later, void *context) {
  (void)context;
  wv_array *count = wv_add(s, state[COUNT], later[COUNT]), *gap = wv_subtract(s, later[MEAN], state[MEAN]);
  wv_array *shift = wv_multiply(s, gap, wv_divide(s, later[COUNT], at_least_one(s, count)));
  wv_array *between = wv_multiply(s, wv_multiply(s, shift, state[COUNT]), gap);
  state[COUNT] = count;
  state[MEAN] = wv_add(s, state[MEAN], shift);
  state[SQUARES] = wv_add(s, wv_add(s, state[SQUARES], later[SQUARES]), between);
}

static const wv_operator welford = {.name = "welford",
                                    .parts = MOMENTS,
                                    .arity = 1,
                                    .identity = no_moments,
                                    .apply = add_value,
                                    .fold = join_moments};

static void no_range(wv_scope *s, wv_array **state, wv_dtype dtype, void *context) {
  (void)dtype, (void)context;
  state[LOW] = scalar(s, INFINITY);
  state[HIGH] = scalar(s, -INFINITY);
}

static void join_ranges(wv_scope *s, wv_array **state, wv_array *const *later, void *context) {
  (void)context;
  state[LOW] = wv_minimum(s, state[LOW], later[LOW]);
  state[HIGH] = wv_maximum(s, state[HIGH], later[HIGH]);
}

static void widen_range(wv_scope *s, wv_array **state, wv_array *const *value, void *context) {
  wv_array *counts = wv_isfinite(s, value[0]);
  wv_array *own[ENDS] = {wv_where(s, counts, value[0], scalar(s, INFINITY)),
                         wv_where(s, counts, value[0], scalar(s, -INFINITY))};
  join_ranges(s, state, own, context);
}

static const wv_operator range = {.name = "range",
                                  .parts = ENDS,
                                  .arity = 1,
                                  .identity = no_range,
                                  .apply = widen_range,
                                  .fold = join_ranges};

static bool report_failure(void) {
  fprintf(stderr, "statistics: %s\n", wv_last_error());
  return false;
}

/* Bins of equal width from low to high. The last includes its upper edge. */
static bool print_histogram(wv_scope *s, wv_array *values, double low, double high, int bins) {
  const double width = high / bins - low / bins;
  wv_array *place = wv_divide(s, wv_subtract(s, values, scalar(s, low)), scalar(s, width));
  wv_array *bin = wv_clip(s, wv_astype(s, place, WV_INT32), wv_int(s, 0), wv_int(s, bins - 1));
  wv_array *empty = wv_zeros(s, WV_DIMS(bins), WV_FLOAT64), *moments[MOMENTS];
  wv_scatter_reduce(s, WV_ARRAYS(empty, empty, empty), bin, WV_ARRAYS(values), 0, &welford, WV_SCATTER_SHARED,
                    moments);
  wv_array *counts = moments[COUNT];
  wv_array *below = wv_divide(s, wv_cumsum(s, counts, 0, false, true), wv_sum(s, counts, WV_ALL_AXES, false));
  wv_array *bar = wv_divide(s, counts, wv_max(s, counts, WV_ALL_AXES, false));

  static struct { double count, mean, below, bar; } rows[MAX_BINS];
  if (wv_read(wv_stack(s, WV_ARRAYS(counts, moments[MEAN], below, bar), 1), rows, 4 * (size_t)bins,
              WV_FLOAT64) != WV_OK)
    return report_failure();
  printf("\n%12s %12s %12s %8s\n", "from", "count", "mean", "so far");
  for (int i = 0; i < bins; i++) {
    printf("%12.6g %12.0f %12.6g %7.2f%% ", low + i * width, rows[i].count,
           rows[i].count > 0 ? rows[i].mean : NAN, 100 * rows[i].below);
    for (int mark = 0; mark + 0.5 < rows[i].bar * BAR_WIDTH; mark++) putchar('#');
    putchar('\n');
  }
  return true;
}

static bool describe(wv_scope *s, const char *path, int bins) {
  wv_array *values = wv_reshape(s, wv_load_npy(s, path), WV_DIMS(-1));
  if (wv_dtype_of(values) == WV_COMPLEX64 || wv_dtype_of(values) == WV_COMPLEX128) {
    fprintf(stderr, "statistics: %s is complex, and a histogram needs an order\n", path);
    return false;
  }
  wv_array *results[MOMENTS + ENDS];
  wv_reduce(s, WV_ARRAYS(values), WV_ALL_AXES, false, &welford, results);
  wv_reduce(s, WV_ARRAYS(values), WV_ALL_AXES, false, &range, results + MOMENTS);
  double all[MOMENTS + ENDS];
  const double *ends = all + MOMENTS;
  if (wv_eval(results, MOMENTS + ENDS) != WV_OK) return report_failure(); /* one kernel */
  for (int i = 0; i < MOMENTS + ENDS; i++)
    if (wv_item(results[i], &all[i]) != WV_OK) return report_failure();

  printf("%" PRId64 " values on %s, %.0f of them finite\n", wv_size(values), wv_scope_device(s), all[COUNT]);
  if (all[COUNT] == 0) return true;
  const double variance = all[SQUARES] / all[COUNT];
  printf("mean %.9g, variance %.9g, standard deviation %.9g\n", all[MEAN], variance, sqrt(variance));
  printf("least %.9g, greatest %.9g\n", ends[LOW], ends[HIGH]);
  return print_histogram(s, values, ends[LOW], ends[HIGH], ends[LOW] < ends[HIGH] ? bins : 1);
}

int main(int argc, char **argv) {
  char *end = NULL;
  const long bins = argc > 2 ? strtol(argv[2], &end, 10) : 10;
  const bool asked = argc == 2 && strcmp(argv[1], "--help") == 0;
  if (asked || argc < 2 || argc > 4 || bins < 1 || bins > MAX_BINS || (end && *end != '\0')) {
    fprintf(
        asked ? stdout : stderr,
        "usage: statistics FILE.npy [BINS [DEVICE]]\n"
        "BINS is from 1 to %d. DEVICE is cpu, gpu, rocm[:N] or cuda[:N]; the default is the best present.\n",
        MAX_BINS);
    return finish_output("statistics", asked ? 0 : 2);
  }
  wv_scope *s = wv_scope_open(argc > 3 ? argv[3] : NULL);
  const bool sound = describe(s, argv[1], (int)bins);
  wv_scope_close(s);
  return finish_output("statistics", sound ? 0 : 1);
}
