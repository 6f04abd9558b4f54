#include "core/undo.h"

#include <string.h>

#include "core/dims.h"
#include "core/lock.h"
#include "core/pending_check.h"
#include "core/scope.h"

/* A stored array with the shape and dtype of `like`. It takes over the reference to the buffer. */
static wv_array *stored_like(wv_scope *s, const wv_array *like, wvi_buffer *buffer, int64_t offset,
                             const int64_t *strides) {
  wv_array *a = wvi_node(s, WVI_NODE_DATA, (wv_dtype)like->dtype, like->rank, wvi_shape(like), NULL, 0);
  if (wvi_is_error(a))
    wvi_buffer_release(buffer);
  else
    wvi_array_store(a, buffer, offset, strides);
  return a;
}

/* Saves an update's region of `old`, and makes `*restored` put it back. */
static wv_status save_region(wv_scope *s, const wv_array *old, wv_array *update, wv_array **restored) {
  const wv_array *values = update->inputs[0];
  const wv_dtype dtype = (wv_dtype)old->dtype;
  const int64_t size = wvi_dtypes[dtype].size, *strides = wvi_view_strides(update);
  wvi_buffer *buffer = NULL;
  WVI_TRY(wvi_buffer_create(old->device, (size_t)(values->size * size), &buffer));
  wv_array *saved = stored_like(s, values, buffer, 0, NULL);
  WVI_TRY(wvi_array_check("eval", saved));
  WVI_TRY(wvi_copy_tensor(
      old->device,
      &(wvi_tensor){buffer->memory, dtype, saved->rank, wvi_shape(saved), wvi_stored_strides(saved)},
      &(wvi_tensor){old->buffer->memory + (old->offset + update->first) * size, dtype, saved->rank,
                    wvi_shape(saved), strides}));
  wvi_count(old->device, WV_STAT_KERNELS_RUN, 1);
  *restored =
      wvi_node(s, WVI_NODE_UPDATE, dtype, old->rank, wvi_shape(old), (wv_array *[]){saved, *restored}, 2);
  WVI_TRY(wvi_array_check("eval", *restored));
  (*restored)->first = update->first;
  (*restored)->serial = old->serial;
  memcpy(wvi_view_strides(*restored), strides, saved->rank * sizeof *strides);
  return WV_OK;
}

static void replace(wv_array *old, wv_array *restored) {
  wvi_lock();
  atomic_fetch_add(&restored->references, WVI_LAZY_REFERENCE);
  old->inputs[0] = restored;
  old->input_count = 1;
  old->kind = WVI_NODE_MOVE;
  old->is_restored = true;
  wvi_buffer *buffer = atomic_exchange(&old->buffer, NULL);
  wvi_unlock();
  wvi_buffer_release(buffer);
}

wv_status wvi_make_undoable(const wv_array *last) {
  wv_array *old = last->inputs[1];
  while (!old->buffer) old = old->inputs[1];
  wv_scope *s = wvi_scope_open_on(old->device);
  wv_array *restored =
      stored_like(s, old, wvi_buffer_retain(old->buffer), old->offset, wvi_stored_strides(old));
  wv_status status = wvi_array_check("eval", restored);
  if (status == WV_OK) restored->pending = wvi_pending_inherit(old->pending);
  for (const wv_array *update = last; status == WV_OK && update != old; update = update->inputs[1])
    status = save_region(s, old, (wv_array *)update, &restored);
  if (status == WV_OK) replace(old, restored);
  (void)wv_scope_close(s);
  return status;
}
