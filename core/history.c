#include "core/history.h"

#include "base/list.h"
#include "core/lineage.h"
#include "core/lock.h"

/* A node in the past of those that are being cut. It has all that the passes ask, so that they touch few
 * nodes. */
typedef struct {
  wv_array *node;
  uint64_t descendants; /* among the members of the lineage being made */
  int32_t first_edge;   /* its inputs' places are the edges from here on */
  /* References from neither the list nor the caller: handles, and readers that may be in the past of a later
   * cut. */
  uint32_t others;
  uint32_t differentiated; /* a bit for each input that a gradient goes to */
  uint8_t input_count;     /* of those listed */
  bool has_lineage, is_cut;
  bool survives; /* it is still there after the cuts */
} ancestor;

/* A node's `offer`. */
enum { NOT_OFFERED, TO_KEEP, TO_CUT };

static WVI_LIST(wv_array *) path;
static WVI_LIST(ancestor) past; /* inputs first */
static WVI_LIST(int32_t) edges;
static WVI_LIST(wv_array *) offers;

typedef struct {
  wv_array *watcher; /* with a reference */
  const wv_array *watched;
} watch;

static WVI_LIST(watch) watches;
static wv_array *obstacle; /* the array with a handle that the last look at a past met, if any */

static bool push(wv_array *node) {
  if (!WVI_RESERVE(path, 1)) return false;
  path.at[path.count++] = node;
  return true;
}

bool wvi_passes_gradient(const wv_array *node, int input) {
  if (node->flags & WVI_STOPS_GRADIENT || input < wvi_first_differentiated(node)) return false;
  if (node->output_count) return true;
  if (!wvi_is_inexact(node->dtype)) return false;
  if (node->kind != WVI_NODE_MAP) return true;
  if (node->op == WVI_OP_WHERE) return input > 0;
  if (node->op == WVI_OP_SIGN) return wvi_is_complex(node->dtype);
  return node->op != WVI_OP_FLOOR_DIVIDE && (node->op < WVI_OP_FLOOR || node->op > WVI_OP_ROUND);
}

/* If the host is out of memory, less is adopted. A gradient then meets a cut, and says so. */
void wvi_adopt_past(wv_array *a, uint64_t scope_number) {
  (void)push(a);
  while (path.count) {
    a = path.at[--path.count];
    if (a->birth <= scope_number || (a->assigned && !wvi_keeps_inputs(a))) continue;
    a->birth = scope_number;
    a->adopted = true;
    for (int i = 0; i < wvi_argument_count(a); i++)
      if (wvi_passes_gradient(a, i)) (void)push(a->inputs[i]);
  }
  WVI_CLEAR(path);
}

static void disown(wv_array *a, uint64_t scope_number) {
  if (a->adopted && a->birth == scope_number && push(a)) a->adopted = false;
}

void wvi_disown_past(wv_array *const *owned, size_t count, uint64_t scope_number,
                     void (*found)(wv_array *stored, void *argument), void *argument) {
  for (size_t n = 0; n < count; n++) {
    disown(owned[n], scope_number);
    for (int i = 0; i < owned[n]->input_count; i++) disown(owned[n]->inputs[i], scope_number);
  }
  while (path.count) {
    wv_array *a = path.at[--path.count];
    for (int i = 0; i < a->input_count; i++) disown(a->inputs[i], scope_number);
    if (a->buffer && a->input_count && !a->scopes) found(a, argument);
  }
  WVI_CLEAR(path);
}

/* A node's note may be left from another walk, so it counts only if it leads back to the node. */
static bool is_listed(const wv_array *node) {
  return node->place < past.count && past.at[node->place].node == node;
}

static bool is_known_to_have_handle(const wv_array *node) { return node->scopes > 0 || wvi_is_in_slot(node); }

/* Whether it is a loop's step that has kept its past. Each later step would walk all that way again. */
static bool is_old_step(const wv_array *node) {
  if (node->is_left_behind) return node->input_count;
  return node->assigned && node->adopted && node->input_count && wvi_is_stored_for_good(node) && !node->offer;
}

static void mark(wv_array *node) { atomic_store_explicit(&node->precedes_cut, true, memory_order_relaxed); }

