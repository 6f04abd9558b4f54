/* Checks gradients against central differences in float64, and the other transforms against gradients. */
#ifndef WEAVE_TESTS_GRAD_DIFFERENCES_H
#define WEAVE_TESTS_GRAD_DIFFERENCES_H

#include "tests/core/checks.h"

#define MAX_INPUTS 4

/* A function of some arrays, built in the test's scope. `variant` is the caller's. */
typedef wv_array *formula(wv_array *const *x, int variant);

/* An array on the CPU of seeded values between low and high, in each part if complex. */
wv_array *sampled(wv_dims shape, double low, double high, wv_dtype dtype);

static inline wv_array *reals(wv_dims shape) { return sampled(shape, -2, 2, WV_FLOAT64); }

/* The first and second derivatives of f with respect to each element of each input, which is float64 or
 * complex128. Then its tangents against those, its batches against a loop, and a checkpoint against none. */
void check_derivatives(const char *name, formula *f, int variant, wv_array *const *x, size_t count);

/* The same for one whose shape depends on the values of its first input, so that it has no batch. */
void check_ragged_derivatives(const char *name, formula *f, int variant, wv_array *const *x, size_t count);

#define CHECK(f, variant, ...) check_derivatives(#f, f, variant, WV_ARRAYS(__VA_ARGS__))

/* d sum(y) / dx. */
wv_array *gradient(wv_array *y, wv_array *x);

#endif
