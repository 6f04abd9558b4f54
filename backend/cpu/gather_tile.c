/* A tile is gathered in runs, which are pieces of the table's rows or single elements. A batch of runs is
 * first found, and then copied, so that many reads from far memory are under way at once. */
#include "backend/cpu/gather_tile.h"

#include <string.h>

#define ALWAYS_INLINE static inline __attribute__((always_inline))

enum { BATCH = 256, RUNS_AHEAD = 16, BYTES_AHEAD = 256, LEAST_STRETCH = 16, LEAST_TURNED = 4 };

/* Room for 8 of the tallest lanes. */
enum { TURNED_BYTES = 8 * WVI_MAX_TILE_HEIGHT * sizeof(wvi_scalar) };

/* Evenly numbered places of a line, or the starts of the lines. */
typedef struct {
  const char *indices;
  wvi_spacing in_indices, in_table;
  size_t first, step, count;
} batch;

ALWAYS_INLINE uint64_t index_at(const char *at, wv_dtype dtype) {
  switch (dtype) {
  case WV_INT8: return (uint64_t)(*(const int8_t *)at);
  case WV_INT16: return (uint64_t)(*(const int16_t *)at);
  case WV_INT32: return (uint64_t)(*(const int32_t *)at);
  case WV_UINT8: return *(const uint8_t *)at;
  case WV_UINT16: return *(const uint16_t *)at;
  case WV_UINT32: return *(const uint32_t *)at;
  default: return *(const uint64_t *)at;
  }
}

/* The usual case of single elements, in a loop that the compiler vectorises. False if an index is negative or
 * out of range. */
ALWAYS_INLINE bool find_plain(const batch *b, uint64_t size, int shift, ptrdiff_t *restrict offsets,
                              wv_dtype dtype) {
  const size_t bytes = (size_t)1 << (dtype - WV_INT8) % 4, count = b->count;
  const char *indices = b->indices + b->first * bytes;
  uint64_t signs = 0;
#pragma GCC unroll 4
  for (size_t i = 0; i < count; i++) {
    const uint64_t index = index_at(indices + i * bytes, dtype);
    signs |= index | (size - 1 - index);
    offsets[i] = (ptrdiff_t)(index << shift);
  }
  return !(signs >> 63);
}

ALWAYS_INLINE uint64_t find_as(const batch *given, uint64_t size, ptrdiff_t stride, ptrdiff_t *offsets,
                               wv_dtype dtype) {
  const batch b = *given;
  const bool plain = b.step == 1 && !b.in_indices.table && b.in_indices.stride == wvi_dtypes[dtype].size &&
                     !b.in_table.table && !b.in_table.stride && stride > 0 && !(stride & (stride - 1));
  if (plain && find_plain(&b, size, __builtin_ctzll((uint64_t)stride), offsets, dtype)) return 0;
  uint64_t bad = 0;
  for (size_t i = 0, at = b.first; i < b.count; i++, at += b.step) {
    const uint64_t index = index_at(b.indices + wvi_offset_at(&b.in_indices, at), dtype);
    uint64_t place = dtype <= WV_INT64 ? index + (size & (0 - (index >> 63))) : index;
    if (__builtin_expect(place >= size, 0)) bad = index, place = 0;
    offsets[i] = wvi_offset_at(&b.in_table, at) + (ptrdiff_t)place * stride;
  }
  return bad;
}

/* Where in the table each run starts, in bytes. Returns an index that is out of range, or 0, which never is.
 */
static uint64_t find(const batch *b, uint64_t size, ptrdiff_t stride, ptrdiff_t *offsets, wv_dtype dtype) {
  switch (dtype) {
  case WV_INT8: return find_as(b, size, stride, offsets, WV_INT8);
  case WV_INT16: return find_as(b, size, stride, offsets, WV_INT16);
  case WV_INT32: return find_as(b, size, stride, offsets, WV_INT32);
  case WV_INT64: return find_as(b, size, stride, offsets, WV_INT64);
  case WV_UINT8: return find_as(b, size, stride, offsets, WV_UINT8);
  case WV_UINT16: return find_as(b, size, stride, offsets, WV_UINT16);
  case WV_UINT32: return find_as(b, size, stride, offsets, WV_UINT32);
  default: return find_as(b, size, stride, offsets, WV_UINT64);
  }
}

/* A run of up to twice `piece` bytes is two moves, which may overlap. */
ALWAYS_INLINE void copy_as(char *to, ptrdiff_t step, const char *table, const ptrdiff_t *offsets,
                           size_t count, size_t piece, size_t rest) {
#pragma GCC unroll 4
  for (size_t i = 0; i < count; i++, to += step) {
    /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): `find` has filled `count` */
    const char *from = table + offsets[i];
    memcpy(to, from, piece);
    if (rest) memcpy(to + rest, from + rest, piece);
  }
}

