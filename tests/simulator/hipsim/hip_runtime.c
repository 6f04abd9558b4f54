/* The entry points of libamdhip64, built once for each value of ROCM_MAJOR. */
#include <stdio.h>
#include <string.h>

#include "hip.h"

static _Thread_local int current_card;

#define REQUIRE(condition, error)                                                                            \
  do {                                                                                                       \
    if (!(condition)) return error;                                                                          \
  } while (0)

static hipError_t planted_error(void) { return (hipError_t)hipsim_number("HIPSIM_ERROR", hipErrorUnknown); }

/* Starts each entry point that needs a card. */
#define ENTER(card)                                                                                          \
  REQUIRE(!hipsim_should_fail(__func__), planted_error());                                                   \
  REQUIRE(hipsim_card_count() > 0, hipErrorNoDevice);                                                        \
  REQUIRE((card) >= 0 && (card) < hipsim_card_count(), hipErrorInvalidDevice)

const char *hipGetErrorName(hipError_t error) {
  switch (error) {
  case hipSuccess: return "hipSuccess";
  case hipErrorInvalidValue: return "hipErrorInvalidValue";
  case hipErrorOutOfMemory: return "hipErrorOutOfMemory";
  case hipErrorInvalidConfiguration: return "hipErrorInvalidConfiguration";
  case hipErrorNoDevice: return "hipErrorNoDevice";
  case hipErrorInvalidDevice: return "hipErrorInvalidDevice";
  case hipErrorInvalidImage: return "hipErrorInvalidImage";
  case hipErrorNoBinaryForGpu: return "hipErrorNoBinaryForGpu";
  case hipErrorNotFound: return "hipErrorNotFound";
  case hipErrorIllegalAddress: return "hipErrorIllegalAddress";
  default: return "hipErrorUnknown";
  }
}

const char *hipGetErrorString(hipError_t error) { return hipGetErrorName(error); }

hipError_t hipRuntimeGetVersion(int *version) {
  REQUIRE(!hipsim_should_fail(__func__), planted_error());
  *version = ROCM_MAJOR * 10000000 + ROCM_MINOR * 100000;
  return hipSuccess;
}

/* Cards */

hipError_t hipGetDeviceCount(int *count) {
  ENTER(current_card);
  *count = hipsim_card_count();
  return hipSuccess;
}

hipError_t hipGetDevice(int *card) {
  ENTER(current_card);
  *card = current_card;
  return hipSuccess;
}

hipError_t hipSetDevice(int card) {
  ENTER(card);
  current_card = card;
  return hipSuccess;
}

hipError_t hipDeviceGetAttribute(int *value, hipDeviceAttribute_t attribute, int card) {
  ENTER(card);
  hipsim_card facts = hipsim_describe(card);
  switch (attribute) {
  case hipDeviceAttributeIntegrated: *value = facts.integrated; break;
  case hipDeviceAttributeL2CacheSize: *value = 4 << 20; break;
  case hipDeviceAttributeMaxBlockDimX:
  case hipDeviceAttributeMaxThreadsPerBlock: *value = HIPSIM_MAX_THREADS; break;
  case hipDeviceAttributeMaxGridDimX: *value = facts.max_blocks; break;
  case hipDeviceAttributeMultiprocessorCount: *value = facts.compute_units; break;
  case hipDeviceAttributeMaxSharedMemoryPerBlock: *value = facts.lds_bytes; break;
  case hipDeviceAttributeWarpSize: *value = facts.wave_size; break;
  default: return hipErrorInvalidValue;
  }
  return hipSuccess;
}

/* The size of a hipDeviceProp_t and the offsets of its fields. The name comes first. */
typedef struct {
  size_t size, memory, lds, wave_size, max_threads, max_grid, compute_units, target;
} property_layout;

