/* The buffers are taken as one range of bytes, of which each worker claims a stretch at a time. */
#include "backend/fill.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/activity.h"
#include "base/threads.h"

/* A huge page. Two threads that touch one at the same time both have to clear it. */
#define PIECE_BYTES ((size_t)2 << 20)

/* More threads than this only contend for the memory bus. */
#define MAX_WORKERS 8
#define STRETCHES_PER_WORKER 16

/* For a GPU each worker needs a piece on the host. Beyond the first, they hold this share of the bytes. */
#define STAGED_SHARE 16

typedef struct {
  wvi_fill *first;
  size_t total, stretch;
  _Atomic size_t claimed;
  _Atomic wv_status status;
  char message[WVI_MESSAGE_SIZE]; /* of the first failure, which may be another thread's */
} fill_job;

static size_t at_most(size_t value, size_t limit) { return value < limit ? value : limit; }

/* What a buffer takes of the range. The rounding keeps pieces aligned. */
static size_t extent_of(const wvi_fill *fill) { return (fill->buffer->bytes + 63) / 64 * 64; }

static wv_status fill_part(wvi_fill *fill, size_t offset, size_t end, char *staging) {
  wvi_buffer *buffer = fill->buffer;
  for (; offset < end; offset += PIECE_BYTES) {
    const size_t bytes = at_most(end - offset, PIECE_BYTES);
    WVI_TRY(fill->produce(fill, offset, staging ? staging : buffer->memory + offset, bytes));
    if (staging)
      WVI_TRY(wvi_buffer_write(buffer, offset, staging, bytes));
    else
      wvi_count(buffer->device, WV_STAT_BYTES_COPIED, (int64_t)bytes);
  }
  return WV_OK;
}

static wv_status fill_stretches(fill_job *job, char *staging) {
  while (job->status == WV_OK) {
    const size_t from = atomic_fetch_add(&job->claimed, job->stretch), to = from + job->stretch;
    if (from >= job->total) break;
    size_t start = 0;
    for (wvi_fill *fill = job->first; fill && start < to; start += extent_of(fill), fill = fill->next)
      WVI_TRY(fill_part(fill, from > start ? from - start : 0, at_most(to - start, fill->buffer->bytes),
                        staging));
  }
  return WV_OK;
}

static void work(void *context, size_t worker) {
  (void)worker;
  fill_job *job = context;
  const bool staged = !job->first->buffer->device->host_memory;
  char *staging = staged ? malloc(at_most(job->total, PIECE_BYTES)) : NULL;
  const wv_status status =
      staged && !staging ? (wv_status)WVI_NO_HOST_MEMORY() : fill_stretches(job, staging);
  free(staging);
  wv_status none = WV_OK;
  if (status != WV_OK && atomic_compare_exchange_strong(&job->status, &none, status))
    (void)snprintf(job->message, sizeof job->message, "%s", wv_last_error());
}

wv_status wvi_fill_buffers(wvi_fill *first, bool in_order) {
  fill_job job = {.first = first};
  for (const wvi_fill *fill = first; fill; fill = fill->next) job.total += extent_of(fill);
  if (job.total == 0) return WV_OK;
  const size_t pieces = (job.total - 1) / PIECE_BYTES + 1;
  const size_t useful = 1 + (pieces - 1) / (first->buffer->device->host_memory ? 1 : STAGED_SHARE);
  const size_t workers = in_order ? 1 : at_most(at_most(useful, MAX_WORKERS), wvi_thread_count());
  job.stretch = (1 + pieces / (workers * STRETCHES_PER_WORKER)) * PIECE_BYTES;
  if (workers == 1) {
    work(&job, 0); /* no activity: a pipe may be waiting for the child of a fork */
  } else {
    wvi_activity_begin();
    wvi_run_workers(work, &job, workers);
    wvi_activity_end();
  }
  const wv_status status = job.status;
  return status == WV_OK ? WV_OK : WVI_FAIL(status, "%s", job.message);
}
