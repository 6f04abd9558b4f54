/* Ops that keep a value, and tell a transform what to do with it. To the planner each is a move, which takes
 * no kernel. */
#ifndef WEAVE_TRANSFORMS_CUSTOM_H
#define WEAVE_TRANSFORMS_CUSTOM_H

#include "core/transforms/rules.h"

/* A new move of `value`, with a caller's list as its other inputs. */
wv_array *wvi_annotate(wvi_call call, wv_array *value, wv_array *const *inputs, size_t count);

/* Makes a node that is the batch of one with a user's gradient rule apply that rule to each example. */
wv_array *wvi_batch_user_vjp(const wvi_batching *b, wv_array *made);

#endif
