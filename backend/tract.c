#include "backend/tract.h"

#include <sys/mman.h>
#include <unistd.h>

/* Below the first, rounding up to pages wastes too much. From the second on, a buffer fills its own huge
 * pages well enough. */
#define LEAST_BYTES ((size_t)128 << 10)
#define MOST_BYTES ((size_t)64 << 20)
#define TRACT_BYTES (2 * MOST_BYTES)

void *wvi_tract_take(wvi_tract *tract, size_t bytes) {
  if (bytes < LEAST_BYTES || bytes >= MOST_BYTES) return NULL;
  const size_t length = ((bytes - 1) | ((size_t)sysconf(_SC_PAGESIZE) - 1)) + 1;
  if (!tract->next || length > (size_t)(tract->end - tract->next)) {
    wvi_tract_close(tract);
    char *mapped = mmap(NULL, TRACT_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) return NULL;
    (void)madvise(mapped, TRACT_BYTES, MADV_HUGEPAGE); /* only a hint */
    *tract = (wvi_tract){mapped, mapped + TRACT_BYTES};
  }
  tract->next += length;
  return tract->next - length;
}

void wvi_tract_close(wvi_tract *tract) {
  if (tract->next != tract->end) (void)munmap(tract->next, (size_t)(tract->end - tract->next));
  *tract = (wvi_tract){0};
}
