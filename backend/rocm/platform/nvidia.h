/* What the NVIDIA platform's runtime and compiler share. */
#ifndef WEAVE_ROCM_NVIDIA_H
#define WEAVE_ROCM_NVIDIA_H

#include "backend/rocm/platform/cuda_api.h"
#include "backend/rocm/platform/library.h"
#include "backend/rocm/platform/platform.h"

/* The major CUDA version that the driver supports; 0 until the driver is open. */
extern atomic_int wvi_cuda_major;

/* Opens a library of the toolkit: one that the program has loaded, whose name starts with `prefix`, or else
 * one that the driver can run, best of all from NVRTC's toolkit. `names` has those of CUDA 13, 12 and 11,
 * then NULL. */
wv_status wvi_toolkit_library_open(wvi_library *library, const char *what, const char *prefix,
                                   const char *const *names);

#endif
