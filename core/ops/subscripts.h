/* The subscripts of einsum. */
#ifndef WEAVE_OPS_SUBSCRIPTS_H
#define WEAVE_OPS_SUBSCRIPTS_H

#include "core/array.h"

#define WVI_MAX_TERMS 32

/* A label is a letter's character, or for an axis of "...", its distance from the last of them. */
#define WVI_LABEL_COUNT 128

typedef struct {
  int count;
  uint8_t at[WV_MAX_DIMS];
} wvi_labels;

/* Gives a label to each axis of `count` sound operands, from 1 to WVI_MAX_TERMS, and of the result. */
WVI_CHECKED wv_status wvi_read_subscripts(const char *text, wv_array *const *operands, size_t count,
                                          wvi_labels *out_operands, wvi_labels *out_result);

/* The place of a label in a list, or -1. */
static inline int wvi_find_label(const wvi_labels *labels, int label) {
  for (int i = 0; i < labels->count; i++)
    if (labels->at[i] == label) return i;
  return -1;
}

#endif
