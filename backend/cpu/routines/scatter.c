/* Shares a scatter among threads, so that the order of a target's updates depends on the sizes alone. */
#include <string.h>

#include "backend/buffer.h"
#include "backend/cpu/routines/scatter_merge.h"
#include "base/threads.h"

enum {
  WORKER_ELEMENTS = 1 << 16, /* the work that is worth a thread */
  PLACE_ELEMENTS = 4,        /* what finding a place costs, as elements of a row */
  PIECE_ELEMENTS = 1024,     /* the shortest piece of a row that is worth streaming by itself */
  OWNED_ROW_ELEMENTS = 16,   /* the shortest row that is worth every thread's look at its index */
  MAX_HISTOGRAMS = 64,
  HISTOGRAM_ELEMENTS = 1 << 17 /* so that one stays in a core's cache */
};

/* The threads make a grid. Along one side they take pieces of a dimension that no target spans. Along the
 * other they all see the same points, and each owns some of the tables' rows. */
typedef struct {
  const wvi_scatter_job *job;
  wvi_tables tables; /* where the merges go */
  int cut;           /* the dimension */
  size_t pieces, owners;
  char *memory; /* for each worker */
  size_t memory_bytes;
} sharing;

typedef enum { REPLACE, WIDEN, MERGE, NARROW } pass;

/* Takes rows off the space where they are worth a call each. */
static int64_t rows_of(const wvi_scatter_params *params, wvi_index_space *space) {
  const int64_t shortest = params->op == WVI_SCATTER_SET ? 1 : wvi_merges_by_loops(params) ? 2 : 16;
  return space->dims[space->rank - 1].size >= shortest ? wvi_take_rows(space) : 1;
}

static void convert_row(const sharing *s, pass which, int64_t place, int64_t length) {
  const wvi_tables *to = which == WIDEN ? &s->tables : &s->job->tables,
                   *from = which == WIDEN ? &s->job->tables : &s->tables;
  for (int p = 0; p < s->job->params->parts; p++)
    if (to->dtypes[p] != from->dtypes[p])
      wvi_cast_run(to->data[p] + place * wvi_dtypes[to->dtypes[p]].size, to->dtypes[p],
                   from->data[p] + place * wvi_dtypes[from->dtypes[p]].size, from->dtypes[p], 1, length);
}

static void run_rows(const sharing *s, const wvi_merger *m, pass which, const wvi_index_batch *batch,
                     int64_t length, size_t owner) {
  const int64_t size = wvi_dtypes[s->tables.dtypes[0]].size,
                step = m->space->dims[m->space->rank - 1].strides[WVI_VALUES];
  int64_t owned[WVI_INDEX_BATCH], count = 0;
  for (int64_t i = 0; i < batch->count; i++) {
    owned[count] = i;
    count += (uint64_t)wvi_hash_place(batch->places[i]) * s->owners >> 32 == owner;
  }
  for (int64_t at = 0; at < count; at++) {
    const int64_t i = owned[at];
    if (which == REPLACE)
      memcpy(m->space->data[WVI_TABLE] + batch->places[i] * size,
             m->space->data[WVI_VALUES] + (batch->starts[WVI_VALUES] + i * step) * size,
             (size_t)(length * size));
    else if (which == MERGE)
      wvi_merge_row(m, batch, i, at + 1 < count ? owned[at + 1] : i, length);
    else
      convert_row(s, which, batch->places[i], length);
  }
}

static void run_pass(const sharing *s, const wvi_merger *m, pass which, wvi_index_walk walk, int64_t length,
                     size_t owner) {
  wvi_index_batch batch;
  while (wvi_index_walk_next(&walk, &batch)) {
    if (which == REPLACE && s->owners == 1)
      wvi_index_batch_move(m->space, &batch, (size_t)length * wvi_dtypes[s->tables.dtypes[0]].size, true);
    else if (which == MERGE && length == 1)
      wvi_merge_elements(m, &batch);
    else
      run_rows(s, m, which, &batch, length, owner);
  }
  wvi_index_walk_report(&walk, s->job->fault);
}

