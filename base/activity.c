#include "base/activity.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stddef.h>

#include "base/deferred.h"
#include "base/float_environment.h"

typedef struct activity {
  struct activity *older, *newer;
  uint64_t began;
  int depth, cancel_state;
  wvi_float_environment callers_floats;
} activity;

static _Thread_local activity own;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static activity running = {.older = &running,
                           .newer = &running}; /* a ring, in which the oldest follows this */
static _Atomic uint64_t ticks;
static int waiting_forks;

static void join_ring(activity *a) {
  a->older = running.older;
  a->newer = &running;
  a->older->newer = running.older = a;
}

void wvi_activity_begin(void) {
  activity *a = &own;
  if (a->depth++) return;
  /* A user's release function may need a lock that a forking thread holds, such as an interpreter's. */
  wvi_deferred_pause();
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &a->cancel_state);
  wvi_use_default_floats(&a->callers_floats);
  pthread_mutex_lock(&lock);
  while (waiting_forks) pthread_cond_wait(&changed, &lock);
  a->began = wvi_activity_now() + 1;
  atomic_store_explicit(&ticks, a->began, memory_order_relaxed);
  join_ring(a);
  pthread_mutex_unlock(&lock);
}

void wvi_activity_end(void) {
  activity *a = &own;
  if (--a->depth) return;
  pthread_mutex_lock(&lock);
  a->older->newer = a->newer;
  a->newer->older = a->older;
  if (waiting_forks) pthread_cond_broadcast(&changed);
  pthread_mutex_unlock(&lock);
  wvi_restore_floats(&a->callers_floats);
  pthread_setcancelstate(a->cancel_state, NULL);
  wvi_deferred_resume();
}

bool wvi_activity_is_under_way(void) { return own.depth > 0; }

uint64_t wvi_activity_now(void) { return atomic_load_explicit(&ticks, memory_order_relaxed); }

uint64_t wvi_activity_oldest(void) {
  pthread_mutex_lock(&lock);
  const uint64_t time = running.newer == &running ? wvi_activity_now() + 1 : running.newer->began;
  pthread_mutex_unlock(&lock);
  return time;
}

/* A fork from inside an activity is a vendor's library starting a program. Others may be waiting for that
 * activity, so it cannot wait for them. */
static void before_fork(void) {
  int cancel_state;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
  pthread_mutex_lock(&lock);
  waiting_forks++;
  while (!own.depth && running.newer != &running) pthread_cond_wait(&changed, &lock);
  pthread_setcancelstate(cancel_state, NULL);
}

static void in_parent(void) {
  waiting_forks--;
  pthread_cond_broadcast(&changed);
  pthread_mutex_unlock(&lock);
}

/* The threads that waited are gone, but the condition variable would still count them. */
static void in_child(void) {
  changed = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
  waiting_forks = 0;
  running.older = running.newer = &running;
  if (own.depth) join_ring(&own);
  pthread_mutex_unlock(&lock);
}

__attribute__((constructor(WVI_FORK_ACTIVITIES))) static void guard_fork(void) {
  (void)pthread_atfork(before_fork, in_parent, in_child);
}
