/* cuBLAS, with no TF32 and no 16-bit sums. */
#include "backend/kernel/dtype.h"
#include "backend/rocm/platform/blas.h"
#include "backend/rocm/platform/blas_api.h"
#include "backend/rocm/platform/nvidia.h"

typedef struct {
  WVI_CUBLAS_FUNCTIONS(WVI_POINTER)
} api;

static api cublas;
static wvi_library library;

static wv_status load(const wvi_gpu *gpu) {
  static const char *const names[] = {"libcublas.so.13", "libcublas.so.12", "libcublas.so.11", NULL};
  static const wvi_symbol symbols[] = {WVI_CUBLAS_FUNCTIONS(WVI_SYMBOL)};
  static bool loaded;
  (void)gpu;
  if (loaded) return WV_OK;
  WVI_TRY(wvi_toolkit_library_open(&library, "cuBLAS", "libcublas.", names));
  WVI_TRY(wvi_library_bind(&library, symbols, sizeof symbols / sizeof *symbols, &cublas));
  loaded = true;
  return WV_OK;
}

static wv_status checked(const char *what, unsigned status) {
  return status ? WVI_FAIL(WV_ERR_DEVICE, "cuBLAS cannot %s (status %u)", what, status) : WV_OK;
}

static wv_status create(void *stream, void **out_handle) {
  struct cublasContext *handle = NULL;
  WVI_TRY(checked("start", cublas.cublasCreate_v2(&handle)));
  unsigned status = cublas.cublasSetStream_v2(handle, stream);
  if (!status) status = cublas.cublasSetMathMode(handle, WVI_CUBLAS_FULL_PRECISION_SUMS);
  if (status) (void)cublas.cublasDestroy_v2(handle);
  *out_handle = status ? NULL : handle;
  return checked("start", status);
}

static unsigned form_of(wvi_gemm_operand of) {
  return of.transposed ? WVI_CUBLAS_TRANSPOSED : WVI_CUBLAS_AS_IT_IS;
}

static wv_status multiply(void *handle, const wvi_gemm *g) {
  static const unsigned types[WVI_DTYPE_COUNT] = {
      [WV_FLOAT16] = WVI_CUBLAS_FLOAT16,     [WV_BFLOAT16] = WVI_CUBLAS_BFLOAT16,
      [WV_FLOAT32] = WVI_CUBLAS_FLOAT32,     [WV_FLOAT64] = WVI_CUBLAS_FLOAT64,
      [WV_COMPLEX64] = WVI_CUBLAS_COMPLEX64, [WV_COMPLEX128] = WVI_CUBLAS_COMPLEX128};
  const unsigned sums =
      wvi_dtypes[g->from].real == WV_FLOAT64 ? WVI_CUBLAS_COMPUTE_64 : WVI_CUBLAS_COMPUTE_32;
  return checked("multiply", cublas.cublasGemmStridedBatchedEx(
                                 handle, form_of(g->a), form_of(g->b), g->m, g->n, g->k, g->one, g->a.data,
                                 types[g->from], g->a.pitch, g->a.stride, g->b.data, types[g->from],
                                 g->b.pitch, g->b.stride, g->zero, (void *)g->c.data, types[g->to],
                                 g->c.pitch, g->c.stride, g->count, sums, WVI_CUBLAS_DEFAULT_ALGORITHM));
}

const wvi_vendor_blas wvi_cublas = {.name = "cuBLAS",
                                    .library = &library,
                                    .widens = true,
                                    .load = load,
                                    .create = create,
                                    .multiply = multiply};
