#include "backend/cpu/routines/index_walk.h"

#include <string.h>

#include "backend/kernel/dtype.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))

void wvi_index_walk_start(wvi_index_walk *walk, const wvi_index_space *space, int64_t first, int64_t end) {
  *walk = (wvi_index_walk){.space = space, .left = end - first};
  for (int d = space->rank - 1; d >= 0; d--) {
    const wvi_index_dim *dim = &space->dims[d];
    walk->point[d] = first % dim->size;
    first /= dim->size;
    for (int i = 0; i < space->operand_count; i++) walk->starts[i] += walk->point[d] * dim->strides[i];
  }
}

static void advance(wvi_index_walk *walk, int64_t steps) {
  const wvi_index_space *space = walk->space;
  walk->left -= steps;
  for (int d = space->rank - 1; d >= 0; d--, steps = 1) {
    const wvi_index_dim *dim = &space->dims[d];
    const bool wraps = walk->point[d] + steps == dim->size;
    if (wraps) steps = -walk->point[d];
    walk->point[d] += steps;
    for (int i = 0; i < space->operand_count; i++) walk->starts[i] += steps * dim->strides[i];
    if (!wraps) return;
  }
}

ALWAYS_INLINE uint64_t index_at(const void *indices, int64_t at, wv_dtype dtype) {
  switch (dtype) {
  case WV_INT8: return (uint64_t)((const int8_t *)indices)[at];
  case WV_INT16: return (uint64_t)((const int16_t *)indices)[at];
  case WV_INT32: return (uint64_t)((const int32_t *)indices)[at];
  case WV_UINT8: return ((const uint8_t *)indices)[at];
  case WV_UINT16: return ((const uint16_t *)indices)[at];
  case WV_UINT32: return ((const uint32_t *)indices)[at];
  default: return ((const uint64_t *)indices)[at];
  }
}

/* The usual case, in a loop without branches that the compiler vectorises. False if an index is negative or
 * out of range. */
ALWAYS_INLINE bool find_plain_places(const wvi_index_walk *walk, wvi_index_batch *batch, wv_dtype dtype) {
  const int64_t size = wvi_dtypes[dtype].size, count = batch->count;
  const char *indices = walk->space->data[WVI_INDICES] + walk->starts[WVI_INDICES] * size;
  const uint64_t start = (uint64_t)walk->starts[WVI_TABLE], last = (uint64_t)walk->space->axis_size - 1;
  int64_t *restrict places = batch->places;
  uint64_t signs = 0;
#pragma GCC unroll 4
  for (int64_t i = 0; i < count; i++) {
    const uint64_t index = index_at(indices, i, dtype);
    signs |= index | (last - index);
    places[i] = (int64_t)(start + index);
  }
  return !(signs >> 63);
}

ALWAYS_INLINE bool find_places_as(wvi_index_walk *walk, wvi_index_batch *batch, wv_dtype dtype) {
  const wvi_index_space *space = walk->space;
  const int64_t *strides = space->dims[space->rank - 1].strides;
  const int64_t count = batch->count, step = strides[WVI_INDICES], table_step = strides[WVI_TABLE];
  const int64_t axis_stride = space->axis_stride;
  if (step == 1 && table_step == 0 && axis_stride == 1 && find_plain_places(walk, batch, dtype)) return true;
  const uint64_t size = (uint64_t)space->axis_size;
  const void *indices = space->data[WVI_INDICES];
  const bool is_signed = dtype <= WV_INT64;
  int64_t at = walk->starts[WVI_INDICES], start = walk->starts[WVI_TABLE];
  for (int64_t i = 0; i < count; i++, at += step, start += table_step) {
    const uint64_t index = index_at(indices, at, dtype);
    const uint64_t place = is_signed ? index + (size & (0 - (index >> 63))) : index;
    if (__builtin_expect(place >= size, 0)) {
      walk->fault = (wvi_fault){is_signed ? WVI_SIGNED_FAULT : WVI_UNSIGNED_FAULT, index, (int64_t)size};
      return false;
    }
    batch->places[i] = start + (int64_t)place * axis_stride;
  }
  return true;
}

