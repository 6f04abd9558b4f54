/* --native: each launch on the CPU is also copied, with its memory, and the copy is run by the tile engine
 * and as native code. The two must leave the same bytes, but for the payloads of NaNs. A copy whose loops are
 * not built yet waits for others, so that one run of the compiler serves many. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backend/cpu/engine.h"
#include "backend/cpu/native/program.h"
#include "backend/registry.h"
#include "tests/conformance/harness.h"

enum { MAX_WAITING = 256, MARGIN = 128, FILLER = 0x5a, THREADS = 2 };

typedef struct {
  wvi_launch launch;
  uint8_t kernel[sizeof(wvi_kernel) + WVI_MAX_STEPS * sizeof(wvi_step)];
  int64_t sizes[WVI_MAX_RANK], strides[WVI_MAX_OPERANDS][WVI_MAX_RANK],
      gathered[WVI_MAX_OPERANDS][WVI_MAX_RANK];
  wvi_operand operands[WVI_MAX_OPERANDS];
  wvi_table tables[WVI_MAX_OPERANDS];
  wvi_fault faults[WVI_MAX_OPERANDS];
  wvi_scalar constants[WVI_MAX_STEPS];
  char *memory; /* all the operands', with margins between them */
  size_t bytes;
  wvi_tile_program tiled;
  wvi_native_program *native;
} launch_copy;

typedef struct {
  char *start, *end;
  int operand;
} span;

static const wvi_backend *cpu;
static launch_copy *waiting[MAX_WAITING];
static int waiting_count;
static int64_t compared, uncovered;

static void *allocated(void *memory) {
  if (!memory) abort();
  return memory;
}

static span span_of(const wvi_launch *launch, const wvi_step *step) {
  const wvi_operand *operand = &launch->operands[step->slot];
  const int rank = wvi_kernel_rank(launch->kernel), size = wvi_dtypes[step->stored].size;
  span s = {operand->data, (char *)operand->data + size, step->slot};
  for (int d = 0; d < rank + (operand->table != NULL); d++) {
    const int64_t reach = d < rank ? operand->strides[d] * (launch->sizes[d] - 1)
                                   : operand->table->axis_stride * (operand->table->axis_size - 1);
    *(reach < 0 ? &s.start : &s.end) += reach * size;
  }
  return s;
}

static int by_start(const void *a, const void *b) {
  const uintptr_t first = (uintptr_t)((const span *)a)->start, second = (uintptr_t)((const span *)b)->start;
  return (first > second) - (first < second);
}

/* Operands that overlap still do, and each keeps its alignment. */
static void copy_memory(launch_copy *copy, const wvi_launch *launch) {
  span spans[WVI_MAX_OPERANDS];
  size_t count = 0, room = MARGIN, used = 0;
  for (const wvi_step *step = launch->kernel->steps;
       step < launch->kernel->steps + launch->kernel->step_count; step++) {
    if (!wvi_op_has_operand(step->op) || step->op == WVI_OP_INDEX) continue;
    spans[count] = span_of(launch, step);
    room += (size_t)(spans[count].end - spans[count].start) + 2 * MARGIN;
    count++;
  }
  qsort(spans, count, sizeof *spans, by_start);
  copy->memory = allocated(aligned_alloc(64, wvi_align_up(room, 64)));
  for (size_t first = 0, next; first < count; first = next) {
    span all = spans[first];
    for (next = first + 1; next < count && (uintptr_t)spans[next].start < (uintptr_t)all.end; next++)
      if (spans[next].end > all.end) all.end = spans[next].end;
    const size_t start = wvi_align_up(used + MARGIN, 64) + (uintptr_t)all.start % 64;
    memset(copy->memory + used, FILLER, start - used);
    memcpy(copy->memory + start, all.start, (size_t)(all.end - all.start));
    used = start + (size_t)(all.end - all.start);
    for (const span *s = spans + first; s < spans + next; s++)
      copy->operands[s->operand].data =
          copy->memory + start + ((char *)launch->operands[s->operand].data - all.start);
  }
  memset(copy->memory + used, FILLER, MARGIN);
  copy->bytes = used + MARGIN;
}

static launch_copy *copy_of(const wvi_launch *launch) {
  const wvi_kernel *kernel = launch->kernel;
  const size_t dims = (size_t)wvi_kernel_rank(kernel) * sizeof(int64_t);
  launch_copy *copy = allocated(calloc(1, sizeof *copy));
  copy->launch = (wvi_launch){.kernel = memcpy(copy->kernel, kernel, wvi_kernel_bytes(kernel)),
                              .sizes = memcpy(copy->sizes, launch->sizes, dims),
                              .operands = copy->operands,
                              .constants = copy->constants,
                              .in_place = launch->in_place,
                              .faults = copy->faults};
  int constants = kernel->constant_count;
  for (const wvi_combiner *c = NULL; (c = wvi_next_combiner(kernel, c));) constants += c->constant_count;
  for (int i = 0; i < constants; i++) copy->constants[i] = launch->constants[i];
  for (int i = 0; i < kernel->operand_count; i++) {
    const wvi_operand *given = &launch->operands[i];
    copy->operands[i] =
        (wvi_operand){.first = given->first, .strides = memcpy(copy->strides[i], given->strides, dims)};
    if (!given->table) continue;
    copy->tables[i] = *given->table;
    copy->tables[i].result_strides = memcpy(copy->gathered[i], given->table->result_strides, dims);
    copy->operands[i].table = &copy->tables[i];
  }
  copy_memory(copy, launch);
  return copy;
}

