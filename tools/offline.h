/* A device with no card behind it. It compiles each kernel with the real compiler, through the code that a
 * card uses, and launches nothing. */
#ifndef WEAVE_TOOLS_OFFLINE_H
#define WEAVE_TOOLS_OFFLINE_H

#include "backend/rocm/platform/platform.h"

typedef struct {
  const char *target;           /* "gfx90a", "gfx90a:xnack-", "sm_90" */
  const wvi_compiler *compiler; /* NULL for the vendor's */
  bool disk_cache;              /* whether to use it, as a card does */
  unsigned char fill;           /* every byte that is read from the device; but an int64 of 0 reads as 1 */
  /* Optional. Sees each new kernel, one at a time. A failure fails the evaluation. */
  wv_status (*on_kernel)(void *argument, const wvi_program *program, const wvi_code *code);
  void *argument;
} offline_options;

/* Registers a new device. Open scopes on it by its name. Fails if no compiler knows the target. */
WVI_CHECKED wv_status offline_open(const offline_options *options, wvi_gpu **out_gpu);

/* Writes <folder>/<number>_<name> twice: as source, and as a code object. Creates the folder. */
WVI_CHECKED wv_status offline_keep(const char *folder, int number, const wvi_program *program,
                                   const wvi_code *code, bool nvidia);

#endif
