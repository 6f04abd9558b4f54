/* Each worker fills a stretch of the output, by whole rows where it can. */
#include "backend/routines/gather.h"

#include "backend/cpu/loops.h"
#include "backend/cpu/routines/index_walk.h"
#include "backend/cpu/threads.h"

/* The work that is worth a thread, and what finding one place costs, both as bytes copied. */
enum { WORKER_BYTES = 256 << 10, PLACE_BYTES = 16 };

typedef struct {
  wvi_index_space space;
  size_t row_bytes;
  size_t point_shares, row_shares; /* rows are cut only if there are too few to go round */
  wvi_fault *fault;
} gather;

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
  while (wvi_index_walk_next(&walk, &batch)) wvi_index_batch_move(&space, &batch, (size_t)(to - from), false);
  wvi_index_walk_report(&walk, g->fault);
}

wv_status wvi_cpu_gather(struct wvi_device *device, const wvi_job *job) {
  (void)device;
  gather g = {.fault = job->fault};
  wvi_index_space_of(&job->inputs[1], &job->inputs[0], ((const wvi_gather_detail *)job->detail)->axis,
                     &job->output, 1, &g.space);
  g.row_bytes = (size_t)wvi_take_rows(&g.space) * wvi_dtypes[job->output.dtype].size;
  const size_t points = (size_t)g.space.points;
  const size_t workers =
      wvi_min(wvi_thread_count(), wvi_divide_up(points * (g.row_bytes + PLACE_BYTES), WORKER_BYTES));
  g.point_shares = wvi_min(workers, points);
  g.row_shares = workers / g.point_shares;
  wvi_run_workers(gather_share, &g, g.point_shares * g.row_shares);
  return WV_OK;
}
