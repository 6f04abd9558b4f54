#include "backend/cpu/routines/scatter_merge.h"

#include <string.h>

/* Room for a batch of any dtype. */
typedef struct {
  _Alignas(64) char bytes[WVI_INDEX_BATCH * sizeof(wvi_scalar)];
} stage;

static int64_t size_of(wv_dtype dtype) { return wvi_dtypes[dtype].size; }

static int64_t staged_of(int64_t count, wv_dtype a, wv_dtype b) {
  const int64_t room = (int64_t)sizeof(stage) / (size_of(a) > size_of(b) ? size_of(a) : size_of(b));
  return count < room ? count : room;
}

static void move(wv_dtype dtype, wvi_grid to, wvi_grid from, int64_t count) {
  wvi_cpu_loops_in_use()->moves[__builtin_ctz(wvi_dtypes[dtype].size)](&to, &from, (size_t)count, 1);
}

static wvi_grid line(const char *data, wv_dtype dtype, int64_t step) {
  return (wvi_grid){.data = (char *)data, .lane = step * size_of(dtype)};
}

static void cast_vectors(char *to, wv_dtype to_dtype, const char *from, wv_dtype from_dtype, int64_t count) {
  const wvi_view in = {.data = (char *)from, .mask = SIZE_MAX}, out = {.data = to, .mask = SIZE_MAX};
  wvi_cpu_loops_in_use()->casts[to_dtype][from_dtype](&out, &in, &in, &in, (size_t)count, 1);
}

/* The cast loops work in whole vectors of up to 64 lanes, so what does not fill them is staged. */
void wvi_cast_run(char *to, wv_dtype to_dtype, const char *from, wv_dtype from_dtype, int64_t step,
                  int64_t count) {
  if (to_dtype == from_dtype) {
    move(to_dtype, line(to, to_dtype, 1), line(from, from_dtype, step), count);
    return;
  }
  stage before, after;
  int64_t done = step == 1 ? count & -64 : 0;
  if (done) cast_vectors(to, to_dtype, from, from_dtype, done);
  for (int64_t piece = 0; done < count; done += piece) {
    piece = staged_of(count - done, to_dtype, from_dtype);
    move(from_dtype, line(before.bytes, from_dtype, 1),
         line(from + done * step * size_of(from_dtype), from_dtype, step), piece);
    cast_vectors(after.bytes, to_dtype, before.bytes, from_dtype, piece);
    memcpy(to + done * size_of(to_dtype), after.bytes, (size_t)(piece * size_of(to_dtype)));
  }
}

bool wvi_merges_by_loops(const wvi_scatter_params *params) {
  for (int p = 0; p < params->parts; p++)
    if (wvi_primitive_of(&params->folding, p) == WVI_OP_COMBINE) return false;
  return true;
}

wvi_merger wvi_merger_start(const wvi_scatter_params *params, const wvi_tables *tables,
                            const wvi_index_space *space, char *memory) {
  const wvi_folding *folding = &params->folding;
  wvi_merger m = {.space = space, .parts = params->parts, .tables = *tables};
  if (!wvi_merges_by_loops(params))
    m.combine = wvi_combine_start(wvi_combiner_of(folding), folding->constants, memory);
  for (int p = 0; p < m.parts && !m.combine; p++)
    m.loops[p] = wvi_scatter_loops_for(wvi_primitive_of(folding, p), tables->dtypes[p]);
  return m;
}

static wv_dtype update_dtype(const wvi_merger *m, int part) { return m->space->dtypes[WVI_VALUES + part]; }

static int64_t update_step(const wvi_merger *m, int part) {
  return m->space->dims[m->space->rank - 1].strides[WVI_VALUES + part];
}

static const char *update_at(const wvi_merger *m, const wvi_index_batch *batch, int part, int64_t point) {
  const int64_t location = batch->starts[WVI_VALUES + part] + point * update_step(m, part);
  return m->space->data[WVI_VALUES + part] + location * size_of(update_dtype(m, part));
}

/* Rows lie anywhere, so the CPU cannot guess the next. It is asked for a piece at a time: all at once would
 * only wait for room among the loads under way. A combiner's call costs more, and gets longer pieces. */
void wvi_merge_row(const wvi_merger *m, const wvi_index_batch *batch, int64_t point, int64_t next,
                   int64_t length) {
  stage stages[WV_MAX_PARTS];
  char *into[WV_MAX_PARTS];
  const char *later[WV_MAX_PARTS];
  for (int64_t done = 0, piece = 0; done < length; done += piece) {
    piece = m->combine ? WVI_INDEX_BATCH : WVI_INDEX_BATCH / 2;
    if (piece > length - done) piece = length - done;
    for (int p = 0; p < m->parts; p++) {
      const wv_dtype type = m->tables.dtypes[p], own = update_dtype(m, p);
      into[p] = m->tables.data[p] + (batch->places[point] + done) * size_of(type);
      later[p] = update_at(m, batch, p, point) + done * size_of(own);
      wvi_prefetch((uintptr_t)(m->tables.data[p] + (batch->places[next] + done) * size_of(type)),
                   (size_t)(piece * size_of(type)));
      wvi_prefetch((uintptr_t)(update_at(m, batch, p, next) + done * size_of(own)),
                   (size_t)(piece * size_of(own)));
      if (own != type) {
        wvi_cast_run(stages[p].bytes, type, later[p], own, 1, piece);
        later[p] = stages[p].bytes;
      }
      if (!m->combine) wvi_merge_dense(&m->loops[p], into[p], later[p], piece);
    }
    if (m->combine) wvi_combine_runs(m->combine, into, later, (size_t)piece);
  }
}

