/* Seeing what an evaluation will do. To see what it took, set WEAVE_DEBUG=profile. */
#ifndef WEAVE_INSPECT_H
#define WEAVE_INSPECT_H

#include <weave/types.h>

#include <stdio.h>

WV_BEGIN_DECLS

/* Writes the graph behind the arrays in Graphviz's DOT language, with a box around each kernel that wv_eval
 * would run for them now. It computes and compiles nothing. The picture is for people, and may change between
 * versions. */
wv_status wv_write_dot(wv_array *const *arrays, size_t count, FILE *out);

WV_END_DECLS

#endif
