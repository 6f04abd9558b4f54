/* A search: for each value, how many elements of a sorted row come before it, in the order of sort_key.inc.
 *
 * The inputs are two matrices of one dtype: the sorted rows, which are not empty, and a row of values for
 * each. One sorted row serves all the values. The output is int64, in the shape of the values.
 *
 * A binary search misses the cache at almost every step. So for many values, a tree of keys is built first,
 * whose nodes are as large as what one miss brings in. With F keys in a node, level l has the key of every
 * F^l-th element, and the row itself is level 0. Counting the smaller keys in a node gives the node to visit
 * on the level below. Each level is filled up with the largest key, to whole nodes and by one key at least,
 * and the levels lie one after another from the top. */
#ifndef WEAVE_ROUTINES_SEARCH_H
#define WEAVE_ROUTINES_SEARCH_H

#include "backend/routines/sort.h"

typedef struct {
  wvi_params base;
  bool right; /* equal elements come before the value too */
} wvi_search_params;

typedef struct {
  int levels;        /* above the row; 0 if there is no tree */
  int shift;         /* F is 2 to this power */
  int64_t keys;      /* in the tree of one row */
  int64_t leaf_step; /* the first step of the binary search that is left to do in the row */
  size_t bytes;      /* of the trees of all the rows */
} wvi_search_tree;

/* The tree that repays its making. A key has 8 bytes if an element has, and else 4. Complex numbers get no
 * tree. */
wvi_search_tree wvi_search_tree_for(const wvi_routine_call *call, int node_bytes);

/* With its filling. */
static inline int64_t wvi_search_level_keys(int64_t length, int level, int shift) {
  return ((length >> level * shift >> shift) + 1) << shift;
}

extern const wvi_primitive wvi_search_primitive;
wvi_routine_function wvi_cpu_search, wvi_gpu_search;

#endif
