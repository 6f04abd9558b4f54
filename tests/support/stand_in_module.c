#include "tests/support/stand_in_module.h"

#include <stdlib.h>
#include <string.h>

enum { SCRATCH_BYTES = 1000 };

static wvi_device *device;

/* A copy of integers in a card's memory. `first` is the place of the first one among them. */
typedef struct {
  char *memory, *bytes;
  size_t size, byte_count;
  int64_t first, stride;
} mirror;

static mirror read_integers(const void *start, int64_t count, int64_t stride, int size) {
  const int64_t reach = (count - 1) * llabs(stride), first = stride < 0 ? reach : 0;
  mirror m = {(char *)start - first * size, NULL, (size_t)size, (size_t)((reach + 1) * size), first, stride};
  m.bytes = malloc(m.byte_count);
  if (!m.bytes || device->backend->download(device, m.bytes, m.memory, m.byte_count) != WV_OK) abort();
  return m;
}

static char *place_of(mirror m, int64_t i) { return m.bytes + (m.first + i * m.stride) * (int64_t)m.size; }

static uint64_t get(mirror m, int64_t i) {
  uint64_t value = 0;
  memcpy(&value, place_of(m, i), m.size);
  return value;
}

static void write_back(mirror m) {
  if (device->backend->upload(device, m.memory, m.bytes, m.byte_count) != WV_OK) abort();
  free(m.bytes);
}

static int compare_keys(const void *first, const void *second, void *keys) {
  const int a = *(const int *)first, b = *(const int *)second;
  const uint64_t a_key = get(*(mirror *)keys, a), b_key = get(*(mirror *)keys, b);
  return a_key < b_key || (a_key == b_key && a < b) ? -1 : 1;
}

/* Leaves the other side spoiled. */
static void permute(void *const sides[2], int side, const int *order, int count, int size) {
  const mirror from = read_integers(sides[0], count, 1, size),
               to = read_integers(sides[side], count, 1, size);
  const mirror other = read_integers(sides[!side], count, 1, size);
  for (int i = 0; i < count; i++) memcpy(place_of(to, i), place_of(from, order[i]), to.size);
  memset(other.bytes, 0xa5, other.byte_count);
  write_back(other);
  write_back(to);
  free(from.bytes);
}

static int sort(void *argument, void *scratch, size_t *scratch_bytes, void *stream) {
  static int turn;
  (void)stream;
  *scratch_bytes = SCRATCH_BYTES;
  if (!scratch) return 0;
  wvi_module_sort_job *job = argument;
  const int count = job->rows * job->length;
  mirror keys = read_integers(job->keys[0], count, 1, job->key_bytes);
  int *order = calloc((size_t)count, sizeof *order);
  if (!order) abort();
  for (int i = 0; i < count; i++) order[i] = i;
  for (int at = 0; at < count; at += job->length)
    qsort_r(order + at, (size_t)job->length, sizeof *order, compare_keys, &keys);
  job->side = turn++ % 3 == 0;
  permute(job->keys, job->side, order, count, job->key_bytes);
  if (job->values[0]) permute(job->values, job->side, order, count, sizeof(uint32_t));
  free(order);
  free(keys.bytes);
  return (uintptr_t)scratch % WVI_MODULE_ALIGNMENT != 0;
}

static uint64_t combine(const wvi_module_scan_job *job, uint64_t a, uint64_t b) {
  const bool less = job->sign ? (int64_t)a < (int64_t)b : a < b;
  switch (job->op) {
  case WVI_MODULE_SUM: return a + b;
  case WVI_MODULE_PRODUCT: return a * b;
  case WVI_MODULE_MAX: return less ? b : a;
  default: return less ? a : b;
  }
}

static int scan(void *argument, void *scratch, size_t *scratch_bytes, void *stream) {
  (void)stream;
  *scratch_bytes = SCRATCH_BYTES;
  if (!scratch) return 0;
  const wvi_module_scan_job *job = argument;
  const mirror from = read_integers(job->from, job->count, job->from_stride, job->from_bytes);
  const mirror to = read_integers(job->to, job->count, job->to_stride, job->to_bytes);
  uint64_t total = job->first;
  for (int i = 0; i < job->count; i++) {
    const uint64_t after = combine(job, total, (get(from, i) ^ job->sign) - job->sign);
    memcpy(place_of(to, i), job->exclusive ? &total : &after, to.size);
    total = after;
  }
  write_back(to);
  free(from.bytes);
  return (uintptr_t)scratch % WVI_MODULE_ALIGNMENT != 0;
}

static const char *describe(int error) {
  (void)error;
  return "the scratch memory is not aligned";
}

const wvi_module *stand_in_module(wvi_gpu *gpu) {
  static const wvi_module module = {"stand-in", sort, scan, describe};
  device = &gpu->device;
  return &module;
}
