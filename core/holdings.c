#include "core/holdings.h"

#include <stdio.h>

#include "base/list.h"
#include "core/history.h"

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
    if (is_held && node->assigned && (!h.old_state || node->size > h.old_state->size)) h.old_state = node;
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

bool wvi_may_have_gradient(wv_array *const *arrays, size_t count, int32_t most_nodes) {
  bool may = false;
  for (size_t i = 0; i < count; i++) may |= !see(arrays[i]);
  for (int32_t next = 0; !may && next < seen.count; next++) {
    const wv_array *node = seen.at[next];
    may = next == most_nodes || ((size_t)next >= count && wvi_is_inexact(node->dtype) && wvi_handles(node));
    for (int i = 0; !may && i < wvi_argument_count(node); i++)
      may = wvi_passes_gradient(node, i) && !see(node->inputs[i]);
  }
  WVI_CLEAR(seen);
  return may;
}

void wvi_compute_unasked(wv_array *const *arrays, size_t count) {
  char message[WVI_MESSAGE_SIZE];
  (void)snprintf(message, sizeof message, "%s", wv_last_error());
  if (wv_eval_async(arrays, count) != WV_OK) wvi_set_error("%s", message);
}
