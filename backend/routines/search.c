#include "backend/routines/search.h"

/* A tree saves each value about as much time as it takes to make NODES_PER_VALUE of its leaves' keys. Fewer
 * than MIN_VALUES do not repay a second pass or launch. */
enum { NODES_PER_VALUE = 16, MIN_VALUES = 1024 };

wvi_search_tree wvi_search_tree_for(const wvi_routine_call *call, int node_bytes) {
  const wvi_tensor *sorted = &call->inputs[0], *values = &call->inputs[1];
  const int64_t length = sorted->shape[1], count = values->shape[0] * values->shape[1];
  const int key_bytes = wvi_dtypes[sorted->dtype].size == 8 ? 8 : 4;
  wvi_search_tree tree = {.shift = __builtin_ctz((unsigned)(node_bytes / key_bytes))};
  const bool repays = !wvi_is_complex(sorted->dtype) && count >= MIN_VALUES &&
                      count / sorted->shape[0] >= (length >> tree.shift) / NODES_PER_VALUE;
  while (repays && length >> tree.levels * tree.shift >> tree.shift)
    tree.keys += wvi_search_level_keys(length, ++tree.levels, tree.shift);
  tree.leaf_step = INT64_C(1) << (tree.levels ? tree.shift - 1 : 63 - __builtin_clzll((uint64_t)length));
  tree.bytes = (size_t)(sorted->shape[0] * tree.keys * key_bytes);
  return tree;
}
