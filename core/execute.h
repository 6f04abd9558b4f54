/* Runs a plan: gives each task its memory, queues it, and frees what it was the last to use. */
#ifndef WEAVE_CORE_EXECUTE_H
#define WEAVE_CORE_EXECUTE_H

#include "core/plan/plan.h"

/* Afterwards, and after a failure too, every slot that has a buffer holds its value. */
WVI_CHECKED wv_status wvi_execute(wvi_plan *plan);

static inline void wvi_empty_slot(wvi_slot *slot) {
  wvi_buffer_release(slot->buffer);
  slot->buffer = NULL;
}

#endif
