#include "core/plan/arena.h"

#include <stdlib.h>
#include <string.h>

#define FIRST_BLOCK_BYTES 1000

void *wvi_arena_take(wvi_arena *arena, size_t bytes) {
  bytes = (bytes + 7) & ~(size_t)7;
  if (bytes > arena->left || !arena->blocks) {
    const size_t size = bytes + FIRST_BLOCK_BYTES + (arena->blocks ? arena->bytes / 2 : arena->expected);
    void **block = malloc(sizeof(uint64_t) + size);
    if (!block) return NULL;
    *block = arena->blocks;
    arena->blocks = block;
    arena->next = (char *)block + sizeof(uint64_t);
    arena->left = size;
    arena->bytes += size;
  }
  arena->taken += bytes;
  arena->next += bytes;
  arena->left -= bytes;
  return arena->next - bytes;
}

void *wvi_arena_copy(wvi_arena *arena, const void *from, size_t bytes) {
  void *to = wvi_arena_take(arena, bytes);
  return to && bytes ? memcpy(to, from, bytes) : to;
}

void wvi_arena_free(wvi_arena *arena) {
  while (arena->blocks) {
    void **block = arena->blocks;
    arena->blocks = *block;
    free(block);
  }
}
