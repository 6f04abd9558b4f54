/* An update can overwrite its array only once everything has read that. A walk from the results may come to a
 * reader after the update, depending on nothing but the order of the results. The nodes are then put in the
 * order in which the program made them, in which an eager library would have run them. So are those of a
 * gradient with checkpoints, which must be done with one layer before it computes the next again. */
#include <stdlib.h>

#include "core/plan/planner.h"

/* Whether a node reads an array, or a view of one, that a node before it has updated. */
static bool has_late_reader(wvi_planner *p) {
  for (int32_t place = 0; place < p->nodes.count; place++) {
    wvi_listed *listed = &p->nodes.at[place];
    const wv_array *node = listed->node;
    listed->base = place;
    if (!(listed->facts & WVI_READS_INPUTS)) continue;
    for (int i = 0; i < node->input_count; i++)
      if (p->nodes.at[p->nodes.at[node->inputs[i]->place].base].is_updated) return true;
    if (node->kind == WVI_NODE_VIEW) listed->base = p->nodes.at[node->inputs[0]->place].base;
    const int updated = wvi_updated_input(node);
    if (updated != WVI_NONE) p->nodes.at[p->nodes.at[node->inputs[updated]->place].base].is_updated = true;
  }
  return false;
}

static int by_turn(const void *left, const void *right) {
  const wvi_listed *a = left, *b = right;
  return a->turn != b->turn ? (a->turn > b->turn) - (a->turn < b->turn) : a->node->place - b->node->place;
}

void wvi_put_readers_first(wvi_planner *p) {
  if (!p->has_barriers && !has_late_reader(p)) return;
  /* What is stored keeps its order, so that a loop's form does not depend on when that was made. A view comes
   * straight after its base, so that it can be saved before any update. */
  for (wvi_listed *listed = p->nodes.at; listed < p->nodes.at + p->nodes.count; listed++) {
    const wv_array *node = listed->node;
    const bool is_view = node->kind == WVI_NODE_VIEW && listed->facts & WVI_READS_INPUTS;
    listed->turn = node->buffer || node->in_body ? 0
                   : is_view                     ? p->nodes.at[node->inputs[0]->place].turn
                                                 : node->serial;
  }
  qsort(p->nodes.at, (size_t)p->nodes.count, sizeof *p->nodes.at, by_turn);
  for (int32_t place = 0; place < p->nodes.count; place++) p->nodes.at[place].node->place = place;
}
