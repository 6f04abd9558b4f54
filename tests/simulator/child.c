#include "child.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

child_result run_in_child(int (*body)(const void *argument), const void *argument) {
  FILE *errors = tmpfile();
  fflush(NULL);
  pid_t child = errors ? fork() : -1;
  if (child < 0) abort();
  if (child == 0) {
    dup2(fileno(errors), STDERR_FILENO);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    /* cmocka would catch these, and go on to the next test in the child. */
    static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE};
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) signal(faults[i], SIG_DFL);
    exit(body(argument));
  }
  int status;
  if (waitpid(child, &status, 0) != child) abort();
  child_result result = {.exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : -1,
                         .signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0};
  if (pread(fileno(errors), result.output, sizeof result.output - 1, 0) < 0) abort();
  fclose(errors);
  return result;
}
