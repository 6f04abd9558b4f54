#include "backend/cpu/fft/cache.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#define MOST_TABLES 64
#define MOST_BYTES ((size_t)16 << 20)

typedef struct entry {
  struct entry *next;
  _Atomic int references;
  wvi_fft_table_maker *make;
  size_t length, bytes;
  wv_dtype dtype;
  max_align_t table[];
} entry;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static entry *newest;

static entry *entry_of(const void *table) { return (entry *)((char *)table - offsetof(entry, table)); }

void *wvi_fft_table_create(size_t bytes) {
  entry *made = malloc(sizeof *made + bytes);
  if (!made) return NULL;
  atomic_init(&made->references, 1);
  made->bytes = bytes;
  return made->table;
}

void wvi_fft_table_release(const void *table) {
  if (table && atomic_fetch_sub(&entry_of(table)->references, 1) == 1) free(entry_of(table));
}

/* With the lock held. */
static void drop_the_oldest(void) {
  entry **link = &newest->next;
  for (size_t count = 1, bytes = newest->bytes; *link && count < MOST_TABLES; count++, link = &(*link)->next)
    if ((bytes += (*link)->bytes) > MOST_BYTES) break;
  while (*link) {
    entry *dropped = *link;
    *link = dropped->next;
    wvi_fft_table_release(dropped->table);
  }
}

/* With the lock held. */
static void put_first(entry *used) {
  used->references++;
  used->next = newest;
  newest = used;
}

/* Two threads may both make a table. The copy that is not used again ages out. */
const void *wvi_fft_table_find(wvi_fft_table_maker *make, size_t length, wv_dtype dtype) {
  pthread_mutex_lock(&lock);
  entry **link = &newest;
  while (*link && ((*link)->make != make || (*link)->length != length || (*link)->dtype != dtype))
    link = &(*link)->next;
  entry *found = *link;
  if (found) *link = found->next, put_first(found);
  pthread_mutex_unlock(&lock);
  if (found) return found->table;

  const void *table = make(length, dtype);
  if (!table) return NULL;
  entry *made = entry_of(table);
  made->make = make, made->length = length, made->dtype = dtype;
  pthread_mutex_lock(&lock);
  put_first(made);
  drop_the_oldest();
  pthread_mutex_unlock(&lock);
  return table;
}
