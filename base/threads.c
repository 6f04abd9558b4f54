/* A job has a share for each thread. The caller offers share w to worker w, does share 0, and then takes back
 * and does every share that its worker has not begun. So it never waits for a thread that is asleep or has no
 * core, and where cores are free each share goes to the same thread every time, with its data in that cache.
 */
#include "base/threads.h"

#include <link.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

#include "base/activity.h"
#include "base/clock.h"
#include "base/cores.h"
#include "base/float_environment.h"

#define MAX_THREADS 1024

/* The usual 8 MiB for each of many cores would use up a limit on the address space. */
#define STACK_BYTES ((size_t)512 << 10)

/* Waking a thread takes tens of microseconds, so a waiting one spins first: for about that long, and for a
 * part of the time that it has just spent working. */
#define LEAST_SPIN_NS 50000
#define MOST_SPIN_NS 1000000
#define WORK_PER_SPIN 4
#define PAUSES_PER_YIELD 64

enum { CLEAR, RAISED, WAITER_ASLEEP };

/* A flag that one thread waits for. */
typedef struct {
  atomic_int state;
  sem_t wake;
} event;

typedef struct {
  _Alignas(64) event offered;
  event finished;
  bool taken_back; /* only the caller uses this */
} worker;

/* Whoever holds `taken` writes the rest. A worker reads the job only while it has a share of it. */
static struct {
  void (*work)(void *context, size_t worker);
  void *context;
  size_t shares;
  _Atomic size_t next_extra; /* shares beyond one for each thread go to whoever is free */
  _Alignas(64) atomic_bool taken;
  atomic_int expectations; /* see wvi_expect_work */
  size_t threads;          /* with the caller, who is number 0; none before the first job */
  worker workers[MAX_THREADS];
} pool;

static _Atomic size_t thread_count; /* 0 until it is asked for */
static size_t thread_local_bytes;

/* A child has the pool's memory but not its threads, and may be given other cores. */
static void forget_threads(void) {
  pool.threads = 0;
  pool.taken = false;
  pool.expectations = 0;
  thread_count = 0;
}

/* glibc takes the thread-local variables of the whole program out of each thread's stack. */
static int count_thread_locals(struct dl_phdr_info *object, size_t size, void *unused) {
  (void)size, (void)unused;
  for (int i = 0; i < object->dlpi_phnum; i++)
    if (object->dlpi_phdr[i].p_type == PT_TLS) thread_local_bytes += object->dlpi_phdr[i].p_memsz;
  return 0;
}

__attribute__((constructor(WVI_FORK_INNER_LOCK))) static void prepare(void) {
  (void)pthread_atfork(NULL, NULL, forget_threads);
  (void)dl_iterate_phdr(count_thread_locals, NULL);
}

static size_t threads_wanted(void) {
  const char *text = getenv("WEAVE_NUM_THREADS");
  char *end = NULL;
  const long wanted = text ? strtol(text, &end, 10) : 0;
  if (wanted >= 1 && wanted <= MAX_THREADS && *end == '\0') return (size_t)wanted;
  const size_t cores = wvi_core_count();
  return cores < MAX_THREADS ? cores : MAX_THREADS;
}

size_t wvi_thread_count(void) {
  size_t unknown = 0;
  if (!thread_count) atomic_compare_exchange_strong(&thread_count, &unknown, threads_wanted());
  return thread_count;
}

static void pause_briefly(void) {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  __asm__ volatile("isb");
#endif
}

static void create_event(event *e) {
  e->state = CLEAR;
  sem_init(&e->wake, 0, 0);
}

static void raise_event(event *e) {
  if (atomic_exchange(&e->state, RAISED) == WAITER_ASLEEP) sem_post(&e->wake);
}

/* Clears the flag if it is raised. Of two threads that try, one gets it. */
static bool take_event(event *e) {
  int raised = RAISED;
  return e->state == RAISED && atomic_compare_exchange_strong(&e->state, &raised, CLEAR);
}

/* Returns at once if the flag is raised. */
static void sleep_until_raised(event *e) {
  int clear = CLEAR, cancel_state;
  if (!atomic_compare_exchange_strong(&e->state, &clear, WAITER_ASLEEP)) return;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
  while (sem_wait(&e->wake) != 0) continue; /* a signal's handler ran */
  pthread_setcancelstate(cancel_state, NULL);
}

/* Whether the flag could be taken by the deadline. With `yields`, any other thread may have the core first.
 */
static bool spin_for(event *e, int64_t deadline, bool yields) {
  do {
    for (int i = 0; i < PAUSES_PER_YIELD; i++) {
      if (take_event(e)) return true;
      pause_briefly();
    }
    if (yields) (void)sched_yield();
  } while (wvi_now_ns() < deadline);
  return false;
}

