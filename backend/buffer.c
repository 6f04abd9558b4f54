/* The caching allocator. A freed buffer waits in two lists, newest first: that of its size class, from which
 * it is reused while its memory is still warm, and that of its device, from which the oldest are evicted.
 *
 * Active and cached memory together stay within a few times the peak. A loop over many sizes would then
 * allocate each afresh every time, so a size that has been crowded out is rounded up to a power of two when
 * it is next wanted. That leaves few enough sizes to keep. */
#include "backend/buffer.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "backend/deferred_release.h"
#include "base/activity.h"

/* Capacities are multiples of 64 bytes with at most 8 significant bits, so a buffer above 8 KiB wastes less
 * than 1/128 of its size. */
#define GRAIN_BITS 6
#define CLASS_BITS 7
#define CLASS_COUNT ((64 - GRAIN_BITS - CLASS_BITS + 1) << CLASS_BITS)

/* The most that a device holds: this many times its peak or, if that is more, these few bytes. */
#define PEAKS_HELD 4
#define ALWAYS_HELD (INT64_C(4) << 20)

/* The most that a copy between two GPUs keeps on the host. */
#define STAGING_BYTES ((size_t)32 << 20)

/* No limit goes beyond this, so sums of a few sizes cannot overflow. */
#define MOST_BYTES (INT64_C(1) << 61)

#define SORTED_BUFFERS 16

enum { BY_AGE, BY_CLASS };

struct wvi_allocator {
  int64_t promised;     /* to allocations that are under way */
  int64_t peak;         /* since the cache was last emptied; wv_reset_peak leaves it */
  int64_t crowded_peak; /* what that was when a buffer was last crowded out */
  bool crowded_out[CLASS_COUNT];
  wvi_buffer *newest, *oldest;
  wvi_buffer *newest_of_class[CLASS_COUNT];
};

/* Guards every device's lists and memory counters. It is held for a few stores, never across a call. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void take_lock(void) { (void)pthread_mutex_lock(&lock); }
static void drop_lock(void) { (void)pthread_mutex_unlock(&lock); }

__attribute__((constructor(WVI_FORK_INNER_LOCK))) static void guard_fork(void) {
  (void)pthread_atfork(take_lock, drop_lock, drop_lock);
}

static int64_t counter(const wvi_device *device, wv_stat_id which) {
  return atomic_load_explicit(&device->stats[which], memory_order_relaxed);
}

/* The caller holds the lock, so the update need not be one atomic step. */
static void set_counter(wvi_device *device, wv_stat_id which, int64_t value) {
  atomic_store_explicit(&device->stats[which], value, memory_order_relaxed);
}

static void count_active(wvi_device *device, int64_t change) {
  const int64_t active = counter(device, WV_STAT_BYTES_ACTIVE) + change;
  set_counter(device, WV_STAT_BYTES_ACTIVE, active);
  if (active > counter(device, WV_STAT_BYTES_PEAK)) set_counter(device, WV_STAT_BYTES_PEAK, active);
  if (active > device->allocator->peak) device->allocator->peak = active;
}

static void count_cached(wvi_device *device, int64_t change) {
  set_counter(device, WV_STAT_BYTES_CACHED, counter(device, WV_STAT_BYTES_CACHED) + change);
}

/* The logarithm of the distance between capacities near this size. */
static int class_shift(size_t bytes) {
  return 63 - __builtin_clzll((bytes - 1) | 1U << (GRAIN_BITS + CLASS_BITS)) - CLASS_BITS;
}

static size_t capacity_for(size_t bytes) {
  return ((bytes - 1) | (((size_t)1 << class_shift(bytes)) - 1)) + 1;
}

static size_t class_of(size_t capacity) {
  const int shift = class_shift(capacity);
  return ((size_t)(shift - GRAIN_BITS) << CLASS_BITS) + ((capacity - 1) >> shift);
}

