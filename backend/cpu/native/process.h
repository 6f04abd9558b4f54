/* Runs a program so that the host does not notice: it gets no SIGCHLD, wait finds no child, none of its
 * descriptors is held open, and no file is made. Nothing that the program starts outlives the call or the
 * host.
 */
#ifndef WEAVE_CPU_NATIVE_PROCESS_H
#define WEAVE_CPU_NATIVE_PROCESS_H

#include <stdatomic.h>

#include "backend/codegen/cache.h"
#include "base/error.h"

/* The file that the program should write its result to. */
#define WVI_PROCESS_OUTPUT "/proc/self/fd/3"

typedef struct {
  char *const *arguments; /* the first is the program's path */
  char *const *environment;
  const char *input;
  int milliseconds;        /* after which it is killed, */
  const atomic_bool *stop; /* or as soon as this is set */
} wvi_command;

/* The calling thread takes no signals meanwhile. A failure's message has the start of what the program
 * printed, and `*out_hung` says whether it ran out of time. */
WVI_CHECKED wv_status wvi_run_command(const wvi_command *command, wvi_code *out_result, bool *out_hung);

#endif
