#include "core/node_pool.h"

#include <pthread.h>
#include <stdlib.h>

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
  *p = (pool){0};
}

__attribute__((constructor)) static void make_key(void) { has_key = pthread_key_create(&key, empty) == 0; }

wv_array *wvi_node_allocate(size_t words) {
  const bool pooled = MAX_KEPT && words <= POOLED_WORDS;
  pool *p = &own;
  wv_array *a = p->first;
  if (pooled && a) {
    p->first = a->next_dead;
    p->count--;
    return a;
  }
  a = malloc(sizeof *a + (pooled ? POOLED_WORDS : words) * sizeof *a->dims);
  if (a) a->pooled = pooled;
  return a;
}

void wvi_node_free(wv_array *a) {
  pool *p = &own;
  if (!p->registered) p->registered = has_key && pthread_setspecific(key, p) == 0;
  if (!a->pooled || !p->registered || p->count == MAX_KEPT) {
    free(a);
    return;
  }
  a->next_dead = p->first;
  p->first = a;
  p->count++;
}
