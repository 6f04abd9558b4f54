/* Finds devices by name. */
#ifndef WEAVE_BACKEND_REGISTRY_H
#define WEAVE_BACKEND_REGISTRY_H

#include "backend/backend.h"

/* Names are as in weave/device.h. A GPU runtime is loaded when a name first needs it. A lost device is an
 * error. */
WVI_CHECKED wv_status wvi_device_find(const char *name, wvi_device **out_device);

/* Makes one more device known by its name, though not listed. For tools and tests. */
WVI_CHECKED wv_status wvi_device_add(wvi_device *device);

#endif
