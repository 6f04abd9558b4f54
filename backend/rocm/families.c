#include "backend/rocm/families.h"

#include <fnmatch.h>

const wvi_family_info wvi_families[WVI_FAMILY_COUNT] = {
#define FAMILY(NAME, label, need, glob) {label, WVI_NEEDS_##need, glob},
#include "backend/rocm/families.def"
#undef FAMILY
};

wv_status wvi_family_of(const char *kernel_name, wvi_kernel_family *out_family) {
  for (*out_family = 0; *out_family < WVI_FAMILY_COUNT; ++*out_family)
    if (fnmatch(wvi_families[*out_family].glob, kernel_name, 0) == 0) return WV_OK;
  return WVI_FAIL(WV_ERR_DEVICE, "the kernel %s has no row in families.def", kernel_name);
}
