/* The process's worker threads. */
#ifndef WEAVE_BASE_THREADS_H
#define WEAVE_BASE_THREADS_H

#include <stdbool.h>
#include <stddef.h>

/* WEAVE_NUM_THREADS if that is a sensible number, else wvi_core_count. It drops to what there are if the
 * system refuses a thread, so read it once for each job. */
size_t wvi_thread_count(void);

/* Calls work(context, w) once for each w below `workers`, and waits for all. The calls run side by side if
 * threads are free, and else one after another on the caller's, so none may wait for another to begin. */
void wvi_run_workers(void (*work)(void *context, size_t worker), void *context, size_t workers);

/* Between a call with true and one with false, more jobs are about to come, so idle workers stay awake a
 * while. */
void wvi_expect_work(bool more);
bool wvi_expects_work(void);

/* Starts a detached thread with a small stack, which leaves the program's signals to its own threads. */
bool wvi_start_own_thread(void *(*run)(void *argument), void *argument);

#endif
