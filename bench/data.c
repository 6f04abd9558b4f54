#include "data.h"

#include "host.h"
#include "workloads.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { QUANTILES = 1 << 16, REMEMBERED_SUMMARIES = 1 << 14, SUMMARY_BLOCK = 4096 };
enum { INT8_DEVIATION = 20, INT32_DEVIATION = 100000 };

static float quantiles[QUANTILES];

/* Inverts the normal distribution by Newton's method, each quantile starting from the one before. */
__attribute__((constructor)) static void find_quantiles(void) {
  double x = 0;
  for (int i = QUANTILES / 2; i < QUANTILES; i++) {
    for (int step = 0; step < 4; step++)
      x -= (0.5 * erfc(-x * M_SQRT1_2) - (i + 0.5) / QUANTILES) * sqrt(2 * M_PI) * exp(0.5 * x * x);
    quantiles[i] = (float)x;
    quantiles[QUANTILES - 1 - i] = (float)-x;
  }
}

/* The output function of SplitMix64. */
uint64_t bench_hash(uint64_t x) {
  x *= 0x9e3779b97f4a7c15U;
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9U;
  x = (x ^ x >> 27) * 0x94d049bb133111ebU;
  return x ^ x >> 31;
}

static inline float normal(uint32_t seed, int64_t index) {
  const uint64_t bits = bench_hash(((uint64_t)seed << 40) + (uint64_t)index);
  const float x = quantiles[bits % QUANTILES];
  if (bits % QUANTILES != QUANTILES - 1) return x;
  /* The top quantile goes on into the tail. Otherwise every long row would reach its maximum near its
   * start, and a max or argmax that stopped early would pass. */
  return sqrtf(x * x - 2 * logf((float)((bits >> 40) + 1) * 0x1p-24F));
}

static uint32_t bits_of(float x) {
  uint32_t bits;
  memcpy(&bits, &x, sizeof bits);
  return bits;
}

static float float_of(uint32_t bits) {
  float x;
  memcpy(&x, &bits, sizeof x);
  return x;
}

/* Narrow types are cut, not rounded, and float16 has no subnormals here: that is enough for inputs. */
static inline float element(bench_data data, int64_t index) {
  const float x = normal(data.seed, index);
  switch (data.dtype) {
  case WV_INT8: return x * INT8_DEVIATION > INT8_MAX ? INT8_MAX : (float)(int)(x * INT8_DEVIATION);
  case WV_UINT8: return (float)((int)(x * INT8_DEVIATION) & UINT8_MAX);
  case WV_INT32: return (float)(int)(x * INT32_DEVIATION);
  case WV_BFLOAT16: return float_of(bits_of(x) & 0xffff0000U);
  case WV_FLOAT16: return fabsf(x) < 0x1p-14F ? 0x1p-14F : float_of(bits_of(x) & 0xffffe000U);
  default: return x;
  }
}

double bench_value(bench_data data, int64_t index) { return element(data, index); }

static uint16_t encode_float16(float x) {
  const uint32_t magnitude = (bits_of(fabsf(x)) >> 13) - ((127 - 15) << 10);
  return (uint16_t)((bits_of(x) >> 16 & 0x8000) | magnitude);
}

static double decode_float16(uint16_t bits) {
  const int exponent = bits >> 10 & 31, fraction = bits & 1023;
  if (exponent == 31) return NAN; /* no result is expected to be infinite either */
  const double magnitude = exponent ? ldexp(1024 + fraction, exponent - 25) : ldexp(fraction, -24);
  return bits & 0x8000 ? -magnitude : magnitude;
}

double bench_decode(const void *memory, wv_dtype dtype, int64_t index) {
  switch (dtype) {
  case WV_INT8: return ((const int8_t *)memory)[index];
  case WV_INT64: return (double)((const int64_t *)memory)[index];
  case WV_FLOAT16: return decode_float16(((const uint16_t *)memory)[index]);
  case WV_BFLOAT16: return float_of((uint32_t)((const uint16_t *)memory)[index] << 16);
  case WV_FLOAT32: return ((const float *)memory)[index];
  case WV_FLOAT64: return ((const double *)memory)[index];
  case WV_COMPLEX128: return ((const double *)memory)[2 * index] + ((const double *)memory)[2 * index + 1];
  default: return NAN;
  }
}

