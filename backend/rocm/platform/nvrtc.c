/* The NVIDIA platform's compiler: NVRTC 11.2 to 13. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "backend/rocm/platform/nvidia.h"

typedef struct {
  WVI_NVRTC_FUNCTIONS(WVI_POINTER)
} api;

enum { MAX_OPTIONS = 16, MAX_ARCHITECTURES = 128 };

wvi_library wvi_nvrtc_library;

wv_status wvi_toolkit_library_open(wvi_library *library, const char *what, const char *prefix,
                                   const char *const *names) {
  if (wvi_library_find_loaded(library, prefix)) return WV_OK;
  char folder[PATH_MAX];
  wvi_library_folder(&wvi_nvrtc_library, folder);
  const wvi_search search = {
      .what = what,
      .names = names + (wvi_cuda_major == 11 || wvi_cuda_major == 12 ? 13 - wvi_cuda_major : 0),
      .first_folder = *folder ? folder : NULL,
      .default_folder = "/usr/local/cuda/lib64"};
  return wvi_library_open(library, &search);
}
static api rtc;
static char identity[2 * PATH_MAX];
static const char *options[MAX_OPTIONS];
static int option_count;
static int architectures[MAX_ARCHITECTURES];
static int architecture_count;

static wv_status check(unsigned error, const char *call) {
  return error ? WVI_FAIL(WV_ERR_DEVICE, "%s failed: %s", call, rtc.nvrtcGetErrorString(error)) : WV_OK;
}

#define CALL(function, ...) check(rtc.function(__VA_ARGS__), #function)

/* 90 for "sm_90"; 0 for what is not a target. */
static long capability_of(const char *target) {
  if (strncmp(target, "sm_", 3) != 0) return 0;
  char *end = NULL;
  const long capability = strtol(target + 3, &end, 10);
  return *end ? 0 : capability;
}

/* The newest architecture that NVRTC knows and the card can run; 0 if there is none. */
static int nearest_architecture(const char *target) {
  const long capability = capability_of(target);
  int nearest = 0;
  for (int i = 0; i < architecture_count; i++)
    if (architectures[i] <= capability && architectures[i] > nearest) nearest = architectures[i];
  return nearest;
}

static wv_status check_target(const char *target) {
  if (nearest_architecture(target)) return WV_OK;
  return WVI_FAIL(WV_ERR_DEVICE, "the NVRTC in %s does not know the target %s; its oldest is sm_%d",
                  wvi_nvrtc_library.path, target, architectures[0]);
}

static wv_status explain_failure(struct _nvrtcProgram *handle, const char *name, const char *target) {
  size_t size = 0;
  char *log = rtc.nvrtcGetProgramLogSize(handle, &size) ? NULL : malloc(size + 1);
  const bool has_log = log && !rtc.nvrtcGetProgramLog(handle, log) && *log;
  wvi_set_error("NVRTC cannot compile %s for %s: %s", name, target, has_log ? log : wv_last_error());
  free(log);
  return WV_ERR_DEVICE;
}

static wv_status take_code(struct _nvrtcProgram *handle, bool native, wvi_code *code) {
  WVI_TRY(native ? CALL(nvrtcGetCUBINSize, handle, &code->size) : CALL(nvrtcGetPTXSize, handle, &code->size));
  code->bytes = malloc(code->size + 1);
  if (!code->bytes) return WVI_NO_HOST_MEMORY();
  return native ? CALL(nvrtcGetCUBIN, handle, code->bytes) : CALL(nvrtcGetPTX, handle, code->bytes);
}

