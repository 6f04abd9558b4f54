#include "backend/rocm/gpu.h"

void wvi_gpu_prepare(wvi_device *device, const wvi_launch *const *launches, size_t count) {
  (void)device;
  (void)launches;
  (void)count;
}

wv_status wvi_gpu_run(wvi_device *device, const wvi_launch *launch) {
  (void)launch;
  return WVI_FAIL(WV_ERR_DEVICE, "%s has no kernel writers", device->name);
}
