/* DLPack's header, with what is missing from one older than 1.0, such as Debian 12's. */
#ifndef WEAVE_INTEROP_DLPACK_H
#define WEAVE_INTEROP_DLPACK_H

#include <dlpack/dlpack.h>

enum { WVI_DLPACK_BOOL = 6, WVI_DLPACK_READ_ONLY = 1 };

#ifndef DLPACK_MAJOR_VERSION
/* The first three fields stay in place in every major version. */
struct DLManagedTensorVersioned {
  struct {
    uint32_t major, minor;
  } version;
  void *manager_ctx;
  void (*deleter)(struct DLManagedTensorVersioned *self);
  uint64_t flags;
  DLTensor dl_tensor;
};
#endif

#endif
