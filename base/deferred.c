#include "base/deferred.h"

static _Thread_local struct {
  int pauses;
  wvi_deferred *waiting;
} thread;

void wvi_defer(wvi_deferred *call) {
  wvi_deferred_pause();
  call->next = thread.waiting;
  thread.waiting = call;
  wvi_deferred_resume();
}

void wvi_deferred_pause(void) { thread.pauses++; }

/* The last pause lasts through the calls, so that one which leads to another does not recurse. */
void wvi_deferred_resume(void) {
  while (thread.pauses == 1 && thread.waiting) {
    wvi_deferred *call = thread.waiting;
    thread.waiting = call->next;
    call->run(call);
  }
  thread.pauses--;
}
