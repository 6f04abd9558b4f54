/* The AMD platform's compiler. */
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backend/rocm/platform/amd.h"
#include "backend/rocm/platform/copies.h"
#include "backend/rocm/platform/namespace.h"

typedef struct {
  WVI_HIPRTC_FUNCTIONS(WVI_POINTER)
  WVI_COMGR_FUNCTIONS(WVI_POINTER)
} api;

/* Compiles overlap only in separate copies of hipRTC and comgr: see wvi_comgr_lock. */
typedef struct {
  wvi_namespace space;
  api rtc;
  bool loaded;
} private_copy;

/* hipRTC's own -O3 applies. From ROCm 7 on, its own -nogpuinc is dropped along with its header. A cuid
 * would put a hash of a temporary folder's name in the code object. */
#define OPTIONS                                                                                              \
  "-std=c++17", "-w", "-nogpuinc", "-ffp-contract=off", "-fno-gpu-flush-denormals-to-zero",                  \
      "-fhip-fp32-correctly-rounded-divide-sqrt", "-fuse-cuid=none"
#define NO_HEADER_OPTION "--hiprtc-no-builtin-header"
#define ISA_PREFIX "amdgcn-amd-amdhsa--"

wvi_library wvi_hiprtc_library;
pthread_mutex_t wvi_comgr_lock = PTHREAD_MUTEX_INITIALIZER;
static const wvi_symbol hiprtc_symbols[] = {WVI_HIPRTC_FUNCTIONS(WVI_SYMBOL)};
static api original;
static wvi_library comgr;
static bool has_comgr;
static atomic_bool has_header_option = true; /* until comgr's version or hipRTC's complaint says otherwise */
static char identity[3 * PATH_MAX];
static private_copy copies[WVI_MAX_COPIES];
static size_t copy_limit;
static wvi_library copied_library;
static char copied_identity[sizeof identity];

static wv_status check(const api *rtc, unsigned error, const char *call) {
  if (!error) return WV_OK;
  return WVI_FAIL(WV_ERR_DEVICE, "%s failed: %s", call, rtc->hiprtcGetErrorString(error));
}

#define CALL(rtc, function, ...) check(rtc, (rtc)->function(__VA_ARGS__), #function)

/* comgr also lists families such as "gfx9-generic", which no card reports and which make LLVM exit. */
static bool is_chip(const char *target) { return !strstr(target, "generic"); }

static bool comgr_accepts(const char *target) {
  char name[WVI_HIP_TEXT_BYTES + sizeof ISA_PREFIX] = ISA_PREFIX;
  wvi_append(name, sizeof name, "%s", target);
  wvi_comgr_action action;
  if (original.amd_comgr_create_action_info(&action)) return false;
  const bool accepted = original.amd_comgr_action_info_set_isa_name(action, name) == 0;
  (void)original.amd_comgr_destroy_action_info(action);
  return accepted;
}

/* hipRTC 5.2 and 6.3 crash when their comgr refuses a chip, or a feature such as ":xnack+" of it. */
static wv_status check_target(const char *target) {
  if (!has_comgr || (is_chip(target) && comgr_accepts(target))) return WV_OK;
  char known[WVI_MESSAGE_SIZE] = "";
  size_t count = 0;
  (void)original.amd_comgr_get_isa_count(&count);
  for (size_t i = 0; i < count; i++) {
    const char *name = NULL;
    if (original.amd_comgr_get_isa_name(i, &name) == 0 &&
        strncmp(name, ISA_PREFIX, strlen(ISA_PREFIX)) == 0 && is_chip(name))
      wvi_append(known, sizeof known, " %s", name + strlen(ISA_PREFIX));
  }
  return WVI_FAIL(WV_ERR_DEVICE, "the hipRTC in %s does not know the target \"%s\"; its chips are%s",
                  wvi_hiprtc_library.path, target, known);
}

