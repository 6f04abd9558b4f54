/* A card as a device: the backend's slots over a platform's table. */
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "backend/rocm/kernel_utils.h"
#include "backend/rocm/parallel.h"
#include "backend/rocm/platform/platform.h"
#include "backend/rocm/replay.h"
#include "backend/rocm/routines/matmul.h"
#include "base/activity.h"
#include "base/float_environment.h"

/* A runtime copies pageable memory at the speed of one core's memcpy, well below that of the bus. So a large
 * copy is shared among lanes, each a thread with its own piece of page-locked memory. */
enum { LANES = 4, PIECE_BYTES = 4 << 20, STAGED_FROM_BYTES = 32 << 20 };

enum { KERNEL_LIMIT = 2048 };

typedef struct {
  wvi_gpu *gpu;
  char *to;
  const char *from;
  size_t bytes;
  bool upload;
} transfer;

wv_status wvi_gpu_start(wvi_gpu *gpu) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  wvi_context *context = gpu->context;
  WVI_TRY(wvi_device_check(&gpu->device));
  if (atomic_load_explicit(&context->started, memory_order_acquire)) return WV_OK;
  wvi_activity_begin();
  pthread_mutex_lock(&lock);
  const wv_status status = context->started ? WV_OK : gpu->platform->start(context);
  context->started = status == WV_OK;
  pthread_mutex_unlock(&lock);
  wvi_activity_end();
  return status;
}

static wv_status allocate(wvi_device *device, size_t bytes, void **out_memory) {
  WVI_DEFAULT_FLOATS;
  wvi_gpu *gpu = (wvi_gpu *)device;
  WVI_TRY(wvi_gpu_start(gpu));
  return gpu->platform->allocate(gpu->context, bytes, out_memory);
}

static wv_status synchronize(wvi_device *device) {
  WVI_DEFAULT_FLOATS;
  wvi_gpu *gpu = (wvi_gpu *)device;
  wvi_context *context = gpu->context;
  WVI_TRY(wvi_gpu_flush(gpu));
  return context->started ? gpu->platform->synchronize(context) : WV_OK;
}

/* Queued work may still use the memory, and CUDA does not promise to wait for it. The caller may be cleaning
 * up after a failure, whose message must stay. */
static void free_memory(wvi_device *device, void *memory, size_t bytes) {
  WVI_DEFAULT_FLOATS;
  (void)bytes;
  wvi_gpu *gpu = (wvi_gpu *)device;
  char message[WVI_MESSAGE_SIZE];
  (void)snprintf(message, sizeof message, "%s", wv_last_error());
  if (wvi_gpu_flush(gpu) != WV_OK) wvi_device_lose(device, wv_last_error()); /* a held launch may need it */
  (void)synchronize(device);
  gpu->platform->free(gpu->context, memory);
  wvi_set_error("%s", message);
}

static wv_status copy_and_wait(const transfer *t, void *to, const void *from, size_t bytes) {
  const wvi_platform *platform = t->gpu->platform;
  WVI_TRY((t->upload ? platform->upload : platform->download)(t->gpu->context, to, from, bytes));
  return platform->synchronize(t->gpu->context);
}

static wv_status copy_lane(void *argument, size_t lane) {
  const transfer *t = argument;
  char *piece = ((wvi_context *)t->gpu->context)->staging + lane * PIECE_BYTES;
  for (size_t at = lane * PIECE_BYTES; at < t->bytes; at += (size_t)LANES * PIECE_BYTES) {
    const size_t bytes = t->bytes - at < PIECE_BYTES ? t->bytes - at : PIECE_BYTES;
    if (t->upload) {
      memcpy(piece, t->from + at, bytes);
      WVI_TRY(copy_and_wait(t, t->to + at, piece, bytes));
    } else {
      WVI_TRY(copy_and_wait(t, piece, t->from + at, bytes));
      memcpy(t->to + at, piece, bytes);
    }
  }
  return WV_OK;
}

static wv_status copy(transfer *t) {
  WVI_DEFAULT_FLOATS;
  wvi_context *context = t->gpu->context;
  if (t->bytes == 0) return WV_OK;
  WVI_TRY(wvi_gpu_flush(t->gpu));
  if (t->bytes < STAGED_FROM_BYTES || wvi_core_count() < 2 || atomic_exchange(&context->staging_busy, true))
    return copy_and_wait(t, t->to, t->from, t->bytes);
  if (!context->staging)
    context->staging = t->gpu->platform->allocate_pinned(context, (size_t)LANES * PIECE_BYTES);
  const wv_status status = context->staging ? wvi_run_parallel(copy_lane, t, LANES, wvi_core_count())
                                            : copy_and_wait(t, t->to, t->from, t->bytes);
  context->staging_busy = false;
  return status;
}

