/* Each worker fills a stretch of the output, by whole rows where it can. */
#include "backend/routines/gather.h"

#include "backend/cpu/loops.h"
#include "backend/cpu/routines/index_walk.h"
#include "base/threads.h"

/* The work that is worth a thread, and what finding one place costs, both as bytes copied. */
enum { WORKER_BYTES = 256 << 10, PLACE_BYTES = 16 };

/* The shortest row that a large result writes past the caches. */
enum { STREAMED_ROW_BYTES = 512 };

typedef struct {
  wvi_index_space space;
  size_t row_bytes;
  size_t point_shares, row_shares; /* rows are cut only if there are too few to go round */
  wvi_fault *fault;
} gather;

static void stream_rows(const wvi_index_space *space, const wvi_index_batch *batch, size_t bytes) {
  const int64_t size = wvi_dtypes[space->dtypes[WVI_TABLE]].size;
  const int64_t step = space->dims[space->rank - 1].strides[WVI_VALUES];
  wvi_move *stream = wvi_cpu_loops_in_use()->stream;
  for (int64_t i = 0; i < batch->count; i++) {
    if (i + 2 < batch->count)
      wvi_prefetch((uintptr_t)(space->data[WVI_TABLE] + batch->places[i + 2] * size), STREAMED_ROW_BYTES);
    stream(&(wvi_grid){.data = space->data[WVI_VALUES] + (batch->starts[WVI_VALUES] + i * step) * size},
           &(wvi_grid){.data = space->data[WVI_TABLE] + batch->places[i] * size}, bytes, 1);
  }
}

static void gather_share(void *context, size_t worker) {
  const gather *g = context;
  const size_t share = worker / g->row_shares, piece = worker % g->row_shares;
  const int64_t from = wvi_share_start((int64_t)g->row_bytes, piece, g->row_shares);
  const int64_t to = wvi_share_start((int64_t)g->row_bytes, piece + 1, g->row_shares);
  wvi_index_space space = g->space;
  space.data[WVI_TABLE] += from;
  space.data[WVI_VALUES] += from;
  wvi_index_walk walk;
  wvi_index_batch batch;
  wvi_index_walk_start(&walk, &space, wvi_share_start(space.points, share, g->point_shares),
                       wvi_share_start(space.points, share + 1, g->point_shares));
  const bool streams =
      g->row_bytes >= STREAMED_ROW_BYTES && (size_t)space.points * g->row_bytes >= WVI_STREAMED_BYTES;
  while (wvi_index_walk_next(&walk, &batch)) {
    if (streams)
      stream_rows(&space, &batch, (size_t)(to - from));
    else
      wvi_index_batch_move(&space, &batch, (size_t)(to - from), false);
  }
  if (streams) wvi_cpu_loops_in_use()->fence();
  wvi_index_walk_report(&walk, g->fault);
}

wv_status wvi_cpu_gather(struct wvi_device *device, const wvi_routine_call *call) {
  (void)device;
  gather g = {.fault = call->fault};
  wvi_index_space_of(&call->inputs[1], &call->inputs[0], ((const wvi_gather_params *)call->params)->axis,
                     call->outputs, 1, &g.space);
  g.row_bytes = (size_t)wvi_take_rows(&g.space) * wvi_dtypes[call->outputs->dtype].size;
  const size_t points = (size_t)g.space.points;
  const size_t workers =
      wvi_min(wvi_thread_count(), wvi_divide_up(points * (g.row_bytes + PLACE_BYTES), WORKER_BYTES));
  g.point_shares = wvi_min(workers, points);
  g.row_shares = workers / g.point_shares;
  wvi_run_workers(gather_share, &g, g.point_shares * g.row_shares);
  return WV_OK;
}
