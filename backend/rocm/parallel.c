#include "backend/rocm/parallel.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#ifdef __GLIBC__
#include <execinfo.h>
#include <link.h>
#endif

enum { STACK_BYTES = 16 << 20 /* compilers recurse deeply */ };

typedef struct {
  wv_status (*job)(void *argument, size_t i);
  void *argument;
  size_t count;
  atomic_size_t next;
  pthread_mutex_t lock; /* guards the first failure */
  size_t failed;
  wv_status status;
  char message[WVI_MESSAGE_SIZE];
} job_list;

bool wvi_called_by_loader(void) {
#ifdef __GLIBC__
  void *frames[256];
  const int count = backtrace(frames, sizeof frames / sizeof *frames);
  Dl_info found;
  /* AT_BASE would be 0 in a program that was started through the loader by name. */
  for (int i = 0; i < count; i++)
    if (dladdr(frames[i], &found) && (uintptr_t)found.dli_fbase == _r_debug.r_ldbase) return true;
#endif
  return false;
}

static void *work(void *argument) {
  job_list *list = argument;
  for (size_t i = list->next++; i < list->count; i = list->next++) {
    const wv_status status = list->job(list->argument, i);
    if (status == WV_OK) continue;
    pthread_mutex_lock(&list->lock);
    if (i < list->failed) {
      list->failed = i;
      list->status = status;
      (void)snprintf(list->message, sizeof list->message, "%s", wv_last_error());
    }
    pthread_mutex_unlock(&list->lock);
  }
  return NULL;
}

bool wvi_start_thread(pthread_t *out_thread, void *(*run)(void *argument), void *argument) {
  pthread_attr_t attributes;
  if (pthread_attr_init(&attributes) != 0) return false;
  pthread_attr_setstacksize(&attributes, STACK_BYTES);
  sigset_t all;
  sigset_t previous;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &previous);
  const bool started = pthread_create(out_thread, &attributes, run, argument) == 0;
  pthread_sigmask(SIG_SETMASK, &previous, NULL);
  pthread_attr_destroy(&attributes);
  return started;
}

wv_status wvi_run_parallel(wv_status (*job)(void *argument, size_t i), void *argument, size_t count,
                           size_t threads) {
  job_list list = {
      .job = job, .argument = argument, .count = count, .lock = PTHREAD_MUTEX_INITIALIZER, .failed = count};
  if (threads > count) threads = count;
  if (threads > WVI_MAX_THREADS) threads = WVI_MAX_THREADS;
  if (threads > 1 && wvi_called_by_loader()) threads = 1;
  pthread_t workers[WVI_MAX_THREADS];
  size_t started = 0;
  while (started + 1 < threads && wvi_start_thread(&workers[started], work, &list)) started++;
  work(&list);
  for (size_t i = 0; i < started; i++) pthread_join(workers[i], NULL);
  return list.status == WV_OK ? WV_OK : WVI_FAIL(list.status, "%s", list.message);
}
