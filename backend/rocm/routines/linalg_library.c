/* Each card's rocSOLVER or cuSOLVER, which is used once it has got a small factorisation right. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "backend/rocm/programs.h"
#include "backend/rocm/routines/linalg.h"
#include "backend/rocm/routines/matmul.h"

/* Of one call. The libraries spread a batch over a dimension of the grid that ends at 65535. */
#define MOST_MATRICES 32768

typedef struct wvi_card_solver {
  pthread_mutex_t lock;
  const wvi_vendor_solver *library; /* NULL if the card has none, or if it has got the trial wrong */
  const wvi_vendor_blas *blas;
  void *blas_handle, *handle;
  bool tried;
  char refusal[WVI_MESSAGE_SIZE];
} card_solver;

typedef struct {
  wvi_gpu *gpu;
  card_solver *card;
  wvi_solver_call call;
  int64_t count; /* of all the matrices, which may take several calls */
} request;

static pthread_mutex_t loading = PTHREAD_MUTEX_INITIALIZER;

static void note_refusal(wvi_gpu *gpu, card_solver *card) {
  (void)snprintf(card->refusal, sizeof card->refusal, "%s", wv_last_error());
  if (wvi_gpu_shows_launches(gpu))
    (void)fprintf(stderr, "weave: %s: %s\n", gpu->device.name, wv_last_error());
}

wv_status wvi_vendor_solver_find(const wvi_gpu *gpu, const wvi_vendor_solver **out_library) {
  const wvi_vendor_blas *blas;
  *out_library = gpu->card.nvidia ? &wvi_cusolver : &wvi_rocsolver;
  WVI_TRY(wvi_vendor_blas_find(gpu, &blas));
  pthread_mutex_lock(&loading);
  const wv_status status = (*out_library)->load(gpu, blas->library);
  pthread_mutex_unlock(&loading);
  return status;
}

const char *wvi_vendor_solver_refusal(const wvi_gpu *gpu) {
  const card_solver *card = gpu->solver;
  return card ? card->refusal : "";
}

/* NULL if the host has no memory. */
static card_solver *solver_of(wvi_gpu *gpu) {
  card_solver *made = gpu->solver ? NULL : calloc(1, sizeof *made), *none = NULL;
  if (!made) return gpu->solver;
  pthread_mutex_init(&made->lock, NULL);
  const wvi_vendor_solver *library;
  if (wvi_vendor_solver_find(gpu, &library) == WV_OK && wvi_vendor_blas_reserve(gpu, &made->blas) == WV_OK)
    made->library = library;
  else
    note_refusal(gpu, made);
  if (!atomic_compare_exchange_strong(&gpu->solver, &none, made)) free(made);
  return gpu->solver;
}

static wv_status create_handles(void *argument) {
  const request *r = argument;
  card_solver *card = r->card;
  void *stream = ((wvi_context *)r->gpu->context)->stream;
  if (!card->blas_handle) WVI_TRY(card->blas->create(stream, &card->blas_handle));
  return card->library->create(stream, card->blas_handle, &card->handle);
}

static wv_status measure(void *argument) {
  request *r = argument;
  return r->card->library->measure(r->card->handle, &r->call, &r->call.work_length);
}

static void *advanced(void *pointer, int64_t bytes) { return pointer ? (char *)pointer + bytes : NULL; }

static wv_status run_batch(void *argument) {
  const request *r = argument;
  wvi_solver_call c = r->call;
  const int64_t most = r->card->library->batches && c.routine != WVI_ORGQR ? MOST_MATRICES : 1;
  const int64_t size = wvi_dtypes[c.dtype].size, k = c.m < c.n ? c.m : c.n;
  for (int64_t left = r->count; left > 0; left -= c.count) {
    c.count = (int)(left < most ? left : most);
    WVI_TRY(r->card->library->run(r->card->handle, &c));
    c.a = advanced(c.a, c.count * c.stride * size);
    c.b = advanced(c.b, c.count * size * c.m * c.columns);
    c.v = advanced(c.v, c.count * size * c.n * c.n);
    c.values = advanced(c.values, c.count * k * wvi_dtypes[wvi_dtypes[c.dtype].real].size);
    c.spare = advanced(c.spare, c.count * k * size);
    c.pivots = advanced(c.pivots, c.count * k * (int64_t)sizeof(int));
    c.info += c.count;
  }
  return WV_OK;
}

/* With the card's lock held. */
static wv_status run_locked(request *r) {
  if (!r->card->handle) WVI_TRY(wvi_gpu_within(r->gpu, create_handles, r));
  r->call.count = 1;
  if (r->card->library->measure) WVI_TRY(wvi_gpu_within(r->gpu, measure, r));
  if (r->call.work_length < 0) return WVI_FAIL(WV_ERR_DEVICE, "the workspace has 2^31 elements or more");
  wvi_buffer *work = NULL;
  WVI_TRY(wvi_buffer_create(&r->gpu->device, (size_t)r->call.work_length * wvi_dtypes[r->call.dtype].size,
                            &work));
  r->call.work = work->memory;
  const wv_status status = wvi_gpu_within(r->gpu, run_batch, r);
  wvi_buffer_release(work);
  return status;
}

/* A library that was not built for the card may launch nothing and still report success. */
static wv_status try_out(wvi_gpu *gpu, card_solver *card) {
  struct {
    float a[4];
    int pivots[2], info;
  } trial = {{1, 4, 3, 8}, {-1, -1}, -1};
  wvi_buffer *buffer = NULL;
  WVI_TRY(wvi_buffer_create(&gpu->device, sizeof trial, &buffer));
  int *pivots = (int *)(buffer->memory + sizeof trial.a);
  request r = {gpu,
               card,
               {WVI_GETRF, WV_FLOAT32, .m = 2, .n = 2, .a = buffer->memory, .pitch = 2, .stride = 4,
                .pivots = pivots, .info = pivots + 2},
               1};
  wv_status status = wvi_buffer_write(buffer, 0, &trial, sizeof trial);
  if (status == WV_OK) status = run_locked(&r);
  if (status == WV_OK) status = wvi_buffer_read(buffer, 0, &trial, sizeof trial);
  wvi_buffer_release(buffer);
  WVI_TRY(status);
  card->tried = true;
  if (trial.a[0] == 4 && trial.a[1] == 0.25F && trial.a[2] == 8 && trial.a[3] == 1 && trial.pivots[0] == 2 &&
      trial.info == 0)
    return WV_OK;
  wvi_set_error("%s got a factorisation wrong", card->library->name);
  card->library = NULL;
  return WV_ERR_DEVICE;
}

wv_status wvi_vendor_solver_of(wvi_gpu *gpu, const wvi_vendor_solver **out_library) {
  *out_library = NULL;
  WVI_TRY(wvi_gpu_start(gpu));
  card_solver *card = solver_of(gpu);
  if (!card) return WVI_NO_HOST_MEMORY();
  pthread_mutex_lock(&card->lock);
  const wv_status status = card->library && !card->tried ? try_out(gpu, card) : WV_OK;
  if (status != WV_OK) note_refusal(gpu, card);
  if (status == WV_OK) *out_library = card->library;
  pthread_mutex_unlock(&card->lock);
  return WV_OK;
}

wv_status wvi_vendor_solver_run(wvi_gpu *gpu, const wvi_solver_call *call, int64_t count) {
  card_solver *card = gpu->solver;
  pthread_mutex_lock(&card->lock);
  const wv_status status = run_locked(&(request){gpu, card, *call, count});
  if (status != WV_OK) note_refusal(gpu, card);
  pthread_mutex_unlock(&card->lock);
  return status;
}