typedef struct {
  void *memory;
  bench_data data;
} fill_job;

static void fill_part(void *context, int part, int64_t begin, int64_t end) {
  (void)part;
  const fill_job job = *(const fill_job *)context;
  for (int64_t i = begin; i < end; i++) {
    const float x = element(job.data, i);
    switch (job.data.dtype) {
    case WV_INT8: ((int8_t *)job.memory)[i] = (int8_t)x; break;
    case WV_UINT8: ((uint8_t *)job.memory)[i] = (uint8_t)x; break;
    case WV_INT32: ((int32_t *)job.memory)[i] = (int32_t)x; break;
    case WV_FLOAT16: ((uint16_t *)job.memory)[i] = encode_float16(x); break;
    case WV_BFLOAT16: ((uint16_t *)job.memory)[i] = (uint16_t)(bits_of(x) >> 16); break;
    case WV_COMPLEX128:
    case WV_FLOAT64: ((double *)job.memory)[i] = x; break;
    default: ((float *)job.memory)[i] = x;
    }
  }
}

void bench_fill(void *memory, bench_data data, int64_t count) {
  const bool has_parts = data.dtype == WV_COMPLEX64 || data.dtype == WV_COMPLEX128;
  bench_parallel(fill_part, &(fill_job){memory, data}, has_parts ? 2 * count : count);
}

wv_array *bench_upload(wv_scope *s, bench_data data, wv_dims shape) {
  /* Kept between calls, because touching fresh pages takes longer than filling them. */
  static void *staging;
  static size_t capacity;
  const size_t bytes = (size_t)bench_operand_bytes((bench_operand){data.dtype, shape});
  if (bytes > capacity) {
    free(staging);
    staging = bench_allocate(bytes);
    capacity = bytes;
  }
  bench_fill(staging, data, bench_elements(shape));
  return wv_from_host(s, staging, shape, data.dtype);
}

typedef struct {
  bench_data data;
  bench_region region;
} summary_key;

typedef struct {
  summary_key key;
  bench_summary *parts;
} summary_job;

/* Adds what follows to a summary. */
static inline void merge(bench_summary *summary, bench_summary next) {
  if (next.max > summary->max) {
    summary->max = next.max;
    summary->argmax = summary->count + next.argmax;
  }
  summary->count += next.count;
  summary->sum += next.sum;
  summary->sum_of_squares += next.sum_of_squares;
  summary->sum_of_exps += next.sum_of_exps;
}

/* Sums in blocks: one running sum of millions of terms would be less exact than the float64 that it judges.
 */
static void summarize_part(void *context, int part, int64_t begin, int64_t end) {
  const summary_job *job = context;
  const bench_region region = job->key.region;
  bench_summary summary = {.max = -INFINITY};
  int64_t i = begin % region.count, group = begin / region.count;
  while (summary.count < end - begin) {
    bench_summary block = {.max = -INFINITY};
    while (block.count < SUMMARY_BLOCK && summary.count + block.count < end - begin) {
      const double x = element(job->key.data, region.start + i * region.stride + group * region.group_stride);
      merge(&block, (bench_summary){1, 0, x, x * x, exp(x), x});
      if (++i == region.count) {
        i = 0;
        group++;
      }
    }
    merge(&summary, block);
  }
  job->parts[part] = summary;
}

bench_summary bench_summarize(bench_data data, bench_region region) {
  static struct {
    summary_key key;
    bench_summary summary;
  } remembered[REMEMBERED_SUMMARIES];
  const summary_key key = {data, region};
  const size_t slot = bench_hash(bench_hash((uint64_t)region.count + data.seed) + (uint64_t)region.start) %
                      REMEMBERED_SUMMARIES;
  if (memcmp(&remembered[slot].key, &key, sizeof key) != 0) {
    bench_summary parts[BENCH_MAX_THREADS];
    const int count =
        bench_parallel(summarize_part, &(summary_job){key, parts}, region.count * region.groups);
    for (int part = 1; part < count; part++) merge(&parts[0], parts[part]);
    remembered[slot].key = key;
    remembered[slot].summary = parts[0];
  }
  return remembered[slot].summary;
}
