/* Runs LAPACK as a guest should. Left to itself, OpenBLAS keeps its threads spinning after each call, tries
 * for ever to get a buffer that it is refused, ends the process for want of a thread, and needs megabytes of
 * stack. So the one that we have loaded rests with one thread. It gets more only for a large matrix, once the
 * system has shown that it grants them, and they are stopped afterwards. A batch goes to Weave's own workers.
 */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "backend/cpu/lapack.h"
#include "backend/cpu/loops.h"
#include "base/threads.h"

/* OpenBLAS has this many buffers at least, and prints a warning when it needs more. */
#define MOST_BUFFERS 50
#define MOST_THREADS 64
/* Its buffers have up to this size, and it takes a little from the heap besides. */
#define BUFFER_BYTES ((size_t)128 << 20)
#define HEAP_BYTES ((size_t)16 << 20)
#define STACK_BYTES ((size_t)16 << 20)
/* Multiplications that take longer than starting and stopping a thread does. */
#define OPERATIONS_PER_THREAD 4e6

/* Single-threaded callers share it. Whoever lets the library use threads has it alone. */
static pthread_rwlock_t use = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static size_t threads_started = 1; /* the most so far, all of which OpenBLAS starts again each time */

static pthread_mutex_t buffer_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t buffer_returned = PTHREAD_COND_INITIALIZER;
static size_t buffers_mapped, buffers_promised;

bool wvi_has_address_space(size_t bytes) {
  void *probe = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return probe != MAP_FAILED && munmap(probe, bytes) == 0;
}

/* Makes the library map buffers until it has `wanted`, or the system has no room. Nobody is using one. */
static void map_buffers(const wvi_openblas *openblas, size_t wanted) {
  void *taken[MOST_THREADS];
  size_t count = 0;
  for (; count < wanted && (count < buffers_mapped || wvi_has_address_space(BUFFER_BYTES + HEAP_BYTES));
       count++)
    taken[count] = openblas->take_buffer ? openblas->take_buffer(0) : NULL;
  buffers_mapped = wvi_max(buffers_mapped, count);
  while (openblas->take_buffer && count) openblas->return_buffer(taken[--count]);
}

/* Each thread inside OpenBLAS holds a buffer. Returns how many of those wanted there are for the caller. */
static size_t promise_buffers(const wvi_openblas *openblas, size_t wanted) {
  pthread_mutex_lock(&buffer_lock);
  const size_t all = wvi_max(wanted, wvi_min(buffers_promised + wanted, MOST_BUFFERS));
  while (buffers_promised && buffers_promised + wanted > buffers_mapped)
    pthread_cond_wait(&buffer_returned, &buffer_lock);
  if (!buffers_promised && all > buffers_mapped) map_buffers(openblas, all);
  const size_t granted = wvi_min(wanted, buffers_mapped - buffers_promised);
  buffers_promised += granted;
  pthread_mutex_unlock(&buffer_lock);
  return granted;
}

static void return_buffers(size_t count) {
  pthread_mutex_lock(&buffer_lock);
  buffers_promised -= count;
  pthread_cond_broadcast(&buffer_returned);
  pthread_mutex_unlock(&buffer_lock);
}

static void *wait_for_gate(void *gate) {
  pthread_mutex_lock(gate);
  pthread_mutex_unlock(gate);
  return NULL;
}

/* How many threads, with the caller, the system grants at once. */
static size_t threads_granted(size_t wanted) {
  pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
  pthread_t started[MOST_THREADS];
  size_t count = 1;
  pthread_mutex_lock(&gate);
  while (count < wanted && pthread_create(&started[count], NULL, wait_for_gate, &gate) == 0) count++;
  const bool has_heap = wvi_has_address_space(HEAP_BYTES);
  pthread_mutex_unlock(&gate);
  for (size_t i = 1; i < count; i++) pthread_join(started[i], NULL);
  return has_heap ? count : 1;
}

typedef struct {
  const wvi_lapack *lapack;
  void (*work)(void *context, size_t caller);
  void *context;
  size_t threads;
} job;

static void *work_with_threads(void *argument) {
  const job *j = argument;
  const wvi_openblas *openblas = &j->lapack->openblas;
  const size_t granted = j->threads > 1 ? threads_granted(wvi_max(j->threads, threads_started)) : 1;
  const bool raised = granted > 1 && granted >= threads_started;
  if (raised) {
    threads_started = granted;
    openblas->set_threads((int)wvi_min(j->threads, granted));
  }
  j->work(j->context, 0);
  if (raised) {
    openblas->set_threads(1);
    (void)openblas->stop_threads();
  }
  return NULL;
}

/* The threads that the library starts from there take no signals either, and OpenMP's end with it. */
static bool run_on_own_thread(job *j) {
  pthread_attr_t attributes;
  if (pthread_attr_init(&attributes) != 0) return false;
  (void)pthread_attr_setstacksize(&attributes, STACK_BYTES);
  sigset_t blocked, before;
  sigfillset(&blocked);
  sigdelset(&blocked, SIGSEGV);
  sigdelset(&blocked, SIGBUS);
  pthread_sigmask(SIG_BLOCK, &blocked, &before);
  pthread_t thread;
  const bool started = pthread_create(&thread, &attributes, work_with_threads, j) == 0;
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  pthread_attr_destroy(&attributes);
  if (started) pthread_join(thread, NULL);
  return started;
}

/* Another library, or the program's own OpenBLAS, has the threads that it has been told to have. */
static void run_as_configured(job *j) {
  pthread_rwlock_wrlock(&use);
  if (!run_on_own_thread(j)) j->work(j->context, 0);
  pthread_rwlock_unlock(&use);
}

wv_status wvi_lapack_run(const wvi_lapack *lapack, void (*work)(void *context, size_t caller), void *context,
                         size_t most_callers, double operations) {
  job j = {lapack, work, context, 1};
  if (!lapack->ours) return run_as_configured(&j), WV_OK;
  const wvi_openblas *openblas = &lapack->openblas;
  const bool reentrant = openblas->threading() == WVI_OPENBLAS_POSIX_THREADS;
  const size_t cores = wvi_min(wvi_thread_count(), MOST_THREADS);
  const size_t callers = reentrant ? wvi_min(most_callers, MOST_BUFFERS) : 1;
  const bool threaded = reentrant && callers == 1 && cores > 1 && openblas->stop_threads &&
                        operations >= OPERATIONS_PER_THREAD * (double)cores;
  (threaded || !reentrant ? pthread_rwlock_wrlock : pthread_rwlock_rdlock)(&use);
  const size_t buffers = promise_buffers(openblas, threaded ? cores : callers);
  if (threaded && buffers >= threads_started) j.threads = buffers;
  if (buffers && (j.threads == 1 || !run_on_own_thread(&j)))
    wvi_run_workers(work, context, threaded ? 1 : buffers);
  return_buffers(buffers);
  pthread_rwlock_unlock(&use);
  return buffers ? WV_OK : WVI_FAIL(WV_ERR_MEMORY, "out of host memory for LAPACK");
}
