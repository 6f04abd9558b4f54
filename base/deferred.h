/* Calls that must not be made under a lock, and so are put off until this thread holds none. */
#ifndef WEAVE_BASE_DEFERRED_H
#define WEAVE_BASE_DEFERRED_H

/* The start of the caller's own struct. */
typedef struct wvi_deferred {
  struct wvi_deferred *next;
  void (*run)(struct wvi_deferred *self);
} wvi_deferred;

/* Runs it: now, or when this thread resumes. */
void wvi_defer(wvi_deferred *call);

/* These enclose a stretch in which this thread's calls are put off. They nest. */
void wvi_deferred_pause(void);
void wvi_deferred_resume(void);

#endif
