/* The readers that a node knows of, without keeping them alive. An evaluation that comes to the node may then
 * store them too, although it does not need them.
 *
 * A routine with several outputs knows those, so that one run serves them all. Its own node has no value, and
 * is never stored. Its last `output_count` inputs are constants that give the outputs' shapes and dtypes.
 * Each output is a WVI_NODE_OUTPUT that reads it, and has memory and a lifetime of its own.
 *
 * A loop's state knows its small views, so that they can be saved before an update overwrites it. */
#ifndef WEAVE_CORE_READERS_H
#define WEAVE_CORE_READERS_H

#include "base/list.h"
#include "core/array.h"

/* The constant that stands for an output. */
static inline wv_array *wvi_output_like(const wv_array *routine, int number) {
  return routine->inputs[routine->input_count - routine->output_count + number];
}

/* Saving this fraction of an array, or less, before it is updated costs much less than copying it. */
#define WVI_SMALL_PART 4

static inline bool wvi_is_small_part(const wv_array *view, const wv_array *base) {
  return view->size <= base->size / WVI_SMALL_PART;
}

/* Whether an array looks like a loop's state, which the next step replaces. */
static inline bool wvi_is_state(const wv_array *a) { return a->assigned || wvi_updated_input(a) != WVI_NONE; }

/* Tells its input of an output or a view that has just been made, if that needs to know. */
void wvi_reader_join(wv_array *reader);

/* For one with `is_known`, before it loses its input. */
void wvi_reader_leave(wv_array *reader);

/* Adds a node's known readers to a list, newest first, each with a reference. False if the host is out of
 * memory. */
typedef WVI_LIST(wv_array *) wvi_array_list;
WVI_CHECKED bool wvi_find_readers(const wv_array *a, wvi_array_list *list);

/* An output of a routine, with a reference for the caller; NULL if it is gone. */
wv_array *wvi_output_find(const wv_array *routine, int number);

#endif
