/* A thread's floating-point environment: its rounding mode, traps and flags, and whether it flushes subnormal
 * numbers to zero. Weave computes in the default one, whatever its caller has set, and leaves the caller's as
 * it was. Activities, worker threads and wvi_scalar_cast see to that. Any other function that rounds,
 * converts or compares a floating-point number starts with WVI_DEFAULT_FLOATS, and so does one that enters a
 * GPU's runtime. */
#ifndef WEAVE_BASE_FLOAT_ENVIRONMENT_H
#define WEAVE_BASE_FLOAT_ENVIRONMENT_H

#include <fenv.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
#if defined(__x86_64__)
  uint32_t sse;
  uint16_t x87_control, x87_status;
#elif defined(__aarch64__)
  uint64_t control, status;
#else
  fenv_t all;
#endif
  bool saved, was_default;
} wvi_float_environment;

/* Rounding to nearest, subnormal numbers kept, no traps. Nested in another such call, it costs next to
 * nothing. */
void wvi_use_default_floats(wvi_float_environment *out_before);

/* For a call of a user's function, which may change the environment and call the library again. */
void wvi_save_floats(wvi_float_environment *out_before);

/* Undoes either. Flags that have been raised since are dropped. */
void wvi_restore_floats(const wvi_float_environment *before);

/* The default environment from here to the end of the block. */
#define WVI_DEFAULT_FLOATS                                                                                   \
  __attribute__((cleanup(wvi_restore_floats))) wvi_float_environment callers_floats;                         \
  wvi_use_default_floats(&callers_floats)

#endif
