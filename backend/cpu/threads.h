/* The process's worker threads. */
#ifndef WEAVE_CPU_THREADS_H
#define WEAVE_CPU_THREADS_H

#include <stddef.h>

/* WEAVE_NUM_THREADS if that is a sensible number, else the cores that the process may use. */
size_t wvi_thread_count(void);

/* Calls work(context, w) once for each w below `workers`, side by side if it can, and waits for all. While
 * one caller has the threads, another does its work alone. */
void wvi_run_workers(void (*work)(void *context, size_t worker), void *context, size_t workers);

#endif
