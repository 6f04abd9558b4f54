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
    "         --json also goes with the two options above.\n"
    "       weave-doctor --version\n";

typedef struct {
  bool help, version, selftest, compile_only, quick, json;
  const char *keep;
  const char *operand; /* the device or the target */
} command;

double seconds_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

int run_checks(bool quick, outcome (*run)(const check *c, const char *device), const char *device) {
  size_t total = 0;
  size_t done = 0;
  int failures = 0;
  for (size_t i = 0; i < check_count; i++) total += !quick || (checks[i].flags & CHECK_QUICK);
  for (const check *c = checks; c < checks + check_count; c++) {
    if (quick && !(c->flags & CHECK_QUICK)) continue;
    output_text("[%2zu/%zu] %-22s %-10s ", ++done, total, c->name, wv_dtype_name(c->dtype));
    output_checkpoint(c->name);
    const double start = seconds_now();
    const outcome result = run(c, device);
    const double ms = (seconds_now() - start) * 1e3;
    if (result == PASSED)
      output_text("ok %6.0f ms\n", ms);
    else
      output_text("%s: %s\n", result == FAILED ? "FAILED" : "skipped", wv_last_error());
    static const char *const words[] = {[PASSED] = "passed", [FAILED] = "failed", [SKIPPED] = "skipped"};
    output_append("checks", json_pack("{ss ss ss sf so}", "name", c->name, "dtype", wv_dtype_name(c->dtype),
                                      "result", words[result], "ms", ms, "reason",
                                      output_string(result == PASSED ? NULL : wv_last_error())));
    failures += result == FAILED;
  }
  return failures;
}

outcome evaluate_check(const check *c, const char *device) {
  trial t;
  const wv_status status = trial_run(&t, c, device);
  (void)wv_scope_close(t.scope);
  return status == WV_OK ? PASSED : FAILED;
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
    } else if (strcmp(word, "--version") == 0) {
      c->version = true;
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
      wvi_set_error("unknown option %s", word);
      return wv_last_error();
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
  if (c->compile_only && !(c->operand && *c->operand)) return "--compile-only needs a target";
  if (c->keep && !c->compile_only) return "--keep goes with --compile-only";
  if (!c->selftest && !c->compile_only && (c->operand || (c->quick && !c->json)))
    return "--selftest or --compile-only is missing";
  return NULL;
}

static outcome perform(const command *c) {
  report_system();
  output_checkpoint("loading the libraries");
  if (c->compile_only) return compile_only(c->operand, c->quick, c->keep) ? PASSED : FAILED;
  const bool tests = c->selftest || (c->json && wv_device_available("gpu"));
  report_machine(!tests);
  if (!tests) return SKIPPED;
  const char *preferred = c->operand ? c->operand : getenv("WEAVE_DEVICE");
  return selftest(c->operand || (preferred && *preferred) ? preferred : "gpu", c->quick) ? PASSED : FAILED;
}

int main(int argc, char **argv) {
  command c = {0};
  const char *mistake = argc > 0 ? parse(argv + 1, &c) : NULL;
  if (!mistake && !c.help) mistake = find_conflict(&c);
  if (mistake) {
    (void)fprintf(stderr, "weave-doctor: %s\n%s", mistake, usage);
    return EXIT_USAGE;
  }
  outcome result = SKIPPED;
  if (c.help) {
    output_text("%s", usage);
  } else if (c.version) {
    output_text("Weave %s\n", wv_version());
  } else {
    if (c.json) output_choose_json();
    result = perform(&c);
    output_set("passed", result == SKIPPED ? json_null() : json_boolean(result == PASSED));
  }
  return output_finish() && result != FAILED ? EXIT_SUCCESS : EXIT_FAILURE;
}
