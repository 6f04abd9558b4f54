/* The kernels that a card has loaded, found by the bytes of their description and variant. The caller keeps
 * other threads out. */
#ifndef WEAVE_ROCM_KERNEL_TABLE_H
#define WEAVE_ROCM_KERNEL_TABLE_H

#include "backend/rocm/choose/variant.h"

/* Starts zeroed, and is never freed. */
typedef struct {
  struct wvi_loaded_kernel **buckets;
  size_t bucket_count, count;
} wvi_kernel_table;

uint64_t wvi_kernel_hash(const wvi_kernel *kernel, const wvi_variant *v);

/* Where the kernel's function is kept, NULL until someone sets it. The place stays valid for good. Returns
 * NULL if the host has no memory for a new one. */
void **wvi_kernel_place(wvi_kernel_table *table, uint64_t hash, const wvi_kernel *kernel,
                        const wvi_variant *v);

#endif