static wvi_buffer **class_list(struct wvi_allocator *allocator, size_t capacity) {
  return &allocator->newest_of_class[class_of(capacity)];
}

static void push_front(wvi_buffer **newest, wvi_buffer *buffer, int list) {
  buffer->newer[list] = NULL;
  buffer->older[list] = *newest;
  if (*newest) (*newest)->newer[list] = buffer;
  *newest = buffer;
}

static void unlink_from(wvi_buffer **newest, const wvi_buffer *buffer, int list) {
  *(buffer->newer[list] ? &buffer->newer[list]->older[list] : newest) = buffer->older[list];
  if (buffer->older[list]) buffer->older[list]->newer[list] = buffer->newer[list];
}

/* A GPU's first few go by address instead. Each step of a loop then gets the same memory, whatever the order
 * in which the last one freed it, and so its launches can be replayed as they are. */
static void enter_class(wvi_buffer **first, wvi_buffer *buffer) {
  wvi_buffer *before = NULL;
  for (int i = buffer->device->host_memory ? 0 : SORTED_BUFFERS;
       i && *first && (uintptr_t)(*first)->memory < (uintptr_t)buffer->memory; i--)
    before = *first, first = &before->older[BY_CLASS];
  push_front(first, buffer, BY_CLASS);
  buffer->newer[BY_CLASS] = before;
}

static void enter_cache(wvi_buffer *buffer) {
  struct wvi_allocator *allocator = buffer->device->allocator;
  if (!allocator->oldest) allocator->oldest = buffer;
  push_front(&allocator->newest, buffer, BY_AGE);
  enter_class(class_list(allocator, buffer->capacity), buffer);
  count_cached(buffer->device, (int64_t)buffer->capacity);
}

static void leave_cache(const wvi_buffer *buffer) {
  struct wvi_allocator *allocator = buffer->device->allocator;
  if (allocator->oldest == buffer) allocator->oldest = buffer->newer[BY_AGE];
  unlink_from(&allocator->newest, buffer, BY_AGE);
  unlink_from(class_list(allocator, buffer->capacity), buffer, BY_CLASS);
  count_cached(buffer->device, -(int64_t)buffer->capacity);
}

/* A lost device's runtime is not called again. */
static void destroy(wvi_buffer *buffer) {
  if (buffer->from_arena)
    (void)munmap(buffer->memory, buffer->capacity);
  else if (buffer->memory && !buffer->device->loss)
    buffer->device->backend->free(buffer->device, buffer->memory, buffer->capacity);
  free(buffer);
}

/* Evicts the oldest buffers until at most `keep` bytes are cached. Returns whether there were any. With
 * `crowded`, it notes their sizes for capacity_after_miss. */
static bool evict(wvi_device *device, int64_t keep, bool crowded) {
  bool evicted = false;
  while (counter(device, WV_STAT_BYTES_CACHED) > keep) {
    struct wvi_allocator *allocator = device->allocator;
    take_lock();
    wvi_buffer *oldest = allocator->oldest;
    if (oldest) leave_cache(oldest);
    if (oldest && crowded) {
      allocator->crowded_out[class_of(oldest->capacity)] = true;
      allocator->crowded_peak = allocator->peak;
    }
    drop_lock();
    if (!oldest) break;
    destroy(oldest);
    evicted = true;
  }
  return evicted;
}

static bool shrink_cache(wvi_device *device, int64_t keep) { return evict(device, keep, false); }

static int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }
static int64_t larger(int64_t a, int64_t b) { return a > b ? a : b; }

/* Makes the cache give way to a new buffer, if the device would hold too much for its peak. */
static void keep_near_peak(wvi_device *device, size_t capacity) {
  take_lock();
  const int64_t active = counter(device, WV_STAT_BYTES_ACTIVE) + (int64_t)capacity;
  const int64_t peak = smaller(larger(device->allocator->peak, active), MOST_BYTES / PEAKS_HELD);
  drop_lock();
  evict(device, larger(PEAKS_HELD * peak, ALWAYS_HELD) - active, true);
}

