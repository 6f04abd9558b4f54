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
    "         DEVICE is $WEAVE_DEVICE, else the most capable GPU.\n"
    "       weave-doctor --compile-only TARGET [--quick] [--keep FOLDER]\n"
    "         Compile the same kernels for a target such as gfx90a or sm_90, with no card.\n"
    "         --keep writes their sources and code objects to FOLDER.\n"
    "       weave-doctor --json [--quick]\n"
    "         The devices, and the self-test if there is a GPU, as JSON for a bug report.\n"
    "         --json also goes with the two options above.\n";

typedef struct {
  bool help, selftest, compile_only, quick, json;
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
    output_text("[%2zu/%zu] %-22s %-10s ", ++done, total, c->name, wv_dtype_name(c->dtype));
    const double start = seconds_now();
    const bool passed = run(c, device) == WV_OK;
    const double ms = (seconds_now() - start) * 1e3;
    if (passed)
      output_text("ok %6.0f ms\n", ms);
    else
      output_text("FAILED: %s\n", wv_last_error());
    output_append("checks",
                  json_pack("{ss ss sb sf so}", "name", c->name, "dtype", wv_dtype_name(c->dtype), "passed",
                            passed, "ms", ms, "error", output_string(passed ? NULL : wv_last_error())));
    failures += !passed;
  }
  return failures;
}

bool report_failure(void) {
  output_text("FAILED: %s\n", wv_last_error());
  output_set("error", output_string(wv_last_error()));
  return false;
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
    } else if (strcmp(word, "--json") == 0) {
      c->json = true;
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
  if (!c->selftest && !c->compile_only && (c->operand || (c->quick && !c->json)))
    return "--selftest or --compile-only is missing";
  return NULL;
}

static bool perform(const command *c) {
  report_system();
  if (c->compile_only) return compile_only(c->operand, c->quick, c->keep);
  report_machine();
  if (!c->selftest && !(c->json && wv_device_available("gpu"))) return true;
  const char *preferred = c->operand ? c->operand : getenv("WEAVE_DEVICE");
  return selftest(c->operand || (preferred && *preferred) ? preferred : "gpu", c->quick);
}

int main(int argc, char **argv) {
  command c = {0};
  const char *mistake = argc > 0 ? parse(argv + 1, &c) : NULL;
  if (!mistake && !c.help) mistake = find_conflict(&c);
  if (mistake) {
    (void)fprintf(stderr, "weave-doctor: %s\n%s", mistake, usage);
    return EXIT_USAGE;
  }
  if (c.help)
    output_text("%s", usage);
  else if (c.json)
    output_choose_json();
  const bool passed = c.help || perform(&c);
  output_set("passed", json_boolean(passed));
  return output_finish() && passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
