/* The system's LAPACK, loaded when a large matrix first needs it. */
#ifndef WEAVE_CPU_LAPACK_H
#define WEAVE_CPU_LAPACK_H

#include <limits.h>

#include "backend/cpu/lapack_api.h"
#include "backend/kernel/dtype.h"
#include "base/error.h"

enum { WVI_OPENBLAS_SERIAL, WVI_OPENBLAS_POSIX_THREADS, WVI_OPENBLAS_OPENMP }; /* its `threading` */

/* OpenBLAS's own controls. They are NULL in another library. */
typedef struct {
  const char *(*configuration)(void);
  int (*threading)(void);
  void (*set_threads)(int count);
  int (*stop_threads)(void);
  void *(*take_buffer)(int);
  void (*return_buffer)(void *);
} wvi_openblas;

typedef struct {
  wvi_lapack_routines of[WVI_DTYPE_COUNT];
  wvi_openblas openblas;
  bool ours; /* an OpenBLAS without OpenMP that the program had not loaded: its threads are ours to set */
  char path[PATH_MAX];
} wvi_lapack;

/* Loads it, unless that has succeeded before. */
WVI_CHECKED wv_status wvi_lapack_find(const wvi_lapack **out_lapack);

/* Calls work(context, w) for each w below some number of callers, from 1 to `most_callers`, and waits. Only
 * there may LAPACK be called. A single caller may get the library's threads, if `operations`, the
 * multiplications for one matrix, are enough. The library has its memory by then, and has no thread left
 * afterwards. */
WVI_CHECKED wv_status wvi_lapack_run(const wvi_lapack *lapack, void (*work)(void *context, size_t caller),
                                     void *context, size_t most_callers, double operations);

/* Whether the system would grant this much more address space. */
bool wvi_has_address_space(size_t bytes);

#endif
