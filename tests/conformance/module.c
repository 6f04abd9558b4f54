/* What a GPU can hand to the rocPRIM or CUB module. Each case runs with the real module, with a stand-in, and
 * where it can with the generated kernels; all must give the oracle's bits. */
#include <inttypes.h>
#include <string.h>

#include "backend/buffer.h"
#include "backend/registry.h"
#include "backend/rocm/platform/platform.h"
#include "backend/rocm/routines/sort_pairs.h"
#include "tests/conformance/scans.h"
#include "tests/conformance/sort.h"
#include "tests/support/stand_in_module.h"

enum { REAL, STAND_IN, GENERATED, WAY_COUNT };

static wvi_gpu *the_gpu(void) {
  wvi_device *device;
  return wvi_device_find(settings.device, &device) == WV_OK ? wvi_gpu_of(device) : NULL;
}

void drop_module(void) {
  if (the_gpu()) wvi_module_use(the_gpu(), NULL);
}

/* Passes calls on, and counts them. */
static const wvi_module *counted;
static int calls;

static int count_sort(void *job, void *memory, size_t *bytes, void *stream) {
  calls += memory != NULL;
  return counted->sort(job, memory, bytes, stream);
}

static int count_scan(void *job, void *memory, size_t *bytes, void *stream) {
  calls += memory != NULL;
  return counted->scan(job, memory, bytes, stream);
}

static void vectors(wv_dtype dtype) {
  check_sort(dtype, WV_DIMS(5003), 0, DENSE);
  check_sort(dtype, WV_DIMS(4100), 0, REVERSED);
  check_topk(dtype, WV_DIMS(4100), 0, 4100);
}

/* Beyond the size at which rocPRIM changes from merging to radix passes. */
static void long_vector(wv_dtype dtype) { check_sort(dtype, WV_DIMS(1100003), 0, DENSE); }

static void rows(wv_dtype dtype) {
  check_sort(dtype, WV_DIMS(2 * the_gpu()->card.compute_units + 1, 16384 / dtypes[dtype].size + 3), 1, DENSE);
}

static wvi_buffer *buffer_of(const void *bytes, size_t count) {
  wvi_buffer *buffer = NULL;
  if (succeeded(wvi_buffer_create(&the_gpu()->device, count, &buffer), "a buffer"))
    (void)succeeded(wvi_buffer_write(buffer, 0, bytes, count), "an upload");
  return buffer;
}

static uint64_t integer_at(const char *bytes, int64_t i, int size) {
  uint64_t value = 0;
  memcpy(&value, bytes + i * size, (size_t)size);
  return value;
}

/* Pair i has the value 3i + 1, which tells where it came from. */
static void check_pairs(int key_bytes, int value_bytes, int key_bits, int64_t count) {
  const size_t sizes[2] = {(size_t)(count * key_bytes), (size_t)(count * value_bytes)};
  char *given[2] = {scratch(count, 8), scratch(count, 8)}, *got[2] = {scratch(count, 8), scratch(count, 8)};
  for (int64_t i = 0; i < count; i++) {
    const uint64_t key = (uint64_t)random_between(0, 999) * UINT64_C(0x9e3779b97f4a7c15) >> (64 - key_bits);
    memcpy(given[0] + i * key_bytes, &key, (size_t)key_bytes);
    memcpy(given[1] + i * value_bytes, &(int64_t){3 * i + 1}, (size_t)value_bytes);
  }
  wvi_buffer *buffers[4];
  bool sound = true;
  for (int i = 0; i < 4; i++) sound &= (buffers[i] = buffer_of(given[i / 2], sizes[i / 2])) != NULL;
  int side = 0;
  if (sound) {
    const wvi_pairs pairs = {{buffers[0]->memory, buffers[1]->memory},
                             {buffers[2]->memory, buffers[3]->memory},
                             (size_t)count,
                             key_bytes,
                             value_bytes,
                             key_bits};
    sound = succeeded(wvi_gpu_sort_pairs(the_gpu(), &pairs, &side), "sort_pairs");
  }
  for (int i = 0; sound && i < 2; i++)
    sound = succeeded(wvi_buffer_read(buffers[2 * i + side], 0, got[i], sizes[i]), "a download");
  for (int64_t i = 0; sound && i < count; i++) {
    const uint64_t key = integer_at(got[0], i, key_bytes), value = integer_at(got[1], i, value_bytes);
    sound = value % 3 == 1 && value / 3 < (uint64_t)count &&
            key == integer_at(given[0], (int64_t)(value / 3), key_bytes);
    if (sound && i > 0) {
      const uint64_t last_key = integer_at(got[0], i - 1, key_bytes);
      sound = last_key < key || (last_key == key && integer_at(got[1], i - 1, value_bytes) < value);
    }
    if (!sound)
      report("pair %" PRId64 " of %" PRId64 ", with %d key bits, is out of place", i, count, key_bits);
  }
  for (int i = 0; i < 4; i++) wvi_buffer_release(buffers[i]);
}

static void pairs(wv_dtype key_dtype) {
  const int size = dtypes[key_dtype].size;
  for (int64_t count = 30; count < 10000; count *= 15) {
    check_pairs(size, 4, 3, count);
    check_pairs(size, 4, 8 * size - 7, count);
    check_pairs(size, size, 17, count);
  }
}

static number scan_step(wvi_op op, wv_dtype dtype, number total, number next) {
  if (op == WVI_OP_SUM) return wrapped(dtype, integer_of(total) + integer_of(next));
  if (op == WVI_OP_PROD)
    return wrapped(dtype, (__int128)((uint64_t)integer_of(total) * (uint64_t)integer_of(next)));
  return (creall(next) > creall(total)) == (op == WVI_OP_MAX) ? next : total;
}

