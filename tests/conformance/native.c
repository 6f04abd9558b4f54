/* --native: each launch on the CPU, or each group of joined ones, is also copied with its memory. The copy is
 * run by the tile engine, as native code and unrolled. All must leave the same bytes, but for the payloads of
 * NaNs. A copy whose loops are not built yet waits for others, so that one run of the compiler serves many.
 */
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
  wvi_tile_program tiled;
  wvi_native_program *native; /* or NULL */
} launch_copy;

typedef struct {
  char *memory; /* all the operands', with margins between them */
  size_t bytes;
  bool has_native, has_unrolled;
  wvi_unrolled unrolled;
  int count;
  launch_copy parts[];
} group_copy;

typedef struct {
  char *start, *end;
  wvi_operand *operand;
} span;

static const wvi_backend *cpu;
static group_copy *waiting[MAX_WAITING];
static int waiting_count;
static int64_t compared, unrolled, uncovered;

static void *allocated(void *memory) {
  if (!memory) abort();
  return memory;
}

static span span_of(const wvi_launch *launch, const wvi_step *step) {
  wvi_operand *operand = &launch->operands[step->slot];
  const int rank = wvi_kernel_rank(launch->kernel), size = wvi_dtypes[step->stored].size;
  span s = {operand->data, (char *)operand->data + size, operand};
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
static void copy_memory(group_copy *copy) {
  static span spans[WVI_MAX_JOINED * WVI_MAX_OPERANDS];
  size_t count = 0, room = MARGIN, used = 0;
  for (const launch_copy *part = copy->parts; part < copy->parts + copy->count; part++)
    for (int i = 0; i < part->launch.kernel->step_count; i++) {
      const wvi_step *step = &part->launch.kernel->steps[i];
      if (!wvi_op_has_operand(step->op) || step->op == WVI_OP_INDEX) continue;
      spans[count] = span_of(&part->launch, step);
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
      s->operand->data = copy->memory + start + ((char *)s->operand->data - all.start);
  }
  memset(copy->memory + used, FILLER, MARGIN);
  copy->bytes = used + MARGIN;
}

/* All but the memory. */
static void copy_launch(launch_copy *copy, const wvi_launch *launch) {
  const wvi_kernel *kernel = launch->kernel;
  const size_t dims = (size_t)wvi_kernel_rank(kernel) * sizeof(int64_t);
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
    copy->operands[i] = (wvi_operand){.data = given->data,
                                      .first = given->first,
                                      .strides = memcpy(copy->strides[i], given->strides, dims)};
    if (!given->table) continue;
    copy->tables[i] = *given->table;
    copy->tables[i].result_strides = memcpy(copy->gathered[i], given->table->result_strides, dims);
    copy->operands[i].table = &copy->tables[i];
  }
}

static group_copy *copy_of(const wvi_launch *const *launches, int count) {
  group_copy *copy = allocated(calloc(1, sizeof *copy + (size_t)count * sizeof *copy->parts));
  const wvi_tile_program *programs[WVI_MAX_JOINED];
  for (; copy->count < count; copy->count++) copy_launch(&copy->parts[copy->count], launches[copy->count]);
  copy_memory(copy);
  for (int i = 0; i < count; i++) {
    launch_copy *part = &copy->parts[i];
    if (wvi_program_create(&part->launch, &part->tiled) != WV_OK) abort();
    part->native = wvi_native_program_create(programs[i] = &part->tiled, 1);
    copy->has_native |= part->native != NULL;
  }
  copy->has_unrolled = wvi_unroll(programs, count, &copy->unrolled);
  return copy;
}

static void destroy(group_copy *copy) {
  for (int i = 0; i < copy->count; i++) {
    wvi_native_program_destroy(copy->parts[i].native);
    wvi_program_destroy(&copy->parts[i].tiled);
  }
  free(copy->memory);
  free(copy);
}

/* The size of the float at a place, if that is a store's and both runs left NaN there; else 0. `*at` moves to
 * its start. */