ALWAYS_INLINE void copy_short(char *to, ptrdiff_t step, const char *table, const ptrdiff_t *offsets,
                              size_t count, size_t piece, size_t bytes) {
  if (bytes == piece)
    copy_as(to, step, table, offsets, count, piece, 0);
  else
    copy_as(to, step, table, offsets, count, piece, bytes - piece);
}

static void copy_runs(char *to, ptrdiff_t step, const char *table, const ptrdiff_t *offsets, size_t count,
                      size_t bytes) {
  switch (63 - __builtin_clzll(bytes)) {
  case 0: copy_as(to, step, table, offsets, count, 1, 0); break;
  case 1: copy_short(to, step, table, offsets, count, 2, bytes); break;
  case 2: copy_short(to, step, table, offsets, count, 4, bytes); break;
  case 3: copy_short(to, step, table, offsets, count, 8, bytes); break;
  case 4: copy_short(to, step, table, offsets, count, 16, bytes); break;
  case 5: copy_short(to, step, table, offsets, count, 32, bytes); break;
  default:
    for (size_t i = 0, asked = 0; i < count; i++, to += step) {
      for (; asked < wvi_min(i + RUNS_AHEAD, count); asked++)
        /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): `find` has filled `count` */
        wvi_prefetch((uintptr_t)(table + offsets[asked]), wvi_min(bytes, BYTES_AHEAD));
      memcpy(to, table + offsets[i], bytes);
    }
  }
}

typedef struct {
  const wvi_tile_access *of_table, *of_indices;
  const char *table, *indices;
  const wvi_table *axis;
  wvi_view *out;
  size_t size, width, height;
  uint64_t bad;
  ptrdiff_t offsets[BATCH];
} tile;

static void find_batch(tile *t, const batch *b) {
  const uint64_t bad = find(b, (uint64_t)t->axis->axis_size, t->axis->axis_stride * (ptrdiff_t)t->size,
                            t->offsets, (wv_dtype)t->of_table->indices->stored);
  if (bad) t->bad = bad;
}

static bool moves(const wvi_spacing *spacing) { return spacing->table || spacing->stride; }

/* Single elements need no offsets: each is copied as its index is read. False if an index is negative or out
 * of range. */
ALWAYS_INLINE bool pick_as(const tile *t, const batch *b, char *to, const char *table, size_t size,
                           wv_dtype dtype) {
  const uint64_t limit = (uint64_t)t->axis->axis_size;
  const ptrdiff_t apart = b->in_indices.stride;
  const char *indices = b->indices;
  const size_t count = b->count;
#pragma GCC unroll 4
  for (size_t i = 0; i < count; i++, indices += apart) {
    const uint64_t index = index_at(indices, dtype);
    if (__builtin_expect(index >= limit, 0)) return false;
    memcpy(to + i * size, table + index * size, size);
  }
  return true;
}

ALWAYS_INLINE bool pick_by(const tile *t, const batch *b, char *to, const char *table, wv_dtype dtype) {
  switch (t->size) {
  case 1: return pick_as(t, b, to, table, 1, dtype);
  case 2: return pick_as(t, b, to, table, 2, dtype);
  case 4: return pick_as(t, b, to, table, 4, dtype);
  case 8: return pick_as(t, b, to, table, 8, dtype);
  default: return false;
  }
}

/* Gathers a tile from a dense axis, if its indices are evenly spaced and of a common type. */
static bool pick_elements(const tile *t) {
  const wvi_tile_access *of_table = t->of_table, *of_indices = t->of_indices;
  if (t->axis->axis_stride != 1 || moves(&of_table->lanes) || of_indices->lanes.table) return false;
  bool picked = true;
  for (size_t y = 0; picked && y < t->height; y++) {
    const batch b = {.indices = t->indices + wvi_offset_at(&of_indices->lines, y),
                     .in_indices = of_indices->lanes,
                     .count = t->width};
    const char *table = t->table + wvi_offset_at(&of_table->lines, y);
    char *to = wvi_view_line(t->out, y);
    switch (of_table->indices->stored) {
    case WV_UINT8: picked = pick_by(t, &b, to, table, WV_UINT8); break;
    case WV_INT32: picked = pick_by(t, &b, to, table, WV_INT32); break;
    case WV_UINT32: picked = pick_by(t, &b, to, table, WV_UINT32); break;
    case WV_INT64: picked = pick_by(t, &b, to, table, WV_INT64); break;
    default: return false;
    }
  }
  return picked;
}

