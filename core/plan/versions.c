/* A loop that updates an array in one scope, and reads something of it in each step.
 *
 * The scope has a handle on every version, so none can simply be overwritten. But a version that nobody has
 * asked for need not be stored for good. The newest is cached, and the next takes over its memory. The old
 * one is then lazy again, and if it is ever wanted it is computed from the first. */
#include "core/plan/planner.h"

static wvi_listed *updated_by(const wvi_planner *p, const wvi_listed *listed) {
  const int input = wvi_updated_input(listed->node);
  const bool updates =
      input != WVI_NONE && (listed->facts & (WVI_READS_INPUTS | WVI_IN_BODY)) == WVI_READS_INPUTS;
  return updates ? &p->nodes.at[listed->node->inputs[input]->place] : NULL;
}

/* What keeps being computed again is the start of many branches, and stays. */
static bool can_give_way(const wvi_listed *listed) {
  const wv_array *node = listed->node;
  return listed->facts & WVI_OWNS_BUFFER && wvi_is_cached(node) && !wvi_is_in_slot(node) &&
         node->times_computed < WVI_OFTEN;
}

static bool is_held(const wvi_listed *listed) {
  return (listed->facts & (WVI_STORED | WVI_HAS_HANDLE)) == (WVI_STORED | WVI_HAS_HANDLE);
}

/* `last` ends a chain of updates, of which no other is stored. */
static void hand_on(wvi_planner *p, wvi_listed *last) {
  wvi_listed *first = &p->nodes.at[last->first_version];
  const bool takes_over = can_give_way(first);
  if (!(last->facts & WVI_WANTED)) {
    if (!(last->facts & WVI_HAS_HANDLE) || !(takes_over || last->repeats_versions)) return;
    last->facts |= WVI_WANTED | WVI_CACHES;
  } else if (!last->is_asked_for && (last->node->scopes || !wvi_is_in_slot(last->node)) &&
             (takes_over || is_held(first))) {
    last->facts &= (uint16_t)~WVI_LOOSE;
    last->facts |= WVI_CACHES;
  }
  if (!takes_over) return;
  first->facts |= WVI_EXPENDABLE;
  first->is_superseded = true;
}

static bool is_cached_version(const wvi_listed *listed) {
  return (listed->facts & WVI_CACHES || wvi_is_cached(listed->node)) &&
         wvi_updated_input(listed->node) != WVI_NONE;
}

/* A small result that later work reads would need the version again, perhaps after that has given way. */
static void keep_small_results(wvi_planner *p) {
  for (const wvi_listed *listed = p->nodes.at + p->nodes.count;
       p->graph.has_repeats && listed-- > p->nodes.at;) {
    const wv_array *node = listed->node;
    const bool is_new = node->kind == WVI_NODE_VIEW ? listed->has_new_reader : !node->times_computed;
    for (int i = 0; is_new && listed->facts & WVI_READS_INPUTS && i < node->input_count; i++)
      p->nodes.at[node->inputs[i]->place].has_new_reader = true;
  }
  for (wvi_listed *listed = p->nodes.at; listed < p->nodes.at + p->nodes.count; listed++) {
    const wv_array *node = listed->node;
    if (is_cached_version(listed)) listed->cached_version = 1 + node->place;
    if (listed->facts & WVI_WANTED || !(listed->facts & WVI_READS_INPUTS)) continue;
    for (int i = 0; !listed->cached_version && i < node->input_count; i++)
      listed->cached_version = p->nodes.at[node->inputs[i]->place].cached_version;
    const bool is_carried = node->times_computed ? listed->has_new_reader : listed->facts & WVI_READ_LATER;
    if (!listed->cached_version || !is_carried || node->output_count || node->kind == WVI_NODE_VIEW ||
        !wvi_is_small_part(node, p->nodes.at[listed->cached_version - 1].node))
      continue;
    listed->facts |= WVI_WANTED | WVI_CACHES;
    listed->cached_version = 0;
  }
}

void wvi_cache_newest_versions(wvi_planner *p) {
  wvi_listed *const end = p->nodes.at + p->nodes.count;
  for (wvi_listed *listed = p->nodes.at; listed < end; listed++) {
    wvi_listed *before = updated_by(p, listed);
    if (!before) continue;
    before->is_replaced = true;
    const bool goes_on = updated_by(p, before) && !(before->facts & WVI_WANTED);
    const int times = before->node->times_computed;
    listed->first_version = goes_on ? before->first_version : before->node->place;
    listed->repeats_versions = goes_on && (before->repeats_versions || (times && times < WVI_OFTEN));
  }
  bool has_cached = false;
  for (wvi_listed *listed = p->nodes.at; listed < end; listed++) {
    if (wvi_updated_input(listed->node) == WVI_NONE) continue;
    if (updated_by(p, listed) && (!listed->is_replaced || listed->facts & WVI_WANTED)) hand_on(p, listed);
    has_cached |= is_cached_version(listed);
  }
  p->graph.has_cached |= has_cached;
  if (has_cached) keep_small_results(p);
}
