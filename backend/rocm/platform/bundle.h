/* The device code that is compiled into one of AMD's libraries. */
#ifndef WEAVE_ROCM_BUNDLE_H
#define WEAVE_ROCM_BUNDLE_H

#include "backend/rocm/platform/platform.h"

/* Fails if loading that file would make the runtime abort, as HIP 5 does on a library whose code lacks any of
 * the machine's cards. */
WVI_CHECKED wv_status wvi_check_bundled_code(const wvi_gpu *gpu, const char *path);

#endif