static int64_t memory_of(const wvi_device *device) {
  return device->memory_bytes < MOST_BYTES ? (int64_t)device->memory_bytes : MOST_BYTES;
}

/* Evicts what is cached beyond either limit. */
static void keep_limits(wvi_device *device) {
  const int64_t room = counter(device, WV_STAT_MEMORY_LIMIT) - counter(device, WV_STAT_BYTES_ACTIVE);
  shrink_cache(device, smaller(room, counter(device, WV_STAT_CACHE_LIMIT)));
}

wv_status wvi_allocator_create(wvi_device *device) {
  if (device->allocator) return WV_OK;
  struct wvi_allocator *made = calloc(1, sizeof *made);
  if (!made) return WVI_NO_HOST_MEMORY();
  take_lock();
  if (!device->allocator) {
    set_counter(device, WV_STAT_MEMORY_LIMIT, memory_of(device) + (int64_t)device->borrowable_bytes);
    /* The host's memory has other users, and they cannot make this cache give way. */
    set_counter(device, WV_STAT_CACHE_LIMIT, memory_of(device) / (device->host_memory ? 4 : 2));
    device->allocator = made;
    made = NULL;
  }
  drop_lock();
  free(made);
  return WV_OK;
}

void wvi_allocator_set_limit(wvi_device *device, wv_stat_id which, int64_t bytes) {
  take_lock();
  set_counter(device, which, smaller(bytes, MOST_BYTES));
  drop_lock();
  keep_limits(device);
}

void wvi_allocator_trim(wvi_device *device) {
  struct wvi_allocator *allocator = device->allocator;
  shrink_cache(device, 0);
  take_lock();
  allocator->peak = counter(device, WV_STAT_BYTES_ACTIVE);
  if (allocator->crowded_peak) memset(allocator->crowded_out, 0, sizeof allocator->crowded_out);
  allocator->crowded_peak = 0;
  drop_lock();
}

void wvi_allocator_reset_peak(wvi_device *device) {
  take_lock();
  set_counter(device, WV_STAT_BYTES_PEAK, counter(device, WV_STAT_BYTES_ACTIVE));
  drop_lock();
}

/* What the memory limit leaves. The caller holds the lock. */
static int64_t room_on(const wvi_device *device) {
  return counter(device, WV_STAT_MEMORY_LIMIT) - counter(device, WV_STAT_BYTES_ACTIVE) -
         device->allocator->promised;
}

/* The capacity to use where none of this one is cached. Rounding up stops once a program has outgrown the
 * peak at which its cache was crowded, so the waste stays below that peak. The caller holds the lock. */
static size_t capacity_after_miss(const wvi_device *device, size_t capacity) {
  const struct wvi_allocator *allocator = device->allocator;
  if (!allocator->crowded_out[class_of(capacity)]) return capacity;
  const int64_t rounded = INT64_C(2) << (63 - __builtin_clzll(capacity - 1));
  const int64_t room = 2 * allocator->crowded_peak - counter(device, WV_STAT_BYTES_ACTIVE);
  return rounded <= smaller(room, room_on(device)) ? (size_t)rounded : capacity;
}

/* A cached buffer, or else NULL and the capacity that a new one should have. */
static wvi_buffer *reuse(wvi_device *device, size_t *capacity) {
  take_lock();
  if (!*class_list(device->allocator, *capacity)) *capacity = capacity_after_miss(device, *capacity);
  wvi_buffer *buffer =
      (int64_t)*capacity <= room_on(device) ? *class_list(device->allocator, *capacity) : NULL;
  if (buffer) {
    leave_cache(buffer);
    count_active(device, (int64_t)*capacity);
  }
  drop_lock();
  return buffer;
}