static wv_status fail_with_log(const api *rtc, struct _hiprtcProgram *handle, const char *name,
                               const char *target) {
  size_t size = 0;
  char *log = rtc->hiprtcGetProgramLogSize(handle, &size) ? NULL : calloc(size + 1, 1);
  if (log && size) (void)rtc->hiprtcGetProgramLog(handle, log);
  wvi_set_error("hipRTC cannot compile %s for %s: %s", name, target, log && *log ? log : wv_last_error());
  free(log);
  return WV_ERR_DEVICE;
}

static wv_status take_code(const api *rtc, struct _hiprtcProgram *handle, wvi_code *code) {
  WVI_TRY(CALL(rtc, hiprtcGetCodeSize, handle, &code->size));
  code->bytes = malloc(code->size + 1);
  if (!code->bytes) return WVI_NO_HOST_MEMORY();
  return CALL(rtc, hiprtcGetCode, handle, code->bytes);
}

/* Parsing hipRTC's built-in header would take most of a compile, and our source needs none of it. Where no
 * option leaves it out, an empty header of the same name takes its place. */
static wv_status compile_once(const api *rtc, const char *target, const wvi_program *program, bool by_option,
                              wvi_code *code) {
  char architecture[WVI_HIP_TEXT_BYTES + 16] = "";
  wvi_append(architecture, sizeof architecture, "--offload-arch=%s", target);
  const char *options[] = {architecture, OPTIONS, NO_HEADER_OPTION};
  const int option_count = (int)(sizeof options / sizeof *options) - !by_option;
  const char *header = "\n";
  const char *header_name = "hiprtc_runtime.h";

  struct _hiprtcProgram *handle = NULL;
  WVI_TRY(CALL(rtc, hiprtcCreateProgram, &handle, program->source, "kernel.hip", !by_option, &header,
               &header_name));
  const wv_status status = CALL(rtc, hiprtcCompileProgram, handle, option_count, options) == WV_OK
                               ? take_code(rtc, handle, code)
                               : fail_with_log(rtc, handle, program->name, target);
  (void)rtc->hiprtcDestroyProgram(&handle);
  return status;
}

static wv_status compile_in_original(const char *target, const wvi_program *program, wvi_code *out_code) {
  pthread_mutex_lock(&wvi_comgr_lock);
  wv_status status = compile_once(&original, target, program, has_header_option, out_code);
  if (status != WV_OK && has_header_option && strstr(wv_last_error(), NO_HEADER_OPTION)) {
    has_header_option = false;
    status = compile_once(&original, target, program, has_header_option, out_code);
  }
  pthread_mutex_unlock(&wvi_comgr_lock);
  return status;
}

static wv_status bind_hiprtc(const wvi_library *library, api *rtc) {
  WVI_TRY(wvi_library_bind(library, hiprtc_symbols, sizeof hiprtc_symbols / sizeof *hiprtc_symbols, rtc));
  /* hipRTC loads comgr, its LLVM, when it creates a program. */
  struct _hiprtcProgram *handle = NULL;
  WVI_TRY(CALL(rtc, hiprtcCreateProgram, &handle, "\n", "kernel.hip", 0, NULL, NULL));
  (void)rtc->hiprtcDestroyProgram(&handle);
  return WV_OK;
}

static void identify_copied_files(char text[sizeof identity]) {
  wvi_library_identify(&copied_library, text, sizeof identity);
  wvi_library_identify(&comgr, text, sizeof identity);
}

/* comgr comes first, so that hipRTC finds the original's. Files replaced since then are another compiler. */
static bool load_copy(void *argument) {
  private_copy *copy = argument;
  char files[sizeof identity] = "";
  identify_copied_files(files);
  if (strcmp(files, copied_identity) != 0 || !wvi_namespace_load(&copy->space, comgr.path)) return false;
  const wvi_library library = {.handle = wvi_namespace_load(&copy->space, copied_library.path)};
  return library.handle && bind_hiprtc(&library, &copy->rtc) == WV_OK;
}

typedef struct {
  const api *rtc;
  const char *target;
  const wvi_program *program;
  wvi_code *code;
} request;

static bool serve_request(void *argument) {
  const request *r = argument;
  if (compile_once(r->rtc, r->target, r->program, has_header_option, r->code) == WV_OK) return true;
  free(r->code->bytes);
  *r->code = (wvi_code){0};
  return false;
}

