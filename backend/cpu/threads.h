/* The process's worker threads. */
#ifndef WEAVE_CPU_THREADS_H
#define WEAVE_CPU_THREADS_H

#include <stddef.h>

/* WEAVE_NUM_THREADS if that is a sensible number, else the cores that the process may use. */
size_t wvi_thread_count(void);

/* Calls work(context, w) once for each w below `workers`, side by side if it can, and waits for all. While
 * one caller has the threads, another does its work alone. */
void wvi_run_workers(void (*work)(void *context, size_t worker), void *context, size_t workers);

/* Calls a library that starts threads: this many with the caller, or for 0 one for each core. They leave the
 * program's signals to its own threads. Gives NULL without the call if the system refuses so many, as under a
 * container's limit of processes: pthreadpool would wait for ever, and OpenBLAS would end the process. */
void *wvi_start_threads(void *(*start)(size_t threads), size_t threads);

#endif
