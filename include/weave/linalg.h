/* Products of vectors, matrices and tensors, and further down linear systems, factorisations and norms.
 *
 * A product has the operands' promoted dtype. Integers wrap, bool gives an "or" of "and"s, complex operands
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

/* Linear systems, factorisations and norms.
 *
 * A matrix is the last two axes of an array, and the axes before them are a batch. Fewer than two axes, or a
 * matrix that must be square and is not, is WV_ERR_SHAPE. Results have the input's dtype, or its real one
 * where they are always real; integers and bool give float32. float16 and bfloat16 are worked on in float32,
 * and integers of 32 bits or more in float64.
 *
 * A matrix that has no answer is found while computing. Reading that batch's results, or anything made from
 * them, then gives WV_ERR_VALUE. Where no such error is named, a NaN just spreads.
 *
 * wv_eig needs LAPACK, and so may a matrix beyond 8 by 8, unless a GPU has its vendor's library. Without, it
 * is WV_ERR_DEVICE. Last bits, and the signs of vectors, are up to those libraries. */

/* x such that a @ x is b, for a square a. As in NumPy, b is one vector if it has one axis, and otherwise
 * matrices whose batch broadcasts with a's. An exactly singular a is WV_ERR_VALUE. */
wv_array *wv_solve(wv_scope *s, wv_array *a, wv_array *b);

/* The same for the upper or the lower triangle of a. The rest is not read, nor is the diagonal if that is
 * taken for ones. */
wv_array *wv_solve_triangular(wv_scope *s, wv_array *a, wv_array *b, bool upper, bool unit_diagonal);

/* The shortest x that brings a @ x nearest to b: wv_pinv(a) @ b, with b as in wv_solve. */
wv_array *wv_lstsq(wv_scope *s, wv_array *a, wv_array *b, double rcond);

/* The inverse. An exactly singular matrix is WV_ERR_VALUE. */
wv_array *wv_inv(wv_scope *s, wv_array *a);

/* The pseudo-inverse. Singular values up to rcond times the largest count as zero. A negative rcond means the
 * longer side times the working dtype's epsilon. It fails where wv_svd does. */
wv_array *wv_pinv(wv_scope *s, wv_array *a, double rcond);

/* The int64 number of singular values that wv_pinv would keep. */
wv_array *wv_matrix_rank(wv_scope *s, wv_array *a, double rcond);

/* a @ a @ ..., or the identity for 0, or a power of the inverse. Integers stay so unless n is negative. */
wv_array *wv_matrix_power(wv_scope *s, wv_array *a, int64_t n);

/* A view with the last two axes swapped. */
wv_array *wv_matrix_transpose(wv_scope *s, wv_array *a);

/* The determinant. That of a matrix without rows is 1. */
wv_array *wv_det(wv_scope *s, wv_array *a);

/* The lower triangular l with a positive diagonal for which l @ l* is a, from a's lower triangle; or with
 * `upper`, l* from the upper one. Unless a is finite and positive definite, it is WV_ERR_VALUE. */
wv_array *wv_cholesky(wv_scope *s, wv_array *a, bool upper);

/* The functions below that return a status give several results. Any of their pointers may be NULL. On an
 * error, the others get error arrays. a is m by n, and k is the smaller of the two. */

/* The determinant as sign * exp(log_abs), which does not overflow. A singular matrix gives 0 and -inf. */
wv_status wv_slogdet(wv_scope *s, wv_array *a, wv_array **sign, wv_array **log_abs);

/* With partial pivoting: row i of l @ u is row rows[i] of a. `rows` is int64 (m), l is (m,k) with ones on its
 * diagonal, and u is (k,n). A singular matrix is no error. */
wv_status wv_lu(wv_scope *s, wv_array *a, wv_array **rows, wv_array **l, wv_array **u);

/* a = q @ r. q is (m,k) with orthonormal columns and r is (k,n) and upper triangular; if `complete`, they are
 * (m,m) and (m,n). */
wv_status wv_qr(wv_scope *s, wv_array *a, bool complete, wv_array **q, wv_array **r);

/* a = (u * values) @ vh, with k values, falling. u is (m,k) and vh is (k,n); if `complete`, they are square.
 * A NaN or an infinity is WV_ERR_VALUE, here and in all the eigenvalue problems. */
wv_status wv_svd(wv_scope *s, wv_array *a, bool complete, wv_array **u, wv_array **values, wv_array **vh);
wv_array *wv_svdvals(wv_scope *s, wv_array *a);

/* Of the Hermitian matrix that has a's lower triangle: the real eigenvalues, rising, and orthonormal
 * eigenvectors as columns. */
wv_status wv_eigh(wv_scope *s, wv_array *a, wv_array **values, wv_array **vectors);
wv_array *wv_eigvalsh(wv_scope *s, wv_array *a);

/* Of any square matrix: the eigenvalues in no particular order, and right eigenvectors of length 1 as
 * columns. Both are always complex. A GPU leaves this to the host. */
wv_status wv_eig(wv_scope *s, wv_array *a, wv_array **values, wv_array **vectors);
wv_array *wv_eigvals(wv_scope *s, wv_array *a);

/* sum(|a|^order)^(1/order) over some axes, without overflow on the way. Order 2 is the length, 0 counts the
 * elements that are not zero, and INFINITY and -INFINITY give the largest and the smallest |a|. Axes and
 * keepdims are as for wv_sum. */
wv_array *wv_vector_norm(wv_scope *s, wv_array *a, double order, wv_dims axes, bool keepdims);

/* The comments give NumPy's `ord`. */
typedef enum {
  WV_NORM_FROBENIUS, /* "fro": the length of all the elements */
  WV_NORM_NUCLEAR,   /* "nuc": the sum of the singular values */
  WV_NORM_1,         /* the largest sum of |a| down a column */
  WV_NORM_2,         /* the largest singular value */
  WV_NORM_INF,       /* the largest sum of |a| along a row */
  WV_NORM_MINUS_1,   /* the smallest of each of those three; WV_ERR_SHAPE if there is none */
  WV_NORM_MINUS_2,
  WV_NORM_MINUS_INF
} wv_norm;

/* A norm of each matrix. keepdims leaves its two axes in the result, with size 1. */
wv_array *wv_matrix_norm(wv_scope *s, wv_array *a, wv_norm norm, bool keepdims);

WV_END_DECLS

#endif