static bool widens(const sharing *s) {
  return memcmp(s->tables.dtypes, s->job->tables.dtypes, sizeof s->tables.dtypes) != 0;
}

static void run_share(void *context, size_t worker) {
  const sharing *s = context;
  const wvi_scatter_params *params = s->job->params;
  const size_t piece = worker / s->owners, owner = worker % s->owners;
  wvi_index_space space = s->job->space;
  wvi_index_dim *cut = &space.dims[s->cut];
  const wvi_index_dim whole = *cut;
  const int64_t first = wvi_share_start(whole.size, piece, s->pieces);
  cut->size = wvi_share_start(whole.size, piece + 1, s->pieces) - first;
  space.points = space.points / whole.size * cut->size;
  const int64_t length = rows_of(params, &space);
  wvi_index_walk walk;
  wvi_index_walk_start(&walk, &space, 0, space.points);
  for (int i = 0; i < space.operand_count; i++) walk.starts[i] += first * whole.strides[i];
  if (params->op == WVI_SCATTER_SET) {
    run_pass(s, &(wvi_merger){.space = &space}, REPLACE, walk, length, owner);
    return;
  }
  const wvi_merger m =
      wvi_merger_start(params, &s->tables, &space, s->memory ? s->memory + worker * s->memory_bytes : NULL);
  if (widens(s)) run_pass(s, &m, WIDEN, walk, length, owner);
  run_pass(s, &m, MERGE, walk, length, owner);
  if (widens(s)) run_pass(s, &m, NARROW, walk, length, owner);
}

/* How many pieces a dimension can be cut into. */
static size_t most_pieces(const wvi_scatter_job *job, int d, bool rows) {
  const wvi_index_dim *dim = &job->space.dims[d];
  if (!job->exclusive && !dim->strides[WVI_TABLE]) return 1;
  if (d < job->space.rank - 1) return (size_t)dim->size;
  return wvi_max(1, (size_t)dim->size / (rows ? PIECE_ELEMENTS : 64));
}

static sharing share_out(const wvi_scatter_job *job) {
  wvi_index_space rows = job->space;
  const int64_t length = rows_of(job->params, &rows);
  const size_t work = (size_t)(rows.points * (length + PLACE_ELEMENTS));
  const size_t workers = wvi_min(wvi_thread_count(), wvi_divide_up(work, WORKER_ELEMENTS));
  sharing s = {.job = job, .tables = job->tables, .pieces = 1};
  for (int d = 0; d < job->space.rank; d++) {
    const size_t pieces = wvi_min(workers, most_pieces(job, d, length > 1));
    if (pieces > s.pieces) s.pieces = pieces, s.cut = d;
  }
  s.owners = length >= OWNED_ROW_ELEMENTS ? workers / s.pieces : 1;
  return s;
}

/* A 16-bit float table accumulates in a float32 one, of which only the targets are filled in. */
static wv_status run_shared_out(const wvi_scatter_job *job) {
  const wvi_scatter_params *params = job->params;
  const bool merges = params->op != WVI_SCATTER_SET;
  sharing s = share_out(job);
  const size_t workers = s.pieces * s.owners,
               wide_bytes = (size_t)wvi_scatter_part_bytes(job->table_size, WV_FLOAT32);
  if (merges && !wvi_merges_by_loops(params))
    s.memory_bytes = wvi_combine_bytes(wvi_combiner_of(&params->folding));
  size_t bytes = workers * s.memory_bytes;
  for (int p = 0; merges && p < params->parts; p++) bytes += wvi_is_half(s.tables.dtypes[p]) ? wide_bytes : 0;
  wvi_buffer *scratch = NULL;
  if (bytes) {
    WVI_TRY(wvi_buffer_create(job->device, bytes, &scratch));
    s.memory = scratch->memory;
    for (int p = 0; p < params->parts; p++) {
      if (!wvi_is_half(s.tables.dtypes[p])) continue;
      s.tables.data[p] = scratch->memory + (bytes -= wide_bytes);
      s.tables.dtypes[p] = WV_FLOAT32;
    }
  }
  wvi_run_workers(run_share, &s, workers);
  wvi_buffer_release(scratch);
  return WV_OK;
}

