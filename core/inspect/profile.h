/* WEAVE_DEBUG=profile: a line on stderr for each task, with its time and its bandwidth. */
#ifndef WEAVE_INSPECT_PROFILE_H
#define WEAVE_INSPECT_PROFILE_H

#include "core/plan/plan.h"

/* The variable is read once. */
bool wvi_is_profiling(void);

/* Tasks that have their memory and may share a launch. Running it lowers the count to those that did. */
typedef struct {
  const wvi_slot *slots;
  wvi_task *const *tasks;
  int count;
} wvi_task_batch;

/* Runs a batch between two waits for its device, and prints its line. */
WVI_CHECKED wv_status wvi_profile(wv_status (*run)(wvi_task_batch *), wvi_task_batch *batch);

#endif