static void write_properties(char *properties, property_layout at, int card) {
  hipsim_card facts = hipsim_describe(card);
  memset(properties, 0, at.size);
  snprintf(properties, 256, "Simulated %s", facts.processor);
  memcpy(properties + at.memory, &facts.memory_bytes, sizeof(size_t));
  memcpy(properties + at.lds, &(size_t){(size_t)facts.lds_bytes}, sizeof(size_t));
  memcpy(properties + at.wave_size, &facts.wave_size, sizeof(int));
  memcpy(properties + at.max_threads, &(int){HIPSIM_MAX_THREADS}, sizeof(int));
  memcpy(properties + at.max_grid, &facts.max_blocks, sizeof(int));
  memcpy(properties + at.compute_units, &facts.compute_units, sizeof(int));
  memcpy(properties + at.target, facts.target, sizeof facts.target);
}

/* The plain name fills ROCm 5's struct in every version. */
hipError_t hipGetDeviceProperties(void *properties, int card) {
  ENTER(card);
  write_properties(properties, (property_layout){792, 256, 264, 276, 280, 296, 336, 396}, card);
  return hipSuccess;
}

#if ROCM_MAJOR >= 6
hipError_t hipGetDevicePropertiesR0600(void *properties, int card) {
  ENTER(card);
  write_properties(properties, (property_layout){1472, 288, 296, 308, 320, 336, 388, 1160}, card);
  return hipSuccess;
}
#endif

hipError_t hipDeviceSynchronize(void) {
  ENTER(current_card);
  hipsim_finish_card(current_card);
  return hipSuccess;
}

/* Streams */

static hipsim_stream *or_null_stream(hipStream_t stream) {
  return stream ? stream : hipsim_null_stream(current_card);
}

hipError_t hipStreamCreateWithFlags(hipStream_t *stream, unsigned flags) {
  ENTER(current_card);
  REQUIRE(flags <= hipStreamNonBlocking, hipErrorInvalidValue);
  *stream = hipsim_stream_open(current_card, flags != hipStreamNonBlocking);
  return hipSuccess;
}

/* A wait that fails has still let the work run: a stream never writes to the host after it. */
hipError_t hipStreamSynchronize(hipStream_t stream) {
  hipsim_finish_stream(or_null_stream(stream));
  ENTER(current_card);
  return hipSuccess;
}

/* Memory */

hipError_t hipMalloc(void **address, size_t bytes) {
  ENTER(current_card);
  *address = bytes ? hipsim_allocate(current_card, bytes) : NULL;
  REQUIRE(*address || !bytes, hipErrorOutOfMemory);
  return hipSuccess;
}

hipError_t hipFree(void *address) {
  ENTER(current_card);
  if (!address) return hipSuccess;
  hipsim_finish_card(-1);
  if (!hipsim_free(address)) hipsim_violation("hipFree: no allocation starts at %p", address);
  return hipSuccess;
}

hipError_t hipHostMalloc(void **address, size_t bytes, unsigned flags) {
  (void)flags;
  ENTER(current_card);
  *address = memset(hipsim_new(bytes), HIPSIM_POISON, bytes);
  return hipSuccess;
}

hipError_t hipMemcpyAsync(void *to, const void *from, size_t bytes, hipMemcpyKind kind, hipStream_t stream) {
  ENTER(current_card);
  if (!bytes) return hipSuccess;
  bool to_device = hipsim_is_device_address(to), from_device = hipsim_is_device_address(from);
  if (to_device) to = hipsim_resolve(to, bytes);
  if (from_device) from = hipsim_resolve(from, bytes);
  REQUIRE(to && from, hipErrorInvalidValue);
  REQUIRE(kind == hipMemcpyDefault || (int)kind == to_device + 2 * from_device, hipErrorInvalidValue);
  hipsim_queue_copy(or_null_stream(stream), to, from, bytes);
  return hipSuccess;
}

