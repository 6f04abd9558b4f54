/* The first pass: the nodes of an evaluation, inputs first, and what is known of each beyond the graph. */
#include "core/history.h"
#include "core/outputs.h"
#include "core/plan/planner.h"

/* A node's note may be left from another plan, so it counts only if it leads back to the node. */
static bool is_listed(const wvi_planner *p, const wv_array *node) {
  return node->place < p->nodes.count && p->nodes.at[node->place].node == node;
}

static bool list(wvi_planner *p, wv_array *node, bool goes_on) {
  if (!WVI_RESERVE(p->nodes, 1)) return false;
  node->place = p->nodes.count++;
  p->nodes.at[node->place] = (wvi_listed){
      .node = node, .facts = (goes_on ? WVI_READS_INPUTS : 0) | (node->in_body ? WVI_IN_BODY : 0)};
  for (int i = 0; goes_on && i < node->input_count; i++) p->nodes.at[node->inputs[i]->place].edges++;
  return true;
}

/* One run of a routine serves all its outputs, so they are listed with it. The planner's reference counts as
 * an edge. */
static bool list_outputs(wvi_planner *p, const wv_array *routine) {
  if (!WVI_RESERVE(p->siblings, routine->output_count)) return false;
  for (int i = 0; i < routine->output_count; i++) {
    wv_array *output = wvi_output_find(routine, i);
    if (!output) continue;
    p->siblings.at[p->siblings.count++] = output;
    if (output->busy) return p->blocked = true;
    if (output->buffer || !output->size) continue;
    if (!list(p, output, true)) return false;
    p->nodes.at[output->place].edges++;
  }
  return true;
}

static bool list_from(wvi_planner *p, wv_array *node) {
  for (;;) {
    if (node->busy) return p->blocked = true;
    /* A constant, an empty array, or a fold of one, needs nothing of its inputs. */
    const bool goes_on = node->input_count && !node->buffer && node->size &&
                         node->kind != WVI_NODE_CONSTANT &&
                         (node->kind != WVI_NODE_FOLD || node->inputs[0]->size);
    wv_array *next = NULL;
    for (int i = 0; goes_on && i < node->input_count && !next; i++)
      if (!is_listed(p, node->inputs[i])) next = node->inputs[i];
    if (next) {
      if (!WVI_RESERVE(p->path, 1)) return false;
      p->path.at[p->path.count++] = node;
      node = next;
      continue;
    }
    if ((node->kind != WVI_NODE_OUTPUT || !is_listed(p, node)) && !list(p, node, goes_on)) return false;
    if (node->output_count && !list_outputs(p, node)) return false;
    if (!p->path.count || p->blocked) return true;
    node = p->path.at[--p->path.count];
  }
}

/* Other threads change these counts at any time, so each is read once, here. */
static void note_facts(wvi_listed *listed) {
  const wv_array *node = listed->node;
  if (node->in_body) return;
  const wvi_buffer *buffer = node->buffer;
  const uint64_t references = node->references;
  if (wvi_all_references(references) > listed->edges) listed->facts |= WVI_HAS_HANDLE;
  if (buffer) {
    listed->facts |= WVI_STORED | (buffer->references == 1 && !buffer->lender ? WVI_OWNS_BUFFER : 0);
    return;
  }
  if (wvi_lazy_references(references) > listed->edges) listed->facts |= WVI_READ_LATER;
  /* An output that this evaluation does not read would otherwise cost another run of its routine. */
  if (node->kind == WVI_NODE_OUTPUT && listed->edges == 1) listed->facts |= WVI_READ_LATER;
  const bool runs_once = node->kind == WVI_NODE_ROUTINE && wvi_descriptor_of(node)->abandon;
  if (node->assigned & ~WVI_ONCE_ASSIGNED || runs_once) listed->facts |= WVI_WANTED;
  if (listed->facts & WVI_WANTED && !wvi_keeps_inputs(node)) listed->facts |= WVI_LOOSE;
}

bool wvi_plan_order(wvi_planner *p, wv_array *const *arrays, size_t count) {
  for (size_t i = 0; i < count; i++) {
    if (arrays[i]->buffer) continue;
    if (!is_listed(p, arrays[i]) && !list_from(p, arrays[i])) return false;
    if (p->blocked) return true;
    p->nodes.at[arrays[i]->place].facts |= WVI_WANTED;
  }
  for (int32_t i = 0; i < p->nodes.count; i++) {
    const wv_array *node = p->nodes.at[i].node;
    note_facts(&p->nodes.at[i]);
    p->has_checks |= node->pending || (node->flags & WVI_CHECKS_INDICES && !node->buffer);
  }
  return true;
}
