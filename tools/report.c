/* What this machine has. */
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "backend/codegen/cache.h"
#include "backend/cpu/lapack.h"
#include "backend/cpu/native/builder.h"
#include "backend/registry.h"
#include "backend/rocm/module/module.h"
#include "backend/rocm/parallel.h"
#include "backend/rocm/platform/platform.h"
#include "backend/rocm/routines/fft.h"
#include "backend/rocm/routines/linalg.h"
#include "backend/rocm/routines/matmul.h"
#include "tools/doctor.h"

static json_t *distribution(void) {
  char line[256], name[256] = "";
  FILE *file = fopen("/etc/os-release", "re");
  while (file && fgets(line, sizeof line, file) && sscanf(line, "PRETTY_NAME=\"%255[^\"]", name) != 1)
    continue;
  if (file) (void)fclose(file);
  return output_string(*name ? name : NULL);
}

/* A report is meant to be published, so it has no variable beyond these. */
static json_t *settings(void) {
  static const char *const prefixes[] = {"WEAVE_BLAS=",
                                         "WEAVE_CACHE_DIR=",
                                         "WEAVE_CPU_ISA=",
                                         "WEAVE_DEBUG=",
                                         "WEAVE_DEVICE=",
                                         "WEAVE_FFT=",
                                         "WEAVE_FUSION=",
                                         "WEAVE_GRAPHS=",
                                         "WEAVE_HIP_LIBRARY=",
                                         "WEAVE_HIPRTC_LIBRARY=",
                                         "WEAVE_JIT=",
                                         "WEAVE_JIT_COMPILER=",
                                         "WEAVE_NUM_THREADS=",
                                         "ROCM_PATH=",
                                         "VIRTUAL_ENV=",
                                         "ROCR_VISIBLE_",
                                         "HIP_VISIBLE_",
                                         "HIPRTC_",
                                         "HSA_",
                                         "GPU_ENABLE_",
                                         "GPU_MAX_",
                                         "AMD_COMGR_",
                                         "ROCBLAS_",
                                         "ROCFFT_",
                                         "CUDA_HOME=",
                                         "CUDA_VISIBLE_",
                                         "LD_LIBRARY_PATH="};
  json_t *list = json_array();
  for (char **entry = environ; *entry; entry++)
    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++)
      if (strncmp(*entry, prefixes[i], strlen(prefixes[i])) == 0)
        (void)json_array_append_new(list, output_string(*entry));
  return list;
}

void report_system(void) {
  struct utsname system = {0};
  (void)uname(&system);
  output_text("Weave %s on %s %s %s\n", wv_version(), system.sysname, system.release, system.machine);
  output_set("version", output_string(wv_version()));
  output_set("system", json_pack("{so so so}", "kernel", output_string(system.release), "machine",
                                 output_string(system.machine), "distribution", distribution()));
  output_set("environment", settings());
}

bool card_has(const wvi_gpu *gpu, wvi_family_need need) {
  const wvi_module *module;
  const wvi_vendor_blas *blas;
  const wvi_vendor_fft *fft;
  const wvi_vendor_solver *solver;
  switch (need) {
  case WVI_NEEDS_FFT: return wvi_vendor_fft_find(gpu, &fft) == WV_OK;
  case WVI_NEEDS_MODULE: return wvi_module_find(gpu, &module) == WV_OK;
  case WVI_NEEDS_BLAS: return wvi_vendor_blas_find(gpu, &blas) == WV_OK;
  case WVI_NEEDS_SOLVER: return wvi_vendor_solver_find(gpu, &solver) == WV_OK;
  case WVI_NEEDS_MATRIX_UNITS:
    return wvi_matrix_units(&gpu->card, WV_FLOAT16) ||
           WVI_FAIL(false, "%s has no matrix units", gpu->card.target);
  default: return true;
  }
}

/* A vendor's library that something else can stand in for. If it is not used, wv_last_error says why. */
static json_t *report_optional(const char *heading, const char *name, bool used, const char *path,
                               const char *otherwise) {
  if (used)
    output_text("  %-9s %s%s%s\n", heading, name, path ? ", " : "", path ? path : "");
  else
    output_text("  %-9s %s, not %s: %s\n", heading, otherwise, name, wv_last_error());
  return json_pack("{ss sb so so}", "name", name, "used", used, "path", output_string(used ? path : NULL),
                   "reason", output_string(used ? NULL : wv_last_error()));
}

void report_compiler(json_t *object, const wvi_gpu *gpu) {
  const char *path = gpu->platform->compiler->library->path;
  const char *comgr = !gpu->card.nvidia && wvi_comgr_library.handle ? wvi_comgr_library.path : NULL;
  output_text("  compiler: %s%s%s\n", path, comgr ? ", with " : "", comgr ? comgr : "");
  (void)json_object_set_new(object, "compiler_path", output_string(path));
  (void)json_object_set_new(object, "comgr_path", output_string(comgr));
  report_passed_over(gpu->card.nvidia ? &wvi_nvrtc_library : &wvi_hip_library);
}

/* JSON's null if there is none. */
static json_t *report_problem(const wvi_gpu *gpu, bool try_card) {
  const char *stack = gpu->card.nvidia ? "CUDA" : "ROCm";
  if (gpu->platform->compiler->check_target(gpu->card.target) != WV_OK)
    output_text("  problem:  %s\n  fix: install a %s release that supports this card\n", wv_last_error(),
                stack);
  else if (try_card && evaluate_check(&checks[0], gpu->device.name) != PASSED)
    output_text("  problem:  %s\n  fix: check that the files above are of one %s release\n", wv_last_error(),
                stack);
  else
    return json_null();
  return output_string(wv_last_error());
}

