/* Values that are computed again with the same bits.
 *
 * How a value is rounded depends on what it is fused with, and so on the evaluation. That is harmless, unless
 * a long recurrence is computed again beside numbers that were stored the first time. Conjugate gradients
 * then follow step lengths that belong to another trajectory, and diverge. So an evaluation that is part of
 * such a loop rounds after every op, and keeps its small folds, whose order could be another the next time.
 */
#include "core/plan/planner.h"

/* So many folds to one number, each after the last, make an iterative method. */
#define ITERATIVE 4

static bool is_fold(const wvi_listed *listed) {
  const int kind = listed->node->kind;
  return (kind == WVI_NODE_FOLD || kind == WVI_NODE_COMPOSITE) &&
         (listed->facts & (WVI_READS_INPUTS | WVI_IN_BODY)) == WVI_READS_INPUTS;
}

static bool is_part_of_loop(wvi_planner *p) {
  /* A gradient computes again what the reads before it did, and that is no loop. */
  const bool is_gradient = p->nodes.at[p->nodes.count - 1].node->training;
  bool has_older_steps = false;
  for (wvi_listed *listed = p->nodes.at; listed < p->nodes.at + p->nodes.count; listed++) {
    const wv_array *node = listed->node;
    if (listed->facts & WVI_CACHES || wvi_is_cached(node) ||
        ((node->is_left_behind || node->was_passed_over) && !node->buffer))
      return true;
    for (int i = 0; listed->facts & WVI_READS_INPUTS && i < node->input_count; i++) {
      const uint8_t before = p->nodes.at[node->inputs[i]->place].folds_behind;
      if (before > listed->folds_behind) listed->folds_behind = before;
    }
    /* Each evaluation goes on from where the last one ended. */
    if (listed->facts & WVI_READS_INPUTS && !node->in_body && node->kind != WVI_NODE_VIEW) {
      if (has_older_steps && !is_gradient && node->times_computed == 1) return true;
      has_older_steps |= node->times_computed > 1;
    }
    if (node->size == 1 && is_fold(listed) && ++listed->folds_behind == ITERATIVE) return true;
  }
  return false;
}

void wvi_make_repeatable(wvi_planner *p) {
  const bool may_be = p->graph.has_repeats || p->graph.has_cached || p->graph.scalar_folds >= ITERATIVE;
  if (!p->graph.has_passed_over && !(may_be && is_part_of_loop(p))) return;
  bool has_cut_state = false; /* which a cached value would keep whole */
  for (const wvi_listed *listed = p->nodes.at; listed < p->nodes.at + p->nodes.count; listed++)
    has_cut_state |=
        listed->node->size > WVI_FEW_ELEMENTS && listed->facts & WVI_LOOSE && listed->node->assigned;
  for (int32_t place = p->nodes.count - 1; place >= 0; place--) {
    wvi_listed *listed = &p->nodes.at[place];
    const wv_array *node = listed->node;
    const bool is_wanted = listed->facts & WVI_WANTED;
    listed->may_recur |= listed->facts & WVI_HAS_HANDLE;
    if (!(listed->facts & WVI_READS_INPUTS) || listed->facts & WVI_LOOSE || !listed->may_recur) continue;
    p->rounds_every_op = true;
    if (!is_wanted && is_fold(listed) && wvi_is_kept_fold(node)) listed->facts |= WVI_WANTED | WVI_CACHES;
    /* What later work reads is kept if it gets into memory. That work may never come, so it is only cached.
     */
    if (!is_wanted && !has_cut_state && listed->facts & WVI_READ_LATER && node->kind != WVI_NODE_VIEW &&
        node->kind != WVI_NODE_OUTPUT)
      listed->facts |= WVI_CACHES;
    for (int i = 0; i < node->input_count; i++) p->nodes.at[node->inputs[i]->place].may_recur = true;
  }
}
