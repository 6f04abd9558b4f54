#include "core/transforms/tape.h"

#include <stdlib.h>

#include "core/history.h"
#include "core/lineage.h"
#include "core/lock.h"

typedef struct {
  wvi_tape *tape;
  WVI_LIST(wv_array *) path;
  const wvi_tape_ends *ends;
  bool blocked;
} walk;

/* A node's note may be left from a plan, so it counts only if it leads back to the node. */
static int32_t place_of(const wvi_tape *tape, const wv_array *node) {
  const bool listed = node->place < tape->records.count && tape->records.at[node->place].node == node;
  return listed ? node->place : WVI_NONE;
}

static bool list(wvi_tape *tape, wv_array *node, wv_array *const *inputs, int count) {
  if (!WVI_RESERVE(tape->records, 1) || !WVI_RESERVE(tape->edges, count)) return false;
  node->place = tape->records.count++;
  tape->records.at[node->place] = (wvi_record){.node = node,
                                               .first_edge = tape->edges.count,
                                               .input_count = (uint8_t)count,
                                               .is_stored = node->buffer != NULL,
                                               .is_overwritten = node->is_overwritten};
  for (int i = 0; i < count; i++) tape->edges.at[tape->edges.count++] = inputs[i]->place;
  return true;
}

static bool is_end(const wvi_tape_ends *ends, const wv_array *node) {
  for (size_t i = 0; ends->stops_at_wrt && i < ends->count; i++)
    if (ends->wrt[i] == node) return true;
  return node->serial < ends->since;
}

static bool list_from(walk *w, wv_array *node) {
  for (;;) {
    /* An evaluation that is about to cut this node loose may be overwriting its inputs. */
    if (node->busy) return w->blocked = true;
    wv_array *const *inputs = node->inputs, *next = NULL;
    const int count = is_end(w->ends, node) ? 0 : wvi_argument_count(node);
    for (int i = 0; i < count && !next; i++)
      if (place_of(w->tape, inputs[i]) == WVI_NONE) next = inputs[i];
    if (next) {
      if (!WVI_RESERVE(w->path, 1)) return false;
      w->path.at[w->path.count++] = node;
      node = next;
      continue;
    }
    if (!list(w->tape, node, inputs, count)) return false;
    if (!w->path.count) return true;
    node = w->path.at[--w->path.count];
  }
}

/* While it waits for an evaluation, the graph may change, so it starts again afterwards. */
static bool list_all(walk *w) {
  const wvi_tape_ends *ends = w->ends;
  do {
    if (w->blocked) wvi_await_evaluation();
    w->blocked = false;
    w->tape->records.count = w->path.count = 0;
    w->tape->edges.count = (int32_t)(ends->output_count + ends->count);
    for (size_t i = 0; i < ends->output_count && !w->blocked; i++)
      if (place_of(w->tape, ends->outputs[i]) == WVI_NONE && !list_from(w, ends->outputs[i])) return false;
  } while (w->blocked);
  return true;
}

static void mark_dependants(wvi_tape *tape) {
  for (int32_t at = 0; at < tape->records.count; at++) {
    wvi_record *record = &tape->records.at[at];
    for (int i = 0; i < record->input_count; i++)
      record->varies |= tape->records.at[tape->edges.at[record->first_edge + i]].varies;
  }
}

/* A weight, or an optimiser's state, that an earlier step of training has handed on in a slot. */
static bool is_trained_state(const wv_array *a) { return a->training && a->assigned && !wvi_keeps_inputs(a); }

/* Whether the outputs lead to every wrt without going back through such a step. Then a gradient does not
 * either, whether the step has been computed or not. */
static bool stays_in_its_step(wvi_tape *tape, const wvi_tape_ends *ends) {
  const int32_t *edges = tape->edges.at;
  for (size_t i = 0; i < ends->output_count; i++) tape->records.at[edges[i]].in_step = true;
  for (int32_t at = tape->records.count - 1; at >= 0; at--) {
    const wvi_record *record = &tape->records.at[at];
    if (!record->in_step || is_trained_state(record->node)) continue;
    for (int i = 0; i < record->input_count; i++)
      tape->records.at[edges[record->first_edge + i]].in_step = true;
  }
  for (size_t i = ends->output_count; i < ends->output_count + ends->count; i++)
    if (edges[i] == WVI_NONE || !tape->records.at[edges[i]].in_step) return false;
  return true;
}

