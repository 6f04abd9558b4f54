/* The first pass: the nodes of an evaluation, inputs first, and what is known of each beyond the graph. */
#include "core/history.h"
#include "core/plan/planner.h"

/* In nodes: more than a step of most loops has. */
#define MUCH_LATER 256

/* A node's note may be left from another plan, so it counts only if it leads back to the node. */
static bool is_listed(const wvi_planner *p, const wv_array *node) {
  return node->place < p->nodes.count && p->nodes.at[node->place].node == node;
}

static void note_traits(wvi_graph_traits *graph, const wv_array *node, bool is_computed) {
  if (!is_computed && !wvi_is_cached(node)) return;
  if (wvi_updated_input(node) != WVI_NONE) graph->has_updates = true;
  if (!is_computed) graph->has_cached = true;
  if (!is_computed || node->in_body) return;
  if (node->times_computed) graph->has_repeats = true;
  if (wvi_has_role(node, WVI_BARRIER)) graph->has_barriers = true;
  if (node->size == 1 && wvi_is_kept_fold(node)) graph->scalar_folds++;
  if (node->serial > graph->newest_serial)
    graph->newest_serial = node->serial;
  else if (node->serial + MUCH_LATER < graph->newest_serial && !node->training)
    graph->stragglers++;
}

static bool list(wvi_planner *p, wv_array *node, bool goes_on) {
  if (!WVI_RESERVE(p->nodes, 1)) return false;
  node->place = p->nodes.count++;
  p->nodes.at[node->place] = (wvi_listed){
      .node = node, .facts = (goes_on ? WVI_READS_INPUTS : 0) | (node->in_body ? WVI_IN_BODY : 0)};
  p->nodes.at[node->place].is_first_of_body =
      node->in_body && (!node->place || !(p->nodes.at[node->place - 1].facts & WVI_IN_BODY));
  note_traits(&p->graph, node, goes_on);
  for (int i = 0; goes_on && i < node->input_count; i++) p->nodes.at[node->inputs[i]->place].edges++;
  return true;
}

/* Lists the readers that a listed node knows of. The planner's reference to each counts as an edge. */
static bool list_readers(wvi_planner *p, const wv_array *node) {
  const int32_t first = p->readers.count;
  if (p->nodes.at[node->place].has_listed_readers) return true;
  p->nodes.at[node->place].has_listed_readers = true;
  if (!wvi_find_readers(node, &p->readers)) return false;
  for (int32_t i = p->readers.count - 1; i >= first; i--) {
    wv_array *reader = p->readers.at[i];
    if (reader->busy) return p->blocked = true;
    /* An empty view needs no values, so its reference is no handle. */
    p->nodes.at[node->place].edges += reader->kind == WVI_NODE_VIEW && !reader->size;
    if (reader->buffer || !reader->size) continue;
    if (!is_listed(p, reader) && !list(p, reader, true)) return false;
    p->nodes.at[reader->place].edges++;
    p->nodes.at[reader->place].is_found = true;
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
    const int updated = goes_on ? wvi_updated_input(node) : WVI_NONE;
    if (updated != WVI_NONE && !list_readers(p, node->inputs[updated])) return false;
    if (!(node->is_known && is_listed(p, node)) && !list(p, node, goes_on)) return false;
    if (node->output_count && !list_readers(p, node)) return false;
    if (!p->path.count || p->blocked) return true;
    node = p->path.at[--p->path.count];
  }
}

/* If such a view shared the state's memory, it would hold all of that, and the next update would need a copy.
 */
static bool is_small_part_of_state(const wv_array *view) {
  for (const wv_array *a = view; a->kind == WVI_NODE_VIEW && !a->buffer; a = a->inputs[0])
    if (wvi_is_state(a->inputs[0]) && wvi_is_small_part(view, a->inputs[0])) return true;
  return false;
}

/* Other threads change these counts at any time, so each is read once, here. */
static void note_facts(wvi_listed *listed) {
  const wv_array *node = listed->node;
  if (node->in_body) return;
  const wvi_buffer *buffer = node->buffer;
  const uint64_t references = node->references;
  if (wvi_all_references(references) > listed->edges) listed->facts |= WVI_HAS_HANDLE;
  if (buffer) {
    listed->facts |= WVI_STORED | (buffer->references == 1 && !buffer->lender ? WVI_OWNS_BUFFER : 0) |
                     (node->input_count ? 0 : WVI_HAS_NO_PAST);
    return;
  }
  /* Readers that an earlier evaluation fused are still lazy. For their sake a loop would keep every version.
   */
  const bool is_old_version = node->times_computed && wvi_updated_input(node) != WVI_NONE;
  if (wvi_lazy_references(references) > listed->edges - listed->is_found && !is_old_version)
    listed->facts |= WVI_READ_LATER;
  /* An output that this evaluation does not read would otherwise cost another run of its routine. */
  if (node->kind == WVI_NODE_OUTPUT && listed->edges == 1) listed->facts |= WVI_READ_LATER;
  const bool runs_once = node->kind == WVI_NODE_ROUTINE && wvi_descriptor_of(node)->abandon;
  /* An update always gets into memory. Knowing that it will be stored lets it overwrite its array. */
  const bool is_kept = listed->facts & WVI_READ_LATER && wvi_updated_input(node) != WVI_NONE;
  if (wvi_is_in_slot(node) || runs_once || is_kept) listed->facts |= WVI_WANTED;
  if (listed->facts & WVI_WANTED && !wvi_keeps_inputs(node)) listed->facts |= WVI_LOOSE;
  if (listed->facts & WVI_WANTED && is_small_part_of_state(node)) listed->facts |= WVI_COPIES_OUT;
}

bool wvi_plan_order(wvi_planner *p, wv_array *const *arrays, size_t count) {
  for (size_t i = 0; i < count; i++) {
    if (arrays[i]->buffer) continue;
    if (!is_listed(p, arrays[i]) && !list_from(p, arrays[i])) return false;
    if (p->blocked) return true;
    p->nodes.at[arrays[i]->place].facts |= WVI_WANTED;
    p->nodes.at[arrays[i]->place].is_asked_for = true;
  }
  if (!wvi_put_readers_first(p)) return false;
  for (int32_t i = 0; i < p->nodes.count; i++) {
    const wv_array *node = p->nodes.at[i].node;
    WVI_PREFETCH_NODE(p->nodes, i, 1);
    note_facts(&p->nodes.at[i]);
    if (p->nodes.at[i].facts & WVI_READ_LATER && node->size > WVI_FEW_ELEMENTS) p->graph.read_later++;
    if (node->pending || (node->flags & WVI_CHECKS_INDICES && !node->buffer)) p->graph.has_checks = true;
  }
  wvi_pass_over_old_steps(p);
  if (p->graph.has_repeats && !wvi_choose_cached(p)) return false;
  if (p->graph.has_updates) wvi_cache_newest_versions(p);
  wvi_make_repeatable(p);
  if (p->graph.has_updates) wvi_save_views_of_updated(p);
  return true;
}