/* For a cut that needs no lineage, and so lists no past. False if the host is out of memory. */
static bool mark_past(wv_array *node) {
  for (path.count = 0;; node = path.at[--path.count]) {
    for (int i = 0; i < wvi_argument_count(node); i++) {
      if (node->inputs[i]->precedes_cut) continue;
      if (!push(node->inputs[i])) return false;
      mark(node->inputs[i]);
    }
    if (!path.count) return true;
  }
}

typedef enum { TO_LINEAGES, TO_FIRST_HANDLE } walk_end;

/* Lists a node and its past. False if the walk ended at a handle, or the host is out of memory. */
static bool list_past(wv_array *node, walk_end end) {
  for (path.count = 0;;) {
    const int count = end == TO_LINEAGES && node->lineage ? 0 : wvi_argument_count(node);
    wv_array *next = NULL;
    for (int i = count - 1; i >= 0; i--) {
      if (end == TO_FIRST_HANDLE && is_known_to_have_handle(node->inputs[i])) {
        obstacle = node->inputs[i];
        return false;
      }
      if (end == TO_FIRST_HANDLE && is_old_step(node->inputs[i])) return false;
      if (!is_listed(node->inputs[i])) next = node->inputs[i];
    }
    if (next) {
      if (!push(node)) return false;
      node = next;
      continue;
    }
    if (!past.count) edges.count = 0;
    if (!WVI_RESERVE(past, 1) || !WVI_RESERVE(edges, count)) return false;
    ancestor *a = &past.at[node->place = past.count++];
    /* Nobody can name an array by way of its lazy readers. */
    const uint32_t references =
        end == TO_FIRST_HANDLE ? wvi_handles(node) : wvi_all_references(node->references);
    const bool counts = end == TO_LINEAGES || node->buffer;
    *a = (ancestor){.node = node,
                    .first_edge = edges.count,
                    .others = references - (node->busy || node->offer),
                    .input_count = (uint8_t)count,
                    .has_lineage = node->lineage != NULL,
                    .is_cut = node->offer == TO_CUT};
    for (int i = 0; i < count; i++) {
      past.at[edges.at[edges.count++] = node->inputs[i]->place].others -= counts;
      if (end == TO_LINEAGES) mark(node->inputs[i]);
      a->differentiated |= (uint32_t)wvi_passes_gradient(node, i) << i;
    }
    if (!path.count) return true;
    node = path.at[--path.count];
  }
}

static bool past_is_unreachable(wv_array *node) {
  obstacle = NULL;
  const bool listed = list_past(node, TO_FIRST_HANDLE);
  for (int32_t i = 0; listed && !obstacle && i < past.count - 1; i++)
    if (past.at[i].others) obstacle = past.at[i].node;
  past.count = 0;
  return listed && !obstacle;
}

static bool goes_with(const wv_array *other, const wv_array *a) {
  return other->birth == a->birth && other->scopes && !other->adopted;
}

/* An obstacle of its own scope goes when it does. Any such input is one, whichever the look met first. */
static void start_watching(wv_array *a) {
  for (int i = 0; i < wvi_argument_count(a); i++)
    if (goes_with(a->inputs[i], a)) return;
  if (!obstacle || goes_with(obstacle, a) || !WVI_RESERVE(watches, 1)) return;
  watches.at[watches.count++] = (watch){wv_retain(a), obstacle};
  obstacle->is_watched = a->watches = true;
}

/* The caller has a reference of its own. */
static void stop_watching(wv_array *a) {
  int32_t at = watches.count - 1;
  while (watches.at[at].watcher != a) at--;
  watches.at[at] = watches.at[--watches.count];
  a->watches = false;
  wvi_release(a);
}

/* Goes back from a lineage's members, which lie from `first` to `last`, to the arrays that have one. */
static void find_sources(wvi_lineage *lineage, int32_t first, int32_t last) {
  for (int32_t at = last; at >= first; at--) {
    ancestor *a = &past.at[at];
    uint64_t descendants = a->descendants;
    a->descendants = 0;
    if (a->has_lineage && a->node->lineage == lineage) {
      wvi_lineage_add_source(lineage, a->node, descendants);
      descendants |= UINT64_C(1) << a->node->member;
    }
    for (int i = 0; descendants && i < a->input_count; i++) {
      const int32_t place = edges.at[a->first_edge + i];
      ancestor *input = &past.at[place];
      if (!(a->differentiated >> i & 1)) continue;
      if (input->has_lineage && input->node->lineage != lineage) {
        wvi_lineage_add_source(lineage, input->node, descendants);
        continue;
      }
      input->descendants |= descendants;
      if (place < first) first = place;
    }
  }
}

