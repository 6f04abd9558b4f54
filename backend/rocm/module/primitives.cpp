// The optional module: rocPRIM's sorts and scan behind interface.h, or CUB's when nvcc compiles it. Each
// instantiation takes seconds to compile for each target, so keys are unsigned and the rest is arguments.
#include <cstring>
#include <iterator>

#include "backend/rocm/module/interface.h"

#ifdef __NVCC__
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_segmented_radix_sort.cuh>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>
namespace iterators = thrust;
#else
#include <hip/hip_runtime.h>
#include <rocprim/device/device_radix_sort.hpp>
#include <rocprim/device/device_scan.hpp>
#include <rocprim/device/device_segmented_radix_sort.hpp>
#include <rocprim/iterator/counting_iterator.hpp>
#include <rocprim/iterator/transform_iterator.hpp>
#include <rocprim/rocprim_version.hpp>
namespace iterators = rocprim;
#endif

#define BOTH __host__ __device__

namespace {

struct call {
  void *scratch;
  size_t &scratch_bytes;
  void *stream;
};

// The sequence function(0), function(1), ...
template <class Function> auto sequence(Function function) {
  return iterators::make_transform_iterator(iterators::make_counting_iterator(0), function);
}

struct row_start {
  int length;
  BOTH int operator()(int row) const { return row * length; }
};

#ifdef __NVCC__

template <class T> using sides = cub::DoubleBuffer<T>;
template <class T> T *current(sides<T> &both) { return both.Current(); }

template <class Key>
int sort_rows(call c, const wvi_module_sort_job &job, sides<Key> &keys, sides<uint32_t> &values) {
  const auto stream = static_cast<cudaStream_t>(c.stream);
  const auto begins = sequence(row_start{job.length}), ends = begins + 1;
  const int count = job.rows * job.length;
  if (job.rows == 1 && job.values[0])
    return cub::DeviceRadixSort::SortPairs(c.scratch, c.scratch_bytes, keys, values, count, 0, job.key_bits,
                                           stream);
  if (job.rows == 1)
    return cub::DeviceRadixSort::SortKeys(c.scratch, c.scratch_bytes, keys, count, 0, job.key_bits, stream);
  if (job.values[0])
    return cub::DeviceSegmentedRadixSort::SortPairs(c.scratch, c.scratch_bytes, keys, values, count, job.rows,
                                                    begins, ends, 0, job.key_bits, stream);
  return cub::DeviceSegmentedRadixSort::SortKeys(c.scratch, c.scratch_bytes, keys, count, job.rows, begins,
                                                 ends, 0, job.key_bits, stream);
}

template <class From, class To, class Operator>
int scan_sequence(call c, From from, To to, int count, Operator op) {
  return cub::DeviceScan::InclusiveScan(c.scratch, c.scratch_bytes, from, to, op, count,
                                        static_cast<cudaStream_t>(c.stream));
}

void forget_last_error() { (void)cudaGetLastError(); }

const char *describe(int error) { return cudaGetErrorString(static_cast<cudaError_t>(error)); }

#else

template <class T> using sides = rocprim::double_buffer<T>;
template <class T> T *current(sides<T> &both) { return both.current(); }

// The default also looks for short rows, and waits for the stream to count them. None comes here.
using long_rows =
    rocprim::segmented_radix_sort_config<7,
#if ROCPRIM_VERSION < 400000
                                         6, // the bits of a short pass, which ROCm 7 dropped
#endif
                                         rocprim::kernel_config<256, 15>, rocprim::DisabledWarpSortConfig>;

template <class Key>
int sort_rows(call c, const wvi_module_sort_job &job, sides<Key> &keys, sides<uint32_t> &values) {
  const auto stream = static_cast<hipStream_t>(c.stream);
  const auto begins = sequence(row_start{job.length}), ends = begins + 1;
  const unsigned rows = job.rows, count = rows * job.length, bits = job.key_bits;
  if (rows == 1 && job.values[0])
    return rocprim::radix_sort_pairs(c.scratch, c.scratch_bytes, keys, values, count, 0, bits, stream);
  if (rows == 1) return rocprim::radix_sort_keys(c.scratch, c.scratch_bytes, keys, count, 0, bits, stream);
  if (job.values[0])
    return rocprim::segmented_radix_sort_pairs<long_rows>(c.scratch, c.scratch_bytes, keys, values, count,
                                                          rows, begins, ends, 0, bits, stream);
  return rocprim::segmented_radix_sort_keys<long_rows>(c.scratch, c.scratch_bytes, keys, count, rows, begins,
                                                       ends, 0, bits, stream);
}

template <class From, class To, class Operator>
int scan_sequence(call c, From from, To to, int count, Operator op) {
  return rocprim::inclusive_scan(c.scratch, c.scratch_bytes, from, to, count, op,
                                 static_cast<hipStream_t>(c.stream));
}

// rocPRIM asks for the thread's last error, and HIP 7 keeps even one that Weave has recovered from.
void forget_last_error() { (void)hipGetLastError(); }

const char *describe(int error) { return hipGetErrorString(static_cast<hipError_t>(error)); }

#endif

template <class Key> int sort_keys(call c, wvi_module_sort_job &job) {
  sides<Key> keys(static_cast<Key *>(job.keys[0]), static_cast<Key *>(job.keys[1]));
  sides<uint32_t> values(static_cast<uint32_t *>(job.values[0]), static_cast<uint32_t *>(job.values[1]));
  const int error = sort_rows(c, job, keys, values);
  job.side = current(keys) == job.keys[1];
  return error;
}

int sort(void *argument, void *scratch, size_t *scratch_bytes, void *stream) {
  auto &job = *static_cast<wvi_module_sort_job *>(argument);
  const call c = {scratch, *scratch_bytes, stream};
  forget_last_error();
  return job.key_bytes == 8 ? sort_keys<uint64_t>(c, job) : sort_keys<uint32_t>(c, job);
}

// An exclusive scan is an inclusive one of the elements moved up by one.
template <class Element> struct load_widened {
  wvi_module_scan_job job;
  BOTH uint64_t operator()(int i) const {
    const int at = i - job.exclusive;
    const uint64_t bits = static_cast<const Element *>(job.from)[(at < 0 ? 0 : at) * job.from_stride];
    return at < 0 ? job.first : (bits ^ job.sign) - job.sign;
  }
};

struct combine {
  wvi_module_operator op;
  uint64_t flip; // makes the order of signed numbers that of unsigned ones
  BOTH uint64_t operator()(uint64_t a, uint64_t b) const {
    if (op == WVI_MODULE_SUM) return a + b;
    if (op == WVI_MODULE_PRODUCT) return a * b;
    return ((a ^ flip) < (b ^ flip)) == (op == WVI_MODULE_MIN) ? a : b;
  }
};

// An output iterator over integers of any size.
struct store_narrowed {
  char *place;
  int64_t step;
  int bytes;

