#include "base/huge_arena.h"

#include <sys/mman.h>
#include <unistd.h>

/* Below the first, rounding up to pages wastes too much. From the second on, a buffer fills its own huge
 * pages well enough. */
#define LEAST_BYTES ((size_t)128 << 10)
#define MOST_BYTES ((size_t)64 << 20)
#define HUGE_ARENA_BYTES (2 * MOST_BYTES)

void *wvi_huge_arena_take(wvi_huge_arena *arena, size_t bytes) {
  if (bytes < LEAST_BYTES || bytes >= MOST_BYTES) return NULL;
  const size_t length = ((bytes - 1) | ((size_t)sysconf(_SC_PAGESIZE) - 1)) + 1;
  if (!arena->next || length > (size_t)(arena->end - arena->next)) {
    wvi_huge_arena_close(arena);
    char *mapped = mmap(NULL, HUGE_ARENA_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) return NULL;
    (void)madvise(mapped, HUGE_ARENA_BYTES, MADV_HUGEPAGE); /* only a hint */
    *arena = (wvi_huge_arena){mapped, mapped + HUGE_ARENA_BYTES};
  }
  arena->next += length;
  return arena->next - length;
}

void wvi_huge_arena_close(wvi_huge_arena *arena) {
  if (arena->next != arena->end) (void)munmap(arena->next, (size_t)(arena->end - arena->next));
  *arena = (wvi_huge_arena){0};
}
