/* Compiles only if hip_api.h agrees with the installed HIP and comgr headers. */
#define __HIP_PLATFORM_AMD__
#include <hip/hip_runtime_api.h>
#include <hip/hiprtc.h>
#if __has_include(<amd_comgr/amd_comgr.h>)
#include <amd_comgr/amd_comgr.h>
#else
#include <amd_comgr.h>
#endif

#include "backend/rocm/platform/hip_api.h"
#include "declarations.h"

SAME_VALUE(sizeof(wvi_comgr_action), sizeof(amd_comgr_action_info_t));
_Static_assert(_Generic((amd_comgr_action_info_t){0}.handle, uint64_t : 1, default : 0), "an integer handle");
#define wvi_comgr_action amd_comgr_action_info_t
#if HIP_VERSION_MAJOR >= 7
#define wvi_hiprtc_strings const char *const *
#endif

WVI_HIP_FUNCTIONS(SAME_FUNCTION)
WVI_HIPRTC_FUNCTIONS(SAME_FUNCTION)
WVI_COMGR_FUNCTIONS(SAME_FUNCTION)

SAME_VALUE(0, hipSuccess);
SAME_VALUE(0, HIPRTC_SUCCESS);
SAME_VALUE(0, AMD_COMGR_STATUS_SUCCESS);
SAME_VALUE(WVI_HIP_ERROR_OUT_OF_MEMORY, hipErrorOutOfMemory);
SAME_VALUE(WVI_HIP_ERROR_DEINITIALIZED, hipErrorDeinitialized);
SAME_VALUE(WVI_HIP_ERROR_NO_DEVICE, hipErrorNoDevice);
SAME_VALUE(WVI_HIP_ERROR_BAD_ECC, hipErrorECCNotCorrectable);
SAME_VALUE(WVI_HIP_ERROR_ILLEGAL_ADDRESS, hipErrorIllegalAddress);
SAME_VALUE(WVI_HIP_ERROR_LAUNCH_TIMEOUT, hipErrorLaunchTimeOut);
SAME_VALUE(WVI_HIP_ERROR_ASSERT, hipErrorAssert);
SAME_VALUE(WVI_HIP_ERROR_LAUNCH_FAILURE, hipErrorLaunchFailure);
SAME_VALUE(WVI_HIP_STREAM_NON_BLOCKING, hipStreamNonBlocking);
SAME_VALUE(WVI_HIP_HOST_MALLOC_PORTABLE, hipHostMallocPortable);
SAME_VALUE(WVI_HIP_HOST_TO_DEVICE, hipMemcpyHostToDevice);
SAME_VALUE(WVI_HIP_DEVICE_TO_HOST, hipMemcpyDeviceToHost);
SAME_VALUE(WVI_HIP_INTEGRATED, hipDeviceAttributeIntegrated);
SAME_VALUE(WVI_HIP_MAX_GRID_X, hipDeviceAttributeMaxGridDimX);
SAME_VALUE(WVI_HIP_MAX_THREADS, hipDeviceAttributeMaxThreadsPerBlock);
SAME_VALUE(WVI_HIP_MULTIPROCESSORS, hipDeviceAttributeMultiprocessorCount);
SAME_VALUE(WVI_HIP_SHARED_BYTES, hipDeviceAttributeMaxSharedMemoryPerBlock);
SAME_VALUE(WVI_HIP_WARP_SIZE, hipDeviceAttributeWarpSize);
SAME_VALUE(WVI_HIP_ARGUMENT_BUFFER, HIP_LAUNCH_PARAM_BUFFER_POINTER);
SAME_VALUE(WVI_HIP_ARGUMENT_SIZE, HIP_LAUNCH_PARAM_BUFFER_SIZE);
SAME_VALUE(WVI_HIP_ARGUMENT_END, HIP_LAUNCH_PARAM_END);

SAME_VALUE(0, offsetof(hipDeviceProp_t, name));
SAME_VALUE(WVI_HIP_TEXT_BYTES, sizeof(hipDeviceProp_t){0}.name);
SAME_VALUE(WVI_HIP_TEXT_BYTES, sizeof(hipDeviceProp_t){0}.gcnArchName);
SAME_VALUE(sizeof(size_t), sizeof(hipDeviceProp_t){0}.totalGlobalMem);
_Static_assert(sizeof(hipDeviceProp_t) <= WVI_HIP_PROPERTIES_ROOM, "room for the properties");
#if HIP_VERSION_MAJOR >= 6
SAME_VALUE(sizeof(wvi_hip_node), sizeof(hipKernelNodeParams));
SAME_VALUE(offsetof(wvi_hip_node, block), offsetof(hipKernelNodeParams, blockDim));
SAME_VALUE(offsetof(wvi_hip_node, function), offsetof(hipKernelNodeParams, func));
SAME_VALUE(offsetof(wvi_hip_node, grid), offsetof(hipKernelNodeParams, gridDim));
SAME_VALUE(offsetof(wvi_hip_node, parameters), offsetof(hipKernelNodeParams, kernelParams));
#define wvi_hip_node hipKernelNodeParams
WVI_HIP6_FUNCTIONS(SAME_FUNCTION)
SAME_VALUE(WVI_HIP6_MEMORY_AT, offsetof(hipDeviceProp_t, totalGlobalMem));
SAME_VALUE(WVI_HIP6_TARGET_AT, offsetof(hipDeviceProp_t, gcnArchName));
#else
SAME_VALUE(WVI_HIP5_MEMORY_AT, offsetof(hipDeviceProp_t, totalGlobalMem));
SAME_VALUE(WVI_HIP5_TARGET_AT, offsetof(hipDeviceProp_t, gcnArchName));
#endif
