/* A node's lifetime, and what is known of it without computing. */
#include "core/array.h"

#include <stdlib.h>
#include <string.h>

#include "core/lineage.h"
#include "core/node_pool.h"
#include "core/pending_check.h"
#include "core/readers.h"
#include "core/summaries.h"

/* Nodes of one device are counted and freed together, while they are still in the cache. */
#define BURIED_AT_ONCE 64

static const char no_array[] = "the array is NULL";

wv_array wvi_no_memory_array = {.rank = 1, .error = {WV_ERR_MEMORY, "out of host memory"}};
wv_array wvi_no_scope_array = {.rank = 1, .error = {WV_ERR_ARGUMENT, "the scope is NULL"}};

static bool is_counted(const wv_array *a) {
  return a && a != &wvi_no_memory_array && a != &wvi_no_scope_array;
}

wv_array *wvi_error_array(wv_status status, const char *message) {
  const size_t head = sizeof(wv_array) + 2 * sizeof(int64_t), length = strlen(message) + 1;
  wv_array *a = calloc(1, head + length);
  if (!a) return &wvi_no_memory_array;
  atomic_init(&a->references, 1);
  a->rank = 1;
  a->error.status = status;
  a->error.message = memcpy((char *)a + head, message, length);
  return a;
}

/* Drops a reference, and lists the node if it was the last. An only owner spares itself the costly
 * subtraction, unless another thread may find the node and take a new reference. */
static void drop(wv_array *a, uint64_t reference, wv_array **dead) {
  const bool is_only_owner = atomic_load_explicit(&a->references, memory_order_acquire) == reference &&
                             !atomic_load_explicit(&a->is_findable, memory_order_relaxed);
  if (!is_only_owner &&
      atomic_fetch_sub_explicit(&a->references, reference, memory_order_acq_rel) != reference)
    return;
  a->next_dead = *dead;
  *dead = a;
}

/* Needs no lock: no planner can reach a node that nothing refers to. */
static void bury(wv_array *dead) {
  wv_array *buried = NULL;
  int count = 0;
  while (dead) {
    wv_array *a = dead;
    dead = a->next_dead;
    wvi_buffer *buffer = atomic_load_explicit(&a->buffer, memory_order_relaxed);
    if (a->is_known) wvi_reader_leave(a);
    if (a->is_noted) wvi_summary_forget(a);
    /* First, so that parameters which hold an input do not free it, and so recurse. */
    if (a->has_params) wvi_params_release(a->params);
    for (int i = 0; i < a->input_count; i++) drop(a->inputs[i], buffer ? 1 : WVI_LAZY_REFERENCE, &dead);
    if (buffer) wvi_buffer_release(buffer);
    if (a->pending) wvi_pending_release(a->pending);
    if (a->lineage) wvi_lineage_leave(a);
    a->next_dead = buried;
    buried = a;
    count++;
    if (dead && dead->device == a->device && count < BURIED_AT_ONCE) continue;
    if (a->device) wvi_count(a->device, WV_STAT_NODES_LIVE, -count);
    wvi_nodes_free(buried);
    buried = NULL, count = 0;
  }
}

void wvi_array_cut(wv_array *a) {
  wv_array *dead = NULL;
  if (a->is_known) wvi_reader_leave(a);
  for (int i = 0; i < a->input_count; i++) drop(a->inputs[i], 1, &dead);
  a->input_count = 0;
  bury(dead);
}

void wvi_array_store(wv_array *a, wvi_buffer *buffer, int64_t offset, const int64_t *strides) {
  int64_t dense = 1;
  for (int d = a->rank - 1; d >= 0; d--) {
    wvi_stored_strides(a)[d] = strides ? strides[d] : dense;
    if (a->size) dense *= wvi_shape(a)[d];
  }
  a->offset = offset;
  for (int i = 0; i < a->input_count; i++)
    atomic_fetch_sub(&a->inputs[i]->references, WVI_LAZY_REFERENCE - 1);
  atomic_store(&a->buffer, buffer);
}

void wvi_array_drop(wv_array *a) {
  for (int i = 0; i < a->input_count; i++)
    atomic_fetch_add(&a->inputs[i]->references, WVI_LAZY_REFERENCE - 1);
  wvi_buffer_release(atomic_exchange(&a->buffer, NULL));
  a->caching = WVI_DROPPED;
  wvi_leave_behind(a);
}

bool wvi_is_dense(wv_array *a) {
  int64_t expected = 1;
  for (int i = a->rank - 1; i >= 0; i--) {
    if (wvi_shape(a)[i] > 1 && wvi_stored_strides(a)[i] != expected) return a->size == 0;
    expected *= wvi_shape(a)[i];
  }
  return true;
}

wv_array *wv_retain(wv_array *a) {
  if (is_counted(a)) atomic_fetch_add_explicit(&a->references, 1, memory_order_relaxed);
  return a;
}

void wvi_release(wv_array *a) {
  wv_array *dead = NULL;
  if (is_counted(a)) drop(a, 1, &dead);
  bury(dead);
}

wv_status wvi_array_check(const char *caller, const wv_array *a) {
  if (!a) return WVI_FAIL(WV_ERR_ARGUMENT, "%s: %s", caller, no_array);
  const char *message = wv_error(a);
  return message ? WVI_FAIL(wv_status_of(a), "%s", message) : WV_OK;
}

static bool is_sound(const wv_array *a) { return a && !wvi_is_error(a); }

wv_dims wv_shape(const wv_array *a) {
  wv_dims shape = {wv_ndim(a), {0}};
  if (is_sound(a)) memcpy(shape.at, wvi_shape(a), a->rank * sizeof *shape.at);
  return shape;
}

int wv_ndim(const wv_array *a) { return a ? a->rank : 1; }

int64_t wv_dim(const wv_array *a, int axis) {
  if (!is_sound(a) || axis < -a->rank || axis >= a->rank) return 0;
  return wvi_shape(a)[axis < 0 ? axis + a->rank : axis];
}

int64_t wv_size(const wv_array *a) { return a ? a->size : 0; }

wv_dtype wv_dtype_of(const wv_array *a) { return a ? (wv_dtype)a->dtype : WV_BOOL; }

const char *wv_device_of(const wv_array *a) { return is_sound(a) ? a->device->name : "none"; }

wv_status wv_status_of(const wv_array *a) {
  if (!is_sound(a)) return a ? a->error.status : WV_ERR_ARGUMENT;
  return wvi_pending_status(a->pending);
}

const char *wv_error(const wv_array *a) {
  return is_sound(a) ? wvi_pending_fault(a->pending) : a ? a->error.message : no_array;
}

bool wvi_fuses_rows(const wvi_device *device, const wv_array *a, uint32_t axes, int64_t length) {
  if (a->size <= WVI_MAX_FUSED_ROW) return true;
  int last = a->rank - 1;
  while (wvi_shape(a)[last] == 1) last--;
  const int64_t limit = axes >> last & 1 ? device->backend->max_fused_row : device->backend->max_fused_column;
  return length <= (limit ? limit : WVI_MAX_FUSED_ROW);
}
