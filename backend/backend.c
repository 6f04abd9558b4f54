#include "backend/backend.h"

wv_status wvi_device_wait(wvi_device *device) {
  WVI_TRY(wvi_device_check(device));
  return device->backend->synchronize ? device->backend->synchronize(device) : WV_OK;
}
