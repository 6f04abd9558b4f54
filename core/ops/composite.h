/* An op that is a formula of many nodes, as one node.
 *
 * On small arrays, making and walking those nodes takes longer than the arithmetic, and every layer of a
 * model asks for the same ones. So a scope builds the formula once for each set of shapes, on placeholders.
 * That is a *body*. Each call is then a WVI_NODE_COMPOSITE, with the arguments and the body as its inputs.
 * The planner expands it, and so fuses as if the formula had been written out. A gradient does write it out.
 */
#ifndef WEAVE_OPS_COMPOSITE_H
#define WEAVE_OPS_COMPOSITE_H

#include "core/ops/ops.h"

#define WVI_MAX_ARGUMENTS 3

/* What a formula depends on besides its arrays' shapes and dtypes. */
typedef struct {
  double number;
  int64_t choice;
} wvi_options;

/* Its arrays are sound. It uses no others, keeps none, and calls no composite op. */
typedef wv_array *wvi_builder(wvi_call call, wv_array *const *arrays, wvi_options options);

/* The formula of these arrays. `size` is that of the largest array that it makes. A large one is written out,
 * so that its gradient can use what it has computed. */
wv_array *wvi_composite(wvi_call call, wvi_builder *formula, wvi_options options, int64_t size,
                        wv_array *const *arrays, size_t count);

/* A composite node's formula, written out on other arrays of the same shapes. */
wv_array *wvi_write_out(wvi_call call, const wv_array *composite, wv_array *const *arrays);

#endif