static void check_scan(wvi_op op, twin *input, int64_t stride, bool reverse, bool inclusive) {
  const wv_dtype dtype = op == WVI_OP_SUM || op == WVI_OP_PROD ? WV_INT64 : input->dtype;
  const int64_t count = input->size / stride, one = 1, size = dtypes[dtype].size;
  char *got = scratch(count, (size_t)size);
  wvi_buffer *from =
      buffer_of(bytes_of(input->array, "input"), (size_t)(input->size * dtypes[input->dtype].size));
  wvi_buffer *to = buffer_of(got, (size_t)(count * size));
  bool sound =
      from && to &&
      succeeded(wvi_module_scan(the_gpu(), op, &(wvi_tensor){from->memory, input->dtype, 1, &count, &stride},
                                &(wvi_tensor){to->memory, dtype, 1, &count, &one}, reverse, inclusive),
                "scan") &&
      succeeded(wvi_buffer_read(to, 0, got, (size_t)(count * size)), "a download");
  number total = op == WVI_OP_MAX   ? dtypes[dtype].lowest
                 : op == WVI_OP_MIN ? dtypes[dtype].highest
                                    : op == WVI_OP_PROD;
  for (int64_t step = 0; sound && step < count; step++) {
    const int64_t i = reverse ? count - 1 - step : step;
    const number after = scan_step(op, dtype, total, input->at[i * stride].value);
    sound = number_load(dtype, got + i * size) == (inclusive ? after : total);
    if (!sound) report("scan by op %d is wrong at %" PRId64, (int)op, i);
    total = after;
  }
  wvi_buffer_release(from);
  wvi_buffer_release(to);
}

/* Odd, so that a product does not end as zero. */
static number sample_odd(wv_dtype dtype) {
  return dtype == WV_BOOL ? !one_in(500) : wrapped(dtype, random_between(-INT64_MAX / 2, INT64_MAX / 2) | 1);
}

static void scans(wv_dtype dtype) {
  static const wvi_op ops[] = {WVI_OP_SUM, WVI_OP_PROD, WVI_OP_MAX, WVI_OP_MIN};
  twin *input = twin_input(dtype, WV_DIMS(6002), sample_odd, DENSE);
  for (int i = 0; i < 8; i++) check_scan(ops[i / 2], input, 1 + i % 3 / 2, i % 4 >= 2, i % 2);
}

static void scan_ops(wv_dtype dtype) {
  check_long_scans(dtype);
  if (calls != 4) report("the module scanned %d times", calls);
}

static number sample_one(wv_dtype dtype) { return converted(WV_BOOL, dtype, 1); }

static void million_ones(wv_dtype dtype) {
  check_scan(WVI_OP_SUM, twin_input(dtype, WV_DIMS(1000000), sample_one, DENSE), 1, false, true);
}

static const struct {
  const char *name;
  void (*run)(wv_dtype dtype);
  bool sorts, real_only;
  int dtype_count;
  wv_dtype dtypes[5];
} kinds[] = {{"vectors", vectors, true, false, 4, {WV_FLOAT32, WV_FLOAT64, WV_INT32, WV_UINT64}},
             {"pairs", pairs, true, false, 2, {WV_UINT32, WV_UINT64}},
             {"rows", rows, true, false, 3, {WV_FLOAT64, WV_FLOAT32, WV_INT32}},
             {"long_vector", long_vector, true, true, 3, {WV_FLOAT32, WV_INT32, WV_INT64}},
             {"scans", scans, false, false, 5, {WV_BOOL, WV_INT8, WV_UINT16, WV_INT32, WV_UINT64}},
             {"scan_ops", scan_ops, false, false, 2, {WV_INT32, WV_UINT8}},
             {"million_ones", million_ones, false, true, 1, {WV_INT32}}};

static void run_with_module(case_key key) {
  wvi_gpu *gpu = the_gpu();
  const wvi_module *own = wvi_module_of(gpu);
  counted = key.variant == REAL ? own : key.variant == STAND_IN ? stand_in_module(gpu) : NULL;
  if (key.variant == REAL && !own) {
    skip_case("the card has no module");
    return;
  }
  wvi_module counting = counted ? *counted : (wvi_module){0};
  counting.sort = count_sort;
  counting.scan = count_scan;
  calls = 0;
  wvi_module_use(gpu, counted ? &counting : NULL);
  random_seed((uint64_t)key.index); /* the same input for each way */
  kinds[key.index].run(key.dtype);
  wvi_module_use(gpu, own);
  if (counted && kinds[key.index].sorts && calls < 2) report("the module sorted %d times", calls);
}

void add_module_cases(void) {
  static const char *const ways[WAY_COUNT] = {"real", "stand_in", "generated"};
  for (int way = 0; settings.gpu && way < WAY_COUNT; way++)
    for (int k = 0; k < COUNT_OF(kinds); k++) {
      if (way != REAL && (kinds[k].real_only || (way == GENERATED && !kinds[k].sorts))) continue;
      /* Rows that fill the card take the simulator a while. */
      const int count =
          kinds[k].run == rows && way != REAL && settings.thrifty ? way == STAND_IN : kinds[k].dtype_count;
      for (int d = 0; d < count; d++)
        add_case(small_if(way != STAND_IN && !kinds[k].real_only && d == 0), run_with_module,
                 (case_key){kinds[k].dtypes[d], k, way}, "module/%s/%s/%s", ways[way], kinds[k].name,
                 dtypes[kinds[k].dtypes[d]].name);
    }
}
