/* A custom kernel: a user's kernel, on a GPU alone. include/weave/custom.h says what its source can use.
 *
 * The inputs are the parameters that are input arrays, in order. */
#ifndef WEAVE_ROUTINES_CUSTOM_KERNEL_H
#define WEAVE_ROUTINES_CUSTOM_KERNEL_H

#include "backend/kernel/dtype.h"
#include "backend/routine.h"

#define WVI_MAX_PARAMETERS (WVI_MAX_ROUTINE_INPUTS - 1)

typedef enum { WVI_INPUT_ARRAY, WVI_INPUT_SCALAR, WVI_OUTPUT_ARRAY } wvi_parameter_role;

typedef struct {
  uint8_t role; /* wvi_parameter_role */
  uint8_t dtype, rank;
} wvi_parameter;

/* With the text, this decides the source. It has no padding. */
typedef struct {
  uint16_t threads;
  uint8_t strided;
  uint8_t wide; /* set by the backend */
  uint8_t count;
  wvi_parameter parameters[WVI_MAX_PARAMETERS];
} wvi_signature;

typedef struct {
  wvi_params base;
  wvi_signature signature;
  int64_t blocks;
  bool zeroed; /* the outputs start as zeros */
  /* Strings one after another, each with its NUL: the name, the header, the source, and the parameters'
   * names. */
  const char *text;
  size_t text_bytes;
  wvi_scalar values[]; /* of the parameters that are scalars */
} wvi_custom_params;

/* The parameters must come to at most this, which with the grid's size is what a launch can take. */
#define WVI_MAX_PARAMETER_BYTES 1016

static inline size_t wvi_parameter_bytes(const wvi_parameter *p) {
  return p->role == WVI_INPUT_SCALAR ? wvi_dtypes[p->dtype].size : 16 + 16 * (size_t)(p->rank ? p->rank : 1);
}

extern const wvi_primitive wvi_custom_kernel_primitive;
wvi_routine_function wvi_gpu_custom_kernel;

#endif