static wv_status compile(const char *target, const wvi_program *program, wvi_code *out_code) {
  const size_t number = wvi_copies_take();
  if (number == WVI_ORIGINAL) {
    const wv_status status = compile_in_original(target, program, out_code);
    wvi_copies_return(number, true);
    return status;
  }
  private_copy *copy = &copies[number - 1];
  request r = {&copy->rtc, target, program, out_code};
  if (!copy->loaded) copy->loaded = wvi_namespace_run(&copy->space, load_copy, copy);
  const bool compiled = copy->loaded && wvi_namespace_run(&copy->space, serve_request, &r);
  wvi_copies_return(number, copy->loaded);
  /* Whatever went wrong there, the original has the last word. */
  return compiled ? WV_OK : compile_in_original(target, program, out_code);
}

static size_t plan_threads(size_t programs) { return wvi_copies_plan(programs, copy_limit); }

/* A copy draws on glibc's small reserve of static TLS, which the program's own dlopen needs too, and a copy
 * of the whole runtime takes three times as much. ROCm 6 has hipRTC alone beside it, with the same version.
 */
static void choose_file_to_copy(void) {
  static const char runtime[] = "/libamdhip64.so";
  char real[PATH_MAX];
  if (!has_comgr || !realpath(wvi_hiprtc_library.path, real)) return;
  const char *name = strrchr(real, '/');
  char alone[PATH_MAX] = "";
  if (name && strncmp(name, runtime, strlen(runtime)) == 0)
    wvi_append(alone, sizeof alone, "%.*s/libhiprtc.so%s", (int)(name - real), real, name + strlen(runtime));
  const bool has_alone = access(alone, R_OK) == 0;
  memcpy(copied_library.path, has_alone ? alone : wvi_hiprtc_library.path, PATH_MAX);
  copy_limit = has_alone || !dlsym(wvi_hiprtc_library.handle, "hipMalloc") ? WVI_MAX_COPIES : 1;
  identify_copied_files(copied_identity);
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
  return wvi_library_open(&wvi_hiprtc_library, &search);
}

/* Once hipRTC is bound, which file it chose is there to see. */
static wv_status find_comgr(void) {
  static const wvi_symbol symbols[] = {WVI_COMGR_FUNCTIONS(WVI_SYMBOL)};
  if (!wvi_library_find_loaded(&comgr, "libamd_comgr.so")) return WV_OK;
  wvi_library_identify(&comgr, identity, sizeof identity);
  WVI_TRY(wvi_library_bind(&comgr, symbols, sizeof symbols / sizeof *symbols, &original));
  size_t major = 0;
  size_t minor = 0;
  original.amd_comgr_get_version(&major, &minor);
  has_comgr = true;
  has_header_option = major > 2 || minor >= 8; /* it came with ROCm 6.3, whose comgr is 2.8 */
  return WV_OK;
}

static wv_status open_compiler(void) {
  static const char *const options[] = {OPTIONS};
  static const char *const variables[] = {"HIPRTC_COMPILE_OPTIONS_APPEND", "HIPRTC_LINK_OPTIONS_APPEND",
                                          "GPU_ENABLE_WGP_MODE", "GPU_ENABLE_WAVE32_MODE"};
  WVI_TRY(find_library());
  WVI_TRY(bind_hiprtc(&wvi_hiprtc_library, &original));
  /* hiprtcVersion gives 9.0 in ROCm 5 and 6 alike, so the files themselves must tell builds apart. */
  wvi_library_identify(&wvi_hiprtc_library, identity, sizeof identity);
  WVI_TRY(find_comgr());
  choose_file_to_copy();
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
                                        .plan_threads = plan_threads,
                                        .check_target = check_target,
                                        .compile = compile};
  static wvi_once once;
  if (!wvi_setting("WEAVE_HIPRTC_LIBRARY")) WVI_TRY(wvi_hip_load());
  *out_compiler = &compiler;
  return wvi_run_once(&once, open_compiler);
}
