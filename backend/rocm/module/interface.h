/* The C interface of the optional module, which wraps rocPRIM, or CUB on the NVIDIA platform. It is private:
 * the library loads only a module whose `build` is the one that it expects. */
#ifndef WEAVE_MODULE_INTERFACE_H
#define WEAVE_MODULE_INTERFACE_H

#include <stddef.h>
#include <stdint.h>

/* Less makes rocPRIM's scan give wrong sums, and no error. */
#define WVI_MODULE_ALIGNMENT 256

/* A stable sort of dense rows of unsigned keys, fewer than 2^31 in all. They start on side 0, and both sides
 * are overwritten. */
typedef struct {
  void *keys[2];
  void *values[2]; /* of 32 bits, or NULL */
  int rows, length;
  int key_bytes; /* 4 or 8 */
  int key_bits;  /* every key is below 2^key_bits */
  int side;      /* set to where they end */
} wvi_module_sort_job;

typedef enum { WVI_MODULE_SUM, WVI_MODULE_PRODUCT, WVI_MODULE_MAX, WVI_MODULE_MIN } wvi_module_operator;

/* A scan of integers, in 64 bits. */
typedef struct {
  const void *from;
  void *to;
  int64_t from_stride, to_stride; /* in elements */
  int count;
  int from_bytes, to_bytes;
  uint64_t sign; /* the top bit of a signed element, else 0 */
  wvi_module_operator op;
  int exclusive;
  uint64_t first; /* the first result of an exclusive scan */
} wvi_module_scan_job;

/* Queues a job on a stream of the current device, and returns the runtime's error code. With NULL for
 * `scratch`, it only says how many bytes it needs there. */
typedef int wvi_module_function(void *job, void *scratch, size_t *scratch_bytes, void *stream);

/* The module exports one of these, as weave_module. */
typedef struct wvi_module {
  const char *build; /* Weave's version, the runtime's major version and the targets */
  wvi_module_function *sort, *scan;
  const char *(*describe)(int error);
} wvi_module;

#endif