static wv_status out_of_memory(const wvi_device *device, size_t bytes) {
  const int64_t limit = counter(device, WV_STAT_MEMORY_LIMIT);
  return WVI_FAIL(WV_ERR_MEMORY,
                  "out of memory on %s: %zu bytes are needed, and %" PRId64 " of its %s%" PRId64
                  " are in use",
                  device->name, bytes, counter(device, WV_STAT_BYTES_ACTIVE),
                  limit == memory_of(device) ? "" : "limit of ", limit);
}

wv_status wvi_allocate_uncounted(wvi_device *device, size_t bytes, void **out_memory) {
  const wv_status status = device->backend->allocate(device, bytes, out_memory);
  if (status != WV_ERR_MEMORY || !shrink_cache(device, 0)) return status;
  return device->backend->allocate(device, bytes, out_memory);
}

/* `spare` is what the memory limit leaves for the cache afterwards. */
static wv_status obtain(wvi_buffer *buffer, wvi_huge_arena *arena, int64_t spare, void **out_memory) {
  wvi_device *device = buffer->device;
  const size_t capacity = buffer->capacity;
  /* A host that overcommits never refuses, so the cache gives way before the memory is full. */
  const int64_t comfortable = memory_of(device) - memory_of(device) / 4;
  shrink_cache(device,
               smaller(spare, comfortable - counter(device, WV_STAT_BYTES_ACTIVE) - (int64_t)capacity));
  keep_near_peak(device, capacity);
  if (arena && device->host_memory) *out_memory = wvi_huge_arena_take(arena, capacity);
  buffer->from_arena = *out_memory != NULL;
  return buffer->from_arena ? WV_OK : wvi_allocate_uncounted(device, capacity, out_memory);
}

static wv_status allocate(wvi_buffer *buffer, wvi_huge_arena *arena, size_t bytes) {
  wvi_device *device = buffer->device;
  const size_t capacity = buffer->capacity;
  take_lock();
  const int64_t spare = room_on(device) - (int64_t)capacity;
  if (spare >= 0) device->allocator->promised += (int64_t)capacity;
  drop_lock();
  if (spare < 0) return out_of_memory(device, bytes);

  void *memory = NULL;
  const wv_status status = obtain(buffer, arena, spare, &memory);
  take_lock();
  device->allocator->promised -= (int64_t)capacity;
  if (status == WV_OK) count_active(device, (int64_t)capacity);
  drop_lock();
  buffer->memory = memory;
  return status == WV_ERR_MEMORY ? out_of_memory(device, bytes) : status;
}

wv_status wvi_buffer_create(wvi_device *device, size_t bytes, wvi_buffer **out_buffer) {
  return wvi_buffer_create_in(device, NULL, bytes, out_buffer);
}

wv_status wvi_buffer_create_in(wvi_device *device, wvi_huge_arena *arena, size_t bytes,
                               wvi_buffer **out_buffer) {
  *out_buffer = NULL;
  WVI_TRY(wvi_device_check(device));
  if (bytes > MOST_BYTES) return out_of_memory(device, bytes);
  const size_t least = bytes ? capacity_for(bytes) : 0;
  size_t capacity = least;
  wvi_buffer *buffer = bytes ? reuse(device, &capacity) : NULL;
  if (!buffer) {
    buffer = calloc(1, sizeof *buffer);
    if (!buffer) return WVI_NO_HOST_MEMORY();
    buffer->device = device;
    buffer->capacity = capacity;
    wv_status status = bytes ? allocate(buffer, arena, bytes) : WV_OK;
    if (status == WV_ERR_MEMORY && capacity > least) {
      buffer->capacity = least;
      status = allocate(buffer, arena, bytes);
    }
    if (status != WV_OK) {
      free(buffer);
      return status;
    }
  }
  atomic_store_explicit(&buffer->references, 1, memory_order_relaxed);
  buffer->bytes = bytes;
  *out_buffer = buffer;
  return WV_OK;
}

