#include "backend/fill.h"

#include <stdio.h>
#include <stdlib.h>

#include "backend/cpu/threads.h"

/* A huge page, so that no two threads fault on the same one. */
#define PIECE_BYTES ((size_t)2 << 20)

/* More threads than this only contend for the memory bus. */
#define MAX_WORKERS 8

/* For a GPU each worker needs a piece on the host. Beyond the first, they hold this share of the buffer. */
#define STAGED_SHARE 16

typedef struct {
  wvi_buffer *buffer;
  wvi_producer *produce;
  void *context;
  _Atomic size_t next;
  _Atomic wv_status status;
  char message[WVI_MESSAGE_SIZE]; /* of the first failure, which may be another thread's */
} fill_job;

static size_t at_most(size_t value, size_t limit) { return value < limit ? value : limit; }

static wv_status fill_pieces(fill_job *job, char *staging) {
  wvi_buffer *buffer = job->buffer;
  while (job->status == WV_OK) {
    const size_t offset = atomic_fetch_add(&job->next, PIECE_BYTES);
    if (offset >= buffer->bytes) break;
    const size_t bytes = at_most(buffer->bytes - offset, PIECE_BYTES);
    WVI_TRY(job->produce(job->context, offset, staging ? staging : buffer->memory + offset, bytes));
    if (staging)
      WVI_TRY(wvi_buffer_write(buffer, offset, staging, bytes));
    else
      wvi_count(buffer->device, WV_STAT_BYTES_COPIED, (int64_t)bytes);
  }
  return WV_OK;
}

static void work(void *context, size_t worker) {
  (void)worker;
  fill_job *job = context;
  const bool staged = !job->buffer->device->host_memory;
  char *staging = staged ? malloc(at_most(job->buffer->bytes, PIECE_BYTES)) : NULL;
  const wv_status status = staged && !staging ? (wv_status)WVI_NO_HOST_MEMORY() : fill_pieces(job, staging);
  free(staging);
  wv_status none = WV_OK;
  if (status != WV_OK && atomic_compare_exchange_strong(&job->status, &none, status))
    (void)snprintf(job->message, sizeof job->message, "%s", wv_last_error());
}

wv_status wvi_buffer_fill(wvi_buffer *buffer, wvi_producer *produce, void *context, bool in_order) {
  if (buffer->bytes == 0) return WV_OK;
  fill_job job = {.buffer = buffer, .produce = produce, .context = context};
  const size_t more = (buffer->bytes - 1) / PIECE_BYTES / (buffer->device->host_memory ? 1 : STAGED_SHARE);
  if (in_order || more == 0)
    work(&job, 0);
  else
    wvi_run_workers(work, &job, at_most(at_most(1 + more, MAX_WORKERS), wvi_thread_count()));
  const wv_status status = job.status;
  return status == WV_OK ? WV_OK : WVI_FAIL(status, "%s", job.message);
}
