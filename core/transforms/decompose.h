/* A reduction, a scan or a scatter by a user's operator has no rule of its own. It is differentiated by way
 * of its decomposition: the same values from a tree of the operator's elementwise ops, with work in
 * proportion to the elements and a depth of their logarithm. A composite's decomposition is its formula, and
 * so is that of attention's gradient. */
#ifndef WEAVE_TRANSFORMS_DECOMPOSE_H
#define WEAVE_TRANSFORMS_DECOMPOSE_H

#include "core/transforms/rules.h"

/* The parts of the state of a node that is decomposed; 0 for any other node. */
int wvi_decomposed_parts(const wv_array *node);

/* The node's result from these inputs, in any shape of the right size. */
wv_array *wvi_decompose(wvi_call call, const wv_array *node, wv_array *const *in);

/* The same in the node's shape, on new arrays with the values of its inputs. `wrt` gets those that have a bit
 * in `varying`. */
wv_array *wvi_decompose_on_copies(const wvi_pullback *p, uint32_t varying, wv_array **wrt);

wv_array *wvi_decompose_scan(wvi_call call, const wvi_params *base, wv_array *const *in, int part);
wv_array *wvi_decompose_scatter(wvi_call call, const wvi_params *base, wv_array *const *in, int part);

#endif
