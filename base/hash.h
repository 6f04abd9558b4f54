#ifndef WEAVE_BASE_HASH_H
#define WEAVE_BASE_HASH_H

#include <stddef.h>
#include <stdint.h>

#define WVI_HASH_START UINT64_C(0xcbf29ce484222325)

/* Adds bytes to a hash, by FNV-1a. The disk cache's names and checksums depend on it. */
static inline uint64_t wvi_hash_bytes(uint64_t hash, const void *bytes, size_t size) {
  for (size_t i = 0; i < size; i++)
    hash = (hash ^ ((const unsigned char *)bytes)[i]) * UINT64_C(0x100000001b3);
  return hash;
}

#endif