wv_status wvi_buffer_borrow(wvi_device *device, uintptr_t low, uintptr_t high, wvi_deferred_release *lender,
                            wvi_buffer **out_buffer) {
  void *stream = NULL; /* a GPU is otherwise set up by its first allocation */
  if (device->backend->stream) WVI_TRY(device->backend->stream(device, &stream));
  wvi_buffer *buffer = *out_buffer = calloc(1, sizeof *buffer);
  if (!buffer) return WVI_NO_HOST_MEMORY();
  const uintptr_t start = low >> GRAIN_BITS << GRAIN_BITS;
  atomic_init(&buffer->references, 1);
  buffer->device = device;
  buffer->memory = (char *)start;
  buffer->bytes = high - start;
  buffer->lender = lender;
  buffer->no_overread = (low | high) % 16 != 0;
  return WV_OK;
}

void wvi_buffer_release(wvi_buffer *buffer) {
  if (!buffer || atomic_fetch_sub_explicit(&buffer->references, 1, memory_order_acq_rel) != 1) return;
  if (buffer->lender) {
    wvi_release_soon(buffer->lender);
    free(buffer);
    return;
  }
  wvi_device *device = buffer->device;
  const bool cached = buffer->memory && (int64_t)buffer->capacity <= counter(device, WV_STAT_CACHE_LIMIT);
  take_lock();
  count_active(device, -(int64_t)buffer->capacity);
  if (cached) enter_cache(buffer);
  drop_lock();
  if (cached)
    keep_limits(device);
  else
    destroy(buffer);
}

wv_status wvi_buffer_write(wvi_buffer *to, size_t offset, const void *from, size_t bytes) {
  if (bytes == 0) return WV_OK;
  WVI_TRY(wvi_device_check(to->device));
  WVI_TRY(to->device->backend->upload(to->device, to->memory + offset, from, bytes));
  wvi_count(to->device, WV_STAT_BYTES_COPIED, (int64_t)bytes);
  return WV_OK;
}

wv_status wvi_buffer_read(const wvi_buffer *from, size_t offset, void *to, size_t bytes) {
  if (bytes == 0) return WV_OK;
  WVI_TRY(wvi_device_check(from->device));
  WVI_TRY(from->device->backend->download(from->device, to, from->memory + offset, bytes));
  wvi_count(from->device, WV_STAT_BYTES_COPIED, (int64_t)bytes);
  return WV_OK;
}

static wv_status copy_through_host(wvi_buffer *to, const wvi_buffer *from, size_t offset) {
  const size_t piece = to->bytes < STAGING_BYTES ? to->bytes : STAGING_BYTES;
  void *staging = malloc(piece);
  if (!staging) return WVI_NO_HOST_MEMORY();
  wv_status status = WV_OK;
  for (size_t done = 0; done < to->bytes && status == WV_OK; done += piece) {
    const size_t bytes = to->bytes - done < piece ? to->bytes - done : piece;
    status = wvi_buffer_read(from, offset + done, staging, bytes);
    if (status == WV_OK) status = wvi_buffer_write(to, done, staging, bytes);
  }
  free(staging);
  return status;
}

wv_status wvi_buffer_copy(wvi_buffer *to, const wvi_buffer *from, size_t offset) {
  if (to->bytes == 0) return WV_OK;
  if (from->device->host_memory) {
    WVI_TRY(wvi_buffer_write(to, 0, from->memory + offset, to->bytes));
    wvi_count(from->device, WV_STAT_BYTES_COPIED, (int64_t)to->bytes);
  } else if (to->device->host_memory) {
    WVI_TRY(wvi_buffer_read(from, offset, to->memory, to->bytes));
    wvi_count(to->device, WV_STAT_BYTES_COPIED, (int64_t)to->bytes);
  } else {
    return copy_through_host(to, from, offset);
  }
  return WV_OK;
}