static size_t nan_in_both(const group_copy *copy, const wvi_launch *launch, const char *expected,
                          size_t *at) {
  const wvi_kernel *kernel = launch->kernel;
  for (const wvi_step *step = kernel->steps; step < kernel->steps + kernel->step_count; step++) {
    if (step->op != WVI_OP_STORE || !wvi_is_inexact(step->stored)) continue;
    const span s = span_of(launch, step);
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

static void report_difference(const group_copy *copy, const char *form, const char *expected, size_t at) {
  const wvi_kernel *kernel = copy->parts->launch.kernel;
  const char *steps = "", *sizes = "";
  for (int d = 0; d < wvi_kernel_rank(kernel); d++)
    sizes = text_of("%s %lld", sizes, (long long)copy->parts->sizes[d]);
  for (const wvi_step *step = kernel->steps; step < kernel->steps + kernel->step_count; step++)
    steps = text_of("%s %s:%s", steps, wvi_ops[step->op].name, wvi_dtypes[step->stored].tag);
  report("%s left %02x at byte %zu, and the tile engine %02x; the first of %d has sizes%s, steps%s", form,
         (uint8_t)copy->memory[at], at, (uint8_t)expected[at], copy->count, sizes, steps);
}

static void check_bytes(const group_copy *copy, const char *form, const char *expected) {
  for (size_t at = memcmp(expected, copy->memory, copy->bytes) ? 0 : copy->bytes, same; at < copy->bytes;
       at += same) {
    same = expected[at] == copy->memory[at];
    for (int i = 0; !same && i < copy->count; i++)
      same = nan_in_both(copy, &copy->parts[i].launch, expected, &at);
    if (same) continue;
    report_difference(copy, form, expected, at);
    return;
  }
}

static void run_parts(const group_copy *copy, bool natively) {
  for (const launch_copy *part = copy->parts; part < copy->parts + copy->count; part++)
    (void)succeeded(
        wvi_cpu_run_program(natively && part->native ? &part->native->program : &part->tiled, THREADS),
        "a copy");
}

static void compare(const group_copy *copy) {
  char *before = memcpy(allocated(malloc(copy->bytes)), copy->memory, copy->bytes);
  run_parts(copy, false);
  char *expected = memcpy(allocated(malloc(copy->bytes)), copy->memory, copy->bytes);
  if (copy->has_native) {
    memcpy(copy->memory, before, copy->bytes);
    run_parts(copy, true);
    check_bytes(copy, "native code", expected);
    compared++;
  }
  if (copy->has_unrolled) {
    memcpy(copy->memory, before, copy->bytes);
    (void)succeeded(wvi_cpu_run_unrolled(&copy->unrolled, THREADS), "an unrolled loop");
    check_bytes(copy, "an unrolled loop", expected);
    unrolled++;
  }
  free(before);
  free(expected);
}

/* Asks for all its loops, and says whether they are there. */
static bool is_built(group_copy *copy) {
  bool built = true;
  for (int i = 0; i < copy->count; i++)
    built &= !copy->parts[i].native ||
             wvi_native_program_request(copy->parts[i].native, WVI_COMPILE) == WVI_LOOP_BUILT;
  if (!copy->has_unrolled) return built;
  wvi_native_loop *loop = wvi_native_loop_of(&copy->unrolled.loop);
  return loop && wvi_request_loop(loop, WVI_COMPILE, &copy->unrolled.function) == WVI_LOOP_BUILT && built;
}

void compare_waiting_launches(void) {
  if (waiting_count) wvi_finish_building();
  for (int i = 0; i < waiting_count; i++) {
    if (is_built(waiting[i]))
      compare(waiting[i]);
    else
      report("a native loop was not built; WEAVE_DEBUG=source shows why");
    destroy(waiting[i]);
  }
  waiting_count = 0;
}

static void take(const wvi_launch *const *launches, int count) {
  group_copy *copy = copy_of(launches, count);
  if (!is_built(copy)) {
    waiting[waiting_count++] = copy;
    if (waiting_count == MAX_WAITING) compare_waiting_launches();
    return;
  }
  if (copy->has_native || copy->has_unrolled)
    compare(copy);
  else
    uncovered++;
  destroy(copy);
}

static wv_status run(wvi_device *device, const wvi_launch *launch) {
  take(&launch, 1);
  return cpu->run(device, launch);
}

static wv_status run_joined(wvi_device *device, const wvi_launch *const *launches, int *count) {
  take(launches, *count);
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
  (void)printf("native code: %lld launches compared, %lld unrolled, %lld with neither form\n",
               (long long)compared, (long long)unrolled, (long long)uncovered);
  return compared + unrolled > 0;
}
