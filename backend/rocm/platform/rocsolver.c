/* rocSOLVER. Its handle is rocBLAS's, which also holds its workspace. */
#include <dlfcn.h>
#include <unistd.h>

#include "backend/rocm/platform/bundle.h"
#include "backend/rocm/platform/solver.h"
#include "backend/rocm/platform/solver_api.h"

typedef struct {
  WVI_ROCSOLVER_FUNCTIONS(WVI_TYPED_POINTER, void, void)
} api;

static api tables[4];
static wvi_library library;

/* One that the program has loaded, or else the one beside rocBLAS. Only that is sure to be of its release. */
static wv_status open_library(const wvi_gpu *gpu, const wvi_library *blas, wvi_library *found) {
  static const char *const names[] = {"librocsolver.so.1", "librocsolver.so.0", "librocsolver.so"};
  if (wvi_library_find_loaded(found, "librocsolver.")) return WV_OK;
  char folder[PATH_MAX];
  wvi_library_folder(blas, folder);
  for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
    char path[PATH_MAX] = "";
    wvi_append(path, sizeof path, "%s/%s", folder, names[i]);
    if (access(path, R_OK) != 0) continue;
    WVI_TRY(wvi_check_bundled_code(gpu, path));
    return wvi_library_open(found,
                            &(wvi_search){.what = "rocSOLVER", .names = (const char *const[]){path, NULL}});
  }
  return WVI_FAIL(WV_ERR_DEVICE,
                  "there is no rocSOLVER in %s; install the package librocsolver0 (Debian, Ubuntu), "
                  "rocsolver (AMD) or rocm[libraries] (pip)",
                  folder);
}

static wv_status load(const wvi_gpu *gpu, const wvi_library *blas) {
  static const wvi_typed_symbol symbols[] = {WVI_ROCSOLVER_FUNCTIONS(WVI_TYPED_SYMBOL, void, void)};
  if (library.handle) return WV_OK;
  wvi_library found = {0};
  WVI_TRY(open_library(gpu, blas, &found));
  if (dlsym(found.handle, "rocblas_create_handle") != dlsym(blas->handle, "rocblas_create_handle"))
    return WVI_FAIL(WV_ERR_DEVICE, "%s does not run on %s", found.path, blas->path);
  WVI_TRY(wvi_solver_bind(&found, blas, symbols, sizeof symbols / sizeof *symbols, "sdcz", tables,
                          sizeof *tables));
  library = found;
  return WV_OK;
}

static wv_status create(void *stream, void *blas_handle, void **out_handle) {
  (void)stream;
  *out_handle = blas_handle;
  return WV_OK;
}

static unsigned substitute(const api *of, void *handle, const wvi_solver_call *c) {
  const wvi_scalar one = wvi_scalar_cast((wvi_scalar){.i64 = 1}, WV_INT64, c->dtype);
  return of->trsm(handle, WVI_ROCBLAS_LEFT, c->upper ? WVI_ROCBLAS_UPPER : WVI_ROCBLAS_LOWER,
                  c->transposed ? WVI_ROCBLAS_TRANSPOSED : WVI_ROCBLAS_AS_IT_IS,
                  c->unit ? WVI_ROCBLAS_UNIT : WVI_ROCBLAS_NON_UNIT, c->m, c->columns, &one, c->a, c->pitch,
                  c->stride, c->b, c->m, (int64_t)c->m * c->columns, c->count);
}

/* Not its gesdd, which squares the matrix and so loses the small singular values. */
static unsigned decompose(const api *of, void *handle, const wvi_solver_call *c) {
  const unsigned right = c->columns ? WVI_ROCSOLVER_SINGULAR_VECTORS : WVI_ROCSOLVER_NO_SINGULAR_VECTORS;
  return of->gesvd(handle, c->columns > c->n ? WVI_ROCSOLVER_ALL_VECTORS : right, right, c->m, c->n, c->a,
                   c->pitch, c->stride, c->values, c->n, c->b, c->m, (int64_t)c->m * c->columns, c->v, c->n,
                   (int64_t)c->n * c->n, c->spare, c->n, WVI_ROCSOLVER_OUT_OF_PLACE, c->info, c->count);
}

static unsigned call(const api *of, void *handle, const wvi_solver_call *c) {
  const int k = c->m < c->n ? c->m : c->n;
  switch (c->routine) {
  case WVI_GETRF:
    return of->getrf(handle, c->m, c->n, c->a, c->pitch, c->stride, c->pivots, k, c->info, c->count);
  case WVI_GETRS:
    return of->getrs(handle, WVI_ROCBLAS_AS_IT_IS, c->n, c->columns, c->a, c->pitch, c->stride, c->pivots, k,
                     c->b, c->m, (int64_t)c->m * c->columns, c->count);
  case WVI_TRSM: return substitute(of, handle, c);
  case WVI_POTRF:
    return of->potrf(handle, WVI_ROCBLAS_LOWER, c->n, c->a, c->pitch, c->stride, c->info, c->count);
  case WVI_GEQRF: return of->geqrf(handle, c->m, c->n, c->a, c->pitch, c->stride, c->spare, k, c->count);
  case WVI_ORGQR: return of->orgqr(handle, c->m, c->columns, k, c->b, c->m, c->spare);
  case WVI_SYEVD:
    return of->syevd(handle, c->columns ? WVI_ROCSOLVER_EIGENVECTORS : WVI_ROCSOLVER_NO_EIGENVECTORS,
                     WVI_ROCBLAS_LOWER, c->n, c->a, c->pitch, c->stride, c->values, k, c->spare, k, c->info,
                     c->count);
  default: return decompose(of, handle, c);
  }
}

static wv_status run(void *handle, const wvi_solver_call *c) {
  const unsigned status = call(&tables[c->dtype - WV_FLOAT32], handle, c);
  return status ? WVI_FAIL(WV_ERR_DEVICE, "rocSOLVER failed (status %u)", status) : WV_OK;
}

const wvi_vendor_solver wvi_rocsolver = {
    .name = "rocSOLVER", .library = &library, .batches = true, .load = load, .create = create, .run = run};
