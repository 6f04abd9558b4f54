#include "base/list.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define HUGE_LIST_BYTES (4 << 20)

/* A huge graph's lists are fresh memory every time, and huge pages take fewer faults to touch. */
static void prefer_huge_pages(char *memory, size_t bytes) {
  if (bytes < HUGE_LIST_BYTES) return;
  const size_t page = (size_t)sysconf(_SC_PAGESIZE), before = (uintptr_t)memory % page;
  (void)madvise(memory - before, before + bytes, MADV_HUGEPAGE);
}

bool wvi_list_grow(void *items, int32_t *capacity, int64_t needed, size_t item_size) {
  const int64_t wanted = 2 * needed + 64;
  void *at = NULL;
  memcpy(&at, items, sizeof at);
  at = wanted <= INT32_MAX ? realloc(at, (size_t)wanted * item_size) : NULL;
  if (!at) return false;
  memcpy(items, &at, sizeof at);
  prefer_huge_pages(at, (size_t)wanted * item_size);
  *capacity = (int32_t)wanted;
  return true;
}

void wvi_list_free(void *items, int32_t *capacity) {
  void *at = NULL;
  memcpy(&at, items, sizeof at);
  free(at);
  memset(items, 0, sizeof at);
  *capacity = 0;
}
