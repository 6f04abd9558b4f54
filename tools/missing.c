/* Why a GPU stack gave no device, and what to do about it. */
#include <string.h>
#include <unistd.h>

#include "backend/rocm/platform/platform.h"
#include "tools/doctor.h"

#define AMD_DRIVER_FILE "/dev/kfd"
#define WSL_DRIVER_FILE "/dev/dxg"

static void add_attempts(json_t *tried, const wvi_library *library) {
  for (const char *rest = library->tried; *rest; rest += *rest == '\n') {
    const int length = (int)strcspn(rest, "\n");
    char line[sizeof library->tried] = "";
    wvi_append(line, sizeof line, "%.*s", length, rest);
    output_text("  tried %s\n", line);
    (void)json_array_append_new(tried, output_string(line));
    rest += length;
  }
}

void report_passed_over(const wvi_library *library) {
  for (const char *rest = library->tried; library->handle && *rest; rest += *rest == '\n') {
    char line[sizeof library->tried] = "";
    wvi_append(line, sizeof line, "%.*s", (int)strcspn(rest, "\n"), rest);
    rest += strlen(line);
    if (strstr(line, ": not found") || strstr(line, ": loaded")) continue;
    output_text("  passed over %s\n", line);
    output_append("passed_over", output_string(line));
  }
}

static void add_fix(json_t *fixes, const char *fix) {
  output_text("  fix: %s\n", fix);
  (void)json_array_append_new(fixes, output_string(fix));
}

static void add_amd_fixes(json_t *fixes, bool has_compiler) {
  const bool has_driver = access(AMD_DRIVER_FILE, F_OK) == 0;
  if (!wvi_hip_library.handle && strstr(wvi_hip_library.tried, "libamd_comgr"))
    add_fix(fixes, "install comgr of the runtime's own ROCm release");
  else if (!wvi_hip_library.handle)
    add_fix(fixes,
            "install the HIP runtime (Debian, Ubuntu: libamdhip64-dev; AMD's packages: hip-runtime-amd), "
            "or say where it is with ROCM_PATH or WEAVE_HIP_LIBRARY");
  else if (!wvi_hiprtc_library.handle)
    add_fix(fixes,
            "install hipRTC of the runtime's own ROCm release, or say where it is with WEAVE_HIPRTC_LIBRARY");
  else if (!has_compiler)
    add_fix(fixes, "install comgr of the runtime's own ROCm release");
  if (!has_driver && access(WSL_DRIVER_FILE, F_OK) == 0)
    add_fix(fixes, "this is WSL. With an AMD card, it needs AMD's Windows driver and AMD's ROCm for WSL, "
                   "whose runtime uses " WSL_DRIVER_FILE);
  else if (!has_driver)
    add_fix(fixes, "there is no " AMD_DRIVER_FILE ". With an AMD card, load the amdgpu kernel module; "
                   "in a container, pass --device " AMD_DRIVER_FILE " --device /dev/dri");
  else if (access(AMD_DRIVER_FILE, R_OK | W_OK) != 0)
    add_fix(fixes, "you have no permission on " AMD_DRIVER_FILE
                   ". Run `sudo usermod -aG render,video $USER` and log in again");
  else if (has_compiler)
    add_fix(fixes,
            "check that rocminfo lists the card, that you may open /dev/dri/renderD*, and that neither "
            "HIP_VISIBLE_DEVICES nor ROCR_VISIBLE_DEVICES hides it");
}

static void add_nvidia_fixes(json_t *fixes, bool has_compiler) {
  if (!wvi_cuda_library.handle)
    add_fix(fixes, "with an NVIDIA card, install its driver");
  else if (!has_compiler)
    add_fix(fixes,
            "install NVRTC, no newer than the driver's CUDA version, or say where it is with CUDA_HOME");
  else
    add_fix(fixes, "check that nvidia-smi lists the card, and that CUDA_VISIBLE_DEVICES does not hide it");
}

typedef struct {
  const char *name;
  const wvi_library *runtime, *compiler;
  wv_status (*open_compiler)(const wvi_compiler **out_compiler);
  void (*add_fixes)(json_t *fixes, bool has_compiler);
} gpu_stack;

static void report_stack(const gpu_stack *stack) {
  const bool loaded = stack->runtime->handle != NULL;
  json_t *reason = output_string(wv_last_error()), *tried = json_array(), *fixes = json_array();
  output_text("%s: not available\n", stack->name);
  if (loaded) output_text("  %s\n", wv_last_error());
  const wvi_compiler *compiler = NULL;
  const bool has_compiler = loaded && stack->open_compiler(&compiler) == WV_OK;
  add_attempts(tried, stack->runtime);
  if (stack->compiler->handle != stack->runtime->handle || !loaded) add_attempts(tried, stack->compiler);
  stack->add_fixes(fixes, has_compiler);
  output_append("missing", json_pack("{ss so so so}", "name", stack->name, "reason", reason, "tried", tried,
                                     "fixes", fixes));
}

void report_missing_stacks(void) {
  static const gpu_stack stacks[] = {
      {"rocm", &wvi_hip_library, &wvi_hiprtc_library, wvi_hiprtc_open, add_amd_fixes},
      {"cuda", &wvi_cuda_library, &wvi_nvrtc_library, wvi_nvrtc_open, add_nvidia_fixes}};
  for (size_t i = 0; i < sizeof stacks / sizeof *stacks; i++)
    if (!wv_device_available(stacks[i].name)) report_stack(&stacks[i]);
}
