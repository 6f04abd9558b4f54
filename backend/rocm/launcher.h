/* What programs.c, which finds kernels when they are needed, shares with prefetch.c, which builds them
 * earlier.
 */
#ifndef WEAVE_ROCM_LAUNCHER_H
#define WEAVE_ROCM_LAUNCHER_H

#include <pthread.h>

#include "backend/rocm/kernel_table.h"

typedef struct wvi_launcher {
  pthread_mutex_t lock; /* for the table, its entries and the counters; not held while compiling */
  pthread_cond_t built; /* an entry is no longer `prefetching` */
  wvi_kernel_table table;
  uint32_t *counters;
  bool show_kernels, show_source;
} wvi_launcher;

/* NULL if the host has no memory. */
wvi_launcher *wvi_launcher_of(wvi_gpu *gpu);

/* If the card has more kernels than its limit, waits for it and unloads the stalest quarter. */
WVI_CHECKED wv_status wvi_launcher_make_room(wvi_gpu *gpu, wvi_launcher *launcher);

/* Writes, compiles and loads up to WVI_MAX_RECIPES entries. Call it without the lock. */
WVI_CHECKED wv_status wvi_launcher_build(wvi_gpu *gpu, wvi_launcher *launcher,
                                         wvi_loaded_kernel *const *entries, size_t count);

#endif
