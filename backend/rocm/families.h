/* The rows of families.def. */
#ifndef WEAVE_ROCM_FAMILIES_H
#define WEAVE_ROCM_FAMILIES_H

#include "base/error.h"

typedef enum {
#define FAMILY(NAME, ...) WVI_FAMILY_##NAME,
#include "backend/rocm/families.def"
#undef FAMILY
  WVI_FAMILY_COUNT
} wvi_kernel_family;

typedef enum {
  WVI_NEEDS_NOTHING,
  WVI_NEEDS_MATRIX_UNITS,
  WVI_NEEDS_MODULE,
  WVI_NEEDS_BLAS,
  WVI_NEEDS_FFT,
  WVI_NEEDS_SOLVER
} wvi_family_need;

typedef struct {
  const char *label;
  wvi_family_need need;
  const char *glob;
} wvi_family_info;

extern const wvi_family_info wvi_families[WVI_FAMILY_COUNT];

WVI_CHECKED wv_status wvi_family_of(const char *kernel_name, wvi_kernel_family *out_family);

#endif
