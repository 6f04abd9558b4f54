#include "core/node_pool.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* Nodes of up to this many words share one size: views of three axes, and elementwise ops of four. */
#define POOLED_WORDS 12

/* AddressSanitizer must see every node freed. */
#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define MAX_KEPT 0
#endif
#endif
#if defined(__SANITIZE_ADDRESS__) && !defined(MAX_KEPT)
#define MAX_KEPT 0
#endif
#ifndef MAX_KEPT
#define MAX_KEPT 16384 /* a step of a large model */
#endif

typedef struct {
  wv_array *first;
  uint64_t serial; /* of the thread's newest node */
  int count;
  bool registered; /* to be emptied when the thread ends */
} pool;

static _Thread_local pool own;
static pthread_key_t key;
static bool has_key;

static void empty(void *argument) {
  pool *p = argument;
  while (p->first) {
    wv_array *a = p->first;
    p->first = a->next_dead;
    free(a);
  }
  *p = (pool){.serial = p->serial};
}

__attribute__((constructor)) static void make_key(void) { has_key = pthread_key_create(&key, empty) == 0; }

wv_array *wvi_node_allocate(size_t words, uint64_t serial) {
  const bool pooled = MAX_KEPT && words <= POOLED_WORDS;
  pool *p = &own;
  wv_array *a = p->first;
  serial = p->serial = (serial > p->serial ? serial : p->serial) + 1;
  if (pooled && a) {
    p->first = a->next_dead;
    p->count--;
  } else if (!(a = malloc(sizeof *a + (pooled ? POOLED_WORDS : words) * sizeof *a->dims))) {
    return NULL;
  }
  /* In halves, which compilers turn into a few wide stores and not into a slow string instruction. */
  memset((void *)a, 0, sizeof *a / 2);
  memset((char *)a + sizeof *a / 2, 0, sizeof *a / 2);
  a->pooled = pooled;
  a->serial = serial;
  return a;
}

void wvi_nodes_free(wv_array *first) {
  pool *p = &own;
  if (!p->registered) p->registered = has_key && pthread_setspecific(key, p) == 0;
  for (wv_array *a = first, *next; a; a = next) {
    next = a->next_dead;
    if (!a->pooled || !p->registered || p->count == MAX_KEPT) {
      free(a);
      continue;
    }
    a->next_dead = p->first;
    p->first = a;
    p->count++;
  }
}
