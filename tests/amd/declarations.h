/* Compile-time comparisons of our declarations with a vendor's. */
#ifndef WEAVE_TESTS_DECLARATIONS_H
#define WEAVE_TESTS_DECLARATIONS_H

#define SAME_FUNCTION(required, result, name, parameters)                                                    \
  _Static_assert(__builtin_types_compatible_p(__typeof__(name), result parameters), #name);

/* The test for a constant makes clang accept HIP's constants that are pointers. */
#define FOLDED(value) (__builtin_constant_p(value) ? (value) : 0)
#define SAME_VALUE(ours, theirs) _Static_assert(FOLDED((long)(ours) == (long)(theirs)), #theirs)

#endif
