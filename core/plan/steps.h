/* Writes a group's uses as scalar steps, with every cast and rounding spelled out. */
#ifndef WEAVE_PLAN_STEPS_H
#define WEAVE_PLAN_STEPS_H

#include "core/plan/planner.h"

/* The steps have no `varies` or `stage` yet. */
typedef struct {
  int step_count, operand_count, constant_count, gather_count;
  wvi_step steps[WVI_MAX_STEPS];
  const wvi_use *operands[WVI_MAX_OPERANDS];
  wvi_constant_use constants[WVI_MAX_ARGUMENT_WORDS];
  int combiner_count;
  const wv_array *combining[WVI_MAX_STEPS / 4]; /* a node of each fold by a combiner */
} wvi_step_list;

void wvi_write_steps(wvi_planner *p, const wvi_group *g, wvi_step_list *out);

#endif
