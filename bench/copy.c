#include "copy.h"

#include "data.h"
#include "host.h"
#include "timing.h"

#include <dlfcn.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Each copy moves as much as the largest workloads do. */
enum { GPU_BYTES = 512 << 20, CPU_BYTES = GPU_BYTES / 8 };

static char *random_bytes(size_t bytes) {
  char *memory = bench_allocate(bytes);
  bench_fill(memory, (bench_data){WV_FLOAT32, 0}, (int64_t)(bytes / sizeof(float)));
  return memory;
}

/* The best of three timings: a yardstick that noise had slowed would flatter every share. */
static double bandwidth(bench_batch *batch, const void *context, double bytes, double batch_seconds) {
  double seconds = INFINITY;
  for (int i = 0; i < 3; i++) seconds = fmin(seconds, bench_time(batch, context, batch_seconds));
  return 2 * bytes / seconds;
}

typedef struct {
  char *to, *from;
  int64_t calls;
} host_copy;

static void copy_part(void *context, int part, int64_t begin, int64_t end) {
  (void)part;
  const host_copy *copy = context;
  void *(*volatile move)(void *, const void *, size_t) = memcpy; /* so that no repeat is optimised away */
  for (int64_t call = 0; call < copy->calls; call++)
    move(copy->to + begin, copy->from + begin, (size_t)(end - begin));
}

static void host_batch(const void *context, int64_t calls) {
  host_copy copy = *(const host_copy *)context;
  copy.calls = calls;
  bench_parallel(copy_part, &copy, CPU_BYTES);
}

static bench_copy measure_cpu(void) {
  bench_copy result = {"CPU", 0};
  FILE *info = fopen("/proc/cpuinfo", "r");
  if (info) {
    char line[512];
    while (fgets(line, sizeof line, info) && sscanf(line, "model name : %255[^\n]", result.hardware) != 1) {
    }
    fclose(info);
  }
  const host_copy copy = {random_bytes(CPU_BYTES), random_bytes(CPU_BYTES), 0};
  result.bytes_per_second = bandwidth(host_batch, &copy, CPU_BYTES, 0.04);
  free(copy.to);
  free(copy.from);
  return result;
}

/* HIP and the CUDA driver agree on these signatures. Each function returns 0 on success. */
typedef struct {
  bool cuda;
  void *library;
  int (*get_device)(int *device, int ordinal);
  int (*get_name)(char *name, int capacity, int device);
  int (*allocate)(void **memory, size_t bytes);
  int (*upload)(void *to, const void *from, size_t bytes);
  int (*copy_async)(void *to, const void *from, size_t bytes, void *stream);
  int (*synchronize)(void);
  int (*release)(void *memory);
  void *to, *from;
} driver;

static void require(int status, const char *what) {
  if (status != 0) bench_fatal("measuring the copy bandwidth: %s failed with error %d", what, status);
}

static void load_symbol(const driver *gpu, void *function, const char *cuda_name, const char *hip_name) {
  void *address = dlsym(gpu->library, gpu->cuda ? cuda_name : hip_name);
  if (!address) bench_fatal("measuring the copy bandwidth: %s", dlerror());
  memcpy(function, &address, sizeof address);
}

/* Weave has loaded and initialised the runtime; RTLD_NOLOAD finds that very copy. */
static driver open_driver(bool cuda) {
  const char *cuda_names[] = {"libcuda.so.1", NULL};
  const char *chosen = getenv("WEAVE_HIP_LIBRARY");
  const char *hip_names[] = {chosen && *chosen ? chosen : "libamdhip64.so", "libamdhip64.so.7",
                             "libamdhip64.so.6", "libamdhip64.so.5", NULL};
  driver gpu = {.cuda = cuda};
  for (const char **name = cuda ? cuda_names : hip_names; *name && !gpu.library; name++)
    gpu.library = dlopen(*name, RTLD_NOW | RTLD_NOLOAD);
  if (!gpu.library) bench_fatal("measuring the copy bandwidth: the GPU's runtime is not loaded");
  load_symbol(&gpu, &gpu.get_device, "cuDeviceGet", "hipDeviceGet");
  load_symbol(&gpu, &gpu.get_name, "cuDeviceGetName", "hipDeviceGetName");
  load_symbol(&gpu, &gpu.allocate, "cuMemAlloc_v2", "hipMalloc");
  load_symbol(&gpu, &gpu.upload, "cuMemcpyHtoD_v2", "hipMemcpyHtoD");
  load_symbol(&gpu, &gpu.copy_async, "cuMemcpyDtoDAsync_v2", "hipMemcpyDtoDAsync");
  load_symbol(&gpu, &gpu.synchronize, "cuCtxSynchronize", "hipDeviceSynchronize");
  load_symbol(&gpu, &gpu.release, "cuMemFree_v2", "hipFree");
  return gpu;
}

/* Makes a card current on this thread. */
static void select_card(const driver *gpu, int card) {
  if (gpu->cuda) {
    int (*retain)(void **context, int device), (*make_current)(void *context);
    void *context = NULL;
    load_symbol(gpu, &retain, "cuDevicePrimaryCtxRetain", "");
    load_symbol(gpu, &make_current, "cuCtxSetCurrent", "");
    require(retain(&context, card), "retaining the context");
    require(make_current(context), "selecting the card");
  } else {
    int (*set_device)(int device);
    load_symbol(gpu, &set_device, "", "hipSetDevice");
    require(set_device(card), "selecting the card");
  }
}

/* With its context left current, Weave would launch faster than it does in other programs. */
static void leave_card(const driver *gpu) {
  if (!gpu->cuda) return;
  int (*make_current)(void *context);
  load_symbol(gpu, &make_current, "cuCtxSetCurrent", "");
  require(make_current(NULL), "leaving the card");
}

static void device_batch(const void *context, int64_t calls) {
  const driver *gpu = context;
  for (int64_t call = 0; call < calls; call++)
    require(gpu->copy_async(gpu->to, gpu->from, GPU_BYTES, NULL), "copying");
  require(gpu->synchronize(), "waiting");
}

static bench_copy measure_gpu(bool cuda, int ordinal) {
  bench_copy result = {"", 0};
  driver gpu = open_driver(cuda);
  int card = 0;
  require(gpu.get_device(&card, ordinal), "finding the card");
  require(gpu.get_name(result.hardware, sizeof result.hardware, card), "naming the card");
  select_card(&gpu, card);
  require(gpu.allocate(&gpu.to, GPU_BYTES), "allocating");
  require(gpu.allocate(&gpu.from, GPU_BYTES), "allocating");
  char *bytes = random_bytes(GPU_BYTES);
  require(gpu.upload(gpu.from, bytes, GPU_BYTES), "uploading");
  free(bytes);
  result.bytes_per_second = bandwidth(device_batch, &gpu, GPU_BYTES, 0.01);
  require(gpu.release(gpu.to), "freeing");
  require(gpu.release(gpu.from), "freeing");
  leave_card(&gpu);
  return result;
}

bench_copy bench_measure_copy(const char *device) {
  const char *colon = strchr(device, ':');
  if (!colon) return measure_cpu();
  return measure_gpu(strncmp(device, "cuda", 4) == 0, (int)strtol(colon + 1, NULL, 10));
}
