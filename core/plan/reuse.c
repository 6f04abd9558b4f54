/* Which intermediates to store beside the results, for the sake of later evaluations. */
#include <stdlib.h>

#include "core/history.h"
#include "core/plan/planner.h"

/* Work that is done again is weighed along its longest path: 1 for an elementwise op, and this for anything
 * that needs a pass of its own. A value with so much behind it is worth caching. */
#define COSTLY 16

/* One that is larger than all that it is made from may have been left lazy for want of memory, as the
 * distances between two sets of points are. Only a chain that keeps growing is this long. */
#define VERY_COSTLY 256

/* Of the values that are computed often, in one evaluation: a loop's long past would otherwise be cached at
 * every step. What has a handle is not counted, since an eager library would hold it too. */
#define MAX_CACHED_AT_ONCE 4

/* Lazy work that reads every step of a loop would have them all stored. Only so many values in a row are, and
 * that work then computes the others again. */
#define NEWEST_KEPT 8

typedef struct {
  int cached_ahead;    /* the most values on a way to the results that are being cached */
  int64_t source_size; /* of the largest array behind it that has been in memory */
  int cost;
  bool is_reachable; /* after this evaluation */
  bool is_in_use;    /* new work reads it, or a value that will be computed from it again */
} note;

static bool is_repeated(const wvi_listed *listed) {
  return listed->node->times_computed && !(listed->facts & (WVI_STORED | WVI_IN_BODY));
}

static void weigh(const wvi_planner *p, note *notes, int32_t place, bool counts_cached) {
  const wvi_listed *listed = &p->nodes.at[place];
  const wv_array *node = listed->node;
  note *own = &notes[place];
  own->cost = 0;
  for (int i = 0; listed->facts & WVI_READS_INPUTS && i < wvi_argument_count(node); i++) {
    const int32_t input = node->inputs[i]->place;
    const bool is_kept = p->nodes.at[input].facts & WVI_WANTED;
    if (notes[input].cost > own->cost && (counts_cached || !is_kept)) own->cost = notes[input].cost;
    if (notes[input].source_size > own->source_size) own->source_size = notes[input].source_size;
  }
  const bool is_a_pass = node->kind == WVI_NODE_FOLD || node->kind == WVI_NODE_UPDATE ||
                         node->kind == WVI_NODE_ROUTINE || node->kind == WVI_NODE_OUTPUT ||
                         node->kind == WVI_NODE_COMPOSITE;
  if ((is_a_pass || listed->facts & WVI_STORED) && node->size > own->source_size)
    own->source_size = node->size;
  /* A gradient computes much of its function a second time, and fuses that. Only the third time counts. */
  if (is_repeated(listed) &&
      (node->times_computed > 1 || node->caching == WVI_DROPPED || node->was_passed_over) &&
      own->cost < VERY_COSTLY)
    own->cost += is_a_pass ? COSTLY : node->kind == WVI_NODE_MAP;
}

static bool is_worth_caching(const wvi_listed *listed, const note *own) {
  const wv_array *node = listed->node;
  const bool has_own_value =
      node->kind != WVI_NODE_VIEW && node->kind != WVI_NODE_MOVE && !node->output_count;
  return is_repeated(listed) && has_own_value && !node->unrounded && own->is_reachable &&
         !(listed->facts & WVI_WANTED) && own->cost >= (node->size > own->source_size ? VERY_COSTLY : COSTLY);
}

/* Goes back from the new work to the nearest values that are worth caching. */
static void cache_newest(wvi_planner *p, note *notes) {
  for (int32_t place = p->nodes.count - 1; place >= 0; place--) {
    wvi_listed *listed = &p->nodes.at[place];
    note *own = &notes[place];
    own->is_reachable |= listed->facts & WVI_HAS_HANDLE;
    if (own->is_in_use && own->cached_ahead < NEWEST_KEPT && is_worth_caching(listed, own))
      listed->facts |= WVI_WANTED | WVI_CACHES;
    const bool is_stored = listed->facts & WVI_WANTED;
    for (int i = 0; listed->facts & WVI_READS_INPUTS && i < listed->node->input_count; i++) {
      note *input = &notes[listed->node->inputs[i]->place];
      input->is_reachable |= own->is_reachable && !is_stored;
      const int ahead = own->cached_ahead + !!(listed->facts & WVI_CACHES);
      if (ahead > input->cached_ahead) input->cached_ahead = ahead;
      input->is_in_use |= !is_repeated(listed) || (own->is_in_use && !is_stored);
    }
  }
}

bool wvi_choose_cached(wvi_planner *p) {
  note *notes = calloc((size_t)p->nodes.count, sizeof *notes);
  if (!notes) return false;
  for (int32_t place = 0; place < p->nodes.count; place++) weigh(p, notes, place, true);
  cache_newest(p, notes);
  int without_handle = 0;
  for (int32_t place = 0; place < p->nodes.count; place++) {
    wvi_listed *listed = &p->nodes.at[place];
    weigh(p, notes, place, false);
    const bool has_handle = listed->facts & WVI_HAS_HANDLE;
    if (listed->node->times_computed >= WVI_OFTEN && (has_handle || without_handle < MAX_CACHED_AT_ONCE) &&
        is_worth_caching(listed, &notes[place])) {
      listed->facts |= WVI_WANTED | WVI_CACHES;
      without_handle += !has_handle;
    }
  }
  free(notes);
  return true;
}

void wvi_leave_old_steps(wvi_planner *p) {
  if (p->read_later <= NEWEST_KEPT) return;
  /* All values up to this size together take no more than the newest large ones. */
  int64_t small = WVI_FEW_ELEMENTS;
  for (const wvi_listed *listed = p->nodes.at; listed < p->nodes.at + p->nodes.count; listed++) {
    const bool is_in_memory = listed->facts & (WVI_STORED | WVI_WANTED);
    if (is_in_memory && listed->node->size / p->read_later * NEWEST_KEPT > small)
      small = listed->node->size / p->read_later * NEWEST_KEPT;
  }
  for (int32_t place = p->nodes.count - 1; place >= 0; place--) {
    wvi_listed *listed = &p->nodes.at[place];
    const wv_array *node = listed->node;
    int ahead = listed->kept_ahead;
    /* An eager library would keep it for the gradient too. What is wanted again and again is worth its
     * memory. */
    if (listed->facts & WVI_READ_LATER && node->size > small && node->kind != WVI_NODE_VIEW &&
        node->kind != WVI_NODE_OUTPUT && !node->feeds_gradient && node->times_computed + 1 < WVI_OFTEN) {
      if (ahead < NEWEST_KEPT) {
        ahead++;
      } else {
        const bool is_for_readers =
            wvi_updated_input(node) != WVI_NONE && !listed->is_asked_for && !wvi_is_in_slot(node);
        listed->facts &= (uint16_t) ~(WVI_READ_LATER | (is_for_readers ? WVI_WANTED | WVI_LOOSE : 0));
        p->leaves_old_steps = true;
        listed->is_passed_over = true;
      }
    }
    for (int i = 0; listed->facts & WVI_READS_INPUTS && i < node->input_count; i++) {
      wvi_listed *input = &p->nodes.at[node->inputs[i]->place];
      if (ahead > input->kept_ahead) input->kept_ahead = (uint8_t)ahead;
    }
  }
}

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
