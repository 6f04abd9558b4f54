/* The AMD platform's compiler. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "backend/rocm/platform/amd.h"

typedef struct {
  WVI_HIPRTC_FUNCTIONS(WVI_POINTER)
} api;

/* hipRTC's own -O3 applies. From ROCm 7 on, its own -nogpuinc is dropped along with its header. A cuid
 * would put a hash of a temporary folder's name in the code object. */
#define OPTIONS                                                                                              \
  "-std=c++17", "-w", "-nogpuinc", "-ffp-contract=off", "-fno-gpu-flush-denormals-to-zero",                  \
      "-fhip-fp32-correctly-rounded-divide-sqrt", "-fuse-cuid=none"
#define NO_HEADER_OPTION "--hiprtc-no-builtin-header"

wvi_library wvi_hiprtc_library;
static api rtc;
static bool has_header_option = true; /* until comgr's version or hipRTC's complaint says otherwise */
static char identity[3 * PATH_MAX];

static wv_status check(unsigned error, const char *call) {
  if (!error) return WV_OK;
  return WVI_FAIL(WV_ERR_DEVICE, "%s failed: %s", call, rtc.hiprtcGetErrorString(error));
}

#define CALL(function, ...) check(rtc.function(__VA_ARGS__), #function)

static wv_status fail_with_log(struct _hiprtcProgram *handle, const char *name, const char *target) {
  size_t size = 0;
  char *log = rtc.hiprtcGetProgramLogSize(handle, &size) ? NULL : calloc(size + 1, 1);
  if (log && size) (void)rtc.hiprtcGetProgramLog(handle, log);
  wvi_set_error("hipRTC cannot compile %s for %s: %s", name, target, log && *log ? log : wv_last_error());
  free(log);
  return WV_ERR_DEVICE;
}

static wv_status take_code(struct _hiprtcProgram *handle, wvi_code *code) {
  WVI_TRY(CALL(hiprtcGetCodeSize, handle, &code->size));
  code->bytes = malloc(code->size + 1);
  if (!code->bytes) return WVI_NO_HOST_MEMORY();
  return CALL(hiprtcGetCode, handle, code->bytes);
}

/* Parsing hipRTC's built-in header would take most of a compile, and our source needs none of it. Where no
 * option leaves it out, an empty header of the same name takes its place. */
static wv_status compile_once(const char *target, const wvi_program *program, bool by_option,
                              wvi_code *code) {
  char architecture[WVI_HIP_TEXT_BYTES + 16] = "";
  wvi_append(architecture, sizeof architecture, "--offload-arch=%s", target);
  const char *options[] = {architecture, OPTIONS, NO_HEADER_OPTION};
  const int option_count = (int)(sizeof options / sizeof *options) - !by_option;
  const char *header = "\n";
  const char *header_name = "hiprtc_runtime.h";

  struct _hiprtcProgram *handle = NULL;
  WVI_TRY(
      CALL(hiprtcCreateProgram, &handle, program->source, "kernel.hip", !by_option, &header, &header_name));
  const wv_status status = CALL(hiprtcCompileProgram, handle, option_count, options) == WV_OK
                               ? take_code(handle, code)
                               : fail_with_log(handle, program->name, target);
  (void)rtc.hiprtcDestroyProgram(&handle);
  return status;
}

static wv_status compile(const char *target, const wvi_program *program, wvi_code *out_code) {
  pthread_mutex_lock(&wvi_comgr_lock);
  wv_status status = compile_once(target, program, has_header_option, out_code);
  if (status != WV_OK && has_header_option && strstr(wv_last_error(), NO_HEADER_OPTION)) {
    has_header_option = false;
    status = compile_once(target, program, has_header_option, out_code);
  }
  pthread_mutex_unlock(&wvi_comgr_lock);
  return status;
}

/* Up to ROCm 6 the runtime holds hipRTC. From 7 on it is a library beside the runtime. */
static wv_status find_library(void) {
  static const char *const names[] = {"libhiprtc.so.7", "libhiprtc.so.6", "libhiprtc.so.5", "libhiprtc.so",
                                      NULL};
  char folder[PATH_MAX];
  wvi_search search = {"hipRTC", "WEAVE_HIPRTC_LIBRARY", names, NULL, NULL};
  if (!wvi_setting(search.variable)) {
    if (dlsym(wvi_hip_library.handle, "hiprtcCompileProgram")) {
      wvi_hiprtc_library.handle = wvi_hip_library.handle;
      memcpy(wvi_hiprtc_library.path, wvi_hip_library.path, PATH_MAX);
      wvi_append(wvi_hiprtc_library.tried, sizeof wvi_hiprtc_library.tried, "%s: loaded\n",
                 wvi_hip_library.path);
      return WV_OK;
    }
    wvi_library_folder(&wvi_hip_library, folder);
    search.first_folder = folder;
  }
  if (wvi_library_open(&wvi_hiprtc_library, &search) == WV_OK) return WV_OK;
  return WVI_FAIL(WV_ERR_DEVICE,
                  "%s; Debian and Ubuntu have it in libamdhip64-dev, and AMD in hip-runtime-amd",
                  wv_last_error());
}

static wv_status open_compiler(void) {
  static const wvi_symbol symbols[] = {WVI_HIPRTC_FUNCTIONS(WVI_SYMBOL)};
  static const char *const options[] = {OPTIONS};
  static const char *const variables[] = {"HIPRTC_COMPILE_OPTIONS_APPEND", "HIPRTC_LINK_OPTIONS_APPEND",
                                          "GPU_ENABLE_WGP_MODE", "GPU_ENABLE_WAVE32_MODE"};
  WVI_TRY(find_library());
  WVI_TRY(wvi_library_bind(&wvi_hiprtc_library, symbols, sizeof symbols / sizeof *symbols, &rtc));
  WVI_TRY(wvi_comgr_load(&wvi_hiprtc_library));
  /* hiprtcVersion gives 9.0 in ROCm 5 and 6 alike, so the files themselves must tell builds apart. */
  wvi_library_identify(&wvi_hiprtc_library, identity, sizeof identity);
  if (wvi_comgr_library.handle) wvi_library_identify(&wvi_comgr_library, identity, sizeof identity);
  has_header_option = !wvi_comgr_is_before(2, 8); /* it came with ROCm 6.3 */
  for (size_t i = 0; i < sizeof options / sizeof *options; i++)
    wvi_append(identity, sizeof identity, "%s ", options[i]);
  for (size_t i = 0; i < sizeof variables / sizeof *variables; i++)
    if (getenv(variables[i]))
      wvi_append(identity, sizeof identity, "%s=%s ", variables[i], getenv(variables[i]));
  return WV_OK;
}

wv_status wvi_hiprtc_open(const wvi_compiler **out_compiler) {
  static const wvi_compiler compiler = {.identity = identity,
                                        .library = &wvi_hiprtc_library,
                                        .serial = true,
                                        .check_target = wvi_comgr_check_target,
                                        .compile = compile};
  static wvi_once once;
  if (!wvi_setting("WEAVE_HIPRTC_LIBRARY")) WVI_TRY(wvi_hip_load());
  *out_compiler = &compiler;
  return wvi_run_once(&once, open_compiler);
}
