/* Runs part of a test in a process of its own. */
#ifndef WEAVE_TESTS_SIMULATOR_CHILD_H
#define WEAVE_TESTS_SIMULATOR_CHILD_H

typedef struct {
  int exit_code;     /* -1 if a signal ended it */
  int signal;        /* 0 if it exited */
  char output[2048]; /* the start of its stderr */
} child_result;

/* The child exits with what body returns. */
child_result run_in_child(int (*body)(const void *argument), const void *argument);

#endif
