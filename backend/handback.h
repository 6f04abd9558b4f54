/* Calling a user's release function. It may wait, or call the library, so it never runs under a lock. */
#ifndef WEAVE_BACKEND_HANDBACK_H
#define WEAVE_BACKEND_HANDBACK_H

#include "backend/backend.h"

typedef struct wvi_handback wvi_handback;

/* Prepares a call of release(context), which first waits for `device`. Either may be NULL. If the host is out
 * of memory, it makes the call at once and returns NULL. */
wvi_handback *wvi_handback_create(wvi_device *device, void (*release)(void *context), void *context);

/* Makes the call and frees the record: now, or when this thread resumes. It keeps the thread's message.
 * Accepts NULL. */
void wvi_hand_back(wvi_handback *handback);

/* These enclose a stretch in which this thread's calls are put off. They nest. */
void wvi_handbacks_pause(void);
void wvi_handbacks_resume(void);

#endif
