#include "core/io/batch.h"

#include <stdlib.h>

#include "core/ops/ops.h"

/* A pipe's length cannot be checked, nor a compressed member's. So this share of an array must really arrive
 * before the whole is allocated. */
#define ADVANCE_SHARE 16

typedef struct {
  wvi_fill fill; /* with a reference to the buffer */
  wvi_source *source;
  wv_dtype dtype;
  bool swapped;
  size_t start;
  char *advance; /* the first bytes, until they have been passed on */
  size_t advance_bytes;
} reading;

static void swap_bytes(char *data, size_t bytes, size_t width) {
  typedef uint16_t loose16 __attribute__((aligned(1), may_alias));
  typedef uint32_t loose32 __attribute__((aligned(1), may_alias));
  typedef uint64_t loose64 __attribute__((aligned(1), may_alias));
  if (width == 2)
    for (loose16 *at = (loose16 *)data; (char *)at < data + bytes; at++) *at = __builtin_bswap16(*at);
  if (width == 4)
    for (loose32 *at = (loose32 *)data; (char *)at < data + bytes; at++) *at = __builtin_bswap32(*at);
  if (width == 8)
    for (loose64 *at = (loose64 *)data; (char *)at < data + bytes; at++) *at = __builtin_bswap64(*at);
}

static wv_status produce(wvi_fill *fill, size_t offset, char *to, size_t bytes) {
  reading *r = (reading *)fill;
  size_t done = 0;
  if (offset < r->advance_bytes) {
    done = r->advance_bytes - offset < bytes ? r->advance_bytes - offset : bytes;
    memcpy(to, r->advance + offset, done);
    if (offset + done == r->advance_bytes) {
      free(r->advance);
      r->advance = NULL;
    }
  }
  WVI_TRY(wvi_source_read_at(r->source, r->start + offset + done, to + done, bytes - done, "the data"));
  if (r->swapped) swap_bytes(to, bytes, wvi_dtypes[wvi_dtypes[r->dtype].real].size);
  if (r->dtype == WV_BOOL)
    for (size_t i = 0; i < bytes; i++) to[i] = (char)(to[i] != 0);
  return WV_OK;
}

wv_status wvi_layout_bytes(const wvi_file_layout *layout, size_t *out_bytes) {
  const wv_dims *shape = &layout->shape;
  if (wvi_shape_check(shape->n, shape->at, layout->dtype) != WV_OK) return WV_ERR_FORMAT;
  *out_bytes = (size_t)wvi_shape_size(shape->n, shape->at) * wvi_dtypes[layout->dtype].size;
  return WV_OK;
}

static wv_status make_array(wvi_buffer *buffer, const wvi_file_layout *layout, wv_array **out_array) {
  int64_t column_major[WV_MAX_DIMS], stride = 1;
  for (int i = 0; i < layout->shape.n; i++) {
    column_major[i] = stride;
    stride *= layout->shape.at[i];
  }
  /* In a scope of its own, so that removing an entry from a dictionary can free it. */
  const wvi_call call = {wvi_scope_open_on(buffer->device), "load"};
  wv_array *a = wvi_stored(call, wvi_buffer_retain(buffer), layout->dtype, layout->shape.n, layout->shape.at,
                           layout->fortran_order ? column_major : NULL);
  if (!wvi_is_error(a)) *out_array = wv_retain(a);
  return wv_scope_close(call.scope);
}

static wv_status read_now(wvi_batch *batch, reading *r, size_t bytes) {
  r->advance_bytes = bytes / ADVANCE_SHARE;
  if (r->advance_bytes) WVI_TRY(wvi_source_take(r->source, r->advance_bytes, "the data", &r->advance));
  WVI_TRY(wvi_buffer_create_in(batch->device, &batch->arena, bytes, &r->fill.buffer));
  return wvi_fill_buffers(&r->fill, true);
}

static void free_reading(reading *r) {
  wvi_buffer_release(r->fill.buffer);
  free(r->advance);
  free(r);
}

wv_status wvi_batch_add(wvi_batch *batch, wvi_source *source, const wvi_file_layout *layout,
                        wv_array **out_array) {
  size_t bytes = 0;
  WVI_TRY(wvi_layout_bytes(layout, &bytes));
  WVI_TRY(wvi_source_expect(source, bytes, "the data"));
  reading *r = malloc(sizeof *r);
  if (!r) return WVI_NO_HOST_MEMORY();
  *r = (reading){{.produce = produce}, source, layout->dtype, layout->swapped, source->position, NULL, 0};
  wv_status status = source->random_access
                         ? wvi_buffer_create_in(batch->device, &batch->arena, bytes, &r->fill.buffer)
                         : read_now(batch, r, bytes);
  source->position = r->start + bytes;
  if (status == WV_OK) status = make_array(r->fill.buffer, layout, out_array);
  if (status == WV_OK && source->random_access) {
    *(batch->last ? &batch->last->next : &batch->first) = &r->fill;
    batch->last = &r->fill;
  } else {
    free_reading(r);
  }
  return status;
}

wv_status wvi_batch_finish(wvi_batch *batch, wv_status status) {
  wvi_huge_arena_close(&batch->arena);
  if (status == WV_OK) status = wvi_fill_buffers(batch->first, false);
  while (batch->first) {
    reading *r = (reading *)batch->first;
    batch->first = r->fill.next;
    free_reading(r);
  }
  return status;
}
