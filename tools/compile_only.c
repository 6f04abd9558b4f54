/* Compiles the kernel set for a card that need not be present. */
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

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

static bool can_write_into(const char *folder) {
  char inside[PATH_MAX] = "";
  wvi_append(inside, sizeof inside, "%s/.", folder);
  if ((mkdir(folder, S_IRWXU | S_IRWXG | S_IRWXO) == 0 || errno == EEXIST) && access(inside, W_OK) == 0)
    return true;
  return WVI_FAIL(false, "cannot write into %s: %s", folder, strerror(errno));
}

static outcome compile_check(const check *c, const char *device) {
  if (c->flags & (CHECK_SOLVER | CHECK_ON_CARD)) return WVI_FAIL(SKIPPED, "only the self-test runs it");
  return evaluate_check(c, device);
}

bool compile_only(const char *target, bool quick, const char *keep) {
  static compiled_kernels kernels;
  kernels.keep = keep;
  const offline_options options = {.target = target, .on_kernel = on_kernel, .argument = &kernels};
  const double start = seconds_now();
  if (keep && !can_write_into(keep)) return report_failure();
  if (offline_open(&options, &kernels.gpu) != WV_OK) {
    (void)report_failure();
    report_passed_over(&wvi_hip_library);
    return false;
  }
  output_text("compiling for %s, wave size %d\n", target, kernels.gpu->card.wave_size);
  json_t *summary = json_pack("{so}", "target", output_string(target));
  report_compiler(summary, kernels.gpu);
  output_set("compile_only", json_incref(summary));
  const int failures = run_checks(quick, compile_check, kernels.gpu->device.name);
  const double seconds = seconds_now() - start;
  output_text("compiled %d kernels for %s in %.1f s\n", kernels.count, target, seconds);
  (void)json_object_update_new(summary, json_pack("{si sf si}", "kernels_compiled", kernels.count, "seconds",
                                                  seconds, "failures", failures));
  json_decref(summary);
  if (failures) output_text("FAILED: %d of the checks\n", failures);
  return failures == 0;
}
