#include "backend/rocm/platform/bundle.h"

#include <ctype.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backend/registry.h"

/* A bundle of code objects names each one's target: "hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-". */
static bool has_code_for(const char *bytes, size_t size, const char *target) {
  char name[96] = "";
  wvi_append(name, sizeof name, "hipv4-amdgcn-amd-amdhsa--%.*s", (int)strcspn(target, ":"), target);
  const size_t length = strlen(name), feature_length = strlen(":xnack-");
  const char *end = bytes + size;
  for (const char *at = bytes; (at = memmem(at, (size_t)(end - at), name, length));) {
    at += length;
    if ((size_t)(end - at) < feature_length) break;
    if (*at == ':' ? memmem(target, strlen(target), at, feature_length) != NULL
                   : !isalnum((unsigned char)*at))
      return true;
  }
  return false;
}

wv_status wvi_check_bundled_code(const wvi_gpu *gpu, const char *path) {
  if (strncmp(gpu->platform->version, "HIP 5.", strlen("HIP 5.")) != 0) return WV_OK;
  const int file = open(path, O_RDONLY | O_CLOEXEC);
  struct stat about = {0};
  void *bytes = MAP_FAILED;
  if (file >= 0 && fstat(file, &about) == 0)
    bytes = mmap(NULL, (size_t)about.st_size, PROT_READ, MAP_PRIVATE, file, 0);
  if (file >= 0) (void)close(file);
  if (bytes == MAP_FAILED) return WVI_FAIL(WV_ERR_DEVICE, "cannot read %s", path);
  wv_status status = WV_OK;
  for (int ordinal = 0; status == WV_OK; ordinal++) {
    char name[32] = "";
    wvi_append(name, sizeof name, "rocm:%d", ordinal);
    wvi_device *device;
    if (wvi_device_find(name, &device) != WV_OK) break;
    const char *target = wvi_gpu_of(device)->card.target;
    if (!has_code_for(bytes, (size_t)about.st_size, target))
      status =
          WVI_FAIL(WV_ERR_DEVICE, "%s has no code for %s, and HIP 5 needs it for %s", path, target, name);
  }
  (void)munmap(bytes, (size_t)about.st_size);
  return status;
}