/* Each line is a run. A lone one of whole vectors is read where it lies. */
static void gather_lines(tile *t, size_t granule) {
  _Static_assert(WVI_MAX_TILE_HEIGHT <= BATCH, "a tile's lines are one batch");
  find_batch(t, &(batch){t->indices, t->of_indices->lines, t->of_table->lines, 0, 1, t->height});
  if (t->height == 1 && t->width % granule == 0)
    t->out->data = (char *)t->table + t->offsets[0];
  else
    copy_runs(t->out->data, t->out->pitch, t->table, t->offsets, t->height, t->width * t->size);
}

/* Each lane is a run. They are put side by side, and then turned. */
static void gather_lanes(tile *t, wvi_move *move) {
  _Alignas(64) char runs[TURNED_BYTES];
  const size_t bytes = t->height * t->size, most = wvi_min(TURNED_BYTES / bytes / 8 * 8, BATCH);
  for (size_t x = 0; x < t->width; x += most) {
    const size_t count = wvi_min(t->width - x, most);
    find_batch(t, &(batch){t->indices, t->of_indices->lanes, t->of_table->lanes, x, 1, count});
    copy_runs(runs, (ptrdiff_t)bytes, t->table, t->offsets, count, bytes);
    move(&(wvi_grid){.data = t->out->data + x * t->size, .lane = (ptrdiff_t)t->size, .line = t->out->pitch},
         &(wvi_grid){.data = runs, .lane = (ptrdiff_t)bytes, .line = (ptrdiff_t)t->size}, count, t->height);
  }
}

/* Each line has several runs. Where the lanes are evenly spaced for a `stretch` at a time, this goes by
 * those. */
static void gather_runs(tile *t, size_t run, size_t stretch) {
  const wvi_tile_access *table = t->of_table, *indices = t->of_indices;
  const size_t bytes = run * t->size, length = stretch ? stretch : t->width;
  batch b = {.in_indices = indices->lanes, .in_table = table->lanes, .step = run};
  if (stretch) b.in_indices.table = b.in_table.table = NULL;
  const char *found = NULL; /* the indices that the offsets are for */
  size_t found_first = 0;
  for (size_t x = 0; x < t->width; x += length)
    for (b.first = 0; b.first < length; b.first += BATCH * run)
      for (size_t y = 0; y < t->height; y++) {
        b.count = wvi_min((length - b.first) / run, BATCH);
        b.indices = t->indices + wvi_offset_at(&indices->lines, y) + wvi_offset_at(&indices->lanes, x);
        if (b.indices != found || b.first != found_first) find_batch(t, &b);
        found = b.indices, found_first = b.first;
        copy_runs(wvi_view_line(t->out, y) + (x + b.first) * t->size, (ptrdiff_t)bytes,
                  t->table + wvi_offset_at(&table->lines, y) + wvi_offset_at(&table->lanes, x), t->offsets,
                  b.count, bytes);
      }
}

static void report(const tile *t, wvi_fault *fault) {
  const uint64_t kind = t->of_table->indices->stored <= WV_INT64 ? WVI_SIGNED_FAULT : WVI_UNSIGNED_FAULT;
  __atomic_store_n(&fault->index, t->bad, __ATOMIC_RELAXED);
  __atomic_store_n(&fault->size, t->axis->axis_size, __ATOMIC_RELAXED);
  __atomic_store_n(&fault->kind, kind, __ATOMIC_RELAXED);
}

void wvi_gather_tile(wvi_worker *worker, int instruction) {
  const wvi_tile_program *p = worker->program;
  const wvi_instruction *in = &p->code[instruction];
  const wvi_tile_access *access = &p->access[in->operand];
  const int slot = access->indices->slot;
  tile t; /* its offsets are too many to clear */
  t.of_table = access;
  t.of_indices = &p->access[slot];
  t.table = (const char *)p->launch->operands[in->operand].data + worker->offsets[in->operand];
  t.indices = (const char *)p->launch->operands[slot].data + worker->offsets[slot];
  t.axis = p->launch->operands[in->operand].table;
  t.out = &worker->views[instruction];
  t.size = in->size;
  t.width = worker->width[in->shape];
  t.height = worker->height[in->shape];
  t.bad = 0;
  const bool uneven = in->shape & WVI_BY_LANE && (access->lanes.table || t.of_indices->lanes.table);
  const size_t stretch = uneven && access->run == 1 ? p->tiling.extent[p->tiling.lanes.dims[0]] : 0;
  if (access->run >= t.width)
    gather_lines(&t, p->tiling.granule);
  else if (access->run == 1 && t.height > LEAST_TURNED && !moves(&t.of_indices->lines) &&
           !access->lines.table && access->lines.stride == in->size)
    gather_lanes(&t, p->loops->moves[__builtin_ctz(in->size)]);
  else if (access->run != 1 || !pick_elements(&t))
    gather_runs(&t, access->run, stretch >= LEAST_STRETCH ? stretch : 0);
  if (t.bad) report(&t, &p->launch->faults[t.axis->number]);
}
