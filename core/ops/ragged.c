#include "core/ops/ragged.h"

#include <stdlib.h>

#include "core/lock.h"
#include "core/readers.h"

wv_array *wvi_sized_by(wvi_call call, wv_array *a, wv_array *size) {
  WVI_CHECK_INPUTS(call, a, size);
  wv_array *out = wvi_node(call.scope, WVI_NODE_MOVE, a->dtype, a->rank, wvi_shape(a), WV_ARRAYS(a, size));
  if (wvi_is_error(out)) return out;
  out->params = wvi_params_create(sizeof(wvi_params), call.name);
  if (!out->params) return wvi_call_failed(call, WVI_NO_HOST_MEMORY());
  out->has_params = true;
  out->op = WVI_SIZED_BY;
  return out;
}

wv_status wvi_note_emptied(wv_array *size) {
  wvi_array_list found = {0};
  bool has_room = WVI_RESERVE(found, 1);
  wvi_lock();
  if (has_room) found.at[found.count++] = size;
  for (int32_t next = 0; has_room && next < found.count; next++) {
    const wv_array *a = found.at[next];
    has_room = WVI_RESERVE(found, a->input_count);
    for (int i = 0; has_room && i < wvi_argument_count(a); i++)
      if (!atomic_exchange(&a->inputs[i]->has_emptied, true)) found.at[found.count++] = a->inputs[i];
  }
  /* A later walk takes a marked array's past to be marked too. */
  for (int32_t i = 0; !has_room && i < found.count; i++) found.at[i]->has_emptied = false;
  wvi_unlock();
  free((void *)found.at);
  return has_room ? WV_OK : WVI_NO_HOST_MEMORY();
}