static wv_status upload(wvi_device *device, void *to, const void *from, size_t bytes) {
  return copy(&(transfer){(wvi_gpu *)device, to, from, bytes, true});
}

static wv_status download(wvi_device *device, void *to, const void *from, size_t bytes) {
  return copy(&(transfer){(wvi_gpu *)device, to, from, bytes, false});
}

wv_status wvi_gpu_launch(wvi_gpu *gpu, void *function, uint32_t blocks, uint32_t threads,
                         const void *arguments, size_t argument_bytes) {
  if (argument_bytes > WVI_MAX_ARGUMENT_BYTES)
    return WVI_FAIL(WV_ERR_SHAPE,
                    "too many axes that do not merge: a kernel needs %zu bytes of arguments, and can have %d",
                    argument_bytes, WVI_MAX_ARGUMENT_BYTES);
  return wvi_gpu_hold_or_launch(gpu, &(wvi_gpu_call){function, blocks, threads, arguments, argument_bytes});
}

wv_status wvi_gpu_within(wvi_gpu *gpu, wv_status (*function)(void *argument), void *argument) {
  WVI_TRY(wvi_gpu_flush(gpu));
  return gpu->platform->within(gpu->context, function, argument);
}

static wv_status stream(wvi_device *device, void **out_stream) {
  WVI_DEFAULT_FLOATS;
  wvi_gpu *gpu = (wvi_gpu *)device;
  WVI_TRY(wvi_gpu_start(gpu));
  WVI_TRY(wvi_gpu_flush(gpu));
  *out_stream = ((wvi_context *)gpu->context)->stream;
  return WV_OK;
}

static wv_status synchronize_all(wvi_device *device) {
  WVI_DEFAULT_FLOATS;
  wvi_gpu *gpu = (wvi_gpu *)device;
  WVI_TRY(wvi_gpu_start(gpu));
  WVI_TRY(wvi_gpu_flush(gpu));
  return gpu->platform->synchronize_all(gpu->context);
}

static wv_status check_grid(wvi_device *device, int64_t blocks, int threads) {
  const wvi_card *card = &((wvi_gpu *)device)->card;
  if (threads < 1 || threads > card->max_threads)
    return WVI_FAIL(WV_ERR_ARGUMENT, "a block on %s has from 1 to %d threads, not %d", device->name,
                    card->max_threads, threads);
  const uint32_t most = wvi_grid_for(card, INT64_MAX, threads);
  if (blocks >= 1 && blocks <= most) return WV_OK;
  return WVI_FAIL(WV_ERR_ARGUMENT, "a grid on %s has from 1 to %u blocks of %d threads, not %lld",
                  device->name, most, threads, (long long)blocks);
}

static const wvi_backend backend = {.allocate = allocate,
                                    .free = free_memory,
                                    .upload = upload,
                                    .download = download,
                                    .prepare = wvi_gpu_prepare,
                                    .run = wvi_gpu_run,
                                    .run_joined = wvi_gpu_run_joined,
                                    .hold = wvi_gpu_hold_launches,
                                    .submit = wvi_gpu_submit_launches,
                                    .form = WVI_GPU_FORM,
                                    .synchronize = synchronize,
                                    .check_grid = check_grid,
                                    .stream = stream,
                                    .synchronize_all = synchronize_all,
                                    /* What a block can hold in registers. */
                                    .max_fused_row = 32768,
                                    .max_fused_column = 256};

/* A card's float32 lanes. An integrated card's count for half, since it has only the host's memory bus, and
 * those of a card that the compiler does not know count for nothing. */
static int capability_of(const wvi_card *card, const wvi_compiler *compiler) {
  if (compiler->check_target(card->target) != WV_OK) return 0;
  return card->compute_units * card->unit_lanes / (card->integrated ? 2 : 1);
}

/* HIP can report less memory for an integrated card than it will allocate, so there only the runtime refuses.
 */
static size_t borrowable_by(const wvi_card *card) {
  const size_t host_bytes = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
  return card->integrated && host_bytes > card->memory_bytes ? host_bytes - card->memory_bytes : 0;
}

void wvi_gpu_init(wvi_gpu *gpu, const char *kind, const wvi_card *card, const wvi_platform *platform,
                  wvi_context *context) {
  gpu->device.backend = &backend;
  (void)snprintf(gpu->device.name, sizeof gpu->device.name, "%s:%d", kind, context->ordinal);
  gpu->device.memory_bytes = card->memory_bytes;
  gpu->device.borrowable_bytes = borrowable_by(card);
  gpu->device.capability = capability_of(card, platform->compiler);
  gpu->card = *card;
  gpu->kernel_limit = KERNEL_LIMIT;
  gpu->platform = platform;
  gpu->context = context;
  context->device = &gpu->device;
}

wvi_gpu *wvi_gpu_of(wvi_device *device) { return device->backend == &backend ? (wvi_gpu *)device : NULL; }