static json_t *report_gpu(const wvi_gpu *gpu, bool is_best, bool try_card) {
  const wvi_card *card = &gpu->card;
  const char *runtime = (card->nvidia ? &wvi_cuda_library : &wvi_hip_library)->path;
  const int units = card->compute_units * (card->nvidia ? 1 : card->unit_lanes / WVI_AMD_UNIT_LANES);
  output_text("%s: %s, %s, wave size %d, %d compute units, %.1f GiB%s%s\n", gpu->device.name,
              *card->model ? card->model : "unnamed card", card->target, card->wave_size, units,
              (double)card->memory_bytes / (1 << 30), card->integrated ? ", integrated" : "",
              is_best ? "; this is \"gpu\"" : "");
  output_text("  runtime:  %s, %s\n", gpu->platform->version, runtime);
  json_t *object = json_pack(
      "{ss so so si si sI sb sb ss so}", "name", gpu->device.name, "model", output_string(card->model),
      "target", output_string(card->target), "wave_size", card->wave_size, "compute_units", units,
      "memory_bytes", (json_int_t)card->memory_bytes, "integrated", card->integrated, "default_gpu", is_best,
      "runtime", gpu->platform->version, "runtime_path", output_string(runtime));
  report_compiler(object, gpu);
  json_t *module = report_optional("sorts:", card->nvidia ? "CUB" : "rocPRIM",
                                   card_has(gpu, WVI_NEEDS_MODULE), NULL, "generated kernels");
  const wvi_vendor_blas *library;
  const bool has_blas = wvi_vendor_blas_find(gpu, &library) == WV_OK;
  json_t *blas =
      report_optional("products:", library->name, has_blas, library->library->path, "generated kernels");
  const wvi_vendor_fft *fft;
  const bool has_fft = wvi_vendor_fft_find(gpu, &fft) == WV_OK;
  (void)json_object_set_new(object, "fft",
                            report_optional("FFTs:", fft->name, has_fft, fft->library->path, "on the host"));
  const wvi_vendor_solver *solver;
  const bool has_solver = wvi_vendor_solver_find(gpu, &solver) == WV_OK;
  (void)json_object_set_new(object, "solver",
                            report_optional("linalg:", solver->name, has_solver, solver->library->path,
                                            "beyond 8 by 8 on the host"));
  (void)json_object_update_new(object, json_pack("{so so so}", "module", module, "blas", blas, "problem",
                                                 report_problem(gpu, try_card)));
  return object;
}

static json_t *report_native_code(void) {
  wvi_c_compiler compiler;
  const bool is_off = wvi_jit_mode_in_use() == WVI_JIT_OFF,
             works = !is_off && wvi_try_native_code(&compiler) == WV_OK;
  if (is_off) wvi_set_error("WEAVE_JIT is off");
  json_t *object = report_optional("kernels:", "native code", works, compiler.path, "the tile engine");
  if (!works && !is_off && strstr(wv_last_error(), "PATH"))
    output_text("  fix: install GCC or Clang, or say where one is with WEAVE_JIT_COMPILER\n");
  return object;
}

static void report_device(const char *name, bool try_card) {
  wvi_device *device = NULL, *best = NULL;
  if (wvi_device_find(name, &device) != WV_OK) return;
  const wvi_gpu *gpu = wvi_gpu_of(device);
  if (gpu) {
    output_append("devices",
                  report_gpu(gpu, wvi_device_find("gpu", &best) == WV_OK && best == device, try_card));
    return;
  }
  output_text("%s: %zu cores, %.1f GiB\n", name, wvi_core_count(), (double)device->memory_bytes / (1 << 30));
  json_t *native = report_native_code();
  const wvi_lapack *lapack;
  const bool has_lapack = wvi_lapack_find(&lapack) == WV_OK;
  const char *kind =
      has_lapack && lapack->openblas.configuration ? lapack->openblas.configuration() : "LAPACK";
  output_append("devices",
                json_pack("{ss si sI so so}", "name", name, "cores", (int)wvi_core_count(), "memory_bytes",
                          (json_int_t)device->memory_bytes, "native_code", native, "lapack",
                          report_optional("linalg:", kind, has_lapack, lapack->path, "only up to 8 by 8")));
}

static void report_cache(void) {
  wvi_cache cache;
  wvi_cache_open(&cache);
  const bool writable = !cache.problem && access(cache.path, W_OK) == 0;
  if (cache.problem)
    output_text("kernel cache: none, because %s%s%s\n", cache.problem, *cache.path ? ": " : "", cache.path);
  else
    output_text("kernel cache: %s%s\n", cache.path, writable ? "" : " (read-only)");
  output_set("kernel_cache", json_pack("{so sb so}", "path", output_string(cache.path), "writable", writable,
                                       "problem", output_string(cache.problem)));
  wvi_cache_close(&cache);
}

static void report_default_device(void) {
  wvi_device *device = NULL;
  const bool found = wvi_device_find(NULL, &device) == WV_OK;
  output_text("default device: %s%s\n", found ? "" : "none, because there is ",
              found ? device->name : wv_last_error());
  output_set("default_device", output_string(found ? device->name : NULL));
}

void report_machine(bool try_cards) {
  const double start = seconds_now();
  const int count = wv_device_count();
  output_set("discovery_ms", json_real((seconds_now() - start) * 1e3));
  for (int i = 0; i < count; i++) report_device(wv_device_name(i), try_cards);
  report_missing_stacks();
  report_default_device();
  report_cache();
}
