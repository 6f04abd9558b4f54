/* Large products go to the vendor's library, once it has got a small one of their dtype right. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backend/buffer.h"
#include "backend/rocm/platform/blas.h"
#include "backend/rocm/routines/matmul.h"

/* Multiplications. Less takes about as long as the library takes to choose a kernel. */
#define LEAST_WORK 0x1p23

/* Of one call. The libraries spread these over a grid's second and third dimensions, which end at 65535. */
#define MOST_LINES (INT64_C(1) << 19)
#define MOST_MATRICES 65535

typedef enum { UNTRIED, RIGHT, UNFIT } verdict;

typedef struct wvi_card_blas {
  pthread_mutex_t lock;
  const wvi_vendor_blas *library; /* NULL if the card has none */
  void *handle;
  verdict verdicts[WVI_DTYPE_COUNT][2]; /* by the operands' dtype, and whether the result is wider */
  char refusal[WVI_MESSAGE_SIZE];
} card_blas;

typedef struct {
  wvi_gpu *gpu;
  card_blas *blas;
  const wvi_product *p;
} request;

static void note_refusal(wvi_gpu *gpu, card_blas *blas) {
  (void)snprintf(blas->refusal, sizeof blas->refusal, "%s", wv_last_error());
  if (wvi_gpu_shows_launches(gpu))
    (void)fprintf(stderr, "weave: %s: %s\n", gpu->device.name, wv_last_error());
}

static bool can_read(const wvi_product *p, const wvi_matrices *of, int64_t rows, int64_t columns) {
  return wvi_blas_reads(of, rows, columns) && (p->batch_rank == 0 || of->batch[p->batch_rank - 1] >= 0);
}

/* The matrices that one call can take. */
static int64_t run_length(const wvi_product *p) {
  return p->batch_rank ? p->batch_shape[p->batch_rank - 1] : 1;
}

/* A batch of thin matrices is attention over a cache, whose sizes are new to the library at every call. */
static bool suits_library(const wvi_product *p) {
  const int64_t thinnest = p->m < p->n ? p->m : p->n;
  const double work = (double)p->m * (double)p->n * (double)p->k * (thinnest > 4 ? (double)run_length(p) : 1);
  return wvi_is_inexact(p->dtype) && p->a.dtype == p->b.dtype && thinnest > 1 && work >= LEAST_WORK &&
         p->n <= MOST_LINES && p->k <= INT32_MAX && can_read(p, &p->a, p->m, p->k) &&
         can_read(p, &p->b, p->k, p->n);
}

/* To a column-major library, row-major matrices are their own transposes. */
static wvi_gemm_operand operand_of(const wvi_product *p, const wvi_matrices *of, int64_t columns,
                                   int64_t batch, int64_t row) {
  const bool plain = wvi_has_blas_lines(of->column, of->row, columns);
  return (wvi_gemm_operand){wvi_matrix_at(p, of, batch) + row * of->row * wvi_dtypes[of->dtype].size, !plain,
                            (int)(plain ? of->row : of->column),
                            p->batch_rank ? of->batch[p->batch_rank - 1] : 0};
}

static int least(int64_t a, int64_t b) { return (int)(a < b ? a : b); }

static wv_status multiply(void *argument) {
  const request *r = argument;
  const wvi_product *p = r->p;
  const wvi_scalar zero = {0},
                   one = wvi_scalar_cast((wvi_scalar){.i64 = 1}, WV_INT64, wvi_dtypes[p->dtype].compute);
  wvi_gemm gemm = {
      .from = p->a.dtype, .to = p->dtype, .m = (int)p->n, .k = (int)p->k, .one = &one, .zero = &zero};
  for (int64_t batch = 0; batch < p->batches; batch += gemm.count) {
    gemm.count = least(run_length(p) - batch % run_length(p), MOST_MATRICES);
    for (int64_t row = 0; row < p->m; row += gemm.n) {
      gemm.n = least(p->m - row, MOST_LINES);
      gemm.a = operand_of(p, &p->b, p->n, batch, 0);
      gemm.b = operand_of(p, &p->a, p->k, batch, row);
      gemm.c = (wvi_gemm_operand){p->out + (batch * p->m + row) * p->n * wvi_dtypes[p->dtype].size, false,
                                  (int)p->n, p->m * p->n};
      WVI_TRY(r->blas->library->multiply(r->blas->handle, &gemm));
    }
  }
  return WV_OK;
}

