/* Where rocBLAS and its kernels are installed. It ends the process if it finds no kernels for a card, so they
 * are looked for before it is loaded. */
#ifndef WEAVE_ROCM_ROCBLAS_FILES_H
#define WEAVE_ROCM_ROCBLAS_FILES_H

#include "backend/rocm/platform/library.h"

/* The library that goes with a HIP runtime, from that one's folder and major version. */
WVI_CHECKED wv_status wvi_rocblas_locate(const char *runtime_folder, int hip_major, char out_path[PATH_MAX]);

/* Whether the library at this path will find kernels for a target such as "gfx90a:xnack-". ROCm 5.2's cannot
 * load them lazily. */
WVI_CHECKED wv_status wvi_rocblas_check_kernels(const char *library, const char *target, bool loads_lazily);

#endif
