#include "core/holdings.h"

#include <stdio.h>

#include "base/list.h"
#include "core/history.h"

/* A loop caches one step in every few. */
#define STEPS_LOOKED_AT 8

static WVI_LIST(wv_array *) seen;

static bool see(wv_array *node) {
  if (node->place < seen.count && seen.at[node->place] == node) return true;
  if (!WVI_RESERVE(seen, 1)) return false;
  seen.at[node->place = seen.count++] = node;
  return true;
}

wvi_holdings wvi_holdings_of(wv_array *lazy, int32_t most_nodes) {
  wvi_holdings h = {0};
  bool goes_on = see(lazy);
  for (int32_t next = 0; goes_on && next < seen.count && next < most_nodes; next++) {
    wv_array *node = seen.at[next];
    const uint64_t references = node->references;
    const bool is_held = wvi_all_references(references) == wvi_lazy_references(references);
    const wvi_buffer *buffer = node->buffer;
    if (buffer && is_held) {
      h.bytes += buffer->bytes;
      h.results += node->kind != WVI_NODE_DATA;
    }
    if (buffer && is_held && node->assigned && (!h.old_state || node->size > h.old_state->size))
      h.old_state = node;
    if (buffer) continue;
    h.has_effects |= node->kind == WVI_NODE_ROUTINE && wvi_descriptor_of(node)->abandon;
    h.outside_readers += (int64_t)wvi_lazy_references(references);
    for (int i = 0; goes_on && i < wvi_argument_count(node); i++) {
      h.outside_readers -= !node->inputs[i]->buffer;
      goes_on = see(node->inputs[i]);
    }
  }
  h.is_complete = goes_on && seen.count <= most_nodes;
  WVI_CLEAR(seen);
  return h;
}

bool wvi_may_have_gradient(wv_array *lazy, int32_t most_nodes) {
  bool may = !see(lazy);
  for (int32_t next = 0; !may && next < seen.count; next++) {
    const wv_array *node = seen.at[next];
    may = next == most_nodes || (next > 0 && wvi_is_inexact(node->dtype) && wvi_handles(node));
    for (int i = 0; !may && i < wvi_argument_count(node); i++)
      may = wvi_passes_gradient(node, i) && !see(node->inputs[i]);
  }
  WVI_CLEAR(seen);
  return may;
}

void wvi_note_newest(wv_array *computed) { (void)see(computed); }

static void see_arguments(const wv_array *node) {
  for (int i = 0; i < wvi_argument_count(node); i++) (void)see(node->inputs[i]);
}

/* An array's old version gives way to its next: see plan/versions.c. */
static bool may_be_dropped(const wv_array *node) {
  return node->caching == WVI_CACHED && node->size > WVI_FEW_ELEMENTS &&
         wvi_updated_input(node) == WVI_NONE && !wvi_is_in_slot(node) && !node->busy;
}

void wvi_drop_outdated(void) {
  const int32_t newest = seen.count;
  for (int32_t next = 0; next < seen.count; next++)
    if (next < newest || !(seen.at[next]->buffer || seen.at[next]->is_left_behind))
      see_arguments(seen.at[next]);
  const int32_t used = seen.count;
  for (int32_t next = newest; next < seen.count && next < STEPS_LOOKED_AT * used; next++) {
    wv_array *node = seen.at[next];
    if (next < used ? wvi_is_cached(node) : node->caching != WVI_DROPPED && !wvi_is_stored_for_good(node))
      see_arguments(node);
    if (next >= used && !node->buffer) wvi_leave_behind(node);
    if (next >= used && may_be_dropped(node)) wvi_array_drop(node);
  }
  WVI_CLEAR(seen);
}

void wvi_compute_unasked(wv_array *a) {
  char message[WVI_MESSAGE_SIZE];
  (void)snprintf(message, sizeof message, "%s", wv_last_error());
  if (wv_eval_async(&a, 1) != WV_OK) wvi_set_error("%s", message);
}
