#include "refusals.h"

#include <errno.h>
#include <limits.h>
#include <stddef.h>
#include <sys/mman.h>

static _Atomic long requests, first = LONG_MAX, last;

void start_refusing(long n, bool for_good) {
  requests = 0;
  last = for_good ? LONG_MAX : n;
  first = n;
}

bool stop_refusing(void) {
  const bool reached = requests >= first;
  first = LONG_MAX;
  return reached;
}

static bool refused(void) {
  const long number = ++requests;
  if (number < first || number > last) return false;
  errno = ENOMEM;
  return true;
}

#ifdef INTERPOSE
/* These replace glibc's own, so the requests of libc, libzip, zlib, Jansson and the loader fail too. */
void *__libc_malloc(size_t bytes);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *old, size_t bytes);
void *__libc_memalign(size_t alignment, size_t bytes);

void *malloc(size_t bytes) { return refused() ? NULL : __libc_malloc(bytes); }
void *calloc(size_t count, size_t size) { return refused() ? NULL : __libc_calloc(count, size); }
void *realloc(void *old, size_t bytes) { return refused() ? NULL : __libc_realloc(old, bytes); }
void *aligned_alloc(size_t alignment, size_t bytes) {
  return refused() ? NULL : __libc_memalign(alignment, bytes);
}
#else
/* The linker sends only the library's own requests here, which leaves a sanitizer and the simulator alone. */
void *__real_malloc(size_t bytes);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *old, size_t bytes);
void *__real_aligned_alloc(size_t alignment, size_t bytes);
char *__real_strdup(const char *text);
void *__real_mmap(void *at, size_t bytes, int access, int flags, int file, off_t offset);

void *__wrap_malloc(size_t bytes) { return refused() ? NULL : __real_malloc(bytes); }
void *__wrap_calloc(size_t count, size_t size) { return refused() ? NULL : __real_calloc(count, size); }
void *__wrap_realloc(void *old, size_t bytes) { return refused() ? NULL : __real_realloc(old, bytes); }
char *__wrap_strdup(const char *text) { return refused() ? NULL : __real_strdup(text); }

void *__wrap_aligned_alloc(size_t alignment, size_t bytes) {
  return refused() ? NULL : __real_aligned_alloc(alignment, bytes);
}

void *__wrap_mmap(void *at, size_t bytes, int access, int flags, int file, off_t offset) {
  return refused() ? MAP_FAILED : __real_mmap(at, bytes, access, flags, file, offset);
}
#endif
