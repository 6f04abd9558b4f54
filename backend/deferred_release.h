/* Calling a user's release function. It may wait, or call the library, so it never runs under a lock. */
#ifndef WEAVE_BACKEND_DEFERRED_RELEASE_H
#define WEAVE_BACKEND_DEFERRED_RELEASE_H

#include "backend/backend.h"

typedef struct wvi_deferred_release wvi_deferred_release;

/* Prepares a call of release(context), which first waits for `device`. Either may be NULL. If the host is out
 * of memory, it makes the call at once and returns NULL. */
wvi_deferred_release *wvi_deferred_release_create(wvi_device *device, void (*release)(void *context),
                                                  void *context);

/* Makes the call and frees the record: now, or once this thread holds no lock. It keeps the thread's message.
 * Accepts NULL. */
void wvi_release_soon(wvi_deferred_release *release);

#endif
