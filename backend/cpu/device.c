/* The CPU as a device: its memory, and a queue that is always empty. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "backend/backend.h"
#include "backend/cpu/direct.h"
#include "backend/cpu/engine.h"
#include "backend/cpu/routines/matmul.h"
#include "base/control_group.h"
#include "base/threads.h"

#define HUGE_PAGE ((size_t)2 << 20)

static size_t page_bytes(void) { return (size_t)sysconf(_SC_PAGESIZE); }

/* Maps a huge page more than is needed, and trims it to start on one. */
static void *map_huge(size_t bytes) {
  if (bytes > SIZE_MAX / 2) return NULL;
  const size_t length = wvi_align_up(bytes, page_bytes());
  char *mapped = mmap(NULL, length + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) return NULL;
  const size_t head = wvi_align_up((uintptr_t)mapped, HUGE_PAGE) - (uintptr_t)mapped;
  if (head) munmap(mapped, head);
  munmap(mapped + head + length, HUGE_PAGE - head);
  madvise(mapped + head, length, MADV_HUGEPAGE); /* only a hint */
  return mapped + head;
}

static wv_status allocate(wvi_device *device, size_t bytes, void **out_memory) {
  (void)device;
  *out_memory = bytes < HUGE_PAGE ? aligned_alloc(64, bytes) : map_huge(bytes);
  return *out_memory ? WV_OK : WVI_FAIL(WV_ERR_MEMORY, "cpu: cannot allocate %zu bytes", bytes);
}

static void release(wvi_device *device, void *memory, size_t bytes) {
  (void)device;
  if (bytes < HUGE_PAGE)
    free(memory);
  else
    munmap(memory, bytes);
}

typedef struct {
  char *to;
  const char *from;
  size_t bytes, share;
} copy_job;

static void copy_share(void *context, size_t worker) {
  const copy_job *job = context;
  const size_t start = worker * job->share;
  memcpy(job->to + start, job->from + start, wvi_min(job->share, job->bytes - start));
}

static wv_status copy(wvi_device *device, void *to, const void *from, size_t bytes) {
  (void)device;
  if (!bytes) return WV_OK;
  copy_job job = {to, from, bytes, wvi_align_up(wvi_divide_up(bytes, wvi_thread_count()), HUGE_PAGE)};
  wvi_run_workers(copy_share, &job, wvi_divide_up(bytes, job.share));
  return WV_OK;
}

static wv_status run(wvi_device *device, const wvi_launch *launch) {
  (void)device;
  if (!wvi_is_short(launch)) return wvi_cpu_run(launch, wvi_thread_count());
  wvi_run_directly(launch);
  return WV_OK;
}

static wv_status run_joined(wvi_device *device, const wvi_launch *const *launches, int *count) {
  (void)device;
  /* Short maps go along with longer ones. A short fold never does, since its sum would have another order. */
  int leading = 0, tiled = 0;
  while (leading < *count && wvi_is_short(launches[leading])) leading++;
  while (tiled < *count && !(launches[tiled]->kernel->reduced_rank && wvi_is_short(launches[tiled]))) tiled++;
  *count = leading < tiled ? tiled : leading;
  if (leading < tiled) return wvi_cpu_run_joined(launches, count, wvi_thread_count());
  for (int i = 0; i < leading; i++) wvi_run_directly(launches[i]);
  return WV_OK;
}

/* Nothing is held back, but the workers should not fall asleep between a series' launches. */
static bool hold(wvi_device *device, const void *series) {
  (void)device, (void)series;
  wvi_expect_work(true);
  return true;
}

static wv_status submit(wvi_device *device) {
  (void)device;
  wvi_expect_work(false);
  return WV_OK;
}

wvi_device *wvi_cpu_open(void) {
  static const wvi_backend backend = {.allocate = allocate,
                                      .free = release,
                                      .upload = copy,
                                      .download = copy,
                                      .run = run,
                                      .run_joined = run_joined,
                                      .hold = hold,
                                      .submit = submit,
                                      .form = WVI_CPU_FORM,
                                      .max_fused_column = 2048};
  static wvi_device device = {.backend = &backend, .name = "cpu", .host_memory = true};
  device.memory_bytes =
      wvi_min((size_t)sysconf(_SC_PHYS_PAGES) * page_bytes(), wvi_control_group_memory(WVI_OWN_PROCESS));
  (void)wvi_cpu_loops_in_use();
  return &device;
}
