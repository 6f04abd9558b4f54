/* The parts of weave-doctor. Each prints to standard output, and says whether all went well. */
#ifndef WEAVE_TOOLS_DOCTOR_H
#define WEAVE_TOOLS_DOCTOR_H

#include "tools/checks.h"

/* The versions of Weave and of the system. */
void report_system(void);
void report_device(const char *name);

/* For each GPU stack that gave no device: every path tried, and the likely fix. */
void report_missing_stacks(void);
void report_cache(void);

/* Runs each check, or each quick one, and prints a line for it. `run` leaves a message if it fails. Returns
 * the number of failures. */
int run_checks(bool quick, wv_status (*run)(const check *c, const char *device), const char *device);

bool selftest(const char *device, bool quick);
bool report_bandwidth(const char *device, bool quick);

/* `keep` is a folder for the sources and code objects, or NULL. */
bool compile_only(const char *target, bool quick, const char *keep);

double seconds_now(void);

#endif
