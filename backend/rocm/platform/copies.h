/* Shares out a compiler that serves one caller at a time, and copies of it, among threads. They are
 * numbered from the original, which always works. */
#ifndef WEAVE_ROCM_COPIES_H
#define WEAVE_ROCM_COPIES_H

#include <stdbool.h>
#include <stddef.h>

enum { WVI_ORIGINAL = 0, WVI_MAX_COPIES = 3 };

/* Allows as many copies as a batch pays for, up to `limit`. Gives the number of threads that can now work. */
size_t wvi_copies_plan(size_t programs, size_t limit);

/* Waits until one is free, and gives its number. The first to take a copy must load it. */
size_t wvi_copies_take(void);

/* A copy that did not load is not given out again, nor is any after it. */
void wvi_copies_return(size_t number, bool loaded);

#endif
