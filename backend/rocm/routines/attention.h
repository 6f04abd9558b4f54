/* Attention on a GPU. See device/attention.inc. */
#ifndef WEAVE_ROCM_ATTENTION_H
#define WEAVE_ROCM_ATTENTION_H

#include "backend/rocm/card.h"
#include "backend/routines/attention.h"

/* What a kernel makes. The last three are gradients. */
enum { WVI_MAKES_RESULT = 1, WVI_MAKES_QUERIES = 2, WVI_MAKES_KEYS = 4, WVI_MAKES_VALUES = 8 };

/* All that a kernel's source depends on, beside the card. The number of keys is not among it, so a growing
 * cache compiles nothing new. */
typedef struct {
  uint16_t columns; /* of a result, that a block sums */
  uint8_t makes;
  uint8_t dtype, key_dtype;
  uint8_t mask; /* one more than its dtype, or 0 */
  char units;   /* UNITS of device/matrix_units.inc, or 0 */
  uint8_t own_tile, others;
  bool holds, wide;
  bool is_full; /* with matrix units: no line is shorter than `columns` */
  uint8_t resident_blocks, waves, stages;
  bool splits; /* blocks share a tile of keys; in the forward pass, whose keys grow, that is no part of the
                  source */
} wvi_attention_variant;

typedef struct {
  wvi_attention_variant variant;
  int64_t pieces[6], part_lines, blocks; /* for the last two axes of the batch */
} wvi_attention_launch;

static inline bool wvi_owns_keys(const wvi_attention_variant *v) { return v->makes >= WVI_MAKES_KEYS; }

/* A pure function of the call and the card. It gives up to three launches, and returns their number. */
int wvi_choose_attention(const wvi_attention *a, const wvi_card *card, wvi_attention_launch *out);

#endif
