/* A few long jobs, such as compiles, on threads that end before the call returns. */
#ifndef WEAVE_ROCM_PARALLEL_H
#define WEAVE_ROCM_PARALLEL_H

#include <pthread.h>

#include "base/cores.h"
#include "base/error.h"

enum { WVI_MAX_THREADS = 16 };

/* While it runs a library's constructor, the loader holds a lock that another thread would wait for if it
 * loaded anything, as compilers and runtimes do. */
bool wvi_called_by_loader(void);

/* Starts a thread with a stack fit for a compiler, and with the program's signals blocked. */
bool wvi_start_thread(pthread_t *out_thread, void *(*run)(void *argument), void *argument);

/* Runs job(argument, i) for every i below count, on at most `threads` threads, the caller among them.
 * Returns the failure of the lowest i, and gives its message to the caller. */
WVI_CHECKED wv_status wvi_run_parallel(wv_status (*job)(void *argument, size_t i), void *argument,
                                       size_t count, size_t threads);

#endif
