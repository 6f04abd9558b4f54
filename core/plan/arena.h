/* Memory that is taken piece by piece and freed at once. A small plan needs no allocation. */
#ifndef WEAVE_PLAN_ARENA_H
#define WEAVE_PLAN_ARENA_H

#include <stddef.h>
#include <stdint.h>

/* It points into itself, so it must not be copied. */
typedef struct {
  char *next;
  size_t left;
  void **blocks; /* each starts with a link to the one before */
  uint64_t first_block[512];
} wvi_arena;

void wvi_arena_start(wvi_arena *arena);

/* Aligned to 8 bytes; NULL if the host has no memory. */
void *wvi_arena_take(wvi_arena *arena, size_t bytes);
void *wvi_arena_copy(wvi_arena *arena, const void *from, size_t bytes);

void wvi_arena_free(wvi_arena *arena);

#endif
