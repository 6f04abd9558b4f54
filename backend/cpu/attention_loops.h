/* Attention on the CPU, a block of rows at a time. See backend/routines/attention.h. */
#ifndef WEAVE_CPU_ATTENTION_LOOPS_H
#define WEAVE_CPU_ATTENTION_LOOPS_H

#include <stddef.h>

#include "backend/routines/attention.h"

/* A block meets so many keys at a time. Up to WVI_FEW_ROWS, reading the keys takes longer than the
 * arithmetic, and it meets more. */
#define WVI_BLOCK_ROWS 64
#define WVI_BLOCK_KEYS 96
#define WVI_FEW_ROWS 4

typedef struct {
  const wvi_attention *of;
  int64_t slab, first_row;
  size_t rows;
  int64_t first_key, end_key;
  void *room; /* wvi_attention_room elements of the compute dtype, aligned to 64 bytes */
  /* Forward: NULL, or if others have the rest of the keys, for each row its weighted sum of values, its
   * largest score and its sum of weights. Backward: the slab's gradients of keys and then of values, to add
   * to. They have the compute dtype. */
  void *partial;
} wvi_attention_block;

/* Five matrices of scores, and for rows and for keys, up to three of each width. */
static inline size_t wvi_attention_room(const wvi_attention *a) {
  return (size_t)WVI_BLOCK_ROWS * (5 * WVI_BLOCK_KEYS + 4) +
         (size_t)(a->width + a->value_width) * (3 * WVI_BLOCK_ROWS + WVI_BLOCK_KEYS);
}

/* By the compute dtype. A merge adds up `parts` partial results, which lie `apart` elements apart from the
 * block's on, and writes the output. */
typedef struct {
  void (*forward)(const wvi_attention_block *b);
  void (*merge_forward)(const wvi_attention_block *b, size_t parts, size_t apart);
  void (*backward)(const wvi_attention_block *b);
  void (*merge_backward)(const wvi_attention_block *b, size_t parts, size_t apart);
} wvi_attention_loops;

#endif
