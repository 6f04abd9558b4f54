/* Deals lines out to lanes and to threads. */
#include "backend/buffer.h"
#include "backend/cpu/fft/lines.h"
#include "base/threads.h"

/* The fewest elements that are worth a thread. */
#define MIN_SHARE 8192

size_t wvi_fft_workers(size_t elements) {
  return wvi_max(wvi_min(wvi_thread_count(), elements / MIN_SHARE), 1);
}

void wvi_fft_seek(const wvi_fft_batch *batch, size_t line, wvi_fft_cursor *out) {
  out->from = out->to = 0;
  for (int d = batch->rank - 1; d >= 0; line /= batch->axes[d--].size) {
    out->at[d] = line % batch->axes[d].size;
    out->from += (ptrdiff_t)out->at[d] * batch->axes[d].from;
    out->to += (ptrdiff_t)out->at[d] * batch->axes[d].to;
  }
}

static void advance(const wvi_fft_batch *batch, wvi_fft_cursor *cursor) {
  for (int d = batch->rank - 1; d >= 0; d--) {
    cursor->from += batch->axes[d].from, cursor->to += batch->axes[d].to;
    if (++cursor->at[d] < batch->axes[d].size) return;
    cursor->from -= (ptrdiff_t)cursor->at[d] * batch->axes[d].from;
    cursor->to -= (ptrdiff_t)cursor->at[d] * batch->axes[d].to;
    cursor->at[d] = 0;
  }
}

typedef struct {
  const wvi_fft_batch *batch;
  const wvi_fft_short_table *table;
  const wvi_fft_long_table *whole;
  const wvi_fft_team *team;
} sweep;

static void sweep_share(void *context, size_t worker) {
  const sweep *s = context;
  const wvi_fft_batch *batch = s->batch;
  const wvi_fft_loops *loops = wvi_fft_loops_for(batch->dtype);
  const size_t share = wvi_align_up(wvi_divide_up(batch->count, s->team->workers), loops->lanes);
  const size_t end = wvi_min((worker + 1) * share, batch->count);
  wvi_fft_group group = {.kind = batch->kind,
                         .table = s->table,
                         .from = batch->from,
                         .to = batch->to,
                         .whole = s->whole,
                         .scratch = s->team->scratch + worker * s->team->scratch_bytes};
  wvi_fft_cursor cursor = {0};
  wvi_fft_seek(batch, worker * share, &cursor);
  for (size_t line = worker * share; line < end; line += loops->lanes) {
    group.first_column = line;
    group.lanes = wvi_min(loops->lanes, end - line);
    for (size_t i = 0; i < group.lanes; i++, advance(batch, &cursor))
      group.from_lanes[i] = cursor.from, group.to_lanes[i] = cursor.to;
    loops->transform(&group);
  }
}

void wvi_fft_sweep(const wvi_fft_batch *batch, const wvi_fft_short_table *table,
                   const wvi_fft_long_table *whole, const wvi_fft_team *team) {
  wvi_run_workers(sweep_share, &(sweep){batch, table, whole, team}, team->workers);
}

wv_status wvi_fft_short_lines(wvi_device *device, const wvi_fft_batch *batch) {
  const wvi_fft_short_table *table = wvi_fft_short_table_for(batch->length, batch->dtype);
  if (!table) return WVI_NO_HOST_MEMORY();
  const size_t groups = wvi_divide_up(batch->count, wvi_fft_loops_for(batch->dtype)->lanes);
  wvi_fft_team team = {wvi_min(wvi_fft_workers(batch->count * table->padded_length), groups), NULL,
                       wvi_fft_scratch_bytes(table)};
  wvi_buffer *scratch = NULL;
  const wv_status status = wvi_buffer_create(device, team.workers * team.scratch_bytes, &scratch);
  if (status == WV_OK) {
    team.scratch = scratch->memory;
    wvi_fft_sweep(batch, table, NULL, &team);
    wvi_buffer_release(scratch);
  }
  wvi_fft_table_release(table);
  return status;
}
