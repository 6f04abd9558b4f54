/* The parts of weave-doctor. Each adds to the report of output.h, and says whether all went well. */
#ifndef WEAVE_TOOLS_DOCTOR_H
#define WEAVE_TOOLS_DOCTOR_H

#include "backend/rocm/gpu.h"
#include "backend/rocm/platform/library.h"
#include "tools/checks.h"
#include "tools/output.h"

/* The versions of Weave and of the system, and the variables that bear on a GPU. */
void report_system(void);

/* Every device, every GPU stack that gave none, the default device and the kernel cache. `try_cards` runs one
 * kernel on each card. */
void report_machine(bool try_cards);

/* The files of a card's compiler, as lines and as members of `object`. */
void report_compiler(json_t *object, const wvi_gpu *gpu);

/* For each GPU stack that gave no device: every path tried, and the likely fix. */
void report_missing_stacks(void);

/* The files that a search found and could not load, before the one that it took. */
void report_passed_over(const wvi_library *library);

/* Whether a card has what a kernel family needs. If not, wv_last_error says why. */
bool card_has(const wvi_gpu *gpu, wvi_family_need need);

typedef enum { PASSED, FAILED, SKIPPED } outcome;

/* Runs each check, or each quick one, and reports it. `run` leaves a message unless it passes. Returns the
 * number of failures. */
int run_checks(bool quick, outcome (*run)(const check *c, const char *device), const char *device);

/* Evaluates a check's graph, and looks at no result. */
outcome evaluate_check(const check *c, const char *device);

/* Reports a failure that ends the program, from wv_last_error. Returns false. */
bool report_failure(void);

bool selftest(const char *device, bool quick);
bool report_bandwidth(const char *device, bool quick);

/* `keep` is a folder for the sources and code objects, or NULL. */
bool compile_only(const char *target, bool quick, const char *keep);

double seconds_now(void);

#endif
