/* Device memory. Each allocation is a mapping of its own:
 *
 *   | no access | ... guard bytes | the allocation | guard bytes | no access |
 *
 * with as few guard bytes at the end as its alignment allows. */
#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "hipsim.h"

enum { ALIGNMENT = 256, GUARD = 0xfd, MAX_CARDS = 64 };

/* A larger allocation starts as zeros, and takes up room only where it is written. */
enum { MOST_POISONED = 1 << 30 };

/* No processor accepts these top bits in a user's address. */
#define TAG ((uintptr_t)0xd1ce << 48)
#define TAG_MASK ((uintptr_t)0xffff << 48)

typedef struct {
  char *mapping, *mapping_end;
  char *data;
  size_t bytes;
  int card;
} allocation;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *allocations; /* a tsearch tree */
static size_t in_use[MAX_CARDS];
/* The span of every mapping so far, which tells a freed address from a number that has the tag by chance. */
static uintptr_t lowest = UINTPTR_MAX, highest;

static char *pointer_to(uintptr_t address) {
  char *pointer;
  memcpy(&pointer, &address, sizeof pointer);
  return pointer;
}

static size_t page_bytes(void) { return (size_t)sysconf(_SC_PAGESIZE); }

static size_t round_up(size_t n, size_t unit) { return (n + unit - 1) / unit * unit; }

/* Ranges that overlap are equal. */
static int compare(const void *first, const void *second) {
  const allocation *a = first, *b = second;
  return ((uintptr_t)a->mapping >= (uintptr_t)b->mapping_end) -
         ((uintptr_t)a->mapping_end <= (uintptr_t)b->mapping);
}

static allocation *find(uintptr_t real) {
  allocation key = {.mapping = pointer_to(real), .mapping_end = pointer_to(real + 1)};
  allocation **node = real >= lowest && real < highest ? tfind(&key, &allocations, compare) : NULL;
  return node ? *node : NULL;
}

static void check_guards(const allocation *a, const char *writer) {
  const char *end = a->data + a->bytes, *guard_end = a->mapping_end - page_bytes();
  for (const char *byte = a->data - ALIGNMENT; byte < guard_end; byte++) {
    if (byte == a->data) byte = end;
    if (byte < guard_end && *byte != (char)GUARD)
      hipsim_violation("%s wrote outside an allocation of %zu bytes, at offset %td", writer, a->bytes,
                       byte - a->data);
  }
}

static allocation *map(int card, size_t bytes) {
  size_t page = page_bytes(), padded = round_up(bytes, ALIGNMENT), open = round_up(ALIGNMENT + padded, page);
  char *mapping = mmap(NULL, open + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapping == MAP_FAILED || mprotect(mapping + page, open, PROT_READ | PROT_WRITE))
    hipsim_violation("the host cannot map %zu bytes", bytes);
  allocation *a = hipsim_new(sizeof *a);
  *a = (allocation){mapping, mapping + open + 2 * page, mapping + page + open - padded, bytes, card};
  memset(a->data - ALIGNMENT, GUARD, ALIGNMENT);
  if (bytes <= MOST_POISONED) memset(a->data, HIPSIM_POISON, bytes);
  memset(a->data + bytes, GUARD, padded - bytes);
  return a;
}

void *hipsim_allocate(int card, size_t bytes) {
  size_t capacity = hipsim_describe(card).memory_bytes;
  void *address = NULL;
  pthread_mutex_lock(&lock);
  if (card < MAX_CARDS && bytes <= capacity && in_use[card] <= capacity - bytes) {
    allocation *a = map(card, bytes);
    if (!tsearch(a, &allocations, compare)) hipsim_violation("the host is out of memory");
    if ((uintptr_t)a->mapping < lowest) lowest = (uintptr_t)a->mapping;
    if ((uintptr_t)a->mapping_end > highest) highest = (uintptr_t)a->mapping_end;
    in_use[card] += bytes;
    address = pointer_to((uintptr_t)a->data ^ TAG);
  }
  pthread_mutex_unlock(&lock);
  return address;
}

bool hipsim_free(void *address) {
  uintptr_t real = (uintptr_t)address ^ TAG;
  pthread_mutex_lock(&lock);
  allocation *a = find(real);
  bool found = a && (uintptr_t)a->data == real;
  if (found) {
    check_guards(a, "a kernel");
    in_use[a->card] -= a->bytes;
    tdelete(a, &allocations, compare);
    munmap(a->mapping, (size_t)(a->mapping_end - a->mapping));
    free(a);
  }
  pthread_mutex_unlock(&lock);
  return found;
}

size_t hipsim_bytes_in_use(int card) {
  pthread_mutex_lock(&lock);
  const size_t bytes = in_use[card];
  pthread_mutex_unlock(&lock);
  return bytes;
}

bool hipsim_is_device_address(const void *address) { return ((uintptr_t)address & TAG_MASK) == TAG; }

void *hipsim_resolve(const void *address, size_t bytes) {
  uintptr_t real = (uintptr_t)address ^ TAG;
  pthread_mutex_lock(&lock);
  const allocation *a = find(real);
  bool inside = a && bytes <= a->bytes && real - (uintptr_t)a->data <= a->bytes - bytes;
  pthread_mutex_unlock(&lock);
  return inside ? pointer_to(real) : NULL;
}

void hipsim_translate_arguments(int card, const char *kernel, void *arguments, size_t bytes) {
  uintptr_t *words = arguments;
  pthread_mutex_lock(&lock);
  for (size_t i = 0; i < bytes / sizeof *words; i++) {
    uintptr_t real = words[i] ^ TAG;
    if (real < lowest || real >= highest) continue;
    const allocation *a = find(real);
    if (!a || a->card != card)
      hipsim_violation("%s: the argument at byte %zu points to %s", kernel, i * sizeof *words,
                       a ? "another card's memory" : "memory that is not allocated");
    words[i] = real;
  }
  pthread_mutex_unlock(&lock);
}

void hipsim_check_guards(const char *kernel, const void *arguments, size_t bytes) {
  const uintptr_t *words = arguments;
  pthread_mutex_lock(&lock);
  for (size_t i = 0; i < bytes / sizeof *words; i++) {
    const allocation *a = find(words[i]);
    if (a) check_guards(a, kernel);
  }
  pthread_mutex_unlock(&lock);
}
