#include "core/lock.h"

#include <pthread.h>

#include "base/activity.h"
#include "base/deferred.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t evaluation_ended = PTHREAD_COND_INITIALIZER;

void wvi_lock(void) {
  wvi_deferred_pause();
  pthread_mutex_lock(&mutex);
}

void wvi_unlock(void) {
  pthread_mutex_unlock(&mutex);
  wvi_deferred_resume();
}

void wvi_await_evaluation(void) { pthread_cond_wait(&evaluation_ended, &mutex); }

void wvi_announce_evaluation(void) { pthread_cond_broadcast(&evaluation_ended); }

__attribute__((constructor(WVI_FORK_PLANNING_LOCK))) static void survive_fork(void) {
  pthread_atfork(wvi_lock, wvi_unlock, wvi_unlock);
}
