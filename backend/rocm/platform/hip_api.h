/* What we use of HIP, hipRTC and comgr, so that building needs none of their headers. The struct tags are
 * theirs and their enums are unsigned, which lets tests/amd/hip_declarations.c compare the types.
 *
 * A row is X(required, result, name, parameters). */
#ifndef WEAVE_ROCM_HIP_API_H
#define WEAVE_ROCM_HIP_API_H

#include <stddef.h>
#include <stdint.h>

struct hipDeviceProp_t;
struct ihipStream_t;
struct ihipModule_t;
struct ihipModuleSymbol_t;
struct ihipGraph;
struct hipGraphExec;
struct hipGraphNode;
struct _hiprtcProgram;

typedef const char **wvi_hiprtc_strings; /* ROCm 7 adds a const */
typedef struct {
  uint64_t handle;
} wvi_comgr_action;

/* hipKernelNodeParams */
typedef struct {
  uint32_t block[3];
  void **extra, *function;
  uint32_t grid[3];
  void **parameters;
  unsigned shared_bytes;
} wvi_hip_node;

/* clang-format off */
#define WVI_HIP_FUNCTIONS(X)                                                                                 \
  X(true, const char *, hipGetErrorString, (unsigned))                                                       \
  X(true, unsigned, hipRuntimeGetVersion, (int *))                                                           \
  X(true, unsigned, hipGetDeviceCount, (int *))                                                              \
  X(true, unsigned, hipGetDeviceProperties, (struct hipDeviceProp_t *, int))                                 \
  X(true, unsigned, hipDeviceGetAttribute, (int *, unsigned, int))                                           \
  X(true, unsigned, hipGetDevice, (int *))                                                                   \
  X(true, unsigned, hipSetDevice, (int))                                                                     \
  X(true, unsigned, hipStreamCreateWithFlags, (struct ihipStream_t **, unsigned))                            \
  X(true, unsigned, hipStreamSynchronize, (struct ihipStream_t *))                                           \
  X(true, unsigned, hipDeviceSynchronize, (void))                                                            \
  X(true, unsigned, hipMalloc, (void **, size_t))                                                            \
  X(true, unsigned, hipFree, (void *))                                                                       \
  X(false, unsigned, hipHostMalloc, (void **, size_t, unsigned))                                             \
  X(true, unsigned, hipMemcpyAsync, (void *, const void *, size_t, unsigned, struct ihipStream_t *))         \
  X(true, unsigned, hipModuleLoadData, (struct ihipModule_t **, const void *))                               \
  X(true, unsigned, hipModuleUnload, (struct ihipModule_t *))                                                \
  X(true, unsigned, hipModuleGetFunction, (struct ihipModuleSymbol_t **, struct ihipModule_t *, const char *)) \
  X(true, unsigned, hipModuleLaunchKernel, (struct ihipModuleSymbol_t *, unsigned, unsigned, unsigned,       \
                                            unsigned, unsigned, unsigned, unsigned, struct ihipStream_t *,   \
                                            void **, void **))

#define WVI_HIP6_FUNCTIONS(X)                                                                                \
  X(false, unsigned, hipGetDevicePropertiesR0600, (struct hipDeviceProp_t *, int))                           \
  X(false, unsigned, hipGraphCreate, (struct ihipGraph **, unsigned))                                        \
  X(false, unsigned, hipGraphAddKernelNode, (struct hipGraphNode **, struct ihipGraph *,                     \
                                             struct hipGraphNode *const *, size_t, const wvi_hip_node *))    \
  X(false, unsigned, hipGraphInstantiateWithFlags, (struct hipGraphExec **, struct ihipGraph *,              \
                                                    unsigned long long))                                     \
  X(false, unsigned, hipGraphExecKernelNodeSetParams, (struct hipGraphExec *, struct hipGraphNode *,         \
                                                       const wvi_hip_node *))                                \
  X(false, unsigned, hipGraphLaunch, (struct hipGraphExec *, struct ihipStream_t *))                         \
  X(false, unsigned, hipGraphExecDestroy, (struct hipGraphExec *))                                           \
  X(false, unsigned, hipGraphDestroy, (struct ihipGraph *))

