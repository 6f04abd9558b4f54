/* Which intermediates to store beside the results, for the sake of later evaluations. */
#include <stdlib.h>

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

void wvi_pass_over_old_steps(wvi_planner *p) {
  if (p->graph.read_later <= NEWEST_KEPT) return;
  /* All values up to this size together take no more than the newest large ones. */
  int64_t small = WVI_FEW_ELEMENTS;
  for (const wvi_listed *listed = p->nodes.at; listed < p->nodes.at + p->nodes.count; listed++) {
    const bool is_in_memory = listed->facts & (WVI_STORED | WVI_WANTED);
    if (is_in_memory && listed->node->size / p->graph.read_later * NEWEST_KEPT > small)
      small = listed->node->size / p->graph.read_later * NEWEST_KEPT;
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
        p->graph.has_passed_over = true;
        listed->is_passed_over = true;
      }
    }
    for (int i = 0; listed->facts & WVI_READS_INPUTS && i < node->input_count; i++) {
      wvi_listed *input = &p->nodes.at[node->inputs[i]->place];
      if (ahead > input->kept_ahead) input->kept_ahead = (uint8_t)ahead;
    }
  }
}
