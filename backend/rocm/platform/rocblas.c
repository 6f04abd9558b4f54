/* rocBLAS keeps its kernels in files, and ends the process if it finds none for the card. So it is loaded
 * only once those files are known to be there. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backend/kernel/dtype.h"
#include "backend/registry.h"
#include "backend/rocm/platform/blas.h"
#include "backend/rocm/platform/blas_api.h"

typedef struct {
  WVI_ROCBLAS_FUNCTIONS(WVI_POINTER)
} api;

static api rocblas;
static char
    served[sizeof(wvi_card){0}.target]; /* it reads the index of one processor, the first that it meets */

/* Whether path/name can be read. If so, and `enter` is set, path becomes that. */
static bool has_entry(char path[PATH_MAX], const char *name, bool enter) {
  const size_t length = strlen(path);
  wvi_append(path, PATH_MAX, "/%s", name);
  const bool found = access(path, R_OK) == 0;
  if (!found || !enter) path[length] = '\0';
  return found;
}

static wv_status check_index(const char *kernels, const char *processor, bool lazy_too) {
  char path[PATH_MAX] = "", plain[300] = "", lazy[300] = "";
  wvi_append(path, sizeof path, "%s", kernels);
  wvi_append(plain, sizeof plain, "TensileLibrary_%s.dat", processor);
  wvi_append(lazy, sizeof lazy, "TensileLibrary_lazy_%s.dat", processor);
  /* ROCm 5.2 does not look into this folder under a path that the user gave. */
  if (lazy_too || !getenv("ROCBLAS_TENSILE_LIBPATH")) (void)has_entry(path, processor, true);
  if (has_entry(path, plain, false) || (lazy_too && has_entry(path, lazy, false))) return WV_OK;
  return WVI_FAIL(WV_ERR_DEVICE, "rocBLAS has no kernels for %s in %s", processor, path);
}

static void name_processor(const wvi_gpu *gpu, char out[sizeof served]) {
  *out = '\0';
  wvi_append(out, sizeof served, "%.*s", (int)strcspn(gpu->card.target, ":"), gpu->card.target);
}

static bool runs_on(const wvi_gpu *gpu, const char *version) {
  return strncmp(gpu->platform->version, version, strlen(version)) == 0;
}

/* Its versions differ in which of the other places they try first, so each that exists must do. */
static wv_status check_kernels(const char *folder, const wvi_gpu *gpu) {
  static const char *const places[] = {"rocblas/library", "../rocblas/library", "library",
                                       "../../Tensile/library"};
  char processor[sizeof served];
  name_processor(gpu, processor);
  const bool lazy_too = !runs_on(gpu, "HIP 5.2");
  const char *chosen = getenv("ROCBLAS_TENSILE_LIBPATH");
  if (chosen) return check_index(chosen, processor, lazy_too);
  for (size_t i = 0; i < sizeof places / sizeof *places; i++) {
    char path[PATH_MAX] = "";
    wvi_append(path, sizeof path, "%s/%s", folder, places[i]);
    if (i == 0 || access(path, R_OK) == 0) WVI_TRY(check_index(path, processor, lazy_too));
  }
  return WV_OK;
}

/* HIP 5 aborts on a library whose compiled-in code lacks any of the machine's cards. */
static wv_status check_cards(const char *folder, const wvi_gpu *gpu) {
  for (int ordinal = 0; runs_on(gpu, "HIP 5."); ordinal++) {
    char name[32] = "";
    wvi_append(name, sizeof name, "rocm:%d", ordinal);
    wvi_device *device;
    if (wvi_device_find(name, &device) != WV_OK) break;
    WVI_TRY(check_kernels(folder, wvi_gpu_of(device)));
  }
  return check_kernels(folder, gpu);
}

/* One that the program has loaded, or else the one beside the runtime. */
static wv_status open_library(const wvi_gpu *gpu, wvi_library *library) {
  char path[PATH_MAX];
  const bool loaded = wvi_library_find_loaded(library, "librocblas.");
  wvi_library_folder(loaded ? library : &wvi_hip_library, path);
  WVI_TRY(check_cards(path, gpu));
  if (loaded) return WV_OK;
  const bool found =
      runs_on(gpu, "HIP 5.")
          ? has_entry(path, "librocblas.so.3", true) || has_entry(path, "librocblas.so.0", true)
          : has_entry(path, runs_on(gpu, "HIP 6.") ? "librocblas.so.4" : "librocblas.so.5", true);
  if (!found) wvi_append(path, sizeof path, "/librocblas.so");
  return wvi_library_open(library,
                          &(wvi_search){.what = "rocBLAS", .names = (const char *const[]){path, NULL}});
}

static wv_status load(const wvi_gpu *gpu) {
  static const wvi_symbol symbols[] = {WVI_ROCBLAS_FUNCTIONS(WVI_SYMBOL)};
  char processor[sizeof served];
  name_processor(gpu, processor);
  if (*served)
    return strcmp(served, processor) == 0 ? WV_OK
                                          : WVI_FAIL(WV_ERR_DEVICE, "rocBLAS is in use for %s", served);
  wvi_library library = {0};
  WVI_TRY(open_library(gpu, &library));
  if (dlsym(library.handle, "hipGetDevice") != dlsym(wvi_hip_library.handle, "hipGetDevice"))
    return WVI_FAIL(WV_ERR_DEVICE, "%s does not run on %s", library.path, wvi_hip_library.path);
  WVI_TRY(wvi_library_bind(&library, symbols, sizeof symbols / sizeof *symbols, &rocblas));
  name_processor(gpu, served);
  return WV_OK;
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

const wvi_vendor_blas wvi_rocblas = {"rocBLAS", false, load, create, multiply};
