/* weave-bench-operators: users' operators against the built-in ops of the same arithmetic, and scans of many
 * shapes against a map that moves the same bytes. */
#include "data.h"
#include "host.h"
#include "timing.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"

enum { MI = 1 << 20, ROUNDS = 3 };

static void zero(wv_scope *s, wv_array **state, wv_dtype dtype, void *context) {
  state[0] = wv_zeros(s, WV_NO_DIMS, dtype == WV_INT8 ? WV_INT32 : WV_FLOAT32);
}

static void add(wv_scope *s, wv_array **state, wv_array *const *x, void *context) {
  state[0] = wv_add(s, state[0], x[0]);
}

/* An addition that is not recognised as one. */
static void subtract_negative(wv_scope *s, wv_array **state, wv_array *const *x, void *context) {
  state[0] = wv_subtract(s, state[0], wv_negative(s, x[0]));
}

static void bottom(wv_scope *s, wv_array **state, wv_dtype dtype, void *context) {
  state[0] = wv_float(s, -INFINITY);
}

static void pick_larger(wv_scope *s, wv_array **state, wv_array *const *x, void *context) {
  state[0] =
      wv_where(s, wv_logical_or(s, wv_greater(s, state[0], x[0]), wv_isnan(s, state[0])), state[0], x[0]);
}

static const wv_operator plain_sum = {"sum", 1, 1, zero, add, NULL, NULL};
static const wv_operator traced_sum = {"traced sum", 1, 1, zero, NULL, subtract_negative, NULL};
static const wv_operator traced_max = {"traced max", 1, 1, bottom, NULL, pick_larger, NULL};

typedef enum { REDUCE, SCAN, BUILT_IN_SCAN } use;

/* The first side of a shape is the CPU's; a GPU has eight times that. */
static const struct {
  use use;
  const wv_operator *op;
  wv_dtype dtype;
  int sides[2], axis;
} rows[] = {
    {REDUCE, &plain_sum, WV_INT8, {16384, 4096}, 1},
    {REDUCE, &plain_sum, WV_BFLOAT16, {16384, 1024}, 0},
    {REDUCE, &traced_sum, WV_FLOAT32, {16 * MI, 1}, 0},
    {REDUCE, &traced_sum, WV_FLOAT32, {16384, 1024}, 1},
    {REDUCE, &traced_sum, WV_FLOAT32, {16384, 1024}, 0},
    {REDUCE, &traced_sum, WV_FLOAT32, {MI, 12}, 1},
    {REDUCE, &traced_sum, WV_BFLOAT16, {16384, 1024}, 1},
    {REDUCE, &traced_sum, WV_BFLOAT16, {16384, 1024}, 0},
    {REDUCE, &traced_max, WV_FLOAT32, {16 * MI, 1}, 0},
    {REDUCE, &traced_max, WV_FLOAT32, {16384, 1024}, 1},
    {REDUCE, &traced_max, WV_FLOAT32, {16384, 1024}, 0},
    {SCAN, &traced_sum, WV_FLOAT32, {8 * MI, 1}, 0},
    {SCAN, &traced_max, WV_FLOAT32, {8192, 1024}, 1},
    {BUILT_IN_SCAN, NULL, WV_FLOAT32, {8 * MI, 1}, 0},
    {BUILT_IN_SCAN, NULL, WV_BFLOAT16, {16 * MI, 1}, 0},
    {BUILT_IN_SCAN, NULL, WV_FLOAT64, {4 * MI, 1}, 0},
    {BUILT_IN_SCAN, NULL, WV_FLOAT32, {160, 50257}, 1},
    {BUILT_IN_SCAN, NULL, WV_FLOAT32, {8192, 1024}, 1},
    {BUILT_IN_SCAN, NULL, WV_FLOAT32, {65536, 127}, 1},
    {BUILT_IN_SCAN, NULL, WV_FLOAT32, {MI, 12}, 1},
    {BUILT_IN_SCAN, NULL, WV_FLOAT32, {2 * MI, 3}, 1},
    {BUILT_IN_SCAN, NULL, WV_FLOAT32, {2 * MI, 3}, 0},
    {BUILT_IN_SCAN, NULL, WV_FLOAT32, {131072, 64}, 0},
    {BUILT_IN_SCAN, NULL, WV_FLOAT32, {1024, 8192}, 0},
    {BUILT_IN_SCAN, NULL, WV_BFLOAT16, {2048, 8192}, 0},
    {BUILT_IN_SCAN, NULL, WV_FLOAT32, {2, 4 * MI}, 0},
};

typedef struct {
  size_t row;
  wv_array *input;
} subject;

