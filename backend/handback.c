#include "backend/handback.h"

#include <stdio.h>
#include <stdlib.h>

#include "backend/registry.h"

struct wvi_handback {
  wvi_handback *next;
  wvi_device *device;
  void (*release)(void *context);
  void *context;
};

static _Thread_local struct {
  int pauses;
  wvi_handback *waiting;
} thread;

static void call(const wvi_handback *handback) {
  char message[WVI_MESSAGE_SIZE];
  (void)snprintf(message, sizeof message, "%s", wv_last_error());
  /* A device that has failed runs nothing more. */
  const wv_status ignored = handback->device ? wvi_device_wait(handback->device) : WV_OK;
  (void)ignored;
  if (handback->release) handback->release(handback->context);
  wvi_set_error("%s", message);
}

wvi_handback *wvi_handback_create(wvi_device *device, void (*release)(void *context), void *context) {
  const wvi_handback wanted = {NULL, device, release, context};
  wvi_handback *handback = malloc(sizeof *handback);
  if (handback)
    *handback = wanted;
  else
    call(&wanted);
  return handback;
}

void wvi_hand_back(wvi_handback *handback) {
  if (!handback) return;
  wvi_handbacks_pause();
  handback->next = thread.waiting;
  thread.waiting = handback;
  wvi_handbacks_resume();
}

void wvi_handbacks_pause(void) { thread.pauses++; }

/* The last pause lasts through the calls, so that one release which leads to another does not recurse. */
void wvi_handbacks_resume(void) {
  while (thread.pauses == 1 && thread.waiting) {
    wvi_handback *handback = thread.waiting;
    thread.waiting = handback->next;
    call(handback);
    free(handback);
  }
  thread.pauses--;
}
