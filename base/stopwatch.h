/* Times one step of an evaluation for WEAVE_DEBUG=profile. A backend tells it what only the backend knows. */
#ifndef WEAVE_BASE_STOPWATCH_H
#define WEAVE_BASE_STOPWATCH_H

typedef struct wvi_stopwatch {
  struct wvi_stopwatch *outer; /* a callback may evaluate too */
  double start;
  int launches;
  char kernel[96]; /* the name of the last */
} wvi_stopwatch;

/* These go in pairs on one thread. The second gives seconds. */
void wvi_stopwatch_start(wvi_stopwatch *watch);
double wvi_stopwatch_stop(wvi_stopwatch *watch);

/* For the thread's running stopwatch, if it has one: leaves out the time so far, which went into compiling;
 * and notes a launch. */
void wvi_stopwatch_restart(void);
void wvi_stopwatch_note(const char *kernel);

#endif