/* Some elements of arrays that have the types of a state. */
typedef struct {
  char *const *arrays;
  int64_t at[WVI_INDEX_BATCH];
} picks;

/* Folds each later state into an earlier one. None of those comes twice. */
static void fold_picks(const wvi_merger *m, const picks *earlier, const picks *later, int64_t count) {
  stage stages[2][WV_MAX_PARTS];
  ptrdiff_t lanes[2][WV_MAX_PARTS][WVI_INDEX_BATCH];
  char *dense[2][WV_MAX_PARTS];
  for (int side = 0; side < 2; side++)
    for (int p = 0; p < m->parts; p++) {
      const picks *from = side ? later : earlier;
      const wv_dtype type = m->tables.dtypes[p];
      for (int64_t i = 0, size = size_of(type); i < count; i++) lanes[side][p][i] = from->at[i] * size;
      dense[side][p] = stages[side][p].bytes;
      move(type, line(dense[side][p], type, 1), (wvi_grid){.data = from->arrays[p], .lanes = lanes[side][p]},
           count);
    }
  wvi_combine_runs(m->combine, dense[0], (const char *const *)dense[1], (size_t)count);
  for (int p = 0; p < m->parts; p++) {
    const wv_dtype type = m->tables.dtypes[p];
    move(type, (wvi_grid){.data = earlier->arrays[p], .lanes = lanes[0][p]}, line(dense[0][p], type, 1),
         count);
  }
}

/* For each point, the first of the batch that has its place. */
static void find_leaders(const wvi_index_batch *batch, int16_t *leaders) {
  enum { SLOT_BITS = 11, SLOTS = 1 << SLOT_BITS };
  int16_t slots[SLOTS];
  memset(slots, -1, sizeof slots);
  for (int64_t i = 0; i < batch->count; i++) {
    size_t slot = wvi_hash_place(batch->places[i]) >> (32 - SLOT_BITS);
    while (slots[slot] >= 0 && batch->places[slots[slot]] != batch->places[i]) slot = (slot + 1) % SLOTS;
    if (slots[slot] < 0) slots[slot] = (int16_t)i;
    leaders[i] = slots[slot];
  }
}

/* A combiner works on many states at once, so it must not meet a target twice. Updates that share one are
 * first folded in pairs, round after round, each into the one before it. */
static void merge_by_combiner(const wvi_merger *m, const wvi_index_batch *batch, char *const *updates) {
  int16_t leaders[WVI_INDEX_BATCH], waiting[WVI_INDEX_BATCH];
  picks left, earlier, later;
  left.arrays = earlier.arrays = later.arrays = updates;
  find_leaders(batch, leaders);
  int64_t count = batch->count, targets = 0;
  for (int64_t i = 0; i < count; i++) {
    left.at[i] = i;
    targets += leaders[i] == i;
  }
  while (count > targets) {
    int64_t kept = 0, pairs = 0;
    memset(waiting, -1, sizeof waiting);
    for (int64_t i = 0; i < count; i++) {
      const int64_t point = left.at[i], partner = waiting[leaders[point]];
      waiting[leaders[point]] = (int16_t)(partner < 0 ? point : -1);
      earlier.at[pairs] = partner;
      later.at[pairs] = left.at[kept] = point;
      kept += partner < 0;
      pairs += partner >= 0;
    }
    fold_picks(m, &earlier, &later, pairs);
    count = kept;
  }
  earlier.arrays = m->tables.data;
  for (int64_t i = 0; i < count; i++) earlier.at[i] = batch->places[left.at[i]];
  fold_picks(m, &earlier, &left, count);
}

void wvi_merge_elements(const wvi_merger *m, const wvi_index_batch *batch) {
  stage stages[WV_MAX_PARTS];
  char *staged[WV_MAX_PARTS];
  for (int p = 0; p < m->parts; p++) {
    const char *updates = update_at(m, batch, p, 0);
    const bool as_is = !m->combine && update_dtype(m, p) == m->tables.dtypes[p];
    staged[p] = stages[p].bytes;
    if (!as_is)
      wvi_cast_run(staged[p], m->tables.dtypes[p], updates, update_dtype(m, p), update_step(m, p),
                   batch->count);
    if (!m->combine)
      m->loops[p].scattered(m->tables.data[p], batch->places, as_is ? updates : staged[p],
                            as_is ? update_step(m, p) : 1, batch->count);
  }
  if (m->combine) merge_by_combiner(m, batch, staged);
}
