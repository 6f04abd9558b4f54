#include "tests/support/meter.h"

#include <stdlib.h>

#include "backend/registry.h"

static wvi_device *cpu;
static const wvi_backend *real_backend;
static meter_reading reading;

static wv_status run_and_weigh(wvi_device *device, const wvi_launch *launch) {
  const wvi_kernel *kernel = launch->kernel;
  for (const wvi_step *step = kernel->steps; step < kernel->steps + kernel->step_count; step++) {
    const wvi_operand *operand =
        wvi_op_reads(step->op) || step->op == WVI_OP_STORE ? &launch->operands[step->slot] : NULL;
    int64_t points = 1, elements = operand != NULL;
    for (int d = 0; d < wvi_kernel_rank(kernel); d++) {
      points *= launch->sizes[d];
      if (operand && (operand->table ? operand->table->result_strides : operand->strides)[d])
        elements *= launch->sizes[d];
    }
    reading.steps_run += points;
    reading.bytes_moved += elements * wvi_dtypes[step->stored].size;
  }
  return real_backend->run(device, launch);
}

void meter_start(void) {
  static wvi_backend weighing;
  if (wvi_device_find("cpu", &cpu) != WV_OK || wv_reset_peak("cpu") != WV_OK) abort();
  if (cpu->backend != &weighing) real_backend = cpu->backend;
  weighing = *real_backend;
  weighing.run = run_and_weigh;
  weighing.run_joined = NULL;
  cpu->backend = &weighing;
  reading = (meter_reading){.kernels = -wv_stat("cpu", WV_STAT_KERNELS_RUN),
                            .peak = -wv_stat("cpu", WV_STAT_BYTES_ACTIVE)};
}

meter_reading meter_stop(void) {
  cpu->backend = real_backend;
  reading.kernels += wv_stat("cpu", WV_STAT_KERNELS_RUN);
  reading.peak += wv_stat("cpu", WV_STAT_BYTES_PEAK);
  return reading;
}
