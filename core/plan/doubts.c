/* For each evaluation that has index checks in it or behind it: which results depend on which. */
#include <stdlib.h>

#include "core/plan/planner.h"

/* `of` holds the doubts of the nodes before it, and `own` its routine's, if any. */
static bool gather(const wvi_listed *listed, wvi_doubt *const *of, int age, wvi_doubt **own) {
  const wv_array *node = listed->node;
  if (listed->facts & WVI_STORED) *own = wvi_doubt_inherit(node->doubt);
  /* The inputs' faults come first, since they may be the cause. */
  for (int i = listed->facts & WVI_READS_INPUTS ? node->input_count - 1 : -1; i >= 0; i--) {
    wvi_doubt *later = *own;
    const bool joined = wvi_doubt_join(of[node->inputs[i]->entry], later, age, own);
    wvi_doubt_release(later);
    if (!joined) return false;
  }
  return true;
}

bool wvi_plan_doubts(const wvi_planner *p, wvi_plan *plan) {
  wvi_doubt **of = (wvi_doubt **)calloc((size_t)p->nodes.count, sizeof(wvi_doubt *));
  bool made = of != NULL;
  for (int32_t t = 0; made && t < plan->task_count; t++) {
    wvi_task *task = &plan->tasks[t];
    const wv_array *node = task->kind == WVI_TASK_ROUTINE ? p->nodes.at[task->source].node : NULL;
    if (!node || !(node->flags & WVI_CHECKS_INDICES)) continue;
    made = wvi_doubt_create(task->device, node->detail, &task->doubt);
    of[task->source] = wvi_doubt_inherit(task->doubt);
  }
  int age = 0;
  for (int32_t i = 0; i < p->nodes.count; i++) {
    const int own = wvi_doubt_age(p->nodes.at[i].node->doubt);
    if (own > age) age = own;
  }
  for (int32_t i = 0; made && i < p->nodes.count; i++) made = gather(&p->nodes.at[i], of, age + 1, &of[i]);
  for (int32_t t = 0; made && t < plan->task_count; t++)
    if (wvi_is_callback(&plan->tasks[t])) plan->tasks[t].doubt = wvi_doubt_inherit(of[plan->tasks[t].source]);
  for (int32_t i = 0; made && i < plan->result_count; i++)
    plan->results[i].doubt = wvi_doubt_inherit(of[plan->results[i].source]);
  for (int32_t i = 0; of && i < p->nodes.count; i++) wvi_doubt_release(of[i]);
  free((void *)of);
  plan->has_doubts = true;
  return made;
}

void wvi_plan_drop_doubts(wvi_plan *plan) {
  for (int32_t t = 0; t < plan->task_count; t++) {
    wvi_doubt_release(plan->tasks[t].doubt);
    plan->tasks[t].doubt = NULL;
  }
  for (int32_t i = 0; i < plan->result_count; i++) {
    wvi_doubt_release(plan->results[i].doubt);
    plan->results[i].doubt = NULL;
  }
  plan->has_doubts = false;
}
