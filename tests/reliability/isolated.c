#include "isolated.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/simulator/child.h"

enum { PATIENCE_SECONDS = 600, NOBODY = 65534 };

static int run_function(const void *function) {
  setenv("CMOCKA_TEST_ABORT", "1", 1);
  alarm(PATIENCE_SECONDS);
  ((void (*)(void))function)();
  return EXIT_SUCCESS;
}

void run_isolated(void **state) {
  const child_result result = run_in_child(run_function, *state);
  if (result.exit_code == SKIPPED) skip();
  if (result.exit_code || *result.output)
    fail_msg("exit code %d, signal %d: %s", result.exit_code, result.signal, result.output);
}

pid_t start_child(void) {
  const pid_t child = fork();
  assert_true(child >= 0);
  if (child == 0) alarm(PATIENCE_SECONDS / 2);
  return child;
}

int finish_child(pid_t child) {
  int status = -1;
  assert_int_equal(waitpid(child, &status, 0), child);
  assert_int_equal(WIFSIGNALED(status) ? WTERMSIG(status) : 0, 0);
  return WEXITSTATUS(status);
}

void become_ordinary_user(void) {
  if (geteuid() == 0 && setuid(NOBODY) != 0) exit(SKIPPED);
  prctl(PR_SET_DUMPABLE, 1); /* for the leak checker */
}

values expected_of(const program *p, const char *device) {
  values expected;
  assert_ok(run_program(p, device, &expected));
  return expected;
}
