/* Elementwise ops, with NumPy's values and broadcasting. Integers wrap.
 *
 * Types promote as in the Python array API standard. Beyond it: an integer with a float gives that float,
 * float16 with bfloat16 gives float32, uint64 with a signed integer gives float64, and a complex type with
 * an integer or a 16-bit float stays as it is. Complex numbers are ordered by their real part, then by
 * their imaginary part. An op takes every dtype unless its comment says otherwise. */
#ifndef WEAVE_ELEMENTWISE_H
#define WEAVE_ELEMENTWISE_H

#include <weave/types.h>

WV_BEGIN_DECLS

/* The magnitude; real for a complex argument. */
wv_array *wv_abs(wv_scope *s, wv_array *a);

/* The same values, as Python's +a. */
wv_array *wv_positive(wv_scope *s, wv_array *a);

/* Not for bool. The sign of a complex number is z / |z|. */
wv_array *wv_negative(wv_scope *s, wv_array *a);
wv_array *wv_sign(wv_scope *s, wv_array *a);

/* bool gives int8. */
wv_array *wv_square(wv_scope *s, wv_array *a);
wv_array *wv_conjugate(wv_scope *s, wv_array *a);

/* Integers and bool give float32. */
wv_array *wv_sqrt(wv_scope *s, wv_array *a);
wv_array *wv_rsqrt(wv_scope *s, wv_array *a);
wv_array *wv_reciprocal(wv_scope *s, wv_array *a);
wv_array *wv_exp(wv_scope *s, wv_array *a);
wv_array *wv_expm1(wv_scope *s, wv_array *a);
wv_array *wv_log(wv_scope *s, wv_array *a);
wv_array *wv_log2(wv_scope *s, wv_array *a);
wv_array *wv_log10(wv_scope *s, wv_array *a);
wv_array *wv_log1p(wv_scope *s, wv_array *a);
wv_array *wv_sin(wv_scope *s, wv_array *a);
wv_array *wv_cos(wv_scope *s, wv_array *a);
wv_array *wv_tan(wv_scope *s, wv_array *a);
wv_array *wv_arcsin(wv_scope *s, wv_array *a);
wv_array *wv_arccos(wv_scope *s, wv_array *a);
wv_array *wv_arctan(wv_scope *s, wv_array *a);
wv_array *wv_sinh(wv_scope *s, wv_array *a);
wv_array *wv_cosh(wv_scope *s, wv_array *a);
wv_array *wv_tanh(wv_scope *s, wv_array *a);
wv_array *wv_arcsinh(wv_scope *s, wv_array *a);
wv_array *wv_arccosh(wv_scope *s, wv_array *a);
wv_array *wv_arctanh(wv_scope *s, wv_array *a);
wv_array *wv_sigmoid(wv_scope *s, wv_array *a);

/* Integers and bool give float32. Not for complex. erfc is 1 - erf, and stays accurate where that is tiny. */
wv_array *wv_erf(wv_scope *s, wv_array *a);
wv_array *wv_erfc(wv_scope *s, wv_array *a);

/* The inverse of erf, log |Gamma(a)| and the cube root. Types are as for wv_erf. */
wv_array *wv_erfinv(wv_scope *s, wv_array *a);
wv_array *wv_lgamma(wv_scope *s, wv_array *a);
wv_array *wv_cbrt(wv_scope *s, wv_array *a);

/* Integers stay as they are. Not for complex. */
wv_array *wv_floor(wv_scope *s, wv_array *a);
wv_array *wv_ceil(wv_scope *s, wv_array *a);
wv_array *wv_trunc(wv_scope *s, wv_array *a);

/* To the nearest whole number, ties to even. */
wv_array *wv_round(wv_scope *s, wv_array *a);

/* These give bool. */
wv_array *wv_isnan(wv_scope *s, wv_array *a);
wv_array *wv_isinf(wv_scope *s, wv_array *a);
wv_array *wv_isfinite(wv_scope *s, wv_array *a);
wv_array *wv_logical_not(wv_scope *s, wv_array *a);

/* Whether the sign is minus, as that of -0 is. A NaN that was computed or converted may have either sign. Not
 * for complex. */
wv_array *wv_signbit(wv_scope *s, wv_array *a);

/* For integers and bool. */
wv_array *wv_bitwise_invert(wv_scope *s, wv_array *a);

