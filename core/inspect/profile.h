/* WEAVE_DEBUG=profile: a line on stderr for each task, with its time and its bandwidth. */
#ifndef WEAVE_INSPECT_PROFILE_H
#define WEAVE_INSPECT_PROFILE_H

#include "core/plan/plan.h"

/* The variable is read once. */
bool wvi_is_profiling(void);

/* Runs a task that has its memory, between two waits for its device, and prints its line. */
WVI_CHECKED wv_status wvi_profile(wv_status (*run)(const wvi_slot *, wvi_task *), const wvi_slot *slots,
                                  wvi_task *task);

#endif
