/* Memory that is taken piece by piece and freed at once. */
#ifndef WEAVE_PLAN_ARENA_H
#define WEAVE_PLAN_ARENA_H

#include <stddef.h>
#include <stdint.h>

/* Starts zeroed. */
typedef struct {
  char *next;
  size_t left;
  size_t bytes;    /* of all the blocks */
  void **blocks;   /* each starts with a link to the one before */
  size_t taken;    /* by its users */
  size_t expected; /* optional: about how much that will be, so that one block will do */
} wvi_arena;

/* Aligned to 8 bytes; NULL if the host has no memory. */
void *wvi_arena_take(wvi_arena *arena, size_t bytes);
void *wvi_arena_copy(wvi_arena *arena, const void *from, size_t bytes);

void wvi_arena_free(wvi_arena *arena);

#endif
