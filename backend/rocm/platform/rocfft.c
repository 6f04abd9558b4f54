/* rocFFT. It may overwrite any input, so it is only given dense copies. */
#include <dlfcn.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>

#include "backend/rocm/platform/bundle.h"
#include "backend/rocm/platform/fft.h"
#include "backend/rocm/platform/fft_api.h"

typedef struct {
  WVI_ROCFFT_FUNCTIONS(WVI_POINTER)
} api;

static api rocfft;
static wvi_library library;

/* Beside the runtime, or in the pip wheel beside the runtime's. */
static wv_status locate(char path[PATH_MAX]) {
  char folder[PATH_MAX], pattern[3 * PATH_MAX] = "";
  wvi_library_folder(&wvi_hip_library, folder);
  for (const char *at = folder; *at; at++)
    wvi_append(pattern, sizeof pattern, strchr("*?[{},\\", *at) ? "\\%c" : "%c", *at);
  wvi_append(pattern, sizeof pattern, "{,/../../_rocm_sdk_libraries*/lib}/librocfft.so.0");
  glob_t found = {0};
  if (glob(pattern, GLOB_BRACE, NULL, &found) == 0) wvi_append(path, PATH_MAX, "%s", found.gl_pathv[0]);
  globfree(&found);
  if (*path) return WV_OK;
  return WVI_FAIL(
      WV_ERR_DEVICE,
      "there is no rocFFT in %s; install the package librocfft0 (Debian, Ubuntu), rocfft (AMD) or "
      "rocm[libraries] (pip)",
      folder);
}

static wv_status checked(const char *what, unsigned status) {
  return status ? WVI_FAIL(WV_ERR_DEVICE, "rocFFT cannot %s (status %u)", what, status) : WV_OK;
}

/* One that the program has loaded, or else the runtime's own. */
static wv_status load(const wvi_gpu *gpu) {
  static const wvi_symbol symbols[] = {WVI_ROCFFT_FUNCTIONS(WVI_SYMBOL)};
  if (library.handle) return WV_OK;
  wvi_library found = {0};
  if (!wvi_library_find_loaded(&found, "librocfft.")) {
    char path[PATH_MAX] = "";
    WVI_TRY(locate(path));
    WVI_TRY(wvi_check_bundled_code(gpu, path));
    WVI_TRY(wvi_library_open(&found,
                             &(wvi_search){.what = "rocFFT", .names = (const char *const[]){path, NULL}}));
  }
  if (dlsym(found.handle, "hipGetDevice") != dlsym(wvi_hip_library.handle, "hipGetDevice"))
    return WVI_FAIL(WV_ERR_DEVICE, "%s does not run on %s", found.path, wvi_hip_library.path);
  WVI_TRY(wvi_library_bind(&found, symbols, sizeof symbols / sizeof *symbols, &rocfft));
  WVI_TRY(checked("start", rocfft.rocfft_setup()));
  library = found;
  return WV_OK;
}

static void destroy(wvi_fft_plan *plan) { (void)rocfft.rocfft_plan_destroy(plan->handle); }

static wv_status create(wvi_fft_plan *plan) {
  static const unsigned types[] = {[WVI_FFT_FORWARD] = WVI_ROCFFT_FORWARD,
                                   [WVI_FFT_INVERSE] = WVI_ROCFFT_INVERSE,
                                   [WVI_FFT_REAL_FORWARD] = WVI_ROCFFT_REAL_FORWARD,
                                   [WVI_FFT_REAL_INVERSE] = WVI_ROCFFT_REAL_INVERSE};
  const wvi_fft_layout *l = &plan->layout;
  size_t innermost_first[WVI_MAX_FFT_AXES] = {0};
  for (int i = 0; i < l->rank; i++) innermost_first[i] = (size_t)l->lengths[l->rank - 1 - i];
  struct rocfft_plan_t *handle = NULL;
  unsigned status =
      rocfft.rocfft_plan_create(&handle, l->in_place ? WVI_ROCFFT_IN_PLACE : WVI_ROCFFT_OUT_OF_PLACE,
                                types[l->kind], l->is_double ? WVI_ROCFFT_DOUBLE : WVI_ROCFFT_SINGLE,
                                (size_t)l->rank, innermost_first, (size_t)l->count, NULL);
  plan->handle = handle;
  if (!status) status = rocfft.rocfft_plan_get_work_buffer_size(handle, &plan->work_bytes);
  if (status && handle) destroy(plan);
  return checked("make a plan", status);
}

static wv_status execute(const wvi_fft_plan *plan, void *stream, void *to, void *from, void *work) {
  struct rocfft_execution_info_t *info = NULL;
  WVI_TRY(checked("transform", rocfft.rocfft_execution_info_create(&info)));
  unsigned status = rocfft.rocfft_execution_info_set_stream(info, stream);
  if (!status && work) status = rocfft.rocfft_execution_info_set_work_buffer(info, work, plan->work_bytes);
  if (!status) status = rocfft.rocfft_execute(plan->handle, &from, plan->layout.in_place ? NULL : &to, info);
  (void)rocfft.rocfft_execution_info_destroy(info);
  return checked("transform", status);
}

const wvi_vendor_fft wvi_rocfft = {"rocFFT", &library, .keeps_input = false, load, create, destroy, execute};
