/* What this machine has, and what it lacks. */
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "backend/registry.h"
#include "backend/rocm/cache.h"
#include "backend/rocm/module/module.h"
#include "backend/rocm/parallel.h"
#include "tools/doctor.h"

#define AMD_DRIVER_FILE "/dev/kfd"

void report_system(void) {
  struct utsname system = {0};
  (void)uname(&system);
  printf("Weave %s on %s %s %s\n", wv_version(), system.sysname, system.release, system.machine);
}

void report_device(const char *name) {
  wvi_device *device = NULL;
  if (wvi_device_find(name, &device) != WV_OK) return;
  const double gib = (double)device->memory_bytes / (1 << 30);
  const wvi_gpu *gpu = wvi_gpu_of(device);
  if (!gpu) {
    printf("%s: %zu cores, %.1f GiB\n", device->name, wvi_core_count(), gib);
    return;
  }
  const wvi_card *card = &gpu->card;
  const wvi_compiler *compiler = gpu->platform->compiler;
  printf("%s: %s, %s, wave size %d, %d compute units, %.1f GiB\n", device->name,
         *card->model ? card->model : "unnamed card", card->target, card->wave_size, card->compute_units,
         gib);
  printf("  runtime:  %s, %s\n", gpu->platform->version,
         (card->nvidia ? &wvi_cuda_library : &wvi_hip_library)->path);
  printf("  compiler: %s\n", compiler->library->path);
  const wvi_module *module;
  if (wvi_module_find(gpu, &module) == WV_OK)
    printf("  sorts:    %s\n", card->nvidia ? "CUB" : "rocPRIM");
  else
    printf("  sorts:    generated kernels; %s\n", wv_last_error());
  if (compiler->check_target(card->target) != WV_OK)
    printf("  problem:  %s\n  fix: install a %s release that supports this card\n", wv_last_error(),
           card->nvidia ? "CUDA" : "ROCm");
}

static void print_attempts(const wvi_library *library) {
  for (const char *line = library->tried; *line; line += *line == '\n') {
    const int length = (int)strcspn(line, "\n");
    printf("  tried %.*s\n", length, line);
    line += length;
  }
}

static void print_amd_fixes(bool has_compiler) {
  const bool has_driver = access(AMD_DRIVER_FILE, F_OK) == 0;
  const bool may_use_driver = access(AMD_DRIVER_FILE, R_OK | W_OK) == 0;
  if (!wvi_hip_library.handle)
    puts(
        "  fix: install the HIP runtime (Debian, Ubuntu: libamdhip64-dev; AMD's packages: hip-runtime-amd),\n"
        "       or say where it is with ROCM_PATH or WEAVE_HIP_LIBRARY");
  else if (!has_compiler)
    puts("  fix: install hipRTC (libhiprtc) and comgr of the runtime's own ROCm release,\n"
         "       or say where hipRTC is with WEAVE_HIPRTC_LIBRARY");
  if (!has_driver)
    puts("  fix: there is no " AMD_DRIVER_FILE ". With an AMD card, load the amdgpu kernel module;\n"
         "       in a container, pass --device " AMD_DRIVER_FILE " --device /dev/dri");
  else if (!may_use_driver)
    puts("  fix: you have no permission on " AMD_DRIVER_FILE ". Run `sudo usermod -aG render,video $USER`\n"
         "       and log in again");
  else if (wvi_hip_library.handle && has_compiler)
    puts("  fix: check that rocminfo lists the card, that you may open /dev/dri/renderD*, and that neither\n"
         "       HIP_VISIBLE_DEVICES nor ROCR_VISIBLE_DEVICES hides it");
}

static void print_nvidia_fixes(bool has_compiler) {
  if (!wvi_cuda_library.handle)
    puts("  fix: with an NVIDIA card, install its driver");
  else if (!has_compiler)
    puts("  fix: install NVRTC, no newer than the driver's CUDA version, or say where it is with CUDA_HOME");
  else
    puts("  fix: check that nvidia-smi lists the card, and that CUDA_VISIBLE_DEVICES does not hide it");
}

static const struct {
  const char *name;
  const wvi_library *runtime, *compiler;
  wv_status (*open_compiler)(const wvi_compiler **out_compiler);
  void (*print_fixes)(bool has_compiler);
} stacks[] = {{"rocm", &wvi_hip_library, &wvi_hiprtc_library, wvi_hiprtc_open, print_amd_fixes},
              {"cuda", &wvi_cuda_library, &wvi_nvrtc_library, wvi_nvrtc_open, print_nvidia_fixes}};

void report_missing_stacks(void) {
  for (size_t i = 0; i < sizeof stacks / sizeof *stacks; i++) {
    if (wv_device_available(stacks[i].name)) continue;
    const bool loaded = stacks[i].runtime->handle != NULL;
    printf("%s: not available\n", stacks[i].name);
    if (loaded) printf("  %s\n", wv_last_error());
    const wvi_compiler *compiler = NULL;
    const bool has_compiler = loaded && stacks[i].open_compiler(&compiler) == WV_OK;
    print_attempts(stacks[i].runtime);
    if (stacks[i].compiler->handle != stacks[i].runtime->handle || !has_compiler)
      print_attempts(stacks[i].compiler);
    stacks[i].print_fixes(has_compiler);
  }
}

void report_cache(void) {
  wvi_cache cache;
  wvi_cache_open(&cache);
  if (cache.problem)
    printf("kernel cache: none, because %s%s%s\n", cache.problem, *cache.path ? ": " : "", cache.path);
  else
    printf("kernel cache: %s%s\n", cache.path, access(cache.path, W_OK) == 0 ? "" : " (read-only)");
  wvi_cache_close(&cache);
}