/* Many sums into a small table: each stretch of the points is added into a histogram of its own. */
typedef struct {
  const wvi_scatter_job *job;
  size_t count, bytes;
  char *memory;
} histograms;

static size_t histograms_for(const wvi_scatter_job *job) {
  const wvi_index_space *space = &job->space;
  const wvi_index_dim *last = &space->dims[space->rank - 1];
  const bool long_rows = last->strides[WVI_TABLE] && last->size >= PIECE_ELEMENTS;
  if (job->params->op != WVI_SCATTER_ADD || job->exclusive || job->table_size > HISTOGRAM_ELEMENTS ||
      long_rows)
    return 0;
  const size_t room =
      (size_t)(wvi_scatter_budget(job, 0) / wvi_scatter_part_bytes(job->table_size, job->tables.dtypes[0]));
  return wvi_min(wvi_min(MAX_HISTOGRAMS, room),
                 (size_t)space->points / wvi_max(WORKER_ELEMENTS, 16 * (size_t)job->table_size));
}

static void run_histogram(void *context, size_t which) {
  const histograms *t = context;
  const wvi_scatter_job *job = t->job;
  const wv_dtype dtype = job->tables.dtypes[0];
  const wvi_tables own = {{t->memory + which * t->bytes}, {dtype}};
  /* Adding -0 changes nothing, not even a -0. */
  const wvi_scalar zero = wvi_scalar_cast((wvi_scalar){.c128 = {-0.0, -0.0}}, WV_COMPLEX128, dtype);
  wvi_cast_run(own.data[0], dtype, (const char *)&zero, dtype, 0, job->table_size);
  wvi_index_space space = job->space;
  const int64_t length = rows_of(job->params, &space);
  const wvi_merger m = wvi_merger_start(job->params, &own, &space, NULL);
  wvi_index_walk walk;
  wvi_index_walk_start(&walk, &space, wvi_share_start(space.points, which, t->count),
                       wvi_share_start(space.points, which + 1, t->count));
  run_pass(&(sharing){.job = job, .tables = own, .owners = 1}, &m, MERGE, walk, length, 0);
}

static wv_status run(const wvi_scatter_job *job) {
  const wv_dtype dtype = job->tables.dtypes[0];
  histograms t = {job, histograms_for(job), (size_t)wvi_scatter_part_bytes(job->table_size, dtype), NULL};
  if (t.count < 2) return run_shared_out(job);
  wvi_buffer *scratch = NULL;
  WVI_TRY(wvi_buffer_create(job->device, t.count * t.bytes, &scratch));
  t.memory = scratch->memory;
  wvi_run_workers(run_histogram, &t, t.count);
  const wvi_scatter_loops adds = wvi_scatter_loops_for(WVI_OP_ADD, dtype);
  for (size_t i = 0; i < t.count; i++)
    wvi_merge_dense(&adds, job->tables.data[0], t.memory + i * t.bytes, job->table_size);
  wvi_buffer_release(scratch);
  return WV_OK;
}

/* Whether the updates reach enough of a 16-bit float table that converting all of it is quicker. */
static bool widens_all(const wvi_scatter_job *job) {
  bool has_halves = false;
  for (int p = 0; p < job->params->parts; p++) has_halves = has_halves || wvi_is_half(job->tables.dtypes[p]);
  wvi_index_space rows = job->space;
  const int64_t length = wvi_take_rows(&rows);
  return has_halves && job->params->op != WVI_SCATTER_SET && rows.points > job->table_size / (length + 32);
}

wv_status wvi_cpu_scatter(wvi_device *device, const wvi_routine_call *call) {
  wvi_scatter_job scatter;
  WVI_TRY(wvi_scatter_open(device, call, &scatter));
  return widens_all(&scatter) ? wvi_scatter_on_copies(&scatter, run) : run(&scatter);
}
