/* Compiles the kernel set for a card that need not be present. */
#include <stdio.h>

#include "tools/doctor.h"
#include "tools/offline.h"

typedef struct {
  wvi_gpu *gpu;
  const char *keep;
  int count;
} compiled_kernels;

static wv_status on_kernel(void *argument, const wvi_program *program, const wvi_code *code) {
  compiled_kernels *kernels = argument;
  kernels->count++;
  if (!kernels->keep) return WV_OK;
  return offline_keep(kernels->keep, kernels->count, program, code, kernels->gpu->card.nvidia);
}

static wv_status compile_check(const check *c, const char *device) {
  trial t;
  const wv_status status = trial_run(&t, c, device);
  (void)wv_scope_close(t.scope);
  return status;
}

bool compile_only(const char *target, bool quick, const char *keep) {
  static compiled_kernels kernels;
  kernels.keep = keep;
  const offline_options options = {.target = target, .on_kernel = on_kernel, .argument = &kernels};
  const double start = seconds_now();
  if (offline_open(&options, &kernels.gpu) != WV_OK) {
    printf("FAILED: %s\n", wv_last_error());
    return false;
  }
  printf("compiling for %s, wave size %d, with %s\n", target, kernels.gpu->card.wave_size,
         kernels.gpu->platform->compiler->library->path);
  const int failures = run_checks(quick, compile_check, kernels.gpu->device.name);
  printf("compiled %d kernels for %s in %.1f s\n", kernels.count, target, seconds_now() - start);
  if (failures) printf("FAILED: %d of the checks\n", failures);
  return failures == 0;
}
