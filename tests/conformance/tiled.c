/* --tiled: most of the table is so small that the CPU would run it without its tile engine. */
#include "backend/cpu/engine.h"
#include "backend/registry.h"
#include "base/threads.h"
#include "tests/conformance/harness.h"

static wv_status run(wvi_device *device, const wvi_launch *launch) {
  (void)device;
  return wvi_cpu_run(launch, wvi_thread_count());
}

bool tile_every_launch(void) {
  static wvi_backend tiled;
  wvi_device *device;
  if (!succeeded(wvi_device_find("cpu", &device), "cpu")) return false;
  tiled = *device->backend;
  tiled.run = run;
  device->backend = &tiled;
  return true;
}