static wv_status create_handle(void *argument) {
  const request *r = argument;
  return r->blas->library->create(((wvi_context *)r->gpu->context)->stream, &r->blas->handle);
}

/* The trial is an M by K matrix times a K by N one, whose sums every dtype holds exactly. */
enum { M = 24, N = 40, K = 16, INPUTS = M * K + K * N, RESULTS = M * N, RESULTS_AT = INPUTS * 16 };

static int64_t trial_value(int index) { return index * index / 3 % 7 - 3; }

static bool trial_is_right(const char *results, wv_dtype dtype) {
  for (int i = 0; i < RESULTS; i++) {
    int64_t sum = 0;
    for (int k = 0; k < K; k++) sum += trial_value(i / N * K + k) * trial_value(M * K + k * N + i % N);
    wvi_scalar got = {0};
    memcpy(&got, results + (ptrdiff_t)i * wvi_dtypes[dtype].size, wvi_dtypes[dtype].size);
    got = wvi_scalar_cast(got, dtype, WV_COMPLEX128);
    if (got.c128[0] != (double)sum || got.c128[1] != 0) return false;
  }
  return true;
}

/* The results start as NaN, which a library that writes nothing leaves. */
static wv_status run_trial(request r, wvi_buffer *buffer, char *host, verdict *out) {
  const wv_dtype from = r.p->a.dtype, to = r.p->dtype;
  const size_t size = wvi_dtypes[from].size;
  memset(host, 0xff, buffer->bytes);
  for (int i = 0; i < INPUTS; i++) {
    const wvi_scalar value = wvi_scalar_cast((wvi_scalar){.i64 = trial_value(i)}, WV_INT64, from);
    memcpy(host + (size_t)i * size, &value, size);
  }
  WVI_TRY(wvi_buffer_write(buffer, 0, host, buffer->bytes));
  r.p = &(wvi_product){.m = M,
                       .n = N,
                       .k = K,
                       .batches = 1,
                       .a = {.data = buffer->memory, .dtype = from, .row = K, .column = 1},
                       .b = {.data = buffer->memory + size * M * K, .dtype = from, .row = N, .column = 1},
                       .out = buffer->memory + RESULTS_AT,
                       .dtype = to};
  const bool ran = wvi_gpu_within(r.gpu, multiply, &r) == WV_OK;
  WVI_TRY(wvi_buffer_read(buffer, RESULTS_AT, host, buffer->bytes - RESULTS_AT));
  *out = ran && trial_is_right(host, to) ? RIGHT : UNFIT;
  if (ran && *out == UNFIT)
    wvi_set_error("%s got a product of %s wrong", r.blas->library->name, wvi_dtypes[from].name);
  if (*out == UNFIT) note_refusal(r.gpu, r.blas);
  return WV_OK;
}

/* With the card's lock held. A failure that is not the library's leaves the verdict open. */
static wv_status try_out(request *r, verdict *out) {
  if (!r->blas->handle) WVI_TRY(wvi_gpu_within(r->gpu, create_handle, r));
  wvi_buffer *buffer = NULL;
  WVI_TRY(wvi_buffer_create(&r->gpu->device, RESULTS_AT + (size_t)RESULTS * wvi_dtypes[r->p->dtype].size,
                            &buffer));
  char *host = malloc(buffer->bytes);
  const wv_status status = host ? run_trial(*r, buffer, host, out) : (wv_status)WVI_NO_HOST_MEMORY();
  free(host);
  wvi_buffer_release(buffer);
  return status;
}