static void find_survivors(void) {
  for (int32_t at = past.count - 1; at >= 0; at--) {
    ancestor *a = &past.at[at];
    a->survives |= a->others > 0;
    for (int i = 0; a->survives && !a->is_cut && i < a->input_count; i++)
      past.at[edges.at[a->first_edge + i]].survives = true;
  }
}

/* Gives a lineage to each listed array that may be asked about, or that a gradient may find cut. Oldest
 * first. */
static void record_lineages(void) {
  find_survivors();
  for (int32_t at = 0; at < past.count;) {
    wvi_lineage *lineage = NULL;
    int32_t first = at, last = at;
    for (int members = 0; at < past.count && members < WVI_MAX_MEMBERS; at++) {
      ancestor *a = &past.at[at];
      if (a->has_lineage) {
        if (!a->others) wvi_lineage_forget(a->node);
      } else if (a->others || (a->survives && a->is_cut)) {
        if (!members++) lineage = wvi_lineage_begin(), first = at;
        wvi_lineage_add_member(lineage, a->node);
        a->has_lineage = true;
        last = at;
      }
    }
    if (!lineage || lineage == &wvi_unknown_lineage) continue;
    find_sources(lineage, first, last);
    wvi_lineage_end(lineage);
  }
}

static bool needs_lineage(const wv_array *node) {
  return node->input_count && !node->lineage && wvi_passes_gradient(node, node->input_count - 1);
}

void wvi_offer_for_cut(wv_array *a, bool must) {
  if (wvi_is_cached(a) && wvi_is_in_slot(a) && !a->scopes) a->caching = WVI_CLAIMED;
  if (a->offer || !wvi_is_stored_for_good(a)) return;
  if (a->watches) stop_watching(a);
  const bool is_cut = must || !wvi_keeps_inputs(a);
  if (WVI_RESERVE(offers, 1)) {
    offers.at[offers.count++] = a;
    a->offer = is_cut ? TO_CUT : TO_KEEP;
  } else if (is_cut) {
    if (a->input_count && !a->lineage) a->lineage = &wvi_unknown_lineage;
    wvi_array_cut(a);
  }
}

void wvi_cut_offered(void) {
  for (int32_t i = 0; i < offers.count; i++) {
    wv_array *a = offers.at[i];
    if (a->offer != TO_KEEP || !(a->scopes || a->assigned)) continue;
    if (past_is_unreachable(a))
      a->offer = TO_CUT;
    else if (a->scopes)
      start_watching(a);
  }
  bool listed = true;
  for (int32_t i = 0; i < offers.count && listed; i++) {
    wv_array *a = offers.at[i];
    if (a->offer == TO_CUT && needs_lineage(a) && !is_listed(a)) listed = list_past(a, TO_LINEAGES);
  }
  if (listed && past.count) wvi_lineage_tidy(), record_lineages();
  for (int32_t i = 0; i < offers.count; i++) {
    wv_array *a = offers.at[i];
    if (a->offer == TO_CUT && a->input_count && !a->lineage && (!listed || !mark_past(a)))
      a->lineage = &wvi_unknown_lineage;
    if (a->offer == TO_CUT) wvi_array_cut(a);
    a->offer = NOT_OFFERED;
  }
  WVI_CLEAR(path);
  WVI_CLEAR(past);
  WVI_CLEAR(edges);
  WVI_CLEAR(offers);
}

void wvi_review_watchers(const wv_array *watched) {
  wvi_lock();
  for (int32_t at = watches.count - 1; at >= 0; at--) {
    if (watches.at[at].watched != watched) continue;
    wv_array *watcher = wv_retain(watches.at[at].watcher);
    wvi_offer_for_cut(watcher, false);
    wvi_cut_offered();
    wvi_release(watcher);
  }
  wvi_unlock();
}
