#include "base/stopwatch.h"

#include <stdio.h>
#include <time.h>

static _Thread_local wvi_stopwatch *running;

static double now(void) {
  struct timespec time;
  (void)clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

void wvi_stopwatch_start(wvi_stopwatch *watch) {
  *watch = (wvi_stopwatch){.outer = running, .start = now()};
  running = watch;
}

double wvi_stopwatch_stop(wvi_stopwatch *watch) {
  running = watch->outer;
  return now() - watch->start;
}

void wvi_stopwatch_restart(void) {
  if (running) running->start = now();
}

void wvi_stopwatch_note(const char *kernel) {
  if (!running) return;
  running->launches++;
  (void)snprintf(running->kernel, sizeof running->kernel, "%s", kernel);
}