static void build_own(wv_scope *s, const void *context, wv_array **out) {
  const subject *of = context;
  const int axis = rows[of->row].axis;
  const wv_operator *op = rows[of->row].op ? rows[of->row].op : wv_sum_operator();
  *out = rows[of->row].use == REDUCE ? wv_reduce(s, &of->input, 1, WV_DIMS(axis), false, op, NULL)
                                     : wv_scan(s, &of->input, 1, axis, false, true, op, NULL);
}

static void build_rival(wv_scope *s, const void *context, wv_array **out) {
  const subject *of = context;
  const int axis = rows[of->row].axis;
  const bool picks = rows[of->row].op == &traced_max;
  if (rows[of->row].use == BUILT_IN_SCAN)
    *out = wv_negative(s, of->input);
  else if (rows[of->row].use == SCAN)
    *out = (picks ? wv_cummax : wv_cumsum)(s, of->input, axis, false, true);
  else
    *out = (picks ? wv_max : wv_sum)(s, of->input, WV_DIMS(axis), false);
}

/* An operator must agree with its rival, and the end of a scan with the sum. */
static bool is_right(wv_scope *s, const subject *of) {
  wv_array *got = NULL, *wanted = NULL;
  const int axis = rows[of->row].axis;
  build_own(s, of, &got);
  build_rival(s, of, &wanted);
  if (rows[of->row].use == BUILT_IN_SCAN) {
    got = wv_slice(s, got, axis, -1, WV_NONE, 1);
    wanted = wv_sum(s, of->input, WV_DIMS(axis), true);
  }
  const double spread = sqrt((double)wv_dim(of->input, axis));
  double agree = 0;
  if (wv_item(wv_all(s, wv_isclose(s, got, wanted, 0x1p-7, 1e-4 * spread, false), WV_ALL_AXES, false),
              &agree) != WV_OK)
    bench_fatal("%s", wv_last_error());
  return agree != 0;
}

/* The two take turns, so that a change in the machine's speed meets both. */
static void print_times(const char *device, const subject *of) {
  double seconds[2][ROUNDS];
  for (int turn = 0; turn < 2 * ROUNDS; turn++) {
    const bench_formula formula = {device, turn % 2 ? build_rival : build_own, of, 1};
    seconds[turn % 2][turn / 2] = bench_time_formula(&formula, strcmp(device, "cpu") == 0 ? 0.008 : 0.002);
  }
  const double own = bench_median(seconds[0], ROUNDS), rival = bench_median(seconds[1], ROUNDS);
  printf(" %10.1f %10.1f %6.2f\n", own * 1e6, rival * 1e6, own / rival);
}

static bool run_row(const char *device, size_t row, const char *filter, bool timed) {
  const int64_t side = rows[row].sides[0];
  const wv_dims shape = WV_DIMS(!timed                       ? side / 256 + 2
                                : strcmp(device, "cpu") == 0 ? side
                                                             : 8 * side,
                                rows[row].sides[1] / (!timed && side == 2 ? 256 : 1));
  char name[100];
  snprintf(name, sizeof name, "%s %s, %s (%lld,%lld), axis %d", rows[row].use == REDUCE ? "reduce" : "scan",
           rows[row].op ? rows[row].op->name : "built in", wv_dtype_name(rows[row].dtype),
           (long long)shape.at[0], (long long)shape.at[1], rows[row].axis);
  if (!strstr(name, filter)) return true;
  wv_scope *s = wv_scope_open(device);
  const subject of = {row, bench_upload(s, (bench_data){rows[row].dtype, 1}, shape)};
  const bool right = is_right(s, &of);
  printf("%-54s", name);
  if (right && timed)
    print_times(device, &of);
  else
    puts(right ? " right" : " WRONG");
  wv_scope_close(s);
  return right;
}

int main(int argc, char **argv) {
  if (argc < 2 || argc > 3) {
    fputs("usage: weave-bench-operators DEVICE [TEXT | --check]\n"
          "Times the rows whose names hold TEXT; --check only checks the results, at small sizes.\n",
          stderr);
    return 2;
  }
  const bool timed = argc < 3 || strcmp(argv[2], "--check") != 0;
  if (timed)
    printf("%-54s %10s %10s %6s\n", "rival: the built-in op, or for a built-in scan a map", "time us",
           "rival us", "ratio");
  bool right = true;
  for (size_t row = 0; row < sizeof rows / sizeof *rows; row++)
    right &= run_row(argv[1], row, timed && argc > 2 ? argv[2] : "", timed);
  bench_finish_output();
  return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
