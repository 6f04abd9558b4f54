/* For each evaluation that has index checks in it or behind it: which results depend on which. */
#include <stdlib.h>

#include "core/plan/planner.h"

/* A node's doubt. Most nodes only pass on their inputs', and take no reference of their own. */
typedef struct {
  wvi_doubt *doubt;
  bool owned;
} node_doubt;

/* `of` holds the doubts of the nodes before it, and `own` its check's, if any. */
static bool gather(const wvi_listed *listed, const node_doubt *of, int age, node_doubt *own) {
  const wv_array *node = listed->node;
  if (listed->facts & WVI_STORED && node->doubt) *own = (node_doubt){wvi_doubt_inherit(node->doubt), true};
  /* The inputs' faults come first, since they may be the cause. */
  for (int i = listed->facts & WVI_READS_INPUTS ? node->input_count - 1 : -1; i >= 0; i--) {
    wvi_doubt *earlier = of[node->inputs[i]->entry].doubt;
    const node_doubt later = *own;
    if (!earlier || earlier == later.doubt) continue;
    *own = (node_doubt){earlier, later.doubt != NULL};
    const bool joined = !later.doubt || wvi_doubt_join(earlier, later.doubt, age, &own->doubt);
    if (later.owned) wvi_doubt_release(later.doubt);
    if (!joined) return false;
  }
  return true;
}

bool wvi_plan_doubts(const wvi_planner *p, wvi_plan *plan) {
  node_doubt *of = calloc((size_t)p->nodes.count, sizeof *of);
  bool made = of != NULL;
  for (int32_t t = 0; made && t < plan->task_count; t++) {
    wvi_task *task = &plan->tasks[t];
    for (int i = 0; made && i < task->check_count; i++) {
      wvi_check *check = &task->checks[i];
      made = wvi_doubt_create(task->device, p->nodes.at[check->source].node->detail, &check->doubt);
      of[check->source].doubt = check->doubt;
    }
  }
  int age = 0;
  for (int32_t i = 0; i < p->nodes.count; i++) {
    const int own = p->nodes.at[i].facts & WVI_STORED ? wvi_doubt_age(p->nodes.at[i].node->doubt) : 0;
    if (own > age) age = own;
  }
  for (int32_t i = 0; made && i < p->nodes.count; i++) made = gather(&p->nodes.at[i], of, age + 1, &of[i]);
  for (int32_t t = 0; made && t < plan->task_count; t++)
    if (wvi_has_effects(&plan->tasks[t]))
      plan->tasks[t].doubt = wvi_doubt_inherit(of[plan->tasks[t].source].doubt);
  for (int32_t i = 0; made && i < plan->result_count; i++)
    plan->results[i].doubt = wvi_doubt_inherit(of[plan->results[i].source].doubt);
  for (int32_t i = 0; of && i < p->nodes.count; i++)
    if (of[i].owned) wvi_doubt_release(of[i].doubt);
  free(of);
  plan->has_doubts = true;
  return made;
}

void wvi_plan_drop_doubts(wvi_plan *plan) {
  for (int32_t t = 0; t < plan->task_count; t++) {
    wvi_doubt_release(plan->tasks[t].doubt);
    plan->tasks[t].doubt = NULL;
    for (int i = 0; i < plan->tasks[t].check_count; i++) {
      wvi_doubt_release(plan->tasks[t].checks[i].doubt);
      plan->tasks[t].checks[i].doubt = NULL;
    }
  }
  for (int32_t i = 0; i < plan->result_count; i++) {
    wvi_doubt_release(plan->results[i].doubt);
    plan->results[i].doubt = NULL;
  }
  plan->has_doubts = false;
}
