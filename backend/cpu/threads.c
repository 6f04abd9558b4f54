#include "backend/cpu/threads.h"

#include <pthread.h>
#include <pthreadpool.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

#include "backend/activity.h"

#define MAX_THREADS 1024

static size_t thread_count;
static uint32_t pool_flags;
static atomic_flag pool_taken = ATOMIC_FLAG_INIT;
static pthreadpool_t pool; /* made on first use, by whoever holds pool_taken */

/* A child has the pool's memory but not its threads, so it can neither use nor destroy it. */
static void abandon_pool(void) {
  static pthreadpool_t volatile abandoned __attribute__((unused)); /* a leak checker still finds it */
  if (pool) abandoned = pool;
  pool = NULL;
  atomic_flag_clear(&pool_taken);
}

__attribute__((constructor(WVI_FORK_INNER_LOCK))) static void guard_fork(void) {
  (void)pthread_atfork(NULL, NULL, abandon_pool);
}

static long allowed_cores(void) {
  cpu_set_t set;
  const long count =
      sched_getaffinity(0, sizeof set, &set) == 0 ? CPU_COUNT(&set) : sysconf(_SC_NPROCESSORS_ONLN);
  return count < 1 ? 1 : count > MAX_THREADS ? MAX_THREADS : count;
}

static void configure(void) {
  const char *text = getenv("WEAVE_NUM_THREADS");
  char *end = NULL;
  const long cores = allowed_cores(), wanted = text ? strtol(text, &end, 10) : 0;
  const long count = wanted >= 1 && wanted <= MAX_THREADS && *end == '\0' ? wanted : cores;
  /* Idle workers spin for a while, unless that would keep others off the cores. */
  pool_flags = count > cores ? PTHREADPOOL_FLAG_YIELD_WORKERS : 0;
  thread_count = (size_t)count;
}

size_t wvi_thread_count(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, configure);
  return thread_count;
}

static void *wait_for_lock(void *lock) {
  pthread_mutex_lock(lock);
  pthread_mutex_unlock(lock);
  return NULL;
}

static bool can_run_at_once(size_t wanted) {
  pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  pthread_t threads[MAX_THREADS];
  size_t count = 1;
  pthread_mutex_lock(&lock);
  while (count < wanted && pthread_create(&threads[count], NULL, wait_for_lock, &lock) == 0) count++;
  pthread_mutex_unlock(&lock);
  for (size_t i = 1; i < count; i++) pthread_join(threads[i], NULL);
  return count == wanted;
}

void *wvi_start_threads(void *(*start)(size_t threads), size_t threads) {
  sigset_t blocked, before;
  sigfillset(&blocked);
  sigdelset(&blocked, SIGSEGV);
  sigdelset(&blocked, SIGBUS);
  pthread_sigmask(SIG_BLOCK, &blocked, &before);
  if (!threads) threads = (size_t)allowed_cores();
  void *started = can_run_at_once(threads) ? start(threads) : NULL;
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  return started;
}

static void *create_pool(size_t threads) { return pthreadpool_create(threads); }

/* With one thread, a pool starts none. */
static pthreadpool_t make_pool(void) {
  pthreadpool_t made = wvi_start_threads(create_pool, wvi_thread_count());
  return made ? made : pthreadpool_create(1);
}

void wvi_run_workers(void (*work)(void *context, size_t worker), void *context, size_t workers) {
  if (workers < 2 || atomic_flag_test_and_set_explicit(&pool_taken, memory_order_acquire)) {
    for (size_t w = 0; w < workers; w++) work(context, w);
    return;
  }
  if (!pool) pool = make_pool();
  pthreadpool_parallelize_1d(pool, work, context, workers, pool_flags); /* with no pool, it loops */
  atomic_flag_clear_explicit(&pool_taken, memory_order_release);
}
