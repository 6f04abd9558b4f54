/* What the AMD platform's runtime and compiler share. */
#ifndef WEAVE_ROCM_AMD_H
#define WEAVE_ROCM_AMD_H

#include <pthread.h>

#include "backend/rocm/platform/hip_api.h"
#include "backend/rocm/platform/library.h"
#include "backend/rocm/platform/platform.h"

/* Loads wvi_hip_library, without starting the runtime. */
WVI_CHECKED wv_status wvi_hip_load(void);

/* Loads the comgr that this hipRTC will ask for, as wvi_comgr_library. A hipRTC that names none needs none.
 */
WVI_CHECKED wv_status wvi_comgr_load(const wvi_library *hiprtc);

/* Without comgr, the first is false and the second accepts any target. */
bool wvi_comgr_is_before(size_t major, size_t minor);
WVI_CHECKED wv_status wvi_comgr_check_target(const char *target);

/* Held by whatever may run the process's own LLVM: hipRTC, and the runtime while it builds its own copy
 * kernels for a card's first stream. In ROCm 5.2 nothing else keeps the two apart, and two threads in hipRTC
 * crash it. Later versions take turns under a lock of their own, so nothing is lost. */
extern pthread_mutex_t wvi_comgr_lock;

#endif