#define WVI_HIPRTC_FUNCTIONS(X)                                                                              \
  X(true, const char *, hiprtcGetErrorString, (unsigned))                                                    \
  X(true, unsigned, hiprtcCreateProgram, (struct _hiprtcProgram **, const char *, const char *, int,         \
                                          wvi_hiprtc_strings, wvi_hiprtc_strings))                           \
  X(true, unsigned, hiprtcCompileProgram, (struct _hiprtcProgram *, int, wvi_hiprtc_strings))                \
  X(true, unsigned, hiprtcGetProgramLogSize, (struct _hiprtcProgram *, size_t *))                            \
  X(true, unsigned, hiprtcGetProgramLog, (struct _hiprtcProgram *, char *))                                  \
  X(true, unsigned, hiprtcGetCodeSize, (struct _hiprtcProgram *, size_t *))                                  \
  X(true, unsigned, hiprtcGetCode, (struct _hiprtcProgram *, char *))                                        \
  X(true, unsigned, hiprtcDestroyProgram, (struct _hiprtcProgram **))

#define WVI_COMGR_FUNCTIONS(X)                                                                               \
  X(true, void, amd_comgr_get_version, (size_t *, size_t *))                                                 \
  X(true, unsigned, amd_comgr_create_action_info, (wvi_comgr_action *))                                      \
  X(true, unsigned, amd_comgr_action_info_set_isa_name, (wvi_comgr_action, const char *))                    \
  X(true, unsigned, amd_comgr_destroy_action_info, (wvi_comgr_action))                                       \
  X(true, unsigned, amd_comgr_get_isa_count, (size_t *))                                                     \
  X(true, unsigned, amd_comgr_get_isa_name, (size_t, const char **))
/* clang-format on */

enum {
  WVI_HIP_ERROR_OUT_OF_MEMORY = 2,
  WVI_HIP_ERROR_DEINITIALIZED = 4,
  WVI_HIP_ERROR_NO_DEVICE = 100,
  WVI_HIP_ERROR_BAD_ECC = 214,
  WVI_HIP_ERROR_ILLEGAL_ADDRESS = 700,
  WVI_HIP_ERROR_LAUNCH_TIMEOUT = 702,
  WVI_HIP_ERROR_ASSERT = 710,
  WVI_HIP_ERROR_LAUNCH_FAILURE = 719,
  WVI_HIP_STREAM_NON_BLOCKING = 1,
  WVI_HIP_HOST_MALLOC_PORTABLE = 1,
  WVI_HIP_HOST_TO_DEVICE = 1,
  WVI_HIP_DEVICE_TO_HOST = 2,

  WVI_HIP_INTEGRATED = 16,
  WVI_HIP_MAX_GRID_X = 29,
  WVI_HIP_MAX_THREADS = 56,
  WVI_HIP_MULTIPROCESSORS = 63,
  WVI_HIP_SHARED_BYTES = 74,
  WVI_HIP_WARP_SIZE = 87,

  /* Offsets in hipDeviceProp_t, which begins with the name. Its layout changed in ROCm 6, where the plain
   * hipGetDeviceProperties still fills the old one. */
  WVI_HIP_TEXT_BYTES = 256,
  WVI_HIP5_MEMORY_AT = 256,
  WVI_HIP5_TARGET_AT = 396,
  WVI_HIP6_MEMORY_AT = 288,
  WVI_HIP6_TARGET_AT = 1160,
  WVI_HIP_PROPERTIES_ROOM = 4096
};

#define WVI_HIP_ARGUMENT_BUFFER ((void *)1)
#define WVI_HIP_ARGUMENT_SIZE ((void *)2)
#define WVI_HIP_ARGUMENT_END ((void *)3)

#endif