hipError_t hipMemsetAsync(void *to, int value, size_t bytes, hipStream_t stream) {
  ENTER(current_card);
  if (!bytes) return hipSuccess;
  void *real = hipsim_resolve(to, bytes);
  REQUIRE(real, hipErrorInvalidValue);
  hipsim_queue_fill(or_null_stream(stream), real, value, bytes);
  return hipSuccess;
}

/* Kernels */

/* Code built for a processor runs on it, unless it asks for features that the card does not have. */
static bool runs_on(const char *target, const hipsim_card *card) {
  return !strcmp(target, card->target) || !strcmp(target, card->processor);
}

hipError_t hipModuleLoadData(hipModule_t *module, const void *image) {
  ENTER(current_card);
  hipsim_kernel *kernel = image ? hipsim_load(current_card, image) : NULL;
  REQUIRE(kernel, hipErrorInvalidImage);
  hipsim_card card = hipsim_describe(current_card);
  if (!runs_on(kernel->target, &card)) {
    hipsim_unload(kernel);
    return hipErrorNoBinaryForGpu;
  }
  *module = kernel;
  return hipSuccess;
}

hipError_t hipModuleUnload(hipModule_t module) {
  ENTER(current_card);
  if (hipsim_is_queued(module)) hipsim_violation("%s is unloaded while it is queued", module->name);
  hipsim_unload(module);
  return hipSuccess;
}

hipError_t hipModuleGetFunction(hipFunction_t *function, hipModule_t module, const char *name) {
  ENTER(current_card);
  REQUIRE(module->entry && !strcmp(module->name, name), hipErrorNotFound);
  *function = module;
  return hipSuccess;
}

static const void *packed_arguments(const hipsim_kernel *kernel, void **extra) {
  if (extra[0] != HIP_LAUNCH_PARAM_BUFFER_POINTER || extra[2] != HIP_LAUNCH_PARAM_BUFFER_SIZE ||
      extra[4] != HIP_LAUNCH_PARAM_END)
    return NULL;
  size_t bytes = *(size_t *)extra[3];
  if (bytes != kernel->argument_bytes)
    hipsim_violation("%s takes %zu bytes of arguments and was given %zu", kernel->name,
                     kernel->argument_bytes, bytes);
  return extra[1];
}

hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                                 unsigned block_x, unsigned block_y, unsigned block_z, unsigned lds_bytes,
                                 hipStream_t stream, void **parameters, void **extra) {
  ENTER(current_card);
  hipsim_card card = hipsim_describe(current_card);
  stream = or_null_stream(stream);
  REQUIRE(function && !parameters != !extra, hipErrorInvalidValue);
  REQUIRE(function->card == current_card && hipsim_stream_card(stream) == current_card,
          hipErrorInvalidDevice);
  REQUIRE(grid_x && grid_y && grid_z && block_x && block_y && block_z, hipErrorInvalidValue);
  REQUIRE((uint64_t)grid_x * block_x <= UINT32_MAX, hipErrorInvalidConfiguration);
  REQUIRE(grid_x <= (unsigned)card.max_blocks && block_x <= HIPSIM_MAX_THREADS, hipErrorInvalidConfiguration);
  REQUIRE(function->lds_bytes + lds_bytes <= (size_t)card.lds_bytes, hipErrorInvalidValue);
  REQUIRE(function->argument_bytes <= HIPSIM_MAX_ARGUMENT_BYTES, hipErrorInvalidValue);
  if (grid_y > 1 || grid_z > 1 || block_y > 1 || block_z > 1)
    hipsim_violation("%s: only one-dimensional launches are simulated", function->name);
  if (block_x < function->least_threads || block_x > function->most_threads)
    hipsim_violation("%s was compiled for %u to %u threads and launched with %u", function->name,
                     function->least_threads, function->most_threads, block_x);
  const void *arguments = extra ? packed_arguments(function, extra) : parameters[0];
  REQUIRE(arguments, hipErrorInvalidValue);
  hipsim_queue_launch(stream, function, grid_x, block_x, arguments);
  return hipSuccess;
}
