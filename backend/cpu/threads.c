#include "backend/cpu/threads.h"

#include <pthread.h>
#include <pthreadpool.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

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
  thread_count = pthread_atfork(NULL, NULL, abandon_pool) == 0 ? (size_t)count : 1;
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

/* pthreadpool waits for ever for a thread that the system has refused, as under a container's limit of
 * processes. So this finds out first how many can run at once, the caller among them. */
static size_t possible_threads(size_t wanted) {
  pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  pthread_t threads[MAX_THREADS];
  size_t count = 1;
  pthread_mutex_lock(&lock);
  while (count < wanted && pthread_create(&threads[count], NULL, wait_for_lock, &lock) == 0) count++;
  pthread_mutex_unlock(&lock);
  for (size_t i = 1; i < count; i++) pthread_join(threads[i], NULL);
  /* At the limit, leave room: the program needs threads too, and one just joined may still be counted. */
  return count == wanted ? count : 1;
}

/* Workers inherit a mask that leaves the program's signals to the program's own threads. */
static pthreadpool_t create_pool(void) {
  sigset_t blocked, before;
  sigfillset(&blocked);
  sigdelset(&blocked, SIGSEGV);
  sigdelset(&blocked, SIGBUS);
  pthread_sigmask(SIG_BLOCK, &blocked, &before);
  pthreadpool_t created = pthreadpool_create(possible_threads(wvi_thread_count()));
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  return created;
}

void wvi_run_workers(void (*work)(void *context, size_t worker), void *context, size_t workers) {
  if (workers < 2 || atomic_flag_test_and_set_explicit(&pool_taken, memory_order_acquire)) {
    for (size_t w = 0; w < workers; w++) work(context, w);
    return;
  }
  if (!pool) pool = create_pool();
  pthreadpool_parallelize_1d(pool, work, context, workers, pool_flags); /* with no pool, it loops */
  atomic_flag_clear_explicit(&pool_taken, memory_order_release);
}
