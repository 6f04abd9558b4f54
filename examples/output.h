/* Makes lost output a failure. stdio holds text back, so a full disk may show only at the end. */
#ifndef WEAVE_EXAMPLES_OUTPUT_H
#define WEAVE_EXAMPLES_OUTPUT_H

#include <errno.h>
#include <stdio.h>
#include <string.h>

/* What main returns: `status`, or 1 if the program went well but not all of its output was written. */
static inline int finish_output(const char *program, int status) {
  const char *reason = fflush(stdout) != 0 ? strerror(errno) : ferror(stdout) ? "some of it is lost" : NULL;
  if (!reason || status != 0) return status;
  fprintf(stderr, "%s: cannot write the output: %s\n", program, reason);
  return 1;
}

#endif
