/* Host memory for many buffers that are made together, such as a model's weights. They lie side by side in
 * one mapping and so share huge pages, which are several times as quick to touch first. Each is still
 * unmapped alone. */
#ifndef WEAVE_BASE_HUGE_ARENA_H
#define WEAVE_BASE_HUGE_ARENA_H

#include <stddef.h>

/* What is left of the mapping. It starts as all zeros. */
typedef struct wvi_huge_arena {
  char *next, *end;
} wvi_huge_arena;

/* Pages for the caller to munmap. NULL if the size would gain nothing from an arena, or there is no room. */
void *wvi_huge_arena_take(wvi_huge_arena *arena, size_t bytes);

/* Unmaps what is left. The arena may be used again. */
void wvi_huge_arena_close(wvi_huge_arena *arena);

#endif
