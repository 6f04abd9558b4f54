#include "backend/registry.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backend/buffer.h"
#include "base/activity.h"

#define MAX_ADDED 16

/* The devices of one kind. Once `opened` has run, nothing here changes. */
typedef struct {
  pthread_once_t opened;
  atomic_bool ready;
  int count;
  wvi_device *devices[WVI_MAX_CARDS];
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
  set->count = open(set->devices, WVI_MAX_CARDS);
  if (set->count == 0) (void)snprintf(set->reason, sizeof set->reason, "%s", wv_last_error());
  wvi_set_error("%s", before);
  set->ready = true;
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
  if (!sets[kind].ready) {
    wvi_activity_begin();
    (void)pthread_once(&sets[kind].opened, kinds[kind].open);
    wvi_activity_end();
  }
  return &sets[kind];
}

void wvi_device_lose(wvi_device *device, const char *reason) {
  const char *none = NULL;
  char *copy = strdup(reason);
  if (!atomic_compare_exchange_strong(&device->loss, &none, copy ? copy : "a fault")) free(copy);
}

/* A child of fork has neither the runtime's threads nor its mappings of the card. */
static void lose_gpus(void) {
  for (int kind = ROCM; kind < KIND_COUNT; kind++)
    for (int i = 0; i < sets[kind].count; i++)
      if (!sets[kind].devices[i]->loss)
        sets[kind].devices[i]->loss = "a child of fork cannot use a GPU that its parent opened";
}

__attribute__((constructor(WVI_FORK_INNER_LOCK))) static void guard_fork(void) {
  (void)pthread_atfork(NULL, NULL, lose_gpus);
}

/* Devices keep threads and runtimes that outlive a dlclose. The shared library is linked so that it stays,
 * and this does the same for a plugin that holds the static one. */
__attribute__((constructor)) static void stay_loaded(void) {
#ifdef __GLIBC__
  Dl_info found;
  struct link_map *self = NULL;
  if (dladdr1(sets, &found, (void **)&self, RTLD_DL_LINKMAP) && *self->l_name)
    (void)dlopen(self->l_name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
#endif
}

static wvi_device *device_at(int kind, int index) {
  const device_set *set = devices_of(kind);
  return index < set->count ? set->devices[index] : NULL;
}

/* Of equals, the first. */
static wvi_device *best_gpu(void) {
  wvi_device *best = NULL;
  for (int kind = ROCM; kind < KIND_COUNT; kind++) {
    const device_set *set = devices_of(kind);
    for (int i = 0; i < set->count; i++)
      if (!best || set->devices[i]->capability > best->capability) best = set->devices[i];
  }
  return best;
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
      if (*out_index < WVI_MAX_CARDS) *out_index = *out_index * 10 + (*rest - '0');
    if (*rest == '\0') return kind;
    break;
  }
  return KIND_COUNT;
}

static wvi_device *lookup(const char *name) {
  int index;
  const int kind = parse_name(name, &index);
  if (kind != KIND_COUNT) return device_at(kind, index);
  if (strcmp(name, "gpu") == 0) return best_gpu();
  for (int i = 0; i < MAX_ADDED; i++) {
    wvi_device *device = atomic_load_explicit(&added[i], memory_order_acquire);
    if (device && strcmp(device->name, name) == 0) return device;
  }
  return NULL;
}

static void report_missing(const char *name, const char *origin) {
  int index;
  const int kind = parse_name(name, &index);
  const bool any_gpu = strcmp(name, "gpu") == 0;
  char present[256] = "";
  size_t used = 0;
  for (int i = 0; i < wv_device_count() && used < sizeof present; i++)
    used += (size_t)snprintf(present + used, sizeof present - used, "%s%s", i ? ", " : "", wv_device_name(i));

  wvi_set_error("no device \"%.64s\"%s (present: %s)", name, origin, present);
  if (kind == KIND_COUNT && !any_gpu)
    wvi_set_error("%s; a name is cpu, gpu, rocm[:N] or cuda[:N]", wv_last_error());
  for (int k = 0; k < KIND_COUNT; k++)
    if ((k == kind || (any_gpu && k != CPU)) && devices_of(k)->count == 0)
      wvi_set_error("%s; %s: %.*s", wv_last_error(), kinds[k].name, any_gpu ? 900 : 1800, sets[k].reason);
}

static wv_status find_even_if_lost(const char *name, wvi_device **out_device) {
  const char *origin = "";
  if (!name) {
    name = getenv("WEAVE_DEVICE");
    if (name && *name)
      origin = ", which WEAVE_DEVICE names";
    else
      name = best_gpu() || wvi_rocm_is_misnamed() ? "gpu" : "cpu";
  }
  *out_device = lookup(name);
  if (*out_device) return wvi_allocator_create(*out_device);
  report_missing(name, origin);
  return WV_ERR_DEVICE;
}

wv_status wvi_device_find(const char *name, wvi_device **out_device) {
  WVI_TRY(find_even_if_lost(name, out_device));
  return wvi_device_check(*out_device);
}

wv_status wvi_device_add(wvi_device *device) {
  WVI_TRY(wvi_allocator_create(device));
  for (int i = 0; i < MAX_ADDED; i++) {
    wvi_device *vacant = NULL;
    if (atomic_compare_exchange_strong(&added[i], &vacant, device)) return WV_OK;
  }
  return WVI_FAIL(WV_ERR_DEVICE, "no room for device \"%s\": %d have been added", device->name, MAX_ADDED);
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
  if (find_even_if_lost(device, &found) != WV_OK) return -1;
  return atomic_load_explicit(&found->stats[which], memory_order_relaxed);
}

wv_status wv_reset_peak(const char *device) {
  wvi_device *found;
  WVI_TRY(find_even_if_lost(device, &found));
  wvi_allocator_reset_peak(found);
  return WV_OK;
}

static wv_status set_limit(const char *caller, const char *device, wv_stat_id which, int64_t bytes) {
  wvi_device *found;
  if (bytes < 0) return WVI_FAIL(WV_ERR_ARGUMENT, "%s: %" PRId64 " bytes is negative", caller, bytes);
  WVI_TRY(find_even_if_lost(device, &found));
  wvi_allocator_set_limit(found, which, bytes);
  return WV_OK;
}

wv_status wv_set_memory_limit(const char *device, int64_t bytes) {
  return set_limit("set_memory_limit", device, WV_STAT_MEMORY_LIMIT, bytes);
}

wv_status wv_set_cache_limit(const char *device, int64_t bytes) {
  return set_limit("set_cache_limit", device, WV_STAT_CACHE_LIMIT, bytes);
}

wv_status wv_trim_cache(const char *device) {
  wvi_device *found;
  WVI_TRY(find_even_if_lost(device, &found));
  wvi_allocator_trim(found);
  return WV_OK;
}
