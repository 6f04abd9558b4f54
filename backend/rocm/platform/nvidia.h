/* What the NVIDIA platform's runtime and compiler share. */
#ifndef WEAVE_ROCM_NVIDIA_H
#define WEAVE_ROCM_NVIDIA_H

#include "backend/rocm/platform/cuda_api.h"
#include "backend/rocm/platform/library.h"
#include "backend/rocm/platform/platform.h"

/* The major CUDA version that the driver supports; 0 until the driver is open. */
extern atomic_int wvi_cuda_major;

#endif
