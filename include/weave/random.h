/* Random numbers, from explicit keys. There is no hidden state: a key and a shape decide the values, which
 * have the same bits on every device and in every release. Use a key once, and split it to get more.
 *
 * Element i comes from Threefry-2x32-20 of the key and the counter i, so it fuses like any elementwise op.
 * The generator is not meant for secrets. */
#ifndef WEAVE_RANDOM_H
#define WEAVE_RANDOM_H

#include <weave/types.h>

WV_BEGIN_DECLS

/* A key is a uint64 array without axes, here the seed itself. It can be saved and loaded like any other. */
wv_array *wv_random_key(wv_scope *s, uint64_t seed);

/* An independent key for each value of `data`, such as the number of a step. */
wv_array *wv_random_fold_in(wv_scope *s, wv_array *key, uint64_t data);

/* keys[i] is wv_random_fold_in(s, key, i). On an error, keys holds count error arrays. */
wv_status wv_random_split(wv_scope *s, wv_array *key, size_t count, wv_array **keys);

/* Uniform bits of an unsigned dtype. */
wv_array *wv_random_bits(wv_scope *s, wv_array *key, wv_dims shape, wv_dtype dtype);

/* Real floats from low up to but without high, after both are rounded to the dtype. */
wv_array *wv_random_uniform(wv_scope *s, wv_array *key, double low, double high, wv_dims shape,
                            wv_dtype dtype);

/* Real floats with mean 0 and standard deviation 1. */
wv_array *wv_random_normal(wv_scope *s, wv_array *key, wv_dims shape, wv_dtype dtype);

/* Integers from low up to but without high, all of which the dtype must hold. */
wv_array *wv_random_randint(wv_scope *s, wv_array *key, int64_t low, int64_t high, wv_dims shape,
                            wv_dtype dtype);

/* Bools that are true with a probability, which is broadcast to the shape. */
wv_array *wv_random_bernoulli(wv_scope *s, wv_array *key, wv_array *probability, wv_dims shape);

/* An int64 index along the axis for each row, drawn with the probabilities softmax(logits). For several
 * draws from one row, use wv_random_choice. A row with a NaN, or with nothing but -inf, is WV_ERR_VALUE when
 * the result is computed. */
wv_array *wv_random_categorical(wv_scope *s, wv_array *key, wv_array *logits, int axis);

/* int64 indices along the last axis of the weights, each drawn in proportion to its weight: `shape` of them
 * for each row, after the rows' own axes. Unless `replace`, no index of a row comes twice. To draw elements,
 * wv_take them.
 *
 * When the result is computed, it is WV_ERR_VALUE if a weight is negative or not finite, or if too few are
 * positive. With replacement, n weights are resolved to n / 2^61 of the largest, or finer. */
wv_array *wv_random_choice(wv_scope *s, wv_array *key, wv_array *weights, wv_dims shape, bool replace);

/* The int64 numbers below count in a random order. To shuffle an array, wv_take it by them. */
wv_array *wv_random_permutation(wv_scope *s, wv_array *key, int64_t count);

WV_END_DECLS

#endif