static int64_t capped_spin(int64_t ns) { return ns < MOST_SPIN_NS ? ns : MOST_SPIN_NS; }

static void do_extra_shares(void) {
  for (size_t share; pool.next_extra < pool.shares && (share = pool.next_extra++) < pool.shares;)
    pool.work(pool.context, share);
}

void wvi_expect_work(bool more) { pool.expectations += more ? 1 : -1; }

bool wvi_expects_work(void) { return pool.expectations != 0; }

/* Whether an offer comes before the worker should sleep. */
static bool await_offer(worker *self, int64_t idle_since, int64_t earned) {
  if (spin_for(&self->offered, idle_since + LEAST_SPIN_NS + earned, true)) return true;
  for (int64_t now; pool.expectations && (now = wvi_now_ns()) < idle_since + MOST_SPIN_NS;)
    if (spin_for(&self->offered, now + LEAST_SPIN_NS, true)) return true;
  return false;
}

static void *serve(void *argument) {
  worker *self = argument;
  wvi_float_environment inherited;
  wvi_use_default_floats(&inherited);
  (void)pthread_setname_np(pthread_self(), "weave");
  int64_t earned = 0; /* spinning time, by work since the last sleep */
  for (int64_t idle_since = wvi_now_ns();; idle_since = wvi_now_ns()) {
    if (!await_offer(self, idle_since, earned)) {
      earned = 0;
      sleep_until_raised(&self->offered);
      continue;
    }
    const int64_t began = wvi_now_ns(), overdrawn = began - idle_since - LEAST_SPIN_NS;
    pool.work(pool.context, (size_t)(self - pool.workers));
    do_extra_shares();
    raise_event(&self->finished);
    if (overdrawn > 0) earned = overdrawn < earned ? earned - overdrawn : 0;
    earned = capped_spin(earned + (wvi_now_ns() - began) / WORK_PER_SPIN);
  }
  return NULL;
}

bool wvi_start_own_thread(void *(*run)(void *argument), void *argument) {
  pthread_attr_t attributes;
  if (pthread_attr_init(&attributes) != 0) return false;
  (void)pthread_attr_setstacksize(&attributes, STACK_BYTES + thread_local_bytes);
  (void)pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  sigset_t blocked, before;
  sigfillset(&blocked);
  sigdelset(&blocked, SIGSEGV);
  sigdelset(&blocked, SIGBUS);
  pthread_sigmask(SIG_BLOCK, &blocked, &before);
  pthread_t thread;
  const bool started = pthread_create(&thread, &attributes, run, argument) == 0;
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  pthread_attr_destroy(&attributes);
  return started;
}

static bool start_worker(worker *w) {
  create_event(&w->offered);
  create_event(&w->finished);
  return wvi_start_own_thread(serve, w);
}

/* Starts as many as the system grants. */
static void start_workers(void) {
  const size_t wanted = wvi_thread_count();
  pool.threads = 1;
  while (pool.threads < wanted && start_worker(&pool.workers[pool.threads])) pool.threads++;
  thread_count = pool.threads;
}

static void share_out(size_t shares) {
  const size_t threads = shares < pool.threads ? shares : pool.threads;
  pool.shares = shares;
  atomic_store_explicit(&pool.next_extra, threads, memory_order_relaxed);
  for (size_t w = 1; w < threads; w++) raise_event(&pool.workers[w].offered);
  const int64_t began = wvi_now_ns();
  pool.work(pool.context, 0);
  do_extra_shares();
  for (size_t w = threads - 1; w > 0; w--) {
    pool.workers[w].taken_back = take_event(&pool.workers[w].offered);
    if (pool.workers[w].taken_back) pool.work(pool.context, w);
  }
  /* The caller does not yield: on a busy machine it would lose its core for a whole time slice. */
  const int64_t done = wvi_now_ns(),
                deadline = done + LEAST_SPIN_NS + capped_spin((done - began) / WORK_PER_SPIN);
  for (worker *w = pool.workers + 1; w < pool.workers + threads; w++)
    while (!w->taken_back && !spin_for(&w->finished, deadline, false)) sleep_until_raised(&w->finished);
}

void wvi_run_workers(void (*work)(void *context, size_t worker), void *context, size_t workers) {
  if (workers < 2 || atomic_exchange_explicit(&pool.taken, true, memory_order_acquire)) {
    for (size_t w = 0; w < workers; w++) work(context, w);
    return;
  }
  if (!pool.threads) start_workers();
  pool.work = work;
  pool.context = context;
  share_out(workers);
  atomic_store_explicit(&pool.taken, false, memory_order_release);
}
