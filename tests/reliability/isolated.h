/* Tests that change their process for good, each in a child of its own. The parent never calls the library.
 */
#ifndef WEAVE_TESTS_RELIABILITY_ISOLATED_H
#define WEAVE_TESTS_RELIABILITY_ISOLATED_H

#include <sys/types.h>

#include "programs.h"
#include "tests/core/checks.h"

/* The function may use cmocka's assertions, and exit(SKIPPED). It passes if its process then exits with 0 and
 * has printed nothing. One that hangs is ended by an alarm. */
#define ISOLATED(function) ((struct CMUnitTest){#function, run_isolated, NULL, NULL, (void *)function})
void run_isolated(void **state);

/* Like fork, with that alarm in the child. */
pid_t start_child(void);

/* Waits for a child, which must not end by a signal, and gives its exit code. */
int finish_child(pid_t child);

/* Gives up root's right to ignore limits and permissions, if the process has it. */
void become_ordinary_user(void);

/* The values of a program that nothing disturbs. */
values expected_of(const program *p, const char *device);

#endif
