/* What the AMD platform's runtime and compiler share. */
#ifndef WEAVE_ROCM_AMD_H
#define WEAVE_ROCM_AMD_H

#include <pthread.h>

#include "backend/rocm/platform/hip_api.h"
#include "backend/rocm/platform/library.h"
#include "backend/rocm/platform/platform.h"

/* Loads wvi_hip_library, without starting the runtime. */
WVI_CHECKED wv_status wvi_hip_load(void);

/* Held by whatever may run the process's own LLVM: hipRTC, and the runtime while it builds its own copy
 * kernels for a card's first stream. In ROCm 5.2 nothing else keeps the two apart, and two threads in hipRTC
 * crash it. Later versions take turns under a lock of their own, so nothing is lost. */
extern pthread_mutex_t wvi_comgr_lock;

#endif
