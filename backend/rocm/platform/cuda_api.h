/* What we use of the CUDA driver and NVRTC, in the form of hip_api.h. tests/amd/cuda_declarations.c compares
 * it with their headers. */
#ifndef WEAVE_ROCM_CUDA_API_H
#define WEAVE_ROCM_CUDA_API_H

#include <stddef.h>

struct CUctx_st;
struct CUstream_st;
struct CUmod_st;
struct CUfunc_st;
struct CUgraph_st;
struct CUgraphExec_st;
struct CUgraphNode_st;
struct _nvrtcProgram;
typedef unsigned long long wvi_cuda_address;

/* CUDA_KERNEL_NODE_PARAMS_v2 */
typedef struct {
  struct CUfunc_st *function;
  unsigned grid[3], block[3], shared_bytes;
  void **parameters, **extra, *kernel, *context;
} wvi_cuda_node;

/* clang-format off */
#define WVI_CUDA_FUNCTIONS(X)                                                                                \
  X(true, unsigned, cuGetErrorString, (unsigned, const char **))                                             \
  X(true, unsigned, cuInit, (unsigned))                                                                      \
  X(true, unsigned, cuDriverGetVersion, (int *))                                                             \
  X(true, unsigned, cuDeviceGetCount, (int *))                                                               \
  X(true, unsigned, cuDeviceGet, (int *, int))                                                               \
  X(true, unsigned, cuDeviceGetName, (char *, int, int))                                                     \
  X(true, unsigned, cuDeviceGetAttribute, (int *, unsigned, int))                                            \
  X(true, unsigned, cuDeviceTotalMem_v2, (size_t *, int))                                                    \
  X(true, unsigned, cuDevicePrimaryCtxRetain, (struct CUctx_st **, int))                                     \
  X(true, unsigned, cuCtxGetCurrent, (struct CUctx_st **))                                                   \
  X(true, unsigned, cuCtxPushCurrent_v2, (struct CUctx_st *))                                                \
  X(true, unsigned, cuCtxPopCurrent_v2, (struct CUctx_st **))                                                \
  X(true, unsigned, cuStreamCreate, (struct CUstream_st **, unsigned))                                       \
  X(true, unsigned, cuStreamSynchronize, (struct CUstream_st *))                                             \
  X(true, unsigned, cuCtxSynchronize, (void))                                                                \
  X(true, unsigned, cuMemAlloc_v2, (wvi_cuda_address *, size_t))                                             \
  X(true, unsigned, cuMemFree_v2, (wvi_cuda_address))                                                        \
  X(true, unsigned, cuMemHostAlloc, (void **, size_t, unsigned))                                             \
  X(true, unsigned, cuMemcpyHtoDAsync_v2, (wvi_cuda_address, const void *, size_t, struct CUstream_st *))    \
  X(true, unsigned, cuMemcpyDtoHAsync_v2, (void *, wvi_cuda_address, size_t, struct CUstream_st *))          \
  X(true, unsigned, cuModuleLoadData, (struct CUmod_st **, const void *))                                    \
  X(true, unsigned, cuModuleUnload, (struct CUmod_st *))                                                     \
  X(true, unsigned, cuModuleGetFunction, (struct CUfunc_st **, struct CUmod_st *, const char *))             \
  X(true, unsigned, cuLaunchKernel, (struct CUfunc_st *, unsigned, unsigned, unsigned, unsigned, unsigned,   \
                                     unsigned, unsigned, struct CUstream_st *, void **, void **))

/* From CUDA 12 on. */
#define WVI_CUDA_GRAPH_FUNCTIONS(X)                                                                          \
  X(false, unsigned, cuGraphCreate, (struct CUgraph_st **, unsigned))                                        \
  X(false, unsigned, cuGraphAddKernelNode_v2, (struct CUgraphNode_st **, struct CUgraph_st *,                \
                                               struct CUgraphNode_st *const *, size_t, const wvi_cuda_node *))\
  X(false, unsigned, cuGraphInstantiateWithFlags, (struct CUgraphExec_st **, struct CUgraph_st *,            \
                                                   unsigned long long))                                      \
  X(false, unsigned, cuGraphExecKernelNodeSetParams_v2, (struct CUgraphExec_st *, struct CUgraphNode_st *,   \
                                                         const wvi_cuda_node *))                             \
  X(false, unsigned, cuGraphLaunch, (struct CUgraphExec_st *, struct CUstream_st *))                         \
  X(false, unsigned, cuGraphExecDestroy, (struct CUgraphExec_st *))                                          \
  X(false, unsigned, cuGraphDestroy, (struct CUgraph_st *))

#define WVI_NVRTC_FUNCTIONS(X)                                                                               \
  X(true, const char *, nvrtcGetErrorString, (unsigned))                                                     \
  X(true, unsigned, nvrtcVersion, (int *, int *))                                                            \
  X(true, unsigned, nvrtcGetNumSupportedArchs, (int *))                                                      \
  X(true, unsigned, nvrtcGetSupportedArchs, (int *))                                                         \
  X(true, unsigned, nvrtcCreateProgram, (struct _nvrtcProgram **, const char *, const char *, int,           \
                                         const char *const *, const char *const *))                          \
  X(true, unsigned, nvrtcCompileProgram, (struct _nvrtcProgram *, int, const char *const *))                 \
  X(true, unsigned, nvrtcGetProgramLogSize, (struct _nvrtcProgram *, size_t *))                              \
  X(true, unsigned, nvrtcGetProgramLog, (struct _nvrtcProgram *, char *))                                    \
  X(true, unsigned, nvrtcGetCUBINSize, (struct _nvrtcProgram *, size_t *))                                   \
  X(true, unsigned, nvrtcGetCUBIN, (struct _nvrtcProgram *, char *))                                         \
  X(true, unsigned, nvrtcGetPTXSize, (struct _nvrtcProgram *, size_t *))                                     \
  X(true, unsigned, nvrtcGetPTX, (struct _nvrtcProgram *, char *))                                           \
  X(true, unsigned, nvrtcDestroyProgram, (struct _nvrtcProgram **))
/* clang-format on */

enum {
  WVI_CUDA_ERROR_OUT_OF_MEMORY = 2,
  WVI_CUDA_ERROR_DEINITIALIZED = 4,
  WVI_CUDA_ERROR_BAD_ECC = 214,
  WVI_CUDA_ERROR_ILLEGAL_ADDRESS = 700,
  WVI_CUDA_ERROR_LAUNCH_TIMEOUT = 702,
  WVI_CUDA_ERROR_CONTEXT_DESTROYED = 709,
  WVI_CUDA_ERROR_ASSERT = 710,
  WVI_CUDA_ERROR_FIRST_TRAP = 714, /* stack, instruction, alignment, address space, jump, and any other */
  WVI_CUDA_ERROR_LAST_TRAP = 719,
  WVI_CUDA_STREAM_NON_BLOCKING = 1,
  WVI_CUDA_HOST_ALLOC_PORTABLE = 1,

  WVI_CUDA_MAX_THREADS = 1,
  WVI_CUDA_MAX_GRID_X = 5,
  WVI_CUDA_SHARED_BYTES = 8,
  WVI_CUDA_WARP_SIZE = 10,
  WVI_CUDA_MULTIPROCESSORS = 16,
  WVI_CUDA_INTEGRATED = 18,
  WVI_CUDA_CAPABILITY_MAJOR = 75,
  WVI_CUDA_CAPABILITY_MINOR = 76
};

#endif
