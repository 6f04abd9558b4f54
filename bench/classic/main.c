/* weave-bench-classic: runs the classic kernels, and is Weave's side of classic.py. */
#include <getopt.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../host.h"
#include "../timing.h"
#include "classic.h"
#include "notation.h"

static const char usage[] =
    "usage: weave-bench-classic [OPTION...] DEVICE [KERNEL...]\n"
    "Prints each kernel's size, steps, milliseconds, launches, and peak megabytes of arrays and of the "
    "process.\n"
    "  --check        compare with plain loops at a small size, in each style, and time nothing\n"
    "  --save FOLDER  write the state to first.npz and last.npz\n"
    "  --style STYLE  guide: each step has a scope, and is evaluated once that is closed (the default)\n"
    "                 open:  each step is evaluated before its scope is closed\n"
    "                 end:   each step has a scope, and only the last is evaluated\n";

typedef struct {
  const char *name, *state;
  int size, steps;
  classic_step *step;
  classic_loops *loops;
} kernel;

static const kernel kernels[] = {
#define KERNEL(name, state, size, steps) {#name, state, size, steps, name##_step, name##_loops},
#include "kernels.def"
};

typedef enum { GUIDE, OPEN, END, STYLES } loop_style;
static const char *const style_names[STYLES] = {"guide", "open", "end"};

typedef struct {
  const char *device;
  const kernel *kernel;
  loop_style style;
  int size, steps;
  size_t count;
  wv_array *state[CLASSIC_MAX_ARRAYS];
} run;

static void require(wv_status status) {
  if (status != WV_OK) bench_fatal("%s", wv_last_error());
}

static wv_array *first_value(wv_scope *s, char letter, int n, uint64_t seed) {
  const wv_dims shape = strchr("vVsd", letter) ? WV_DIMS(n)
                        : letter == 'c'        ? WV_DIMS(n, n, n)
                                               : WV_DIMS(n, letter == 'p' ? 3 : n);
  wv_array *uniform = wv_random_uniform(s, wv_random_key(s, seed), 0, 1, shape, WV_FLOAT64);
  switch (letter) {
  case 'V':
  case 'M': return wv_zeros(s, shape, WV_FLOAT64);
  case '1': return wv_ones(s, WV_NO_DIMS, WV_FLOAT64);
  case 's': return DIV(uniform, 2 * n);
  case 'd':
    return ADD(wv_cos(s, MUL(1000, wv_outer(s, uniform, uniform))),
               MUL(2 * n, wv_eye(s, n, n, 0, WV_FLOAT64)));
  default: return uniform;
  }
}

static void clear(run *r) {
  for (size_t i = 0; i < r->count; i++) wv_assign(&r->state[i], NULL);
}

static void start(run *r) {
  clear(r);
  wv_scope *s = wv_scope_open(r->device);
  for (size_t i = 0; i < r->count; i++)
    wv_assign(&r->state[i], wv_contiguous(s, first_value(s, r->kernel->state[i], r->size, i)));
  wv_scope_close(s);
  require(wv_eval(r->state, r->count));
}

/* Takes all the steps, and returns the seconds. */
static double advance(run *r) {
  const double begin = bench_now();
  for (int k = 0; k < r->steps; k++) {
    wv_scope *s = wv_scope_open(r->device);
    wv_array *next[CLASSIC_MAX_ARRAYS];
    memcpy(next, r->state, sizeof next);
    r->kernel->step(s, next, k);
    for (size_t i = 0; i < r->count; i++) wv_assign(&r->state[i], next[i]);
    if (r->style == OPEN) require(wv_eval_async(r->state, r->count));
    wv_scope_close(s);
    if (r->style == GUIDE) require(wv_eval_async(r->state, r->count));
  }
  require(wv_eval(r->state, r->count));
  return bench_now() - begin;
}

static double *host_copy(wv_array *a) {
  double *values = bench_allocate((size_t)wv_size(a) * sizeof *values);
  require(wv_read(a, values, (size_t)wv_size(a), WV_FLOAT64));
  return values;
}

static void compare(const run *r, size_t array, const double *expected) {
  double *values = host_copy(r->state[array]);
  for (int64_t i = 0; i < wv_size(r->state[array]); i++)
    if (!(fabs(values[i] - expected[i]) <= 1e-10 * (1 + fabs(expected[i]))))
      bench_fatal("%s, style %s: element %lld of array %zu is %.17g, not %.17g", r->kernel->name,
                  style_names[r->style], (long long)i, array, values[i], expected[i]);
  free(values);
}

