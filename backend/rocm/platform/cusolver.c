/* cuSOLVER, one matrix at a time. */
#include <stdlib.h>
#include <string.h>

#include "backend/rocm/platform/solver.h"
#include "backend/rocm/platform/solver_api.h"

typedef struct {
  WVI_CUSOLVER_FUNCTIONS(WVI_TYPED_POINTER, void, void)
} api;

typedef struct {
  WVI_CUSOLVER_COMMON_FUNCTIONS(WVI_POINTER)
} common_api;

#define COMMON_SYMBOL(required, result, name, parameters) {#name, offsetof(common_api, name), required},

typedef struct {
  struct cusolverDnContext *solver;
  struct cublasContext *blas;
} handles;

static api tables[4];
static common_api cusolver;
static wvi_library library;

/* CUDA 13 has cuBLAS 13 and cuSOLVER 12. CUDA 11 and 12 have cuSOLVER 11. */
static wv_status load(const wvi_gpu *gpu, const wvi_library *blas) {
  static const char *const names[] = {"libcusolver.so.12", "libcusolver.so.11", NULL};
  static const wvi_typed_symbol symbols[] = {WVI_CUSOLVER_FUNCTIONS(WVI_TYPED_SYMBOL, void, void)};
  static const wvi_symbol common_symbols[] = {WVI_CUSOLVER_COMMON_FUNCTIONS(COMMON_SYMBOL)};
  (void)gpu;
  if (library.handle) return WV_OK;
  char folder[PATH_MAX];
  wvi_library_folder(blas, folder);
  const wvi_search search = {.what = "cuSOLVER",
                             .names = names + !strstr(blas->path, ".so.13"),
                             .first_folder = *folder ? folder : NULL,
                             .default_folder = "/usr/local/cuda/lib64"};
  wvi_library found = {0};
  if (!wvi_library_find_loaded(&found, "libcusolver.")) WVI_TRY(wvi_library_open(&found, &search));
  WVI_TRY(
      wvi_library_bind(&found, common_symbols, sizeof common_symbols / sizeof *common_symbols, &cusolver));
  WVI_TRY(wvi_solver_bind(&found, blas, symbols, sizeof symbols / sizeof *symbols, "SDCZ", tables,
                          sizeof *tables));
  library = found;
  return WV_OK;
}

static wv_status checked(unsigned status) {
  return status ? WVI_FAIL(WV_ERR_DEVICE, "cuSOLVER failed (status %u)", status) : WV_OK;
}

static wv_status create(void *stream, void *blas_handle, void **out_handle) {
  handles *h = calloc(1, sizeof *h);
  if (!h) return WVI_NO_HOST_MEMORY();
  h->blas = blas_handle;
  unsigned status = cusolver.cusolverDnCreate(&h->solver);
  const bool created = !status;
  if (!status) status = cusolver.cusolverDnSetStream(h->solver, stream);
  if (status && created) (void)cusolver.cusolverDnDestroy(h->solver);
  *out_handle = status ? NULL : h;
  if (status) free(h);
  return checked(status);
}

static unsigned vectors_of(const wvi_solver_call *c) {
  return c->columns ? WVI_CUSOLVER_VECTORS : WVI_CUSOLVER_NO_VECTORS;
}

static unsigned length_of(const api *of, const handles *h, const wvi_solver_call *c, int *out) {
  const int k = c->m < c->n ? c->m : c->n;
  switch (c->routine) {
  case WVI_GETRF: return of->getrf_length(h->solver, c->m, c->n, c->a, c->pitch, out);
  case WVI_POTRF: return of->potrf_length(h->solver, WVI_CUBLAS_LOWER, c->n, c->a, c->pitch, out);
  case WVI_GEQRF: return of->geqrf_length(h->solver, c->m, c->n, c->a, c->pitch, out);
  case WVI_ORGQR: return of->orgqr_length(h->solver, c->m, c->columns, k, c->b, c->m, c->spare, out);
  case WVI_SYEVD:
    return of->syevd_length(h->solver, vectors_of(c), WVI_CUBLAS_LOWER, c->n, c->a, c->pitch, c->values, out);
  case WVI_GESVD: return of->gesvd_length(h->solver, c->m, c->n, out);
  default: return (unsigned)(*out = 0);
  }
}

static wv_status measure(void *handle, const wvi_solver_call *c, int *out_length) {
  return checked(length_of(&tables[c->dtype - WV_FLOAT32], handle, c, out_length));
}

static unsigned substitute(const api *of, const handles *h, const wvi_solver_call *c) {
  const wvi_scalar value = wvi_scalar_cast((wvi_scalar){.i64 = 1}, WV_INT64, c->dtype);
  _Alignas(16) const wvi_scalar one = value; /* as CUDA's complex128 is */
  return of->trsm(h->blas, WVI_CUBLAS_LEFT, c->upper ? WVI_CUBLAS_UPPER : WVI_CUBLAS_LOWER,
                  c->transposed ? WVI_CUBLAS_TRANSPOSED : WVI_CUBLAS_AS_IT_IS,
                  c->unit ? WVI_CUBLAS_UNIT : WVI_CUBLAS_NON_UNIT, c->m, c->columns, &one, c->a, c->pitch,
                  c->b, c->m);
}

/* Not its gesvdj, whose errors in float32 reach 1e-3 at 2,048 columns. */
static unsigned decompose(const api *of, const handles *h, const wvi_solver_call *c) {
  const signed char right = c->columns ? 'S' : 'N', left = c->columns > c->n ? 'A' : right;
  return of->gesvd(h->solver, left, right, c->m, c->n, c->a, c->pitch, c->values, c->b, c->m, c->v, c->n,
                   c->work, c->work_length, c->spare, c->info);
}

static unsigned call(const api *of, const handles *h, const wvi_solver_call *c) {
  const int k = c->m < c->n ? c->m : c->n, length = c->work_length;
  switch (c->routine) {
  case WVI_GETRF: return of->getrf(h->solver, c->m, c->n, c->a, c->pitch, c->work, c->pivots, c->info);
  case WVI_GETRS:
    return of->getrs(h->solver, WVI_CUBLAS_AS_IT_IS, c->n, c->columns, c->a, c->pitch, c->pivots, c->b, c->m,
                     c->info);
  case WVI_TRSM: return substitute(of, h, c);
  case WVI_POTRF:
    return of->potrf(h->solver, WVI_CUBLAS_LOWER, c->n, c->a, c->pitch, c->work, length, c->info);
  case WVI_GEQRF: return of->geqrf(h->solver, c->m, c->n, c->a, c->pitch, c->spare, c->work, length, c->info);
  case WVI_ORGQR:
    return of->orgqr(h->solver, c->m, c->columns, k, c->b, c->m, c->spare, c->work, length, c->info);
  case WVI_SYEVD:
    return of->syevd(h->solver, vectors_of(c), WVI_CUBLAS_LOWER, c->n, c->a, c->pitch, c->values, c->work,
                     length, c->info);
  default: return decompose(of, h, c);
  }
}

static wv_status run(void *handle, const wvi_solver_call *c) {
  return checked(call(&tables[c->dtype - WV_FLOAT32], handle, c));
}

const wvi_vendor_solver wvi_cusolver = {
    .name = "cuSOLVER", .library = &library, .load = load, .create = create, .measure = measure, .run = run};
