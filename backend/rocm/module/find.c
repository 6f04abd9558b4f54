/* Decides whether a card may have the module, before it is loaded: loading runs its constructors, which hand
 * its code to whichever runtime it is linked against. The build says in built.h what it made. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include "backend/registry.h"
#include "backend/rocm/module/built.h"
#include "backend/rocm/module/module.h"
#include "backend/rocm/platform/platform.h"

typedef struct {
  const char *name, *file, *runtime, *major, *targets;
} module_build;

static const module_build rocprim = {"rocPRIM", "libweave_rocprim.so", "HIP", WVI_ROCPRIM_MAJOR,
                                     WVI_ROCPRIM_TARGETS};
static const module_build cub = {"CUB", "libweave_cub.so", "CUDA", WVI_CUB_MAJOR, WVI_CUB_TARGETS};

bool wvi_targets_include(const char *targets, const char *target) {
  const size_t length = strcspn(target, ":");
  while (*targets) {
    const size_t listed = strcspn(targets, ",");
    if (listed == length && strncmp(targets, target, length) == 0) return true;
    targets += listed + (targets[listed] != '\0');
  }
  return false;
}

static wv_status check_card(const module_build *build, const wvi_gpu *gpu) {
  if (wvi_targets_include(build->targets, gpu->card.target)) return WV_OK;
  return WVI_FAIL(WV_ERR_DEVICE, "the %s module was built for %s, and %s is a %s", build->name,
                  build->targets, gpu->device.name, gpu->card.target);
}

/* The module must find the very runtime that is in use, and that must be able to take compiled-in code. HIP 5
 * aborts if that code lacks any of the machine's cards. */
static wv_status check_hip(void) {
  void *linked = dlopen("libamdhip64.so." WVI_ROCPRIM_MAJOR, RTLD_LAZY | RTLD_NOLOAD);
  if (linked) dlclose(linked);
  if (linked != wvi_hip_library.handle || !dlsym(wvi_hip_library.handle, "__hipRegisterFatBinary"))
    return WVI_FAIL(WV_ERR_DEVICE, "the rocPRIM module cannot run on %s", wvi_hip_library.path);
  for (int ordinal = 0;; ordinal++) {
    char name[32];
    (void)snprintf(name, sizeof name, "rocm:%d", ordinal);
    wvi_device *device;
    if (wvi_device_find(name, &device) != WV_OK) return WV_OK;
    WVI_TRY(check_card(&rocprim, wvi_gpu_of(device)));
  }
}

static wv_status load(const module_build *build, const wvi_module **out_module) {
  /* The loader takes $ORIGIN for the folder of the library or the program that holds this code. */
  const wvi_search search = {
      .what = "the module", .names = (const char *const[]){build->file, NULL}, .first_folder = "$ORIGIN"};
  wvi_library library = {0};
  if (wvi_library_open(&library, &search) != WV_OK)
    return WVI_FAIL(WV_ERR_DEVICE, "%s; it failed to build, or was not installed", wv_last_error());
  char expected[512] = "";
  wvi_append(expected, sizeof expected, "%s %s %s", wv_version(), build->major, build->targets);
  *out_module = dlsym(library.handle, "weave_module");
  if (*out_module && strcmp((*out_module)->build, expected) == 0) return WV_OK;
  return WVI_FAIL(WV_ERR_DEVICE, "%s is from another build of Weave", library.path);
}

wv_status wvi_module_find(const wvi_gpu *gpu, const wvi_module **out_module) {
  const module_build *build = gpu->card.nvidia ? &cub : &rocprim;
  if (!*build->targets)
    return WVI_FAIL(WV_ERR_DEVICE, "Weave was built without the %s module, which needs %s", build->name,
                    gpu->card.nvidia ? "nvcc and -DWEAVE_CUB=ON" : "hipcc and rocPRIM");
  char runtime[32] = "";
  wvi_append(runtime, sizeof runtime, "%s %s.", build->runtime, build->major);
  if (strncmp(gpu->platform->version, runtime, strlen(runtime)) != 0)
    return WVI_FAIL(WV_ERR_DEVICE, "the %s module was built for %sx, not %s", build->name, runtime,
                    gpu->platform->version);
  WVI_TRY(check_card(build, gpu));
  if (!gpu->card.nvidia) WVI_TRY(check_hip());
  return load(build, out_module);
}
