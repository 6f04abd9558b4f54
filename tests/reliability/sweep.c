/* Fails each host allocation, or each HIP call, of each program in turn. Every trial is a new process, so
 * that the paths which fill the caches fail too. */
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "backend/cpu/lapack.h"
#include "programs.h"
#include "refusals.h"
#include "tests/simulator/child.h"
#ifdef HAS_SIMULATOR
#include "hipsim.h"
#endif

static const char usage[] = "usage: sweep DEVICE memory|hip [--for-good] [--step N] [PROGRAM]\n"
                            "  --for-good  everything fails from the n-th on, until the retry\n"
                            "  --step N    only every N-th point\n";

/* A child's exit code. A sanitizer that ends it gives another. */
typedef enum { BROKEN = 1, NOT_REACHED = 40, ABSORBED, RECOVERED, OUTCOME_END } outcome;

typedef struct {
  const char *device;
  bool hip, for_good;
  long step, point;
  const program *program;
  values *expected; /* shared with the children */
} trial;

static void start_failing(const trial *t) {
  alarm(120);
  char setting[32];
  snprintf(setting, sizeof setting, "any:%ld%s", t->point, t->for_good ? "+" : "");
  if (t->hip)
    setenv("HIPSIM_FAIL", setting, 1);
  else
    start_refusing(t->point, t->for_good);
}

/* Returns the call that failed last, or NULL. */
static const char *stop_failing(const trial *t) {
  const char *call = stop_refusing() ? "an allocation" : NULL;
#ifdef HAS_SIMULATOR
  if (t->hip) call = hipsim_failed_function();
#endif
  if (t->hip) unsetenv("HIPSIM_FAIL");
  return call;
}

/* What the simulated card holds that the library has no account of. */
static int64_t hidden_modules(const char *device) {
#ifdef HAS_SIMULATOR
  return hipsim_loaded_count() - wv_stat(device, WV_STAT_KERNELS_LOADED);
#else
  return wv_stat(device, WV_STAT_KERNELS_LOADED);
#endif
}

static outcome broken(const char *what) {
  fprintf(stderr, "%s; the last error was: %s\n", what, wv_last_error());
  return BROKEN;
}

static bool is_the_planted_error(const trial *t, wv_status status) {
  if (t->hip) return status == WV_ERR_DEVICE && fnmatch("*hip* failed*", wv_last_error(), 0) == 0;
  return status == WV_ERR_MEMORY && fnmatch("*out of *memory*", wv_last_error(), 0) == 0;
}

/* A graph that was built is evaluated again, for its state may be overwritten by now. */
static outcome fail_and_retry(const trial *t, wv_array *x, wv_array **state, wv_array **result) {
  values got;
  start_failing(t);
  wv_status status = build_program(t->program, t->device, x, *state, result);
  const bool built = status == WV_OK;
  if (built) {
    wv_assign(state, NULL);
    status = read_values(*result, &got);
  }
  const bool reached = stop_failing(t) != NULL;
  if (status != WV_OK) {
    if (!reached || !is_the_planted_error(t, status)) return broken(wv_status_name(status));
    if (!built) {
      wv_release(*result);
      if (build_program(t->program, t->device, x, *state, result) != WV_OK)
        return broken("the second build failed");
    }
    if (read_values(*result, &got) != WV_OK) return broken("the second evaluation failed");
  }
  if (!same_values(&got, t->expected)) return broken("the values are wrong");
  if (!is_input(x)) return broken("the input is damaged");
  return !reached ? NOT_REACHED : status == WV_OK ? ABSORBED : RECOVERED;
}

static int run_trial(const void *argument) {
  const trial *t = argument;
  wv_array *x = new_input(t->device), *state = new_input(t->device), *result = NULL;
  const outcome end = fail_and_retry(t, x, &state, &result);
  wv_release(result);
  wv_release(state);
  wv_release(x);
  if (!is_idle(t->device) || !is_idle("cpu")) return broken("arrays or memory leaked");
  if (!t->for_good && hidden_modules(t->device)) return broken("a module leaked");
  return end;
}

/* The device is opened, and its first array made, while allocations fail. */
static int run_first_use(const void *argument) {
  const trial *t = argument;
  start_failing(t);
  wv_array *x = new_input(t->device);
  const bool reached = stop_failing(t) != NULL, failed = wv_status_of(x) != WV_OK;
  if (failed && !is_the_planted_error(t, wv_eval(&x, 1))) return broken("not the planted error");
  wv_release(x);
  if (!program_gives(t->program, t->device, t->expected)) return BROKEN;
  return !reached ? NOT_REACHED : failed ? RECOVERED : ABSORBED;
}

static int run_undisturbed(const void *argument) {
  const trial *t = argument;
  return run_program(t->program, t->device, t->expected) == WV_OK ? NOT_REACHED
                                                                  : broken("it fails by itself");
}

static outcome in_child(int (*body)(const void *), const trial *t) {
  const child_result result = run_in_child(body, t);
  if (result.exit_code >= NOT_REACHED && result.exit_code < OUTCOME_END && !*result.output)
    return result.exit_code;
  printf("FAILED: %s, point %ld: exit code %d, signal %d: %s\n", t->program->name, t->point, result.exit_code,
         result.signal, result.output);
  return BROKEN;
}

static bool sweep(const char *name, int (*body)(const void *), trial t) {
  int counts[OUTCOME_END] = {0};
  if (in_child(run_undisturbed, &t) == BROKEN) return false;
  /* Programs share their first steps, so each starts at another point. */
  for (t.point = 1 + (t.program - programs) % t.step; !counts[NOT_REACHED] && counts[BROKEN] < 3;
       t.point += t.step)
    counts[in_child(body, &t)]++;
  printf("%-16s %3d failures gave an error, %3d did no harm\n", name, counts[RECOVERED], counts[ABSORBED]);
  return !counts[BROKEN] && (counts[RECOVERED] > 0 || t.step > 1);
}

int main(int argc, char **argv) {
  trial t = {.step = 1, .program = programs};
  const char *only = NULL;
  for (int i = 3; i < argc; i++) {
    if (strcmp(argv[i], "--for-good") == 0)
      t.for_good = true;
    else if (strcmp(argv[i], "--step") == 0 && i + 1 < argc)
      t.step = strtol(argv[++i], NULL, 10);
    else
      only = argv[i];
  }
  if (argc < 3 || t.step < 1) return fputs(usage, stderr), 2;
  t.device = argv[1];
  t.hip = strcmp(argv[2], "hip") == 0;
  t.expected = mmap(NULL, sizeof(values), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (t.expected == MAP_FAILED) return 1;

  /* Fortran's runtime exits if an allocation fails as it loads. linalg.loading shows that Weave first checks
   * for room. */
  const wvi_lapack *lapack;
  if (wvi_lapack_find(&lapack) != WV_OK) printf("skipped large matrices: %s\n", wv_last_error());
  int failures = !t.hip && !only && !sweep("first use", run_first_use, t), swept = 0;
  for (; t.program < programs + program_count; t.program++) {
    if (only && strcmp(only, t.program->name) != 0) continue;
    failures += !sweep(t.program->name, run_trial, t);
    swept++;
  }
  return failures || !swept;
}
