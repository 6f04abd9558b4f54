/* The seam between the core and a backend. A backend sees kernels and memory, never arrays or scopes.
 *
 * Each device has one in-order queue, so memory may be reused as soon as its last use is queued. Any thread
 * may call any function here at any time. A failure sets the thread's message. */
#ifndef WEAVE_BACKEND_BACKEND_H
#define WEAVE_BACKEND_BACKEND_H

#include <stdatomic.h>
#include <weave/device.h>

#include "backend/kernel/kernel.h"
#include "backend/routine.h"
#include "base/error.h"

typedef struct wvi_device wvi_device;

/* Work that a backend does beside an evaluation, which calls `end` before it returns. */
typedef struct wvi_preparation {
  void (*end)(struct wvi_preparation *self);
  struct wvi_preparation *next; /* the evaluation's own */
} wvi_preparation;

typedef struct {
  /* Fresh memory, aligned to 64 bytes at least; WV_ERR_MEMORY if there is none. Only the allocator calls
   * these two, with a multiple of 64 bytes. */
  wv_status (*allocate)(wvi_device *device, size_t bytes, void **out_memory);
  void (*free)(wvi_device *device, void *memory, size_t bytes);

  /* Copies in queue order. When they return, the host's side may be used again. */
  wv_status (*upload)(wvi_device *device, void *to, const void *from, size_t bytes);
  wv_status (*download)(wvi_device *device, void *to, const void *from, size_t bytes);

  /* Optional. Announces an evaluation's launches, so that the later ones can be compiled while the earlier
   * ones run. Each `data` is only an offset from a well-aligned address. Failures are left for run. May give
   * NULL. */
  wvi_preparation *(*prepare)(wvi_device *device, const wvi_launch *const *launches, size_t count);

  /* Queues a launch, and keeps none of its pointers. If it fails, nothing has been written. */
  wv_status (*run)(wvi_device *device, const wvi_launch *launch);

  /* Optional. The same for the first `*count` launches of a list, which it lowers to the number that it has
   * queued as one. It has each go through its space at the same pace, so that they share the caches. */
  wv_status (*run_joined)(wvi_device *device, const wvi_launch *const *launches, int *count);

  /* Optional. Between these two the thread queues a series of launches that it has queued before, and will
   * likely queue again, so the backend may hand them over together. If `hold` gives false, there is no
   * `submit`. If that fails, the launches are still queued. */
  bool (*hold)(wvi_device *device, const void *series);
  wv_status (*submit)(wvi_device *device);

  wvi_form form; /* which of each primitive's forms it runs */

  /* Optional. Waits for the queue. */
  wv_status (*synchronize)(wvi_device *device);

  /* A GPU's alone. They give the queue as the vendor's stream, ready for use; wait for all the card's
   * streams, other libraries' too; and check a custom kernel's grid against the card's limits. */
  wv_status (*stream)(wvi_device *device, void **out_stream);
  wv_status (*synchronize_all)(wvi_device *device);
  wv_status (*check_grid)(wvi_device *device, int64_t blocks, int threads);

  /* The longest rows whose folds the planner uses at their elements in the same kernel: rows along the last
   * axis, and along others. Longer ones run faster as several kernels. Up to WVI_MAX_FUSED_ROW; 0 means that.
   */
  int64_t max_fused_row, max_fused_column;

} wvi_backend;

#define WVI_STAT_COUNT (WV_STAT_PLANS_MADE + 1)

/* A backend embeds this at the start of its own struct, fills the first part and zeroes the rest. Devices
 * are never freed. */
struct wvi_device {
  const wvi_backend *backend;
  char name[16];           /* "cpu", "rocm:0" */
  bool host_memory;        /* whether the host may touch its memory */
  size_t memory_bytes;     /* all that it has */
  size_t borrowable_bytes; /* of the host's memory, which an integrated GPU may be given beyond that */
  int capability;          /* "gpu" names the card that has most */

  _Atomic int64_t stats[WVI_STAT_COUNT]; /* a backend counts only the kernels compiled and loaded */
  _Atomic(const char *) loss;            /* NULL, or why it cannot be used any more */
  _Atomic(struct wvi_allocator *) allocator;
  struct wvi_fault_buffer *faults;
};

static inline void wvi_count(wvi_device *device, wv_stat_id which, int64_t amount) {
  atomic_fetch_add_explicit(&device->stats[which], amount, memory_order_relaxed);
}

/* Whoever calls a device's slots checks this first. */
WVI_CHECKED static inline wv_status wvi_device_check(const wvi_device *device) {
  const char *loss = device->loss;
  return loss ? WVI_FAIL(WV_ERR_DEVICE, "%s is lost: %s", device->name, loss) : WV_OK;
}

WVI_CHECKED wv_status wvi_device_wait(wvi_device *device);

/* Marks a device as lost, with a copy of the reason. */
void wvi_device_lose(wvi_device *device, const char *reason);

#define WVI_MAX_CARDS 64

/* What the registry calls, once each. A GPU platform gives up to `capacity` devices, which is WVI_MAX_CARDS
 * at most, and returns their number; with none, the thread's message says why. */
wvi_device *wvi_cpu_open(void);
int wvi_rocm_open(wvi_device **devices, int capacity);
int wvi_cuda_open(wvi_device **devices, int capacity);

/* After wvi_rocm_open: whether a library that a variable names did not load. The user then meant a GPU. */
bool wvi_rocm_is_misnamed(void);

#endif
