/* Formulas in the scope s. NumPy's form of each kernel is in numpy_kernels.py. */
#ifndef WEAVE_BENCH_CLASSIC_NOTATION_H
#define WEAVE_BENCH_CLASSIC_NOTATION_H

#include <weave/short.h>

#define ADD(a, b) wv_add(s, a, b)
#define SUB(a, b) wv_subtract(s, a, b)
#define MUL(a, b) wv_multiply(s, a, b)
#define DIV(a, b) wv_divide(s, a, b)
#define DOT(a, b) wv_matmul(s, a, b)
#define SUM(a) wv_sum(s, a, WV_ALL_AXES, false)
#define TRANSPOSE(a) wv_swapaxes(s, a, 0, 1)

/* a[key], and a[key] = value. */
#define AT(a, ...) wv_index(s, a, __VA_ARGS__)
#define SET(a, value, ...) ((a) = wv_index_update(s, a, value, __VA_ARGS__))

/* a[key] = op(a[key], value), as in a[key] += value. */
#define CHANGE(a, op, value, ...) SET(a, op(AT(a, __VA_ARGS__), value), __VA_ARGS__)

#endif
