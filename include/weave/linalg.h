/* Products of vectors, matrices and tensors.
 *
 * The result has the operands' promoted dtype. Integers wrap, bool gives an "or" of "and"s, complex operands
 * are not conjugated, and float16 and bfloat16 accumulate in float32. A sum over an empty axis is zero.
 *
 * On the CPU the same calls give the same bits on every run, whatever the number of threads. On a GPU, large
 * floating-point products go to rocBLAS or cuBLAS where that is installed, and their last bits are then up to
 * that library. With WEAVE_BLAS=off they too are the same on every run. Products with a vector always are. */
#ifndef WEAVE_LINALG_H
#define WEAVE_LINALG_H

#include <weave/types.h>

WV_BEGIN_DECLS

/* NumPy's a @ b: (..., m, k) and (..., k, n) give (..., m, n), and the leading axes broadcast. A vector is a
 * row on the left and a column on the right, and the result lacks that axis. A scalar is WV_ERR_SHAPE.
 * Transposed, sliced and broadcast views are read where they lie. */
wv_array *wv_matmul(wv_scope *s, wv_array *a, wv_array *b);

/* Sums over the last axis of both; the other axes of a, then those of b, remain. With a scalar, a * b. */
wv_array *wv_inner(wv_scope *s, wv_array *a, wv_array *b);

/* The matrix of a[i] * b[j], with both flattened. It fuses like any elementwise op. */
wv_array *wv_outer(wv_scope *s, wv_array *a, wv_array *b);

/* The dot products, and the cross products, of the vectors along an axis of each; the other axes broadcast.
 * wv_vecdot conjugates a. wv_cross needs vectors of 3 elements, and is not for bool. */
wv_array *wv_vecdot(wv_scope *s, wv_array *a, wv_array *b, int axis);
wv_array *wv_cross(wv_scope *s, wv_array *a, wv_array *b, int axis);

/* The Kronecker product: a with each element replaced by b times it. The one with fewer axes gets leading
 * ones. */
wv_array *wv_kron(wv_scope *s, wv_array *a, wv_array *b);

/* wv_sum along wv_diagonal. */
wv_array *wv_trace(wv_scope *s, wv_array *a, int64_t diagonal, int row_axis, int column_axis);

/* Sums over pairs of axes of equal size, a_axes.at[i] of a with b_axes.at[i] of b. The other axes of a, then
 * those of b, remain. */
wv_array *wv_tensordot(wv_scope *s, wv_array *a, wv_array *b, wv_dims a_axes, wv_dims b_axes);

/* Einstein summation in NumPy's syntax, over 1 to 32 operands: wv_einsum(s, "ij,jk->ik", WV_ARRAYS(a, b)).
 *
 * A letter names an axis, and "..." the axes that broadcast. A letter that repeats in an operand takes a
 * diagonal, and one that the result lacks is summed over. Without "->", the result has the axes of "...",
 * then the letters that occur once, in ASCII order. Axes of size 1 broadcast against others of the same
 * letter. Operands are multiplied in pairs, the pair with the smallest result first. */
wv_array *wv_einsum(wv_scope *s, const char *subscripts, wv_array *const *operands, size_t count);

WV_END_DECLS

#endif
