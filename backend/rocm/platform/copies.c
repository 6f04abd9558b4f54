#include "backend/rocm/platform/copies.h"

#include <pthread.h>

#include "backend/rocm/parallel.h"
#include "backend/rocm/platform/namespace.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static bool taken[1 + WVI_MAX_COPIES];
static size_t allowed;
static size_t possible = WVI_MAX_COPIES;

static size_t smaller(size_t a, size_t b) { return a < b ? a : b; }

size_t wvi_copies_plan(size_t programs, size_t limit) {
  if (programs < 2 || limit == 0 || !wvi_namespaces_usable()) return 1;
  /* Loading a copy takes as long as a small compile, so the third program pays for one, and so does every
   * second program after it. */
  const size_t cores = wvi_core_count();
  const size_t wanted = smaller(smaller((programs - 1) / 2, cores - 1), limit);
  pthread_mutex_lock(&lock);
  if (wanted > allowed) allowed = wanted;
  const size_t threads = 1 + smaller(allowed, possible);
  pthread_cond_broadcast(&changed);
  pthread_mutex_unlock(&lock);
  return threads;
}

size_t wvi_copies_take(void) {
  const bool usable = wvi_namespaces_usable();
  pthread_mutex_lock(&lock);
  size_t number = WVI_ORIGINAL;
  while (taken[number]) {
    if (usable && number < smaller(allowed, possible)) {
      number++;
    } else {
      pthread_cond_wait(&changed, &lock);
      number = WVI_ORIGINAL;
    }
  }
  taken[number] = true;
  pthread_mutex_unlock(&lock);
  return number;
}

void wvi_copies_return(size_t number, bool loaded) {
  pthread_mutex_lock(&lock);
  taken[number] = false;
  if (!loaded) possible = smaller(possible, number - 1);
  pthread_cond_broadcast(&changed);
  pthread_mutex_unlock(&lock);
}
