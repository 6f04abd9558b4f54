/* What an op whose shape depends on values leaves behind, so that wv_vmap can refuse it. */
#ifndef WEAVE_OPS_RAGGED_H
#define WEAVE_OPS_RAGGED_H

#include "core/ops/ops.h"

/* The values of a, whose shape was chosen by reading `size`. It takes no kernel. */
wv_array *wvi_sized_by(wvi_call call, wv_array *a, wv_array *size);

/* For a size that has turned out to be 0. Many ops leave an empty operand out of the graph, so this sets
 * `has_emptied` on every array that the size came from. */
WVI_CHECKED wv_status wvi_note_emptied(wv_array *size);

#endif
