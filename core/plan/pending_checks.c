/* For each evaluation that has index checks in it or behind it: which results depend on which. */
#include <stdlib.h>

#include "core/plan/planner.h"

/* A node's pending check. Most nodes only pass on their inputs', and take no reference of their own. */
typedef struct {
  wvi_pending_check *pending;
  bool owned;
} node_pending;

/* `of` holds the pending checks of the nodes before it, and `own` its check's, if any. */
static bool gather(const wvi_listed *listed, const node_pending *of, int age, node_pending *own) {
  const wv_array *node = listed->node;
  if (listed->facts & WVI_STORED && node->pending)
    *own = (node_pending){wvi_pending_inherit(node->pending), true};
  /* The inputs' faults come first, since they may be the cause. */
  for (int i = listed->facts & WVI_READS_INPUTS ? node->input_count - 1 : -1; i >= 0; i--) {
    wvi_pending_check *earlier = of[node->inputs[i]->place].pending;
    const node_pending later = *own;
    if (!earlier || earlier == later.pending) continue;
    *own = (node_pending){earlier, later.pending != NULL};
    const bool joined = !later.pending || wvi_pending_join(earlier, later.pending, age, &own->pending);
    if (later.owned) wvi_pending_release(later.pending);
    if (!joined) return false;
  }
  return true;
}

bool wvi_plan_checks(const wvi_planner *p, wvi_plan *plan) {
  node_pending *of = calloc((size_t)p->nodes.count, sizeof *of);
  bool made = of != NULL;
  for (int32_t t = 0; made && t < plan->task_count; t++) {
    wvi_task *task = &plan->tasks[t];
    for (int i = 0; made && i < task->check_count; i++) {
      wvi_check *check = &task->checks[i];
      made = wvi_pending_create(task->device, p->nodes.at[check->source].node->params, &check->pending);
      of[check->source].pending = check->pending;
    }
  }
  int age = 0;
  for (int32_t i = 0; i < p->nodes.count; i++) {
    const int own = p->nodes.at[i].facts & WVI_STORED ? wvi_pending_age(p->nodes.at[i].node->pending) : 0;
    if (own > age) age = own;
  }
  for (int32_t i = 0; made && i < p->nodes.count; i++) made = gather(&p->nodes.at[i], of, age + 1, &of[i]);
  for (int32_t t = 0; made && t < plan->task_count; t++)
    if (wvi_has_effects(&plan->tasks[t]))
      plan->tasks[t].pending = wvi_pending_inherit(of[plan->tasks[t].source].pending);
  for (int32_t i = 0; made && i < plan->result_count; i++)
    plan->results[i].pending = wvi_pending_inherit(of[plan->results[i].source].pending);
  for (int32_t i = 0; of && i < p->nodes.count; i++)
    if (of[i].owned) wvi_pending_release(of[i].pending);
  free(of);
  plan->has_pending = true;
  return made;
}

void wvi_plan_drop_checks(wvi_plan *plan) {
  for (int32_t t = 0; t < plan->task_count; t++) {
    wvi_pending_release(plan->tasks[t].pending);
    plan->tasks[t].pending = NULL;
    for (int i = 0; i < plan->tasks[t].check_count; i++) {
      wvi_pending_release(plan->tasks[t].checks[i].pending);
      plan->tasks[t].checks[i].pending = NULL;
    }
  }
  for (int32_t i = 0; i < plan->result_count; i++) {
    wvi_pending_release(plan->results[i].pending);
    plan->results[i].pending = NULL;
  }
  plan->has_pending = false;
}
