/* Devices and their counters.
 *
 * A device is named "cpu", "rocm[:N]", "cuda[:N]" or "gpu", which is the most capable card of either kind.
 * N is the runtime's own number, 0 if it is left out. NULL means $WEAVE_DEVICE, else "gpu", else the CPU.
 * Naming "cpu" loads no GPU runtime.
 *
 * A GPU is lost after a fault that its runtime cannot recover from, and in a child of fork whose parent had
 * looked for it. All work on it is then WV_ERR_DEVICE, for good. Its arrays can still be released. */
#ifndef WEAVE_DEVICE_H
#define WEAVE_DEVICE_H

#include <weave/types.h>

WV_BEGIN_DECLS

/* How many devices there are. The CPU is always there, at index 0. */
int wv_device_count(void);

/* The full name of a device, such as "rocm:0", valid for good; NULL if the index is out of range. */
const char *wv_device_name(int index);

/* Whether the device is present and not lost. If not, wv_last_error says why. */
bool wv_device_available(const char *device);

/* Waits for all the work queued on a device. */
wv_status wv_synchronize(const char *device);

typedef enum {
  WV_STAT_KERNELS_RUN,      /* launches of fused kernels; a sort, a scan or the like counts as one */
  WV_STAT_KERNELS_COMPILED, /* GPU kernels that this process compiled, not those found in a cache */
  WV_STAT_BYTES_ACTIVE,     /* memory that arrays and running evaluations hold */
  WV_STAT_BYTES_PEAK,       /* the most that was active, since the start or wv_reset_peak */
  WV_STAT_BYTES_CACHED,     /* memory kept for reuse */
  WV_STAT_BYTES_COPIED,     /* bytes copied into or out of the device's memory */
  WV_STAT_NODES_LIVE,       /* arrays alive on the device, computed or not */
  WV_STAT_MEMORY_LIMIT,     /* see wv_set_memory_limit */
  WV_STAT_CACHE_LIMIT,      /* see wv_set_cache_limit */
  WV_STAT_KERNELS_LOADED,   /* compiled kernels that a GPU holds now */
  WV_STAT_PLANS_MADE /* evaluations that were planned afresh, counted on the device of their last result */
} wv_stat_id;

/* One of a device's counters; -1 if the device or the counter does not exist. */
int64_t wv_stat(const char *device, wv_stat_id which);

/* Lowers WV_STAT_BYTES_PEAK to what is active now. */
wv_status wv_reset_peak(const char *device);

/* Limits the active and the cached bytes together. The cache gives way first; then an allocation fails with
 * WV_ERR_MEMORY. Arrays that exist already are kept. The default is all the device's memory, which for an
 * integrated GPU is the machine's, and for the CPU the machine's or, if less, the control group's. */
wv_status wv_set_memory_limit(const char *device, int64_t bytes);

/* Limits the memory that is kept for reuse; 0 keeps none. The default is half of a GPU's memory, and a
 * quarter of the CPU's. Whatever the limit, the active and the cached bytes together stay within 4 MiB or
 * four times the most that has been active since wv_trim_cache. */
wv_status wv_set_cache_limit(const char *device, int64_t bytes);

/* Gives the memory that is kept for reuse back to the system. On a GPU it may wait for the queued work. */
wv_status wv_trim_cache(const char *device);

WV_END_DECLS

#endif