static void check(run *r) {
  double *expected[CLASSIC_MAX_ARRAYS] = {0};
  const size_t count = r->count;
  r->size = CLASSIC_CHECK_SIZE;
  r->steps = r->kernel->steps ? 3 : r->size;
  start(r);
  for (size_t i = 0; i < count; i++) expected[i] = host_copy(r->state[i]);
  for (int k = 0; k < r->steps; k++) r->kernel->loops(expected, r->size, k);
  for (r->style = GUIDE; r->style < STYLES; r->style++) {
    start(r);
    advance(r);
    for (size_t i = 0; i < count; i++) compare(r, i, expected[i]);
  }
  for (size_t i = 0; i < count; i++) free(expected[i]);
  printf("%-20s ok\n", r->kernel->name);
}

static void save(const run *r, const char *folder, const char *name) {
  if (!folder) return;
  char path[4096];
  if (snprintf(path, sizeof path, "%s/%s", folder, name) >= (int)sizeof path) bench_fatal("too long a path");
  wv_scope *s = wv_scope_open(r->device);
  wv_dict *file = wv_dict_new(s);
  for (size_t i = 0; i < r->count; i++) wv_dict_set(file, (char[]){(char)('0' + i), 0}, r->state[i]);
  require(wv_save_npz(file, path, false));
  wv_scope_close(s);
}

/* The most that the process has had in memory. It counts graphs, plans and cached buffers too. */
static double resident_peak(void) {
  double kibibytes = NAN;
  FILE *status = fopen("/proc/self/status", "r");
  for (char line[256]; status && fgets(line, sizeof line, status);)
    if (strncmp(line, "VmHWM:", 6) == 0) kibibytes = strtod(line + 6, NULL);
  if (status) fclose(status);
  return 1024 * kibibytes;
}

/* A small run, so that the library's own pages are not counted, as NumPy's import is not. */
static void load_code(run small) {
  small.size = CLASSIC_CHECK_SIZE;
  small.steps = 3;
  start(&small);
  advance(&small);
  clear(&small);
}

/* The median of five runs after a first. If the second takes over half a second, its time stands. */
static void measure(run *r, const char *folder) {
  load_code(*r);
  const double resident_before = resident_peak();
  start(r);
  require(wv_reset_peak(r->device));
  const int64_t launches_before = wv_stat(r->device, WV_STAT_KERNELS_RUN);
  advance(r);
  const int64_t launches = wv_stat(r->device, WV_STAT_KERNELS_RUN) - launches_before;
  const double peak = (double)wv_stat(r->device, WV_STAT_BYTES_PEAK),
               resident = resident_peak() - resident_before;
  save(r, folder, "last.npz");
  double times[5];
  size_t runs = 0;
  do {
    start(r);
    times[runs++] = advance(r);
  } while (runs < 5 && times[0] < 0.5);
  start(r);
  save(r, folder, "first.npz");
  printf("%-20s %6d %5d %10.3f %7lld %8.3f %8.3f\n", r->kernel->name, r->size, r->steps,
         1e3 * bench_median(times, runs), (long long)launches, peak / 1e6, resident / 1e6);
  fflush(stdout);
}

static const kernel *kernel_named(const char *name) {
  for (size_t i = 0; i < sizeof kernels / sizeof *kernels; i++)
    if (strcmp(kernels[i].name, name) == 0) return &kernels[i];
  bench_fatal("%s is not a kernel", name);
}

static loop_style style_named(const char *name) {
  for (loop_style style = GUIDE; style < STYLES; style++)
    if (strcmp(style_names[style], name) == 0) return style;
  bench_fatal("%s is not a style", name);
}

int main(int argc, char **argv) {
  static const struct option known[] = {
      {"check", 0, NULL, 'c'}, {"save", 1, NULL, 'o'}, {"style", 1, NULL, 's'}, {NULL, 0, NULL, 0}};
  bool checking = false;
  const char *folder = NULL;
  loop_style style = GUIDE;
  for (int option; (option = getopt_long(argc, argv, "", known, NULL)) != -1;) switch (option) {
    case 'c': checking = true; break;
    case 'o': folder = optarg; break;
    case 's': style = style_named(optarg); break;
    default: fputs(usage, stderr); return 2;
    }
  if (optind == argc) return fputs(usage, stderr), 2;
  const size_t named = (size_t)(argc - optind - 1);
  for (size_t i = 0; i < (named ? named : sizeof kernels / sizeof *kernels); i++) {
    const kernel *k = named ? kernel_named(argv[(size_t)optind + 1 + i]) : &kernels[i];
    run r = {argv[optind], k, style, k->size, k->steps ? k->steps : k->size, strlen(k->state), {0}};
    if (checking)
      check(&r);
    else
      measure(&r, folder);
    clear(&r);
  }
  bench_finish_output();
  return 0;
}
