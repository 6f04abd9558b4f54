/* Operators as a user would define them. None of them traces to built-in folds but `widening_sum`. */
#ifndef WEAVE_TESTS_OPERATORS_H
#define WEAVE_TESTS_OPERATORS_H

#include <weave/weave.h>

/* a - (-b), in the contribution's dtype. */
extern const wv_operator traced_sum;

/* An addition into int32, or for floats into float32. */
extern const wv_operator widening_sum;

/* The count, the mean and the sum of squared deviations of one array, in float32. */
extern const wv_operator moments;

/* Of float32 values and their int64 places: the largest value, and of equal ones the first place. */
extern const wv_operator best_place;

/* Of one int16 array: its xor as uint8, the least as int16, the count of odd ones as int64, and any zero. */
extern const wv_operator summary;

/* The product of 2 by 2 uint32 matrices, row by row. It is not commutative. */
extern const wv_operator matrix_product;

/* The least and the greatest of one array in float32, by every kind of comparison. NaN is passed over. */
extern const wv_operator traced_range;

/* The sum of uint32 modulo *modulus. */
wv_operator sum_modulo(const int64_t *modulus);

#endif
