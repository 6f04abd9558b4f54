/* rocBLAS, with no atomics. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "backend/kernel/dtype.h"
#include "backend/registry.h"
#include "backend/rocm/platform/blas.h"
#include "backend/rocm/platform/blas_api.h"
#include "backend/rocm/platform/rocblas_files.h"

typedef struct {
  WVI_ROCBLAS_FUNCTIONS(WVI_POINTER)
} api;

static api rocblas;
static wvi_library library;

static int hip_major_of(const wvi_gpu *gpu) {
  return (int)strtol(gpu->platform->version + strlen("HIP "), NULL, 10);
}

static wv_status check_kernels(const char *path, const wvi_gpu *gpu) {
  return wvi_rocblas_check_kernels(path, gpu->card.target,
                                   strncmp(gpu->platform->version, "HIP 5.2.", 8) != 0);
}

/* HIP 5 aborts on a library whose compiled-in code lacks any of the machine's cards. */
static wv_status check_cards(const char *path, const wvi_gpu *gpu) {
  WVI_TRY(check_kernels(path, gpu));
  for (int ordinal = 0; hip_major_of(gpu) == 5; ordinal++) {
    char name[32] = "";
    wvi_append(name, sizeof name, "rocm:%d", ordinal);
    wvi_device *device;
    if (wvi_device_find(name, &device) != WV_OK) break;
    if (check_kernels(path, wvi_gpu_of(device)) != WV_OK)
      return WVI_FAIL(WV_ERR_DEVICE, "%s, and HIP 5 needs them for %s too", wv_last_error(), name);
  }
  return WV_OK;
}

/* One that the program has loaded, or else the runtime's own. */
static wv_status open_library(const wvi_gpu *gpu, wvi_library *found) {
  if (wvi_library_find_loaded(found, "librocblas.")) return check_cards(found->path, gpu);
  char folder[PATH_MAX], path[PATH_MAX];
  wvi_library_folder(&wvi_hip_library, folder);
  WVI_TRY(wvi_rocblas_locate(folder, hip_major_of(gpu), path));
  WVI_TRY(check_cards(path, gpu));
  return wvi_library_open(found,
                          &(wvi_search){.what = "rocBLAS", .names = (const char *const[]){path, NULL}});
}

static wv_status load(const wvi_gpu *gpu) {
  static const wvi_symbol symbols[] = {WVI_ROCBLAS_FUNCTIONS(WVI_SYMBOL)};
  if (library.handle) return check_kernels(library.path, gpu);
  wvi_library found = {0};
  WVI_TRY(open_library(gpu, &found));
  if (dlsym(found.handle, "hipGetDevice") != dlsym(wvi_hip_library.handle, "hipGetDevice"))
    return WVI_FAIL(WV_ERR_DEVICE, "%s does not run on %s", found.path, wvi_hip_library.path);
  WVI_TRY(wvi_library_bind(&found, symbols, sizeof symbols / sizeof *symbols, &rocblas));
  library = found;
  return WV_OK;
}

/* It reads the index of one processor, the first that it meets. */
static wv_status reserve(const wvi_gpu *gpu) {
  static char served[sizeof gpu->card.target];
  char processor[sizeof served] = "";
  wvi_append(processor, sizeof processor, "%.*s", (int)strcspn(gpu->card.target, ":"), gpu->card.target);
  if (!*served) memcpy(served, processor, sizeof served);
  return strcmp(served, processor) == 0 ? WV_OK : WVI_FAIL(WV_ERR_DEVICE, "rocBLAS is in use for %s", served);
}

static wv_status checked(const char *what, unsigned status) {
  return status ? WVI_FAIL(WV_ERR_DEVICE, "rocBLAS cannot %s (status %u)", what, status) : WV_OK;
}

static wv_status create(void *stream, void **out_handle) {
  struct _rocblas_handle *handle = NULL;
  WVI_TRY(checked("start", rocblas.rocblas_create_handle(&handle)));
  unsigned status = rocblas.rocblas_set_stream(handle, stream);
  if (!status && rocblas.rocblas_set_atomics_mode)
    status = rocblas.rocblas_set_atomics_mode(handle, WVI_ROCBLAS_NO_ATOMICS);
  if (status) (void)rocblas.rocblas_destroy_handle(handle);
  *out_handle = status ? NULL : handle;
  return checked("start", status);
}

static unsigned form_of(wvi_gemm_operand of) {
  return of.transposed ? WVI_ROCBLAS_TRANSPOSED : WVI_ROCBLAS_AS_IT_IS;
}

static wv_status multiply(void *handle, const wvi_gemm *g) {
  static const unsigned types[WVI_DTYPE_COUNT] = {
      [WV_FLOAT16] = WVI_ROCBLAS_FLOAT16,     [WV_BFLOAT16] = WVI_ROCBLAS_BFLOAT16,
      [WV_FLOAT32] = WVI_ROCBLAS_FLOAT32,     [WV_FLOAT64] = WVI_ROCBLAS_FLOAT64,
      [WV_COMPLEX64] = WVI_ROCBLAS_COMPLEX64, [WV_COMPLEX128] = WVI_ROCBLAS_COMPLEX128};
  const unsigned type = types[g->from];
  return checked("multiply",
                 rocblas.rocblas_gemm_strided_batched_ex(
                     handle, form_of(g->a), form_of(g->b), g->m, g->n, g->k, g->one, g->a.data, type,
                     g->a.pitch, g->a.stride, g->b.data, type, g->b.pitch, g->b.stride, g->zero, g->c.data,
                     type, g->c.pitch, g->c.stride, (void *)g->c.data, type, g->c.pitch, g->c.stride,
                     g->count, types[wvi_dtypes[g->from].compute], WVI_ROCBLAS_STANDARD_ALGORITHM, 0, 0));
}

const wvi_vendor_blas wvi_rocblas = {.name = "rocBLAS",
                                     .library = &library,
                                     .load = load,
                                     .reserve = reserve,
                                     .create = create,
                                     .multiply = multiply};
