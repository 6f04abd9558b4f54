/* Whether a kernel may write the memory that it reads. */
#ifndef WEAVE_PLAN_OVERLAP_H
#define WEAVE_PLAN_OVERLAP_H

#include "core/plan/plan.h"

/* Whether a load, were it of the store's memory, would see no element after it was written: it reads just the
 * one that is written at the same point, or only others than are written. */
bool wvi_is_undisturbed(const wvi_task *task, const wvi_step *load, const wvi_step *store);

#endif
