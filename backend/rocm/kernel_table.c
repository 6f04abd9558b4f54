#include "backend/rocm/kernel_table.h"

#include <stdlib.h>
#include <string.h>

typedef struct wvi_loaded_kernel {
  struct wvi_loaded_kernel *next;
  uint64_t hash;
  void *function;
  size_t kernel_bytes;
  unsigned char key[]; /* the kernel, then the variant */
} loaded_kernel;

static uint64_t mix(uint64_t hash, const void *data, size_t bytes) {
  for (size_t at = 0; at < bytes; at += 8) {
    uint64_t word = 0;
    if (bytes - at >= 8)
      memcpy(&word, (const char *)data + at, 8);
    else
      memcpy(&word, (const char *)data + at, bytes - at);
    hash = ((hash << 23 | hash >> 41) ^ word) * UINT64_C(0x9e3779b97f4a7c15);
  }
  return hash ^ hash >> 32;
}

uint64_t wvi_kernel_hash(const wvi_kernel *kernel, const wvi_variant *v) {
  return mix(mix(0, kernel, wvi_kernel_bytes(kernel)), v, wvi_variant_bytes(kernel));
}

static bool grow(wvi_kernel_table *table) {
  const size_t count = table->bucket_count ? 4 * table->bucket_count : 64;
  loaded_kernel **buckets = calloc(count, sizeof(loaded_kernel *));
  if (!buckets) return false;
  for (size_t i = 0; i < table->bucket_count; i++) {
    while (table->buckets[i]) {
      loaded_kernel *moved = table->buckets[i];
      table->buckets[i] = moved->next;
      moved->next = buckets[moved->hash & (count - 1)];
      buckets[moved->hash & (count - 1)] = moved;
    }
  }
  free(table->buckets);
  table->buckets = buckets;
  table->bucket_count = count;
  return true;
}

void **wvi_kernel_place(wvi_kernel_table *table, uint64_t hash, const wvi_kernel *kernel,
                        const wvi_variant *v) {
  if (table->count == table->bucket_count && !grow(table)) return NULL;
  const size_t kernel_bytes = wvi_kernel_bytes(kernel), variant_bytes = wvi_variant_bytes(kernel);
  loaded_kernel **bucket = &table->buckets[hash & (table->bucket_count - 1)];
  for (loaded_kernel *k = *bucket; k; k = k->next)
    if (k->hash == hash && k->kernel_bytes == kernel_bytes && memcmp(k->key, kernel, kernel_bytes) == 0 &&
        memcmp(k->key + kernel_bytes, v, variant_bytes) == 0)
      return &k->function;

  loaded_kernel *added = malloc(sizeof *added + kernel_bytes + variant_bytes);
  if (!added) return NULL;
  added->next = *bucket;
  added->hash = hash;
  added->function = NULL;
  added->kernel_bytes = kernel_bytes;
  memcpy(added->key, kernel, kernel_bytes);
  memcpy(added->key + kernel_bytes, v, variant_bytes);
  *bucket = added;
  table->count++;
  return &added->function;
}
