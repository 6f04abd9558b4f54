/* Compiles the kernel set for a card that need not be present. */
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
  if (offline_open(&options, &kernels.gpu) != WV_OK) return report_failure();
  output_text("compiling for %s, wave size %d, with %s\n", target, kernels.gpu->card.wave_size,
              kernels.gpu->platform->compiler->library->path);
  const int failures = run_checks(quick, compile_check, kernels.gpu->device.name);
  const double seconds = seconds_now() - start;
  output_text("compiled %d kernels for %s in %.1f s\n", kernels.count, target, seconds);
  output_set("compile_only",
             json_pack("{so so si sf si}", "target", output_string(target), "compiler_path",
                       output_string(kernels.gpu->platform->compiler->library->path), "kernels_compiled",
                       kernels.count, "seconds", seconds, "failures", failures));
  if (failures) output_text("FAILED: %d of the checks\n", failures);
  return failures == 0;
}
