/* Random graphs. On integers every result is exact. On floats, which bring casts, roundings and
 * multiply-adds for the planner to place, each carries a bound on its error. */
#ifndef WEAVE_TESTS_RANDOM_GRAPH_H
#define WEAVE_TESTS_RANDOM_GRAPH_H

#include "tests/conformance/twin.h"

#define MAX_NODES 96

/* The nodes that later ones may read. */
typedef struct {
  twin *nodes[MAX_NODES];
  int count;
  int64_t most_elements; /* of a node */
} graph;

/* A new input, in any layout, or a constant or a range. A graph keeps to the kind of its first. */
twin *random_source(wv_dims shape, bool floats);
wv_dims random_shape(int64_t most_elements);

/* A node of the graph, more often a recent one. */
twin *random_node(const graph *g);

/* Some axes of a, or one. */
wv_dims random_axes(const twin *a, bool several);

twin *random_view(const graph *g, twin *a);

/* The bytes of integers as other integers. */
twin *reinterpreted(twin *a);

/* The elements of b, cut or repeated to this shape. */
twin *fitted(twin *b, wv_dims shape);

/* Adds an op on earlier nodes. */
void grow(graph *g);

/* An elementwise op on a and other nodes, with the shape and dtype of a. */
twin *random_update(graph *g, twin *a);

#endif
