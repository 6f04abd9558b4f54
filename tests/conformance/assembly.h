/* Twins of the ops of weave/assemble.h. Axes and starts are not negative. */
#ifndef WEAVE_TESTS_ASSEMBLY_H
#define WEAVE_TESTS_ASSEMBLY_H

#include "tests/conformance/twin.h"

twin *twin_concatenate(twin *const *parts, int count, int axis);
twin *twin_stack(twin *const *parts, int count, int axis);
twin *twin_slice_update(twin *a, twin *update, wv_dims start);
twin *twin_pad(twin *a, wv_dims before, wv_dims after, twin *value);
twin *twin_tile(twin *a, wv_dims counts);
twin *twin_repeat(twin *a, int64_t count, int axis);
twin *twin_roll(twin *a, int64_t shift, int axis);
twin *twin_triangle(bool lower, twin *a, int64_t diagonal);
twin *twin_diagonal(twin *a, int64_t diagonal, int row_axis, int column_axis);

#endif
