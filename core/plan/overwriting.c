/* What an evaluation must leave whole, and what it saves so that an update may overwrite its array. */
#include "core/history.h"
#include "core/plan/planner.h"

void wvi_keep_inputs_whole(const wvi_planner *p, const wvi_listed *listed) {
  const wv_array *node = listed->node;
  const bool is_stored = (listed->facts & (WVI_WANTED | WVI_CACHES)) == WVI_WANTED,
             is_reachable = wvi_is_reachable(listed);
  if (!(listed->facts & WVI_READS_INPUTS) || listed->facts & WVI_LOOSE ||
      !(is_reachable || listed->has_gradient))
    return;
  for (int i = 0; i < node->input_count; i++) {
    wvi_listed *input = &p->nodes.at[node->inputs[i]->place];
    /* The gradients of these only move their cotangents. */
    const bool only_moves = node->kind == WVI_NODE_VIEW || node->kind == WVI_NODE_UPDATE ||
                            (i == 0 && node->kind == WVI_NODE_ROUTINE && node->flags & WVI_FORGETS_FIRST);
    input->has_gradient = true;
    input->stays_whole |= !only_moves || (is_reachable && !is_stored);
  }
}

/* For a chain of small updates that may be computed again from a stored array. Nothing else may read the
 * whole of any link, since that might overwrite it too. */
static void consider_undoing(const wvi_planner *p, wvi_listed *last) {
  const int needed = WVI_STORED | WVI_OWNS_BUFFER | WVI_HAS_NO_PAST;
  int64_t elements = 0;
  wvi_listed *link = last;
  while (link->facts & WVI_READS_INPUTS) {
    const wv_array *node = link->node;
    if (node->kind != WVI_NODE_UPDATE || node->flags & WVI_FILLS_GAP ||
        (link != last && link->facts & WVI_WANTED))
      return;
    elements += node->inputs[0]->size;
    link = &p->nodes.at[node->inputs[1]->place];
    if (link->whole_readers != 1 || link->node->device != node->device ||
        elements > node->size / WVI_SMALL_PART)
      return;
  }
  if (link == last || (link->facts & (needed | WVI_HAS_HANDLE)) != needed || !link->stays_whole ||
      !wvi_is_dense(link->node))
    return;
  link->facts |= WVI_EXPENDABLE;
  last->ends_undo = true;
}

/* Whether a view may be wanted when its base is no longer in memory. In one long scope every view keeps its
 * handle, so only those count that have not served their purpose yet. */
static bool outlasts_base(const wvi_listed *view, const wvi_listed *base) {
  if (!(base->facts & WVI_HAS_HANDLE)) return true;
  if ((base->facts & (WVI_STORED | WVI_EXPENDABLE)) == WVI_STORED || view->node->times_computed) return false;
  return view->facts & WVI_READ_LATER || (view->is_found && view->edges == 1);
}

void wvi_save_views_of_updated(wvi_planner *p) {
  for (int32_t place = p->nodes.count - 1; place >= 0; place--) {
    wvi_listed *listed = &p->nodes.at[place];
    const wv_array *node = listed->node;
    if ((listed->facts & (WVI_READS_INPUTS | WVI_IN_BODY)) != WVI_READS_INPUTS) continue;
    const wvi_listed *base = &p->nodes.at[node->inputs[0]->place];
    if (node->kind == WVI_NODE_VIEW && wvi_is_reachable(listed) && base->is_replaced &&
        wvi_is_small_part(node, base->node) && outlasts_base(listed, base))
      listed->facts |= WVI_WANTED | (wvi_keeps_inputs(node) ? 0 : WVI_LOOSE);
    wvi_keep_inputs_whole(p, listed);
    for (int i = 0; i < node->input_count; i++) {
      wvi_listed *input = &p->nodes.at[node->inputs[i]->place];
      if (node->kind != WVI_NODE_VIEW || !wvi_is_small_part(node, input->node))
        input->whole_readers = input->whole_readers ? 2 : 1;
      else if (input->viewed <= input->node->size && (input->viewed += node->size) > input->node->size &&
               input->is_replaced)
        input->facts |= WVI_MUCH_VIEWED;
    }
  }
  for (wvi_listed *listed = p->nodes.at; listed < p->nodes.at + p->nodes.count; listed++)
    if ((listed->facts & (WVI_WANTED | WVI_CACHES)) == WVI_WANTED) consider_undoing(p, listed);
}