/* The parts of a complex number. A real array is its own real part, and its imaginary part is zero. */
wv_array *wv_real(wv_scope *s, wv_array *a);
wv_array *wv_imag(wv_scope *s, wv_array *a);

/* NaN becomes 0, and an infinity the dtype's largest finite value of that sign. */
wv_array *wv_nan_to_num(wv_scope *s, wv_array *a);

/* For two bools, add is "or", multiply is "and", and subtract is an error. */
wv_array *wv_add(wv_scope *s, wv_array *a, wv_array *b);
wv_array *wv_subtract(wv_scope *s, wv_array *a, wv_array *b);
wv_array *wv_multiply(wv_scope *s, wv_array *a, wv_array *b);

/* True division: integers and bool give float32. */
wv_array *wv_divide(wv_scope *s, wv_array *a, wv_array *b);

/* Both follow the divisor's sign. Integer division by zero gives 0. bool gives int8. Not for complex. */
wv_array *wv_floor_divide(wv_scope *s, wv_array *a, wv_array *b);
wv_array *wv_remainder(wv_scope *s, wv_array *a, wv_array *b);

/* An integer to a negative power is the true result truncated, and 0 for a base of 0. bool gives int8. */
wv_array *wv_power(wv_scope *s, wv_array *a, wv_array *b);

/* NaN propagates. */
wv_array *wv_maximum(wv_scope *s, wv_array *a, wv_array *b);
wv_array *wv_minimum(wv_scope *s, wv_array *a, wv_array *b);

/* Integers and bool give float32. Not for complex. */
wv_array *wv_arctan2(wv_scope *s, wv_array *a, wv_array *b);
wv_array *wv_logaddexp(wv_scope *s, wv_array *a, wv_array *b);

/* sqrt(a^2 + b^2) without overflow; |a| with the sign of b; and the value of the result's dtype that follows
 * a in the direction of b. Types are as for wv_arctan2. */
wv_array *wv_hypot(wv_scope *s, wv_array *a, wv_array *b);
wv_array *wv_copysign(wv_scope *s, wv_array *a, wv_array *b);
wv_array *wv_nextafter(wv_scope *s, wv_array *a, wv_array *b);

/* These give bool. */
wv_array *wv_equal(wv_scope *s, wv_array *a, wv_array *b);
wv_array *wv_not_equal(wv_scope *s, wv_array *a, wv_array *b);
wv_array *wv_less(wv_scope *s, wv_array *a, wv_array *b);
wv_array *wv_less_equal(wv_scope *s, wv_array *a, wv_array *b);
wv_array *wv_greater(wv_scope *s, wv_array *a, wv_array *b);
wv_array *wv_greater_equal(wv_scope *s, wv_array *a, wv_array *b);
wv_array *wv_logical_and(wv_scope *s, wv_array *a, wv_array *b);
wv_array *wv_logical_or(wv_scope *s, wv_array *a, wv_array *b);
wv_array *wv_logical_xor(wv_scope *s, wv_array *a, wv_array *b);

/* For integers and bool. */
wv_array *wv_bitwise_and(wv_scope *s, wv_array *a, wv_array *b);
wv_array *wv_bitwise_or(wv_scope *s, wv_array *a, wv_array *b);
wv_array *wv_bitwise_xor(wv_scope *s, wv_array *a, wv_array *b);

/* For integers; bool gives int8. A count that is negative or at least the width shifts every bit out. */
wv_array *wv_left_shift(wv_scope *s, wv_array *a, wv_array *b);
wv_array *wv_right_shift(wv_scope *s, wv_array *a, wv_array *b);

/* a where the condition is not zero, else b. */
wv_array *wv_where(wv_scope *s, wv_array *condition, wv_array *a, wv_array *b);

/* minimum(maximum(a, low), high). */
wv_array *wv_clip(wv_scope *s, wv_array *a, wv_array *low, wv_array *high);

/* |a - b| <= atol + rtol * |b|, or equal infinities. NumPy's defaults are 1e-5, 1e-8 and false. */
wv_array *wv_isclose(wv_scope *s, wv_array *a, wv_array *b, double rtol, double atol, bool equal_nan);

/* One bool: whether wv_isclose holds everywhere. */
wv_array *wv_allclose(wv_scope *s, wv_array *a, wv_array *b, double rtol, double atol, bool equal_nan);

/* One bool: whether the shapes and all the values are equal. */
wv_array *wv_array_equal(wv_scope *s, wv_array *a, wv_array *b, bool equal_nan);

WV_END_DECLS

#endif
