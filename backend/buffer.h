/* Counted pieces of device memory, from a capped cache over the backend's own allocation. */
#ifndef WEAVE_BACKEND_BUFFER_H
#define WEAVE_BACKEND_BUFFER_H

#include "backend/backend.h"
#include "base/huge_arena.h"

typedef struct wvi_buffer {
  _Atomic int references;
  wvi_device *device;
  char *memory;    /* NULL if there are no bytes */
  size_t bytes;    /* as asked for */
  size_t capacity; /* as allocated */
  /* For memory that is not ours, and so is never written or cached: what gives it back. Otherwise NULL. */
  struct wvi_deferred_release *lender;
  bool no_overread; /* such memory starts or ends inside an aligned 16 bytes */
  bool from_arena;
  /* While cached: its neighbours by age among all buffers, and among those of its capacity. */
  struct wvi_buffer *newer[2], *older[2];
} wvi_buffer;

/* Gives a device its cache, unless it has one. The registry calls it. */
WVI_CHECKED wv_status wvi_allocator_create(wvi_device *device);

/* Lowers WV_STAT_BYTES_PEAK to WV_STAT_BYTES_ACTIVE. Both count capacities. */
void wvi_allocator_reset_peak(wvi_device *device);

/* Sets WV_STAT_MEMORY_LIMIT or WV_STAT_CACHE_LIMIT, and frees the cached memory that is beyond it. */
void wvi_allocator_set_limit(wvi_device *device, wv_stat_id which, int64_t bytes);

/* Frees all the cached memory, and forgets the peak and the sizes that it went by. */
void wvi_allocator_trim(wvi_device *device);

/* Uninitialised memory with one reference. If there is none, the cache is emptied and it tries again. */
WVI_CHECKED wv_status wvi_buffer_create(wvi_device *device, size_t bytes, wvi_buffer **out_buffer);

/* The same, but new host memory may come from an arena. */
WVI_CHECKED wv_status wvi_buffer_create_in(wvi_device *device, wvi_huge_arena *arena, size_t bytes,
                                           wvi_buffer **out_buffer);

/* A buffer over a user's memory from `low` up to `high`. Its `memory` is `low` rounded down, to be aligned as
 * any other's. On success it has the lender, and gives it back with its last reference. */
WVI_CHECKED wv_status wvi_buffer_borrow(wvi_device *device, uintptr_t low, uintptr_t high,
                                        struct wvi_deferred_release *lender, wvi_buffer **out_buffer);

/* The same for a little memory that lives as long as its device, outside the counters and the limits. */
WVI_CHECKED wv_status wvi_allocate_uncounted(wvi_device *device, size_t bytes, void **out_memory);

static inline wvi_buffer *wvi_buffer_retain(wvi_buffer *buffer) {
  atomic_fetch_add_explicit(&buffer->references, 1, memory_order_relaxed);
  return buffer;
}

/* Accepts NULL. */
void wvi_buffer_release(wvi_buffer *buffer);

/* Copies between the host and a buffer, from a byte offset on. */
WVI_CHECKED wv_status wvi_buffer_write(wvi_buffer *to, size_t offset, const void *from, size_t bytes);
WVI_CHECKED wv_status wvi_buffer_read(const wvi_buffer *from, size_t offset, void *to, size_t bytes);

/* Fills a buffer from one on another device. */
WVI_CHECKED wv_status wvi_buffer_copy(wvi_buffer *to, const wvi_buffer *from, size_t offset);

#endif
