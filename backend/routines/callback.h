/* A callback: a user's function, on the CPU alone. Its inputs are dense. */
#ifndef WEAVE_ROUTINES_CALLBACK_H
#define WEAVE_ROUTINES_CALLBACK_H

#include <weave/custom.h>

#include "backend/routine.h"

typedef struct {
  wvi_params base;
  wv_host_op op;
  struct wvi_deferred_release *release;
  char name[];
} wvi_callback_params;

extern const wvi_primitive wvi_callback_primitive;
wvi_routine_function wvi_cpu_callback;

/* Tells the user's op that it will not get its result, for the reason in the thread's message, which stays.
 */
void wvi_callback_abandon(const wvi_params *params, wv_status status);

#endif
