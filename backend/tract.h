/* Host memory for many buffers that are made together, such as a model's weights. They lie side by side in
 * one mapping and so share huge pages, which are several times as quick to touch first. Each is still
 * unmapped alone. */
#ifndef WEAVE_BACKEND_TRACT_H
#define WEAVE_BACKEND_TRACT_H

#include <stddef.h>

/* What is left of the mapping. It starts as all zeros. */
typedef struct wvi_tract {
  char *next, *end;
} wvi_tract;

/* Pages for the caller to munmap. NULL if the size would gain nothing from a tract, or there is no room. */
void *wvi_tract_take(wvi_tract *tract, size_t bytes);

/* Unmaps what is left. The tract may be used again. */
void wvi_tract_close(wvi_tract *tract);

#endif
