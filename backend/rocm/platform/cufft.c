/* cuFFT, with work areas from our allocator. */
#include "backend/rocm/platform/fft.h"
#include "backend/rocm/platform/fft_api.h"
#include "backend/rocm/platform/nvidia.h"

typedef struct {
  WVI_CUFFT_FUNCTIONS(WVI_POINTER)
} api;

static api cufft;
static wvi_library library;

/* Its soname is one less than its toolkit's version. */
static wv_status load(const wvi_gpu *gpu) {
  static const char *const names[] = {"libcufft.so.12", "libcufft.so.11", "libcufft.so.10", NULL};
  static const wvi_symbol symbols[] = {WVI_CUFFT_FUNCTIONS(WVI_SYMBOL)};
  static bool loaded;
  (void)gpu;
  if (loaded) return WV_OK;
  WVI_TRY(wvi_toolkit_library_open(&library, "cuFFT", "libcufft.", names));
  WVI_TRY(wvi_library_bind(&library, symbols, sizeof symbols / sizeof *symbols, &cufft));
  loaded = true;
  return WV_OK;
}

static wv_status checked(const char *what, unsigned status) {
  return status ? WVI_FAIL(WV_ERR_DEVICE, "cuFFT cannot %s (status %u)", what, status) : WV_OK;
}

static int handle_of(const wvi_fft_plan *plan) { return (int)(intptr_t)plan->handle; }

static void destroy(wvi_fft_plan *plan) { (void)cufft.cufftDestroy(handle_of(plan)); }

static wv_status create(wvi_fft_plan *plan) {
  static const unsigned types[][2] = {[WVI_FFT_FORWARD] = {WVI_CUFFT_C2C, WVI_CUFFT_Z2Z},
                                      [WVI_FFT_INVERSE] = {WVI_CUFFT_C2C, WVI_CUFFT_Z2Z},
                                      [WVI_FFT_REAL_FORWARD] = {WVI_CUFFT_R2C, WVI_CUFFT_D2Z},
                                      [WVI_FFT_REAL_INVERSE] = {WVI_CUFFT_C2R, WVI_CUFFT_Z2D}};
  const wvi_fft_layout *l = &plan->layout;
  long long lengths[WVI_MAX_FFT_AXES];
  for (int i = 0; i < WVI_MAX_FFT_AXES; i++) lengths[i] = l->lengths[i];
  long long frequencies = l->kind == WVI_FFT_REAL_FORWARD ? lengths[0] / 2 + 1 : lengths[0];
  int handle = 0;
  WVI_TRY(checked("make a plan", cufft.cufftCreate(&handle)));
  plan->handle = (void *)(intptr_t)handle;
  unsigned status = cufft.cufftSetAutoAllocation(handle, 0);
  /* Without its two lists of sizes in memory, it takes both arrays as dense and ignores the strides. */
  if (!status)
    status = cufft.cufftMakePlanMany64(handle, l->rank, lengths, l->stride ? lengths : NULL,
                                       l->stride ? l->stride : 1, l->stride ? l->distance : 1,
                                       l->stride ? &frequencies : NULL, 1, frequencies,
                                       types[l->kind][l->is_double], l->count, &plan->work_bytes);
  if (status) destroy(plan);
  return checked("make a plan", status);
}

static wv_status execute(const wvi_fft_plan *plan, void *stream, void *to, void *from, void *work) {
  const bool forward = plan->layout.kind == WVI_FFT_FORWARD || plan->layout.kind == WVI_FFT_REAL_FORWARD;
  unsigned status = cufft.cufftSetStream(handle_of(plan), stream);
  if (!status && work) status = cufft.cufftSetWorkArea(handle_of(plan), work);
  if (!status)
    status = cufft.cufftXtExec(handle_of(plan), from, to, forward ? WVI_CUFFT_FORWARD : WVI_CUFFT_INVERSE);
  return checked("transform", status);
}

const wvi_vendor_fft wvi_cufft = {"cuFFT", &library, .keeps_input = true, load, create, destroy, execute};