static bool find_places(wvi_index_walk *walk, wvi_index_batch *batch) {
  switch (walk->space->dtypes[WVI_INDICES]) {
  case WV_INT8: return find_places_as(walk, batch, WV_INT8);
  case WV_INT16: return find_places_as(walk, batch, WV_INT16);
  case WV_INT32: return find_places_as(walk, batch, WV_INT32);
  case WV_INT64: return find_places_as(walk, batch, WV_INT64);
  case WV_UINT8: return find_places_as(walk, batch, WV_UINT8);
  case WV_UINT16: return find_places_as(walk, batch, WV_UINT16);
  case WV_UINT32: return find_places_as(walk, batch, WV_UINT32);
  default: return find_places_as(walk, batch, WV_UINT64);
  }
}

bool wvi_index_walk_next(wvi_index_walk *walk, wvi_index_batch *out) {
  const int last = walk->space->rank - 1;
  const int64_t in_row = walk->space->dims[last].size - walk->point[last];
  out->count = in_row < walk->left ? in_row : walk->left;
  if (out->count > WVI_INDEX_BATCH) out->count = WVI_INDEX_BATCH;
  if (!out->count || !find_places(walk, out)) return false;
  memcpy(out->starts, walk->starts, sizeof out->starts);
  advance(walk, out->count);

  return true;
}

void wvi_index_walk_report(const wvi_index_walk *walk, wvi_fault *to) {
  if (walk->fault.kind == WVI_NO_FAULT) return;
  __atomic_store_n(&to->index, walk->fault.index, __ATOMIC_RELAXED);
  __atomic_store_n(&to->size, walk->fault.size, __ATOMIC_RELAXED);
  __atomic_store_n(&to->kind, walk->fault.kind, __ATOMIC_RELAXED);
}

int64_t wvi_take_rows(wvi_index_space *space) {
  if (!wvi_moves_rows(space)) return 1;
  const int64_t length = space->dims[space->rank - 1].size;
  space->points /= length;
  if (space->rank > 1)
    space->rank--;
  else
    space->dims[0] = (wvi_index_dim){.size = 1};
  return length;
}

/* The rows ahead whose first line is asked for. A long row's other lines follow by the CPU's own guess. */
enum { ROWS_AHEAD = 8 };

ALWAYS_INLINE void move_as(const wvi_index_space *space, const wvi_index_batch *batch, size_t start,
                           size_t bytes, bool to_table, bool rows) {
  const int64_t size = wvi_dtypes[space->dtypes[WVI_TABLE]].size, count = batch->count;
  const int64_t step = space->dims[space->rank - 1].strides[WVI_VALUES] * size;
  char *table = space->data[WVI_TABLE] + start,
       *values = space->data[WVI_VALUES] + batch->starts[WVI_VALUES] * size + start;
  for (int64_t i = 0; i < count; i++) {
    char *element = table + batch->places[i] * size, *value = values + i * step;
    if (rows && i + ROWS_AHEAD < count) __builtin_prefetch(table + batch->places[i + ROWS_AHEAD] * size);
    memcpy(to_table ? element : value, to_table ? value : element, bytes);
  }
}

/* A row of up to twice `piece` bytes is two moves, which may overlap. */
ALWAYS_INLINE void move_short(const wvi_index_space *space, const wvi_index_batch *batch, size_t bytes,
                              size_t piece, bool to_table) {
  move_as(space, batch, 0, piece, to_table, false);
  if (bytes > piece) move_as(space, batch, bytes - piece, piece, to_table, false);
}

ALWAYS_INLINE void move(const wvi_index_space *space, const wvi_index_batch *batch, size_t bytes,
                        bool to_table) {
  switch (63 - __builtin_clzll(bytes)) {
  case 0: move_as(space, batch, 0, 1, to_table, false); break;
  case 1: move_short(space, batch, bytes, 2, to_table); break;
  case 2: move_short(space, batch, bytes, 4, to_table); break;
  case 3: move_short(space, batch, bytes, 8, to_table); break;
  case 4: move_short(space, batch, bytes, 16, to_table); break;
  default: move_as(space, batch, 0, bytes, to_table, true);
  }
}

void wvi_index_batch_move(const wvi_index_space *space, const wvi_index_batch *batch, size_t bytes,
                          bool to_table) {
  if (to_table)
    move(space, batch, bytes, true);
  else
    move(space, batch, bytes, false);
}