static void destroy(launch_copy *copy) {
  wvi_native_program_destroy(copy->native);
  wvi_program_destroy(&copy->tiled);
  free(copy->memory);
  free(copy);
}

/* The size of the float at a place, if that is a store's and both runs left NaN there; else 0. `*at` moves to
 * its start. */
static size_t nan_in_both(const launch_copy *copy, const char *expected, size_t *at) {
  const wvi_kernel *kernel = copy->launch.kernel;
  for (const wvi_step *step = kernel->steps; step < kernel->steps + kernel->step_count; step++) {
    if (step->op != WVI_OP_STORE || !wvi_is_inexact(step->stored)) continue;
    const span s = span_of(&copy->launch, step);
    const wv_dtype part = wvi_dtypes[step->stored].real;
    const size_t start = *at - *at % wvi_dtypes[part].size;
    if (copy->memory + *at < s.start || copy->memory + *at >= s.end ||
        !isnan(creall(number_load(part, expected + start))) ||
        !isnan(creall(number_load(part, copy->memory + start))))
      continue;
    *at = start;
    return wvi_dtypes[part].size;
  }
  return 0;
}

static void report_difference(const launch_copy *copy, const char *expected, size_t at) {
  const wvi_kernel *kernel = copy->launch.kernel;
  const char *steps = "", *sizes = "";
  for (int d = 0; d < wvi_kernel_rank(kernel); d++)
    sizes = text_of("%s %lld", sizes, (long long)copy->sizes[d]);
  for (const wvi_step *step = kernel->steps; step < kernel->steps + kernel->step_count; step++)
    steps = text_of("%s %s:%s", steps, wvi_ops[step->op].name, wvi_dtypes[step->stored].tag);
  report("native code left %02x at byte %zu, and the tile engine %02x; sizes%s, steps%s",
         (uint8_t)copy->memory[at], at, (uint8_t)expected[at], sizes, steps);
}

static void compare(launch_copy *copy) {
  char *before = memcpy(allocated(malloc(copy->bytes)), copy->memory, copy->bytes);
  (void)succeeded(wvi_cpu_run_program(&copy->tiled, THREADS), "the tile engine");
  char *expected = memcpy(allocated(malloc(copy->bytes)), copy->memory, copy->bytes);
  memcpy(copy->memory, before, copy->bytes);
  (void)succeeded(wvi_cpu_run_program(&copy->native->program, THREADS), "native code");
  for (size_t at = memcmp(expected, copy->memory, copy->bytes) ? 0 : copy->bytes, same; at < copy->bytes;
       at += same) {
    same = expected[at] == copy->memory[at] ? 1 : nan_in_both(copy, expected, &at);
    if (same) continue;
    report_difference(copy, expected, at);
    break;
  }
  compared++;
  free(before);
  free(expected);
}

void compare_waiting_launches(void) {
  if (waiting_count) wvi_finish_building();
  for (int i = 0; i < waiting_count; i++) {
    if (wvi_native_program_request(waiting[i]->native, WVI_COMPILE) == WVI_LOOP_BUILT)
      compare(waiting[i]);
    else
      report("a native loop was not built; WEAVE_DEBUG=source shows why");
    destroy(waiting[i]);
  }
  waiting_count = 0;
}

static void take(const wvi_launch *launch) {
  launch_copy *copy = copy_of(launch);
  if (wvi_program_create(&copy->launch, &copy->tiled) != WV_OK) abort();
  copy->native = wvi_native_program_create(&copy->tiled, 1);
  if (copy->native && wvi_native_program_request(copy->native, WVI_COMPILE) != WVI_LOOP_BUILT) {
    waiting[waiting_count++] = copy;
    if (waiting_count == MAX_WAITING) compare_waiting_launches();
    return;
  }
  if (copy->native) compare(copy);
  uncovered += !copy->native;
  destroy(copy);
}

static wv_status run(wvi_device *device, const wvi_launch *launch) {
  take(launch);
  return cpu->run(device, launch);
}

static wv_status run_joined(wvi_device *device, const wvi_launch *const *launches, int *count) {
  for (int i = 0; i < *count; i++) take(launches[i]);
  return cpu->run_joined(device, launches, count);
}

bool start_comparing_launches(void) {
  static wvi_backend comparing;
  wvi_device *device;
  if (wvi_device_find("cpu", &device) != WV_OK || !wvi_can_build()) return false;
  cpu = device->backend;
  comparing = *cpu;
  comparing.run = run;
  comparing.run_joined = run_joined;
  device->backend = &comparing;
  return true;
}

bool finish_comparing_launches(void) {
  (void)printf("native code: %lld launches compared, %lld with no native form\n", (long long)compared,
               (long long)uncovered);
  return compared > 0;
}
