/* What kernels are written and launched for. */
#ifndef WEAVE_ROCM_CARD_H
#define WEAVE_ROCM_CARD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define WVI_AMD_UNIT_LANES 64

typedef struct {
  char model[256];  /* the product's name */
  char target[256]; /* "gfx90a:sramecc+:xnack-", "sm_90" */
  bool nvidia;
  bool integrated;     /* whether its memory is the host's */
  int wave_size;       /* 32 or 64 */
  int compute_units;   /* multiprocessors, each of which runs whole blocks; on RDNA, pairs of AMD's units */
  int unit_lanes;      /* the float32 lanes of each */
  int max_threads;     /* in a block; 256 at least */
  int shared_bytes;    /* LDS of a block; 32 KB at least */
  uint32_t max_blocks; /* in a one-dimensional grid */
  size_t memory_bytes;
} wvi_card;

#endif
