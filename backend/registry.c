#include "backend/registry.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backend/buffer.h"

#define MAX_CARDS 64
#define MAX_ADDED 16

/* The devices of one kind. Once `opened` has run, nothing here changes. */
typedef struct {
  pthread_once_t opened;
  int count;
  wvi_device *devices[MAX_CARDS];
  char reason[WVI_MESSAGE_SIZE]; /* why there are none */
} device_set;

enum { CPU, ROCM, CUDA, KIND_COUNT };

static device_set sets[KIND_COUNT] = {
    {.opened = PTHREAD_ONCE_INIT}, {.opened = PTHREAD_ONCE_INIT}, {.opened = PTHREAD_ONCE_INIT}};

static _Atomic(wvi_device *) added[MAX_ADDED];

/* An absent platform is not the caller's failure, so the thread's message is put back afterwards. */
static void fill_set(device_set *set, int (*open)(wvi_device **, int)) {
  char before[WVI_MESSAGE_SIZE];
  (void)snprintf(before, sizeof before, "%s", wv_last_error());
  const int found = open(set->devices, MAX_CARDS);
  while (set->count < found && wvi_allocator_create(set->devices[set->count]) == WV_OK) set->count++;
  if (set->count == 0) (void)snprintf(set->reason, sizeof set->reason, "%s", wv_last_error());
  wvi_set_error("%s", before);
}

static int open_one_cpu(wvi_device **devices, int capacity) {
  (void)capacity;
  devices[0] = wvi_cpu_open();
  return devices[0] != NULL;
}

static void open_cpu(void) { fill_set(&sets[CPU], open_one_cpu); }
static void open_rocm(void) { fill_set(&sets[ROCM], wvi_rocm_open); }
static void open_cuda(void) { fill_set(&sets[CUDA], wvi_cuda_open); }

static const struct {
  const char *name;
  void (*open)(void);
} kinds[KIND_COUNT] = {{"cpu", open_cpu}, {"rocm", open_rocm}, {"cuda", open_cuda}};

static const device_set *devices_of(int kind) {
  (void)pthread_once(&sets[kind].opened, kinds[kind].open);
  return &sets[kind];
}

static wvi_device *device_at(int kind, int index) {
  const device_set *set = devices_of(kind);
  return index < set->count ? set->devices[index] : NULL;
}

static wvi_device *first_gpu(void) {
  wvi_device *device = device_at(ROCM, 0);
  return device ? device : device_at(CUDA, 0);
}

/* The kind of a name of the form "cpu", "rocm[:N]" or "cuda[:N]"; else KIND_COUNT. */
static int parse_name(const char *name, int *out_index) {
  *out_index = 0;
  if (strcmp(name, kinds[CPU].name) == 0) return CPU;
  for (int kind = ROCM; kind < KIND_COUNT; kind++) {
    const size_t length = strlen(kinds[kind].name);
    if (strncmp(name, kinds[kind].name, length) != 0) continue;
    const char *rest = name + length;
    if (*rest == '\0') return kind;
    if (*rest++ != ':' || *rest == '\0') break;
    for (; *rest >= '0' && *rest <= '9'; rest++)
      if (*out_index < MAX_CARDS) *out_index = *out_index * 10 + (*rest - '0');
    if (*rest == '\0') return kind;
    break;
  }
  return KIND_COUNT;
}

static wvi_device *lookup(const char *name) {
  int index;
  const int kind = parse_name(name, &index);
  if (kind != KIND_COUNT) return device_at(kind, index);
  if (strcmp(name, "gpu") == 0) return first_gpu();
  for (int i = 0; i < MAX_ADDED; i++) {
    wvi_device *device = atomic_load_explicit(&added[i], memory_order_acquire);
    if (device && strcmp(device->name, name) == 0) return device;
  }
  return NULL;
}

static wv_status report_missing(const char *name, const char *origin) {
  int index;
  const int kind = parse_name(name, &index);
  const bool any_gpu = strcmp(name, "gpu") == 0;
  char present[256] = "";
  size_t used = 0;
  for (int i = 0; i < wv_device_count() && used < sizeof present; i++)
    used += (size_t)snprintf(present + used, sizeof present - used, "%s%s", i ? ", " : "", wv_device_name(i));

  wvi_set_error("no device \"%.64s\"%s (present: %s)", name, origin, present);
  if (kind == KIND_COUNT && !any_gpu)
    return WVI_FAIL(WV_ERR_DEVICE, "%s; a name is cpu, gpu, rocm[:N] or cuda[:N]", wv_last_error());
  for (int k = 0; k < KIND_COUNT; k++)
    if ((k == kind || (any_gpu && k != CPU)) && devices_of(k)->count == 0)
      wvi_set_error("%s; %s: %.*s", wv_last_error(), kinds[k].name, any_gpu ? 900 : 1800, sets[k].reason);
  return WV_ERR_DEVICE;
}

wv_status wvi_device_find(const char *name, wvi_device **out_device) {
  const char *origin = "";
  if (!name) {
    name = getenv("WEAVE_DEVICE");
    if (name && *name)
      origin = ", which WEAVE_DEVICE names";
    else
      name = first_gpu() ? "gpu" : "cpu";
  }
  *out_device = lookup(name);
  return *out_device ? WV_OK : report_missing(name, origin);
}

wv_status wvi_device_add(wvi_device *device) {
  if (!device->allocator) WVI_TRY(wvi_allocator_create(device));
  for (int i = 0; i < MAX_ADDED; i++) {
    wvi_device *vacant = NULL;
    if (atomic_compare_exchange_strong(&added[i], &vacant, device)) return WV_OK;
  }
  return WVI_FAIL(WV_ERR_DEVICE, "no room for device \"%s\": %d have been added", device->name, MAX_ADDED);
}

wv_status wvi_device_wait(wvi_device *device) {
  return device->backend->synchronize ? device->backend->synchronize(device) : WV_OK;
}

int wv_device_count(void) {
  int count = 0;
  for (int kind = 0; kind < KIND_COUNT; kind++) count += devices_of(kind)->count;
  return count;
}

const char *wv_device_name(int index) {
  for (int kind = 0; kind < KIND_COUNT && index >= 0; kind++) {
    const device_set *set = devices_of(kind);
    if (index < set->count) return set->devices[index]->name;
    index -= set->count;
  }
  return NULL;
}

bool wv_device_available(const char *device) {
  wvi_device *found;
  return wvi_device_find(device, &found) == WV_OK;
}

wv_status wv_synchronize(const char *device) {
  wvi_device *found;
  WVI_TRY(wvi_device_find(device, &found));
  return wvi_device_wait(found);
}

int64_t wv_stat(const char *device, wv_stat_id which) {
  wvi_device *found;
  if ((unsigned)which >= WVI_STAT_COUNT) return WVI_FAIL(-1, "stat: there is no counter %d", (int)which);
  if (wvi_device_find(device, &found) != WV_OK) return -1;
  return atomic_load_explicit(&found->stats[which], memory_order_relaxed);
}

wv_status wv_reset_peak(const char *device) {
  wvi_device *found;
  WVI_TRY(wvi_device_find(device, &found));
  wvi_allocator_reset_peak(found);
  return WV_OK;
}
