/* A card's kernels by their recipes. The caller keeps other threads out. */
#ifndef WEAVE_ROCM_KERNEL_TABLE_H
#define WEAVE_ROCM_KERNEL_TABLE_H

#include "backend/rocm/programs.h"

struct wvi_loaded_kernel {
  struct wvi_loaded_kernel *next;
  uint64_t hash;
  void *function; /* NULL until it is built */
  char name[96];
  wvi_recipe recipe; /* with its keys in `keys` */
  unsigned char keys[];
};

/* Starts zeroed, and is never freed. */
typedef struct {
  wvi_loaded_kernel **buckets;
  size_t bucket_count, count;
} wvi_kernel_table;

uint64_t wvi_recipe_hash(const wvi_recipe *recipe);

/* The recipe's entry, which is added if it is new; NULL if the host has no memory for that. */
wvi_loaded_kernel *wvi_kernel_entry(wvi_kernel_table *table, uint64_t hash, const wvi_recipe *recipe);

#endif