/* A card newer than NVRTC gets PTX, which the driver compiles as it loads it. */
static wv_status compile(const char *target, const wvi_program *program, wvi_code *out_code) {
  const int nearest = nearest_architecture(target);
  const bool native = nearest == capability_of(target);
  char architecture[32] = "";
  wvi_append(architecture, sizeof architecture, "-arch=%s_%d", native ? "sm" : "compute", nearest);
  const char *all_options[MAX_OPTIONS + 1] = {architecture};
  const bool fully = strncmp(program->source, WVI_OPTIMIZE_FULLY, strlen(WVI_OPTIMIZE_FULLY)) == 0;
  int count = 1;
  for (int i = 0; i < option_count; i++)
    if (!fully || strcmp(options[i], "-Ofc=min") != 0) all_options[count++] = options[i];

  struct _nvrtcProgram *handle = NULL;
  WVI_TRY(CALL(nvrtcCreateProgram, &handle, program->source, "kernel.cu", 0, NULL, NULL));
  const wv_status status = CALL(nvrtcCompileProgram, handle, count, all_options) == WV_OK
                               ? take_code(handle, native, out_code)
                               : explain_failure(handle, program->name, target);
  (void)rtc.nvrtcDestroyProgram(&handle);
  return status;
}

/* A driver cannot load the code of a later major version, so those are passed over. */
static wv_status find_library(void) {
  static const char *const names[] = {"libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so.11.2", "libnvrtc.so",
                                      NULL};
  const int major = wvi_cuda_major;
  const int too_new = major == 11 || major == 12 ? 13 - major : 0;
  char folder[PATH_MAX];
  const wvi_search search = {"NVRTC", NULL, names + too_new, wvi_setting_folder("CUDA_HOME", "lib64", folder),
                             "/usr/local/cuda/lib64"};
  return wvi_library_open(&wvi_nvrtc_library, &search);
}

/* NVRTC asks the system for this library by name, which fails in a folder that the system does not search. */
static void load_builtins(int major, int minor) {
  char path[PATH_MAX];
  wvi_library_folder(&wvi_nvrtc_library, path);
  wvi_append(path, sizeof path, "/libnvrtc-builtins.so.%d.%d", major, minor);
  (void)dlopen(path, RTLD_LAZY | RTLD_LOCAL);
}

static void choose_options(int version) {
  static const struct {
    int since; /* 100 * major + minor */
    const char *text;
  } table[] = {{0, "-std=c++17"},       {0, "-w"},           {0, "-default-device"},
               {0, "--fmad=false"},     {0, "--ftz=false"},  {0, "--prec-div=true"},
               {0, "--prec-sqrt=true"}, {1204, "--minimal"}, /* fewer built-in declarations to parse */
               {1209, "-Ofc=min"},                           /* a tenth quicker, and mostly the same speed */
               {1209, "--no-cache"}}; /* ours comes first, so NVRTC's would only be written */
  for (size_t i = 0; i < sizeof table / sizeof *table; i++) {
    if (version < table[i].since) continue;
    options[option_count++] = table[i].text;
    wvi_append(identity, sizeof identity, "%s ", table[i].text);
  }
}

static wv_status open_compiler(void) {
  static const wvi_symbol symbols[] = {WVI_NVRTC_FUNCTIONS(WVI_SYMBOL)};
  int major = 0;
  int minor = 0;
  WVI_TRY(find_library());
  WVI_TRY(wvi_library_bind(&wvi_nvrtc_library, symbols, sizeof symbols / sizeof *symbols, &rtc));
  WVI_TRY(CALL(nvrtcVersion, &major, &minor));
  WVI_TRY(CALL(nvrtcGetNumSupportedArchs, &architecture_count));
  if (architecture_count > MAX_ARCHITECTURES)
    return WVI_FAIL(WV_ERR_DEVICE, "NVRTC lists %d architectures, which is too many", architecture_count);
  WVI_TRY(CALL(nvrtcGetSupportedArchs, architectures));
  load_builtins(major, minor);
  wvi_library_identify(&wvi_nvrtc_library, identity, sizeof identity);
  choose_options(100 * major + minor);
  return WV_OK;
}

wv_status wvi_nvrtc_open(const wvi_compiler **out_compiler) {
  static const wvi_compiler compiler = {
      .identity = identity, .library = &wvi_nvrtc_library, .check_target = check_target, .compile = compile};
  static wvi_once once;
  *out_compiler = &compiler;
  return wvi_run_once(&once, open_compiler);
}
