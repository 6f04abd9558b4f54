/* A card's kernels by their recipes. The caller keeps other threads out. */
#ifndef WEAVE_ROCM_KERNEL_TABLE_H
#define WEAVE_ROCM_KERNEL_TABLE_H

#include <sys/queue.h>

#include "backend/rocm/programs.h"

struct wvi_loaded_kernel {
  struct wvi_loaded_kernel *next;
  TAILQ_ENTRY(wvi_loaded_kernel) by_use;
  uint64_t hash;
  _Atomic uint64_t used; /* last, by the activities' clock; UINT64_MAX once it is out of the table */
  uint64_t listed;       /* what that was when it went to the end of `by_use` */
  _Atomic int holders;   /* with the table */
  void *function;        /* NULL until it is built */
  bool prefetching;      /* whether a thread of prefetch.c is building it */
  wvi_kernel_family family;
  char name[96];
  wvi_recipe recipe;                          /* with its keys in `keys` */
  _Alignas(max_align_t) unsigned char keys[]; /* both aligned, since the source is written from them */
};

/* Starts zeroed, and is never freed. */
typedef struct {
  wvi_loaded_kernel **buckets;
  size_t bucket_count, count;
  TAILQ_HEAD(, wvi_loaded_kernel) by_use; /* the stalest first */
} wvi_kernel_table;

uint64_t wvi_recipe_hash(const wvi_recipe *recipe);

/* The recipe's entry, which is added if it is new, and counts as used now; NULL if the host has no memory for
 * that. */
wvi_loaded_kernel *wvi_kernel_entry(wvi_kernel_table *table, uint64_t hash, const wvi_recipe *recipe);

/* Counts an entry as used now, unless it has been removed. Any thread may call this at any time. */
bool wvi_kernel_touch(wvi_loaded_kernel *entry);

/* The entry unused for longest, if that was last used before a time; else NULL. */
wvi_loaded_kernel *wvi_kernel_stalest(wvi_kernel_table *table, uint64_t before);

/* The same, and the table's hold on it becomes the caller's. */
wvi_loaded_kernel *wvi_kernel_remove_stalest(wvi_kernel_table *table, uint64_t before);

#endif