  struct reference {
    char *place;
    int bytes;
    BOTH void operator=(uint64_t value) const {
      if (bytes == 8) *reinterpret_cast<uint64_t *>(place) = value;
      if (bytes == 4) *reinterpret_cast<uint32_t *>(place) = static_cast<uint32_t>(value);
      if (bytes == 2) *reinterpret_cast<uint16_t *>(place) = static_cast<uint16_t>(value);
      if (bytes == 1) *reinterpret_cast<uint8_t *>(place) = static_cast<uint8_t>(value);
    }
  };
  using value_type = uint64_t;
  using difference_type = int64_t;
  using pointer = void;
  using iterator_category = std::random_access_iterator_tag;

  BOTH reference operator*() const { return {place, bytes}; }
  BOTH reference operator[](int64_t i) const { return {place + i * step, bytes}; }
  BOTH store_narrowed operator+(int64_t i) const { return {place + i * step, step, bytes}; }
};

template <class Element> int scan_elements(call c, const wvi_module_scan_job &job) {
  const store_narrowed to = {static_cast<char *>(job.to), job.to_stride * job.to_bytes, job.to_bytes};
  return scan_sequence(c, sequence(load_widened<Element>{job}), to, job.count,
                       combine{job.op, job.sign ? UINT64_C(1) << 63 : 0});
}

int scan(void *argument, void *scratch, size_t *scratch_bytes, void *stream) {
  const auto &job = *static_cast<const wvi_module_scan_job *>(argument);
  const call c = {scratch, *scratch_bytes, stream};
  forget_last_error();
  switch (job.from_bytes) {
  case 1: return scan_elements<uint8_t>(c, job);
  case 2: return scan_elements<uint16_t>(c, job);
  case 4: return scan_elements<uint32_t>(c, job);
  default: return scan_elements<uint64_t>(c, job);
  }
}

} // namespace

extern "C" {
__attribute__((visibility("default"))) wvi_module weave_module = {WVI_MODULE_BUILD, sort, scan, describe};
}