static pthread_mutex_t loading = PTHREAD_MUTEX_INITIALIZER;

/* With `loading` held. */
static wv_status load_library(const wvi_gpu *gpu, const wvi_vendor_blas **out_library) {
  *out_library = gpu->card.nvidia ? &wvi_cublas : &wvi_rocblas;
  if (!wvi_blas_wanted()) return WVI_FAIL(WV_ERR_DEVICE, "WEAVE_BLAS is off");
  if (!gpu->platform->within) return WVI_FAIL(WV_ERR_DEVICE, "%s has no runtime", gpu->device.name);
  return (*out_library)->load(gpu);
}

wv_status wvi_vendor_blas_find(const wvi_gpu *gpu, const wvi_vendor_blas **out_library) {
  pthread_mutex_lock(&loading);
  const wv_status status = load_library(gpu, out_library);
  pthread_mutex_unlock(&loading);
  return status;
}

const char *wvi_vendor_blas_refusal(const wvi_gpu *gpu) {
  const card_blas *blas = gpu->blas;
  return blas ? blas->refusal : "";
}

/* NULL if the host has no memory. */
static card_blas *blas_of(wvi_gpu *gpu) {
  if (gpu->blas) return gpu->blas;
  pthread_mutex_lock(&loading);
  card_blas *made = gpu->blas ? NULL : calloc(1, sizeof *made);
  if (made) {
    const wvi_vendor_blas *library;
    pthread_mutex_init(&made->lock, NULL);
    if (load_library(gpu, &library) == WV_OK && (!library->reserve || library->reserve(gpu) == WV_OK))
      made->library = library;
    else
      note_refusal(gpu, made);
    gpu->blas = made;
  }
  pthread_mutex_unlock(&loading);
  return gpu->blas;
}

wv_status wvi_vendor_blas_reserve(wvi_gpu *gpu, const wvi_vendor_blas **out_library) {
  const card_blas *blas = blas_of(gpu);
  if (!blas) return WVI_NO_HOST_MEMORY();
  *out_library = blas->library;
  return blas->library ? WV_OK : WVI_FAIL(WV_ERR_DEVICE, "%s", blas->refusal);
}

static bool serve(wvi_gpu *gpu, const wvi_product *p) {
  request r = {gpu, blas_of(gpu), p};
  const bool widens = p->dtype != p->a.dtype;
  if (!r.blas || !r.blas->library || (widens && !r.blas->library->widens)) return false;
  pthread_mutex_lock(&r.blas->lock);
  verdict *known = &r.blas->verdicts[p->a.dtype][widens];
  wv_status status = *known == UNTRIED ? try_out(&r, known) : WV_OK;
  if (status == WV_OK && *known == RIGHT) status = wvi_gpu_within(gpu, multiply, &r);
  if (status != WV_OK) note_refusal(gpu, r.blas);
  const bool done = status == WV_OK && *known == RIGHT;
  if (done) wvi_gpu_count_launch(gpu, WVI_FAMILY_BLAS);
  pthread_mutex_unlock(&r.blas->lock);
  return done;
}

bool wvi_vendor_multiplies(wvi_gpu *gpu, const wvi_product *p) {
  if (!suits_library(p)) return false;
  /* Doing without is no failure, so the thread keeps its message. */
  char message[WVI_MESSAGE_SIZE] = "";
  wvi_append(message, sizeof message, "%s", wv_last_error());
  const bool done = wvi_gpu_start(gpu) == WV_OK && serve(gpu, p);
  wvi_set_error("%s", message);
  if (done && wvi_gpu_shows_launches(gpu))
    (void)fprintf(stderr, "weave: %s: %s, %lld of (%lld,%lld) @ (%lld,%lld)\n", gpu->device.name,
                  gpu->blas->library->name, (long long)p->batches, (long long)p->m, (long long)p->k,
                  (long long)p->k, (long long)p->n);
  return done;
}
