#include "backend/deferred_release.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/deferred.h"

struct wvi_deferred_release {
  wvi_deferred base;
  wvi_device *device;
  void (*release)(void *context);
  void *context;
};

static void call(const wvi_deferred_release *r) {
  char message[WVI_MESSAGE_SIZE];
  (void)snprintf(message, sizeof message, "%s", wv_last_error());
  /* A device that has failed runs nothing more. */
  const wv_status ignored = r->device ? wvi_device_wait(r->device) : WV_OK;
  (void)ignored;
  if (r->release) r->release(r->context);
  wvi_set_error("%s", message);
}

static void call_and_free(wvi_deferred *deferred) {
  call((wvi_deferred_release *)deferred);
  free(deferred);
}

wvi_deferred_release *wvi_deferred_release_create(wvi_device *device, void (*release)(void *context),
                                                  void *context) {
  const wvi_deferred_release wanted = {{NULL, call_and_free}, device, release, context};
  wvi_deferred_release *made = malloc(sizeof *made);
  if (made)
    *made = wanted;
  else
    call(&wanted);
  return made;
}

void wvi_release_soon(wvi_deferred_release *release) {
  if (release) wvi_defer(&release->base);
}