/* A lineage tells only of the ways that a gradient can take. Once anything that was made from a wrt has been
 * cut, any newer array that has lost its past may have come from it in another. */
static bool may_descend(const wv_array *a, const wvi_tape_ends *ends) {
  for (size_t i = 0; ends->reach == WVI_THROUGH_ALL && a->kind > WVI_NODE_RANGE && a->size && i < ends->count;
       i++)
    if (ends->wrt[i]->precedes_cut && a->serial > ends->wrt[i]->serial) return true;
  return false;
}

/* While the records of the wrts are the only ones that vary. */
static void find_cuts(wvi_tape *tape, const wvi_tape_ends *ends) {
  const bool in_step = ends->reach != WVI_THROUGH_ALL && stays_in_its_step(tape, ends);
  const bool stops_at_wrt = ends->stops_at_wrt || ends->reach == WVI_TO_EACH_WRT;
  wvi_lineage_look_for(ends->wrt, ends->count);
  for (wvi_record *record = tape->records.at; record < tape->records.at + tape->records.count; record++) {
    if ((record->varies && stops_at_wrt) || (in_step && is_trained_state(record->node))) {
      record->input_count = 0;
    } else if (!record->input_count &&
               (wvi_lineage_descends(record->node) || may_descend(record->node, ends))) {
      record->varies = record->severed = true;
    }
  }
}

bool wvi_was_made_from(const wv_array *cut, wv_array *ancestor) {
  wvi_lock();
  wvi_lineage_look_for(&ancestor, 1);
  const bool descends = wvi_lineage_descends(cut);
  wvi_unlock();
  return descends;
}

bool wvi_tape_record(wvi_tape *tape, const wvi_tape_ends *ends) {
  const size_t outputs = ends->output_count, count = outputs + ends->count;
  if (count > INT32_MAX || !WVI_RESERVE(tape->edges, (int32_t)count)) return false;
  walk w = {.tape = tape, .ends = ends};
  wvi_lock();
  const bool listed = list_all(&w);
  if (!listed) tape->records.count = 0;
  for (int32_t at = 0; at < tape->records.count; at++) wv_retain(tape->records.at[at].node);
  for (size_t i = 0; i < count; i++) {
    const int32_t place = place_of(tape, i < outputs ? ends->outputs[i] : ends->wrt[i - outputs]);
    tape->edges.at[i] = place;
    if (i >= outputs && place != WVI_NONE) tape->records.at[place].varies = true;
  }
  if (listed) find_cuts(tape, ends);
  wvi_unlock();
  free((void *)w.path.at);
  mark_dependants(tape);
  return listed;
}

typedef struct {
  uint64_t serial;
  int32_t place;
} dated;

static int by_serial(const void *left, const void *right) {
  const dated *a = left, *b = right;
  return a->serial != b->serial ? (a->serial > b->serial) - (a->serial < b->serial) : a->place - b->place;
}

int32_t *wvi_varying_in_order(const wvi_tape *tape) {
  dated *list = malloc(((size_t)tape->records.count + 1) * sizeof *list);
  int32_t *places = list ? malloc(((size_t)tape->records.count + 1) * sizeof *places) : NULL;
  size_t count = 0;
  for (int32_t at = 0; places && at < tape->records.count; at++)
    if (tape->records.at[at].varies) list[count++] = (dated){tape->records.at[at].node->serial, at};
  if (places) {
    qsort(list, count, sizeof *list, by_serial);
    for (size_t i = 0; i < count; i++) places[i] = list[i].place;
    places[count] = WVI_NONE;
  }
  free(list);
  return places;
}

void wvi_tape_free(wvi_tape *tape) {
  while (tape->records.count) wv_release(tape->records.at[--tape->records.count].node);
  free(tape->records.at);
  free(tape->edges.at);
}
