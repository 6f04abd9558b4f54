/* weave-doctor: says what Weave finds on this machine, and whether it works. */
#include "tools/doctor.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { EXIT_USAGE = 2 };

static const char usage[] =
    "usage: weave-doctor\n"
    "         List the devices, and explain each GPU stack that did not load.\n"
    "       weave-doctor --selftest [--quick] [DEVICE]\n"
    "         Compare every kernel family with the CPU, and measure bandwidth.\n"
    "         DEVICE is $WEAVE_DEVICE, else the first GPU.\n"
    "       weave-doctor --compile-only TARGET [--quick] [--keep FOLDER]\n"
    "         Compile the same kernels for a target such as gfx90a or sm_90, with no card.\n"
    "         --keep writes their sources and code objects to FOLDER.\n";

typedef struct {
  bool help, selftest, compile_only, quick;
  const char *keep;
  const char *operand; /* the device or the target */
} command;

double seconds_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

int run_checks(bool quick, wv_status (*run)(const check *c, const char *device), const char *device) {
  size_t total = 0;
  size_t done = 0;
  int failures = 0;
  for (size_t i = 0; i < check_count; i++) total += !quick || (checks[i].flags & CHECK_QUICK);
  for (const check *c = checks; c < checks + check_count; c++) {
    if (quick && !(c->flags & CHECK_QUICK)) continue;
    /* The name goes out first, so that it is there to see if a faulting kernel ends the process. */
    printf("[%2zu/%zu] %-22s %-10s ", ++done, total, c->name, wv_dtype_name(c->dtype));
    (void)fflush(stdout);
    const double start = seconds_now();
    if (run(c, device) == WV_OK) {
      printf("ok %6.0f ms\n", (seconds_now() - start) * 1e3);
    } else {
      printf("FAILED: %s\n", wv_last_error());
      failures++;
    }
  }
  return failures;
}

/* Returns what is wrong with the arguments, or NULL. */
static const char *parse(char **arguments, command *c) {
  for (; *arguments; arguments++) {
    const char *word = *arguments;
    if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0) {
      c->help = true;
    } else if (strcmp(word, "--selftest") == 0) {
      c->selftest = true;
    } else if (strcmp(word, "--compile-only") == 0) {
      c->compile_only = true;
    } else if (strcmp(word, "--quick") == 0) {
      c->quick = true;
    } else if (strcmp(word, "--keep") == 0) {
      c->keep = *++arguments;
      if (!c->keep) return "--keep needs a folder";
    } else if (*word == '-') {
      return "unknown option";
    } else if (c->operand) {
      return "too many arguments";
    } else {
      c->operand = word;
    }
  }
  return NULL;
}

static const char *find_conflict(const command *c) {
  if (c->selftest && c->compile_only) return "choose one of --selftest and --compile-only";
  if (c->compile_only && !c->operand) return "--compile-only needs a target";
  if (c->keep && !c->compile_only) return "--keep goes with --compile-only";
  if (!c->selftest && !c->compile_only && (c->operand || c->quick))
    return "--selftest or --compile-only is missing";
  return NULL;
}

static bool list_devices(void) {
  for (int i = 0; i < wv_device_count(); i++) report_device(wv_device_name(i));
  report_missing_stacks();
  report_cache();
  return true;
}

static bool perform(const command *c) {
  if (c->help) return fputs(usage, stdout) != EOF;
  report_system();
  if (c->compile_only) return compile_only(c->operand, c->quick, c->keep);
  if (!c->selftest) return list_devices();
  if (c->operand) return selftest(c->operand, c->quick);
  const char *preferred = getenv("WEAVE_DEVICE");
  return selftest(preferred && *preferred ? preferred : "gpu", c->quick);
}

int main(int argc, char **argv) {
  command c = {0};
  const char *mistake = argc > 0 ? parse(argv + 1, &c) : NULL;
  if (!mistake && !c.help) mistake = find_conflict(&c);
  if (mistake) {
    (void)fprintf(stderr, "weave-doctor: %s\n%s", mistake, usage);
    return EXIT_USAGE;
  }
  return perform(&c) && fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
