/* Native code as a flat image, which runs at any address. It is what the disk cache keeps.
 *
 * Weave links and maps the code itself. So the compiler runs no linker and writes no temporary file, the
 * dynamic loader's lock is never taken, and the cache may be on a file system that is mounted noexec. */
#ifndef WEAVE_CPU_NATIVE_IMAGE_H
#define WEAVE_CPU_NATIVE_IMAGE_H

#include "backend/codegen/cache.h"
#include "backend/cpu/view.h"
#include "base/error.h"

/* Changes whenever an older image would be misread. */
#define WVI_IMAGE_FORMAT "image 2"

/* Links a function of an x86-64 ELF object with all that it refers to. The object may be any bytes. */
WVI_CHECKED wv_status wvi_link_image(const wvi_code *object, const char *function, wvi_code *out_image);

/* Copies an image to memory that is executable and no longer writable, where it stays for good. */
WVI_CHECKED wv_status wvi_load_image(const wvi_code *image, wvi_native_function **out_function);

#endif
