/* A copy of the graph's edges. The graph itself may lose them at any time, when another thread stores a node
 * or closes a scope. */
#ifndef WEAVE_TRANSFORMS_TAPE_H
#define WEAVE_TRANSFORMS_TAPE_H

#include "base/list.h"
#include "core/array.h"

typedef struct {
  wv_array *node;     /* with a reference */
  int32_t first_edge; /* its inputs' places are the edges from here on */
  uint8_t input_count;
  bool varies;  /* it is a wrt, or depends on one */
  bool in_step; /* the outputs lead to it without going back through an earlier step of training */
  bool severed; /* it has been cut from a past that has a wrt in it */
  bool is_stored, is_overwritten; /* as it was recorded */
} wvi_record;

typedef struct {
  WVI_LIST(wvi_record) records; /* inputs first */
  WVI_LIST(int32_t) edges;      /* the places of the outputs, of the wrts or WVI_NONE, and of the inputs */
} wvi_tape;

/* How far back a tape goes. */
typedef enum {
  WVI_TO_EARLIER_STEPS, /* not into an earlier step of training, unless only that leads to some wrt */
  WVI_TO_EACH_WRT,      /* nor from one wrt to another */
  WVI_THROUGH_ALL       /* and a cut counts even where no gradient would cross it */
} wvi_tape_reach;

/* Sound arrays. */
typedef struct {
  wv_array *const *outputs;
  size_t output_count;
  wv_array *const *wrt;
  size_t count;
  bool stops_at_wrt; /* there are few, and none depends on another */
  uint64_t since;    /* it also stops at nodes with a lower serial */
  wvi_tape_reach reach;
} wvi_tape_ends;

/* For a few wrts that have just been made, in this order, and of which none depends on another. The tape then
 * has only what was made since, however long the past is. */
static inline wvi_tape_ends wvi_ends_of_new(wv_array *const *outputs, size_t output_count,
                                            wv_array *const *wrt, size_t count) {
  return (wvi_tape_ends){
      outputs, output_count, wrt, count, true, count ? wrt[0]->serial : 0, WVI_TO_EARLIER_STEPS};
}

static inline int32_t wvi_input_place(const wvi_tape *tape, const wvi_record *record, int which) {
  return tape->edges.at[record->first_edge + which];
}

/* Records everything behind the outputs on a zeroed tape. False if the host is out of memory; the tape must
 * be freed either way. */
WVI_CHECKED bool wvi_tape_record(wvi_tape *tape, const wvi_tape_ends *ends);

/* The places of the records that vary, in the order in which their nodes were made, and then WVI_NONE. A
 * graph that is built from these keeps that order, which updates and checkpoints rely on. The caller frees
 * the list; it is NULL if the host is out of memory. */
int32_t *wvi_varying_in_order(const wvi_tape *tape);

/* Whether a node that has been cut from its inputs was made from an array. */
bool wvi_was_made_from(const wv_array *cut, wv_array *ancestor);

void wvi_tape_free(wvi_tape *tape);

#endif
